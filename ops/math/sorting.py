"""Ops that put elements in order. NaN counts as the largest value."""

import math
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument
from ..core.axes import as_axis
from ..core.promotion import Promotion
from ..core.samples import Input, Sample
from ..core.sizes import is_known, may_match
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..shape.indexing import coordinates, scatter, take_along_axis
from ..shape.movement import zeros_of
from .conversion import copy
from .reduction import argmax

#: Below this many elements, NumPy's stable sort is quicker than preparing for its vector sort.
_FEW = 1024
_SAMPLES = [Sample((3, 19)), Sample((4, 3), axis=0, descending=True), Sample(()), Sample((0, 3))]


def _normalize(x: Spec, *, axis: Any, descending: Any) -> dict[str, Any]:
    return {"axis": as_axis(axis, x.ndim), "descending": bool(descending)}


def _as_rows(xp: Any, x: Array, axis: int) -> Array:
    """A dense matrix that has the axis along its rows."""
    moved = xp.moveaxis(xp.atleast_1d(x), axis, -1)
    return xp.ascontiguousarray(moved).reshape(math.prod(moved.shape[:-1]), moved.shape[-1])


def _from_rows(xp: Any, rows: Array, like: Array, axis: int) -> Array:
    if not like.ndim:
        return rows.reshape(())
    moved = rows.reshape(*like.shape[:axis], *like.shape[axis + 1 :], rows.shape[1])
    return xp.ascontiguousarray(xp.moveaxis(moved, -1, axis))


def _integer_keys(rows: np.ndarray) -> np.ndarray:
    """32-bit integers that compare as the elements do."""
    if rows.dtype.kind != "f":
        return (rows ^ np.uint32(1 << 31) if rows.dtype == np.uint32 else rows).astype(np.int32)
    bits = rows.view(np.int32)
    keys, signs = bits & 0x7FFFFFFF, bits >> 31
    keys ^= signs
    keys -= signs
    keys[np.isnan(rows)] = 0x7FFFFFFF
    return keys


def _order_by_pairs(rows: np.ndarray, descending: bool) -> np.ndarray:
    """NumPy's vector sort is not stable, so it sorts words that hold a key above a position."""
    if rows.itemsize <= 4:
        keys, positions = _integer_keys(rows), np.arange(rows.shape[1])
    else:  # the keys are ranks
        positions, ordered = np.argsort(rows), np.sort(rows)
        rises = (ordered[:, 1:] != ordered[:, :-1]) & ~np.isnan(ordered[:, :-1])
        if rises.all():
            return positions[:, ::-1] if descending else positions
        keys = np.zeros(rows.shape, np.int32)
        np.cumsum(rises, 1, out=keys[:, 1:])
    pairs = np.left_shift(~keys if descending else keys, 32, dtype=np.int64)
    pairs |= positions
    pairs.sort()
    pairs &= 0xFFFFFFFF
    return pairs


def stable_order(xp: Any, rows: Array, descending: bool = False) -> Array:
    """The positions that sort each row of a dense matrix, with equal elements in their order."""
    if xp is np and rows.size >= _FEW and rows.shape[1] < 1 << 31:
        return _order_by_pairs(rows, descending)
    if not descending:
        return xp.argsort(rows, 1, kind="stable")
    return rows.shape[1] - 1 - xp.argsort(rows[:, ::-1], 1, kind="stable")[:, ::-1]


def _order_reference(x: np.ndarray, axis: int = -1, descending: bool = False) -> np.ndarray:
    def order(row: np.ndarray) -> list[int]:
        return sorted(range(len(row)), key=row.__getitem__, reverse=descending)

    return np.apply_along_axis(order, axis, x) if x.size > 1 else np.zeros(x.shape, int)


@primitive(
    dtypes=dtypes.ORDERED,
    normalize=_normalize,
    rule=lambda x, *, axis, descending: x.like(dtype=dtypes.int64),
    samples=_SAMPLES,
    reference=_order_reference,
)
def argsort(xp: Any, x: Array, *, axis: int = -1, descending: bool = False) -> Array:
    """Equal elements keep their order."""
    return _from_rows(xp, stable_order(xp, _as_rows(xp, x, axis), descending), x, axis)


