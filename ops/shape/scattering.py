"""Ops that write to, or combine into, the positions that an index or a mask picks."""

import functools
import math
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument
from ...devices.portable import on_host, refuse, require_indices
from ..core.promotion import Promotion
from ..core.samples import Input, Sample
from ..core.sizes import Size, broadcast_shapes, is_known, may_equal
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.conversion import cast, convert
from ..math.logic import isnan, where
from ..math.reduction import cumsum
from .creation import full
from .indexing import (
    INDEX,
    checked,
    coordinates,
    gather,
    normalize_real_axis,
    positions,
    scatter,
    scatter_along,
)
from .movement import broadcast_to, concat, flat, reshape

REDUCTIONS = ("assign", "add", "mul", "mean", "amax", "amin")


def _put_along_axis_reference(
    x: Any, index: Any, value: Any, axis: int = 0, reduce: str = "assign", include_self: bool = True
) -> np.ndarray:
    groups: dict[tuple[int, ...], list[Any]] = {}
    for point in np.ndindex(index.shape):
        target = list(point)
        target[axis] = index[point] % x.shape[axis]
        own = [x[*target]] * include_self
        groups.setdefault(tuple(target), own).append(np.broadcast_to(value, index.shape)[point])
    functions: Any = {"add": np.sum, "mul": np.prod, "assign": lambda group: group[-1]}
    out = x.copy()
    for point, group in groups.items():
        out[point] = (functions.get(reduce) or getattr(np, reduce))(group)
    return out


def _combine_at(xp: Any, ufunc: np.ufunc, out: Array, index: Array, value: Array) -> Array:
    """On the host, since CuPy's `at` lacks products, narrow dtypes and a rule for NaN."""

    def combine(out: np.ndarray, index: np.ndarray, value: np.ndarray) -> np.ndarray:
        ufunc.at(out, index, value)
        return out

    return on_host(xp, combine, out, index, value)


def _product_gradient(
    g: Operand, out: Operand, x: Operand, index: Operand, value: Operand
) -> tuple[Operand, None, Operand]:
    def total(terms: Operand) -> Operand:
        sums = scatter(full(0, x.dims, terms.dtype), terms, index, accumulate=True)
        return gather(sums, index) - terms

    is_zero = value == 0
    factors = where(is_zero, 1, value)
    others = gather(g * multiply_at(x, index, factors), index) / factors
    # One other zero stays a factor, for the sake of the second gradient.
    count, zero = total(cast(is_zero, dtypes.int64)), total(where(is_zero, value, 0))
    others = where(count == 0, others, where(count == 1, others * zero, 0))
    return multiply_at(g, index, value), None, others


_VECTORS = Sample((4,), positions((7,), 4), (7,)), Sample((3,), positions((0,), 3), (0,))


@primitive(
    dtypes=dtypes.NUMBER,
    operand_dtypes={"index": INDEX},
    promotion=Promotion.COMMON,
    gradient=_product_gradient,
    samples=_VECTORS,
    reference=functools.partial(_put_along_axis_reference, reduce="mul"),
)
def multiply_at(xp: Any, x: Array, index: Array, value: Array) -> Array:
    """A vector in which the element at each index has been multiplied by the value beside it."""
    require_indices(xp, "multiply_at", x, [index])
    return _combine_at(xp, np.multiply, x.copy(), index, value)


def _extreme_gradient(
    g: Operand, out: Operand, x: Operand, index: Operand, value: Operand, **attrs: Any
) -> tuple[Operand, None, Operand]:
    """The elements that tie for an extreme share its gradient."""
    own, given = (x == out) | isnan(x), (value == gather(out, index)) | isnan(value)
    if not attrs["include_self"]:
        own = scatter(own, cast(False, dtypes.bool_), index)
    ties = scatter(cast(own, dtypes.int64), cast(given, dtypes.int64), index, accumulate=True)
    share = g / ties
    return where(own, share, 0), None, where(given, gather(share, index), 0)


