"""Matrices as products of simpler ones."""

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.core.promotion import real_of
from paddle.ops.core.sizes import apply, can_compare
from paddle.ops.linalg.matrices import matrices, shorter_side

from .conventions import public, public_with
from .random import randn
from .solvers import nothing

__all__ = ["cholesky", "eigvalsh"]
METHODS = [
    *("eig", "eigvals", "householder_product", "lu", "lu_unpack", "ormqr", "pca_lowrank", "qr"),
    "svd_lowrank",
]

_USUAL_RANK = 6


@public
def cholesky(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The triangular L with `L @ L.H = x`, or L.H, for a positive-definite matrix."""
    return ops.cholesky(x, upper)


@public
def qr(x: Tensor, mode: str = "reduced", name: str | None = None) -> Tensor | tuple[Tensor, Tensor]:
    """Orthonormal Q and upper triangular R. "complete" makes Q square, and "r" leaves it out."""
    return ops.qr(x, mode)


@public
def householder_product(x: Tensor, tau: Tensor, name: str | None = None) -> Tensor:
    """The first columns of Q, from LAPACK's reflectors below the diagonal of `x`."""
    return ops.householder_product(x, tau)


@public
def ormqr(
    x: Tensor,
    tau: Tensor,
    y: Tensor,
    left: bool = True,
    transpose: bool = False,
    name: str | None = None,
) -> Tensor:
    """`Q @ y` or `y @ Q`, or the same with Q.H, from LAPACK's reflectors in `x`."""
    return ops.ormqr(x, tau, y, left, transpose)


@public
def lu(
    x: Tensor, pivot: bool = True, get_infos: bool = False, name: str | None = None
) -> tuple[Tensor, ...]:
    """L and U in one matrix, the pivots, and if asked where U's diagonal is first 0, all from 1."""
    return ops.lu(x, pivot)[: 3 if get_infos else 2]


@public
def lu_unpack(
    x: Tensor,
    y: Tensor,
    unpack_ludata: bool = True,
    unpack_pivots: bool = True,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """P, L and U from the results of `lu`. Those that are not asked for are empty."""
    parts = zip(ops.lu_unpack(x, y), (unpack_pivots, unpack_ludata, unpack_ludata), strict=True)
    return tuple(part if wanted else nothing(x) for part, wanted in parts)


@public_with(A="x")
def svd(
    x: Tensor,
    full_matrices: bool = False,
    name: str | None = None,
    *,
    out: tuple[Tensor, Tensor, Tensor] | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """U, the descending singular values S, and V.H, whose product `U @ diag(S) @ V.H` is `x`."""
    return ops.svd(x, full_matrices)


@public
def svdvals(x: Tensor, name: str | None = None) -> Tensor:
    """The singular values, in descending order."""
    return ops.svdvals(x)


@public
def svd_lowrank(
    x: Tensor,
    q: int | None = None,
    niter: int = 2,
    M: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """A randomised estimate of U, S and V for the `q` largest singular values of `x - M`."""
    matrices(x._spec)
    most = shorter_side(x.dims)
    rank = apply(min, _USUAL_RANK, most) if q is None else q
    if niter < 0 or (can_compare(rank, most) and not 0 <= rank <= most):
        raise invalid_argument(
            f"got q {q} and niter {niter}, expected 0 <= q <= {most}, niter >= 0"
        )
    probe = randn([x.dims[-1], rank], real_of(x.dtype), device=x._spec.place)
    return ops.svd_lowrank(x if M is None else x - M, probe, niter)


@public
def pca_lowrank(
    x: Tensor, q: int | None = None, center: bool = True, niter: int = 2, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """`svd_lowrank` of the centred rows. The columns of V are the principal directions."""
    matrices(x._spec)
    return svd_lowrank(x, q, niter, ops.mean(x, -2, True) if center else None)


@public
def eig(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The complex eigenvalues, and the unit eigenvectors as columns."""
    return ops.eig(x)


@public
def eigvals(x: Tensor, name: str | None = None) -> Tensor:
    """The complex eigenvalues."""
    return ops.eig(x)[0]


def _is_upper(triangle: str) -> bool:
    if triangle not in ("L", "U"):
        raise invalid_argument(f"got UPLO {triangle!r}, expected 'L' or 'U'")
    return triangle == "U"


@public
def eigh(x: Tensor, UPLO: str = "L", name: str | None = None) -> tuple[Tensor, Tensor]:
    """The ascending eigenvalues and the eigenvectors of a Hermitian matrix, from one triangle."""
    return ops.eigh(x, _is_upper(UPLO))


@public
def eigvalsh(x: Tensor, UPLO: str = "L", name: str | None = None) -> Tensor:
    """The ascending eigenvalues of a Hermitian matrix, from one triangle."""
    return ops.eigvalsh(x, _is_upper(UPLO))


@public
def matrix_rank(
    x: Tensor,
    tol: float | Tensor | None = None,
    hermitian: bool = False,
    atol: float | Tensor | None = None,
    rtol: float | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """How many singular values exceed `tol`, or both `atol` and `rtol` times the largest."""
    if tol is None:
        return ops.matrix_rank(x, atol, rtol, hermitian)
    if atol is not None or rtol is not None:
        raise invalid_argument("got tol with atol or rtol, expected one kind of tolerance")
    return ops.matrix_rank(x, tol, 0.0, hermitian)
