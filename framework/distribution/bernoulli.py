"""The Bernoulli distribution."""

import math

import paddle
from paddle import ops
from paddle.engine import Tensor
from paddle.ops.random.densities import in_float64
from paddle.tensor.arguments import Ints

from .exponential_family import ExponentialFamily
from .kl import register_kl
from .tensors import Data, batched, inside_unit


class Bernoulli(ExponentialFamily):
    """1 with the probability `probs`, and otherwise 0."""

    def __init__(self, probs: Data, name: str | None = None) -> None:
        (self.probs,) = self._adopt(probs)
        self.name = name or "Bernoulli"

    @property
    def logits(self) -> Tensor:
        """The logarithm of the odds."""
        return self.probs.logit()

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        return paddle.bernoulli(batched(self.probs, self._extend_shape(shape)))

    def rsample(self, shape: Ints = [], temperature: float = 1.0) -> Tensor:  # noqa: B006
        """The logits of relaxed draws, whose `sigmoid` nears 0 or 1 as `temperature` falls."""
        up, down = (self._noise(ops.exponential, 1.0, shape=shape).log() for _ in range(2))
        return (inside_unit(self.probs).logit() + up - down) / temperature

    def entropy(self) -> Tensor:
        return -self.log_prob(self.probs)

    def log_prob(self, value: Data) -> Tensor:
        """As in Paddle, a value between 0 and 1 is a soft label."""
        return ops.bernoulli_log_mass(self._value(value), self.probs)

    def cdf(self, value: Data) -> Tensor:
        """The probability of `value` or less."""
        x = self._value(value)
        level = ops.where(x < 0, 0, ops.where(x < 1, 1 - self.probs, 1))
        return ops.where(x.isnan(), math.nan, level)


def bernoulli_divergence(p: Tensor, q: Tensor) -> Tensor:
    return ops.bernoulli_log_mass(p, p) - ops.bernoulli_log_mass(p, q)


@register_kl(Bernoulli, Bernoulli)
def _divergence(p: Bernoulli, q: Bernoulli) -> Tensor:
    return in_float64(bernoulli_divergence)(p.probs, q.probs)
