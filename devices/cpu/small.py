"""The quickest NumPy calls for ops on a few elements, where the call is the whole cost."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..dtypes import DType, float32, float64
from . import blas

_MOST_SUMMED = 1024  # longer sums go to NumPy's pairwise summation, for its accuracy


def _is_small(shape: Sequence[int], dtype: DType) -> bool:
    return dtype in (float32, float64) and math.prod(shape) < blas.SMALL


def matmul(shapes: Sequence[tuple[int, ...]], dtype: DType) -> Any:
    left, right = shapes
    return np.ndarray.dot if len(left) == 2 and _is_small((*left, right[1]), dtype) else None


def total(
    shapes: Sequence[tuple[int, ...]], dtype: DType, *, axis: tuple[int, ...], keepdim: bool
) -> Any:
    """A product with ones takes half the time that NumPy needs to set up a reduction."""
    (shape,), count = shapes, math.prod(shapes[0][n] for n in axis)
    if keepdim or not (axis and 0 < count <= _MOST_SUMMED and _is_small(shape, dtype)):
        return None
    ones, asarray = np.ones(count, dtype.numpy), np.asarray
    if len(axis) == len(shape):
        return lambda x: asarray(x.ravel().dot(ones))
    if len(shape) == 2:
        return ones.dot if axis == (0,) else lambda x: x.dot(ones)
    return None
