"""Calls the routines of `xp.linalg`, on the CPU in the way that is quickest for their sizes."""

import contextlib
import functools
import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices import Array
from ...devices.cpu.blas import NO_FORK, for_each, single_threaded
from ...devices.errors import invalid_argument
from ...devices.symbolic import ceildiv

_LARGE = 64  # the shorter side from which a call for each matrix costs nothing to speak of
_HUGE = 1024**3  # multiply-adds from which BLAS's own threads gain more than they cost the pool
_CHUNK = 1 << 14  # elements of a batch for one of the pool's tasks


def flattened(x: Array) -> Array:
    """An array of matrices with exactly one batch axis."""
    return x.reshape(math.prod(x.shape[:-2]), *x.shape[-2:])


def blas_threads(x: np.ndarray) -> contextlib.AbstractContextManager[Any]:
    """Keeps BLAS from waking its threads for matrices that they would not speed up."""
    shorter, longer = sorted(x.shape[-2:])
    if longer < _LARGE:
        return contextlib.nullcontext()
    return single_threaded() if shorter**2 * longer < _HUGE else NO_FORK


def _scipy(name: str, x: np.ndarray, **options: Any) -> Any:
    return getattr(importlib.import_module("scipy.linalg"), name)(x, check_finite=False, **options)


def _scipy_qr(x: np.ndarray, mode: str) -> Any:
    results = _scipy("qr", x, mode={"reduced": "economic", "complete": "full", "r": "raw"}[mode])
    return results[1] if mode == "r" else results


#: NumPy's own compute in double precision, which takes twice as long for single.
_FOR_ONE_MATRIX: dict[str, Callable[..., Any]] = {
    "cholesky": lambda x: _scipy("cholesky", x.T).T,
    "eigh": lambda x, UPLO: _scipy("eigh", x, lower=UPLO == "L", driver="evd"),
    "eigvalsh": lambda x, UPLO: _scipy("eigvalsh", x, lower=UPLO == "L", driver="evd"),
    "qr": _scipy_qr,
    "svd": functools.partial(_scipy, "svd"),
}


def _joined(parts: list[Any], join: Callable[..., np.ndarray], batch: tuple[int, ...]) -> Any:
    if isinstance(parts[0], tuple):
        return tuple(_joined(list(column), join, batch) for column in zip(*parts, strict=True))
    whole = join(parts)
    return whole.reshape(batch + whole.shape[1:])


def _on_the_pool(routine: Callable[..., Any], arrays: list[np.ndarray]) -> list[Any]:
    step = max(_CHUNK // arrays[0][0].size, 1)
    parts: list[Any] = [None] * ceildiv(len(arrays[0]), step)

    def work(n: int) -> None:
        parts[n] = routine(*(x[n * step : (n + 1) * step] for x in arrays))

    for_each(work, len(parts))
    return parts


def _on_the_cpu(name: str, arrays: tuple[np.ndarray, ...], options: dict[str, Any]) -> Any:
    x, routine = arrays[0], functools.partial(getattr(np.linalg, name), **options)
    batch = x.shape[:-2]
    if x.size < _LARGE**2:
        return routine(*arrays)
    if min(x.shape[-2:]) >= _LARGE and name in _FOR_ONE_MATRIX:
        importlib.import_module("scipy.linalg")  # its BLAS can be limited only once it is loaded
        with blas_threads(x):
            parts = [_FOR_ONE_MATRIX[name](matrix, **options) for matrix in flattened(x)]
        return _joined(parts, np.stack, batch)
    if batch and x.size > _CHUNK and max(x.shape[-2:]) ** 3 < _HUGE:
        return _joined(_on_the_pool(routine, list(map(flattened, arrays))), np.concatenate, batch)
    with blas_threads(x):
        return routine(*arrays)


def linalg(xp: Any, name: str, *arrays: Array, failure: str = "", **options: Any) -> Any:
    """A routine of `xp.linalg`, for arrays of one batch. `failure` says what makes it fail."""
    try:
        if xp is np:
            return _on_the_cpu(name, arrays, options)
        return getattr(xp.linalg, name)(*arrays, **options)
    except np.linalg.LinAlgError as error:
        raise invalid_argument(failure or str(error)) from None