def picked(x: Operand, positions: Operand, axis: int) -> Operand:
    return take_along_axis(x, positions, axis) if x.ndim else copy(x)


def unpicked(g: Operand, positions: Operand, x: Operand, axis: int) -> Operand:
    """The gradient of `picked`, for a rule that has the positions at hand."""
    if not x.ndim:
        return g
    grid = coordinates(x.dims)
    return scatter(zeros_of(x), g, *grid[:axis], positions, *grid[axis + 1 :], accumulate=True)


def _sort_reference(x: np.ndarray, axis: int = -1, descending: bool = False) -> np.ndarray:
    return np.take_along_axis(x, _order_reference(x, axis, descending), axis) if x.ndim else x


@primitive(
    dtypes=dtypes.ORDERED,
    normalize=_normalize,
    gradient=lambda g, out, x, *, axis, descending: unpicked(
        g, argsort(x, axis, descending), x, axis
    ),
    samples=_SAMPLES,
    reference=_sort_reference,
)
def sort(xp: Any, x: Array, *, axis: int = -1, descending: bool = False) -> Array:
    ordered = xp.sort(_as_rows(xp, x, axis))
    return _from_rows(xp, ordered[:, ::-1] if descending else ordered, x, axis)


def _normalize_top(x: Spec, *, k: Any, axis: Any, largest: Any) -> dict[str, Any]:
    axis = as_axis(axis, x.ndim)
    least, size = (0, x.shape[axis]) if x.ndim else (1, 1)
    if is_known(k) and (type(k) is not int or k < least or (is_known(size) and k > size)):
        raise invalid_argument(f"got k {k!r}, expected an integer from {least} to {size}")
    return {"axis": axis, "largest": bool(largest)}


def _top_by_partition(rows: np.ndarray, k: int, largest: bool) -> np.ndarray:
    at = rows.shape[1] - k if largest else k - 1
    edge = np.partition(rows, at)[:, at, None]
    chosen = ~(rows < edge) if largest else rows <= edge
    found = np.flatnonzero(chosen)
    if len(found) != len(rows) * k or np.isnan(edge).any():  # of ties at the edge, keep the first
        tied = (rows == edge) | (np.isnan(rows) & np.isnan(edge))
        beyond = (chosen | np.isnan(edge)) & ~tied
        if largest:
            beyond &= ~np.isnan(edge)
        room = k - np.count_nonzero(beyond, 1, keepdims=True)
        found = np.flatnonzero(beyond | (tied & (np.cumsum(tied, 1) <= room)))
    best = found.reshape(-1, k)
    return np.take_along_axis(best, stable_order(np, rows.take(best), largest), 1) % rows.shape[1]


def _top_rule(x: Spec, *, k: int, axis: int, largest: bool) -> Spec:
    return Spec((k if n == axis else size for n, size in enumerate(x.shape)), dtypes.int64)


@primitive(
    dtypes=dtypes.ORDERED,
    normalize=_normalize_top,
    rule=_top_rule,
    samples=[Sample((5, 3), k=5, axis=0), Sample((), k=1), Sample((2, 3), k=0, largest=False)],
    reference=lambda x, k, axis=-1, largest=True: (
        _order_reference(x, axis, largest).take(range(k), axis) if x.ndim else 0
    ),
)
def top_positions(xp: Any, x: Array, *, k: int, axis: int = -1, largest: bool = True) -> Array:
    """Where the `k` largest or smallest elements are, the most extreme first."""
    rows = _as_rows(xp, x, axis)
    if xp is np and rows.size >= _FEW and 0 < k <= rows.shape[1] // 4:
        return _from_rows(xp, _top_by_partition(rows, k, largest), x, axis)
    return _from_rows(xp, stable_order(xp, rows, largest)[:, :k], x, axis)


