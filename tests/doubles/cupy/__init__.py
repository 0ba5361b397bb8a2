"""A strict test double of CuPy 14 that runs on the CPU. See ../README.md."""

import numpy as _np

from . import _calls, _kernels, _namespace, cuda, double
from ._array import ndarray
from ._calls import array, asarray, asnumpy, from_dlpack
from ._namespace import ufunc
from ._raw import RawKernel
from .cuda import is_available

__version__ = "14.2.0"
__getattr__ = _namespace.forwarder(globals(), _np)
asanyarray = asarray


def empty(shape, dtype=float, order="C"):
    return ndarray(shape, dtype, order=order)


def empty_like(prototype, dtype=None, order="K", subok=None, shape=None):
    return _calls.allocate_like(_np.empty_like(prototype._host, dtype, order, shape=shape), "K")


def ascontiguousarray(a, dtype=None):
    """Unlike NumPy's, this takes only device arrays."""
    if not isinstance(a, ndarray):
        raise TypeError(f"Argument 'a' has incorrect type {type(a)}")
    return (a if a.ndim else a[None]).astype(a.dtype if dtype is None else dtype, "C", copy=False)


def get_array_module(*args):
    import cupy

    return cupy if any(isinstance(x, ndarray) for x in args) else _np


def get_default_memory_pool():
    return cuda.memory._default_pool


def get_default_pinned_memory_pool():
    return _PinnedMemoryPool()


class _PinnedMemoryPool:
    """Pinned memory is ordinary host memory here, so none is kept."""

    def free_all_blocks(self):
        pass
