"""Functions that combine elements along axes. `math` has them too, as in Paddle."""

import functools
from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, as_dtype, dtypes
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Tensor
from paddle.ops import Op

from .arguments import Ints, one_axis, reduced_axes, scalar, single
from .conventions import F, public, public_with
from .twins import in_place, rebinding

__all__ = [
    "count_nonzero",
    "cummax",
    "cummin",
    "cumprod",
    "cumprod_",
    "cumulative_trapezoid",
    "diff",
    "logcumsumexp",
    "nanmean",
    "nansum",
    "reduce_as",
    "renorm",
    "renorm_",
    "trapezoid",
    "all",
    "amax",
    "amin",
    "any",
    "cumsum",
    "cumsum_",
    "logsumexp",
    "max",
    "min",
    "prod",
    "sum",
]


def in_dtype(op: Op, x: Tensor, dtype: DTypeLike | None, *attrs: Any) -> Tensor:
    if dtype is None:
        return op(x, *attrs)
    return ops.convert(op(ops.convert(x, as_dtype(dtype)), *attrs), as_dtype(dtype))


def called_by_numpy(function: F) -> F:
    """`np.max(x)` calls `x.max`, with None for an `out` or a `dtype` that this one lacks."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if kwargs:
            kwargs = {k: v for k, v in kwargs.items() if v is not None or k not in ("out", "dtype")}
        return function(*args, **kwargs)

    return call  # type: ignore[return-value]


def as_positions(positions: Tensor, dtype: DTypeLike) -> Tensor:
    dtype = as_dtype(dtype)
    if dtype not in (dtypes.int32, dtypes.int64):
        raise invalid_type(f"got dtype {dtype.label}, expected int32 or int64")
    return ops.convert(positions, dtype)


def flat_or_along(x: Tensor, axis: Any) -> tuple[Tensor, int]:
    """No axis stands for all the elements in a row."""
    return (ops.reshape(x, (-1,)), 0) if axis is None else (x, single(axis))


@public
def sum(
    x: Tensor,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The sum along the axes, or of all elements. Bools and integers add up as int64."""
    if dtype is None and (axis is None or type(axis) is int):
        return ops.sum.__call__(x, axis, keepdim)
    if type(dtype) is bool:  # PyTorch's order
        dtype, keepdim = keepdim or None, dtype
    return in_dtype(ops.sum, x, dtype, reduced_axes(axis), keepdim)


