"""Eager mode under its older name."""

from collections.abc import Iterator
from contextlib import contextmanager

from paddle.autograd import grad, no_grad
from paddle.device import device_guard
from paddle.devices import PlaceLike
from paddle.engine import mode
from paddle.engine.eager.dispatcher import EAGER

__all__ = ["grad", "guard", "no_grad"]


@contextmanager
def guard(place: PlaceLike | None = None) -> Iterator[None]:
    """Run ops at once, and on `place`, in this thread or task until the block ends."""
    with device_guard(place), mode.scope(fixed=EAGER):
        yield
