"""Eigenvalues and singular values, and what is worked out from them."""

import operator
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument
from ...devices.portable import on_host, refuse
from ..core.promotion import complex_of, promote_types, real_of
from ..core.samples import Input, Sample
from ..core.sizes import apply, may_equal
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.arithmetic import abs, maximum
from ..math.conversion import convert, detach
from ..math.logic import where
from ..math.reduction import sum
from ..math.sorting import sort
from .factorizations import leading_columns, qr
from .lapack import linalg
from .matmul import matmul
from .matrices import (
    adjoint,
    conjugated,
    hermitian_of,
    matrices,
    mirrored,
    on_diagonal,
    real_part,
    shorter_side,
    squares,
    with_adjoints,
)
from .solvers import solve


def _finite(xp: Any, op: str, x: Array) -> Array:
    """LAPACK may hang on other matrices, or give finite values for them."""
    bad = ~xp.isfinite(x)
    message = "got a matrix with NaN or infinity in it, expected finite values"
    refuse(xp, op, bad, bad.view(xp.uint8), invalid_argument, message)
    return x


def _single(*shape: int) -> Input:
    """A sample in single precision, whose gradient is not compared with finite differences.

    Those would see the arbitrary phase of a vector, or the triangle that is not read.
    """
    return Input(shape, dtype="float32")


def _quotient(x: Operand, y: Operand, idle: Operand) -> Operand:
    """`x / y`. A zero divisor does no harm to vectors that have no gradient: those are `idle`."""
    skipped = idle & (y == 0)
    return where(skipped, 0, x / where(skipped, 1, y))


def _gaps(values: Operand) -> Operand:
    return values[..., None, :] - values[..., None]


def _turning(vectors: Operand, g: Operand) -> tuple[Operand, Operand]:
    """The gradient for turning each orthonormal vector towards each other, and the idle pairs."""
    overlaps = matmul(adjoint(vectors), g)
    return (overlaps - adjoint(overlaps)) * 0.5, (overlaps == 0) & (adjoint(overlaps) == 0)


def _with_diagonal(x: Operand, values: Operand) -> Operand:
    return where(on_diagonal(x), values[..., None, :], x)


def recomposed(left: Operand, values: Operand, right: Operand) -> Operand:
    return matmul(left * values[..., None, :], right)


def _values_rule(x: Spec, **_: Any) -> Spec:
    return x.like((*x.shape[:-2], shorter_side(x.shape)), real_of(x.dtype))


def _svd_rule(x: Spec, *, full: bool) -> tuple[Spec, ...]:
    *batch, rows, columns = x.shape
    left, right = (rows, columns) if full else (shorter_side(x.shape),) * 2
    return x.like((*batch, rows, left)), _values_rule(x), x.like((*batch, right, columns))


@with_adjoints
def _svd_gradient(g: Any, out: Any, x: Operand, *, full: bool) -> Operand:
    size, values = shorter_side(x.dims), out[1]
    to_u, u = leading_columns(g[0], out[0], size)
    to_v, v = leading_columns(adjoint(g[2]), adjoint(out[2]), size)
    (left, idle_left), (right, idle_right) = _turning(u, to_u), _turning(v, to_v)
    idle, row = idle_left & idle_right, values[..., None, :]
    together = _quotient(left + right, _gaps(values), idle | on_diagonal(left))
    middle = _with_diagonal(together, g[1]) + _quotient(left - right, row + values[..., None], idle)

    def outward(vectors: Operand, to: Operand) -> Operand:
        return _quotient(to - matmul(vectors, matmul(adjoint(vectors), to)), row, to == 0)

    moved = matmul(u, middle)
    to_x = matmul(moved if x.dims[-2] == size else moved + outward(u, to_u), adjoint(v))
    return to_x if x.dims[-1] == size else to_x + matmul(u, adjoint(outward(v, to_v)))


def _without_signs(u: Any, values: Any, vh: Any) -> tuple[Any, ...]:
    """What every library agrees on, whichever sign it gives each pair of vectors."""
    count = getattr(values, "dims", values.shape)[-1]
    product = (u[..., :count] * values[..., None, :]) @ vh[..., :count, :]
    return operator.abs(u), values, operator.abs(vh), product


@primitive(
    dtypes=dtypes.INEXACT,
    normalize=matrices,
    rule=_svd_rule,
    gradient=_svd_gradient,
    samples=[
        Sample(Input((2, 4, 3), dtype="float64")),
        Sample(_single(2, 3), full=True),
        Sample((0, 2)),
    ],
    reference=lambda x, full=False: tuple(np.linalg.svd(x, full)),
    determined=_without_signs,
)
def svd(xp: Any, x: Array, *, full: bool = False) -> tuple[Array, ...]:
    return linalg(xp, "svd", _finite(xp, "svd", x), full_matrices=full)


@with_adjoints
def _svdvals_gradient(g: Operand, out: Operand, x: Operand) -> Operand:
    u, _, vh = svd(x)
    return recomposed(u, g, vh)


