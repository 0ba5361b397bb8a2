"""NVIDIA GPUs. A `device` is a number, a name or a place; by default, the current GPU."""

from typing import Any, NamedTuple

from paddle.devices import Place, registry
from paddle.devices.errors import invalid_argument
from paddle.devices.places import CUDAPlace, as_place, current_gpu

from . import streams
from .streams import DeviceLike, Event, stream_guard

__all__ = [
    "Event",
    "Stream",
    "current_stream",
    "stream_guard",
    "synchronize",
    "empty_cache",
    "device_count",
    "is_available",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "memory_allocated",
    "memory_reserved",
    "max_memory_allocated",
    "max_memory_reserved",
    "reset_max_memory_allocated",
    "reset_max_memory_reserved",
    "reset_peak_memory_stats",
    "ipc_collect",
]


def device_count() -> int:
    """How many GPUs are usable."""
    return registry.device_count("gpu")


def is_available() -> bool:
    """Whether any GPU is usable."""
    return device_count() > 0


def _gpu(device: DeviceLike) -> Place:
    if device is None:
        return current_gpu()
    place = CUDAPlace(device) if isinstance(device, int) else as_place(device)
    if not place.is_gpu_place():
        raise invalid_argument(f"got {place}, expected a GPU")
    return place


def _device(device: DeviceLike) -> Any:
    return _gpu(device).device


class Stream(streams.Stream):
    """A stream on a GPU."""

    def __init__(self, device: DeviceLike = None, priority: int = 2) -> None:
        super().__init__(_gpu(device), priority)


def current_stream(device: DeviceLike = None) -> streams.Stream:
    """The stream that this thread's ops on a GPU go to."""
    return streams.current_stream(_gpu(device))


def synchronize(device: DeviceLike = None) -> None:
    """Wait for all of a GPU's work, and raise any bad index that it found."""
    _device(device).synchronize()


def empty_cache() -> None:
    """Give the current GPU's unused memory, and that of captured graphs, back to the driver."""
    if is_available():
        _device(None).empty_cache()


class Properties(NamedTuple):
    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int


def get_device_properties(device: DeviceLike = None) -> Properties:
    """What the GPU is."""
    return Properties(*_device(device).properties())


def get_device_name(device: DeviceLike = None) -> str:
    """The GPU's product name."""
    return get_device_properties(device).name


def get_device_capability(device: DeviceLike = None) -> tuple[int, int]:
    """The major and minor numbers of the GPU's compute capability."""
    properties = get_device_properties(device)
    return properties.major, properties.minor


def memory_allocated(device: DeviceLike = None) -> int:
    """The bytes that tensors and captured graphs take."""
    return _device(device).memory_use("allocated")[0]


def memory_reserved(device: DeviceLike = None) -> int:
    """The bytes held from the driver, used or not."""
    return _device(device).memory_use("reserved")[0]


def max_memory_allocated(device: DeviceLike = None) -> int:
    """The peak of `memory_allocated` since it was last reset."""
    return _device(device).memory_use("allocated")[1]


def max_memory_reserved(device: DeviceLike = None) -> int:
    """The peak of `memory_reserved` since it was last reset."""
    return _device(device).memory_use("reserved")[1]


def reset_max_memory_allocated(device: DeviceLike = None) -> None:
    """Measure the peak of `memory_allocated` from now on."""
    _device(device).memory_use("allocated", reset=True)


def reset_max_memory_reserved(device: DeviceLike = None) -> None:
    """Measure the peak of `memory_reserved` from now on."""
    _device(device).memory_use("reserved", reset=True)


def reset_peak_memory_stats(device: DeviceLike = None) -> None:
    """Measure both peaks from now on."""
    reset_max_memory_allocated(device)
    reset_max_memory_reserved(device)


def ipc_collect() -> None:
    """There is nothing to free: no GPU memory is lent to other processes."""
