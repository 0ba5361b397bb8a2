"""The random generator, which both modes and all devices share."""

import operator

from paddle.devices import PlaceLike, registry
from paddle.engine import current_mode, mode
from paddle.ops.random import generator
from paddle.ops.random.generator import GENERATOR


def Generator(device: PlaceLike | None = None) -> generator.Generator:
    """The generator that ops draw from. As in Paddle, it is not a new one."""
    return GENERATOR


def seed(seed: int) -> generator.Generator:
    """Fix every random number to come, in both modes and on all devices."""
    current_mode().defer(GENERATOR.manual_seed, operator.index(seed))
    return GENERATOR


def _manual_program_seed(seed: int) -> None:
    """Fix the random numbers of the default Programs."""
    for program in mode.programs():
        program.random_seed = seed


def get_rng_state(device: PlaceLike | None = None) -> list[tuple[int, int]]:
    """The state of the random generator, which all devices share."""
    return [GENERATOR.get_state()]


def set_rng_state(state_list: list[tuple[int, int]], device: PlaceLike | None = None) -> None:
    """Go on from a state that `get_rng_state` gave."""
    GENERATOR.set_state(state_list[0])


def get_cuda_rng_state() -> list[tuple[int, int]]:
    """That state once for each GPU, and so an empty list if there is none."""
    return get_rng_state() * registry.device_count("gpu")


def set_cuda_rng_state(state_list: list[tuple[int, int]]) -> None:
    """Go on from what `get_cuda_rng_state` gave."""
    if state_list:
        set_rng_state(state_list)


manual_seed = seed
