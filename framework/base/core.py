"""The names of Paddle's native module that programs use."""

# ruff: noqa: F401

import enum

from paddle.amp import is_bfloat16_supported, is_float16_supported
from paddle.device import (
    cuda,
    get_all_custom_device_type,
    get_all_device_type,
    get_available_custom_device,
    get_available_device,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_distribute,
    is_compiled_with_ipu,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
)
from paddle.device.cuda import device_count as get_cuda_device_count
from paddle.devices import DType as DataType
from paddle.devices import DTypeLike, as_dtype, dtypes, registry
from paddle.devices.places import (
    CPUPlace,
    CUDAPinnedPlace,
    CUDAPlace,
    CustomPlace,
    IPUPlace,
    Place,
    XPUPlace,
)
from paddle.engine import Scope
from paddle.framework.arrays import frombuffer
from paddle.framework.random import Generator as default_cpu_generator
from paddle.framework.random import Generator as default_cuda_generator
from paddle.framework.random import Generator as default_custom_device_generator
from paddle.ops.random.generator import GeneratorState
from paddle.tensor import members


class EOFException(Exception):
    """Ends the loop of a program whose reader is part of its Program."""


def size_of_dtype(dtype: DTypeLike) -> int:
    """The number of bytes in one element."""
    return as_dtype(dtype).itemsize


def get_custom_device_count(device_type: str) -> int:
    """How many devices of a registered kind there are."""
    return registry.device_count(device_type)


def get_xpu_device_count() -> int:
    """How many XPUs a plugin has registered."""
    return registry.device_count("xpu")


def device_memory_stat_current_value(stat_type: str, device_id: int) -> int:
    """The bytes that are "Allocated" or "Reserved" on a GPU, or 0 if there is none."""
    read = {"Allocated": cuda.memory_allocated, "Reserved": cuda.memory_reserved}[stat_type]
    return read(device_id) if cuda.is_available() else 0


def device_memory_stat_peak_value(stat_type: str, device_id: int) -> int:
    """The most that `device_memory_stat_current_value` has been."""
    read = {"Allocated": cuda.max_memory_allocated, "Reserved": cuda.max_memory_reserved}[stat_type]
    return read(device_id) if cuda.is_available() else 0


class _Absent(enum.Enum):
    """Kinds of variables that libraries test for, and that no tensor here is."""

    SELECTED_ROWS, RAW, STRING, STRINGS, VOCAB = 8, 17, 25, 26, 27


class _DTypes(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, DataType)


class VarDesc:
    class VarType(metaclass=_DTypes):
        """The dtypes themselves, under their older names."""

        BOOL = dtypes.bool_
        UINT8, UINT32, UINT64 = dtypes.uint8, dtypes.uint32, dtypes.uint64
        INT8, INT16, INT32, INT64 = dtypes.int8, dtypes.int16, dtypes.int32, dtypes.int64
        FP16, BF16, FP32, FP64 = dtypes.float16, dtypes.bfloat16, dtypes.float32, dtypes.float64
        COMPLEX64, COMPLEX128 = dtypes.complex64, dtypes.complex128
        FP8_E4M3FN, FP8_E5M2 = dtypes.float8_e4m3fn, dtypes.float8_e5m2
        DENSE_TENSOR = LOD_TENSOR = members.VarType.DENSE_TENSOR
        SELECTED_ROWS, RAW, STRING, STRINGS, VOCAB = _Absent
