"""The continuous uniform distribution."""

import math

from paddle import ops
from paddle.engine import Tensor
from paddle.ops.random.densities import supported
from paddle.tensor.arguments import Ints

from .distribution import Distribution
from .kl import register_kl
from .tensors import Data


class Uniform(Distribution):
    """Even from `low` to `high`."""

    def __init__(self, low: Data, high: Data, name: str | None = None) -> None:
        self.low, self.high = self._adopt(low, high)
        self.name = name or "Uniform"

    @property
    def mean(self) -> Tensor:
        return self.low / 2 + self.high / 2

    @property
    def variance(self) -> Tensor:
        return (self.high - self.low).square() / 12

    def sample(self, shape: Ints = [], seed: int = 0) -> Tensor:  # noqa: B006
        """Draws that carry gradients, as in Paddle. A `seed` other than 0 always gives the same."""
        share = self._noise(ops.uniform, 0.0, 1.0, shape=shape, seed=seed)
        return self.low + share * (self.high - self.low)

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        return self.sample(shape)

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()

    def log_prob(self, value: Data) -> Tensor:
        x = self._value(value)  # in the formula, it gives the shape and lets NaN through
        return supported(lambda x: x * 0 - self.entropy(), x, (x < self.low) | (x > self.high))

    probs = Distribution.prob


@register_kl(Uniform, Uniform)
def _divergence(p: Uniform, q: Uniform) -> Tensor:
    return ops.where((p.low < q.low) | (p.high > q.high), math.inf, q.entropy() - p.entropy())