@primitive(
    dtypes=dtypes.INEXACT,
    normalize=matrices,
    rule=_values_rule,
    gradient=_svdvals_gradient,
    samples=[Sample((2, 4, 3)), Sample((2, 3)), Sample((0, 2))],
    reference=lambda x: np.linalg.svd(x)[1],
)
def svdvals(xp: Any, x: Array) -> Array:
    return linalg(xp, "svd", _finite(xp, "svdvals", x), compute_uv=False)


def _triangle(xp: Any, op: str, x: Array, upper: bool) -> Array:
    return _finite(xp, op, xp.triu(x) if upper else xp.tril(x))


@with_adjoints
def _eigh_gradient(g: Any, out: Any, x: Operand, *, upper: bool) -> Operand:
    """Hermitian, as the operand is taken to be."""
    values, vectors = out
    turning, idle = _turning(vectors, g[1])
    middle = _with_diagonal(_quotient(turning, _gaps(values), idle | on_diagonal(x)), g[0])
    return matmul(matmul(vectors, middle), adjoint(vectors))


_HERMITIAN = [Sample(_single(2, 3, 3)), Sample((2, 1, 1), upper=True), Sample((0, 0))]


@primitive(
    dtypes=dtypes.INEXACT,
    normalize=squares,
    rule=lambda x, *, upper: (_values_rule(x), x),
    gradient=_eigh_gradient,
    samples=_HERMITIAN,
    reference=lambda x, upper=False: tuple(np.linalg.eigh(hermitian_of(x, upper))),
    determined=lambda values, vectors: _without_signs(
        vectors, values, vectors.conj().swapaxes(-2, -1)
    ),
)
def eigh(xp: Any, x: Array, *, upper: bool = False) -> tuple[Array, Array]:
    return linalg(xp, "eigh", _triangle(xp, "eigh", x, upper), UPLO="U" if upper else "L")


@with_adjoints
def _eigvalsh_gradient(g: Operand, out: Operand, x: Operand, *, upper: bool) -> Operand:
    vectors = eigh(x, upper)[1]
    return recomposed(vectors, g, adjoint(vectors))


@primitive(
    dtypes=dtypes.INEXACT,
    normalize=squares,
    rule=_values_rule,
    gradient=_eigvalsh_gradient,
    samples=_HERMITIAN,
    reference=lambda x, upper=False: np.sort(np.linalg.eigvals(hermitian_of(x, upper)).real),
)
def eigvalsh(xp: Any, x: Array, *, upper: bool = False) -> Array:
    return linalg(xp, "eigvalsh", _triangle(xp, "eigvalsh", x, upper), UPLO="U" if upper else "L")


@with_adjoints
def _eig_gradient(g: Any, out: Any, x: Operand) -> Operand:
    values, vectors = out
    stretch = sum(real_part(conjugated(vectors) * g[1]), -2, True)  # unit vectors cannot
    overlaps = matmul(adjoint(vectors), g[1] - vectors * stretch)
    mixing = _quotient(overlaps, conjugated(_gaps(values)), (overlaps == 0) | on_diagonal(x))
    return solve(adjoint(vectors), matmul(_with_diagonal(mixing, g[0]), adjoint(vectors)))


def _eig_rule(x: Spec) -> tuple[Spec, Spec]:
    vectors = x.like(dtype=complex_of(x.dtype))
    return vectors.like(x.shape[:-1]), vectors


@primitive(
    dtypes=dtypes.INEXACT,
    normalize=squares,
    rule=_eig_rule,
    gradient=_eig_gradient,
    samples=[Sample(_single(2, 3, 3)), Sample((2, 1, 1)), Sample((0, 0))],
    reference=lambda x: tuple(np.linalg.eig(x)),
)
def eig(xp: Any, x: Array) -> tuple[Array, ...]:
    results = on_host(xp, lambda x: linalg(np, "eig", _finite(np, "eig", x)), x)
    return tuple(y.astype(np.promote_types(x.dtype, np.complex64)) for y in results)


def _significant(sizes: Operand, relative: Operand, absolute: Operand = 0) -> Operand:
    """Which of the sizes along the last axis exceed both bounds."""

    def per_matrix(bound: Operand) -> Operand:
        return bound[..., None] if getattr(bound, "ndim", 0) else bound

    largest = sort(sizes, -1, True)[..., :1]  # unlike `max`, this accepts an empty axis
    return sizes > maximum(largest * per_matrix(relative), per_matrix(absolute))


