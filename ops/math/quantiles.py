"""Elements chosen by their rank: medians, quantiles and modes."""

import math
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from ...devices import DType, dtypes
from ...devices.errors import invalid_argument
from ..control.guards import validated
from ..core.axes import as_axes, reduced_shape
from ..core.promotion import default_float
from ..core.samples import Input, Sample, reductions
from ..core.sizes import is_known
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..shape.creation import full
from ..shape.indexing import take_along_axis
from ..shape.movement import WHOLE, concat, reshape, slice, transpose
from .arithmetic import ceil, floor, maximum
from .conversion import cast, convert, detach
from .cumulative import running_max, steps_along
from .logic import isfinite, isnan, where
from .reduction import (
    Axes,
    argmax,
    by_slices,
    count,
    normalize_axes,
    share_among_ties,
    sum,
)
from .sorting import position_of_rank, sort, unpicked

INTERPOLATIONS = ("linear", "lower", "higher", "midpoint", "nearest")


def _rows(x: Operand, axis: tuple[int, ...]) -> Operand:
    """A matrix with a row for each result of a reduction."""
    kept = tuple(n for n in range(x.ndim) if n not in axis)
    return reshape(transpose(x, kept + axis), (count(x, kept), count(x, axis)))


def _from_rows(rows: Operand, x: Operand, axis: tuple[int, ...]) -> Operand:
    order = (*(n for n in range(x.ndim) if n not in axis), *axis)
    moved = reshape(rows, tuple(x.dims[n] for n in order))
    return transpose(moved, tuple(map(order.index, range(x.ndim))))


def _numbers_in(rows: Operand) -> Operand:
    """How many elements of each row are not NaN, as a column."""
    return sum(~isnan(rows), 1, True)


def _inexact(dtype: DType) -> DType:
    return dtype if dtype.is_inexact else default_float()


def _between(low: Operand, high: Operand, share: Operand) -> Operand:
    """Exact where the two are equal, and right where their difference is not finite."""
    low, high = convert(low, dtypes.float64), convert(high, dtypes.float64)
    far_apart = where(low == high, low, low * (1 - share) + high * share)
    return where(isfinite(high - low), low + (high - low) * share, far_apart)


def _chosen(
    rows: Operand, positions: Operand, x: Operand, axis: tuple[int, ...], keepdim: bool
) -> tuple[Operand, Operand]:
    shape = reduced_shape(x.dims, axis, keepdim)
    return reshape(take_along_axis(rows, positions, 1), shape), reshape(positions, shape)


def _chosen_gradient(g: Any, out: Any, x: Operand, axis: tuple[int, ...]) -> Operand:
    rows = _rows(x, axis)
    column = (rows.dims[0], 1)
    return _from_rows(unpicked(reshape(g[0], column), reshape(out[1], column), rows, 1), x, axis)


def _normalize_choice(x: Spec, **attrs: Any) -> dict[str, Any]:
    normal = normalize_axes(x, **attrs)
    size, k = math.prod(x.shape[n] for n in normal["axis"]), attrs.get("k", 1)
    if size == 0:
        raise invalid_argument(f"got shape {list(x.shape)}, expected elements along the axis")
    if is_known(k) and (type(k) is not int or k < 1 or (is_known(size) and k > size)):
        raise invalid_argument(f"got k {k!r}, expected an integer from 1 to {size}")
    return normal


def _choice_reference(position: Any) -> Any:
    def reference(x: Any, axis: Axes = None, keepdim: bool = False, **attrs: Any) -> Any:
        values = by_slices(lambda xs: xs[position(xs, **attrs)])(x, axis, keepdim)
        return values, by_slices(lambda xs: position(xs, **attrs))(x, axis, keepdim)

    return reference


def _kth_position(xs: list[Any], k: int) -> int:
    return sorted(range(len(xs)), key=xs.__getitem__)[k - 1]


_CHOICES = [Sample((3, 6, 2), axis=1), Sample((2, 5), keepdim=True), Sample(())]


