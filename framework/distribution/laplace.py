"""The Laplace distribution."""

from paddle import ops
from paddle.engine import Tensor
from paddle.tensor.arguments import Ints

from .distribution import Distribution
from .kl import register_kl
from .tensors import Data


class Laplace(Distribution):
    """A density that falls off as exp(-|x - loc| / scale)."""

    def __init__(self, loc: Data, scale: Data) -> None:
        self.loc, self.scale = map(self._batched, self._adopt(loc, scale))

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale.square()

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        up, down = (self._noise(ops.exponential, 1.0, shape=shape) for _ in range(2))
        return self.loc + self.scale * (up - down)

    def entropy(self) -> Tensor:
        return 1 + (2 * self.scale).log()

    def log_prob(self, value: Data) -> Tensor:
        return -abs(self._value(value) - self.loc) / self.scale - (2 * self.scale).log()

    def cdf(self, value: Data) -> Tensor:
        """The probability of `value` or less."""
        z = (self._value(value) - self.loc) / self.scale
        tail = ops.where(z < 0, z, -z).exp() / 2
        return ops.where(z < 0, tail, 1 - tail)

    def icdf(self, value: Data) -> Tensor:
        """The quantile: the inverse of `cdf`."""
        p = self._value(value)
        z = (2 * ops.where(p < 0.5, p, 1 - p)).log()
        return self.loc + self.scale * ops.where(p < 0.5, z, -z)


@register_kl(Laplace, Laplace)
def _divergence(p: Laplace, q: Laplace) -> Tensor:
    ratio, gap = p.scale / q.scale, abs(p.loc - q.loc)
    return ratio * (-gap / p.scale).exp() + gap / q.scale - 1 - ratio.log()
