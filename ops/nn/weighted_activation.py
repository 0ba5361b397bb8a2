"""Activations that take weights, random numbers or several channels."""

import functools
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..core.axes import along, as_axis
from ..core.samples import Sample
from ..core.sizes import Shape, may_equal
from ..core.table import Operand, composite
from ..math.conversion import convert, detach
from ..math.logic import isnan, where
from ..math.reduction import argmax
from ..math.transcendental import log
from ..random import generator
from ..shape.creation import iota
from ..shape.movement import reshape, slice
from .activation import gated, halves, silu
from .softmax import softmax, softmax_reference


def along_axis(x: Operand, axis: int) -> Shape:
    """The shape in which one number for each position on an axis broadcasts against `x`."""
    return (x.dims[axis], *(1,) * (x.ndim - 1 - axis))


def _prelu_reference(x: np.ndarray, weight: np.ndarray, axis: int = 1) -> np.ndarray:
    if weight.size == 1:
        return np.maximum(x, 0) + weight.item() * np.minimum(x, 0)
    return np.maximum(x, 0) + (weight * np.minimum(x, 0).swapaxes(axis, -1)).swapaxes(axis, -1)


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"weight": dtypes.FLOAT},
    widens=True,
    rule=lambda x, weight, *, axis: x,
    samples=[
        Sample((2, 3, 4), (3,)),
        Sample((2, 3, 4), (4,), axis=-1),
        Sample((), (1,)),
        Sample((0, 3), ()),
    ],
    reference=_prelu_reference,
)
def prelu(x: Operand, weight: Operand, *, axis: int = 1) -> Operand:
    """`weight` is one slope, or one for each channel on `axis`."""
    if weight.dims in ((), (1,)):
        shape: Shape = ()
    elif x.ndim > 1 and weight.dims == (x.dims[axis],):
        shape = along_axis(x, axis % x.ndim)
    else:
        raise invalid_argument(
            f"got weights of shape {list(weight.dims)} for an input of shape {list(x.dims)}, "
            f"expected one weight, or one for each channel on axis {axis}"
        )
    return gated(x, where(x > 0, 1, reshape(convert(weight, x.dtype), shape)))


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=generator.KEY,
    widens=True,
    samples=[Sample(shape, 7, lower=0.1, upper=0.4) for shape in ((3, 19), (), (0, 2))],
    reference=lambda x, key, lower, upper: np.maximum(
        x, x * np.interp(generator.unit_reference(key, x.shape), (0, 1), (lower, upper))
    ),
)
def rrelu(
    x: Operand, key: Operand, *, lower: float, upper: float, training: bool = True
) -> Operand:
    if not training:
        return where(x < 0, gated(x, (lower + upper) / 2), x)
    slopes = convert(generator.unit(key, x.dims), x.dtype) * (upper - lower) + lower
    return where(x < 0, gated(x, slopes), x)


@composite(
    dtypes=dtypes.FLOAT,
    samples=[
        Sample((2, 6, 3), groups=3),
        Sample((2, 3, 4), groups=2, axis=-1),
        Sample((0, 2), groups=1),
    ],
    reference=lambda x, groups, axis=1: np.maximum.reduceat(
        x, range(0, x.shape[axis], groups), axis
    ),
)
def maxout(x: Operand, *, groups: int, axis: int = 1) -> Operand:
    """The largest of each run of `groups` channels. Of equal ones, the first gets the gradient."""
    axis = as_axis(axis, x.ndim)
    if groups < 1 or not x.ndim or not may_equal(x.dims[axis] // groups * groups, x.dims[axis]):
        raise invalid_argument(
            f"got shape {list(x.dims)}, expected axis {axis} to divide into runs of {groups}"
        )
    runs = reshape(x, (*x.dims[:axis], x.dims[axis] // groups, groups, *x.dims[axis + 1 :]))
    members = (slice(runs, along(axis + 1, runs.ndim, n)) for n in range(groups))
    return functools.reduce(lambda a, b: where((a >= b) | isnan(a), a, b), members)


def _swiglu_reference(x: np.ndarray, y: np.ndarray | None = None) -> np.ndarray:
    x, y = np.split(x, 2, -1) if y is None else (x, y)
    return x * y / (1 + np.exp(-x))


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    samples=[Sample((3, 38)), Sample((2, 3), (2, 3)), Sample((), ()), Sample((0, 2))],
    reference=_swiglu_reference,
)
def swiglu(x: Operand, y: Operand = None) -> Operand:
    x, y = halves(x, -1) if y is None else (x, y)
    return silu(x) * y


_HALF_STEP = 2.0**-25  # keeps a uniform number off 0


def _gumbel_reference(x: np.ndarray, key: int, temperature: float, axis: int = -1) -> np.ndarray:
    uniform = np.maximum(generator.unit_reference(key, x.shape), _HALF_STEP)
    return softmax_reference((x - np.log(-np.log(uniform))) / temperature, axis)


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=generator.KEY,
    widens=True,
    samples=[Sample((3, 19), 7, 0.5), Sample((2, 3, 4), 7, 2.0, axis=1), Sample((), 7, 1.0)],
    reference=_gumbel_reference,
)
def gumbel_softmax(
    x: Operand, key: Operand, temperature: Operand, *, hard: bool = False, axis: Any = -1
) -> Operand:
    """With `hard`, a one-hot sample that has the gradient of the soft one."""
    axis = as_axis(axis, x.ndim)
    uniform = convert(generator.unit(key, x.dims), x.dtype)
    noisy = x - log(-log(where(uniform == 0, _HALF_STEP, uniform)))
    soft = softmax(noisy / temperature, axis)
    if not (hard and x.ndim):
        return soft
    chosen = argmax(noisy, axis, True) == iota(along_axis(x, axis))
    return convert(chosen, x.dtype) + (soft - detach(soft))
