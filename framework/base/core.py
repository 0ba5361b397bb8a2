"""The names of Paddle's native module that programs use."""

# ruff: noqa: F401

from paddle.amp import is_bfloat16_supported, is_float16_supported
from paddle.device import (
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
from paddle.devices import dtypes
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
from paddle.tensor import members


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
