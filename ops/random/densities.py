"""Log-densities of probability distributions, which are minus infinity outside their supports."""

import functools
import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.portable import special
from ...devices.tile.special import polynomial
from ..core.promotion import common_dtype
from ..core.samples import Input, Sample
from ..core.table import Op, Operand, composite
from ..math.arithmetic import floor
from ..math.conversion import convert
from ..math.logic import isinf, where
from ..math.special import lgamma
from ..math.transcendental import log, log1p

Formula = Callable[..., Operand]

#: Of Stirling's series for lgamma, in odd powers of 1 / x. They are enough from `_LARGE` on.
_STIRLING, _LARGE = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188], 15
_POSITIVE, _CHANCE, _ANY = (0.6, 4), (0.2, 0.8), (-2, 2)


def in_float64(formula: Formula) -> Formula:
    """Compute in float64 and round once, for a formula whose terms far exceed their sum."""

    @functools.wraps(formula)
    def widened(*operands: Operand) -> Operand:
        result = formula(*(convert(x, dtypes.float64) for x in operands))
        return convert(result, common_dtype([x._spec for x in operands]))

    return widened


def supported(formula: Formula, x: Operand, outside: Operand, inside: float = 1) -> Operand:
    """`formula(x)`, or minus infinity. It is given `inside` there, so that no gradient is NaN."""
    return where(outside, -math.inf, formula(where(outside, inside, x)))


def is_not_count(x: Operand) -> Operand:
    return (x < 0) | (x > floor(x)) | isinf(x)


def _stats() -> Any:
    return importlib.import_module("scipy.stats")


def _formula(reference: Formula, *ranges: Any) -> Callable[[Formula], Op]:
    """Each range is an operand's lowest and highest value, then its dtype if it is a count."""
    shapes = ((3, 5), (5,)), ((), ()), ((0, 3), (1,))
    return composite(
        dtypes=dtypes.REAL,
        tested_dtypes=dtypes.FLOAT,
        widens=True,
        reference=reference,
        samples=[
            Sample(*(Input(pair[n > 0], *ends) for n, ends in enumerate(ranges))) for pair in shapes
        ],
    )


@_formula(lambda x, y: special(np).xlogy(x, y), _ANY, _POSITIVE)
def xlogy(x: Operand, y: Operand) -> Operand:
    """x log(y), where 0 log(0) is 0."""
    return x * log(where((x == 0) & (y == 0), 1, y))


@_formula(lambda x, y: special(np).xlog1py(x, y), _ANY, _POSITIVE)
def xlog1py(x: Operand, y: Operand) -> Operand:
    """x log(1 + y), where 0 log(0) is 0."""
    return x * log1p(where((x == 0) & (y == -1), 0, y))


@_formula(lambda a, b: special(np).betaln(a, b), _POSITIVE, (0.6, 40))
@in_float64
def log_beta(a: Operand, b: Operand) -> Operand:
    """Where one is large, the leading terms of Stirling's series are cancelled by hand."""
    small, large = where(a < b, a, b), where(a < b, b, a)
    is_large = large >= _LARGE
    x = where(is_large, large, _LARGE)
    before, after = (polynomial(1 / (z * z), _STIRLING) / z for z in (x, x + small))
    series = small * (1 - log(x + small)) - (x - 0.5) * log1p(small / x) + before - after
    return lgamma(small) + where(is_large, series, lgamma(large) - lgamma(a + b))


@_formula(lambda *x: _stats().norm.logpdf(*x), _ANY, _ANY, _POSITIVE)
def normal_log_density(x: Operand, loc: Operand, scale: Operand) -> Operand:
    z = (x - loc) / scale
    return -0.5 * z * z - log(scale) - math.log(math.tau) / 2


@_formula(
    lambda m, s, n, t: np.log(t / s) + (s**2 + (m - n) ** 2) / (2 * t**2) - 0.5,
    *(_ANY, _POSITIVE) * 2,
)
def normal_divergence(loc: Operand, scale: Operand, to_loc: Operand, to_scale: Operand) -> Operand:
    ratio, z = scale / to_scale, (loc - to_loc) / to_scale
    return 0.5 * (z * z + (ratio - 1) * (ratio + 1)) - log(ratio)


@_formula(lambda x, p: np.log(p**x * (1 - p) ** (1 - x)), _CHANCE, _CHANCE)
def bernoulli_log_mass(x: Operand, p: Operand) -> Operand:
    """Between 0 and 1, `x` is a soft label."""
    return supported(lambda x: xlogy(x, p) + xlog1py(1 - x, -p), x, (x < 0) | (x > 1))


@_formula(lambda x, a, rate: _stats().gamma.logpdf(x, a, scale=1 / rate), *[_POSITIVE] * 3)
@in_float64
def gamma_log_density(x: Operand, a: Operand, rate: Operand) -> Operand:
    constant = a * log(rate) - lgamma(a)
    return supported(lambda x: xlogy(a - 1, x) - rate * x + constant, x, (x < 0) | isinf(x))


@_formula(lambda *x: _stats().beta.logpdf(*x), _CHANCE, _POSITIVE, _POSITIVE)
@in_float64
def beta_log_density(x: Operand, a: Operand, b: Operand) -> Operand:
    def formula(x: Operand) -> Operand:
        return xlogy(a - 1, x) + xlog1py(b - 1, -x) - log_beta(a, b)

    return supported(formula, x, (x < 0) | (x > 1), 0.5)


@_formula(lambda *x: _stats().t.logpdf(*x), _ANY, _POSITIVE, _ANY, _POSITIVE)
@in_float64
def student_log_density(x: Operand, df: Operand, loc: Operand, scale: Operand) -> Operand:
    z = (x - loc) / scale
    constant = log(scale) + log(df) / 2 + log_beta(df / 2, df * 0 + 0.5)
    return -(df + 1) / 2 * log1p(z * z / df) - constant


@_formula(lambda *x: _stats().poisson.logpmf(*x), (0, 9, "int32"), _POSITIVE)
@in_float64
def poisson_log_mass(x: Operand, rate: Operand) -> Operand:
    return supported(lambda x: xlogy(x, rate) - rate - lgamma(x + 1), x, is_not_count(x), 0)


@_formula(lambda *x: _stats().binom.logpmf(*x), (0, 5, "int32"), (5, 30, "int32"), _CHANCE)
@in_float64
def binomial_log_mass(x: Operand, n: Operand, p: Operand) -> Operand:
    def formula(x: Operand) -> Operand:
        ways = where((x == 0) | (x == n), 0, -log1p(n) - log_beta(x + 1, n - x + 1))
        return ways + xlogy(x, p) + xlog1py(n - x, -p)

    return supported(formula, x, is_not_count(x) | (x > n), 0)
