"""Products and transposes. Programs import the rest of linear algebra from here too."""

from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Tensor
from paddle.ops.core.axes import as_shape
from paddle.ops.core.sizes import may_equal, may_match
from paddle.ops.linalg.matrices import matrices
from paddle.ops.shape.movement import swap_last_axes

from .arguments import Ints, also_here, ints, one_axis, single, tensors
from .conventions import public, public_with
from .decompositions import (  # noqa: F401
    cholesky,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    householder_product,
    lu,
    lu_unpack,
    matrix_rank,
    ormqr,
    pca_lowrank,
    qr,
    svd,
    svd_lowrank,
    svdvals,
)
from .diagonals import diagonal
from .math import outer
from .norms import cdist, cond, corrcoef, cov, dist, matrix_norm, norm, vector_norm  # noqa: F401
from .solvers import (  # noqa: F401
    cholesky_inverse,
    cholesky_solve,
    det,
    lstsq,
    lu_solve,
    matrix_exp,
    matrix_power,
    pinv,
    slogdet,
    solve,
    triangular_solve,
)
from .twins import in_place, rebinding

__all__ = [
    "addmm", "addmm_", "baddbmm", "baddbmm_", "bmm", "cross", "dot", "ger", "inner", "kron",
    "matmul", "matrix_transpose", "mv", "permute", "swapaxes", "swapdims", "t", "t_", "tensordot",
    "trace", "transpose", "transpose_", "vecdot",
]  # fmt: skip
METHODS = ["multi_dot"]

_FIRST_OF_THREE = 9  # Paddle's default axis for `cross`


@public
def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The matrix product over the last two axes. The others broadcast, and vectors are allowed."""
    return ops.matmul.__call__(x, y, transpose_x, transpose_y)


def _require(fits: bool, x: Tensor, y: Tensor, expected: str) -> None:
    if not fits:
        raise invalid_argument(f"got shapes {list(x.dims)} and {list(y.dims)}, expected {expected}")


def _require_batches(x: Tensor, y: Tensor) -> None:
    fits = len(x.dims) == len(y.dims) == 3 and may_equal(x.dims[0], y.dims[0])
    _require(fits, x, y, "[B, M, K] and [B, K, N]")


@public
def bmm(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The products of two equally long batches of matrices."""
    _require_batches(x, y)
    return ops.matmul(x, y)


@public
def mv(x: Tensor, vec: Tensor, name: str | None = None) -> Tensor:
    """The product of a matrix and a vector."""
    _require((len(x.dims), len(vec.dims)) == (2, 1), x, vec, "[M, N] and [N]")
    return ops.matmul(x, vec)


