"""Automatic mixed precision, in both modes and on every device."""

from . import debugging
from .amp_lists import black_list, white_list
from .auto_cast import (
    amp_guard,
    auto_cast,
    autocast,
    get_autocast_cpu_dtype,
    get_autocast_dtype,
    get_autocast_gpu_dtype,
    is_autocast_enabled,
    is_bfloat16_supported,
    is_float16_supported,
)
from .grad_scaler import AmpScaler, GradScaler, OptimizerState
from .half_models import amp_decorate, decorate

__all__ = [
    "AmpScaler", "GradScaler", "OptimizerState", "amp_decorate", "amp_guard", "auto_cast",
    "autocast", "black_list", "debugging", "decorate", "get_autocast_cpu_dtype",
    "get_autocast_dtype", "get_autocast_gpu_dtype", "is_autocast_enabled", "is_bfloat16_supported",
    "is_float16_supported", "white_list",
]  # fmt: skip
