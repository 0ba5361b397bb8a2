"""Matrix products through NumPy's BLAS, on the framework's threads.

BLAS's own threads spin between calls and would fight the pool for the cores. So a large product is
cut into bands, and each runs single-threaded on the pool.
"""

import functools
import math
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..device import QUIET
from . import memory

SMALL = 1 << 18  # multiply-adds below which BLAS stays on the calling thread by itself
BAND, BAND_ROWS = 1 << 22, 256  # the least multiply-adds and rows for one task

#: OpenBLAS hangs if the process forks while its threads work or their number changes.
NO_FORK = threading.RLock()
_users = 0
_limit: Any = None
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=NO_FORK.acquire, after_in_parent=NO_FORK.release, after_in_child=NO_FORK.release
    )


@functools.cache
def _libraries(has_scipy: bool) -> Any:
    """SciPy brings a BLAS of its own, so they are looked for again once it is loaded."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _in_control() -> Iterator[None]:
    """From 3.8, threadpoolctl ignores all threads but the first to set a limit, until told."""
    from threadpoolctl import OpenBLASController

    hand_over = getattr(OpenBLASController, "clear_controlling_thread", lambda force: None)
    with NO_FORK:
        hand_over(force=True)
        yield
        hand_over(force=True)


@contextmanager
def single_threaded() -> Iterator[None]:
    """BLAS's thread count is process-wide, so the last user to leave restores it."""
    global _users, _limit
    with _in_control():
        if not _users:
            _limit = _libraries("scipy.linalg" in sys.modules).limit(limits=1)
        _users += 1
    try:
        yield
    finally:
        with _in_control():
            _users -= 1
            if not _users:
                _limit.restore_original_limits()


def matmul(xp: Any, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    if x.size * y.shape[-1] < SMALL:
        return x.dot(y) if x.ndim == 2 else np.matmul(x, y)
    return _in_bands(x, y)


def _in_bands(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    from . import pool  # loads LLVM

    out = memory.empty(x.shape[:-1] + y.shape[-1:], x.dtype)
    row_cost = math.prod(x.shape[1:]) * y.shape[-1]
    rows = max(BAND // row_cost, BAND_ROWS if x.ndim == 2 else 1)

    def multiply(number: int) -> None:
        band = slice(number * rows, (number + 1) * rows)
        QUIET.copy().run(np.matmul, x[band], y if x.ndim == 2 else y[band], out[band])

    with single_threaded():
        pool.for_each(multiply, -(-len(x) // rows))
    return out
