"""Update rules that scale each element's step by the size of its past gradients."""

import math
from typing import Any

import numpy as np

from ...devices import dtypes
from ..core.samples import Input
from ..core.table import Operand
from ..math.arithmetic import maximum, sqrt
from ..math.conversion import convert
from ..math.logic import where
from ..math.reduction import any
from ..math.transcendental import exp, log
from ..shape.movement import reshape
from .clipping import squared_l2_norm
from .sgd import Updated
from .updates import update_rule

_BETAS = 0.8, 0.9, 0.01  # and epsilon
_POWER, _STEPS = Input((1,), 0.1, 0.9), Input((1,), 0, 20, "int64")
_COUNTS = {"steps": [dtypes.int64]}
#: NAdam's momentum rises to beta1 as powers of this fall.
NADAM_BASE = 0.96


def _positive(shape: tuple[int, ...]) -> Input:
    return Input(shape, 0.5, 2)


def _average(old: Operand, new: Operand, keep: Operand) -> Operand:
    return old * keep + new * (1 - keep)


def _power(base: Operand, exponent: Operand) -> Operand:
    return exp(log(convert(base, dtypes.float64)) * exponent)


def _adagrad(x: Any, g: Any, rate: Any, epsilon: Any, total: Any) -> Any:
    return x - rate * g / (np.hypot(total**0.5, g) + epsilon), total + g**2


@update_rule(_adagrad, ([0.01], lambda shape: [_positive(shape)], {}))
def adagrad(
    value: Operand, grad: Operand, rate: Operand, epsilon: Operand, /, total: Operand
) -> Updated:
    total = total + grad * grad
    return value - rate * grad / (sqrt(total) + epsilon), total


def _adadelta(x: Any, g: Any, rate: Any, rho: Any, epsilon: Any, square: Any, moved: Any) -> Any:
    square = square + (1 - rho) * (g**2 - square)
    delta = -g * np.sqrt(moved + epsilon) / np.sqrt(square + epsilon)
    return x + rate * delta, square, moved + (1 - rho) * (delta**2 - moved)


@update_rule(_adadelta, ([0.9, 0.01], lambda shape: [_positive(shape)] * 2, {}))
def adadelta(
    value: Operand,
    grad: Operand,
    rate: Operand,
    rho: Operand,
    epsilon: Operand,
    /,
    square: Operand,
    moved: Operand,
) -> Updated:
    square = _average(square, grad * grad, rho)
    delta = sqrt((moved + epsilon) / (square + epsilon)) * grad
    return value - rate * delta, square, _average(moved, delta * delta, rho)


def _rmsprop(x: Any, g: Any, rate: Any, *rest: Any) -> Any:
    rho, epsilon, mu, velocity, square, mean = rest
    square = square + (1 - rho) * (g**2 - square)
    mean = 0 if mean is None else mean + (1 - rho) * (g - mean)
    velocity = mu * velocity + rate * g * (square - mean**2 + epsilon) ** -0.5
    return x - velocity, velocity, square, mean


@update_rule(
    _rmsprop,
    ([0.9, 0.01, 0.5], lambda shape: [shape, _positive(shape), Input(shape, -0.3, 0.3)], {}),
    ([0.9, 0.01, 0.5], lambda shape: [shape, _positive(shape), None], {}),
)
def rmsprop(
    value: Operand,
    grad: Operand,
    rate: Operand,
    rho: Operand,
    epsilon: Operand,
    mu: Operand,
    /,
    velocity: Operand,
    square: Operand,
    mean: Operand,
) -> Updated:
    """With `mean` it is centered."""
    spread = square = _average(square, grad * grad, rho)
    if mean is not None:
        mean = _average(mean, grad, rho)
        spread = maximum(square - mean * mean, 0)  # a steady gradient's can round to below zero
    velocity = velocity * mu + rate * grad / sqrt(spread + epsilon)
    return value - velocity, velocity, square, mean


def _moments(g: Any, beta1: Any, beta2: Any, mean: Any, square: Any) -> Any:
    return mean + (1 - beta1) * (g - mean), square + (1 - beta2) * (g**2 - square)


