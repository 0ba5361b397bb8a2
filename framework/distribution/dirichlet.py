"""The Dirichlet distribution."""

from paddle import ops
from paddle.engine import Tensor
from paddle.ops.random.densities import in_float64, supported
from paddle.tensor.arguments import Ints

from .exponential_family import ExponentialFamily
from .kl import register_kl
from .tensors import Data, inside_unit, log_gamma_sample


class Dirichlet(ExponentialFamily):
    """Shares that sum to 1 along the last axis, with means in proportion to `concentration`."""

    def __init__(self, concentration: Data) -> None:
        (self.concentration,) = self._adopt(concentration, event_rank=1)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, keepdim=True)

    @property
    def variance(self) -> Tensor:
        return _variance(self.concentration)

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        shares = ops.softmax(log_gamma_sample(self.concentration, self._extend_shape(shape)))
        return inside_unit(ops.convert(shares, self.dtype))

    def entropy(self) -> Tensor:
        return dirichlet_entropy(self.concentration)

    def log_prob(self, value: Data) -> Tensor:
        """As in Paddle, the shares are trusted to sum to 1."""
        return _log_density(self._value(value), self.concentration)


def _log_beta(a: Tensor) -> Tensor:
    return a.lgamma().sum(-1) - a.sum(-1).lgamma()


def _mean_log(a: Tensor) -> Tensor:
    return a.digamma() - a.sum(-1, keepdim=True).digamma()


@in_float64
def _variance(a: Tensor) -> Tensor:
    total = a.sum(-1, keepdim=True)
    return a * (total - a) / (total.square() * (total + 1))


@in_float64
def _log_density(x: Tensor, a: Tensor) -> Tensor:
    return supported(lambda x: ops.xlogy(a - 1, x), x, (x < 0) | (x > 1)).sum(-1) - _log_beta(a)


@in_float64
def dirichlet_entropy(a: Tensor) -> Tensor:
    return _log_beta(a) - ((a - 1) * _mean_log(a)).sum(-1)


@in_float64
def dirichlet_divergence(a: Tensor, b: Tensor) -> Tensor:
    return _log_beta(b) - _log_beta(a) + ((a - b) * _mean_log(a)).sum(-1)


@register_kl(Dirichlet, Dirichlet)
def _divergence(p: Dirichlet, q: Dirichlet) -> Tensor:
    return dirichlet_divergence(p.concentration, q.concentration)
