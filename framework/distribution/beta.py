"""The beta distribution."""

import paddle
from paddle import ops
from paddle.engine import Tensor
from paddle.tensor.arguments import Ints

from .dirichlet import dirichlet_divergence, dirichlet_entropy
from .exponential_family import ExponentialFamily
from .kl import register_kl
from .tensors import Data, inside_unit, log_gamma_sample


class Beta(ExponentialFamily):
    """A density on [0, 1] in proportion to x ** (alpha - 1) * (1 - x) ** (beta - 1)."""

    def __init__(self, alpha: Data, beta: Data) -> None:
        self.alpha, self.beta = map(self._batched, self._adopt(alpha, beta))

    @property
    def mean(self) -> Tensor:
        return self.alpha / (self.alpha + self.beta)

    @property
    def variance(self) -> Tensor:
        total = self.alpha + self.beta
        return self.mean * (self.beta / total) / (total + 1)

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        dims = self._extend_shape(shape)
        odds = log_gamma_sample(self.alpha, dims) - log_gamma_sample(self.beta, dims)
        return inside_unit(ops.convert(odds.sigmoid(), self.dtype))

    def entropy(self) -> Tensor:
        return dirichlet_entropy(self._pair())

    def log_prob(self, value: Data) -> Tensor:
        return ops.beta_log_density(self._value(value), self.alpha, self.beta)

    def _pair(self) -> Tensor:
        return paddle.stack([self.alpha, self.beta], -1)


@register_kl(Beta, Beta)
def _divergence(p: Beta, q: Beta) -> Tensor:
    return dirichlet_divergence(p._pair(), q._pair())