@primitive(
    dtypes=dtypes.BOOL + dtypes.REAL,
    operand_dtypes={"index": INDEX},
    promotion=Promotion.COMMON,
    gradient=_extreme_gradient,
    samples=[*_VECTORS, Sample(*_VECTORS[0].operands, largest=False, include_self=False)],
    reference=lambda x, index, value, largest=True, **attrs: _put_along_axis_reference(
        x, index, value, reduce="amax" if largest else "amin", **attrs
    ),
)
def extreme_at(
    xp: Any,
    x: Array,
    index: Array,
    value: Array,
    *,
    largest: bool = True,
    include_self: bool = True,
) -> Array:
    """A vector with the largest or the smallest of the values that each index is given."""
    require_indices(xp, "extreme_at", x, [index])
    out = x.copy()
    if not include_self:
        out[index] = value
    return _combine_at(xp, np.maximum if largest else np.minimum, out, index, value)


def _flat_positions(x: Operand, points: list[Operand], axis: int) -> Operand:
    """Where in the flattened `x` the coordinates point. Those along `axis` are a user's."""
    size, index = x.dims[axis], convert(points[axis], dtypes.int64)
    index = checked(where((index < 0) & (index >= -size), index + size, index), size)
    lines = enumerate([*points[:axis], index, *points[axis + 1 :]])
    return flat(sum(line * math.prod(x.dims[n + 1 :]) for n, line in lines))


def _normalize_put(x: Spec, index: Spec, value: Spec, *, reduce: str, **attrs: Any) -> Any:
    axis = normalize_real_axis(x, **attrs)["axis"]
    if reduce not in REDUCTIONS:
        raise invalid_argument(f"got reduce={reduce!r}, expected one of {REDUCTIONS}")
    require_inside(x.shape, index.shape, axis)
    return {"axis": axis}


def require_inside(shape: tuple[Any, ...], index: tuple[Any, ...], axis: int | None) -> None:
    """Refuse indices that have other axes than a tensor, or more elements along any but `axis`."""
    pairs = [pair for n, pair in enumerate(zip(index, shape, strict=False)) if n != axis]
    if len(index) != len(shape) or any(is_known(a, b) and a > b for a, b in pairs):
        but = "" if axis is None else f" but {axis}"
        raise invalid_argument(
            f"got indices of shape {list(index)}, expected no more than {list(shape)} along each "
            f"axis{but}"
        )