@public_with(tensor="y")
def dot(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The inner product of two vectors, or of each pair of rows of two matrices."""
    fits = may_match(x.dims, y.dims) and x.ndim in (1, 2)
    _require(fits, x, y, "equal ones with one axis or two")
    return ops.vecdot(ops.conj(x) if x.dtype.kind == "c" else x, y)


@public
def vecdot(x: Tensor, y: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """The inner products along an axis, with `x` conjugated."""
    return ops.vecdot(x, y, single(axis))


@public
def inner(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The sums of products along the last axes of both. A single element just multiplies."""
    if all(size == 1 for size in x.dims) or all(size == 1 for size in y.dims):
        return ops.multiply(x, y)
    _require(may_equal(x.dims[-1], y.dims[-1]), x, y, "equal last axes")
    return ops.tensordot(x, y, (-1,), (-1,))


def _factor(number: Any) -> Any:
    """A whole factor as an integer, so that integer tensors stay exact."""
    return int(number) if type(number) is float and number.is_integer() else number


@public_with(mat1="x")
def addmm(
    input: Tensor,
    x: Tensor,
    y: Tensor,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """`beta * input + alpha * (x @ y)` for two matrices."""
    _require(len(x.dims) == len(y.dims) == 2, x, y, "[M, K] and [K, N]")
    return ops.addmm(input, x, y, _factor(beta), _factor(alpha))


@public_with(batch1="x", batch2="y")
def baddbmm(
    input: Tensor,
    x: Tensor,
    y: Tensor,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """`beta * input + alpha * bmm(x, y)`."""
    _require_batches(x, y)
    return ops.addmm(input, x, y, _factor(beta), _factor(alpha))


@public
def multi_dot(x: list[Tensor], name: str | None = None) -> Tensor:
    """The product of a list of matrices, in the cheapest order. The ends may be vectors."""
    return ops.multi_dot(*tensors(x))


def _paired_axes(axes: Any) -> tuple[Any, Any]:
    axes = ints(axes) if isinstance(axes, Operand) and axes.ndim else axes
    if not isinstance(axes, list | tuple):
        (count,) = as_shape(single(axes))
        return tuple(range(-count, 0)), tuple(range(count))
    is_nested = any(isinstance(item, list | tuple) or getattr(item, "ndim", 0) for item in axes)
    lists = [ints(item) for item in axes[:2]] if is_nested else [ints(axes)]
    first, second = lists[0], lists[-1]
    return first + second[len(first) :], second + first[len(second) :]


@public_with(a="x", b="y")
def tensordot(x: Tensor, y: Tensor, axes: Any = 2, name: str | None = None) -> Tensor:
    """The sums of products over the last `axes` axes of `x` and the first of `y`.

    `axes` may be one list for both, or a list for each; the longer one completes the shorter.
    """
    x_axes, y_axes = _paired_axes(axes)
    _require(len(x_axes) <= min(len(x.dims), len(y.dims)), x, y, f"{len(x_axes)} axes or more")
    return ops.tensordot(x, y, x_axes, y_axes)


@public
def kron(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The Kronecker product: a copy of `y` for each element of `x`, times that element."""
    return ops.kron(x, y)


@public
def cross(x: Tensor, y: Tensor, axis: int | None = 9, name: str | None = None) -> Tensor:
    """The cross products along an axis, by default the first that has size 3."""
    if axis is None or (axis == _FIRST_OF_THREE and x.ndim <= _FIRST_OF_THREE):
        _require(3 in x.dims, x, y, "an axis of size 3")
        axis = x.dims.index(3) - x.ndim
    return ops.cross(x, y, single(axis))


@public
def trace(
    x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """The sum along a diagonal of two axes."""
    return ops.convert(ops.sum(diagonal(x, offset, axis1, axis2), -1), x.dtype)


@public_with(dim0="perm", dim1="name", axis0="perm", axis1="name")
def transpose(x: Tensor, perm: Ints, name: Any = None) -> Tensor:
    """A view whose axis `n` is the axis `perm[n]` of `x`. `transpose(x, 0, 2)` swaps two axes."""
    if name is None or isinstance(name, str):
        return ops.transpose.__call__(x, tuple(perm) if type(perm) is list else ints(perm))
    first, second = one_axis(perm, x.ndim), one_axis(name, x.ndim)
    swapped = {first: second, second: first}
    return ops.transpose(x, tuple(swapped.get(n, n) for n in range(x.ndim)))


@public_with(spreads="dims")
def permute(input: Tensor, dims: Ints) -> Tensor:
    """A view whose axis `n` is the axis `dims[n]` of `input`."""
    return ops.transpose(input, ints(dims))


@public
def t(input: Tensor, name: str | None = None) -> Tensor:
    """A transposed view of a matrix. A vector or a 0-D tensor keeps its shape."""
    if len(input.dims) > 2:
        raise invalid_argument(f"got shape {list(input.dims)}, expected two axes at most")
    return ops.transpose(input, tuple(range(input.ndim))[::-1])


@public
def matrix_transpose(x: Tensor, name: str | None = None) -> Tensor:
    """A view with the last two axes swapped."""
    matrices(x._spec)
    return swap_last_axes(x)


ger = outer
swapaxes = swapdims = transpose
addmm_, baddbmm_ = in_place(addmm), in_place(baddbmm)
t_, transpose_ = rebinding(t), rebinding(transpose)
__getattr__ = also_here("bincount", "histogram", "histogram_bin_edges", "histogramdd")
