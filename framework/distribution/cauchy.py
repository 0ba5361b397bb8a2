"""The Cauchy distribution."""

import math

import paddle
from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.tensor.arguments import Ints

from .distribution import Distribution
from .kl import register_kl
from .tensors import Data


class Cauchy(Distribution):
    """Median `loc`, with quartiles `scale` away. It has no mean or variance."""

    def __init__(self, loc: Data, scale: Data, name: str | None = None) -> None:
        self.loc, self.scale = map(self._batched, self._adopt(loc, scale))
        self.name = name or "Cauchy"

    @property
    def mean(self) -> Tensor:
        raise invalid_argument("a Cauchy distribution has no mean")

    @property
    def variance(self) -> Tensor:
        raise invalid_argument("a Cauchy distribution has no variance")

    def sample(self, shape: Ints = [], name: str | None = None) -> Tensor:  # noqa: B006
        return super().sample(shape)

    def rsample(self, shape: Ints = [], name: str | None = None) -> Tensor:  # noqa: B006
        return self.loc + self.scale * self._noise(ops.cauchy, 0.0, 1.0, shape=shape)

    def entropy(self) -> Tensor:
        return self.scale.log() + math.log(4 * math.pi)

    def log_prob(self, value: Data) -> Tensor:
        distance = paddle.hypot(self._value(value) - self.loc, self.scale)
        return self.scale.log() - 2 * distance.log() - math.log(math.pi)

    def cdf(self, value: Data) -> Tensor:
        """The probability of `value` or less."""
        return paddle.atan2(self.scale, self.loc - self._value(value)) / math.pi


@register_kl(Cauchy, Cauchy)
def _divergence(p: Cauchy, q: Cauchy) -> Tensor:
    gap = (p.scale - q.scale).square() + (p.loc - q.loc).square()
    return (gap / (4 * p.scale * q.scale)).log1p()
