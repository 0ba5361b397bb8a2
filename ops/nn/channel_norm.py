"""Normalisation with a weight and a bias for each channel.

Each op also gives the mean and variance that it used, so that its gradient need not find them
again. Those, like the parameters, stay in float32 beside a half-precision input.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..core.samples import Input, Sample
from ..core.sizes import Shape, is_known, may_equal
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..math.arithmetic import maximum, rsqrt
from ..math.conversion import convert, copy
from ..math.logic import where
from ..math.reduction import count, sum, sum_to
from ..shape.movement import reshape

_PER_CHANNEL = dict.fromkeys(("weight", "bias", "mean", "variance"), dtypes.FLOAT)


class _View(NamedTuple):
    """An input reshaped so that statistics and parameters broadcast against it."""

    shape: Shape
    #: The reduced axes along which the parameters are constant, and then the other reduced axes.
    inner: tuple[int, ...]
    outer: tuple[int, ...]
    #: The shapes of a parameter and of a statistic.
    parameter: Shape
    statistic: Shape


def _batch_view(shape: Shape, channels_last: bool) -> _View:
    if channels_last or len(shape) == 2:
        return _View((math.prod(shape[:-1]), shape[-1]), (0,), (), shape[-1:], (1, shape[-1]))
    column = (1, shape[1], 1)
    return _View((*shape[:2], math.prod(shape[2:])), (2,), (0,), column, column)


def _group_view(shape: Shape, groups: int, channels_last: bool) -> _View:
    batch, members = shape[0], shape[-1 if channels_last else 1] // groups
    if channels_last:
        whole = (batch, math.prod(shape[1:-1]), groups, members)
        return _View(whole, (1,), (3,), (groups, members), (batch, 1, groups, 1))
    whole = (batch, groups, members, math.prod(shape[2:]))
    return _View(whole, (3,), (2,), (groups, members, 1), (batch, groups, 1, 1))


def _seen(x: Operand, shape: Shape, like: Operand) -> Operand:
    """A tensor in a view's shape, and in the precision that `like` is normalised in."""
    return reshape(convert(x, like.dtype.widened), shape)


def _per_element(total: Operand, x: Operand, axes: tuple[int, ...]) -> Operand:
    return total / maximum(convert(count(x, axes), total.dtype), 1)


def _moments(x: Operand, view: _View) -> tuple[Operand, Operand]:
    """Each row's moments are taken while it is in cache, and are then pooled."""

    def average(values: Operand, axes: tuple[int, ...]) -> Operand:
        return _per_element(sum(values, axes, True), values, axes)

    x = _seen(x, view.shape, x)
    means = average(x, view.inner)
    variances = average((x - means) * (x - means), view.inner)
    if not view.outer:
        return means, variances
    mean = average(means, view.outer)
    return mean, average(variances + (means - mean) * (means - mean), view.outer)


def _normalized(
    x: Operand, moments: Any, weight: Operand, bias: Operand, view: _View, epsilon: float
) -> Operand:
    mean, variance = moments
    factor = rsqrt(variance + epsilon)
    if weight is not None:
        factor = factor * _seen(weight, view.parameter, x)
    result = (_seen(x, view.shape, x) - mean) * factor
    if bias is not None:
        result = result + _seen(bias, view.parameter, x)
    return reshape(convert(result, x.dtype), x.dims)


def _gradients(
    g: Any, out: Any, operands: Any, view: _View, epsilon: float, from_input: bool
) -> list[Operand]:
    """For x, weight, bias, mean and variance. With `from_input`, the last two are those of x."""
    x, weight, bias = operands
    mean, variance, by_mean, by_variance = (reshape(z, view.statistic) for z in (*out[1:], *g[1:]))
    g, centred = _seen(g[0], view.shape, x), _seen(x, view.shape, x) - mean
    unit = rsqrt(variance + epsilon)
    factor = unit if weight is None else unit * _seen(weight, view.parameter, x)
    total, aligned = sum(g, view.inner, True), sum(g * centred, view.inner, True)
    by_mean = by_mean - sum_to(total * factor, view.statistic)
    by_variance = by_variance - sum_to(aligned * factor, view.statistic) * (0.5 * unit * unit)
    by_x = g * factor
    if from_input:
        slope, shift = (
            _per_element(z, g, view.inner + view.outer) for z in (2 * by_variance, by_mean)
        )
        by_x = by_x + (centred * slope + shift)
    terms = (weight, aligned * unit), (bias, total)
    return [
        reshape(by_x, x.dims),
        *(
            None if p is None else reshape(sum_to(term, view.parameter), p.dims)
            for p, term in terms
        ),
        *(reshape(z, out[1].dims) for z in (by_mean, by_variance)),
    ]


