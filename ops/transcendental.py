"""Exponentials, logarithms, trigonometry and the error function."""

import cmath
import math
from collections.abc import Callable
from typing import Any

from ..devices import Array, dtypes, special
from .arithmetic import rsqrt
from .promotion import Promotion
from .samples import at_each, binary, unary
from .table import Op, Operand, elementwise


def _function(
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


_POSITIVE, _UNIT = (0.6, 4), (-0.45, 0.45)

exp = _function("exp", lambda x, out: out, amp="black")
expm1 = _function("expm1", lambda x, out: exp(x), reference=lambda x: cmath.exp(x) - 1, amp="black")
log = _function("log", lambda x, out: 1 / x, domain=_POSITIVE, amp="black")
log1p = _function(
    "log1p", lambda x, out: 1 / (1 + x), None, lambda x: cmath.log(1 + x), _POSITIVE, amp="black"
)
log2 = _function(
    "log2",
    lambda x, out: 1 / math.log(2) / x,
    None,
    lambda x: cmath.log(x, 2),
    _POSITIVE,
    amp="black",
)
log10 = _function("log10", lambda x, out: 1 / math.log(10) / x, domain=_POSITIVE, amp="black")

sin = _function("sin", lambda x, out: cos(x))
cos = _function("cos", lambda x, out: -sin(x))
tan = _function("tan", lambda x, out: 1 + out * out, domain=(-1, 1), amp="black")
asin = _function("asin", lambda x, out: rsqrt(1 - x * x), "arcsin", domain=_UNIT, amp="black")
acos = _function("acos", lambda x, out: -rsqrt(1 - x * x), "arccos", domain=_UNIT, amp="black")
atan = _function("atan", lambda x, out: 1 / (1 + x * x), "arctan", domain=_UNIT)
sinh = _function("sinh", lambda x, out: cosh(x), amp="black")
cosh = _function("cosh", lambda x, out: sinh(x), amp="black")
tanh = _function("tanh", lambda x, out: 1 - out * out, domain=(-1, 1))


def _sigmoid(xp: Any, x: Array) -> Array:
    return 1 / (1 + xp.exp(-x))


sigmoid = _function(
    "sigmoid", lambda x, out: out * (1 - out), _sigmoid, lambda x: (1 + cmath.tanh(x / 2)) / 2
)


def _bell(x: Operand) -> Operand:
    return 2 / math.sqrt(math.pi) * exp(-(x * x))


erf = _function(
    "erf", lambda x, out: _bell(x), lambda xp, x: special(xp).erf(x), math.erf, dtypes=dtypes.REAL
)
erfc = _function(
    "erfc",
    lambda x, out: -_bell(x),
    lambda xp, x: special(xp).erfc(x),
    math.erfc,
    dtypes=dtypes.REAL,
)

atan2 = elementwise(
    "atan2",
    "arctan2",
    promotion=Promotion.FLOAT,
    dtypes=dtypes.REAL,
    gradient=lambda g, out, x, y: (g * y / (x * x + y * y), -g * x / (x * x + y * y)),
    samples=binary(right=(1, 3)),
    reference=at_each(math.atan2),
)
