"""The exponential distribution."""

import math

from paddle import ops
from paddle.engine import Tensor
from paddle.ops.random.densities import supported
from paddle.tensor.arguments import Ints

from .exponential_family import ExponentialFamily
from .kl import register_kl
from .tensors import Data


class Exponential(ExponentialFamily):
    """The wait for an event that happens at `rate`."""

    def __init__(self, rate: Data) -> None:
        (self.rate,) = self._adopt(rate)

    @property
    def mean(self) -> Tensor:
        return 1 / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean.square()

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        return self._noise(ops.exponential, 1.0, shape=shape) / self.rate

    def entropy(self) -> Tensor:
        return 1 - self.rate.log()

    def log_prob(self, value: Data) -> Tensor:
        x = self._value(value)
        return supported(lambda x: self.rate.log() - self.rate * x, x, x < 0)

    def cdf(self, value: Data) -> Tensor:
        """The probability of `value` or less."""
        return -(-self.rate * self._value(value).clip(0)).expm1()

    def icdf(self, value: Data) -> Tensor:
        """The quantile: the inverse of `cdf`."""
        p = self._value(value)
        return ops.where(p < 0, math.nan, -(-p).log1p() / self.rate)


@register_kl(Exponential, Exponential)
def _divergence(p: Exponential, q: Exponential) -> Tensor:
    ratio = q.rate / p.rate
    return ratio - 1 - ratio.log()
