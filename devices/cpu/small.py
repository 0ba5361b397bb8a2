"""The quickest NumPy calls for ops on a few elements, where the call is the whole cost."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..dtypes import DType, float32, float64
from . import blas

_MOST_SUMMED = 1024  # longer sums go to NumPy's pairwise summation, for its accuracy


def _sum(shape: tuple[int, ...], dtype: np.dtype, axis: tuple[int, ...], keepdim: bool) -> Any:
    """A product with ones takes half the time that NumPy needs to set up a reduction."""
    count = math.prod(shape[n] for n in axis)
    if keepdim or not axis or not 0 < count <= _MOST_SUMMED:
        return None
    ones, asarray = np.ones(count, dtype), np.asarray
    if len(axis) == len(shape):
        return lambda x: asarray(x.ravel().dot(ones))
    if len(shape) == 2:
        return ones.dot if axis == (0,) else lambda x: x.dot(ones)
    return None


def kernel(
    op: str, shapes: Sequence[tuple[int, ...]], dtype: DType, attrs: dict[str, Any]
) -> Callable[..., np.ndarray] | None:
    if dtype not in (float32, float64) or math.prod(shapes[0]) >= blas.SMALL:
        return None
    if op == "batched_matmul" and len(shapes[0]) == 2:
        return np.ndarray.dot if math.prod(shapes[0]) * shapes[1][1] < blas.SMALL else None
    return _sum(shapes[0], dtype.numpy, **attrs) if op == "sum" else None
