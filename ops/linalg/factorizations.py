"""The Cholesky, QR and LU factorizations, and what is done with their factors."""

import math
from typing import Any

import numpy as np

from ...devices import Array, dtypes, numpy_versions
from ...devices.errors import invalid_argument
from ...devices.portable import on_host, require_range
from ..core.samples import Input, Sample
from ..core.sizes import broadcast_shapes, is_known, may_equal, may_match
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.conversion import convert
from ..math.logic import where
from ..math.sorting import argsort
from ..shape.creation import iota, triangle
from ..shape.indexing import INDEX, take_along_axis
from ..shape.movement import WHOLE, broadcast_to, concat, set_slice, swap_last_axes, zeros_of
from .lapack import blas_threads, flattened, linalg
from .matmul import matmul
from .matrices import (
    adjoint,
    conjugated,
    hermitian_of,
    matrices,
    mirrored,
    on_diagonal,
    shorter_side,
    squares,
    with_adjoints,
)
from .solvers import factors, identity_like, solve_from_right, triangular_solve

_INDEFINITE = "got a matrix that is not positive definite, expected one that is"
_SMALL = 12  # the side up to which a batch is eliminated at once


@with_adjoints
def _cholesky_gradient(g: Operand, out: Operand, x: Operand, *, upper: bool) -> Operand:
    """Hermitian, as the operand is taken to be."""
    g, lower = (adjoint(g), adjoint(out)) if upper else (g, out)
    middle = mirrored(matmul(adjoint(lower), g)) * 0.5
    return solve_from_right(lower, triangular_solve(adjoint(lower), middle), upper=False)


def _cholesky_reference(x: np.ndarray, upper: bool = False) -> np.ndarray:
    lower = np.linalg.cholesky(hermitian_of(x, upper))
    return lower.conj().swapaxes(-2, -1) if upper else lower


@primitive(
    dtypes=dtypes.INEXACT,
    normalize=squares,
    gradient=_cholesky_gradient,
    samples=[Sample(factors(3, 1, 1)), Sample(factors(1, 1), upper=True), Sample((0, 2, 2))],
    reference=_cholesky_reference,
)
def cholesky(xp: Any, x: Array, *, upper: bool = False) -> Array:
    """Reads the triangle that it fills."""
    lower = linalg(xp, "cholesky", x.swapaxes(-2, -1) if upper else x, failure=_INDEFINITE)
    return lower.swapaxes(-2, -1) if upper else lower


def leading_columns(g: Operand, basis: Operand, count: Any) -> tuple[Operand, Operand]:
    """The gradient and the first columns of a unitary matrix whose other columns complete them.

    Only the span of those others is determined, so their gradient acts through the first.
    """
    if basis.dims[-1] == count:
        return g, basis
    first, others = basis[..., :count], basis[..., count:]
    return g[..., :count] - matmul(others, matmul(adjoint(g[..., count:]), first)), first


def _qr_rule(x: Spec, *, mode: str) -> Any:
    matrices(x)
    if mode not in ("reduced", "complete", "r"):
        raise invalid_argument(f"got mode {mode!r}, expected 'reduced', 'complete' or 'r'")
    *batch, rows, columns = x.shape
    inner = rows if mode == "complete" else shorter_side(x.shape)
    r = x.like((*batch, inner, columns))
    return r if mode == "r" else (x.like((*batch, rows, inner)), r)


@with_adjoints
def _qr_gradient(g: Any, out: Any, x: Operand, *, mode: str) -> Operand:
    if mode == "r":
        out = qr(x)
        g = zeros_of(out[0]), g
    size = shorter_side(x.dims)
    to_q, q = leading_columns(g[0], out[0], size)
    to_r, r, to_rest = g[1][..., :size, :size], out[1][..., :size, :size], g[1][..., :size, size:]
    is_wide = size != x.dims[-1]
    if is_wide:
        to_q = to_q + matmul(x[..., size:], adjoint(to_rest))
    middle = mirrored(matmul(r, adjoint(to_r)) - matmul(adjoint(to_q), q))
    to_x = solve_from_right(adjoint(r), to_q + matmul(q, middle), upper=False)
    return concat(to_x, matmul(q, to_rest), axis=-1) if is_wide else to_x


@primitive(
    dtypes=dtypes.INEXACT,
    rule=_qr_rule,
    gradient=_qr_gradient,
    samples=[
        Sample((2, 4, 3)),
        Sample((2, 4), mode="complete"),
        Sample((3, 2), mode="r"),
        Sample((0, 2)),
    ],
    reference=np.linalg.qr,
)
def qr(xp: Any, x: Array, *, mode: str = "reduced") -> Any:
    return linalg(xp, "qr", x, mode=mode)


