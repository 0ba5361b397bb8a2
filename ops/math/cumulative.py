"""Running products, extremes and recurrences, and differences between neighbours."""

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument
from ..core.axes import along
from ..core.promotion import Promotion
from ..core.samples import Input, Sample
from ..core.sizes import is_known, may_equal
from ..core.spec import Spec
from ..core.table import Op, Operand, composite, primitive, register_op
from ..shape.creation import full, iota
from ..shape.indexing import normalize_real_axis
from ..shape.movement import concat, slice
from .arithmetic import maximum, minimum
from .conversion import copy, detach
from .logic import isfinite, isnan, where
from .reduction import as_inexact, cumsum, normalize_axis, reverse, sum
from .sorting import unpicked
from .transcendental import exp, log

_SAMPLES = [Sample((3, 7), axis=1), Sample((4, 2), axis=0), Sample(()), Sample((0, 3), axis=0)]


def _running(step: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """A reference that takes one Python number at a time."""

    def reference(x: np.ndarray, axis: int = -1) -> np.ndarray:
        if x.size < 2:
            return x
        return np.apply_along_axis(lambda row: list(itertools.accumulate(row, step)), axis, x)

    return reference


def _scan_by_pairs(xp: Any, join: Callable[..., Any], parts: list[Array]) -> Array:
    """The last part of each prefix along axis 0, in linear work and logarithmically many steps.

    `join(earlier, later)` is associative. It gives the last part alone, if that is all it gets of
    `earlier`.
    """
    out, size = xp.empty_like(parts[-1]), len(parts[-1])
    out[:1] = parts[-1][:1]
    if size > 1:
        pairs = join([x[:-1:2] for x in parts], [x[1::2] for x in parts])
        out[1::2] = odd = _scan_by_pairs(xp, join, pairs)
        out[2::2] = join([odd[: (size - 1) // 2]], [x[2::2] for x in parts])[-1]
    return out


def _scan(xp: Any, join: Callable[..., Any], axis: int, *parts: Array) -> Array:
    moved = [xp.moveaxis(xp.atleast_1d(x), axis, 0) for x in parts]
    out = xp.moveaxis(_scan_by_pairs(xp, join, moved), 0, axis)
    return xp.ascontiguousarray(out).reshape(parts[0].shape)


def _span(x: Operand, axis: int, start: int | None, stop: int | None) -> Operand:
    return slice(x, along(axis, x.ndim, (start, stop, None)))


def _previous(x: Operand, axis: int, first: float) -> Operand:
    """Each element's predecessor along the axis, with `first` for the one that has none."""
    edge = full(first, tuple(1 if n == axis else size for n, size in enumerate(x.dims)), x.dtype)
    return _span(concat(edge, x, axis=axis), axis, None, -1) if x.ndim else edge


def _recur_backwards(factor: Operand, term: Operand, axis: int) -> Operand:
    """`out[n] = factor[n + 1] * out[n + 1] + term[n]`."""
    factor = _previous(reverse(factor, axis), axis, 0)
    return reverse(recurrence(factor, reverse(term, axis), axis), axis)


def _recurrence_gradient(
    g: Operand, out: Operand, factor: Operand, term: Operand, *, axis: int
) -> tuple[Operand, Operand]:
    carried = _recur_backwards(factor, g, axis)
    return carried * _previous(out, axis, 0), carried


def _recurrence_reference(factor: np.ndarray, term: np.ndarray, axis: int) -> np.ndarray:
    factor, out = np.moveaxis(factor, axis, 0), np.moveaxis(term, axis, 0).copy()
    for n in range(1, len(out)):
        out[n] += factor[n] * out[n - 1]
    return np.moveaxis(out, 0, axis)


@primitive(
    dtypes=dtypes.INEXACT,
    promotion=Promotion.COMMON,
    gradient=_recurrence_gradient,
    samples=[Sample(Input(shape, -1, 1), shape, axis=1) for shape in ((2, 7), (3, 4, 2), (2, 0))],
    reference=_recurrence_reference,
)
def recurrence(xp: Any, factor: Array, term: Array, *, axis: int) -> Array:
    """`out[n] = factor[n] * out[n - 1] + term[n]`, for operands of one shape."""

    def join(earlier: list[Array], later: list[Array]) -> list[Array]:
        joined = [later[0] * part for part in earlier]
        joined[-1] += later[1]
        return joined

    return _scan(xp, join, axis, factor, term)


def _cumprod_gradient(g: Operand, out: Operand, x: Operand, *, axis: int) -> Operand:
    """It divides by nothing, so it is right at zeros, to any order."""
    before, after = _previous(out, axis, 1), _recur_backwards(x, g, axis)
    return before * where(isfinite(after) | (before != 0), after, 0)


@primitive(
    dtypes=dtypes.NUMBER,
    normalize=normalize_axis,
    gradient=_cumprod_gradient,
    accumulates="multiply",
    amp="black",
    samples=_SAMPLES,
    reference=_running(operator.mul),
)
def cumprod(xp: Any, x: Array, *, axis: int = -1) -> Array:
    return xp.cumprod(xp.atleast_1d(x), axis, x.dtype).reshape(x.shape)


def _running_extreme(name: str, combine: str, pick: Callable[..., Any]) -> Op:
    def kernel(xp: Any, x: Array, *, axis: int = -1) -> Array:
        extreme = getattr(xp, combine)  # CuPy's has no `accumulate`
        return _scan(xp, lambda earlier, later: [extreme(*earlier, *later)], axis, x)

    return register_op(
        name,
        kernel=kernel,
        accumulates=combine,
        dtypes=dtypes.ORDERED,
        normalize=normalize_axis,
        gradient=False,
        samples=_SAMPLES,
        reference=_running(pick),
    )


running_max = _running_extreme("running_max", "maximum", max)
running_min = _running_extreme("running_min", "minimum", min)


def steps_along(x: Operand, axis: int) -> Operand:
    """Each element's position along the axis, in a shape that broadcasts against `x`."""
    return iota(tuple(size if n == axis else 1 for n, size in enumerate(x.dims)))


def _cumulative_extreme(name: str, running: Op, pick: Callable[..., Any]) -> Op:
    def composition(x: Operand, *, axis: int = -1) -> tuple[Operand, Operand]:
        values = running(x, axis)
        records = where((x == values) | isnan(x), steps_along(x, axis), 0)
        return values, running_max(records, axis)

    def latest_positions(row: np.ndarray) -> list[int]:
        return [pick(range(n, -1, -1), key=row.__getitem__) for n in range(len(row))]

    return register_op(
        name,
        composition=composition,
        dtypes=dtypes.ORDERED,
        normalize=normalize_axis,
        gradient=lambda g, out, x, *, axis: unpicked(g[0], out[1], x, axis),
        samples=_SAMPLES,
        reference=lambda x, axis=-1: (
            _running(pick)(x, axis),
            np.apply_along_axis(latest_positions, axis, x) if x.size > 1 else np.zeros(x.shape),
        ),
    )


cummax = _cumulative_extreme("cummax", running_max, max)
cummin = _cumulative_extreme("cummin", running_min, min)


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    normalize=normalize_axis,
    samples=_SAMPLES,
    reference=_running(np.logaddexp),
)
def logcumsumexp(x: Operand, *, axis: int = -1) -> Operand:
    """Each sum is kept relative to the largest element so far."""
    limit = float(np.finfo(x.dtype.numpy).max)
    peak = minimum(maximum(running_max(detach(x), axis), -limit), limit)
    total = recurrence(exp(_previous(peak, axis, -limit) - peak), exp(x - peak), axis)
    return where(total == 0, -math.inf, log(where(total == 0, 1, total)) + peak)


def _normalize_neighbours(x: Spec, *_: Any, **attrs: Any) -> dict[str, Any]:
    if type(n := attrs.get("n", 0)) is not int or n < 0:
        raise invalid_argument(f"got n {n!r}, expected an integer of 0 or more")
    return normalize_real_axis(x, **attrs)


@composite(
    dtypes=dtypes.ALL,
    widens=True,
    normalize=_normalize_neighbours,
    samples=[Sample((3, 7)), Sample((4, 2), n=2, axis=0), Sample((2,), n=3), Sample((0, 3), n=0)],
    reference=np.diff,
)
def diff(x: Operand, *, n: int = 1, axis: int = -1) -> Operand:
    for _ in range(min(n, x.dims[axis]) if is_known(x.dims[axis]) else n):
        later, earlier = _span(x, axis, 1, None), _span(x, axis, None, -1)
        x = later != earlier if x.dtype is dtypes.bool_ else later - earlier
    return copy(x)


def _normalize_trapezoid(y: Spec, widths: Spec, **attrs: Any) -> dict[str, Any]:
    attrs = _normalize_neighbours(y, **attrs)
    size = y.shape[attrs["axis"]]
    if widths.ndim and not (
        widths.ndim == y.ndim and (size == 0 or may_equal(widths.shape[attrs["axis"]], size - 1))
    ):
        raise invalid_argument(
            f"got points that do not fit y of shape {list(y.shape)}, expected a vector or as many "
            f"axes as y has, with {size} points along axis {attrs['axis']}"
        )
    return attrs


def _trapezoid_reference(y: Any, widths: Any, axis: int = -1, running: bool = False) -> Any:
    areas = (np.diff(y, axis=axis) / 2 + np.delete(y, -1, axis)) * widths
    return (np.cumsum if running else np.sum)(areas, axis)


@composite(
    dtypes=dtypes.NUMBER,
    widens=True,
    normalize=_normalize_trapezoid,
    samples=[Sample((3, 5), (1, 4)), Sample((4, 2), 0.5, axis=0, running=True), Sample((0, 3), 2)],
    reference=_trapezoid_reference,
)
def trapezoid(y: Operand, widths: Operand, *, axis: int = -1, running: bool = False) -> Operand:
    y = as_inexact(y)
    areas = (_span(y, axis, 1, None) / 2 + _span(y, axis, None, -1) / 2) * widths
    return (cumsum if running else sum)(areas, axis)
