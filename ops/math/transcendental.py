"""Exponentials, logarithms, trigonometry and the error function."""

import cmath
import math
from collections.abc import Callable
from typing import Any

from ...devices import Array, dtypes
from ...devices.tile.elementary import elementary
from ...devices.tile.special import special
from ..core.promotion import Promotion
from ..core.samples import at_each, binary, unary
from ..core.table import Op, Operand, elementwise
from .arithmetic import rsqrt
from .logic import isinf, where


def analytic(
    name: str,
    derivative: Callable[[Operand, Operand], Operand],
    kernel: Callable[..., Any] | str | None = None,
    reference: Callable[[Any], Any] | None = None,
    domain: tuple[float, float] = (-2, 2),
    **facts: Any,
) -> Op:
    """An op of one operand with `derivative(x, out)`, named as in NumPy and in Python's cmath."""
    return elementwise(
        name,
        kernel or name,
        promotion=Promotion.FLOAT,
        gradient=lambda g, out, x: g * derivative(x, out),
        samples=unary(*domain),
        reference=at_each(reference or getattr(cmath, name)),
        **{"dtypes": dtypes.NUMBER, **facts},
    )


def _elementary(name: str) -> Callable[..., Array]:
    return lambda xp, x: getattr(elementary(xp), name)(x)


_POSITIVE, _UNIT = (0.6, 4), (-0.45, 0.45)

exp = analytic("exp", lambda x, out: out, amp="black")
expm1 = analytic("expm1", lambda x, out: exp(x), reference=lambda x: cmath.exp(x) - 1, amp="black")
log = analytic("log", lambda x, out: 1 / x, domain=_POSITIVE, amp="black")


def _log1p(xp: Any, x: Array) -> Array:
    if x.dtype.kind != "c":
        return xp.log1p(x)
    rounded = 1 + x  # the libraries stop at this, and so lose a small real part
    return xp.log(rounded) + xp.where(xp.abs(x) < 0.5, (x - (rounded - 1)) / rounded, 0)


log1p = analytic(
    "log1p", lambda x, out: 1 / (1 + x), _log1p, lambda x: cmath.log(1 + x), _POSITIVE, amp="black"
)
log2 = analytic(
    "log2",
    lambda x, out: 1 / math.log(2) / x,
    _elementary("log2"),
    lambda x: cmath.log(x, 2),
    _POSITIVE,
    amp="black",
)
log10 = analytic(
    "log10",
    lambda x, out: 1 / math.log(10) / x,
    _elementary("log10"),
    domain=_POSITIVE,
    amp="black",
)

sin = analytic("sin", lambda x, out: cos(x))
cos = analytic("cos", lambda x, out: -sin(x))
tan = analytic("tan", lambda x, out: 1 + out * out, domain=(-1, 1), amp="black")
asin = analytic(
    "asin",
    lambda x, out: rsqrt((1 - x) * (1 + x)),
    _elementary("arcsin"),
    domain=_UNIT,
    amp="black",
)
acos = analytic(
    "acos",
    lambda x, out: -rsqrt((1 - x) * (1 + x)),
    _elementary("arccos"),
    domain=_UNIT,
    amp="black",
)
atan = analytic("atan", lambda x, out: 1 / (1 + x * x), _elementary("arctan"), domain=_UNIT)

sinh = analytic("sinh", lambda x, out: cosh(x), _elementary("sinh"), amp="black")
cosh = analytic("cosh", lambda x, out: sinh(x), _elementary("cosh"), amp="black")
tanh = analytic("tanh", lambda x, out: 1 - out * out, domain=(-1, 1))
asinh = analytic(
    "asinh",
    lambda x, out: rsqrt(1 + x * x) if x.dtype.kind == "c" else 1 / hypot(x, 1),
    _elementary("arcsinh"),
)
acosh = analytic(
    "acosh", lambda x, out: rsqrt(x - 1) * rsqrt(x + 1), _elementary("arccosh"), domain=(1.5, 4)
)
atanh = analytic(
    "atanh",
    lambda x, out: 1 / ((1 - x) * (1 + x)),
    _elementary("arctanh"),
    domain=_UNIT,
    amp="black",
)


def _sigmoid(xp: Any, x: Array) -> Array:
    return 1 / (1 + xp.exp(-x))


sigmoid = analytic(
    "sigmoid", lambda x, out: out * (1 - out), _sigmoid, lambda x: (1 + cmath.tanh(x / 2)) / 2
)


def _bell(x: Operand) -> Operand:
    return 2 / math.sqrt(math.pi) * exp(-(x * x))


erf = analytic(
    "erf", lambda x, out: _bell(x), lambda xp, x: special(xp).erf(x), math.erf, dtypes=dtypes.REAL
)
erfc = analytic(
    "erfc",
    lambda x, out: -_bell(x),
    lambda xp, x: special(xp).erfc(x),
    math.erfc,
    dtypes=dtypes.REAL,
)


def _over(part: Operand, distance: Operand) -> Operand:
    """Flat at the origin, where a distance and an angle have no slope."""
    return part / where(distance == 0, math.inf, distance)


hypot = elementwise(
    "hypot",
    lambda xp, x, y: elementary(xp).hypot(x, y),
    promotion=Promotion.FLOAT,
    dtypes=dtypes.REAL,
    gradient=lambda g, out, x, y: (g * _over(x, out), g * _over(y, out)),
    samples=binary(),
    reference=at_each(math.hypot),
)


def _atan2_gradient(g: Operand, out: Operand, x: Operand, y: Operand) -> tuple[Operand, Operand]:
    distance = hypot(x, y)  # whose square may overflow
    by_x, by_y = (where(isinf(distance), 0, _over(_over(z, distance), distance)) for z in (y, x))
    return g * by_x, -g * by_y


atan2 = elementwise(
    "atan2",
    lambda xp, x, y: elementary(xp).arctan2(x, y),
    promotion=Promotion.FLOAT,
    dtypes=dtypes.REAL,
    gradient=_atan2_gradient,
    samples=binary(right=(1, 3)),
    reference=at_each(math.atan2),
)