def _channels(x: Spec, channels_last: bool, **vectors: Spec | None) -> Any:
    if x.ndim < 2:
        raise invalid_argument(f"got shape {list(x.shape)}, expected a batch and a channel axis")
    channels = x.shape[-1 if channels_last else 1]
    for name, spec in vectors.items():
        if spec and not (spec.ndim == 1 and may_equal(spec.size, channels)):
            raise invalid_argument(
                f"got a {name} of shape {list(spec.shape)}, expected [{channels}] for the channels "
                f"of shape {list(x.shape)}"
            )
    return channels


def _check_batch(
    x: Spec, mean: Spec, variance: Spec, weight: Any, bias: Any, *, channels_last: bool, **_: Any
) -> None:
    _channels(x, channels_last, weight=weight, bias=bias, mean=mean, variance=variance)


def _batch_gradient(
    g: Any,
    out: Any,
    x: Operand,
    mean: Operand,
    variance: Operand,
    *parameters: Operand,
    training: bool,
    epsilon: float,
    channels_last: bool,
) -> list[Operand]:
    view = _batch_view(x.dims, channels_last)
    by_x, *others = _gradients(g, out, (x, *parameters), view, epsilon, training)
    return [by_x, *([None, None] if training else others[2:]), *others[:2]]


def _batch_reference(
    x: Any,
    mean: Any,
    variance: Any,
    weight: Any = 1,
    bias: Any = 0,
    training: bool = False,
    epsilon: float = 1e-5,
    channels_last: bool = False,
) -> Any:
    x = x if channels_last else np.moveaxis(x, 1, -1)
    if training:
        rows = x.reshape(-1, len(mean)) if x.size else np.zeros((1, len(mean)))
        mean, variance = rows.mean(0), rows.var(0)
    result = (x - mean) / np.sqrt(variance + epsilon) * weight + bias
    return result if channels_last else np.moveaxis(result, -1, 1), mean, variance


_RUNNING = (3,), Input((3,), 0.5, 2)


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=_PER_CHANNEL,
    normalize=_check_batch,
    gradient=_batch_gradient,
    samples=[
        Sample((2, 3, 4, 5), *_RUNNING, (3,), (3,), training=True),
        Sample((2, 5, 3), *_RUNNING, training=True, epsilon=0.1, channels_last=True),
        Sample((2, 3, 4), *_RUNNING, (3,), (3,)),
        Sample((0, 3), *_RUNNING, (3,), training=True, epsilon=0.1),
    ],
    reference=_batch_reference,
)
def batch_norm(
    x: Operand,
    mean: Operand,
    variance: Operand,
    weight: Operand = None,
    bias: Operand = None,
    *,
    training: bool = False,
    epsilon: float = 1e-5,
    channels_last: bool = False,
) -> tuple[Operand, ...]:
    """Normalise each channel by the given moments or, in training, by those of the batch."""
    view = _batch_view(x.dims, channels_last)
    if training:
        moments = list(_moments(x, view))
    else:  # copies, which backward can read after a later batch has moved the originals
        moments = [copy(_seen(z, view.statistic, x)) for z in (mean, variance)]
    result = _normalized(x, moments, weight, bias, view, epsilon)
    return result, *(reshape(z, mean.dims) for z in moments)


