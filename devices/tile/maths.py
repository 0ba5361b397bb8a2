"""Transcendental functions from arithmetic and bit operations, so that they vectorise.

Each is within a few units in the last place over the whole range, subnormal numbers included.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from . import xp
from .expr import Expr, fma, where

# ln 2 = high + low, where the high part is short enough to be multiplied exactly by an exponent.
_LN2_HIGH, _LN2_LOW = 0.693145751953125, 1.4286068203094173e-06

# Least-squares fits of the relative error at Chebyshev points, lowest power first:
# (exp(x) - 1 - x) / (x * x), for |x| <= ln(2) / 2,
_EXP = (0.49999997, 0.16666542, 0.041667596, 0.008366679, 0.0013858156)
# erf(x) / x in powers of x * x for |x| <= 1,
_ERF = (1.1283791, -0.3761232, 0.112801306, -0.02670995, 0.0049160235, -0.0005625396)
# and erfc(x) * exp(x * x) / t in powers of t - 1/2, where t = 2 / (2 + x), for 0 <= x <= 10.1.
_ERFC = (
    *(0.51079136, 0.68716085, 0.55893916, 0.1457496, -0.17187083),
    *(-0.103145875, 0.095472634, 0.049029805, -0.06013317),
)
# (atan(x) / x - 1) / (x * x) in powers of x * x, for |x| <= 1.
_ATAN = (
    *(-0.33333278, 0.19996579, -0.1423308, 0.10749865),
    *(-0.07725602, 0.045203183, -0.017562538, 0.0032126922),
)

# Pi / 2 in three parts, of which two are short enough to be multiplied exactly by a count of turns.
_HALF_PI = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21)
#: Beyond these sizes a formula here does not hold, and a back end calls the system's function.
LIMITS = {"sin": 2.0**20, "cos": 2.0**20}


def _polynomial(x: Expr, coefficients: Sequence[float]) -> Expr:
    result = xp.full_like(x, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = fma(result, x, coefficient)
    return result


def _bits(x: Expr) -> Expr:
    return x.view(f"i{x.dtype.itemsize}")


def _power_of_two(biased: Expr, dtype: np.dtype) -> Expr:
    """From an integer whose low bits are the exponent as it is stored."""
    return (biased << np.finfo(dtype).nmant).view(dtype)


def _split_exponential(x: Expr, bias: int) -> tuple[Expr, Expr]:
    """An integer that has n + bias in its low bits, and a small q: exp(x) = 2 ** n * (1 + q)."""
    rounder = xp.full_like(x, 1.5 * 2.0 ** np.finfo(x.dtype).nmant + bias)
    shifted = fma(x, math.log2(math.e), rounder)  # which has no bits left for a fraction
    n = shifted - rounder
    r = fma(n, -_LN2_LOW, fma(n, -_LN2_HIGH, x))
    terms = _EXP if x.dtype.itemsize == 4 else [1 / math.factorial(k) for k in range(2, 14)]
    return _bits(shifted), fma(r * r, _polynomial(r, terms), r)


def _short_of_overflow(x: Expr) -> Expr:
    limit = (np.finfo(x.dtype).maxexp + 1) * math.log(2)
    return where(x > limit, limit, x)


def exp(x: Expr) -> Expr:
    info = np.finfo(x.dtype)
    vanishes = x < (info.minexp - info.nmant - 1) * math.log(2)
    n, q = _split_exponential(where(vanishes, 0, _short_of_overflow(x)), 2 * (info.maxexp - 1))
    half = n >> 1  # two factors reach the subnormal numbers and infinity
    scale = _power_of_two(half, x.dtype)
    return fma(q, scale, scale) * where(vanishes, 0, _power_of_two(n - half, x.dtype))


def expm1(x: Expr) -> Expr:
    n, q = _split_exponential(
        _short_of_overflow(where(x < -40, -40, x)), np.finfo(x.dtype).maxexp - 3
    )
    quarter = _power_of_two(n, x.dtype)  # 2 ** n itself may overflow
    return where(abs(x) < 1e-20, x, fma(quarter, q, quarter - 0.25) * 4)


def tanh(x: Expr) -> Expr:
    size = abs(x)
    n, q = _split_exponential(2 * where(size > 20, 20, size), np.finfo(x.dtype).maxexp - 1)
    scale = _power_of_two(n, x.dtype)
    growth = fma(scale, q, scale - 1)
    return xp.copysign(growth / (growth + 2), x)


def log(x: Expr) -> Expr:
    info = np.finfo(x.dtype)
    subnormal = x < info.smallest_normal
    bits = _bits(where(subnormal, x * 2.0**info.bits, x))
    # x = 2 ** n * (1 + f), with 1 + f between the square roots of 1/2 and 2
    n = (bits - _bits(xp.full_like(x, math.sqrt(0.5)))) >> info.nmant
    f = (bits - (n << info.nmant)).view(x.dtype) - 1
    n = n.astype(np.int32).astype(x.dtype) - where(subnormal, xp.full_like(x, info.bits), 0)
    # log(1 + f) = 2 atanh(s) = 2s + s * tail, and 2s = f - s * f
    s = f / (f + 2)
    tail = s * s * _polynomial(s * s, [2 / k for k in range(3, 11 if info.bits == 32 else 23, 2)])
    result = fma(n, _LN2_HIGH, fma(n, _LN2_LOW, fma(s, tail - f, f)))
    outside = where(x == 0, -np.inf, where(x < 0, np.nan, x))
    return where((x > 0) & (x < np.inf), result, outside)


def log1p(x: Expr) -> Expr:
    rounded = x + 1
    lost = where((rounded > 0) & (rounded < np.inf), (x - (rounded - 1)) / rounded, 0)
    return where(rounded == 1, x, log(rounded) + lost)


def _erfc_of_size(x: Expr) -> Expr:
    """Its last factor is the derivative's too, so a kernel that has both computes it once."""
    size = where(abs(x) > 10.1, 10.1, abs(x))
    t = 2 / (size + 2)
    high = (_bits(size) & -4096).view(x.dtype)  # few enough bits to be squared exactly
    excess = fma(high - size, high + size, fma(-high, high, size * size))  # of the rounded square
    return fma(t, excess, t) * _polynomial(t - 0.5, _ERFC) * exp(-(x * x))


