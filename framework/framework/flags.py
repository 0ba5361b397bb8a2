"""Paddle's global flags. Each starts as the environment variable of its name, or its default."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from paddle.devices.errors import invalid_argument, invalid_type

_CHECKS = {"check_nan_inf": False, "check_nan_inf_level": 0}
#: Another value would change results in a way that Twinblade does not offer.
_FIXED = {"set_to_1d": False, "use_stride_kernel": True}
#: These tune or choose parts of Paddle that Twinblade does not have, so they are only stored.
_STORED = {
    "allocator_strategy": "auto_growth",
    "benchmark": False,
    "call_stack_level": 1,
    "conv_workspace_size_limit": 512,
    "cudnn_batchnorm_spatial_persistent": False,
    "cudnn_deterministic": False,
    "cudnn_exhaustive_search": False,
    "eager_delete_scope": True,
    "eager_delete_tensor_gb": 0.0,
    "embedding_deterministic": 0,
    "enable_cublas_tensor_op_math": False,
    "enable_pir_api": True,
    "enable_pir_in_executor": True,
    "fast_eager_deletion_mode": True,
    "fraction_of_cpu_memory_to_use": 1.0,
    "fraction_of_cuda_pinned_memory_to_use": 0.5,
    "fraction_of_gpu_memory_to_use": 0.92,
    "fuse_parameter_memory_size": -1.0,
    "gemm_use_half_precision_compute_type": False,
    "gpu_allocator_retry_time": 10000,
    "initial_cpu_memory_in_mb": 500,
    "initial_gpu_memory_in_mb": 0,
    "max_inplace_grad_add": 0,
    "memory_fraction_of_eager_deletion": 1.0,
    "paddle_num_threads": 1,
    "reallocate_gpu_memory_in_mb": 0,
    "sort_sum_gradient": False,
    "use_cinn": False,
    "use_cuda_malloc_async_allocator": False,
    "use_cuda_managed_memory": False,
    "use_mkldnn": False,
    "use_onednn": False,
    "use_pinned_memory": True,
    "use_stream_safe_cuda_allocator": True,
    "use_stride_compute_kernel": True,
    "use_system_allocator": False,
}
_TRUTHS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "on"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", "off"), False),
}

FLAGS: dict[str, Any] = {f"FLAGS_{k}": v for k, v in {**_CHECKS, **_FIXED, **_STORED}.items()}


def _known(name: str) -> str:
    if not isinstance(name, str) or name not in FLAGS:
        raise invalid_argument(f"got the flag {name!r}, expected one of {', '.join(FLAGS)}")
    return name


def _converted(name: str, value: Any) -> Any:
    kind = type(FLAGS[_known(name)])
    try:
        return _TRUTHS[str(value).lower()] if kind is bool else kind(value)
    except (KeyError, TypeError, ValueError):
        raise invalid_argument(f"{name}: got {value!r}, expected a {kind.__name__}") from None


def get_flags(flags: str | Sequence[str]) -> dict[str, Any]:
    """The value of a flag, or of each in a list, by name."""
    if not isinstance(flags, str | list | tuple):
        raise invalid_type(f"get_flags: got a {type(flags).__name__}, expected names")
    return {name: FLAGS[_known(name)] for name in ([flags] if isinstance(flags, str) else flags)}


def set_flags(flags: Mapping[str, Any]) -> None:
    """Set flags for the whole process. `FLAGS_check_nan_inf` checks each op's results."""
    if not isinstance(flags, Mapping):
        raise invalid_type(f"set_flags: got a {type(flags).__name__}, expected a dict")
    new = FLAGS | {name: _converted(name, value) for name, value in flags.items()}
    for name, value in _FIXED.items():
        if new[f"FLAGS_{name}"] != value:
            warnings.warn(f"FLAGS_{name} stays {value}: Twinblade has no other way", stacklevel=2)
            new[f"FLAGS_{name}"] = value
    if any(f"FLAGS_{name}" in flags for name in _CHECKS):
        from paddle.engine import watch

        from .numerics import TensorCheckerConfig

        config = TensorCheckerConfig(True, new["FLAGS_check_nan_inf_level"])
        watch("flag", config._check if new["FLAGS_check_nan_inf"] else None)
    FLAGS.update(new)


def read_environment() -> None:
    set_flags({name: os.environ[name] for name in FLAGS if os.environ.get(name)})
