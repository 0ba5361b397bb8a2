"""Activation functions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices import dtypes, special
from ...devices.errors import invalid_argument
from ..core.axes import along, as_axis
from ..core.samples import Sample, at_each, unary
from ..core.sizes import may_equal
from ..core.spec import Spec
from ..core.table import Op, Operand, composite, elementwise
from ..math.arithmetic import sign, square
from ..math.logic import isinf, where
from ..math.transcendental import erfc, exp, expm1, log1p, sigmoid, tanh
from ..shape.movement import reshape, slice


def activation(
    reference: Callable[..., float], *variants: dict[str, Any], **facts: Any
) -> Callable[[Callable[..., Any]], Op]:
    """Register a composition that acts on each float alone. `variants` are attributes to test."""
    samples = [sample for attrs in variants or [{}] for sample in unary(-4, 4, **attrs)]
    defaults = {"dtypes": dtypes.FLOAT, "widens": True}
    return composite(samples=samples, reference=at_each(reference), **defaults | facts)


@activation(
    lambda x: max(x, 0),
    gradient=lambda g, out, x: where(out <= 0, 0, g),
    dtypes=dtypes.REAL,
    widens=False,
)
def relu(x: Operand) -> Operand:
    return where(x <= 0, 0, x)


@activation(
    lambda x, slope=0.01: x if x > 0 else slope * x,
    {},
    {"slope": 0},
    {"slope": 1.5},
)
def leaky_relu(x: Operand, *, slope: float = 0.01) -> Operand:
    return where(x < 0, x * slope if slope else 0, x)


def _clamp(x: Operand, low: float, high: float) -> Operand:
    """Unlike `clip`, this passes no gradient at the bounds themselves."""
    return where(x <= low, low, where(x >= high, high, x))


def _check_bounds(x: Spec, *, min: float, max: float) -> None:
    if min > max:
        raise invalid_argument(f"got min {min} and max {max}, expected min to be the lower")


@activation(
    lambda x, min=-1, max=1: sorted((min, x, max))[1],
    {},
    {"min": -2, "max": 0.5},
    normalize=_check_bounds,
)
def hardtanh(x: Operand, *, min: float = -1.0, max: float = 1.0) -> Operand:
    return _clamp(x, min, max)


@composite(dtypes=dtypes.FLOAT, samples=unary(-4, 9), reference=lambda x: np.clip(x, 0, 6))
def relu6(x: Operand) -> Operand:
    return _clamp(x, 0, 6)


@activation(
    lambda x, slope=1 / 6, offset=0.5: sorted((0, slope * x + offset, 1))[1],
    {},
    {"slope": 0.2, "offset": 0.4},
)
def hardsigmoid(x: Operand, *, slope: float = 1 / 6, offset: float = 0.5) -> Operand:
    return _clamp(x * slope + offset, 0, 1)


def gated(x: Operand, gate: Operand) -> Operand:
    """The product, in which a gate of 0 shuts out an infinity too."""
    return where((gate == 0) & isinf(x), 0, x) * gate


@activation(lambda x: x * sorted((0, x + 3, 6))[1] / 6)
def hardswish(x: Operand) -> Operand:
    return gated(x, _clamp(x + 3, 0, 6) / 6)


def _exponential_unit(x: Operand, height: float, width: float = 1) -> Operand:
    below = where(x > 0, 0, x)  # an overflow in the unused branch would spoil the gradient
    return where(x > 0, x, height * expm1(below if width == 1 else below / width))


@activation(lambda x, alpha=1: x if x > 0 else alpha * (math.exp(x) - 1), {}, {"alpha": 0.3})
def elu(x: Operand, *, alpha: float = 1.0) -> Operand:
    return _exponential_unit(x, alpha)


@activation(
    lambda x, scale, alpha: scale * (max(x, 0) + min(alpha * (math.exp(x) - 1), 0)),
    {"scale": 1.05, "alpha": 1.67},
)
def selu(x: Operand, *, scale: float, alpha: float) -> Operand:
    return scale * _exponential_unit(x, alpha)


@activation(
    lambda x, alpha=1: max(x, 0) + min(alpha * (math.exp(x / alpha) - 1), 0), {}, {"alpha": 0.3}
)
def celu(x: Operand, *, alpha: float = 1.0) -> Operand:
    if not alpha:
        raise invalid_argument("got alpha 0, expected any other number")
    return _exponential_unit(x, alpha, alpha)


@activation(
    lambda x: -math.log(1 + math.exp(-x)),
    gradient=lambda g, out, x: g * sigmoid(-x),
)
def log_sigmoid(x: Operand) -> Operand:
    return where(x > 0, 0, x) - log1p(exp(-abs(x)))


@activation(
    lambda x, beta=1, threshold=20: (
        x if beta * x > threshold else math.log(1 + math.exp(beta * x)) / beta
    ),
    {},
    {"beta": 2, "threshold": 5},
    amp="black",
)
def softplus(x: Operand, *, beta: float = 1, threshold: float = 20) -> Operand:
    if not beta:
        raise invalid_argument("got beta 0, expected any other number")
    return where(x * beta > threshold, x, log_sigmoid(x * -beta) * (-1 / beta))


@activation(lambda x: x / (1 + abs(x)), gradient=lambda g, out, x: g / square(1 + abs(x)))
def softsign(x: Operand) -> Operand:
    return where(isinf(x), sign(x), x / (1 + abs(x)))


@activation(lambda x, threshold=0.5: x * (abs(x) > threshold))
def hardshrink(x: Operand, *, threshold: float = 0.5) -> Operand:
    return where(abs(x) <= threshold, 0, x)


@activation(
    lambda x, threshold=0.5: x - sorted((-threshold, x, threshold))[1],
)
def softshrink(x: Operand, *, threshold: float = 0.5) -> Operand:
    if threshold < 0:
        raise invalid_argument(f"got threshold {threshold}, expected at least 0")
    return where(abs(x) <= threshold, 0, where(x > 0, x - threshold, x + threshold))


@activation(lambda x: x - math.tanh(x), amp="black")
def tanhshrink(x: Operand) -> Operand:
    return x - tanh(x)


@activation(
    lambda x, threshold, value: x if x > threshold else value, {"threshold": 1, "value": -0.5}
)
def thresholded_relu(x: Operand, *, threshold: float = 1.0, value: float = 0.0) -> Operand:
    return where(x <= threshold, value, x)


def _mish_gradient(g: Operand, out: Operand, x: Operand) -> Operand:
    gate = tanh(softplus(x))
    return g * (gate + gated(x, (1 - gate * gate) * sigmoid(x)))


@activation(lambda x: x * math.tanh(math.log(1 + math.exp(x))), gradient=_mish_gradient)
def mish(x: Operand) -> Operand:
    return gated(x, tanh(softplus(x)))


def _silu_gradient(g: Operand, out: Operand, x: Operand) -> Operand:
    gate = sigmoid(x)
    return g * (gate + gated(x, gate * (1 - gate)))


@activation(lambda x: x / (1 + math.exp(-x)), gradient=_silu_gradient)
def silu(x: Operand) -> Operand:
    return gated(x, sigmoid(x))


_CUBIC, _ROOT = 0.044715, math.sqrt(2 / math.pi)


def _gelu_gate(x: Operand, approximate: bool) -> Operand:
    """In forms that keep their precision far below zero, where 1 + erf and 1 + tanh cancel."""
    if approximate:
        return sigmoid(x * (x * x * (2 * _ROOT * _CUBIC) + 2 * _ROOT))
    return 0.5 * erfc(x * -math.sqrt(0.5))


def _gelu_gradient(g: Operand, out: Operand, x: Operand, *, approximate: bool) -> Operand:
    gate = _gelu_gate(x, approximate)
    if approximate:
        return g * (gate + gated(x * (x * x * (6 * _ROOT * _CUBIC) + 2 * _ROOT), gate * (1 - gate)))
    scaled = x * -math.sqrt(0.5)  # as the gate has it, so that the two share an exponential
    return g * (gate + gated(x, exp(-(scaled * scaled)) * (_ROOT / 2)))


def _gelu_reference(x: float, approximate: bool = False) -> float:
    inner = math.tanh(_ROOT * (x + _CUBIC * x**3)) if approximate else math.erf(x / math.sqrt(2))
    return x * (1 + inner) / 2


@activation(_gelu_reference, {}, {"approximate": True}, gradient=_gelu_gradient)
def gelu(x: Operand, *, approximate: bool = False) -> Operand:
    return gated(x, _gelu_gate(x, approximate))


def _probit_reference(x: float) -> float:
    import statistics  # slow to import

    return statistics.NormalDist().inv_cdf(x)


probit = elementwise(
    "probit",
    lambda xp, x: special(xp).ndtri(x),  # the inverse of the normal distribution function
    dtypes=dtypes.FLOAT,
    gradient=lambda g, out, x: g * exp(out * out / 2) * (2 / _ROOT),
    samples=unary(0.1, 0.9),
    reference=at_each(_probit_reference),
)


def halves(x: Operand, axis: int) -> list[Operand]:
    axis = as_axis(axis, x.ndim)
    if not x.ndim or not may_equal(x.dims[axis] // 2 * 2, x.dims[axis]):
        raise invalid_argument(f"got shape {list(x.dims)}, expected an even size on axis {axis}")
    pair = reshape(x, (*x.dims[:axis], 2, x.dims[axis] // 2, *x.dims[axis + 1 :]))
    return [slice(pair, along(axis, pair.ndim, n)) for n in range(2)]


def _glu_reference(x: np.ndarray, axis: int = -1) -> np.ndarray:
    values, gates = np.split(x, 2, axis)
    return values / (1 + np.exp(-gates))


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    samples=[Sample((3, 38)), Sample((2, 4, 3), axis=1), Sample((0, 2))],
    reference=_glu_reference,
)
def glu(x: Operand, *, axis: int = -1) -> Operand:
    """The first half along an axis, gated by the sigmoid of the second half."""
    values, gates = halves(x, axis)
    return gated(values, sigmoid(gates))
