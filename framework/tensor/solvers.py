"""Linear systems, inverses, determinants and functions of matrices."""

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.core.sizes import can_compare, may_match
from paddle.ops.linalg.matrices import matrices, through_columns
from paddle.ops.shape.movement import swap_last_axes

from .arguments import single
from .conventions import public, public_with

__all__ = ["inverse"]
METHODS = [
    *("cholesky_inverse", "cholesky_solve", "lstsq", "matrix_power", "pinv", "slogdet", "solve"),
    "triangular_solve",
]

_DRIVERS = ("gelsy", "gels", "gelsd", "gelss")


def _transposed(x: Tensor) -> Tensor:
    matrices(x._spec)
    return swap_last_axes(x)


def nothing(x: Tensor, dtype: dtypes.DType | None = None) -> Tensor:
    """What stands for a result that was not asked for."""
    return ops.expand(ops.full_like(ops.scalar_like(x, 0), 0, dtype), (0,))


@public_with(A="x", B="y")
def solve(
    x: Tensor, y: Tensor, left: bool = True, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The solution of `x @ out = y`, or of `out @ x = y`. `y` may have a vector for each matrix."""
    x = x if left else _transposed(x)
    if y.ndim == 1 or (left and may_match(y.dims, x.dims[:-1])):
        solved = ops.solve(x, y[..., None])
        return ops.reshape(solved, solved.dims[:-1])
    solved = through_columns(ops.solve, x, y if left else _transposed(y))
    return solved if left else swap_last_axes(solved)


@public
def triangular_solve(
    x: Tensor,
    y: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
    name: str | None = None,
) -> Tensor:
    """The solution of `x @ out = y` for one triangle of `x`, or for its transpose."""
    x, upper = (_transposed(x), not upper) if transpose else (x, bool(upper))
    return through_columns(ops.triangular_solve, x, y, upper, bool(unitriangular))


@public
def cholesky_solve(x: Tensor, y: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The solution of `A @ out = x`, where `y` is the Cholesky factor of `A`."""
    return ops.cholesky_solve(y, x, upper)


@public
def cholesky_inverse(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is `x`."""
    return ops.cholesky_inverse(x, upper)


@public
def lu_solve(
    b: Tensor, lu: Tensor, pivots: Tensor, trans: str = "N", name: str | None = None
) -> Tensor:
    """The solution of `A @ out = b` from `lu(A)`; "T" transposes `A`, and "C" conjugates it too."""
    return ops.lu_solve(lu, pivots, b, trans)


@public
def lstsq(
    x: Tensor,
    y: Tensor,
    rcond: float | None = None,
    driver: str | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The least-squares solution of `x @ out = y`, its residuals, the rank and singular values.

    Every driver gives the solution of least norm. It decides which of the others are left empty.
    """
    driver = "gelsy" if driver is None else driver
    if driver not in _DRIVERS:
        raise invalid_argument(f"got driver {driver!r}, expected one of {_DRIVERS}")
    solution, residuals, rank, values = ops.lstsq(x, y, rcond)
    is_tall = not can_compare(*x.dims[-2:]) or x.dims[-2] > x.dims[-1]
    return (
        solution,
        residuals if is_tall and driver != "gelsy" else nothing(values),
        nothing(values, dtypes.int64) if driver == "gels" else rank,
        values if driver in ("gelsd", "gelss") else nothing(values),
    )


@public_with(A="x")
def inverse(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse of each square matrix."""
    return ops.inverse(x)


@public
def pinv(
    x: Tensor, rcond: float | Tensor = 1e-15, hermitian: bool = False, name: str | None = None
) -> Tensor:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as zero."""
    return ops.pinv(x, rcond, hermitian)


@public_with(A="x")
def det(x: Tensor, name: str | None = None) -> Tensor:
    """The determinant of each square matrix. A singular one has a gradient too."""
    return ops.det(x)


@public
def slogdet(x: Tensor, name: str | None = None) -> Tensor:
    """The determinant's sign, stacked on the logarithm of its absolute value."""
    return ops.stack(*ops.slogdet(x))


@public
def matrix_power(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """The product of `n` copies of each square matrix, or of its inverse for a negative `n`."""
    return ops.matrix_power(x, single(n))


@public
def matrix_exp(x: Tensor, name: str | None = None) -> Tensor:
    """The exponential of each square matrix."""
    return ops.matrix_exp(x) if x.dims else ops.exp(x)
