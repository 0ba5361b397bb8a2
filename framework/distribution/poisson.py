"""The Poisson distribution."""

import paddle
from paddle import ops
from paddle.engine import Tensor
from paddle.ops.random.densities import in_float64
from paddle.tensor.arguments import Ints

from .counts import expected
from .distribution import Distribution
from .kl import register_kl
from .tensors import Data, batched


class Poisson(Distribution):
    """The number of events, of which `rate` are expected. A Python number is a batch of one."""

    def __init__(self, rate: Data) -> None:
        (self.rate,) = self._adopt([rate] if isinstance(rate, int | float) else rate)

    @property
    def mean(self) -> Tensor:
        return self.rate

    variance = mean

    def sample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        return paddle.poisson(batched(self.rate.detach(), self._extend_shape(shape)))

    def entropy(self) -> Tensor:
        return _entropy(self.rate)

    def log_prob(self, value: Data) -> Tensor:
        return ops.poisson_log_mass(self._counts(value), self.rate)


@in_float64
def _entropy(rate: Tensor) -> Tensor:
    def log_mass(k: Tensor) -> Tensor:
        return ops.poisson_log_mass(k, rate)

    return -expected(log_mass, log_mass, rate, rate)


@in_float64
def _between(p: Tensor, q: Tensor) -> Tensor:
    return ops.xlogy(p, p) - ops.xlogy(p, q) + (q - p)


@register_kl(Poisson, Poisson)
def _divergence(p: Poisson, q: Poisson) -> Tensor:
    return _between(p.rate, q.rate)
