"""Named streams of random numbers, so that ranks can agree on some draws and differ in others."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import paddle
from paddle.devices.errors import invalid_argument
from paddle.ops.random.generator import Generator

__all__ = ["MODEL_PARALLEL_RNG", "RNGStatesTracker", "get_rng_state_tracker"]

MODEL_PARALLEL_RNG = "model_parallel_rng"


class RNGStatesTracker:
    """Keeps a state of the generator under each name."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget every stream."""
        self.states_: dict[str, Any] = {}
        self.seeds_: set[int] = set()

    def add(self, name: str, seed: int) -> None:
        """Start a stream, which gives the numbers that follow `paddle.seed(seed)`."""
        if name in self.states_ or seed in self.seeds_:
            raise invalid_argument(
                f"RNGStatesTracker.add: got the name {name!r} and the seed {seed}, expected a name "
                f"not in {list(self.states_)} and a seed not in {sorted(self.seeds_)}"
            )
        self.states_[name] = [Generator(seed).get_state()]
        self.seeds_.add(seed)

    def get_states_tracker(self) -> dict[str, Any]:
        """Return the present state of each stream."""
        return dict(self.states_)

    def set_states_tracker(self, states: Mapping[str, Any]) -> None:
        """Go on from what `get_states_tracker` gave."""
        self.states_ = dict(states)

    @contextmanager
    def rng_state(self, name: str = MODEL_PARALLEL_RNG) -> Iterator[None]:
        """Draw from a stream in here, and leave the usual one where it was."""
        if name not in self.states_:
            raise invalid_argument(f"rng_state: got {name!r}, expected one of {list(self.states_)}")
        outer = paddle.get_rng_state()
        paddle.set_rng_state(self.states_[name])
        try:
            yield
        finally:
            self.states_[name] = paddle.get_rng_state()
            paddle.set_rng_state(outer)

    @contextmanager
    def replaying(self, states: Mapping[str, Any]) -> Iterator[None]:
        """Put the streams back at earlier states for a while."""
        now, self.states_ = self.states_, dict(states)
        try:
            yield
        finally:
            self.states_ = now


_TRACKER = RNGStatesTracker()


def get_rng_state_tracker() -> RNGStatesTracker:
    """Return the process's tracker, whose streams `recompute` repeats."""
    return _TRACKER
