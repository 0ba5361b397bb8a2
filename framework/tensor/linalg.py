"""Products, transposes and norms."""

import math
from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, as_dtype
from paddle.devices.errors import invalid_argument
from paddle.engine.eager.tensor import Tensor
from paddle.ops.axes import as_axes, as_axis, reduced_shape
from paddle.ops.sizes import may_match

from .arguments import Ints, ints, reduced_axes
from .conventions import public

__all__ = ["bmm", "dot", "matmul", "norm", "t", "transpose"]


@public
def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
) -> Tensor:
    """The matrix product over the last two axes. The others broadcast, and vectors are allowed."""
    return ops.matmul.__call__(x, y, transpose_x, transpose_y)


@public
def bmm(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The products of two equally long batches of matrices."""
    if not (len(x.dims) == len(y.dims) == 3 and may_match(x.dims[:1], y.dims[:1])):
        raise invalid_argument(
            f"got shapes {x.shape} and {y.shape}, expected [B, M, K] and [B, K, N]"
        )
    return ops.matmul(x, y)


@public
def dot(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The inner product of two vectors, or of each pair of rows of two matrices."""
    if not (may_match(x.dims, y.dims) and x.ndim in (1, 2)):
        raise invalid_argument(
            f"got shapes {x.shape} and {y.shape}, expected equal ones with one axis or two"
        )
    if x.ndim == 1:
        return ops.matmul(x, y)
    return ops.reshape(ops.matmul(x[:, None], y[:, :, None]), x.dims[:1])


@public
def transpose(x: Tensor, perm: Ints, name: str | None = None) -> Tensor:
    """A view whose axis `n` is the axis `perm[n]` of `x`."""
    return ops.transpose.__call__(x, tuple(perm) if type(perm) is list else ints(perm, name))


@public
def t(input: Tensor, name: str | None = None) -> Tensor:
    """A transposed view of a matrix. A vector or a 0-D tensor keeps its shape."""
    if len(input.dims) > 2:
        raise invalid_argument(f"got shape {input.shape}, expected two axes at most")
    return ops.transpose(input, tuple(range(input.ndim))[::-1])


def _matrix_norm(x: Tensor, p: Any, axis: tuple[int, ...], keepdim: bool) -> Tensor:
    if p in (2, -2, "nuc"):
        raise NotImplementedError(f"norm: the matrix norm {p!r} needs singular values")
    if p not in (1, -1, math.inf, -math.inf):
        raise invalid_argument(f"got p {p!r} for a matrix, expected 'fro', 1, -1, inf or -inf")
    shape = reduced_shape(x.dims, as_axes(axis, x.ndim), keepdim)
    summed, compared = (as_axis(n, x.ndim) for n in (axis if p in (1, -1) else axis[::-1]))
    sums = ops.vector_norm(x, 1, summed, True)
    return ops.reshape((ops.max if p > 0 else ops.min)(sums, compared, True), shape)


@public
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
    x = x if dtype is None else ops.convert(x, as_dtype(dtype))
    axes = reduced_axes(axis)
    if p is None or p == "fro":
        return ops.vector_norm(x, 2, axes, keepdim)
    if type(axes) is tuple and len(axes) == 2:
        return _matrix_norm(x, p, axes, keepdim)
    return ops.vector_norm(x, p, axes, keepdim)
