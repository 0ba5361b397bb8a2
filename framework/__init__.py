"""Twinblade: PaddlePaddle's programming interface, in pure Python."""

import importlib
from math import e, inf, nan, pi
from typing import TYPE_CHECKING, Any

import paddle as paddle  # libraries spell `paddle.paddle`, since it works there

from . import tensor
from ._names.importer import install as _install_names
from .autograd import enable_grad, grad, is_grad_enabled, no_grad, set_grad_enabled
from .devices.dtypes import DType as dtype
from .devices.dtypes import (
    bfloat16,
    complex64,
    complex128,
    float8_e4m3fn,
    float8_e5m2,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint32,
    uint64,
)
from .devices.dtypes import bool_ as bool
from .devices.places import CPUPlace, CUDAPinnedPlace, CUDAPlace, CustomPlace, IPUPlace, XPUPlace
from .engine import Size, Tensor
from .framework import (
    Generator,
    disable_signal_handler,
    disable_static,
    enable_static,
    get_cuda_rng_state,
    get_default_dtype,
    get_flags,
    get_rng_state,
    in_dynamic_mode,
    manual_seed,
    seed,
    set_cuda_rng_state,
    set_default_dtype,
    set_flags,
    set_rng_state,
)
from .framework.flags import read_environment as _read_flags
from .ops import register_op
from .tensor import *

cdouble, cfloat, double, half = complex128, complex64, float64, float16
float, int, long, short, uint16 = float32, int32, int64, int16, bfloat16
newaxis = None

#: The version of PaddlePaddle whose interface this is.
__version__ = "3.3.1"

# Imported on first use, which keeps `import paddle` quick.
_NAMESPACES = (
    *("amp", "base", "callbacks", "device", "distributed", "distribution", "fft", "hapi"),
    *("inference", "io", "jit", "linalg", "metric", "nn", "onnx", "optimizer", "pir", "pir_utils"),
    *("profiler", "regularizer", "signal", "static", "testing", "utils", "version", "vision"),
    *("_legacy_C_ops", "common_ops_import", "dataset", "quantization", "reader", "text"),
    *("_C_ops", "audio", "compat", "func", "hub", "incubate"),
)
_LAZY = {
    "amp": (
        *("autocast", "is_autocast_enabled", "get_autocast_dtype", "get_autocast_cpu_dtype"),
        "get_autocast_gpu_dtype",
    ),
    "distributed.parallel": ("DataParallel",),
    "framework.io": ("save", "load", "async_save", "clear_async_save_task_queue"),
    "hapi": ("Model", "summary", "flops"),
    "io.batch": ("batch",),
    "nn.functional": (
        *("adaptive_avg_pool1d", "conv1d", "conv2d", "conv3d", "group_norm", "layer_norm"),
        "pdist",
    ),
    "nn.initializer.lazy_init": ("LazyGuard",),
    "base": ("core", "ParamAttr"),
    "base.data_feeder": ("check_shape",),
    "device": (
        *("get_device", "set_device", "is_compiled_with_cinn", "is_compiled_with_cuda"),
        *("is_compiled_with_custom_device", "is_compiled_with_distribute", "is_compiled_with_ipu"),
        *("is_compiled_with_rocm", "is_compiled_with_xpu", "get_cudnn_version"),
    ),
    "utils.dlpack": ("from_dlpack", "to_dlpack"),
    "nn.parameter": ("create_parameter",),
}
_HOMES = {name: module for module, names in _LAZY.items() for name in names}

__all__ = [
    "CPUPlace", "CUDAPinnedPlace", "CUDAPlace", "CustomPlace", "Generator", "IPUPlace", "Size",
    "Tensor", "XPUPlace", "bfloat16", "bool", "cdouble", "cfloat", "complex128", "complex64",
    "disable_signal_handler", "disable_static", "double", "dtype", "e", "enable_grad",
    "enable_static", "float", "float16", "float32", "float64", "float8_e4m3fn", "float8_e5m2",
    "get_cuda_rng_state",
    "get_default_dtype", "get_flags", "get_rng_state", "grad", "half", "in_dynamic_mode", "inf",
    "int16", "int32", "int64", "int8", "is_grad_enabled", "long", "manual_seed", "nan", "newaxis",
    "no_grad", "pi", "register_op", "seed", "set_cuda_rng_state", "set_default_dtype", "set_flags",
    "set_grad_enabled", "set_rng_state", "tensor", "uint16", "uint32", "uint64", "uint8",
]  # fmt: skip

if TYPE_CHECKING:
    from . import _exports
    from ._exports import *

    __all__ += _exports.__all__  # type: ignore[has-type]
else:
    __all__ += sorted({*tensor.__all__, *_HOMES})

    def __getattr__(name: str) -> Any:
        if name in _NAMESPACES:
            return importlib.import_module(f"paddle.{name}")
        if name in _HOMES:
            module = importlib.import_module(f"paddle.{_HOMES[name]}")
            return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module 'paddle' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *_NAMESPACES, *_HOMES})


_install_names()
_read_flags()