def _rounding(x: Operand) -> Operand:
    """The relative size of the singular values that rounding alone may cause."""
    epsilon = float(np.finfo(x.dtype.widened.numpy).eps)
    return convert(apply(max, *x.dims[-2:]), real_of(x.dtype.widened)) * epsilon


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    normalize=matrices,
    gradient=False,
    samples=[
        Sample(Input((2, 3, 4), 1, 1, "float32")),
        Sample((2, 3, 3), 1.5, 0.0, hermitian=True),
        Sample((2, 0, 3), 0.0, 0.0),
    ],
    reference=lambda x, atol=1e-5, rtol=None, hermitian=False: np.linalg.matrix_rank(
        x, atol, hermitian
    ),
)
def matrix_rank(
    x: Operand, atol: Operand = None, rtol: Operand = None, *, hermitian: bool = False
) -> Operand:
    """`rtol` defaults to the size of rounding, except where `atol` is positive."""
    atol = 0 if atol is None else atol
    rtol = where(atol > 0, 0, _rounding(x)) if rtol is None else rtol
    return sum(_significant(abs(eigvalsh(x)) if hermitian else svdvals(x), rtol, atol), -1)


@with_adjoints
def _pinv_gradient(g: Operand, out: Operand, x: Operand, rcond: Operand, *, hermitian: bool) -> Any:
    """Golub and Pereyra's, which holds for equal and for zero singular values too."""
    x, back = mirrored(x) if hermitian else x, adjoint(out)
    is_tall = x.dims[-2] != shorter_side(x.dims)
    if is_tall:  # keeps every square product to the shorter side
        g, out, x, back = adjoint(g), back, adjoint(x), out
    crossed = matmul(adjoint(g), out)
    left, right = matmul(crossed, back), matmul(matmul(back, out), adjoint(g))
    to_x = left - matmul(matmul(x, out), left) + right - matmul(matmul(right, out), x)
    to_x = to_x - matmul(adjoint(crossed), back)
    return adjoint(to_x) if is_tall else to_x, None


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    normalize=matrices,
    gradient=_pinv_gradient,
    samples=[
        Sample((2, 4, 2), 1e-6),
        Sample((2, 3), 1e-6),
        Sample(_single(2, 2), 1e-6, hermitian=True),
        Sample((0, 2), 1e-6),
    ],
    reference=np.linalg.pinv,
)
def pinv(x: Operand, rcond: Operand, *, hermitian: bool = False) -> Operand:
    if hermitian:
        values, u = eigh(x)
        vh = adjoint(u)
    else:
        u, values, vh = svd(x)
    inverted = where(_significant(abs(values), rcond), 1 / values, 0)
    return recomposed(adjoint(vh), inverted, adjoint(u))


def _lstsq_reference(x: np.ndarray, y: np.ndarray) -> tuple[Any, ...]:
    solution, _, rank, values = np.linalg.lstsq(x, y, rcond=None)
    return solution, (np.abs(x @ solution - y) ** 2).sum(0), rank, values


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    normalize=matrices,
    samples=[Sample((5, 2), (5, 3)), Sample((2, 4), (2, 1))],
    reference=_lstsq_reference,
)
def lstsq(x: Operand, y: Operand, rcond: Operand = None) -> tuple[Operand, ...]:
    """The solutions of least norm, their squared residuals, the ranks and the singular values."""
    if y.ndim < 2 or not may_equal(x.dims[-2], y.dims[-2]):
        raise invalid_argument(
            f"got shapes {list(x.dims)} and {list(y.dims)}, expected [..., M, N] and [..., M, K]"
        )
    rcond = _rounding(x) if rcond is None else where(rcond < 0, _rounding(x), rcond)
    x = convert(x, promote_types(x.dtype, y.dtype))
    solution, values = matmul(pinv(x, rcond), y), svd(x)[1]  # merged with the one in `pinv`
    miss = matmul(x, solution) - y
    rank = convert(sum(_significant(detach(values), rcond), -1), dtypes.int32)
    return solution, sum(real_part(miss * conjugated(miss)), -2), rank, values


def _lowrank_reference(x: np.ndarray, probe: np.ndarray, rounds: int) -> tuple[np.ndarray, ...]:
    basis = np.linalg.qr(x @ probe)[0]
    for _ in range(rounds):
        basis = np.linalg.qr(x @ np.linalg.qr(x.swapaxes(-2, -1) @ basis)[0])[0]
    u, values, vh = np.linalg.svd(basis.swapaxes(-2, -1) @ x, False)
    return basis @ u, values, vh.swapaxes(-2, -1)


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    samples=[Sample(Input((5, 4), dtype="float64"), Input((4, 2), dtype="float64"), rounds=1)],
    reference=_lowrank_reference,
    determined=lambda u, values, v: _without_signs(u, values, v.conj().swapaxes(-2, -1)),
)
def svd_lowrank(x: Operand, probe: Operand, *, rounds: int) -> tuple[Operand, ...]:
    """Halko, Martinsson and Tropp's subspace iteration, started from the random `probe`."""
    basis = qr(matmul(x, probe))[0]
    for _ in range(rounds):
        basis = qr(matmul(x, qr(matmul(adjoint(x), basis))[0]))[0]
    u, values, vh = svd(matmul(adjoint(basis), x))
    return matmul(basis, u), values, adjoint(vh)
