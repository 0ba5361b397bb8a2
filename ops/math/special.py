"""The gamma family, Bessel functions and other special functions."""

import functools
import math
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument, invalid_type
from ...devices.portable import refuse
from ...devices.tile.special import cot_pi, polynomial, special
from ..core.promotion import Promotion
from ..core.samples import Input, Sample, at_each, unary
from ..core.table import Operand, composite, elementwise, primitive
from ..shape.creation import iota
from ..shape.movement import reshape
from .arithmetic import abs, clip, round, sign
from .conversion import convert
from .logic import isinf, where
from .reduction import sum
from .transcendental import analytic, exp, log, log1p, sin, tanh

_MAX_ORDER = 170  # of a polygamma function: the next factorial overflows


def _integral(integrand: Any, end: float) -> float:
    """From 0 to `end`, for references."""
    nodes, weights = np.polynomial.legendre.leggauss(48)
    return end / 2 * weights @ integrand((nodes + 1) * end / 2)


def _scipy(name: str) -> Any:
    return lambda *arrays: getattr(special(np), name)(*arrays)


def _gammaln(xp: Any, x: Array) -> Array:
    result = special(xp).gammaln(x)
    return xp.where(result == -np.inf, np.inf, result)


lgamma = analytic(
    "lgamma",
    lambda x, out: digamma(x),
    _gammaln,
    math.lgamma,
    (0.6, 9),
    dtypes=dtypes.REAL,
)
digamma = analytic(
    "digamma",
    lambda x, out: polygamma(x, 1),
    lambda xp, x: special(xp).psi(x),
    _scipy("psi"),
    (0.6, 9),
    dtypes=dtypes.REAL,
)


def _require_count(name: str, value: Any, most: float) -> None:
    if type(value) is not int:
        raise invalid_type(f"got {name} {value!r}, expected an integer")
    if not 1 <= value <= most:
        raise invalid_argument(f"got {name} {value}, expected one from 1 to {most}")


@functools.cache
def _cot_derivative(n: int) -> list[float]:
    """The nth derivative of cot over (-1) ** n * n!, as a polynomial in cot."""
    series = np.polynomial.Polynomial([0, 1])
    for k in range(1, n + 1):
        series = series.deriv() * [1 / k, 0, 1 / k]
    return series.coef.astype(float).tolist()


@primitive(
    elementwise=True,
    promotion=Promotion.FLOAT,
    dtypes=dtypes.REAL,
    normalize=lambda x, *, n: _require_count("the order", n, _MAX_ORDER),
    gradient=lambda g, out, x, *, n: g * polygamma(x, n + 1),
    samples=[
        Sample(Input((3, 19), 0.6, 9), n=1),
        Sample(Input((), 1, 2), n=2),
        Sample((2, 0), n=3),
    ],
    reference=lambda x, n: special(np).polygamma(n, x),
)
def polygamma(xp: Any, x: Array, *, n: int) -> Array:
    """From Hurwitz's zeta function, reflected for a negative x."""
    wide = x.astype(np.float64)
    zeta = special(xp).zeta(n + 1, xp.where(x < 0, 1 - wide, xp.abs(wide)))
    cot = cot_pi(xp, wide)
    poles = polynomial(cot * cot, _cot_derivative(n)[1 - n % 2 :: 2]) * math.pi ** (n + 1)
    reflected = poles - zeta if n % 2 else poles * cot + zeta
    factor = float((-1) ** (n + 1) * math.factorial(n))
    return (factor * xp.where(x < 0, reflected, zeta)).astype(x.dtype)


@composite(
    dtypes=dtypes.REAL,
    widens=True,
    normalize=lambda x, *, p: _require_count("p", p, math.inf),
    samples=[Sample(Input((3, 5), 2, 9), p=3), Sample(Input((), 1, 3), p=1), Sample((0,), p=2)],
    reference=lambda x, p: special(np).multigammaln(x, p),
)
def multigammaln(x: Operand, *, p: int) -> Operand:
    x = x * 1.0  # integers become floats
    halves = reshape(convert(iota((p,)), x.dtype), (p, *[1] * x.ndim)) / 2
    return sum(lgamma(x - halves), 0) + p * (p - 1) / 4 * math.log(math.pi)


