"""Norms, distances and covariances."""

from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, as_dtype
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor

from .arguments import Ints, ints, reduced_axes
from .conventions import public, public_with

__all__ = ["cdist", "dist", "norm"]
METHODS = ["cond", "corrcoef", "cov"]


def _converted(x: Tensor, dtype: DTypeLike | None) -> Tensor:
    return x if dtype is None else ops.convert(x, as_dtype(dtype))


@public_with(ord="p", A="x")
def norm(
    x: Tensor,
    p: float | str | None = None,
    axis: Ints | None = None,
    keepdim: bool = False,
    out: Tensor | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """The p-norm along one axis or of all elements, or a matrix norm over two axes.

    The default is the root of the sum of squares. Where that is 0, so is its gradient.
    """
    x, axes = _converted(x, dtype), reduced_axes(axis)
    if p is None or (isinstance(p, str) and p == "fro"):
        return ops.scaled_norm(x, 2, axes, keepdim)
    if isinstance(p, str) or (type(axes) is tuple and len(axes) == 2):
        return ops.matrix_norm(x, p, (-2, -1) if axes is None else axes, keepdim)
    return ops.scaled_norm(x, p, axes, keepdim)


@public_with(ord="p")
def vector_norm(
    x: Tensor,
    p: float = 2.0,
    axis: Ints | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The p-norm of the elements along some axes, or all."""
    return ops.scaled_norm(_converted(x, dtype), p, reduced_axes(axis), keepdim)


@public_with(ord="p")
def matrix_norm(
    x: Tensor,
    p: float | str = "fro",
    axis: Ints = [-2, -1],  # noqa: B006
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The Frobenius or nuclear norm, or an extreme column sum, singular value or row sum."""
    return ops.matrix_norm(x, p, ints(axis), keepdim)


@public
def cond(x: Tensor, p: float | str | None = None, name: str | None = None) -> Tensor:
    """The condition number in a matrix norm. That of a singular matrix is infinite."""
    return ops.condition_number(x, 2 if p is None else p)


@public
def dist(x: Tensor, y: Tensor, p: float = 2, name: str | None = None) -> Tensor:
    """The p-norm of all the elements of `x - y`."""
    return ops.scaled_norm(ops.subtract(x, y), p)


@public_with(x1="x", x2="y")
def cdist(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
    name: str | None = None,
) -> Tensor:
    """The distance in the p-norm from each row of `x` to each row of `y`."""
    return ops.cdist(x, y, p, compute_mode)


def _between_variables(op: Any, x: Tensor, rowvar: bool, *rest: Any) -> Tensor:
    """A single variable gives a 0-D result."""
    if x.ndim not in (1, 2):
        raise invalid_argument(f"got shape {list(x.dims)}, expected one axis or two")
    result = op(x[None] if x.ndim == 1 else x if rowvar else ops.transpose(x, (1, 0)), *rest)
    return ops.reshape(result, ()) if result.dims == (1, 1) else result


@public
def cov(
    x: Tensor,
    rowvar: bool = True,
    ddof: bool = True,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The covariances of the rows or columns, with a count and a weight for each observation."""
    return _between_variables(ops.cov, x, rowvar, fweights, aweights, int(ddof))


@public
def corrcoef(x: Tensor, rowvar: bool = True, name: str | None = None) -> Tensor:
    """Pearson's correlations of the rows or columns."""
    return _between_variables(ops.corrcoef, x, rowvar)
