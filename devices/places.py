"""Places: the names of devices."""

from __future__ import annotations

import functools
import operator
from contextvars import ContextVar
from typing import Any

from . import registry
from .errors import invalid_argument

_NUMBERLESS = ("cpu", "gpu_pinned", "ipu")
_BUILT_IN = (*_NUMBERLESS, "gpu", "xpu")


class Place:
    """Where a tensor lives. Naming a device that is absent is an error."""

    __slots__ = ("device", "index", "kind")

    def __init__(self, kind: str, index: int = 0) -> None:
        self.kind = kind
        self.index = operator.index(index)
        self.device = registry.open_device(kind, self.index)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and self.device is other.device

    def __hash__(self) -> int:
        return id(self.device)

    def __str__(self) -> str:
        return f"Place({self.label})"

    __repr__ = __str__

    def __reduce__(self) -> tuple[Any, ...]:
        return as_place, (self.label,)

    @property
    def label(self) -> str:
        """The name that `set_device` takes, such as "cpu" or "gpu:1"."""
        return self.kind if self.kind in _NUMBERLESS else f"{self.kind}:{self.index}"

    def is_cpu_place(self) -> bool:
        return self.kind == "cpu"

    def is_gpu_place(self) -> bool:
        return self.kind == "gpu"

    def is_cuda_pinned_place(self) -> bool:
        return self.kind == "gpu_pinned"

    def is_xpu_place(self) -> bool:
        return self.kind == "xpu"

    def is_xpu_pinned_place(self) -> bool:
        return self.kind == "xpu_pinned"

    def is_ipu_place(self) -> bool:
        return self.kind == "ipu"

    def is_custom_place(self) -> bool:
        return is_custom_kind(self.kind)

    def get_device_id(self) -> int:
        return self.index

    def get_device_type(self) -> str:
        return self.kind

    gpu_device_id = xpu_device_id = ipu_device_id = custom_device_id = get_device_id
    custom_device_type = get_device_type


class CPUPlace(Place):
    """The host's processor and memory."""

    def __init__(self) -> None:
        super().__init__("cpu")


class CUDAPlace(Place):
    """An NVIDIA GPU."""

    def __init__(self, device_id: int) -> None:
        super().__init__("gpu", device_id)


class CUDAPinnedPlace(Place):
    """Page-locked host memory, which a GPU can copy without the processor."""

    def __init__(self) -> None:
        super().__init__("gpu_pinned")


class XPUPlace(Place):
    """A device of the plug-in registered as "xpu"."""

    def __init__(self, device_id: int) -> None:
        super().__init__("xpu", device_id)


class IPUPlace(Place):
    """The device of the plug-in registered as "ipu"."""

    def __init__(self) -> None:
        super().__init__("ipu")


class CustomPlace(Place):
    """A device of the plug-in registered as `device_type`."""

    def __init__(self, device_type: str, device_id: int = 0) -> None:
        super().__init__(device_type, device_id)


PlaceLike = Place | str


def is_custom_kind(kind: str) -> bool:
    return kind not in _BUILT_IN


def as_place(place: PlaceLike) -> Place:
    """The place that a name such as "cpu" or "gpu:0" stands for. "gpu" is this process's own."""
    if isinstance(place, Place):
        return place
    kind, colon, number = str(place).partition(":")
    if not isinstance(place, str) or (colon and not number.isdecimal()):
        raise invalid_argument(f"got device {place!r}, expected a Place or a name like 'gpu:0'")

    def index(kind: str) -> int:
        return int(number) if number else registry.default_index(kind)

    match kind.lower(), int(number or 0):
        case "cpu", _:
            return CPUPlace()
        case "gpu" | "cuda", _:
            return CUDAPlace(index("gpu"))
        case "xpu", _:
            return XPUPlace(index("xpu"))
        case "gpu_pinned", 0:
            return CUDAPinnedPlace()
        case "ipu", 0:
            return IPUPlace()
    return CustomPlace(kind, index(kind))


#: Overrides the process's choice in one thread or task.
SCOPED_PLACE: ContextVar[Place | None] = ContextVar("place", default=None)
_chosen: Place | None = None
_first_of = functools.cache(as_place)


def current_place() -> Place:
    """Where new tensors go: the place last set, else this process's accelerator or the CPU."""
    return SCOPED_PLACE.get() or _chosen or _first_of(registry.preferred_kind())


def current_gpu() -> Place:
    """The current place if that is a GPU, and otherwise this process's GPU."""
    return place if (place := current_place()).is_gpu_place() else as_place("gpu")


def set_current_place(place: PlaceLike) -> Place:
    global _chosen
    _chosen = as_place(place)
    SCOPED_PLACE.set(None)
    return _chosen
