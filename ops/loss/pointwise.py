"""Losses that compare each element with its own label."""

import math
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..control.guards import guarded, require_shape, require_weights
from ..core.samples import Input, Sample
from ..core.sizes import may_match
from ..core.table import Operand, composite
from ..math.arithmetic import maximum, square
from ..math.conversion import convert, detach
from ..math.logic import where
from ..math.measures import flat_at_zero
from ..math.reduction import mean, sum
from ..math.transcendental import exp, log, log1p, sigmoid
from ..nn.activation import gated, log_sigmoid, relu
from ..random.densities import xlogy
from ..shape.movement import reshape
from .basic import binary_cross_entropy_with_logits, loss, reduce_loss, weighted


def _samples(
    x: tuple[float, float], label: tuple[float, float], plain: Any = None, other: Any = None
) -> list[Sample]:
    """Pairs from two ranges, with the attributes `plain`, and for the 0-D pair, `other`."""
    calls = ((3, 19), plain, "none"), ((), other, "mean"), ((0, 2), plain, "sum")
    return [
        Sample(Input(shape, *x), Input(shape, *label), **attrs or {}, reduction=reduction)
        for shape, attrs, reduction in calls
    ]


def _signs(shape: tuple[int, ...]) -> Input:
    return Input(shape, -1, 1, "int64")


_LEAST_LOG, _LEAST_SPREAD = -100, 1e-12


def _floored_logs(x: Operand) -> tuple[Operand, Operand]:
    """The logarithms of x and 1 - x."""
    return maximum(log(x), _LEAST_LOG), maximum(log1p(-x), _LEAST_LOG)


def _surprise_gradient(g: Operand, out: Operand, x: Operand, label: Operand) -> Any:
    yes, no = _floored_logs(x)
    return g * (x - label) / maximum(x * (1 - x), _LEAST_SPREAD), g * (no - yes)


def _surprise_reference(x: np.ndarray, label: np.ndarray) -> np.ndarray:
    return -np.log(x**label * (1 - x) ** (1 - label))


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    gradient=_surprise_gradient,
    samples=[Sample(Input(shape, 0.1, 0.9), Input(shape, 0, 1)) for shape in ((19,), (), (0,))],
    reference=_surprise_reference,
)
def binary_surprise(x: Operand, label: Operand) -> Operand:
    """At most 100, and a prediction that is certain and wrong still has a gradient."""
    yes, no = _floored_logs(x)
    return (label - 1) * no - label * yes


@loss(
    lambda x, label, weight=1: weight * _surprise_reference(x, label),
    *_samples((0.1, 0.9), (0, 1)),
    Sample(Input((3, 4), 0.1, 0.9), Input((3, 4), 0, 1), (4,)),
)
def binary_cross_entropy(
    x: Operand, label: Operand, weight: Operand = None, *, reduction: str = "mean"
) -> Operand:
    require_shape(label, x.dims, "labels")
    require_weights(weight, x.dims)
    x = guarded(x, (x < 0) | (x > 1), "got an input that is no probability, expected 0 to 1")
    return reduce_loss(weighted(binary_surprise(x, convert(label, x.dtype)), weight), reduction)


@loss(
    lambda x, label, epsilon=1e-4: (
        (label - 1) * np.log(1 - x + epsilon) - label * np.log(x + epsilon)
    ),
    *_samples((0.1, 0.9), (0, 1), {"epsilon": 0.1}),
)
def log_loss(
    x: Operand, label: Operand, *, epsilon: float = 1e-4, reduction: str = "mean"
) -> Operand:
    require_shape(label, x.dims, "labels")
    label = convert(label, x.dtype)
    losses = -xlogy(label, x + epsilon) - xlogy(1 - label, 1 - x + epsilon)
    return reduce_loss(losses, reduction)