def _adam(x: Any, g: Any, rate: Any, *rest: Any, lazy: bool) -> Any:
    """Algorithm 1 of Kingma and Ba (2015), with the decay of Loshchilov and Hutter (2019)."""
    beta1, beta2, epsilon, decay, mean, square, power1, power2, peak = rest
    mean, square = _moments(g, beta1, beta2, mean, square)
    peak = square if peak is None else np.maximum(peak, square)
    spread = np.sqrt(peak / (1 - power2[0])) + epsilon
    x = x - rate * (mean / (1 - power1[0]) / spread + (decay or 0) * x)
    return x, mean, square, power1 * beta1, power2 * beta2, peak


@update_rule(
    _adam,
    ([*_BETAS, None], lambda s: [s, _positive(s), _POWER, _POWER, None], {"lazy": True}),
    ([*_BETAS, 0.4], lambda s: [s, _positive(s), _POWER, _POWER, _positive(s)], {"lazy": False}),
)
def adam(
    value: Operand,
    grad: Operand,
    rate: Operand,
    beta1: Operand,
    beta2: Operand,
    epsilon: Operand,
    decay: Operand,
    /,
    moment1: Operand,
    moment2: Operand,
    beta1_power: Operand,
    beta2_power: Operand,
    moment2_max: Operand,
    *,
    lazy: bool,
) -> Updated:
    """With `decay` it is AdamW, and with `moment2_max` AMSGrad. `lazy` skips rows of zeros."""
    mean, square = _average(moment1, grad, beta1), _average(moment2, grad * grad, beta2)
    peak = square if moment2_max is None else maximum(moment2_max, square)
    # Both bias corrections go into two scalars, which leaves one root and one division per element.
    correction = sqrt(1 - reshape(beta2_power, ()))
    stride = rate * correction / (1 - reshape(beta1_power, ()))
    new = value if decay is None else value * (1 - rate * decay)
    new = new - stride * mean / (sqrt(peak) + correction * epsilon)
    if lazy:
        is_used = any(grad != 0, axis=-1, keepdim=True)
        pairs = (new, value), (mean, moment1), (square, moment2), (peak, moment2_max)
        new, mean, square, peak = (x if old is None else where(is_used, x, old) for x, old in pairs)
    return new, mean, square, beta1_power * beta1, beta2_power * beta2, peak


def _adamax(x: Any, g: Any, rate: Any, *rest: Any) -> Any:
    beta1, beta2, epsilon, mean, peak, power = rest
    mean, peak = mean + (1 - beta1) * (g - mean), np.maximum(beta2 * peak + epsilon, np.abs(g))
    return x - rate * mean / (peak * (1 - power[0])), mean, peak, power * beta1


@update_rule(_adamax, (_BETAS, lambda shape: [shape, _positive(shape), _POWER], {}))
def adamax(
    value: Operand,
    grad: Operand,
    rate: Operand,
    beta1: Operand,
    beta2: Operand,
    epsilon: Operand,
    /,
    mean: Operand,
    peak: Operand,
    beta1_power: Operand,
) -> Updated:
    mean, peak = _average(mean, grad, beta1), maximum(peak * beta2 + epsilon, abs(grad))
    stride = rate / (1 - reshape(beta1_power, ()))
    return value - stride * mean / peak, mean, peak, beta1_power * beta1


def _lamb(x: Any, g: Any, rate: Any, *rest: Any, always_adapt: bool) -> Any:
    moved, *state, _ = _adam(x, g, 1, *rest, None, lazy=False)
    size, length = np.linalg.norm(x), np.linalg.norm(moved - x)
    trust = size / length if (rest[3] or always_adapt) and size and length else 1
    return x + rate * trust * (moved - x), *state


@update_rule(
    _lamb,
    ([*_BETAS, 0.4], lambda s: [s, _positive(s), _POWER, _POWER], {"always_adapt": False}),
    ([*_BETAS, None], lambda s: [s, _positive(s), _POWER, _POWER], {"always_adapt": False}),
)
def lamb(
    value: Operand,
    grad: Operand,
    rate: Operand,
    beta1: Operand,
    beta2: Operand,
    epsilon: Operand,
    decay: Operand,
    /,
    mean: Operand,
    square: Operand,
    beta1_power: Operand,
    beta2_power: Operand,
    *,
    always_adapt: bool,
) -> Updated:
    """Adam's step, scaled to the norm of the parameter if that decays, or if `always_adapt`."""
    mean, square = _average(mean, grad, beta1), _average(square, grad * grad, beta2)
    correction = sqrt(1 - reshape(beta2_power, ()))
    direction = correction / (1 - reshape(beta1_power, ())) * mean
    direction = direction / (sqrt(square) + correction * epsilon)
    if decay is not None:
        direction = direction + value * decay
    if decay is not None or always_adapt:
        size, length = sqrt(squared_l2_norm(value)), sqrt(squared_l2_norm(direction))
        rate = where((size > 0) & (length > 0), rate * size / length, rate)
    return value - rate * direction, mean, square, beta1_power * beta1, beta2_power * beta2