def _middle_reference(values: Any, is_upper: bool = False) -> Any:
    return sorted(values)[(len(values) - 1 + is_upper) // 2]


def _middle_ranks(rows: Operand, skip_nan: bool) -> list[Operand]:
    """The ranks of each row's two middle elements, as columns, or else that of its first NaN."""
    numbers = _numbers_in(rows)
    ranks = [maximum(numbers - 1, 0) // 2, numbers // 2]
    return ranks if skip_nan else [where(numbers == rows.dims[1], rank, numbers) for rank in ranks]


@composite(
    dtypes=dtypes.ORDERED,
    normalize=_normalize_choice,
    gradient=lambda g, out, x, *, k, axis, keepdim: _chosen_gradient(g, out, x, axis),
    samples=[Sample((3, 6, 2), k=4, axis=1), Sample((), k=1), Sample((0, 3), k=2, axis=1)],
    reference=_choice_reference(_kth_position),
)
def kthvalue(x: Operand, *, k: int, axis: Axes = None, keepdim: bool = False) -> Any:
    rows = _rows(x, axis)
    positions = position_of_rank(rows, full(k - 1, (rows.dims[0], 1), dtypes.int64))
    return _chosen(rows, positions, x, axis, keepdim)


@composite(
    dtypes=dtypes.ORDERED,
    normalize=_normalize_choice,
    gradient=lambda g, out, x, *, axis, keepdim, skip_nan: _chosen_gradient(g, out, x, axis),
    samples=_CHOICES,
    reference=_choice_reference(lambda xs: _kth_position(xs, (len(xs) + 1) // 2)),
)
def lower_median(
    x: Operand, *, axis: Axes = None, keepdim: bool = False, skip_nan: bool = False
) -> Any:
    """The lower of the middle elements and its position, or else the first NaN."""
    rows = _rows(x, axis)
    rank, _ = _middle_ranks(rows, skip_nan)
    return _chosen(rows, position_of_rank(rows, rank), x, axis, keepdim)


@composite(
    dtypes=dtypes.ORDERED,
    normalize=_normalize_choice,
    gradient=lambda g, out, x, *, axis, keepdim: _chosen_gradient(g, out, x, axis),
    samples=_CHOICES,
    reference=_choice_reference(
        lambda xs: len(xs) - 1 - xs[::-1].index(Counter(sorted(xs)).most_common(1)[0][0])
    ),
)
def mode(x: Operand, *, axis: Axes = None, keepdim: bool = False) -> Any:
    """The smallest of the most frequent elements, and its last position."""
    rows = _rows(x, axis)
    ordered, steps = sort(detach(rows)), steps_along(rows, 1)
    before = concat(*(slice(ordered, (WHOLE, (None, stop, None))) for stop in (1, -1)), axis=1)
    run_starts = running_max(where(ordered != before, steps, 0))
    rank = argmax(steps - run_starts, 1, True)
    return _chosen(rows, position_of_rank(rows, rank), x, axis, keepdim)


def _normalize_median(x: Spec, *, lower: bool, **attrs: Any) -> dict[str, Any]:
    needs_elements = lower and not x.dtype.is_inexact  # integers have no NaN to give
    return (_normalize_choice if needs_elements else normalize_axes)(x, **attrs)


def _median_rule(x: Spec, *, axis: Axes, keepdim: bool, skip_nan: bool, lower: bool) -> Spec:
    return Spec(reduced_shape(x.shape, axis, keepdim), x.dtype if lower else _inexact(x.dtype))


def _middles(rows: Operand, skip_nan: bool) -> list[Operand]:
    """The two middle elements of each row, as columns."""
    ordered = sort(rows)
    return [take_along_axis(ordered, rank, 1) for rank in _middle_ranks(rows, skip_nan)]


@composite(
    dtypes=dtypes.FLOAT,
    gradient=lambda g, out, rows, *, skip_nan: (
        share_among_ties(g[0], out[0], rows, axis=(1,), keepdim=True)
        + share_among_ties(g[1], out[1], rows, axis=(1,), keepdim=True)
    ),
    samples=[Sample((3, 6)), Sample((2, 1), skip_nan=True), Sample((0, 3))],
    reference=lambda rows, skip_nan=False: tuple(
        by_slices(partial(_middle_reference, is_upper=side))(rows, 1, True)
        for side in (False, True)
    ),
)
def middles(rows: Operand, *, skip_nan: bool = False) -> Any:
    """`_middles`, with the gradient shared among ties."""
    return tuple(_middles(rows, skip_nan))


@composite(
    dtypes=dtypes.REAL,
    normalize=_normalize_median,
    rule=_median_rule,
    samples=[*reductions()[1:4], Sample((0, 3), axis=0), Sample((2, 4), lower=True)],
    reference=lambda x, axis=None, keepdim=False, lower=False: (
        _middle_reference(x.flat) if lower else np.median(x, axis, keepdims=keepdim)
    ),
)
def median(
    x: Operand,
    *,
    axis: Axes = None,
    keepdim: bool = False,
    skip_nan: bool = False,
    lower: bool = False,
) -> Operand:
    shape, rows = reduced_shape(x.dims, axis, keepdim), _rows(x, axis)
    if rows.dims[1] == 0:
        return sum(convert(x, _inexact(x.dtype)), axis, keepdim) * math.nan
    low, high = (middles if x.dtype.is_inexact else _middles)(rows, skip_nan)
    return reshape(low if lower else cast(_between(low, high, 0.5), _inexact(x.dtype)), shape)


def _normalize_quantile(x: Spec, q: Spec, *, interpolation: str, **attrs: Any) -> dict[str, Any]:
    if interpolation not in INTERPOLATIONS:
        raise invalid_argument(
            f"got interpolation {interpolation!r}, expected one of {INTERPOLATIONS}"
        )
    if q.ndim > 1:
        raise invalid_argument(f"got q of shape {list(q.shape)}, expected one axis at most")
    return normalize_axes(x, **attrs)


def _quantile_rule(x: Spec, q: Spec, *, axis: Axes, keepdim: bool, **_: Any) -> Spec:
    return Spec(q.shape + reduced_shape(x.shape, axis, keepdim), _inexact(x.dtype))


@composite(
    dtypes=dtypes.REAL,
    operand_dtypes={"q": dtypes.REAL},
    normalize=_normalize_quantile,
    rule=_quantile_rule,
    samples=[
        Sample((3, 4, 2), Input((3,), 0, 1, "float64"), axis=(0, 2), keepdim=True),
        Sample((2, 6), 0.5, axis=1, interpolation="nearest"),
        Sample((), 1.0, interpolation="midpoint"),
    ],
    reference=lambda x, q, axis=None, keepdim=False, interpolation="linear": np.quantile(
        x, q, as_axes(axis, x.ndim), method=interpolation, keepdims=keepdim
    ),
)
def quantile(
    x: Operand,
    q: Operand,
    *,
    axis: Axes = None,
    keepdim: bool = False,
    interpolation: str = "linear",
    skip_nan: bool = False,
) -> Operand:
    shape, dtype = q.dims + reduced_shape(x.dims, axis, keepdim), _inexact(x.dtype)
    q, rows = reshape(convert(q, dtypes.float64), (1, math.prod(q.dims))), _rows(x, axis)
    q = validated(q, (q >= 0) & (q <= 1), q, "quantile", "got q {}, expected 0 to 1")
    numbers, size = _numbers_in(rows), rows.dims[1]
    if size == 0:
        values = sum(rows, 1, True) * q * math.nan
    else:
        rank = q * maximum(numbers - 1, 0)
        rank = rank if skip_nan else where(numbers == size, rank, size - 1)
        values = _interpolated(sort(rows), rank, interpolation)
    return reshape(transpose(cast(values, dtype), (1, 0)), shape)


def _interpolated(ordered: Operand, rank: Operand, interpolation: str) -> Operand:
    below, above = (cast(side(detach(rank)), dtypes.int64) for side in (floor, ceil))
    low, high = (take_along_axis(ordered, side, 1) for side in (below, above))
    share = rank - below
    if interpolation == "nearest":  # a half goes to the even rank
        return where((share > 0.5) | ((share == 0.5) & (below % 2 == 1)), high, low)
    if interpolation in ("lower", "higher"):
        return low if interpolation == "lower" else high
    return _between(low, high, share if interpolation == "linear" else 0.5)
