"""Functions that combine elements along axes. `math` has them too, as in Paddle."""

from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, as_dtype
from paddle.engine.eager.tensor import Tensor
from paddle.ops import Op

from .arguments import Ints, reduced_axes, single
from .conventions import public
from .twins import in_place

__all__ = [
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


@public
def sum(
    x: Tensor,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The sum along the axes, or of all elements. Bools and integers add up as int64."""
    if dtype is None and (axis is None or type(axis) is int):
        return ops.sum.__call__(x, axis, keepdim)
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


@public
def max(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The largest element along the axes, or of all. Ties share the gradient."""
    return ops.max(x, reduced_axes(axis), keepdim)


@public
def min(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The smallest element along the axes, or of all. Ties share the gradient."""
    return ops.min(x, reduced_axes(axis), keepdim)


@public
def all(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """Whether every element along the axes is nonzero."""
    return ops.all(x, reduced_axes(axis), keepdim)


@public
def any(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """Whether some element along the axes is nonzero."""
    return ops.any(x, reduced_axes(axis), keepdim)


@public
def logsumexp(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """`log(sum(exp(x)))` along the axes, without overflow."""
    return ops.logsumexp(x, reduced_axes(axis), keepdim)


@public
def cumsum(
    x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """The running sum along an axis, or along all elements in a row."""
    if axis is None:
        x, axis = ops.reshape(x, (-1,)), 0
    return in_dtype(ops.cumsum, x, dtype, single(axis))


amax, amin = max, min


cumsum_ = in_place(cumsum)
