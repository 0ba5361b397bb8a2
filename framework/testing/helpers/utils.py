"""Guards that switch the process's mode for a block, or for a test as its decorator."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import paddle


@contextmanager
def _switched(switch: Callable[[], None]) -> Iterator[None]:
    restore = paddle.disable_static if paddle.in_dynamic_mode() else paddle.enable_static
    switch()
    try:
        yield
    finally:
        restore()


def static_guard() -> AbstractContextManager[None]:
    """Static mode, and afterwards the mode from before, whatever the block has switched to."""
    return _switched(paddle.enable_static)


def dygraph_guard() -> AbstractContextManager[None]:
    """Eager mode, and afterwards the mode from before, whatever the block has switched to."""
    return _switched(paddle.disable_static)