@composite(
    dtypes=dtypes.FLOAT,
    samples=[Sample(*[(3,)] * 4, 0.75, n, training=True) for n in (6, 1)],
    reference=lambda a, b, new_a, new_b, momentum, samples, training: tuple(
        np.average(pair, 0, [momentum, (1 - momentum) * (samples > 1)])
        for pair in ((a, new_a), (b, new_b))
    ),
)
def running_moments(
    mean: Operand,
    variance: Operand,
    batch_mean: Operand,
    batch_variance: Operand,
    momentum: Operand,
    samples: Operand,
    *,
    training: bool,
) -> tuple[Operand, ...]:
    """The moments after a batch. One with fewer than two samples says nothing of the variance."""
    if not training:
        return mean, variance

    def moved(old: Operand, new: Operand) -> Operand:
        mixed = convert(old, new.dtype) * momentum + new * (1 - momentum)
        return where(samples > 1, convert(mixed, old.dtype), old)

    return moved(mean, batch_mean), moved(variance, batch_variance)


def _check_groups(
    x: Spec, weight: Any, bias: Any, *, groups: Any, channels_last: bool, **_: Any
) -> dict[str, Any]:
    channels = _channels(x, channels_last, weight=weight, bias=bias)
    if groups is None:
        return {"groups": 1 if channels == 0 else channels}
    if (is_known(groups) and groups < 1) or not may_equal(channels % groups, 0):
        raise invalid_argument(f"got {groups} groups, expected a divisor of {channels} channels")
    return {}


def _group_gradient(
    g: Any, out: Any, *operands: Operand, groups: int, epsilon: float, channels_last: bool
) -> list[Operand]:
    view = _group_view(operands[0].dims, groups, channels_last)
    return _gradients(g, out, operands, view, epsilon, True)[:3]


def _group_reference(
    x: Any,
    weight: Any = 1,
    bias: Any = 0,
    *,
    groups: int,
    epsilon: float = 1e-5,
    channels_last: bool = False,
) -> Any:
    x = np.moveaxis(x, -1, 1) if channels_last else x
    rows = x.reshape(len(x), groups, math.prod(x.shape[1:]) // groups)
    mean, variance = rows.mean(-1), rows.var(-1)
    unit = (rows - mean[..., None]) / np.sqrt(variance[..., None] + epsilon)
    result = np.moveaxis(unit.reshape(x.shape), 1, -1) * weight + bias
    return result if channels_last else np.moveaxis(result, -1, 1), mean, variance


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=_PER_CHANNEL,
    normalize=_check_groups,
    gradient=_group_gradient,
    amp="black",
    samples=[
        Sample((2, 6, 2, 5), (6,), (6,), groups=2),
        Sample((2, 5, 6), (6,), groups=3, epsilon=0.1, channels_last=True),
        Sample((0, 4, 3), groups=4),
    ],
    reference=_group_reference,
)
def group_norm(
    x: Operand,
    weight: Operand = None,
    bias: Operand = None,
    *,
    groups: int,
    epsilon: float = 1e-5,
    channels_last: bool = False,
) -> tuple[Operand, ...]:
    """Normalise each sample's groups of neighbouring channels. None makes each one a group."""
    view = _group_view(x.dims, groups, channels_last)
    moments = _moments(x, view)
    result = _normalized(x, moments, weight, bias, view, epsilon)
    return result, *(reshape(z, (x.dims[0], groups)) for z in moments)


def _folded_reference(weight: Any, *vectors: Any, epsilon: float) -> Any:
    mean, variance, bias, scale, shift = vectors
    factor = scale / np.sqrt(variance + epsilon)
    return (weight.T * factor).T, (bias - mean) * factor + shift


@composite(
    dtypes=dtypes.FLOAT,
    samples=[Sample((3, 2, 4), *_RUNNING, (3,), (3,), (3,), epsilon=0.1)],
    reference=_folded_reference,
)
def folded_norm(
    weight: Operand,
    mean: Operand,
    variance: Operand,
    bias: Operand = None,
    scale: Operand = None,
    shift: Operand = None,
    *,
    epsilon: float,
) -> tuple[Operand, ...]:
    """The weight and the bias of a convolution that does the batch norm after it too."""
    factor = rsqrt(variance + epsilon) * (1 if scale is None else scale)
    bias = (-mean if bias is None else reshape(bias, mean.dims) - mean) * factor
    weight = weight * reshape(factor, (-1, *[1] * (weight.ndim - 1)))
    return weight, bias if shift is None else bias + shift
