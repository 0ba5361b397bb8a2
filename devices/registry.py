"""The kinds of device that this process can use."""

import functools
import os
import warnings
from typing import Any

from . import ranks
from .cpu.device import CPUDevice
from .device import Device
from .errors import invalid_argument

PLUGIN_VARIABLE = "TWINBLADE_PLUGINS"
ENTRY_POINT_GROUP = "twinblade.devices"
_INSTALL = "Install Twinblade with its extra cuda12 or cuda13"

_classes: dict[str, type[Device]] = {"cpu": CPUDevice}
#: What to do about a kind that is absent.
_advice: dict[str, str] = {}
_open: dict[tuple[str, int], Device] = {}


def register_device(kind: str, device_class: type[Device]) -> None:
    """Make `CustomPlace(kind, i)` usable, or for "gpu", "xpu" and "ipu", those places."""
    if not (isinstance(device_class, type) and issubclass(device_class, Device)):
        raise invalid_argument(f"register_device: got {device_class!r}, expected a Device subclass")
    if not (isinstance(kind, str) and kind.isidentifier()):
        raise invalid_argument(f"register_device: got kind {kind!r}, expected a name like 'npu'")
    if _classes.setdefault(kind, device_class) is not device_class:
        raise invalid_argument(f"register_device: {kind!r} is already registered")
    preferred_kind.cache_clear()


def _plugins() -> list[Any]:
    from importlib.metadata import EntryPoint, entry_points  # slow to import

    plugins = list(entry_points(group=ENTRY_POINT_GROUP))
    for item in filter(None, os.environ.get(PLUGIN_VARIABLE, "").split(",")):
        kind, _, target = item.strip().partition("=")
        if not target and kind != "FakeCPU":
            raise invalid_argument(
                f"{PLUGIN_VARIABLE}: got {item!r}, expected FakeCPU or kind=module:DeviceClass"
            )
        target = target or f"{__package__}.fake_cpu:FakeCPU"
        plugins.append(EntryPoint(kind, target, ENTRY_POINT_GROUP))
    return plugins


@functools.cache
def _load_plugins() -> None:
    for plugin in _plugins():
        register_device(plugin.name, plugin.load())
    if "gpu" not in _classes:
        _load_cuda()


def _load_cuda() -> None:
    count = 0
    try:
        from .cuda.device import CUDADevice, PinnedDevice

        if count := CUDADevice.count():
            CUDADevice.load_libraries()
            register_device("gpu", CUDADevice)
            register_device("gpu_pinned", PinnedDevice)
        advice = "CUDA found no GPU. Check CUDA_VISIBLE_DEVICES"
    except ImportError as error:
        advice = f"CuPy did not import ({error}). {_INSTALL}"
    except RuntimeError as error:  # CuPy's CUDARuntimeError, or a library that was not found
        if count:
            advice = f"There is a GPU, but no CUDA toolkit to use it with ({error}). {_INSTALL}"
            warnings.warn(advice, RuntimeWarning, stacklevel=1)
        else:
            advice = f"CUDA did not start ({error}). Check the NVIDIA driver with nvidia-smi"
    _advice.update(gpu=advice, gpu_pinned=advice)


def device_count(kind: str) -> int:
    """How many devices of a kind are usable; 0 for a kind that is not registered."""
    if kind != "cpu":
        _load_plugins()
    return _classes[kind].count() if kind in _classes else 0


def usable_kinds() -> list[str]:
    _load_plugins()
    return [kind for kind in _classes if device_count(kind)]


@functools.cache
def preferred_kind() -> str:
    """The first accelerator that was registered, or the CPU."""
    return next((kind for kind in usable_kinds() if kind not in ("cpu", "gpu_pinned")), "cpu")


def selection_variable(kind: str) -> str:
    """The environment variable by which a launcher gives a process its devices of a kind."""
    return f"FLAGS_selected_{kind}s"


def selected_indices(kind: str) -> list[int]:
    """The devices of a kind that this process was given, if any."""
    value = os.environ.get(variable := selection_variable(kind), "")
    numbers = [number.strip() for number in value.split(",") if number.strip()]
    count = device_count(kind) if numbers else 0
    if not all(x.isdecimal() and (int(x) < count or not count) for x in numbers):
        raise invalid_argument(
            f"{variable}: got {value!r}, expected numbers below {count}, which is how many "
            f"{kind} devices this process sees"
        )
    return list(map(int, numbers))


def default_index(kind: str) -> int:
    """The device that a name with no number means: the first selected, or else this rank's."""
    if selected := selected_indices(kind):
        return selected[0]
    return (rank := ranks.local_rank()) and rank % max(device_count(kind), 1)


def open_device(kind: str, index: int) -> Device:
    """The one Device object of a place."""
    if (kind, index) not in _open:
        count = device_count(kind)
        if not count:
            advice = _advice.get(kind, f"Load a plug-in, with register_device or {PLUGIN_VARIABLE}")
            raise invalid_argument(
                f"no {kind!r} device is available; the usable kinds are {usable_kinds()}. {advice}"
            )
        if not 0 <= index < count:
            raise invalid_argument(f"got {kind} device {index}, expected 0 to {count - 1}")
        _open.setdefault((kind, index), _classes[kind](index))
    return _open[kind, index]
