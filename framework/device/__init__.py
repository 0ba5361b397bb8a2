"""Finding and choosing devices. Calling the module, as in `paddle.device("cpu")`, names one."""

import sys
from types import ModuleType

from paddle.devices import PlaceLike, register_device
from paddle.devices.places import CPUPlace, CUDAPlace, CustomPlace, IPUPlace, XPUPlace
from paddle.tensor.constructors import (
    BFloat16Tensor,
    BoolTensor,
    ByteTensor,
    CharTensor,
    DoubleTensor,
    FloatTensor,
    HalfTensor,
    IntTensor,
    LongTensor,
    ShortTensor,
)

from . import cuda
from .cuda import (
    get_device_capability,
    get_device_name,
    get_device_properties,
    ipc_collect,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    reset_max_memory_allocated,
    reset_max_memory_reserved,
    reset_peak_memory_stats,
)
from .discovery import (
    device_count,
    get_all_custom_device_type,
    get_all_device_type,
    get_available_custom_device,
    get_available_device,
    get_cudnn_version,
    is_available,
    is_bf16_supported,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_distribute,
    is_compiled_with_ipu,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
)
from .random import get_rng_state, manual_seed, manual_seed_all, set_rng_state
from .selection import (
    Device,
    device,
    device_guard,
    empty_cache,
    get_device,
    set_device,
    synchronize,
)
from .streams import (
    Event,
    Stream,
    StreamContext,
    current_stream,
    get_stream_from_external,
    is_current_stream_capturing,
    set_stream,
    stream_guard,
)

__all__ = [
    "BFloat16Tensor", "BoolTensor", "ByteTensor", "CPUPlace", "CUDAPlace", "CharTensor",
    "CustomPlace", "Device", "DoubleTensor", "Event", "FloatTensor", "HalfTensor", "IPUPlace",
    "IntTensor", "LongTensor", "PlaceLike", "ShortTensor", "Stream", "StreamContext", "XPUPlace",
    "cuda", "current_stream", "device", "device_count", "device_guard", "empty_cache",
    "get_all_custom_device_type", "get_all_device_type", "get_available_custom_device",
    "get_available_device", "get_cudnn_version", "get_device", "get_device_capability",
    "get_device_name", "get_device_properties", "get_rng_state", "get_stream_from_external",
    "ipc_collect", "is_available", "is_bf16_supported", "is_compiled_with_cinn",
    "is_compiled_with_cuda", "is_compiled_with_custom_device", "is_compiled_with_distribute",
    "is_compiled_with_ipu", "is_compiled_with_rocm", "is_compiled_with_xpu",
    "is_current_stream_capturing", "manual_seed", "manual_seed_all", "max_memory_allocated",
    "max_memory_reserved", "memory_allocated", "memory_reserved", "register_device",
    "reset_max_memory_allocated", "reset_max_memory_reserved", "reset_peak_memory_stats",
    "set_device", "set_rng_state", "set_stream", "stream_guard", "synchronize",
]  # fmt: skip


class _CallableModule(ModuleType):
    def __call__(self, type: PlaceLike | int, index: int | None = None) -> Device:
        return Device(type, index)


sys.modules[__name__].__class__ = _CallableModule