def _normalize_reflectors(x: Spec, tau: Spec, *_: Any, **__: Any) -> None:
    matrices(x)
    fits = tau.ndim == x.ndim - 1 and may_match(tau.shape[:-1], x.shape[:-2])
    if not fits or (is_known(tau.shape[-1], *x.shape[-2:]) and tau.shape[-1] > min(x.shape[-2:])):
        raise invalid_argument(
            f"got shapes {list(x.shape)} and {list(tau.shape)}, expected [..., M, N] and "
            "[..., K], with K at most M and N"
        )


def _reflected(x: Operand, tau: Operand, y: Operand, backwards: bool) -> Operand:
    """The product of all the reflectors is I - V T V^H, where T is triangular."""
    vectors = _unit_lower(x[..., : tau.dims[-1]])
    tau = (conjugated(tau) if backwards else tau)[..., None]
    overlaps, projected = (tau * matmul(adjoint(vectors), z) for z in (vectors, y))
    return y - matmul(vectors, triangular_solve(overlaps, projected, not backwards, True))


def _reflections(x: np.ndarray, tau: np.ndarray) -> np.ndarray:
    vectors = np.tril(x, -1) + np.eye(*x.shape[-2:])
    q = np.broadcast_to(np.eye(x.shape[-2]), x.shape[:-1] + x.shape[-2:-1])
    for n in range(tau.shape[-1]):
        v = vectors[..., n, None]
        q = q - tau[..., n, None, None] * q @ v @ v.conj().swapaxes(-2, -1)
    return q


def _ormqr_reference(x: Any, tau: Any, y: Any, left: bool = True, transpose: bool = False) -> Any:
    q = _reflections(x, tau).conj().swapaxes(-2, -1) if transpose else _reflections(x, tau)
    return q @ y if left else y @ q


def _small(*shape: int) -> Input:
    return Input(shape, -1, 1)


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    normalize=_normalize_reflectors,
    samples=[
        Sample(_small(2, 4, 3), _small(2, 3), (2, 4, 2), transpose=True),
        Sample(_small(3, 3), _small(2), (2, 3), left=False),
    ],
    reference=_ormqr_reference,
)
def ormqr(
    x: Operand, tau: Operand, y: Operand, *, left: bool = True, transpose: bool = False
) -> Operand:
    if y.ndim < 2 or not may_equal(y.dims[-2 if left else -1], x.dims[-2]):
        raise invalid_argument(
            f"got y of shape {list(y.dims)}, expected {x.dims[-2]} {'rows' if left else 'columns'}"
        )
    if left:
        return _reflected(x, tau, y, transpose)
    return adjoint(_reflected(x, tau, adjoint(y), not transpose))


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    normalize=_normalize_reflectors,
    samples=[Sample(_small(2, 4, 3), _small(2, 2)), Sample((3, 0), (0,))],
    reference=lambda x, tau: _reflections(x, tau)[..., : x.shape[-1]],
)
def householder_product(x: Operand, tau: Operand) -> Operand:
    if is_known(*x.dims[-2:]) and x.dims[-2] < x.dims[-1]:
        raise invalid_argument(f"got shape {list(x.dims)}, expected no more columns than rows")
    return _reflected(x, tau, identity_like(x), False)


def _unit_lower(x: Operand) -> Operand:
    return where(on_diagonal(x), 1, triangle(x))


def _order_reference(pivots: np.ndarray, size: int) -> np.ndarray:
    order = np.broadcast_to(np.arange(size), (*pivots.shape[:-1], size)).copy()
    for (*batch, row), pivot in np.ndenumerate(pivots):
        order[(*batch, [row, pivot - 1])] = order[(*batch, [pivot - 1, row])]
    return order


@primitive(
    operand_dtypes={"pivots": INDEX},
    rule=lambda pivots, *, size: Spec((*pivots.shape[:-1], size), dtypes.int64),
    samples=[Sample(Input(shape, 1, 4, "int32"), size=4) for shape in ((2, 3), (0,))],
    reference=_order_reference,
)
def pivot_order(xp: Any, pivots: Array, *, size: int) -> Array:
    """The order of the rows once row n has been swapped with row `pivots[n]`, counted from 1."""
    require_range(xp, "pivot_order", pivots, 1, size + 1, "pivot")
    swaps = flattened(pivots[..., None, :])[:, 0].astype(xp.int64) - 1
    order, batch = xp.tile(xp.arange(size), (len(swaps), 1)), xp.arange(len(swaps))
    for row, other in enumerate(swaps.T):
        moved = order[batch, other]
        order[batch, other] = order[:, row].copy()
        order[:, row] = moved
    return order.reshape(*pivots.shape[:-1], size)