def _mean_at(x: Operand, points: list[Operand], value: Operand, include_self: bool) -> Operand:
    wide = x.dtype if x.dtype.is_inexact else dtypes.int64
    counts = full(int(include_self), x.dims, dtypes.int64)
    counts = scatter(counts, cast(1, dtypes.int64), *points, accumulate=True)
    counts = where(counts == 0, 1, counts)
    sums = scatter(convert(x, wide), convert(value, wide), *points, accumulate=True)
    return sums / counts if wide.is_inexact else cast(sums // counts, x.dtype)


_DOUBLES = Input((2, 3), dtype="float64"), positions((2, 5), 3), Input((2, 5), dtype="float64")


@composite(
    dtypes=dtypes.ALL,
    operand_dtypes={"index": INDEX},
    widens=True,
    normalize=_normalize_put,
    rule=lambda x, index, value, **_: x,  # so that a Program checks the sizes once it knows them
    samples=[
        Sample((3, 4, 2), positions((2, 5, 2), 4), (5, 1), axis=1),
        Sample((3, 2), positions((5, 2), 3), (5, 2), axis=0, reduce="add", include_self=False),
        Sample((0, 2), positions((0, 1), 2), (), axis=-1),
        Sample(*_DOUBLES, axis=1, reduce="mean"),
    ],
    reference=_put_along_axis_reference,
)
def put_along_axis(
    x: Operand,
    index: Operand,
    value: Operand,
    *,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
) -> Operand:
    value = broadcast_to(convert(value, x.dtype), index.dims)
    points = coordinates(index.dims)
    points[axis] = index
    if not include_self and reduce in ("add", "mul", "mean"):
        x = scatter(x, cast(int(reduce == "mul"), x.dtype), *points)
    if reduce in ("assign", "add"):
        return scatter(x, value, *points, accumulate=reduce == "add")
    if reduce == "mean":
        return _mean_at(x, points, value, include_self)
    vectors = flat(x), _flat_positions(x, points, axis), flat(value)
    if reduce == "mul":
        return reshape(multiply_at(*vectors), x.dims)
    return reshape(extreme_at(*vectors, reduce == "amax", include_self), x.dims)


def put_slices(x: Operand, index: Operand, value: Operand, axis: int, accumulate: bool) -> Operand:
    """A copy of `x` with `value` written, or added, where `take` would read."""
    return scatter_along(x, value, index, axis=axis, accumulate=accumulate)


def _index_add_reference(x: Any, index: Any, value: Any, axis: int = 0) -> np.ndarray:
    spread = np.eye(x.shape[axis], dtype=x.dtype)[index]
    return x + np.moveaxis(np.moveaxis(value, axis, -1) @ spread, -1, axis)


@composite(
    dtypes=dtypes.ALL,
    operand_dtypes={"index": INDEX},
    normalize=normalize_real_axis,
    gradient=lambda g, out, x, index, value, *, axis: (
        g,
        None,
        reshape(gather(g, flat(index), axis=axis), value.dims),
    ),
    samples=[
        Sample((2, 4, 3), positions((5,), 4), (2, 5, 3), axis=-2),
        Sample((3,), positions((0,), 3), (0,)),
    ],
    reference=_index_add_reference,
)
def index_add(x: Operand, index: Operand, value: Operand, *, axis: int = 0) -> Operand:
    shape = (*x.dims[:axis], math.prod(index.dims), *x.dims[axis + 1 :])
    if index.ndim > 1 or value.ndim != x.ndim or not all(map(may_equal, value.dims, shape)):
        raise invalid_argument(
            f"got an index of shape {list(index.dims)} and values of shape {list(value.dims)}, "
            f"expected a vector and values of shape {list(shape)}"
        )
    return put_slices(x, flat(index), reshape(convert(value, x.dtype), shape), axis, True)


@composite(
    dtypes=dtypes.ALL,
    operand_dtypes={"index": INDEX},
    normalize=normalize_real_axis,
    samples=[
        Sample((2, 4, 3), positions((3,), 4), (), axis=1),
        Sample((3,), positions((0,), 3), 1, axis=0),
    ],
    reference=lambda x, index, value, axis: np.apply_along_axis(
        lambda line: _put_along_axis_reference(line, index, value), axis, x
    ),
)
def index_fill(x: Operand, index: Operand, value: Operand, *, axis: int) -> Operand:
    size = x.dims[axis]
    mask = scatter(full(False, (size,), dtypes.bool_), cast(True, dtypes.bool_), index)
    return where(reshape(mask, (size, *(1,) * (x.ndim - 1 - axis))), convert(value, x.dtype), x)


def _masked_scatter_reference(x: np.ndarray, mask: np.ndarray, value: np.ndarray) -> np.ndarray:
    out = x.copy()
    np.place(out, np.broadcast_to(mask, x.shape), value)
    return out


@composite(
    dtypes=dtypes.ALL,
    operand_dtypes={"mask": dtypes.BOOL},
    samples=[
        Sample((3, 4), Input((4,), 0, 1, "bool"), (2, 7)),
        Sample((), Input((), 1, 1, "bool"), ()),
        Sample((2,), Input((2,), 0, 0, "bool"), (0,)),
    ],
    reference=_masked_scatter_reference,
)
def masked_scatter(x: Operand, mask: Operand, value: Operand) -> Operand:
    mask = broadcast_to(mask, broadcast_shapes(x.dims, mask.dims))
    counts = reshape(cumsum(cast(flat(mask), dtypes.int64)), mask.dims)
    padded = concat(full(0, (1,), x.dtype), flat(convert(value, x.dtype)))
    counts = checked(counts, padded.dims[0], "a count of true elements of at least")
    return where(mask, gather(padded, counts), x)


@primitive(
    operand_dtypes={"counts": INDEX},
    rule=lambda counts, *, total: Spec(
        (Size.unknown("repeats") if total is None else total,), dtypes.int64
    ),
    samples=[Sample(positions((7,), 3, 0)), Sample(Input((3,), 2, 2, "int32"), total=6)],
    reference=lambda counts, total=None: [n for n, k in enumerate(counts) for _ in range(k)],
)
def repeated_positions(xp: Any, counts: Array, *, total: Any = None) -> Array:
    """Each position in a vector, as many times as the vector says. `total` is their number."""
    counts, name = counts.astype(xp.int64), "repeated_positions"
    refuse(xp, name, counts < 0, counts, invalid_argument, "got {} repeats, expected 0 or more")
    if total is None:
        return on_host(xp, lambda counts: np.repeat(np.arange(len(counts)), counts), counts)
    found, message = counts.sum(keepdims=True), f"got {{}} repeats in all, expected {total}"
    refuse(xp, name, found != total, found, invalid_argument, message)
    return xp.searchsorted(counts.cumsum(), xp.arange(total), "right").astype(xp.int64)
