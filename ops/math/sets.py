"""Distinct elements and membership. NaN equals nothing, so each one is distinct."""

import itertools
import math
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ..core.promotion import Promotion
from ..core.samples import Input, Sample
from ..core.sizes import Size
from ..core.spec import Spec
from ..core.table import primitive
from .sorting import stable_order


def _unique_rule(x: Spec, *, consecutive: bool, details: bool) -> tuple[Spec, ...]:
    found = Size.unknown("distinct")
    sizes = (found, x.shape[0], found) if details else ()
    return x.like((found, *x.shape[1:])), *(Spec((size,), dtypes.int64) for size in sizes)


def _unique_reference(x: np.ndarray, consecutive: bool = False, details: bool = False) -> Any:
    items = x.tolist()
    order = range(len(x)) if consecutive else sorted(range(len(x)), key=items.__getitem__)
    groups = [list(group) for _, group in itertools.groupby(order, items.__getitem__)]
    first = np.array([group[0] for group in groups], int)
    inverse = [n for at in range(len(x)) for n, group in enumerate(groups) if at in group]
    return (x[first], first, inverse, list(map(len, groups)))[: 4 if details else 1]


@primitive(
    dtypes=dtypes.ORDERED,
    rule=_unique_rule,
    gradient=False,
    samples=[
        Sample((19,)),
        Sample(Input((9, 2), 0, 1), details=True),
        Sample(Input((9,), 0, 1), consecutive=True, details=True),
        Sample((0,), details=True),
    ],
    reference=_unique_reference,
)
def unique(xp: Any, x: Array, *, consecutive: bool = False, details: bool = False) -> Any:
    """The distinct slices along axis 0.

    The details are each one's first position, which one each slice of `x` is, and their counts.
    """
    size, width = len(x), math.prod(x.shape[1:])
    rows, order = x.reshape(size) if width == 1 else x.reshape(size, width), None
    if not consecutive and width == 1:
        order = stable_order(xp, xp.ascontiguousarray(rows[None]))[0] if details else None
        rows = xp.sort(rows)
    elif not consecutive and rows.size:
        order = xp.lexsort(rows.T[::-1])
        rows = rows[order]
    is_first, changes = xp.ones(size, xp.bool_), rows[1:] != rows[:-1]
    is_first[1:] = changes if width == 1 else changes.any(1)
    starts = xp.flatnonzero(is_first)
    values = rows.take(starts, 0).reshape(len(starts), *x.shape[1:])
    if not details:
        return (values,)
    inverse, counts = is_first.astype(xp.int64), xp.empty_like(starts)
    inverse[:1] = 0
    xp.cumsum(inverse, out=inverse)
    xp.subtract(starts[1:], starts[:-1], out=counts[:-1])
    counts[-1:] = size - starts[-1:]
    if order is not None:
        inverse[order], starts = inverse.copy(), order[starts]
    return values, starts, inverse, counts


@primitive(
    dtypes=dtypes.ORDERED,
    promotion=Promotion.COMPARE,
    rule=lambda x, members: Spec(x.shape, dtypes.bool_),
    samples=[Sample((3, 4), (2, 2)), Sample((), (3,)), Sample((3,), (0,))],
    reference=lambda x, members: (x[..., None] == members.ravel()).any(-1),
)
def isin(xp: Any, x: Array, members: Array) -> Array:
    x, members = xp.asarray(x), xp.sort(xp.asarray(members).reshape(-1))
    if not members.size:
        return xp.zeros(x.shape, xp.bool_)
    if members.size < 64 or x.dtype.kind != "f":  # a few comparisons, or a table of integers
        return xp.isin(x, members)
    return members.take(xp.searchsorted(members[:-1], x)) == x
