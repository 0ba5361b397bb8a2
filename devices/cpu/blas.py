"""Matrix products through NumPy's BLAS, on the framework's threads.

BLAS's own threads spin between calls and would fight the pool for the cores. So a large product is
cut into bands, and each runs single-threaded on the pool.
"""

import functools
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator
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
#: By path, each library that has one thread count for the process, and that count as it was.
_shared: dict[str, tuple[Any, int]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=NO_FORK.acquire, after_in_parent=NO_FORK.release, after_in_child=NO_FORK.release
    )


@functools.cache
def _libraries(has_scipy: bool) -> list[Any]:
    """SciPy brings a BLAS of its own, so they are looked for again once it is loaded."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _counts_by_thread(library: Any) -> bool:
    """Whether threadpoolctl sets this library's count for the calling thread alone."""
    if library.internal_api == "openblas":  # Windows' OpenMP has one count for the process
        return library.threading_layer == "openmp" and sys.platform != "win32"
    return library.internal_api == "mkl"


@contextmanager
def _in_control() -> Iterator[None]:
    """threadpoolctl ignores all threads but the first to set a limit, until told."""
    from threadpoolctl import OpenBLASController

    with NO_FORK:
        OpenBLASController.clear_controlling_thread(force=True)
        yield
        OpenBLASController.clear_controlling_thread(force=True)


@contextmanager
def single_threaded() -> Iterator[list[Any]]:
    """Keep the BLAS libraries that are loaded, which this gives, on the calling thread.

    Each thread restores its own counts, and the last to leave restores those of the process.
    """
    global _users
    own: dict[str, tuple[Any, int]] = {}
    with _in_control():
        libraries = _libraries("scipy.linalg" in sys.modules)
        for library in libraries:
            if (count := library.num_threads) != 1:
                saved = own if _counts_by_thread(library) else _shared
                saved.setdefault(library.filepath, (library, count))
                library.set_num_threads(1)
        _users += 1
    try:
        yield libraries
    finally:
        with _in_control():
            _users -= 1
            if not _users:
                own |= _shared
                _shared.clear()
            for library, count in own.values():
                library.set_num_threads(count)


def for_each(task: Callable[[int], None], count: int) -> None:
    """Run tasks that call BLAS on the pool, each quietly and on one thread."""
    from . import pool  # loads LLVM

    def limited(number: int) -> None:
        for library in libraries:
            if library.num_threads != 1:  # a worker has a count of its own, and never needs more
                library.set_num_threads(1)
        QUIET.copy().run(task, number)

    with single_threaded() as libraries:
        pool.for_each(limited, count)


def matmul(xp: Any, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    if x.size * y.shape[-1] < SMALL:
        return x.dot(y) if x.ndim == 2 else np.matmul(x, y)
    return _in_bands(x, y)


def _in_bands(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    out = memory.empty(x.shape[:-1] + y.shape[-1:], x.dtype)
    row_cost = math.prod(x.shape[1:]) * y.shape[-1]
    rows = max(BAND // row_cost, BAND_ROWS if x.ndim == 2 else 1)

    def multiply(number: int) -> None:
        band = slice(number * rows, (number + 1) * rows)
        np.matmul(x[band], y if x.ndim == 2 else y[band], out[band])

    for_each(multiply, -(-len(x) // rows))
    return out
