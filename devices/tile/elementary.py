"""Elementary functions as formulas that fuse. They have NumPy's names and special values."""

import itertools
import math
import sys
from typing import Any

import numpy as np

from . import xp
from .expr import Expr, NotFusable, where

_GROWS = 80  # beyond this, exp(x) may overflow where half of it does not
_HUGE = 1e17  # beyond this, 1 is lost beside x, whose square may overflow
_LOG_OF_E = {2: math.log2(math.e), 10: math.log10(math.e)}
#: In two parts, of which the first is short enough to be multiplied exactly by an exponent.
_LOG_OF_2 = {2: (1.0, 0.0), 10: (0.301029995663157, 8.241712586023572e-13)}


def elementary(module: Any) -> Any:
    """Where a kernel finds these functions: here while it is fused, else in its array module."""
    return sys.modules[__name__] if module is xp else module


def as_double(x: Expr) -> Expr:
    """For a formula that relies on the spare precision, and so takes only float32."""
    if x.dtype != np.float32:
        raise NotFusable
    return x.astype(np.float64)


def _logarithm(x: Expr, base: int) -> Expr:
    """Of a float64. The exponent's share is exact, and so is the result at powers of the base."""
    is_regular, is_subnormal = (x > 0) & (x < np.inf), x < np.finfo(np.float64).smallest_normal
    bits = where(is_subnormal, x * 2.0**64, x).view(np.int64)
    n = (bits - int(np.sqrt(0.5).view(np.int64))) >> 52
    rest = xp.log(where(is_regular, (bits - (n << 52)).view(np.float64), x)) * _LOG_OF_E[base]
    n = where(is_subnormal, n - 64, n).astype(np.int32).astype(np.float64)
    high, low = _LOG_OF_2[base]
    return n * high + (n * low + rest)


def log2(x: Expr) -> Expr:
    return _logarithm(x, 2) if x.dtype == np.float64 else xp.log2(x)


def log10(x: Expr) -> Expr:
    return _logarithm(x, 10) if x.dtype == np.float64 else xp.log10(x)


def arctan2(y: Expr, x: Expr) -> Expr:
    """For float64: the angle in float32, plus what is left after turning back by it."""
    if y.dtype != np.float64:
        return xp.arctan2(y, x)
    size = xp.maximum(abs(x), abs(y))
    x = where(xp.isinf(x) | (size == 0), xp.copysign(xp.ones_like(x), x), x / size)
    y = where(xp.isinf(y) | (size == 0), xp.copysign(xp.sign(y), y), y / size)
    angle = xp.arctan2(y.astype(np.float32), x.astype(np.float32)).astype(np.float64)
    sine, cosine = xp.sin(angle), xp.cos(angle)
    return xp.copysign(angle + (y * cosine - x * sine) / (x * cosine + y * sine), y)


def arctan(x: Expr) -> Expr:
    return arctan2(x, xp.ones_like(x))


def arcsin(x: Expr) -> Expr:
    return arctan2(x, xp.sqrt((1 - x) * (1 + x)))


def arccos(x: Expr) -> Expr:
    return arctan2(xp.sqrt((1 - x) * (1 + x)), x)


def sinh(x: Expr) -> Expr:
    size = abs(x)
    t = xp.expm1(where(size > _GROWS, size * 0.5, size))
    return xp.copysign(where(size > _GROWS, 0.5 * t * t, 0.5 * (t + t / (t + 1))), x)


def cosh(x: Expr) -> Expr:
    size = abs(x)
    t = xp.exp(where(size > _GROWS, size * 0.5, size))
    return where(size > _GROWS, 0.5 * t * t, 0.5 * t + 0.5 / t)


def _log_of_growth(x: Expr, excess: Expr) -> Expr:
    """log(1 + excess), which is log(2x) for a huge x."""
    logarithm = xp.log1p(where(x > _HUGE, x, excess))
    return where(x > _HUGE, logarithm + math.log(2), logarithm)


def arcsinh(x: Expr) -> Expr:
    return xp.copysign(_log_of_growth(abs(x), abs(x) + x * x / (1 + xp.sqrt(1 + x * x))), x)


def arccosh(x: Expr) -> Expr:
    return where(x < 1, np.nan, _log_of_growth(x, x - 1 + xp.sqrt((x - 1) * (x + 1))))


def arctanh(x: Expr) -> Expr:
    return xp.copysign(0.5 * xp.log1p(2 * abs(x) / (1 - abs(x))), x)


