"""Special functions as formulas that fuse. They have SciPy's names and special values."""

import functools
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..portable import special as library
from . import xp
from .elementary import as_double
from .expr import Expr, fma, where

#: B2, B4, ..., B16
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
_SHIFT = 8  # from here on, the asymptotic series of the gamma family are accurate enough


def special(module: Any) -> Any:
    """Where a kernel finds these functions: here while it is fused, else in its library."""
    return sys.modules[__name__] if module is xp else library(module)


def polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    """Lowest power first, of an expression, an array or a tensor."""
    return functools.reduce(lambda total, c: total * x + c, reversed(coefficients))


def _bernoulli_series(inverse: Expr, weight: Callable[[int], float]) -> Expr:
    """The sum of B(n) * weight(n) * inverse ** (n - 2) over even n."""
    return polynomial(inverse * inverse, [b * weight(2 * k) for k, b in enumerate(_BERNOULLI, 1)])


def _sin_pi(r: Expr) -> Expr:
    """For r between -1/2 and 1/2."""
    taylor = [(-1) ** (n // 2) * math.pi**n / math.factorial(n) for n in range(1, 21, 2)]
    return r * polynomial(r * r, taylor)


def cot_pi(module: Any, x: Any) -> Any:
    """cot(pi * x), which is exactly 0 or infinite where it should be."""
    r = x - module.rint(x)
    sin_pi = _sin_pi if module is xp else lambda r: module.sin(math.pi * r)
    return sin_pi(0.5 - abs(r)) / sin_pi(r)


def gammaln(x: Expr) -> Expr:
    """Stirling's series, reached by the recurrence, and reflected for a negative x."""
    z = abs(as_double(x))
    rising = where(z < _SHIFT, math.prod(z + k for k in range(_SHIFT)), 1)
    w = where(z < _SHIFT, z + _SHIFT, z)
    inverse = 1 / w
    series = inverse * _bernoulli_series(inverse, lambda n: 1 / (n * (n - 1)))
    stirling = (w - 0.5) * xp.log(w) - w + (math.log(math.tau) / 2 + series)
    reflected = math.pi * rising / abs(z * _sin_pi(z - xp.rint(z)))
    result = (stirling - xp.log(where(x < 0, reflected, rising))).astype(x.dtype)
    result = where((x == 1) | (x == 2), 0, where(x < 0, -result, result))
    return where(xp.isinf(x), np.inf, result)


def psi(x: Expr) -> Expr:
    wide = as_double(x)
    z = where(x < 0, 1 - wide, wide)
    rising, slope = z, xp.ones_like(z)  # slope / rising is the sum of 1 / (z + k)
    for k in range(1, _SHIFT):
        rising, slope = rising * (z + k), slope * (z + k) + rising
    w = where(z < _SHIFT, z + _SHIFT, z)
    inverse = 1 / w
    result = xp.log(w) - inverse * (0.5 + inverse * _bernoulli_series(inverse, lambda n: 1 / n))
    result = result - where(z < _SHIFT, slope / rising, 0)
    result = where(x < 0, result - math.pi * cot_pi(xp, wide), result).astype(x.dtype)
    return where((x < 0) & (x == xp.rint(x)), np.nan, result)


def _power(x: Expr, n: int) -> Expr:
    if n == 1:
        return x
    return _power(x * x, n // 2) * x if n % 2 else _power(x * x, n // 2)


def zeta(s: int, x: Expr) -> Expr:
    """The sum of (x + k) ** -s for a positive float64 x: ten terms, then Euler and Maclaurin's."""
    inverse = 1 / (x + 10)
    series = _bernoulli_series(inverse, lambda n: math.comb(s + n - 2, n - 1) / n)
    total = _power(inverse, s - 1) * (1 / (s - 1) + inverse * (0.5 + inverse * series))
    return sum((_power(1 / (x + k), s) for k in reversed(range(10))), total)


@functools.cache
def _chebyshev(function: Callable[[Any], Any], low: float, high: float, terms: int) -> list[float]:
    odd = 2 * np.arange(terms) + 1
    basis = np.cos(np.outer(np.arange(terms), odd) % (4 * terms) * (np.pi / (2 * terms)))
    values = function(low + (high - low) * (basis[1] + 1) / 2)
    mean = math.fsum(values) / terms
    return [mean, *(2 * math.fsum(row * (values - mean)) / terms for row in basis[1:])]


def _fitted(t: Expr, function: Callable[[Any], Any], low: float, high: float, terms: int) -> Expr:
    """A smooth function of NumPy arrays, as its Chebyshev series from `low` to `high`."""
    mean, *coefficients = _chebyshev(function, low, high, terms)
    u = fma(t, 2 / (high - low), (low + high) / (low - high))
    this = last = xp.zeros_like(t)
    for coefficient in reversed(coefficients):
        this, last = fma(u + u, this, coefficient - last), this
    return fma(u, this, -last) + mean


def _smooth_erfc(t: np.ndarray) -> np.ndarray:
    return library(np).erfcx(3 / t - 3) / t


def _erfc_of_size(x: Expr) -> Expr:
    """For float64. Beyond 27.3, it is less than any."""
    size = where(abs(x) > 27.3, 27.3, abs(x))
    t = 3 / (size + 3)
    high = (size.view(np.int64) & -(1 << 27)).view(np.float64)  # which is squared exactly
    excess = fma(high - size, high + size, fma(-high, high, size * size))  # of the rounded square
    return fma(t, excess, t) * _fitted(t, _smooth_erfc, 3 / 30.3, 1, 22) * xp.exp(-(size * size))


def erf(x: Expr) -> Expr:
    if x.dtype != np.float64:
        return xp.special.erf(x)
    taylor = [2 / math.sqrt(math.pi) / (math.factorial(k) * (2 * k + 1)) for k in range(18)]
    near = x * polynomial(-(x * x), taylor)
    return where(abs(x) < 1, near, xp.copysign(1 - _erfc_of_size(x), x))


def erfc(x: Expr) -> Expr:
    if x.dtype != np.float64:
        return xp.special.erfc(x)
    tail = _erfc_of_size(x)
    return where(x < 0, 2 - tail, where(x == 0, 1, tail))


def _smooth_erfinv(t: np.ndarray) -> np.ndarray:
    """t * erfinv(x) / x, where t = (6 - log(1 - x * x)) ** -0.5."""
    w = t**-2 - 6
    x = np.sqrt(-np.expm1(-w))
    inverse = np.where(x < 0.5, library(np).erfinv(x), library(np).erfcinv(np.exp(-w) / (1 + x)))
    return t * inverse / x


def erfinv(x: Expr) -> Expr:
    info = np.finfo(x.dtype)
    root = xp.sqrt(6 - xp.log((1 - x) * (1 + x)))
    low, terms = (6 - math.log(info.eps)) ** -0.5, 16 if info.bits == 32 else 38
    result = x * (root * _fitted(1 / root, _smooth_erfinv, low, 6**-0.5, terms))
    return where(abs(x) == 1, x * np.inf, result)


def _smooth_i0e(t: np.ndarray) -> np.ndarray:
    return library(np).i0e(4 / t - 4) / np.sqrt(t)


def _smooth_i1e(t: np.ndarray) -> np.ndarray:
    return library(np).i1e(4 / t - 4) / np.sqrt(t) / (1 - t)


def i0e(x: Expr) -> Expr:
    t = 4 / (abs(as_double(x)) + 4)
    return (xp.sqrt(t) * _fitted(t, _smooth_i0e, 0, 1, 22)).astype(x.dtype)


def i1e(x: Expr) -> Expr:
    wide = as_double(x)
    t = 4 / (abs(wide) + 4)
    result = wide * t * 0.25 * xp.sqrt(t) * _fitted(t, _smooth_i1e, 0, 1, 22)
    return where(xp.isinf(x), xp.copysign(0, x), result.astype(x.dtype))
