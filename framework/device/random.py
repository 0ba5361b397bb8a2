"""The random generator under its per-device names. All devices share one."""

from paddle.ops.random.generator import GENERATOR

from .streams import DeviceLike


def manual_seed(seed: int) -> None:
    """Fix every random number to come."""
    GENERATOR.manual_seed(seed)


def get_rng_state(device: DeviceLike = None) -> tuple[int, int]:
    """The state of the generator."""
    return GENERATOR.get_state()


def set_rng_state(new_state: tuple[int, int], device: DeviceLike = None) -> None:
    """Go on from a state that `get_rng_state` gave."""
    GENERATOR.set_state(new_state)


manual_seed_all = manual_seed