def erf(x: Expr) -> Expr:
    return where(abs(x) < 1, x * _polynomial(x * x, _ERF), xp.copysign(1 - _erfc_of_size(x), x))


def erfc(x: Expr) -> Expr:
    tail = _erfc_of_size(x)
    return where(x < 0, 2 - tail, tail)


def _sine(x: Expr, quarters: int) -> Expr:
    """The sine of x plus some quarter turns."""
    r = x.astype(np.float64)
    shifted = fma(r, 2 / math.pi, 1.5 * 2.0**52)
    n = shifted - 1.5 * 2.0**52
    for part in _HALF_PI:
        r = fma(n, -part, r)
    r, quadrant = r.astype(x.dtype), _bits(shifted).astype(f"i{x.dtype.itemsize}") + quarters
    terms = range(1, 5 if x.dtype.itemsize == 4 else 9)
    odd = _polynomial(r * r, [(-1) ** k / math.factorial(2 * k + 1) for k in terms])
    even = _polynomial(r * r, [1, *((-1) ** k / math.factorial(2 * k) for k in terms)])
    result = where((quadrant & 1) == 1, even, fma(r * r * r, odd, r))
    return where((quadrant & 2) == 2, -result, result)


def sin(x: Expr) -> Expr:
    return where(x == 0, x, _sine(x, 0))


def cos(x: Expr) -> Expr:
    return _sine(x, 1)


def atan2(y: Expr, x: Expr) -> Expr:
    is_steep = abs(y) > abs(x)
    low, high = where(is_steep, abs(x), abs(y)), where(is_steep, abs(y), abs(x))
    t = where(low == high, (low > 0).astype(x.dtype), low / high)
    angle = fma(t * t * t, _polynomial(t * t, _ATAN), t)
    angle = where(is_steep, math.pi / 2 - angle, angle)
    return xp.copysign(where(_bits(x) < 0, math.pi - angle, angle), y)


def pow(x: Expr, y: Expr) -> Expr:
    """For float32, through float64."""
    size = exp(y.astype(np.float64) * log(abs(x).astype(np.float64))).astype(x.dtype)
    is_whole = xp.trunc(y) == y
    is_odd = is_whole & (xp.trunc(y * 0.5) != y * 0.5)
    result = where((x < 0) & (x > -np.inf) & ~is_whole, np.nan, size)
    is_one = (y == 0) | (x == 1) | ((x == -1) & xp.isinf(y))
    return where(is_one, 1, where(is_odd, xp.copysign(result, x), result))


FUNCTIONS: dict[str, Callable[..., Expr]] = {
    function.__name__: function
    for function in (exp, expm1, tanh, log, log1p, erf, erfc, sin, cos, atan2, pow)
}
