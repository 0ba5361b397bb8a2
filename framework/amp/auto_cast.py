"""Turning mixed precision on and off."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from paddle.devices import DTypeLike, PlaceLike
from paddle.engine import mode

from .amp_lists import OpNames, checked_level, make_policy


@contextmanager
def auto_cast(
    enable: bool = True,
    custom_white_list: OpNames = None,
    custom_black_list: OpNames = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    use_promote: bool = True,
) -> Iterator[None]:
    """Cast each op's operands by the AMP lists, in this thread or task. Also a decorator.

    Ops on the white list run in `dtype`, and those on the black list in float32. The others
    follow their widest operand; at level "OD" they run in float32, and at "O2" without
    `use_promote` in `dtype`. "O2" has a shorter black list than "O1", and "O0" casts nothing.
    """
    name = checked_level("auto_cast", level)
    policy = None
    if enable and name != "O0":
        lists = custom_white_list, custom_black_list
        policy = make_policy("auto_cast", dtype, name, *lists, use_promote)
    with nullcontext() if policy is mode.amp_policy() else mode.casting(policy):
        yield


amp_guard = auto_cast


@contextmanager
def autocast(
    device_type: str | None,
    dtype: DTypeLike = "float16",
    enabled: bool = True,
    cache_enabled: bool = True,
) -> Iterator[None]:
    """`auto_cast` at level O1, with PyTorch's parameters. All devices share one setting."""
    with auto_cast(enabled, dtype=dtype):
        yield


def is_autocast_enabled(device_type: PlaceLike | None = None) -> bool:
    """Whether `auto_cast` is on. All devices share one setting."""
    return mode.amp_policy() is not None


def get_autocast_dtype(device_type: PlaceLike | None = None) -> str:
    """The half type that `auto_cast` uses now, or its default if it is off."""
    policy = mode.amp_policy()
    return policy.dtype.label if policy else "float16"


def is_float16_supported(device: PlaceLike | None = None) -> bool:
    """Always true: half types are storage, so any device that has float32 can compute them."""
    return True


def is_bfloat16_supported(device: PlaceLike | None = None) -> bool:
    """Always true, for the same reason as `is_float16_supported`."""
    return True


get_autocast_cpu_dtype = get_autocast_gpu_dtype = get_autocast_dtype
