"""How large, how spread out and how close values are."""

import math
from typing import Any

import numpy as np

from ...devices import Array, dtypes, numpy_versions
from ...devices.errors import invalid_type
from ..core.promotion import Promotion, promote_types
from ..core.samples import Input, Sample, binary, reductions
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..shape.movement import WHOLE, slice
from .arithmetic import abs, maximum, minimum, power
from .conversion import convert, detach, supplant
from .logic import isfinite, isnan, where
from .reduction import Axes, as_inexact, max, min, normalize_axes, normalize_axis, sum, var
from .transcendental import exp, log1p


def flat_at_zero(x: Operand, exponent: float) -> Operand:
    """A power whose gradient at 0 is 0, where it would be infinite."""
    return where(x == 0, 0, power(where(x == 0, 1, x), exponent))


@composite(
    dtypes=dtypes.REAL,
    widens=True,
    normalize=normalize_axes,
    samples=[*reductions()[:3], Sample((), correction=0), Sample((0, 3), axis=1)],
    reference=lambda x, axis=None, keepdim=False, correction=1: np.std(
        x, axis, ddof=correction, keepdims=keepdim
    ),
)
def std(x: Operand, *, axis: Axes = None, keepdim: bool = False, correction: float = 1) -> Operand:
    """Measured from the first element, so that equal ones give exactly 0, however a mean rounds."""
    x = as_inexact(x)
    first = slice(detach(x), tuple((0, 1, None) if n in axis else WHOLE for n in range(x.ndim)))
    return flat_at_zero(var(x - first, axis, keepdim, correction), 0.5)


def normalize_norm(x: Spec, *, p: Any, **attrs: Any) -> dict[str, Any]:
    if type(p) not in (int, float):
        raise invalid_type(f"got p {p!r}, expected a number")
    return normalize_axes(x, **attrs)


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    normalize=normalize_norm,
    amp="black",
    samples=[
        *(Sample((3, 4), p=p, axis=1) for p in (1, 3, 0.5, -1, math.inf, -math.inf)),
        Sample((2, 3, 4), axis=(0, 2), keepdim=True),
        Sample(()),
        Sample((0, 3), axis=0),
    ],
    reference=numpy_versions.vector_norm,
)
def vector_norm(x: Operand, *, p: float = 2, axis: Axes = None, keepdim: bool = False) -> Operand:
    size = x if p == 2 and x.dtype.kind == "f" else abs(x)
    if math.isinf(p):
        return (max if p > 0 else min)(size, axis, keepdim)
    if p in (0, 1):
        return sum(size if p else supplant(size, convert(size != 0, size.dtype)), axis, keepdim)
    total = sum(flat_at_zero(size, p) if 0 < p < 1 else power(size, p), axis, keepdim)
    return flat_at_zero(total, 1 / p) if p > 0 else power(total, 1 / p)


def _renorm_reference(x: np.ndarray, limit: float, p: float, axis: int) -> np.ndarray:
    parts = np.moveaxis(x, axis, 0).copy()
    for n, part in enumerate(parts):
        parts[n] *= limit / np.maximum(np.linalg.norm(np.ravel(part), p), limit)
    return np.moveaxis(parts, 0, axis)


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    normalize=lambda x, limit, **attrs: normalize_axis(x, **attrs),
    amp="black",
    samples=[
        Sample((3, 4, 2), 2.9, p=2, axis=1),
        Sample((5,), 1.0, p=3, axis=-1),
        Sample((0, 3), 1.0, p=1, axis=0),
    ],
    reference=_renorm_reference,
)
def renorm(x: Operand, limit: Operand, *, p: float, axis: int) -> Operand:
    norm = vector_norm(x, p, tuple(n for n in range(x.ndim) if n != axis), True)
    is_over = norm > limit
    return x * where(is_over, limit / where(is_over, norm, 1), 1)


def _logaddexp_gradient(g: Operand, out: Operand, x: Operand, y: Operand) -> Any:
    share = [where(a == b, 0.5, 1 / (1 + exp(b - a))) for a, b in ((x, y), (y, x))]
    return g * share[0], g * share[1]


@composite(
    dtypes=dtypes.REAL,
    widens=True,
    gradient=_logaddexp_gradient,
    samples=binary(0, 3)[:4],
    reference=np.logaddexp,
)
def logaddexp(x: Operand, y: Operand) -> Operand:
    x, y = x * 1.0, y * 1.0  # integers become floats
    return maximum(x, y) + log1p(exp(where(x == y, 0, -abs(x - y))))


@composite(
    dtypes=dtypes.ALL,
    gradient=False,
    samples=[Sample((3, 19), (19,), rtol=0.3, atol=0.4), Sample((), ()), Sample((0,), (0,))],
    reference=np.isclose,
)
def isclose(
    x: Operand, y: Operand, *, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Operand:
    wide = promote_types(promote_types(x.dtype, y.dtype), dtypes.int64)
    if wide.is_inexact:
        x, y = (convert(z, promote_types(wide, dtypes.float64)) for z in (x, y))
        distance = abs(x - y)
    else:  # unsigned, the difference of any two integers is exact
        distance = convert(maximum(x, y), dtypes.uint64) - convert(minimum(x, y), dtypes.uint64)
        distance = convert(distance, dtypes.float64)
    bound = atol + rtol * abs(convert(y, promote_types(wide, dtypes.float64)))
    close = (x == y) | (isfinite(distance) & (distance <= bound))
    return close | (isnan(x) & isnan(y)) if equal_nan else close


@primitive(
    dtypes=dtypes.ALL,
    promotion=Promotion.COMPARE,
    rule=lambda x, y: Spec((), dtypes.bool_),
    samples=[
        Sample((2, 3), (2, 3)),
        *(Sample(Input((3,), 1, 1), Input((n,), 1, 1)) for n in (1, 3)),
    ],
    reference=lambda x, y: x.tolist() == y.tolist(),
)
def equal_all(xp: Any, x: Array, y: Array) -> Array:
    return xp.asarray(xp.array_equal(x, y))
