"""Process-wide settings: the mode, the default dtype, the random seed and the flags."""

import importlib
from typing import Any

from paddle.devices import DTypeLike, PlaceLike, as_dtype, dtypes, set_current_place
from paddle.devices.errors import invalid_type
from paddle.devices.places import CPUPlace, CUDAPinnedPlace, CUDAPlace, CustomPlace, XPUPlace
from paddle.engine import mode, settle
from paddle.ops.core import promotion
from paddle.ops.core.table import drop_caches

from .flags import get_flags, set_flags
from .random import (
    Generator,
    get_cuda_rng_state,
    get_rng_state,
    manual_seed,
    seed,
    set_cuda_rng_state,
    set_rng_state,
)


def enable_static() -> None:
    """From now on, record ops in a Program instead of running them."""
    mode.set_static(True)


def disable_static(place: PlaceLike | None = None) -> None:
    """From now on, run ops at once, and on `place` if one is given."""
    if place is not None:
        set_current_place(place)
    mode.set_static(False)


def in_dynamic_mode() -> bool:
    """Whether ops run at once."""
    return mode.is_eager()


def in_pir_mode() -> bool:
    """Whether ops are recorded."""
    return not mode.is_eager()


def use_pir_api() -> bool:
    """Always true: there is one kind of Program, and it has the interface of Paddle's PIR."""
    return True


in_dynamic_or_pir_mode = use_pir_api


def get_default_dtype() -> str:
    """The dtype of float tensors that are made without one being named."""
    return promotion.default_float().label


def set_default_dtype(d: DTypeLike) -> None:
    """Choose the dtype of float tensors that are made without one being named."""
    dtype = as_dtype(d)
    if dtype not in dtypes.FLOAT:
        expected = dtypes.labels(dtypes.FLOAT)
        raise invalid_type(f"set_default_dtype: got {dtype.label}, expected one of {expected}")
    if dtype is not promotion.default_float():
        settle()
        promotion.set_default_float(dtype)
        drop_caches()


def disable_signal_handler() -> None:
    """There is nothing to do: Twinblade installs no signal handler."""


_ELSEWHERE = {
    "paddle": (
        *("ParamAttr", "async_save", "clear_async_save_task_queue", "core", "grad", "load"),
        *("no_grad", "save"),
    ),
    "paddle.base.framework": (
        *("Parameter", "Program", "_current_expected_place", "convert_np_dtype_to_dtype_"),
        "in_dygraph_mode",
    ),
}


def __getattr__(name: str) -> Any:
    """Names that Paddle keeps here too, from modules that import this one."""
    for home, names in _ELSEWHERE.items():
        if name in names:
            return getattr(importlib.import_module(home), name)
    raise AttributeError(f"module 'paddle.framework' has no attribute {name!r}")