@composite(
    dtypes=dtypes.ORDERED,
    normalize=_normalize_top,
    gradient=lambda g, out, x, *, k, axis, largest: unpicked(g[0], out[1], x, axis),
    samples=[Sample((5, 3), k=5, axis=0), Sample((0, 3), k=3, largest=False)],
    reference=lambda x, k, axis=-1, largest=True: (
        _sort_reference(x, axis, largest),
        _order_reference(x, axis, largest),
    ),
)
def topk(x: Operand, *, k: int, axis: int = -1, largest: bool = True) -> tuple[Operand, Operand]:
    is_argmax = k == 1 and largest
    positions = argmax(x, axis, True) if is_argmax else top_positions(x, k, axis, largest)
    return picked(x, positions, axis), positions


@primitive(
    dtypes=dtypes.ORDERED,
    operand_dtypes={"rank": (dtypes.int64,)},
    rule=lambda x, rank: rank,
    samples=[Sample((rows, 19), Input((rows, 1), 0, 18, "int64")) for rows in (3, 0)],
    reference=lambda x, rank: np.take_along_axis(_order_reference(x), rank, -1),
)
def position_of_rank(xp: Any, x: Array, rank: Array) -> Array:
    """One element of `argsort` for each row along the last axis, which is quicker than all."""
    rows, ranks = _as_rows(xp, x, -1), rank.reshape(-1, 1)
    if xp is not np or rows.size < _FEW:
        return xp.take_along_axis(stable_order(xp, rows), ranks, 1).reshape(rank.shape)
    ordered = np.sort(rows)
    value = np.take_along_axis(ordered, ranks, 1)
    if np.isnan(value).any():
        equal, run = ((z == value) | (np.isnan(z) & np.isnan(value)) for z in (rows, ordered))
    else:
        equal, run = rows == value, ordered == value
    found, starts = np.flatnonzero(equal), np.arange(len(rows)) * rows.shape[1]
    nth = np.searchsorted(found, starts) + ranks[:, 0] - run.argmax(1)
    return (found[nth] - starts).reshape(rank.shape)


def _searchsorted_rule(sequence: Spec, values: Spec, *, right: bool) -> Spec:
    is_batch = values.ndim > 1 and may_match(sequence.shape[:-1], values.shape[:-1])
    if sequence.ndim != 1 and not is_batch:
        raise invalid_argument(
            f"got a sequence of shape {list(sequence.shape)} and values of shape "
            f"{list(values.shape)}, expected a vector, or shapes that differ in the last axis alone"
        )
    return Spec(values.shape, dtypes.int64)


@primitive(
    dtypes=dtypes.ORDERED,
    promotion=Promotion.COMMON,
    rule=_searchsorted_rule,
    samples=[
        Sample(Input((2, 5), 1, 1), (2, 7), right=True),
        Sample(Input((5,), 1, 1), (2, 3)),
        Sample((1,), ()),
        Sample((2, 0), (2, 3)),
    ],
    reference=lambda sequence, values, right=False: np.sum(
        (np.less_equal if right else np.less)(
            sequence[:, None] if sequence.ndim > 1 else sequence, values[..., None]
        ),
        -1,
    ),
)
def searchsorted(xp: Any, sequence: Array, values: Array, *, right: bool = False) -> Array:
    """How many elements of each sorted row are below each value, or not above it if `right`."""
    values, size = xp.asarray(values), sequence.shape[-1]
    if not size:
        return xp.zeros(values.shape, xp.int64)
    if sequence.ndim == 1:
        found = xp.searchsorted(sequence, values.reshape(-1), "right" if right else "left")
        return found.reshape(values.shape)
    flat, is_nan = sequence.reshape(-1), values != values
    starts = xp.arange(0, flat.size, size).reshape(*sequence.shape[:-1], 1)

    def precedes(element: Array) -> Array:
        if right:
            return (element <= values) | is_nan
        return ~(element >= values) & (element == element)

    found = starts + xp.zeros(values.shape, xp.int64)
    while half := size // 2:  # all the binary searches advance together
        found += precedes(flat.take(found + half)) * half
        size -= half
    return found + precedes(flat.take(found)) - starts
