"""The switches of eager mode and of its gradients."""

from collections.abc import Iterator
from contextlib import contextmanager

from paddle.autograd import grad, no_grad
from paddle.device import device_guard
from paddle.devices import PlaceLike
from paddle.engine import EAGER, mode
from paddle.framework import disable_static as enable_dygraph
from paddle.framework import enable_static as disable_dygraph
from paddle.framework import in_dynamic_mode as enabled

__all__ = ["disable_dygraph", "enable_dygraph", "enabled", "grad", "guard", "no_grad"]


@contextmanager
def guard(place: PlaceLike | None = None) -> Iterator[None]:
    """Run ops at once, and on `place`, in this thread or task until the block ends."""
    with device_guard(place), mode.using(EAGER):
        yield
