"""What this process can use. Nothing is compiled in: every answer comes from the registry."""

from typing import Any

from paddle.devices import Place, PlaceLike, current_place, registry
from paddle.devices.names import accelerator_kind, kind_named
from paddle.devices.places import is_custom_kind


def get_all_device_type() -> list[str]:
    """The kinds of accelerator that are usable. The CPU is not listed."""
    return [kind for kind in registry.usable_kinds() if kind not in ("cpu", "gpu_pinned")]


def get_all_custom_device_type() -> list[str]:
    """The usable kinds that `CustomPlace` names."""
    return list(filter(is_custom_kind, get_all_device_type()))


def _names(kinds: list[str]) -> list[str]:
    names = []
    for kind in kinds:
        count = registry.device_count(kind)
        is_alone = count == 1 and is_custom_kind(kind)
        names += [kind] if is_alone else [Place(kind, index).label for index in range(count)]
    return names


def get_available_device() -> list[str]:
    """The name of each usable accelerator, as `set_device` takes it."""
    return _names(get_all_device_type())


def get_available_custom_device() -> list[str]:
    """The name of each usable custom device, as `set_device` takes it."""
    return _names(get_all_custom_device_type())


def device_count(device: PlaceLike | None = None) -> int:
    """How many devices of this one's kind are usable. By default, how many accelerators."""
    if device is None:
        return registry.device_count(accelerator_kind())
    return registry.device_count(device.kind if isinstance(device, Place) else kind_named(device))


def is_available() -> bool:
    """Whether any accelerator is usable."""
    return bool(get_all_device_type())


def is_compiled_with_cuda() -> bool:
    """Whether a `CUDAPlace` is usable."""
    return "gpu" in get_all_device_type()


def is_compiled_with_xpu() -> bool:
    """Whether an `XPUPlace` is usable."""
    return "xpu" in get_all_device_type()


def is_compiled_with_ipu() -> bool:
    """Whether an `IPUPlace` is usable."""
    return "ipu" in get_all_device_type()


def is_compiled_with_custom_device(device_type: str) -> bool:
    """Whether a `CustomPlace` of this kind is usable."""
    return device_type in get_all_custom_device_type()


def is_compiled_with_rocm() -> bool:
    """False: there is no ROCm back end."""
    return False


def is_compiled_with_cinn() -> bool:
    """False: Programs go through Twinblade's own compiler."""
    return False


def is_compiled_with_distribute() -> bool:
    """True: a job of one process needs nothing installed, and others say what they need."""
    return True


def get_cudnn_version() -> int | None:
    """Such as 91900 for 9.19.0, or None without a GPU or the `cudnn` extra."""
    if not is_compiled_with_cuda():
        return None
    from paddle.devices.cuda.cudnn.plans import frontend

    return frontend() and frontend().backend_version()


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether bfloat16 works here. On the CPU it is emulated: sums and products use float32."""
    place = current_place()
    device: Any = place.device
    return including_emulation or (place.is_gpu_place() and device.properties()[1] >= 8)
