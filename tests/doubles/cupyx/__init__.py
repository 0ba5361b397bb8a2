"""Pinned arrays, which are NumPy arrays in CuPy too, and the setting for solvers' errors."""

import contextlib as _contextlib

import numpy as _np
from cupy._namespace import linalg_errors as _linalg_errors
from cupy.cuda import pinned_memory as _pinned_memory
from cupy.cuda import runtime as _runtime


@_contextlib.contextmanager
def errstate(*, linalg):
    if linalg not in ("ignore", "raise"):
        raise NotImplementedError
    token = _linalg_errors.set(linalg)
    try:
        yield
    finally:
        _linalg_errors.reset(token)


def empty_pinned(shape, dtype=float, order="C"):
    _runtime.getDeviceCount()
    dtype = _np.dtype(dtype)
    poison = _np.full(int(_np.prod(shape)) * dtype.itemsize, 0xFF, _np.uint8)
    _pinned_memory._blocks[poison.ctypes.data] = poison
    return _np.ndarray(shape, dtype, memoryview(poison), order=order)


def empty_like_pinned(a, dtype=None):
    return empty_pinned(a.shape, a.dtype if dtype is None else dtype)


def zeros_pinned(shape, dtype=float, order="C"):
    array = empty_pinned(shape, dtype, order)
    array[...] = 0
    return array