def _rows(x: Operand, order: Operand) -> Operand:
    shape = broadcast_shapes(x.dims, (*order.dims, 1))
    return take_along_axis(broadcast_to(x, shape), broadcast_to(order[..., None], shape), -2)


def _lu_rule(x: Spec, *, pivot: bool) -> tuple[Spec, ...]:
    matrices(x)
    batch = x.shape[:-2]
    return x, Spec((*batch, shorter_side(x.shape)), dtypes.int32), Spec(batch, dtypes.int32)


@with_adjoints
def _lu_gradient(g: Any, out: Any, x: Operand, *, pivot: bool) -> Operand:
    """Beside the leading square lies the rest of U, or below it the rest of L."""
    g, packed, size = g[0], out[0], shorter_side(x.dims)
    square, to_square = packed[..., :size, :size], g[..., :size, :size]
    lower, upper = adjoint(_unit_lower(square)), adjoint(triangle(square, lower=False))
    to_right = triangular_solve(lower, g[..., :size, size:])
    to_below = solve_from_right(upper, g[..., size:, :size], upper=False)
    to_lower = triangle(to_square - matmul(to_right, adjoint(packed[..., :size, size:])), -1)
    to_upper = triangle(to_square - matmul(adjoint(packed[..., size:, :size]), to_below), 0, False)
    middle = triangle(matmul(lower, to_lower), -1) + triangle(matmul(to_upper, upper), 0, False)
    to_square = solve_from_right(upper, triangular_solve(lower, middle), upper=False)
    batch, head, tail = (WHOLE,) * (x.ndim - 2), (None, size, None), (size, None, None)
    to_x = set_slice(g, concat(to_square, to_below, axis=-2), (*batch, WHOLE, head))
    to_x = set_slice(to_x, to_right, (*batch, head, tail))
    return _rows(to_x, argsort(pivot_order(out[1], x.dims[-2])))