def _focal_reference(
    x: Any, label: Any, normalizer: Any = 1, alpha: float = 0.25, gamma: float = 2
) -> np.ndarray:
    p = 1 / (1 + np.exp(-x))
    balance = np.interp(label, (0, 1), (1 - alpha, alpha))
    focus = (p + label - 2 * p * label) ** gamma
    return balance * focus * _surprise_reference(p, label) / normalizer


@loss(
    _focal_reference,
    *_samples((-2, 2), (0, 1), {}, {"alpha": 0.5, "gamma": 0.5}),
    Sample((3, 4), Input((3, 4), 0, 1), Input((), 1, 3), gamma=0),
)
def sigmoid_focal_loss(
    x: Operand,
    label: Operand,
    normalizer: Operand = None,
    *,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "mean",
) -> Operand:
    label = convert(label, x.dtype)
    losses = binary_cross_entropy_with_logits(x, label, reduction="none")
    losses = weighted(losses, label * alpha + (1 - label) * (1 - alpha))
    if gamma:
        miss = label * sigmoid(-x) + (1 - label) * sigmoid(x)
        losses = losses * flat_at_zero(miss, gamma)
    return reduce_loss(losses if normalizer is None else losses / normalizer, reduction)


def _huber_reference(x: Any, label: Any, delta: float = 1, is_huber: bool = True) -> np.ndarray:
    near = np.minimum(abs(x - label), delta)
    return (near**2 / 2 + delta * (abs(x - label) - near)) / (1 if is_huber else delta)


@loss(
    _huber_reference,
    *_samples((-2, 2), (-2, 2), {"delta": 1.5}, {"delta": 0.5, "is_huber": False}),
)
def smooth_l1_loss(
    x: Operand,
    label: Operand,
    *,
    delta: float = 1.0,
    is_huber: bool = True,
    reduction: str = "mean",
) -> Operand:
    if delta < 0:
        raise invalid_argument(f"got delta {delta}, expected at least 0")
    error = x - convert(label, x.dtype)
    is_near = abs(error) < delta
    curve, slope = (0.5, delta) if is_huber else (0.5 / (delta or 1), 1)
    near, far = curve * square(where(is_near, error, 0)), slope * (abs(error) - delta / 2)
    return reduce_loss(where(is_near, near, far), reduction)


@loss(
    lambda x, label, log_target=False: (
        np.exp(label) * (label - x) if log_target else label * np.log(label / np.exp(x))
    ),
    *_samples((-2, 0), (0.1, 1), {}, {"log_target": True}),
)
def kl_div(
    x: Operand, label: Operand, *, log_target: bool = False, reduction: str = "mean"
) -> Operand:
    """What the label gives no probability adds nothing, whatever `x` is there."""
    label = convert(label, x.dtype)
    absent = label == -math.inf if log_target else label <= 0
    label = where(absent, 1, label)
    shares, logs = (exp(label), label) if log_target else (label, log(label))
    losses = where(absent, 0, shares * (logs - where(absent, 0, x)))
    if reduction == "batchmean":
        return sum(losses) / losses.dims[0] if losses.ndim else losses
    return reduce_loss(losses, reduction)


def _poisson_reference(
    x: Any, label: Any, log_input: bool = True, full: bool = False, epsilon: float = 1e-8
) -> np.ndarray:
    rate, shift = (np.exp(x), 0) if log_input else (x, epsilon)
    factorial = np.sqrt(2 * np.pi * label) * (label / np.e) ** label
    return rate - label * np.log(rate + shift) + full * (label > 1) * np.log(factorial)


@loss(_poisson_reference, *_samples((0.2, 2), (0.1, 4), {"full": True}, {"log_input": False}))
def poisson_nll_loss(
    x: Operand,
    label: Operand,
    *,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-8,
    reduction: str = "mean",
) -> Operand:
    if epsilon < 0:
        raise invalid_argument(f"got epsilon {epsilon}, expected at least 0")
    require_shape(label, x.dims, "labels")
    label = convert(label, x.dtype)
    losses = exp(x) - gated(x, label) if log_input else x - xlogy(label, x + epsilon)
    if full:  # Stirling's approximation of log(label!)
        count = where(label > 1, label, 1)
        stirling = count * log(count) - count + 0.5 * log(2 * math.pi * count)
        losses = losses + where(label > 1, stirling, 0)
    return reduce_loss(losses, reduction)


