"""Ops that choose between two tensors, or mix them."""

import numpy as np

from ...devices import dtypes
from ..core.samples import Sample, binary
from ..core.table import Operand, composite
from .arithmetic import abs
from .conversion import convert
from .logic import isfinite, isnan, where


@composite(
    dtypes=dtypes.ORDERED,
    samples=binary()[1:5],
    reference=np.fmax,
)
def fmax(x: Operand, y: Operand) -> Operand:
    """At a tie, the gradient goes to `x`."""
    return where((x >= y) | isnan(y), x, y)


@composite(
    dtypes=dtypes.ORDERED,
    samples=binary()[1:5],
    reference=np.fmin,
)
def fmin(x: Operand, y: Operand) -> Operand:
    return where((x <= y) | isnan(y), x, y)


@composite(
    dtypes=dtypes.REAL,
    gradient=lambda g, out, x, y: (None, where(x == 0, g, 0)),
    samples=binary()[1:5],
    reference=np.heaviside,
)
def heaviside(x: Operand, y: Operand) -> Operand:
    return where(x == 0, y, where(isnan(x), x, convert(x > 0, x.dtype)))


@composite(
    dtypes=dtypes.NUMBER,
    widens=True,
    samples=[Sample((3, 19), (19,), 2), Sample((), (), ()), Sample((2, 0), 1, 3)],
    reference=lambda x, y, alpha: x + alpha * y,
)
def add_scaled(x: Operand, y: Operand, alpha: Operand) -> Operand:
    return x + alpha * y


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    gradient=lambda g, out, x, y, weight: (g * (1 - weight), g * weight, g * (y - x)),
    samples=[Sample((3, 19), (19,), (3, 1)), Sample((), (), 0.25), Sample((2, 0), (1,), ())],
    reference=lambda x, y, weight: (1 - weight) * x + weight * y,
)
def lerp(x: Operand, y: Operand, weight: Operand) -> Operand:
    """From the nearer end, so that both are exact, unless the distance between them overflows."""
    distance = y - x
    result = where(abs(weight) < 0.5, x + weight * distance, y - (1 - weight) * distance)
    return where(isfinite(distance), result, (1 - weight) * x + weight * y)
