"""Ops that count elements in bins."""

import math
from typing import Any

import numpy as np

from ...devices import Array, DType, dtypes
from ...devices.errors import invalid_argument
from ..core.samples import Input, Sample
from ..core.sizes import Size
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..shape.creation import full
from ..shape.indexing import INDEX, scatter
from ..shape.movement import slice
from .arithmetic import floor, maximum, minimum
from .conversion import cast, convert, copy
from .logic import isfinite, where
from .reduction import max, min


def _bincount_rule(x: Spec, *, minlength: Any) -> Spec:
    if x.ndim != 1:
        raise invalid_argument(f"got shape {list(x.shape)}, expected a vector")
    if type(minlength) is not Size and (type(minlength) is not int or minlength < 0):
        raise invalid_argument(f"got minlength {minlength!r}, expected an integer of 0 or more")
    return Spec((Size.unknown("bins"),), dtypes.int64)


@primitive(
    dtypes=INDEX,
    rule=_bincount_rule,
    samples=[Sample(Input((9,), 0, 5)), Sample(Input((9,), 0, 5), minlength=8), Sample((0,))],
    reference=lambda x, minlength=0: np.sum(
        np.arange(np.max(x + 1, initial=minlength))[:, None] == x, 1
    ),
)
def bincount(xp: Any, x: Array, *, minlength: int = 0) -> Array:
    if not x.size:
        return xp.zeros(minlength, xp.int64)
    if (least := int(x.min())) < 0:
        raise invalid_argument(f"got the value {least}, expected 0 or more")
    return xp.bincount(x, minlength=minlength)


@composite(
    dtypes=dtypes.REAL,
    rule=lambda x, *, margin: (Spec(x.shape[1:], dtypes.float64),) * 2,
    gradient=False,
    samples=[Sample((7, 2), margin=1), Sample((1,), margin=0.5)],
    reference=lambda x, margin: (
        x.min(0) - margin * (np.ptp(x, 0) == 0),
        x.max(0) + margin * (np.ptp(x, 0) == 0),
    ),
)
def finite_range(x: Operand, *, margin: float) -> tuple[Operand, Operand]:
    """The least and the greatest finite element along axis 0, or 0 and 1 if there is none.

    Equal ends are each moved out by the margin.
    """
    if x.dims[0] == 0:
        return full(0, x.dims[1:], dtypes.float64), full(1, x.dims[1:], dtypes.float64)
    x = convert(x, dtypes.float64)
    low, high = min(where(isfinite(x), x, math.inf), 0), max(where(isfinite(x), x, -math.inf), 0)
    extra = cast(low == high, dtypes.float64) * margin
    return where(low > high, 0, low - extra), where(low > high, 1, high + extra)


@composite(
    dtypes=dtypes.REAL,
    gradient=False,
    samples=[Sample(shape, -1.5, 1.0, bins=5) for shape in ((3, 19), (), (0,))],
    reference=lambda x, low, high, bins: np.where(
        (x < low) | (x > high), -1, np.digitize(x, np.linspace(low, high, bins + 1)[1:-1])
    ),
)
def bin_numbers(x: Operand, low: Operand, high: Operand, *, bins: int) -> Operand:
    """Which of the equal bins holds each element, or -1. The last bin includes its upper edge."""
    precision: DType = x.dtype if x.dtype.is_inexact else dtypes.float64
    x, low, high = (convert(z, dtypes.float64) for z in (x, low, high))
    width = high / bins - low / bins

    def rounded(edge: Operand) -> Operand:  # so that a float32 0.7 lies on the edge at 0.7
        return cast(cast(edge, precision.widened), dtypes.float64)

    guess = floor((x - low) / width)
    guess = where(x < rounded(low + guess * width), guess - 1, guess)
    guess = where(x >= rounded(low + (guess + 1) * width), guess + 1, guess)
    number = minimum(maximum(where(width > 0, guess, 0), 0), bins - 1)
    return cast(where((x >= rounded(low)) & (x <= rounded(high)), number, -1), dtypes.int64)


@composite(
    dtypes=dtypes.REAL,
    operand_dtypes={"numbers": INDEX},
    samples=[
        Sample(Input((19,), -1, 3, "int64"), (19,), bins=4),
        Sample(Input((0,), 0, 0, "int64"), bins=2),
    ],
    reference=lambda numbers, weights=None, bins=0: np.array(
        [np.sum((numbers == n) * (1 if weights is None else weights)) for n in range(bins)]
    ),
)
def tally(numbers: Operand, weights: Operand | None = None, *, bins: int) -> Operand:
    """The count, or the total weight in float64, of each number besides -1."""
    dtype = dtypes.int64 if weights is None else dtypes.float64
    amounts = full(1, numbers.dims, dtype) if weights is None else convert(weights, dtype)
    totals = scatter(full(0, (bins + 1,), dtype), amounts, numbers, accumulate=True)
    return copy(slice(totals, ((None, -1, None),)))
