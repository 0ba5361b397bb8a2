"""Finding and choosing devices. Calling the module, as in `paddle.device("cpu")`, names one."""

import sys
from types import ModuleType

from paddle.devices import PlaceLike, register_device
from paddle.devices.places import CPUPlace, CUDAPlace, CustomPlace, IPUPlace, XPUPlace

from . import cuda
from .discovery import (
    device_count,
    get_all_custom_device_type,
    get_all_device_type,
    get_available_custom_device,
    get_available_device,
    is_available,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_distribute,
    is_compiled_with_ipu,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
)
from .selection import Device, device_guard, empty_cache, get_device, set_device, synchronize
from .streams import Event, Stream, current_stream, set_stream, stream_guard


class _CallableModule(ModuleType):
    def __call__(self, type: PlaceLike | int, index: int | None = None) -> Device:
        return Device(type, index)


sys.modules[__name__].__class__ = _CallableModule
