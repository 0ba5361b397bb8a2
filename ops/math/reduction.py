"""Ops that combine the elements along axes."""

import builtins
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument
from ..core.axes import along, as_axes, as_axis, reduced_shape
from ..core.promotion import Promotion, default_float
from ..core.samples import Sample, reductions
from ..core.sizes import Shape, may_broadcast_to
from ..core.spec import Spec
from ..core.table import Op, Operand, composite, primitive, register_op
from ..shape import movement
from .arithmetic import maximum
from .conversion import convert, detach
from .logic import isinf, isnan, where
from .transcendental import exp, log

Axes = Any  # None, an axis or several; a sorted tuple once normalised


def normalize_axes(x: Spec, *, axis: Axes, keepdim: Any, **_: Any) -> dict[str, Any]:
    return {"axis": as_axes(axis, x.ndim), "keepdim": bool(keepdim)}


def _require_elements(x: Spec, axes: tuple[int, ...]) -> None:
    if 0 in (x.shape[n] for n in axes):
        raise invalid_argument(
            f"got shape {list(x.shape)}, expected elements along axes {list(axes)}"
        )


def _normalize_nonempty(x: Spec, **attrs: Any) -> dict[str, Any]:
    attrs = normalize_axes(x, **attrs)
    _require_elements(x, attrs["axis"])
    return attrs


def unreduce(reduced: Operand, x: Operand, axis: tuple[int, ...]) -> Operand:
    """A reduction of `x`, with the reduced axes back in place so that it broadcasts against `x`."""
    return movement.reshape(reduced, reduced_shape(x.dims, axis, True))


def by_slices(function: Callable[[list[Any]], Any]) -> Callable[..., Any]:
    """A reference that reduces each slice as a list of Python numbers."""

    def reference(x: np.ndarray, axis: Axes = None, keepdim: bool = False) -> np.ndarray:
        axes = as_axes(axis, x.ndim)
        moved = np.moveaxis(x, axes, range(-len(axes), 0))
        points = np.ndindex(reduced_shape(x.shape, axes, False))
        results = [function(np.ravel(moved[point]).tolist()) for point in points]
        return np.array(results, object).reshape(reduced_shape(x.shape, axes, keepdim))

    return reference


def _reduction(name: str, method: str, combine: str, reference: Any, **facts: Any) -> Op:
    def kernel(xp: Any, x: Array, *, axis: Axes = None, keepdim: bool = False) -> Array:
        if xp is np:  # the method goes through a Python wrapper
            return ufunc.reduce(x, axis, None, None, keepdim)
        return getattr(x, method)(axis, keepdims=keepdim)

    ufunc = getattr(np, combine)
    defaults: dict[str, Any] = {"normalize": normalize_axes, "samples": reductions()}
    return register_op(
        name,
        kernel=kernel,
        reduces=combine,
        rule=lambda x, *, axis, keepdim: x.like(reduced_shape(x.shape, axis, keepdim)),
        reference=by_slices(reference),
        **defaults | facts,
    )


sum = _reduction(
    "sum",
    "sum",
    "add",
    builtins.sum,
    dtypes=dtypes.ALL,
    promotion=Promotion.WIDE,
    gradient=lambda g, out, x, *, axis, keepdim: unreduce(g, x, axis),
    amp="black",
)


def _prod_gradient(g: Operand, out: Operand, x: Operand, *, axis: Axes, keepdim: bool) -> Operand:
    is_zero = x == 0
    nonzero, zero = where(is_zero, 1, x), where(is_zero, x, 0)
    other_zeros = sum(is_zero, axis, True) - convert(is_zero, dtypes.int64)
    # The value of a single other zero is kept as a factor, for the sake of second gradients.
    factor = where(other_zeros == 0, 1, where(other_zeros == 1, sum(zero, axis, True) - zero, 0))
    others = prod(nonzero, axis, True) / nonzero
    others = where(isinf(others) & (other_zeros > 0), 0, others)  # an overflow times 0 is 0
    return unreduce(g, x, axis) * (others * factor)


prod = _reduction(
    "prod",
    "prod",
    "multiply",
    math.prod,
    dtypes=dtypes.ALL,
    promotion=Promotion.WIDE,
    gradient=_prod_gradient,
    samples=reductions(0.7, 1.3),
    amp="black",
)


def share_among_ties(g: Operand, out: Operand, x: Operand, *, axis: Axes, keepdim: bool) -> Operand:
    """The gradient of choosing one element: those that equal it share equally."""
    out = unreduce(out, x, axis)
    wins = (x == out) | (isnan(x) & isnan(out))
    return where(wins, unreduce(g, x, axis) / sum(wins, axis, True), 0)


