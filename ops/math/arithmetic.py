"""Elementwise arithmetic."""

import cmath
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument
from ...devices.portable import refuse
from ...devices.tile.elementary import elementary
from ..core.promotion import Promotion, real_of
from ..core.samples import Input, Sample, at_each, binary, unary
from ..core.table import Op, Operand, composite, elementwise, primitive
from .conversion import conj, convert, copy
from .logic import isfinite, isnan, where

add = elementwise(
    "add",
    "add",
    dtypes=dtypes.ALL,
    gradient=lambda g, out, x, y: (g, g),
    samples=binary(),
    reference=at_each(operator.add),
)
subtract = elementwise(
    "subtract",
    "subtract",
    dtypes=dtypes.NUMBER,
    gradient=lambda g, out, x, y: (g, -g),
    samples=binary(),
    reference=at_each(operator.sub),
)
multiply = elementwise(
    "multiply",
    "multiply",
    dtypes=dtypes.ALL,
    gradient=lambda g, out, x, y: (g * y, g * x),
    samples=binary(),
    reference=at_each(operator.mul),
)
divide = elementwise(
    "divide",
    "divide",
    promotion=Promotion.FLOAT,
    dtypes=dtypes.ALL,
    gradient=lambda g, out, x, y: (g / y, -g * (x / y) / y),
    samples=binary(right=(1, 3)),
    reference=at_each(operator.truediv),
)
negative = elementwise(
    "negative",
    "negative",
    dtypes=dtypes.NUMBER,
    gradient=lambda g, out, x: -g,
    samples=unary(),
    reference=at_each(operator.neg),
)


def _divisor(xp: Any, op: str, y: Array) -> Array:
    if y.dtype.kind != "f":
        refuse(xp, op, y == 0, y, invalid_argument, "got an integer division by zero")
    return y


floor_divide = elementwise(
    "floor_divide",
    lambda xp, x, y: elementary(xp).floor_divide(x, _divisor(xp, "floor_divide", y)),
    dtypes=dtypes.REAL,
    gradient=False,
    samples=binary(-9, 9, right=(1, 4)),
    reference=at_each(operator.floordiv),
)


def _remainder_reference(x: Any, y: Any) -> Any:
    return x - y * np.round(x / y) if np.iscomplexobj(x + y) else np.mod(x, y)


@primitive(
    elementwise=True,
    dtypes=dtypes.NUMBER,
    gradient=lambda g, out, x, y: (
        g,
        -g * ((x - out) / y if out.dtype.kind == "c" else floor_divide(x, y)),
    ),
    samples=binary(-9, 9, right=(1, 4)),
    reference=_remainder_reference,
)
def remainder(xp: Any, x: Array, y: Array) -> Array:
    """For complex numbers, it is what the nearest multiple by a Gaussian integer leaves."""
    if x.dtype.kind == "c":
        return x - y * xp.rint(x / y)
    return elementary(xp).remainder(x, _divisor(xp, "remainder", y))


@composite(
    dtypes=dtypes.REAL,
    widens=True,
    gradient=False,
    samples=binary(-9, 9, right=(1, 4)),
    reference=at_each(lambda x, y: math.trunc(x / y)),
)
def trunc_divide(x: Operand, y: Operand) -> Operand:
    if x.dtype.is_inexact or y.dtype.is_inexact:
        return trunc(x / y)
    below = floor_divide(x, y)
    return where(((x < 0) ^ (y < 0)) & (below * y != x), below + 1, below)


def _pow_gradient(g: Operand, out: Operand, x: Operand, y: Operand) -> tuple[Operand, Operand]:
    from .transcendental import log

    x, y = convert(x, g.dtype), convert(y, g.dtype)
    # x ** 0 is flat in x, and a power of 0 or infinity that is finite is flat in y.
    by_base = y * pow(where((y == 0) & ~isfinite(1 / x), 1, x), y - 1)
    result = pow(x, y)
    return g * by_base, g * result * log(where((result == 0) | ((x == 0) & (y == 0)), 1, x))


@primitive(
    elementwise=True,
    dtypes=dtypes.NUMBER,
    gradient=_pow_gradient,
    amp="black",
    samples=binary(1, 3, right=(0, 3)),
    reference=at_each(operator.pow),
)
def pow(xp: Any, x: Array, y: Array) -> Array:
    if x.dtype.kind != "i":
        return xp.power(x, y)
    # A negative power of an integer is truncated, which leaves only those of 1 and -1.
    return xp.where((y < 0) & (xp.abs(x) != 1), 0, xp.power(x, xp.where(y < 0, y & 1, y)))


def _analytic(
    name: str, kernel: Any, gradient: Callable[..., Any], reference: Any, amp: str | None = None
) -> Op:
    return elementwise(
        name,
        kernel,
        amp=amp,
        promotion=Promotion.FLOAT,
        dtypes=dtypes.NUMBER,
        gradient=gradient,
        samples=unary(1, 4),
        reference=at_each(reference),
    )