def _one_by_one(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.linalg import get_lapack_funcs

    getrf = get_lapack_funcs("getrf", (x,))
    packed, pivots = np.empty(x.shape, x.dtype), np.empty((len(x), min(x.shape[1:])), np.int32)
    with blas_threads(x):
        for n, matrix in enumerate(x):
            packed[n], pivots[n], _ = getrf(matrix)
    return packed, pivots + 1


def _all_at_once(xp: Any, x: Array, pivot: bool) -> tuple[Array, Array]:
    """Gaussian elimination with the batch innermost, which suits many small matrices."""
    packed, size = xp.array(x.transpose(1, 2, 0), order="C"), min(x.shape[1:])
    pivots = xp.tile(xp.arange(size, dtype=xp.int32), (len(x), 1))
    positions = xp.arange(math.prod(packed.shape[1:])).reshape(packed.shape[1:])
    for n in range(size):
        column = packed[n:, n]
        if pivot:
            best = n + (abs(column.real) + abs(column.imag)).argmax(0)
            row, flat = positions + best * positions.size, packed.reshape(-1)
            pivots[:, n], chosen = best, flat.take(row)
            flat[row] = packed[n].copy()
            packed[n] = chosen
        column[1:] /= xp.where(column[1:] == 0, 1, column[0])
        packed[n + 1 :, n + 1 :] -= column[1:, None] * packed[n, n + 1 :]
    return packed.transpose(2, 0, 1), pivots + 1


def _lu_reference(x: np.ndarray, pivot: bool = True) -> tuple[np.ndarray, ...]:
    packed, size = x.copy(), min(x.shape[-2:])
    pivots = np.empty((*x.shape[:-2], size), int)
    for *batch, n in np.ndindex(pivots.shape):
        a = packed[(*batch,)]
        best = n + pivot * np.argmax(abs(a[n:, n].real) + abs(a[n:, n].imag))
        a[[n, best]], pivots[(*batch, n)] = a[[best, n]], best + 1
        a[n + 1 :, n] /= a[n, n]
        a[n + 1 :, n + 1 :] -= np.outer(a[n + 1 :, n], a[n, n + 1 :])
    return packed, pivots, np.zeros(x.shape[:-2], int)


@primitive(
    dtypes=dtypes.INEXACT,
    rule=_lu_rule,
    gradient=_lu_gradient,
    samples=[Sample((2, 4, 3)), Sample((25, 2, 3)), Sample((2, 2), pivot=False), Sample((0, 2))],
    reference=_lu_reference,
)
def lu(xp: Any, x: Array, *, pivot: bool = True) -> tuple[Array, ...]:
    """L and U in one matrix, the pivots, and where U's diagonal is first zero; both from 1."""
    flat, batch, size = flattened(x), x.shape[:-2], min(x.shape[-2:])
    is_crowd = max(x.shape[-2:]) <= _SMALL and len(flat) > _SMALL * size
    if pivot and x.size and not is_crowd:
        packed, pivots = on_host(xp, _one_by_one, flat)
    else:
        packed, pivots = _all_at_once(xp, flat, pivot)
    no_zero = xp.zeros((len(flat), 1), bool)  # which `argmax` finds, if nothing else
    info = xp.concatenate([no_zero, packed.diagonal(0, 1, 2) == 0], 1).argmax(1).astype(xp.int32)
    return packed.reshape(x.shape), pivots.reshape(*batch, size), info.reshape(batch)


def _normalize_packed(packed: Spec, pivots: Spec, *_: Any, **__: Any) -> None:
    matrices(packed)
    if not (pivots.ndim and may_equal(pivots.shape[-1], shorter_side(packed.shape))):
        raise invalid_argument(
            f"got shapes {list(packed.shape)} and {list(pivots.shape)}, expected [..., M, N] and "
            "[..., min(M, N)]"
        )


def _unpack_reference(packed: np.ndarray, pivots: np.ndarray) -> tuple[np.ndarray, ...]:
    rows, size = packed.shape[-2], min(packed.shape[-2:])
    lower = np.tril(packed, -1)[..., :size] + np.eye(rows, size)
    return (
        np.eye(rows)[_order_reference(pivots, rows)].swapaxes(-2, -1),
        lower,
        np.triu(packed)[..., :size, :],
    )


@composite(
    dtypes=dtypes.INEXACT,
    operand_dtypes={"pivots": INDEX},
    normalize=_normalize_packed,
    samples=[
        Sample((2, 4, 3), Input((2, 3), 1, 4, "int32")),
        Sample((2, 3), Input((2,), 1, 2, "int32")),
    ],
    reference=_unpack_reference,
)
def lu_unpack(packed: Operand, pivots: Operand) -> tuple[Operand, ...]:
    rows, size = packed.dims[-2], shorter_side(packed.dims)
    chosen = pivot_order(pivots, rows)[..., None, :] == iota((rows, 1))
    upper = triangle(packed[..., :size, :], lower=False)
    return convert(chosen, packed.dtype), _unit_lower(packed[..., :size]), upper


def _lu_solve_reference(packed: Any, pivots: Any, y: Any, trans: str = "N") -> Any:
    p, lower, upper = _unpack_reference(packed, pivots)
    x = p @ lower @ upper
    return numpy_versions.solve(
        {"N": x, "T": x.swapaxes(-2, -1), "C": x.conj().swapaxes(-2, -1)}[trans], y
    )


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    operand_dtypes={"pivots": INDEX},
    normalize=_normalize_packed,
    samples=[
        Sample(factors(3, 3), Input((3,), 1, 3, "int32"), (2, 3, 2)),
        Sample(factors(2, 3, 3), Input((2, 3), 1, 3, "int32"), (3, 1), trans="C"),
    ],
    reference=_lu_solve_reference,
)
def lu_solve(packed: Operand, pivots: Operand, y: Operand, *, trans: str = "N") -> Operand:
    if trans not in ("N", "T", "C"):
        raise invalid_argument(f"got trans {trans!r}, expected 'N', 'T' or 'C'")
    if y.ndim < 2 or not may_equal(y.dims[-2], packed.dims[-2]):
        raise invalid_argument(f"got b of shape {list(y.dims)}, expected {packed.dims[-2]} rows")
    order = pivot_order(pivots, packed.dims[-2])
    if trans == "N":
        return triangular_solve(packed, triangular_solve(packed, _rows(y, order), False, True))
    packed = adjoint(packed) if trans == "C" else swap_last_axes(packed)
    solved = triangular_solve(packed, triangular_solve(packed, y, False), True, True)
    return _rows(solved, argsort(order))
