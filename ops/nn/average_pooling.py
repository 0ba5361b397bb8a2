"""Average and power pooling."""

import functools
import math
from typing import Any

import numpy as np

from ...devices import dtypes
from ..core.samples import Sample
from ..core.sizes import Shape
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..math.arithmetic import power
from ..math.measures import flat_at_zero
from ..shape.creation import table_of
from .pooling import sum_pool
from .windows import Axis, Ints, Padding, given_shape, ordered_shape, sliding


def extended(padding: Padding, overhang: Ints) -> Padding:
    """The padding with what the last windows reach past it."""
    return tuple((a, b + more) for (a, b), more in zip(padding, overhang, strict=True))


def _axes(x: Shape, kernel: Ints, stride: Ints, padding: Padding, last: bool) -> list[Axis]:
    return sliding(ordered_shape(x, last)[2:], kernel, stride, (1,) * len(kernel), padding)


def _average_rule(
    x: Spec, *, kernel: Ints, stride: Ints, padding: Padding, overhang: Ints, last: bool, **_: Any
) -> Spec:
    steps = [a.steps for a in _axes(x.shape, kernel, stride, extended(padding, overhang), last)]
    return x.like(given_shape((*ordered_shape(x.shape, last)[:2], *steps), last))


def _counts(axis: Axis, overhang: int, exclusive: bool) -> np.ndarray:
    """How many elements each window averages."""
    starts = np.arange(axis.steps) * axis.stride - axis.before
    span = (0, axis.size) if exclusive else (-axis.before, axis.size + axis.after - overhang)
    return np.maximum((starts + axis.kernel).clip(*span) - starts.clip(*span), 1)


def _divisors(
    axes: list[Axis], overhang: Ints, exclusive: bool, shape: Shape, dtype: np.dtype
) -> np.ndarray:
    counts = (_counts(*pair, exclusive) for pair in zip(axes, overhang, strict=True))
    return functools.reduce(np.multiply.outer, counts).reshape(shape).astype(dtype)


def _average_reference(
    x: Any, padding: Padding, overhang: Ints, exclusive: bool = True, **window: Any
) -> Any:
    assert sum_pool.reference
    totals = functools.partial(sum_pool.reference, dilation=(1,) * len(padding), **window)
    if exclusive:
        whole = extended(padding, overhang)
        return totals(x, whole) / totals(np.ones_like(x), whole)
    past = [(0, n) for n in overhang]
    x = np.pad(x, [(0, 0), (0, 0), *padding])
    return totals(x, past) / totals(np.ones_like(x), past)


_PLANE = {"kernel": (3, 2), "stride": (2, 2), "padding": ((1, 1), (0, 0))}


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    rule=_average_rule,
    samples=[
        Sample((2, 4, 5, 3), **_PLANE, overhang=(1, 1), last=True),
        Sample((1, 2, 4, 5), **_PLANE, overhang=(1, 1), exclusive=False),
        Sample((0, 2, 4), kernel=(2,), stride=(2,), padding=((0, 0),), overhang=(0,)),
    ],
    reference=_average_reference,
)
def avg_pool(
    x: Operand,
    *,
    kernel: Ints,
    stride: Ints,
    padding: Padding,
    overhang: Ints,
    exclusive: bool = True,
    divisor: float | None = None,
    last: bool = False,
) -> Operand:
    """Padding counts unless `exclusive`. The `overhang` of the last windows past it never does."""
    padding = extended(padding, overhang)
    total = sum_pool(x, kernel, stride, padding, (1,) * len(kernel), last)
    if divisor is not None:
        return total / divisor
    if not any(overhang) and not (exclusive and any(map(any, padding))):
        return total / math.prod(kernel)
    axes = _axes(x.dims, kernel, stride, padding, last)
    spec = x._spec.like((*(axis.steps for axis in axes), *[1] * last))
    return total / table_of(spec, _divisors, axes, overhang, exclusive, spec.shape, x.dtype.numpy)


def _power_reference(x: Any, p: float, padding: Padding, **window: Any) -> Any:
    assert sum_pool.reference
    return sum_pool.reference(x**p, padding, dilation=(1,) * len(padding), **window) ** (1 / p)


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    samples=[Sample((2, 2, 4, 5), p=2, **_PLANE), Sample((0, 3, 2, 1), p=4, **_PLANE, last=True)],
    reference=_power_reference,
)
def lp_pool(
    x: Operand, *, p: float, kernel: Ints, stride: Ints, padding: Padding, last: bool = False
) -> Operand:
    """The root of each window's sum of powers. A window of zeros has the gradient 0."""
    total = sum_pool(power(x, p), kernel, stride, padding, (1,) * len(kernel), last)
    return (power if p <= 1 else flat_at_zero)(total, 1 / p)