def hypot(x: Expr, y: Expr) -> Expr:
    size, reach = xp.maximum(abs(x), abs(y)), 2.0 ** (np.finfo(x.dtype).maxexp * 3 // 8)

    def scaled(value: Expr, shrink: float) -> Expr:
        one = xp.ones_like(value)
        return value * where(size > reach, shrink, where(size < 1 / reach, 1 / shrink, one))

    a, b = scaled(x, reach**-2), scaled(y, reach**-2)
    return where(xp.isinf(x) | xp.isinf(y), np.inf, scaled(xp.sqrt(a * a + b * b), reach**2))


def _halves(x: Expr) -> tuple[Expr, Expr]:
    """Two parts of a float64 that are short enough to be multiplied exactly."""
    high = ((x.view(np.int64) + (1 << 26)) & -(1 << 27)).view(np.float64)
    return high, x - high


def _floor_of_doubles(x: Expr, y: Expr) -> Expr:
    """Where x / y has rounded up to a whole number, the exact remainder shows it."""
    quotient = x / y
    room = where(abs(x) > 1e300, 0.25, xp.ones_like(x))
    rest = x * room
    for digits, part in itertools.product(_halves(quotient), _halves(y * room)):
        rest = rest - digits * part
    rest, whole = where(quotient == 0, x, rest), xp.floor(quotient)
    is_above = (whole == quotient) & (abs(whole) < 2.0**53) & (rest * xp.sign(y) < 0)
    return where(is_above, whole - 1, whole)


def floor_divide(x: Expr, y: Expr) -> Expr:
    if x.dtype == np.float64:
        quotient = _floor_of_doubles(x, y)
    else:
        quotient = xp.floor(as_double(x) / as_double(y)).astype(x.dtype)
        quotient = where(xp.isinf(y) & (x * y < 0), -1, quotient)
    return where(xp.isinf(x) & (y != 0), np.nan, quotient)


def _rest_of_singles(x: Expr, y: Expr) -> Expr:
    """By long division: a digit of 29 bits times a float32 fits in a float64."""
    rest, divisor = as_double(x), as_double(y)
    inverse = 1 / divisor
    for _ in range(10):  # each takes 28 bits off a quotient that has at most 277
        digit = (xp.rint(rest * inverse).view(np.int64) & -(1 << 24)).view(np.float64)
        rest = rest - digit * divisor
    return rest.astype(x.dtype)


def _mantissa_and_exponent(x: Expr) -> tuple[Expr, Expr]:
    """Return a whole number of 53 bits, as a float64, and its power of 2 plus 1075."""
    is_subnormal = abs(x) < np.finfo(np.float64).smallest_normal
    bits = abs(where(is_subnormal, x * 2.0**64, x)).view(np.int64)
    mantissa = ((bits & ((1 << 52) - 1)) | (1075 << 52)).view(np.float64)
    return mantissa, (bits >> 52) - where(is_subnormal, 64, 0)


def _power_of_two(exponent: Expr) -> Expr:
    return ((exponent + 1023) << 52).view(np.float64)


def _rest_of_doubles(x: Expr, y: Expr) -> Expr:
    """The mantissa of x times 2 ** gap, modulo that of y. The power is found by squaring."""
    (top, high), (bottom, low) = _mantissa_and_exponent(x), _mantissa_and_exponent(y)
    gap, inverse = xp.maximum(high - low, 0), 1 / bottom

    def wrapping(whole: Expr) -> Expr:
        return whole.astype(np.int64).view(np.uint64)

    def product(a: Expr, b: Expr) -> Expr:
        """Floats guess the quotient, and the low 64 bits of integers give the exact rest."""
        rest, guess = wrapping(a) * wrapping(b), a * b
        for _ in range(2):
            rest = rest - wrapping(xp.rint(guess * inverse)) * wrapping(bottom)
            guess = rest.view(np.int64).astype(np.float64)
        return guess

    power = product(_power_of_two(gap >> 6), _power_of_two((gap >> 5) - (gap >> 6)))
    for bit in reversed(range(5)):
        power = product(power, where((gap & (1 << bit)) != 0, power + power, power))
    half = (low - 1075) >> 1  # two factors reach the subnormal numbers
    rest = product(power, xp.copysign(top, x)) * _power_of_two(half)
    rest = where(abs(x) < abs(y), x, rest * _power_of_two(low - 1075 - half))
    return where(xp.isfinite(x) & (abs(y) > 0), rest, np.nan)


def remainder(x: Expr, y: Expr) -> Expr:
    """It is exact until y is added to a rest of the other sign."""
    rest = _rest_of_doubles(x, y) if x.dtype == np.float64 else _rest_of_singles(x, y)
    rest = where(xp.isinf(y) & xp.isfinite(x), x, rest)
    return xp.copysign(where((rest != 0) & ((rest < 0) ^ (y < 0)), rest + y, rest), y)
