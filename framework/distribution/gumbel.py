"""The Gumbel distribution."""

import math

from paddle import ops
from paddle.engine import Tensor
from paddle.ops.random.densities import supported
from paddle.tensor.arguments import Ints

from .distribution import Distribution
from .tensors import Data

_EULER = 0.5772156649015329


class Gumbel(Distribution):
    """The limit of maxima, with mode `loc`."""

    def __init__(self, loc: Data, scale: Data) -> None:
        self.loc, self.scale = map(self._batched, self._adopt(loc, scale))

    @property
    def mean(self) -> Tensor:
        return self.loc + self.scale * _EULER

    @property
    def variance(self) -> Tensor:
        return self.scale.square() * (math.pi**2 / 6)

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        return self.loc - self.scale * self._noise(ops.exponential, 1.0, shape=shape).log()

    def entropy(self) -> Tensor:
        return self.scale.log() + (1 + _EULER)

    def log_prob(self, value: Data) -> Tensor:
        z = (self.loc - self._value(value)) / self.scale
        return supported(lambda z: z - z.exp() - self.scale.log(), z, z.isinf())

    def cdf(self, value: Data) -> Tensor:
        """The probability of `value` or less."""
        return (-((self.loc - self._value(value)) / self.scale).exp()).exp()