@public
def prod(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The product along the axes, or of all elements. Bools and integers multiply as int64."""
    return in_dtype(ops.prod, x, dtype, reduced_axes(axis), keepdim)


@called_by_numpy
@public
def max(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The largest element along the axes, or of all. Ties share the gradient."""
    return ops.max(x, reduced_axes(axis), keepdim)


@called_by_numpy
@public
def min(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The smallest element along the axes, or of all. Ties share the gradient."""
    return ops.min(x, reduced_axes(axis), keepdim)


@public
def amax(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The largest element along the axes, or of all. Ties share the gradient."""
    return ops.max(x, reduced_axes(axis), keepdim)


@public
def amin(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The smallest element along the axes, or of all. Ties share the gradient."""
    return ops.min(x, reduced_axes(axis), keepdim)


@public
def all(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Whether every element along the axes is nonzero."""
    return ops.all(x, reduced_axes(axis), keepdim)


@public
def any(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Whether some element along the axes is nonzero."""
    return ops.any(x, reduced_axes(axis), keepdim)


@public
def logsumexp(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`log(sum(exp(x)))` along the axes, without overflow."""
    return ops.logsumexp(x, reduced_axes(axis), keepdim)


@public
def cumsum(
    x: Tensor,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The running sum along an axis, or along all elements in a row."""
    x, axis = flat_or_along(x, axis)
    return in_dtype(ops.cumsum, x, dtype, axis)


@public
def cumprod(
    x: Tensor,
    dim: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The running product along an axis, or along all elements in a row."""
    x, dim = flat_or_along(x, dim)
    return in_dtype(ops.cumprod, x, dtype, dim)


@public
def logcumsumexp(
    x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """`log(cumsum(exp(x)))` along an axis or along all elements in a row, without overflow."""
    x, axis = flat_or_along(x, axis)
    return in_dtype(ops.logcumsumexp, x, dtype, axis)


@public
def cummax(
    x: Tensor, axis: int | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The largest element so far along an axis, and its latest position in `dtype`."""
    values, positions = ops.cummax(*flat_or_along(x, axis))
    return values, as_positions(positions, dtype)


@public
def cummin(
    x: Tensor, axis: int | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The smallest element so far along an axis, and its latest position in `dtype`."""
    values, positions = ops.cummin(*flat_or_along(x, axis))
    return values, as_positions(positions, dtype)


@public
def count_nonzero(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """How many elements along the axes are not 0."""
    return ops.count_nonzero(x, reduced_axes(axis), keepdim)


@public
def nansum(
    x: Tensor,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The sum along the axes of the elements that are not NaN."""
    if dtype is None:
        return ops.nansum(x, reduced_axes(axis), keepdim)
    return sum(ops.where(ops.isnan(x), False, x), axis, dtype, keepdim)


@public
def nanmean(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The average along the axes of the elements that are not NaN."""
    return ops.nanmean(x, reduced_axes(axis), keepdim)


@public
def reduce_as(x: Tensor, target: Tensor, name: str | None = None) -> Tensor:
    """The sum over the axes along which `target` would broadcast, in the shape of `target`."""
    return ops.reduce_as(x, target.dims)


@public_with(maxnorm="max_norm")
def renorm(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """Each slice along an axis, scaled down where its `p`-norm is above `max_norm`."""
    if not (p > 0 and max_norm >= 0):
        raise invalid_argument(f"got p {p} and max_norm {max_norm}, expected p > 0, max_norm >= 0")
    return ops.renorm(x, max_norm, p, axis)


@public
def diff(
    x: Tensor,
    n: int = 1,
    axis: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Each element minus the one before it along an axis, `n` times over."""
    parts = [part for part in (prepend, x, append) if part is not None]
    return ops.diff(ops.concat(*parts, axis=axis) if parts[1:] else x, n, axis)


def _widths(y: Tensor, x: Tensor | None, dx: Any, axis: int) -> Any:
    if x is None:
        if getattr(dx, "ndim", 0) > 1:
            raise invalid_argument(f"got dx of shape {dx.shape}, expected a number")
        return 1.0 if dx is None else scalar(dx)
    if dx is not None:
        raise invalid_argument("got both x and dx, expected one of them at most")
    axis = one_axis(axis, y.ndim)
    if x.ndim == 1:
        x = ops.reshape(x, tuple(x.dims[0] if n == axis else 1 for n in range(y.ndim)))
    if not x.dtype.is_inexact:
        x = ops.convert(x, dtypes.int64)  # a step down must not wrap around
    return ops.diff(x, 1, axis - y.ndim)


@public
def trapezoid(
    y: Tensor,
    x: Tensor | None = None,
    dx: float | Tensor | None = None,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """The area under `y` by the trapezoid rule, at the points `x` or at steps of `dx` or 1."""
    return ops.trapezoid(y, _widths(y, x, dx, axis), axis)


@public
def cumulative_trapezoid(
    y: Tensor,
    x: Tensor | None = None,
    dx: float | Tensor | None = None,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """`trapezoid` up to each point after the first."""
    return ops.trapezoid(y, _widths(y, x, dx, axis), axis, True)


renorm_ = in_place(renorm)
_CUMSUM_TWINS = in_place(cumsum), rebinding(cumsum)
_CUMPROD_TWINS = in_place(cumprod), rebinding(cumprod)


def _scan_in_place(twins: Any, x: Tensor, axis: int | None, dtype: DTypeLike | None) -> Tensor:
    changes_shape = axis is None and x.ndim != 1
    changes_dtype = dtype is not None and as_dtype(dtype) is not x.dtype
    return twins[changes_shape or changes_dtype](x, axis, dtype=dtype)


@public
def cumsum_(
    x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """`cumsum`, written to `x`, which takes the result's shape and any `dtype` that is given."""
    return _scan_in_place(_CUMSUM_TWINS, x, axis, dtype)


@public
def cumprod_(
    x: Tensor, dim: int | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """`cumprod`, written to `x`, which takes the result's shape and any `dtype` that is given."""
    return _scan_in_place(_CUMPROD_TWINS, x, dim, dtype)
