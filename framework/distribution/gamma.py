"""The gamma distribution."""

import paddle
from paddle import ops
from paddle.engine import Tensor
from paddle.ops.random.densities import in_float64
from paddle.tensor.arguments import Ints

from .exponential_family import ExponentialFamily
from .kl import register_kl
from .tensors import Data, batched


class Gamma(ExponentialFamily):
    """A density in proportion to x ** (concentration - 1) * exp(-rate * x)."""

    def __init__(self, concentration: Data, rate: Data) -> None:
        self.concentration, self.rate = self._adopt(concentration, rate)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        x = paddle.standard_gamma(batched(self.concentration, self._extend_shape(shape)))
        return (x / self.rate).clip(paddle.finfo(self.dtype).tiny)

    def entropy(self) -> Tensor:
        return _entropy(self.concentration, self.rate)

    def log_prob(self, value: Data) -> Tensor:
        return ops.gamma_log_density(self._value(value), self.concentration, self.rate)


@in_float64
def _entropy(a: Tensor, rate: Tensor) -> Tensor:
    return a - rate.log() + a.lgamma() + (1 - a) * a.digamma()


@in_float64
def _between(a: Tensor, rate: Tensor, b: Tensor, to_rate: Tensor) -> Tensor:
    ratio = to_rate / rate
    return (a - b) * a.digamma() - a.lgamma() + b.lgamma() - b * ratio.log() + a * (ratio - 1)


@register_kl(Gamma, Gamma)
def _divergence(p: Gamma, q: Gamma) -> Tensor:
    return _between(p.concentration, p.rate, q.concentration, q.rate)