def _gaussian_reference(x: Any, label: Any, variance: Any, full: bool = False) -> np.ndarray:
    variance = variance if variance.ndim == x.ndim else variance[..., None]
    density = np.exp(-((x - label) ** 2) / (2 * variance)) / np.sqrt(variance)
    return -np.log(density / (np.sqrt(2 * np.pi) if full else 1))


@loss(
    _gaussian_reference,
    Sample((3, 4), (3, 4), Input((3,), 0.5, 2), full=True, reduction="none"),
    Sample((), (), Input((), 0.5, 2)),
    Sample((0, 2), (0, 2), (0, 1), reduction="sum"),
)
def gaussian_nll_loss(
    x: Operand,
    label: Operand,
    variance: Operand,
    *,
    full: bool = False,
    epsilon: float = 1e-6,
    reduction: str = "mean",
) -> Operand:
    """A variance below `epsilon` counts as that, and keeps a gradient by which it can recover."""
    if x.ndim and may_match(variance.dims, x.dims[:-1]):
        variance = reshape(variance, (*variance.dims, 1))
    require_weights(variance, x.dims, "variances")
    variance = guarded(variance, variance < 0, "got a negative variance, expected at least 0")
    variance = where(variance < epsilon, variance - detach(variance) + epsilon, variance)
    losses = 0.5 * (log(variance) + square(x - convert(label, x.dtype)) / variance)
    return reduce_loss(losses + math.log(2 * math.pi) / 2 if full else losses, reduction)


@loss(lambda x, label: np.log(1 + np.exp(-x * label)), *_samples((-2, 2), (-1, 1)))
def soft_margin_loss(x: Operand, label: Operand, *, reduction: str = "mean") -> Operand:
    require_shape(label, x.dims, "labels")
    return reduce_loss(-log_sigmoid(x * convert(label, x.dtype)), reduction)


@loss(
    lambda x, label, weight=1: (weight * _surprise_reference(1 / (1 + np.exp(-x)), label)).mean(-1),
    Sample((3, 4), Input((3, 4), 0, 1), (4,), reduction="none"),
    Sample((4,), Input((4,), 0, 1, "int64")),
    Sample((0, 2), (0, 2), reduction="sum"),
)
def multi_label_soft_margin_loss(
    x: Operand, label: Operand, weight: Operand = None, *, reduction: str = "mean"
) -> Operand:
    losses = binary_cross_entropy_with_logits(x, convert(label, x.dtype), weight, reduction="none")
    return reduce_loss(mean(losses, -1), reduction)


@loss(
    lambda x, label, margin=1: (label == 1) * x + (label == -1) * np.maximum(margin - x, 0),
    Sample((3, 19), _signs((3, 19)), margin=0.5, reduction="none"),
    Sample((), _signs(())),
    Sample((0, 2), _signs((0, 2)), reduction="sum"),
)
def hinge_embedding_loss(
    x: Operand, label: Operand, *, margin: float = 1.0, reduction: str = "mean"
) -> Operand:
    return reduce_loss(where(label == 1, x, where(label == -1, relu(margin - x), 0)), reduction)


@loss(
    lambda x, other, label, margin=0: np.maximum(label * (other - x) + margin, 0),
    Sample((3, 19), (3, 19), (3, 19), margin=0.5, reduction="none"),
    Sample((), (), _signs(()), margin=0.5),
    Sample((0, 2), (2,), _signs((0, 2)), reduction="sum"),
)
def margin_ranking_loss(
    x: Operand, other: Operand, label: Operand, *, margin: float = 0.0, reduction: str = "mean"
) -> Operand:
    return reduce_loss(relu(margin - (x - other) * convert(label, x.dtype)), reduction)
