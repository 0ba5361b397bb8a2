"""Linear systems, inverses and determinants."""

import functools
import math
from typing import Any

import numpy as np

from ...devices import Array, dtypes, numpy_versions
from ...devices.errors import invalid_argument
from ..core.promotion import Promotion, real_of
from ..core.samples import Input, Sample
from ..core.sizes import broadcast_shapes, may_equal
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.conversion import convert, imag
from ..math.reduction import sum
from ..shape.creation import triangle
from ..shape.movement import broadcast_to, swap_last_axes
from .lapack import blas_threads, flattened, linalg
from .matmul import matmul
from .matrices import (
    adjoint,
    conjugated,
    on_diagonal,
    squares,
    through_columns,
    with_adjoints,
)

_SINGULAR = "got a singular matrix, expected an invertible one"
SQUARES = [Sample((2, 3, 3)), Sample((0, 0)), Sample((0, 2, 2))]


def factors(*shape: int) -> Input:
    """A sample of triangular matrices that are far from singular."""
    return Input(shape, 1, 2)


def _system_rule(x: Spec, y: Spec, **_: Any) -> Spec:
    squares(x)
    if y.ndim < 2 or not may_equal(x.shape[-1], y.shape[-2]):
        raise invalid_argument(
            f"got shapes {list(x.shape)} and {list(y.shape)}, expected [..., N, N] and [..., N, K]"
        )
    return y.like(broadcast_shapes(x.shape[:-2], y.shape[:-2]) + y.shape[-2:])


def _in_one_batch(xp: Any, *arrays: Array) -> list[Array]:
    batch = np.broadcast_shapes(*(x.shape[:-2] for x in arrays))
    return [xp.broadcast_to(x, batch + x.shape[-2:]) for x in arrays]


@with_adjoints
def _solve_gradient(g: Operand, out: Operand, x: Operand, y: Operand) -> Any:
    to_y = solve(adjoint(x), g)
    return matmul(-to_y, adjoint(out)), to_y


@primitive(
    dtypes=dtypes.INEXACT,
    promotion=Promotion.COMMON,
    rule=_system_rule,
    gradient=_solve_gradient,
    samples=[Sample((2, 1, 3, 3), (2, 3, 4)), Sample((0, 0), (0, 2)), Sample((2, 2), (2, 0))],
    reference=lambda x, y: np.linalg.inv(x) @ y,
)
def solve(xp: Any, x: Array, y: Array) -> Array:
    return linalg(xp, "solve", *_in_one_batch(xp, x, y), failure=_SINGULAR)


def _substitute(x: Array, y: Array, upper: bool, unit: bool) -> None:
    """Solve a whole batch in place, by halves."""
    size = x.shape[-1]
    if size == 1:
        if not unit:
            y /= x
        return
    halves = slice(size // 2), slice(size // 2, None)
    first, second = halves[::-1] if upper else halves
    _substitute(x[:, first, first], y[:, first], upper, unit)
    block, known = x[:, second, first], y[:, first]
    y[:, second] -= block * known if known.shape[1] == 1 else block @ known
    _substitute(x[:, second, second], y[:, second], upper, unit)


def _substitute_each(x: np.ndarray, y: np.ndarray, upper: bool, unit: bool) -> None:
    """Solve in place with BLAS, which sees a row-major matrix as its transpose."""
    from scipy.linalg import get_blas_funcs

    trsm = get_blas_funcs("trsm", (y,))
    with blas_threads(x):
        for matrix, right in zip(x, y, strict=True):
            trsm(1, matrix.T, right.T, side=1, lower=upper, diag=unit, overwrite_b=True)


@with_adjoints
def _triangular_gradient(
    g: Operand, out: Operand, x: Operand, y: Operand, *, upper: bool, unit: bool
) -> Any:
    to_y = triangular_solve(adjoint(x), g, not upper, unit)
    edge = int(unit) if upper else -int(unit)
    return triangle(-matmul(to_y, adjoint(out)), edge, not upper), to_y


def _triangular_reference(x: Any, y: Any, upper: bool = True, unit: bool = False) -> Any:
    x = np.where(np.eye(x.shape[-1]) * unit, 1, np.triu(x) if upper else np.tril(x))
    return numpy_versions.solve(x, y)


@primitive(
    dtypes=dtypes.INEXACT,
    promotion=Promotion.COMMON,
    rule=_system_rule,
    gradient=_triangular_gradient,
    samples=[
        Sample(factors(2, 1, 3, 3), (4, 3, 2)),
        Sample(factors(4, 4), (4, 2), upper=False, unit=True),
        Sample((0, 0), (0, 2)),
    ],
    reference=_triangular_reference,
)
def triangular_solve(xp: Any, x: Array, y: Array, *, upper: bool = True, unit: bool = False) -> Any:
    """Reads one triangle of `x`. With `unit`, its diagonal is taken to hold ones."""
    x, y = _in_one_batch(xp, x, y)
    out = xp.array(y, order="C")
    if out.size:
        x, y = flattened(x), flattened(out)
        size, columns = y.shape[1:]
        by_blas = xp is np and (len(x) <= 2 * size or size * columns >= 256)
        (_substitute_each if by_blas else _substitute)(x, y, upper, unit)
    return out


def solve_from_right(x: Operand, y: Operand, upper: bool) -> Operand:
    """`y` times the inverse of the triangular `x`."""
    return swap_last_axes(triangular_solve(swap_last_axes(x), swap_last_axes(y), not upper))


def _gram(x: np.ndarray, upper: bool) -> np.ndarray:
    lower = np.tril(x.conj().swapaxes(-2, -1) if upper else x)
    return lower @ lower.conj().swapaxes(-2, -1)


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    samples=[
        Sample(factors(3, 3), (2, 3, 2)),
        Sample(factors(2, 3, 3), (3, 1), upper=True),
        Sample((0, 0), (0, 2)),
    ],
    reference=lambda factor, y, upper=False: numpy_versions.solve(_gram(factor, upper), y),
)
def cholesky_solve(factor: Operand, y: Operand, *, upper: bool = False) -> Operand:
    squares(factor._spec)
    lower = adjoint(factor) if upper else factor
    halfway = through_columns(triangular_solve, lower, y, False)
    return through_columns(triangular_solve, adjoint(lower), halfway, True)


