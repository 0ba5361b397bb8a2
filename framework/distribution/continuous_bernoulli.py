"""The continuous Bernoulli distribution of Loaiza-Ganem and Cunningham (2019)."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from paddle import ops
from paddle.devices.tile.special import polynomial
from paddle.engine import Tensor
from paddle.ops.random.densities import in_float64, supported
from paddle.tensor.arguments import Ints

from .distribution import Distribution
from .kl import register_kl
from .tensors import Data, inside_unit


class ContinuousBernoulli(Distribution):
    """A density on [0, 1] in proportion to probs ** x * (1 - probs) ** (1 - x).

    A Python number is a batch of one. Results are accurate around 0.5 whatever `lims` is.
    """

    def __init__(self, probs: Data, lims: tuple[float, float] = (0.499, 0.501)) -> None:
        (probs,) = self._adopt([probs] if isinstance(probs, int | float) else probs)
        self.probs, self.lims = inside_unit(probs), lims

    @property
    def mean(self) -> Tensor:
        return self._apply(_mean)

    @property
    def variance(self) -> Tensor:
        return self._apply(_variance)

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        return self.icdf(self._noise(ops.uniform, 0.0, 1.0, shape=shape))

    def entropy(self) -> Tensor:
        return self._apply(lambda slope: _log_area(slope) - slope * _mean(slope))

    def log_prob(self, value: Data) -> Tensor:
        def formula(slope: Tensor, x: Tensor) -> Tensor:
            return supported(lambda x: slope * x - _log_area(slope), x, (x < 0) | (x > 1))

        return self._apply(formula, self._value(value))

    def cdf(self, value: Data) -> Tensor:
        """The probability of `value` or less."""
        return self._apply(_cdf, self._value(value).clip(0, 1))

    def icdf(self, value: Data) -> Tensor:
        """The quantile: the inverse of `cdf`."""
        p = self._value(value)
        return ops.where((p < 0) | (p > 1), math.nan, self._apply(_quantile, p).clip(0, 1))

    def _apply(self, formula: Callable[..., Tensor], *values: Tensor) -> Tensor:
        """A formula in the slope of the log-density, which is the logit of `probs`."""
        return in_float64(lambda p, *rest: formula(p.logit(), *rest))(self.probs, *values)


def _patched(
    slope: Tensor, exact: Callable[[Tensor], Tensor], series: Sequence[Any], reach: float = 0.05
) -> Tensor:
    """A formula that is 0 / 0 at slope 0, with its power series there."""
    is_near = abs(slope) < reach
    return ops.where(is_near, polynomial(slope, series), exact(ops.where(is_near, 1, slope)))


def _log_area(slope: Tensor) -> Tensor:
    series = [0, 1 / 2, 1 / 24, 0, -1 / 2880, 0, 1 / 181440]
    return _patched(slope, lambda s: (s.expm1() / s).log(), series)


def _mean(slope: Tensor) -> Tensor:
    series = [1 / 2, 1 / 12, 0, -1 / 720, 0, 1 / 30240]
    return _patched(slope, lambda s: 1 + 1 / s.expm1() - 1 / s, series)


def _variance(slope: Tensor) -> Tensor:
    series = [1 / 12, 0, -1 / 240, 0, 1 / 6048, 0, -1 / 172800]
    return _patched(slope, lambda s: 1 / s.square() - (0.5 / (s / 2).sinh()).square(), series)


def _cdf(slope: Tensor, x: Tensor) -> Tensor:
    return _patched(slope, lambda s: (s * x).expm1() / s.expm1(), [x, x * (x - 1) / 2], 1e-6)


def _quantile(slope: Tensor, p: Tensor) -> Tensor:
    return _patched(slope, lambda s: (p * s.expm1()).log1p() / s, [p, p * (1 - p) / 2], 1e-6)


@register_kl(ContinuousBernoulli, ContinuousBernoulli)
def _divergence(p: ContinuousBernoulli, q: ContinuousBernoulli) -> Tensor:
    def formula(slope: Tensor, probs: Tensor) -> Tensor:
        other = probs.logit()
        return (slope - other) * _mean(slope) - _log_area(slope) + _log_area(other)

    return p._apply(formula, q.probs)