def _nadam(x: Any, g: Any, rate: Any, *rest: Any) -> Any:
    beta1, beta2, epsilon, psi, mean, square, product, steps = rest
    (mean, square), t = _moments(g, beta1, beta2, mean, square), steps[0] + 1
    mu, next_mu = (beta1 * (1 - 0.96 ** (n * psi) / 2) for n in (t, t + 1))
    ahead = next_mu * mean / (1 - product[0] * mu * next_mu) + (1 - mu) * g / (1 - product[0] * mu)
    x = x - rate * ahead / (np.sqrt(square / (1 - beta2**t)) + epsilon)
    return x, mean, square, product * mu, steps + 1


@update_rule(
    _nadam,
    ([*_BETAS, 0.1], lambda shape: [shape, _positive(shape), _POWER, _STEPS], {}),
    operand_dtypes=_COUNTS,
)
def nadam(
    value: Operand,
    grad: Operand,
    rate: Operand,
    beta1: Operand,
    beta2: Operand,
    epsilon: Operand,
    momentum_decay: Operand,
    /,
    mean: Operand,
    square: Operand,
    mu_product: Operand,
    steps: Operand,
) -> Updated:
    mean, square = _average(mean, grad, beta1), _average(square, grad * grad, beta2)
    t = convert(reshape(steps, ()) + 1, dtypes.float64)
    fading = momentum_decay * math.log(NADAM_BASE)
    mu, next_mu = (convert(beta1 * (1 - exp(n * fading) / 2), value.dtype) for n in (t, t + 1))
    product = reshape(mu_product, ()) * mu
    correction = convert(sqrt(1 - _power(beta2, t)), value.dtype)
    ahead = next_mu / (1 - product * next_mu) * mean + (1 - mu) / (1 - product) * grad
    value = value - rate * correction * ahead / (sqrt(square) + correction * epsilon)
    return value, mean, square, mu_product * mu, steps + 1


def _radam(x: Any, g: Any, rate: Any, *rest: Any) -> Any:
    beta1, beta2, epsilon, mean, square, steps = rest
    (mean, square), t = _moments(g, beta1, beta2, mean, square), steps[0] + 1
    limit, direction = (1 + beta2) / (1 - beta2), mean / (1 - beta1**t)
    if (rho := limit - 2 * t / (beta2**-t - 1)) > 5:
        rectifier = math.sqrt((rho - 6 + 8 / rho) / (limit - 6 + 8 / limit))
        direction = direction * rectifier * math.sqrt(1 - beta2**t) / (np.sqrt(square) + epsilon)
    return x - rate * direction, mean, square, steps + 1


@update_rule(
    _radam,
    (_BETAS, lambda shape: [shape, _positive(shape), Input((1,), 9, 20, "int64")], {}),
    (_BETAS, lambda shape: [shape, _positive(shape), Input((1,), 0, 2, "int64")], {}),
    operand_dtypes=_COUNTS,
)
def radam(
    value: Operand,
    grad: Operand,
    rate: Operand,
    beta1: Operand,
    beta2: Operand,
    epsilon: Operand,
    /,
    mean: Operand,
    square: Operand,
    steps: Operand,
) -> Updated:
    mean, square = _average(mean, grad, beta1), _average(square, grad * grad, beta2)
    # In float32, rho would lose most of its digits in the first steps, where it matters.
    t = convert(reshape(steps, ()) + 1, dtypes.float64)
    power, limit = _power(beta2, t), 2 / (1 - beta2) - 1
    rho = limit - 2 * t * power / (1 - power)
    gain = sqrt((1 - power) * (rho - 4) * (rho - 2) * limit / ((limit - 4) * (limit - 2) * rho))
    adaptive = where(rho > 5, convert(gain, value.dtype) / (sqrt(square) + epsilon), 1)
    stride = rate / convert(1 - _power(beta1, t), value.dtype)
    return value - stride * mean * adaptive, mean, square, steps + 1