_extreme = functools.partial(
    _reduction,
    dtypes=dtypes.ORDERED,
    normalize=_normalize_nonempty,
    gradient=share_among_ties,
    samples=reductions(empty=False),
)
max = _extreme("max", "max", "maximum", builtins.max)
min = _extreme("min", "min", "minimum", builtins.min)


def _logical(name: str, reference: Any, holds: Callable[[Operand, Operand], Operand]) -> Op:
    def composition(x: Operand, *, axis: Axes = None, keepdim: bool = False) -> Operand:
        return holds(sum(convert(x, dtypes.bool_), axis, keepdim), count(x, axis))

    return register_op(
        name,
        composition=composition,
        dtypes=dtypes.ALL,
        normalize=normalize_axes,
        samples=reductions(0, 1),
        reference=by_slices(reference),
    )


any = _logical("any", builtins.any, lambda true, total: true > 0)
all = _logical("all", builtins.all, lambda true, total: true == total)


def count(x: Operand, axis: tuple[int, ...]) -> Any:
    """How many elements each result of a reduction covers."""
    return math.prod(x.dims[n] for n in axis)


def as_inexact(x: Operand) -> Operand:
    return x if x.dtype.is_inexact else convert(x, default_float())


@composite(
    dtypes=dtypes.ALL,
    widens=True,
    normalize=normalize_axes,
    amp="black",
    samples=reductions(),
    reference=by_slices(lambda xs: builtins.sum(xs) / len(xs) if xs else math.nan),
)
def mean(x: Operand, *, axis: Axes = None, keepdim: bool = False) -> Operand:
    return sum(as_inexact(x), axis, keepdim) / count(x, axis)


@composite(
    dtypes=dtypes.REAL,
    widens=True,
    normalize=normalize_axes,
    samples=[*reductions()[:3], Sample((), correction=0), Sample((0, 3), axis=1)],
    reference=lambda x, axis=None, keepdim=False, correction=1: np.var(
        x, axis, ddof=correction, keepdims=keepdim
    ),
)
def var(x: Operand, *, axis: Axes = None, keepdim: bool = False, correction: float = 1) -> Operand:
    x = as_inexact(x)
    centred = x - mean(x, axis, True)
    freedom = maximum(convert(count(x, axis), x.dtype) - correction, 0)
    return sum(centred * centred, axis, keepdim) / freedom


@composite(
    dtypes=dtypes.ALL,
    normalize=normalize_axes,
    samples=reductions(0, 1)[1:5],
    reference=by_slices(lambda xs: len(xs) - xs.count(0)),
)
def count_nonzero(x: Operand, *, axis: Axes = None, keepdim: bool = False) -> Operand:
    return sum(x != 0, axis, keepdim)


@composite(
    dtypes=dtypes.ALL,
    widens=True,
    normalize=normalize_axes,
    amp="black",
    samples=reductions()[2:5],
    reference=lambda x, axis=None, keepdim=False: np.nansum(x, axis, keepdims=keepdim),
)
def nansum(x: Operand, *, axis: Axes = None, keepdim: bool = False) -> Operand:
    return sum(where(isnan(x), False, x), axis, keepdim)


@composite(
    dtypes=dtypes.ALL,
    widens=True,
    normalize=normalize_axes,
    amp="black",
    samples=reductions()[2:5],
    reference=lambda x, axis=None, keepdim=False: np.nanmean(x, axis, keepdims=keepdim),
)
def nanmean(x: Operand, *, axis: Axes = None, keepdim: bool = False) -> Operand:
    return nansum(as_inexact(x), axis, keepdim) / sum(x == x, axis, keepdim)


def peak(x: Operand, axis: tuple[int, ...]) -> Operand:
    """What to subtract before exponentiating: the largest value, where there is one."""
    return 0 if count(x, axis) == 0 else max(detach(x), axis, True)


def _logsumexp_gradient(
    g: Operand, out: Operand, x: Operand, *, axis: Axes, keepdim: bool
) -> Operand:
    """The shares are scaled to add up to 1, which undoes the rounding of a large result."""
    shares = exp(convert(x, x.dtype.widened) - unreduce(out, x, axis))
    return shares * (unreduce(g, x, axis) / sum(shares, axis, True))


@composite(
    dtypes=dtypes.ORDERED,
    widens=True,
    normalize=normalize_axes,
    gradient=_logsumexp_gradient,
    samples=reductions(),
    reference=by_slices(lambda xs: math.log(math.fsum(map(math.exp, xs))) if xs else -math.inf),
)
def logsumexp(x: Operand, *, axis: Axes = None, keepdim: bool = False) -> Operand:
    x = as_inexact(x)
    shift = convert(peak(x, axis), x.dtype)
    shift = where(isinf(shift), 0, shift)
    result = log(sum(exp(x - shift), axis, True)) + shift
    return movement.reshape(result, reduced_shape(x.dims, axis, keepdim))


