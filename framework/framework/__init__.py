"""Process-wide settings: the mode, the default dtype and the random seed."""

from paddle.devices import DTypeLike, PlaceLike, as_dtype, dtypes, set_current_place
from paddle.devices.errors import invalid_type
from paddle.engine import mode
from paddle.ops import promotion
from paddle.ops.random import GENERATOR, Generator
from paddle.ops.table import drop_caches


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
        promotion.set_default_float(dtype)
        drop_caches()


def seed(seed: int) -> Generator:
    """Fix every random number to come, in both modes and on all devices."""
    return GENERATOR.manual_seed(seed)


def get_rng_state(device: PlaceLike | None = None) -> list[tuple[int, int]]:
    """The state of the random generator, which all devices share."""
    return [GENERATOR.get_state()]


def set_rng_state(state_list: list[tuple[int, int]], device: PlaceLike | None = None) -> None:
    """Go on from a state that `get_rng_state` gave."""
    GENERATOR.set_state(state_list[0])


get_cuda_rng_state, set_cuda_rng_state = get_rng_state, set_rng_state