def _gamma_density(a: Operand, x: Operand, order: int = 0) -> Operand:
    """The slope in x of `gammainc`, differentiated `order` times in a."""
    a, x = convert(a, dtypes.float64), convert(x, dtypes.float64)
    log_x = log(where((x == 0) & (a == 1), 1, x))
    terms = [where(isinf(x), 0, exp((a - 1) * log_x - x - lgamma(a)))]
    slopes = [log_x - digamma(a), *(-polygamma(a, n) for n in range(1, order))]  # of its logarithm
    for n in range(order):
        products = (math.comb(n, k) * terms[n - k] * slopes[k] for k in range(n + 1))
        terms.append(functools.reduce(lambda total, term: total + term, products))
    return terms[order]


@functools.cache
def _stencil(order: int) -> dict[int, float]:
    """The weight of each step in a central difference: a derivative of Lagrange's polynomial."""
    from fractions import Fraction  # slow to import

    steps = range(-4 - order // 2, 5 + order // 2)
    weights = {}
    for step in steps:
        others = [Fraction(other) for other in steps if other != step]
        basis = np.polynomial.polynomial.polyfromroots(np.array(others))
        weights[step] = float(
            math.factorial(order) * basis[order] / math.prod(step - other for other in others)
        )
    return weights


def _incomplete_samples(**attrs: Any) -> list[Sample]:
    shapes = ((3, 5), (5,)), ((), ()), ((0, 3), (3,))
    return [Sample(Input(a, 1, 5), Input(x, 1, 7), **attrs) for a, x in shapes]


def _slope_reference(a: float, x: float, order: int) -> float:
    def integrand(u: np.ndarray) -> np.ndarray:  # with t = u ** 8, which smooths it at 0
        density = 8 * np.exp((8 * a - 1) * np.log(u) - u**8 - math.lgamma(a))
        return density * (8 * np.log(u) - special(np).psi(a))

    return _integral(integrand, x**0.125)


@primitive(
    elementwise=True,
    promotion=Promotion.FLOAT,
    dtypes=dtypes.FLOAT,
    gradient=lambda g, out, a, x, *, order: (
        g * gammainc_slope(a, x, order + 1),
        g * _gamma_density(a, x, order),
    ),
    samples=_incomplete_samples(order=1),
    reference=at_each(_slope_reference),
)
def gammainc_slope(xp: Any, a: Array, x: Array, *, order: int) -> Array:
    """A derivative of `gammainc` in a. It has no closed form, so it is taken from differences."""
    dtype, (a, x) = a.dtype, xp.broadcast_arrays(a.astype(np.float64), x.astype(np.float64))
    step = 0.02 / xp.maximum(xp.maximum(1 / a, a**-0.5), xp.abs(xp.log(x / a)).clip(0, 750) / 2)
    result = xp.zeros(a.shape)
    # Each element uses the smaller tail, which is the more accurate.
    for is_lower, tail in (True, special(xp).gammainc), (False, special(xp).gammaincc):
        part = (x < a) == is_lower
        shape, end, h = a[part], x[part], step[part]
        terms = (w * tail(shape + n * h, end) for n, w in _stencil(order).items() if w)
        result[part] = functools.reduce(xp.add, terms) / h**order * (1 if is_lower else -1)
    return result.astype(dtype)


def _incomplete_gamma(name: str, direction: int) -> Any:
    def kernel(xp: Any, a: Array, x: Array) -> Array:
        negative = (a < 0) | (x < 0)
        message = "got a negative operand, expected 0 or more"
        refuse(xp, name, negative, negative.astype(xp.int64), invalid_argument, message)
        return getattr(special(xp), name)(a, x)

    def reference(a: float, x: float) -> float:
        terms = (math.exp((a + k) * math.log(x) - x - math.lgamma(a + k + 1)) for k in range(60))
        return (direction < 0) + direction * math.fsum(terms)

    return elementwise(
        name,
        kernel,
        promotion=Promotion.FLOAT,
        dtypes=dtypes.REAL,
        gradient=lambda g, out, a, x: (
            direction * g * gammainc_slope(a, x, 1),
            direction * g * _gamma_density(a, x),
        ),
        samples=_incomplete_samples(),
        reference=at_each(reference),
    )


gammainc = _incomplete_gamma("gammainc", 1)
gammaincc = _incomplete_gamma("gammaincc", -1)

erfinv = analytic(
    "erfinv",
    lambda x, out: math.sqrt(math.pi) / 2 * exp(out * out),
    lambda xp, x: special(xp).erfinv(x),
    lambda x: special(np).ndtri((x + 1) / 2) / math.sqrt(2),
    (-0.9, 0.9),
    dtypes=dtypes.REAL,
    amp="black",
)


def _bessel(order: int, is_scaled: bool) -> Any:
    return lambda x: (
        _integral(lambda t: np.exp(x * np.cos(t)) * np.cos(order * t), math.pi)
        / (math.pi * math.exp(math.fabs(x) * is_scaled))
    )


def _first_order_over(x: Operand, out: Operand) -> Operand:
    """I1(x) / x, scaled or not."""
    return where(x == 0, 0.5, out / where(x == 0, 1, x))


i0e = analytic(
    "i0e",
    lambda x, out: i1e(x) - sign(x) * out,
    lambda xp, x: special(xp).i0e(x),
    _bessel(0, is_scaled=True),
    dtypes=dtypes.REAL,
)
i1e = analytic(
    "i1e",
    lambda x, out: i0e(x) - sign(x) * out - _first_order_over(x, out),
    lambda xp, x: special(xp).i1e(x),
    _bessel(1, is_scaled=True),
    dtypes=dtypes.REAL,
)


def _unscaled(xp: Any, scaled: Any, x: Array) -> Array:
    """Times exp(abs(x)) in two halves, since that overflows before the result does."""
    x = xp.clip(x, -1000, 1000)
    half = xp.exp(xp.abs(x) * 0.5)
    return scaled(x) * half * half


i0 = analytic(
    "i0",
    lambda x, out: i1(x),
    lambda xp, x: _unscaled(xp, special(xp).i0e, x),
    _bessel(0, is_scaled=False),
    dtypes=dtypes.REAL,
)
i1 = analytic(
    "i1",
    lambda x, out: i0(x) - _first_order_over(x, out),
    lambda xp, x: _unscaled(xp, special(xp).i1e, x),
    _bessel(1, is_scaled=False),
    dtypes=dtypes.REAL,
)


def _logit_gradient(g: Operand, out: Operand, x: Operand, *, eps: float) -> Operand:
    outside = (x < eps) | (x > 1 - eps)
    return where(outside, 0 if eps else math.nan, g / where(outside, 1, x * (1 - x)))


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    gradient=_logit_gradient,
    samples=[*unary(0.1, 0.9), Sample(Input((9,), -1, 2), eps=0.25)],
    reference=lambda x, eps=0: special(np).logit(x.clip(eps, 1 - eps)),
)
def logit(x: Operand, *, eps: float = 0) -> Operand:
    x = clip(x, eps, 1 - eps) if eps else x
    return where(x < 0.25, log(x / (1 - x)), log1p((2 * x - 1) / (1 - x)))


@composite(dtypes=dtypes.REAL, widens=True, samples=unary(-4, 4), reference=np.sinc)
def sinc(x: Operand) -> Operand:
    """Near 0 by its series, because the quotient's gradient cancels there."""
    x = x * 1.0  # integers become floats
    is_near, is_far = abs(x) < 0.25, isinf(x)
    near, x = where(is_near, x, 0), where(is_near | is_far, 1, x)
    taylor = [(-(math.pi**2)) ** k / math.factorial(2 * k + 1) for k in range(9)]
    whole = round(x)
    parity = 1 - 2 * abs(whole - 2 * round(whole / 2))
    wave = parity * sin(math.pi * (x - whole)) / math.pi / x
    return where(is_near, polynomial(near * near, taylor), where(is_far, 0, wave))


@composite(
    dtypes=dtypes.NUMBER,
    widens=True,
    samples=[Sample(shape, 0.5, 1.5) for shape in ((3, 19), (), (2, 0))],
    reference=lambda x, inner, outer: outer * np.tanh(inner * x),
)
def stanh(x: Operand, inner: Operand, outer: Operand) -> Operand:
    return outer * tanh(inner * x)