@composite(
    dtypes=dtypes.INEXACT,
    samples=[
        Sample((2, 3, 4), target=(3, 1)),
        Sample((), target=()),
        Sample((0, 3), target=(1, 3)),
    ],
    reference=lambda x, target: np.sum(
        x.reshape(math.prod(x.shape[: x.ndim - len(target)]), *x.shape[x.ndim - len(target) :]),
        (0, *(n + 1 for n, size in enumerate(target) if size == 1)),
    ).reshape(target),
    gradient=lambda g, out, x, *, target: g,
)
def sum_to(x: Operand, *, target: Shape) -> Operand:
    """Fit a gradient to its tensor: sum over the axes that were broadcast, and spread along those
    that were reduced. A Program expands this once it knows which sizes are 1."""
    padded = (1,) * (x.ndim - len(target)) + target
    axes = tuple(n for n in range(-x.ndim, 0) if padded[n] == 1 and x.dims[n] != 1)
    return movement.reshape(
        movement.broadcast_to(sum(x, axes, True) if axes else x, padded), target
    )


def _check_target(x: Spec, *, target: Shape) -> None:
    if not may_broadcast_to(target, x.shape):
        raise invalid_argument(
            f"got a target of shape {list(target)}, expected one that broadcasts to {list(x.shape)}"
        )


def _reduce_as_rule(x: Spec, *, target: Shape) -> Spec:
    is_wide = x.dtype.is_inexact or x.dtype.itemsize == 8
    return Spec(target, x.dtype if is_wide else dtypes.int64)


@composite(
    dtypes=dtypes.ALL,
    normalize=_check_target,
    rule=_reduce_as_rule,
    gradient=lambda g, out, x, *, target: g,
    samples=[Sample((2, 3, 4), target=(3, 1)), Sample((), target=()), Sample((0, 3), target=(3,))],
    reference=sum_to.reference,
)
def reduce_as(x: Operand, *, target: Shape) -> Operand:
    padded = (1,) * (x.ndim - len(target)) + target
    return movement.reshape(sum(x, tuple(n for n, size in enumerate(padded) if size == 1)), target)


def normalize_axis(x: Spec, *, axis: Any, **_: Any) -> dict[str, Any]:
    return {"axis": as_axis(axis, x.ndim)}


def _position_of(name: str, reference: Callable[[list[Any]], Any]) -> Op:
    def kernel(xp: Any, x: Array, *, axis: int = -1, keepdim: bool = False) -> Array:
        positions = getattr(xp, name)(xp.atleast_1d(x), axis).astype(xp.int64)
        return positions.reshape(reduced_shape(x.shape, (axis,), keepdim))

    def rule(x: Spec, *, axis: int, keepdim: bool) -> Spec:
        _require_elements(x, (axis,)[: x.ndim])
        return Spec(reduced_shape(x.shape, (axis,), keepdim), dtypes.int64)

    return register_op(
        name,
        kernel=kernel,
        dtypes=dtypes.ORDERED,
        normalize=normalize_axis,
        rule=rule,
        samples=[
            Sample((3, 4, 5), axis=1),
            Sample((), axis=0),
            Sample((0, 3), axis=1, keepdim=True),
        ],
        reference=by_slices(lambda xs: xs.index(reference(xs))),
    )


argmax = _position_of("argmax", builtins.max)
argmin = _position_of("argmin", builtins.min)


def reverse(x: Operand, axis: int) -> Operand:
    return movement.slice(x, along(axis, x.ndim, (None, None, -1)))


@primitive(
    dtypes=dtypes.ALL,
    promotion=Promotion.WIDE,
    normalize=normalize_axis,
    gradient=lambda g, out, x, *, axis: reverse(cumsum(reverse(g, axis), axis), axis),
    accumulates="add",
    amp="black",
    samples=[Sample((3, 4), axis=0), Sample((), axis=0), Sample((0, 3), axis=0)],
    reference=lambda x, axis: np.tri(len(x), dtype=int) @ x if x.ndim else x,
)
def cumsum(xp: Any, x: Array, *, axis: int = -1) -> Array:
    """Floats are accumulated in double precision, since each sum builds on all the others."""
    wide = xp.promote_types(x.dtype, xp.float64) if x.dtype.kind in "fc" else x.dtype
    return xp.cumsum(xp.atleast_1d(x), axis, wide).astype(x.dtype, copy=False).reshape(x.shape)