sqrt = _analytic("sqrt", "sqrt", lambda g, out, x: g / (2 * out), cmath.sqrt)
rsqrt = _analytic(
    "rsqrt",
    lambda xp, x: 1 / xp.sqrt(x),
    lambda g, out, x: -0.5 * g * (out * out * out),
    lambda x: x**-0.5,
    amp="black",
)
reciprocal = _analytic(
    "reciprocal",
    lambda xp, x: 1 / x,
    lambda g, out, x: -g * (out * out),
    lambda x: x**-1,
    amp="black",
)
square = elementwise(
    "square",
    "square",
    dtypes=dtypes.NUMBER,
    gradient=lambda g, out, x: g * (2 * x),
    amp="black",
    samples=unary(),
    reference=at_each(lambda x: x**2),
)


@composite(
    dtypes=dtypes.NUMBER,
    widens=True,
    amp="black",
    samples=[Sample(Input((7,), 1, 3), exponent=n) for n in (1, 2, 3, 4)] + unary(exponent=2)[1:],
    reference=at_each(lambda x, exponent: x**exponent),
)
def small_power(x: Operand, *, exponent: int) -> Operand:
    """A power from 1 to 4, by multiplication."""
    result = square(x) if exponent > 1 else copy(x)
    return square(result) if exponent == 4 else result * x if exponent == 3 else result


def power(x: Operand, y: Operand) -> Operand:
    """`pow`, or a quicker op that can be fused where the exponent is a simple number."""
    if type(y) is int or (type(y) is float and getattr(x, "dtype", None) in dtypes.INEXACT):
        if y in (1, 2, 3, 4) and getattr(x, "dtype", None) in dtypes.NUMBER:
            return small_power(x, int(y))
        if y in (0.5, -0.5):
            return sqrt(x) if y > 0 else rsqrt(x)
    return pow(x, y)


sign = elementwise(
    "sign",
    "sign",
    dtypes=dtypes.REAL,
    gradient=lambda g, out, x: None,
    samples=unary(),
    reference=at_each(lambda x: (x > 0) - (x < 0)),
)


def _abs_gradient(g: Operand, out: Operand, x: Operand) -> Operand:
    return g * conj(x) / where(out == 0, 1, out) if x.dtype.kind == "c" else g * sign(x)


abs = elementwise(
    "abs",
    "absolute",
    dtypes=dtypes.ALL,
    rule=lambda x: x.like(dtype=real_of(x.dtype)),
    gradient=_abs_gradient,
    samples=unary(),
    reference=at_each(operator.abs),
)


def _rounding(name: str, function: str, reference: Callable[[float], int]) -> Op:
    return elementwise(
        name,
        lambda xp, x: getattr(xp, function)(x) if x.dtype.kind == "f" else x.astype(x.dtype),
        dtypes=dtypes.REAL,
        gradient=lambda g, out, x: None,
        samples=unary(-9, 9),
        reference=at_each(reference),
    )


floor = _rounding("floor", "floor", math.floor)
ceil = _rounding("ceil", "ceil", math.ceil)
trunc = _rounding("trunc", "trunc", math.trunc)
round = _rounding("round", "rint", lambda x: x.__round__())


def _extreme(name: str, beats: Callable[[Any, Any], Any], reference: Any) -> Op:
    def gradient(g: Operand, out: Operand, x: Operand, y: Operand) -> tuple[Operand, Operand]:
        share = where(x == y, g / 2, g)
        return where(beats(y, x), 0, share), where(beats(x, y), 0, share)

    return elementwise(
        name,
        name,
        dtypes=dtypes.ORDERED,
        gradient=gradient,
        samples=binary(),
        reference=at_each(reference),
    )


maximum = _extreme("maximum", operator.gt, max)
minimum = _extreme("minimum", operator.lt, min)


@composite(
    dtypes=dtypes.REAL,
    samples=[
        Sample((3, 19), 0, 1),
        Sample((), None, 1),
        Sample((2, 0), 0, None),
        Sample((5,), (), 3),
    ],
    reference=at_each(
        lambda x, low, high: min(max(x, x if low is None else low), high or math.inf)
    ),
)
def clip(x: Operand, low: Operand = None, high: Operand = None) -> Operand:
    """Limit values to a range. At a bound itself, the gradient goes to `x`."""
    if low is not None:
        x = where((x >= low) | isnan(x), x, low)
    return x if high is None else where((x <= high) | isnan(x), x, high)


@composite(
    dtypes=dtypes.NUMBER,
    widens=True,
    samples=[Sample((3, 19), 2, 1), Sample((), 3, 2, bias_after_scale=False), Sample((0,), 1, 0)],
    reference=lambda x, factor, bias, bias_after_scale=True: (
        x * factor + bias * (1 if bias_after_scale else factor)
    ),
)
def scale(x: Operand, factor: Operand, bias: Operand, *, bias_after_scale: bool = True) -> Operand:
    return x * factor + bias if bias_after_scale else (x + bias) * factor
