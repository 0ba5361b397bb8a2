"""Ops that put elements in order. NaN counts as the largest value."""

from typing import Any

import numpy as np

from ..devices import Array, dtypes
from ..devices.errors import invalid_argument
from .axes import as_axis
from .conversion import copy
from .indexing import take_along_axis
from .samples import Sample
from .sizes import is_known
from .spec import Spec
from .table import Operand, composite, primitive

_ORDERED = dtypes.BOOL + dtypes.REAL
_SAMPLES = [Sample((3, 19)), Sample((4, 3), axis=0, descending=True), Sample(()), Sample((0, 3))]


def _normalize(x: Spec, *, axis: Any, descending: Any) -> dict[str, Any]:
    return {"axis": as_axis(axis, x.ndim), "descending": bool(descending)}


def _order(xp: Any, x: Array, axis: int, descending: bool) -> Array:
    if not descending:
        return xp.argsort(x, axis, kind="stable")
    # Reversing before and after keeps equal elements in their order.
    return x.shape[axis] - 1 - xp.flip(xp.argsort(xp.flip(x, axis), axis, kind="stable"), axis)


def _order_reference(x: np.ndarray, axis: int = -1, descending: bool = False) -> np.ndarray:
    def order(row: np.ndarray) -> list[int]:
        return sorted(range(len(row)), key=row.__getitem__, reverse=descending)

    return np.apply_along_axis(order, axis, x) if x.size > 1 else np.zeros(x.shape, int)


@primitive(
    dtypes=_ORDERED,
    normalize=_normalize,
    rule=lambda x, *, axis, descending: x.like(dtype=dtypes.int64),
    samples=_SAMPLES,
    reference=_order_reference,
)
def argsort(xp: Any, x: Array, *, axis: int = -1, descending: bool = False) -> Array:
    """Equal elements keep their order."""
    order = _order(xp, xp.atleast_1d(x), axis, descending)
    return xp.ascontiguousarray(order, xp.int64).reshape(x.shape)


def _picked(x: Operand, positions: Operand, axis: int) -> Operand:
    return take_along_axis(x, positions, axis) if x.ndim else copy(x)


def _sort_reference(x: np.ndarray, axis: int = -1, descending: bool = False) -> np.ndarray:
    return np.take_along_axis(x, _order_reference(x, axis, descending), axis) if x.ndim else x


@primitive(
    dtypes=_ORDERED,
    normalize=_normalize,
    gradient=lambda g, out, x, *, axis, descending: _picked(
        g, argsort(argsort(x, axis, descending), axis), axis
    ),
    samples=_SAMPLES,
    reference=_sort_reference,
)
def sort(xp: Any, x: Array, *, axis: int = -1, descending: bool = False) -> Array:
    ordered = xp.sort(xp.atleast_1d(x), axis)
    return xp.ascontiguousarray(xp.flip(ordered, axis) if descending else ordered).reshape(x.shape)


def _normalize_top(x: Spec, *, k: Any, axis: Any, largest: Any) -> dict[str, Any]:
    axis = as_axis(axis, x.ndim)
    least, size = (0, x.shape[axis]) if x.ndim else (1, 1)
    if type(k) is not int or k < least or (is_known(size) and k > size):
        raise invalid_argument(f"got k {k!r}, expected an integer from {least} to {size}")
    return {"axis": axis, "largest": bool(largest)}


def _top_rule(x: Spec, *, k: int, axis: int, largest: bool) -> Spec:
    return Spec((k if n == axis else size for n, size in enumerate(x.shape)), dtypes.int64)


@primitive(
    dtypes=_ORDERED,
    normalize=_normalize_top,
    rule=_top_rule,
    samples=[Sample((5, 3), k=5, axis=0), Sample((), k=1), Sample((2, 3), k=0, largest=False)],
    reference=lambda x, k, axis=-1, largest=True: (
        _order_reference(x, axis, largest).take(range(k), axis) if x.ndim else 0
    ),
)
def top_positions(xp: Any, x: Array, *, k: int, axis: int = -1, largest: bool = True) -> Array:
    """Where the `k` largest or smallest elements are, the most extreme first."""
    if not (x.ndim and k):
        return xp.zeros([0 if n == axis else size for n, size in enumerate(x.shape)], xp.int64)
    first = x.shape[axis] - k if largest else 0
    parted = xp.argpartition(x, first if largest else k - 1, axis)
    chosen = xp.sort(parted.take(xp.arange(first, first + k), axis), axis)
    order = _order(xp, xp.take_along_axis(x, chosen, axis), axis, largest)
    return xp.ascontiguousarray(xp.take_along_axis(chosen, order, axis), xp.int64)


@composite(
    dtypes=_ORDERED,
    normalize=_normalize_top,
    legacy_names=["top_k", "top_k_v2"],
    samples=[Sample((5, 3), k=5, axis=0), Sample((0, 3), k=3, largest=False)],
    reference=lambda x, k, axis=-1, largest=True: (
        _sort_reference(x, axis, largest),
        _order_reference(x, axis, largest),
    ),
)
def topk(x: Operand, *, k: int, axis: int = -1, largest: bool = True) -> tuple[Operand, Operand]:
    positions = top_positions(x, k, axis, largest)
    return _picked(x, positions, axis), positions