def identity_like(x: Operand) -> Operand:
    return broadcast_to(convert(on_diagonal(x), x.dtype), x.dims)


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    normalize=squares,
    samples=[Sample(factors(3, 3)), Sample(factors(2, 2, 2), upper=True), Sample((0, 0))],
    reference=lambda factor, upper=False: np.linalg.inv(_gram(factor, upper)),
)
def cholesky_inverse(factor: Operand, *, upper: bool = False) -> Operand:
    return cholesky_solve(factor, identity_like(factor), upper)


def _where_matrices(xp: Any, chosen: Array, x: Any, y: Any) -> Array:
    return xp.where(xp.asarray(chosen)[..., None, None], x, y)


@primitive(
    dtypes=dtypes.INEXACT,
    normalize=squares,
    gradient=with_adjoints(
        lambda g, out, x, *, strict: -matmul(matmul(adjoint(out), g), adjoint(out))
    ),
    samples=[*SQUARES, Sample((2, 2), strict=False)],
    reference=lambda x, strict=True: np.linalg.pinv(x),
)
def inverse(xp: Any, x: Array, *, strict: bool = True) -> Array:
    """Unless `strict`, a singular matrix is no error, and its inverse is infinite."""
    try:
        return linalg(xp, "inv", x, failure=_SINGULAR)
    except ValueError:
        if strict:
            raise
    singular = linalg(xp, "slogdet", x)[0] == 0
    regular = _where_matrices(xp, singular, xp.eye(x.shape[-1], dtype=x.dtype), x)
    return _where_matrices(xp, singular, math.inf, linalg(xp, "inv", regular))


@with_adjoints
def _slogdet_gradient(g: Any, out: Any, x: Operand) -> Operand:
    weight = g[1] + 1j * imag(conjugated(out[0]) * g[0]) if x.dtype.kind == "c" else g[1]
    return weight[..., None, None] * adjoint(inverse(x, strict=False))


@primitive(
    dtypes=dtypes.INEXACT,
    normalize=squares,
    rule=lambda x: (x.like(x.shape[:-2]), x.like(x.shape[:-2], real_of(x.dtype))),
    gradient=_slogdet_gradient,
    samples=SQUARES,
    reference=lambda x: (numpy_versions.sign(np.linalg.det(x)), np.log(np.abs(np.linalg.det(x)))),
)
def slogdet(xp: Any, x: Array) -> tuple[Array, Array]:
    sign, size = linalg(xp, "slogdet", x)
    return xp.where(xp.isnan(size), size, sign), size


@primitive(
    dtypes=dtypes.INEXACT,
    normalize=squares,
    rule=lambda x: x.like(x.shape[:-2]),
    gradient=with_adjoints(lambda g, out, x: g[..., None, None] * adjoint(adjugate(x))),
    samples=SQUARES,
    reference=lambda x: np.linalg.eigvals(x).prod(-1),
)
def det(xp: Any, x: Array) -> Array:
    return linalg(xp, "det", x)


@with_adjoints
def _adjugate_gradient(g: Operand, out: Operand, x: Operand) -> Operand:
    inverted, out = adjoint(inverse(x, strict=False)), adjoint(out)
    along = sum(g * swap_last_axes(out), (-2, -1), True)
    return along * inverted - matmul(matmul(out, g), inverted)


def _products_of_others(xp: Any, values: Array) -> Array:
    ones = xp.ones_like(values[..., :1])
    before, after = (
        xp.cumprod(xp.concatenate([ones, part], -1), -1)
        for part in (values[..., :-1], values[..., :0:-1])
    )
    return before * after[..., ::-1]


@primitive(
    dtypes=dtypes.INEXACT,
    normalize=squares,
    gradient=_adjugate_gradient,
    samples=SQUARES,
    reference=lambda x: np.linalg.det(x)[..., None, None] * np.linalg.pinv(x),
)
def adjugate(xp: Any, x: Array) -> Array:
    """The determinant times the inverse, which a singular matrix has too."""
    call = functools.partial(linalg, xp)
    determinant = xp.asarray(call("det", x))
    if (determinant != 0).all():
        return determinant[..., None, None] * call("inv", x)
    finite = xp.isfinite(x).all((-2, -1))
    u, values, vh = call("svd", _where_matrices(xp, finite, x, 0))
    weights = xp.asarray(call("det", u @ vh))[..., None] * _products_of_others(xp, values)
    product = (u * weights.conj()[..., None, :]) @ vh
    return _where_matrices(xp, finite, product.conj().swapaxes(-2, -1), math.nan)
