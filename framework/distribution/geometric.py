"""The geometric distribution."""

from paddle import ops
from paddle.engine import Tensor
from paddle.ops.random.densities import in_float64, is_not_count, supported
from paddle.tensor.arguments import Ints

from .bernoulli import bernoulli_divergence
from .distribution import Distribution
from .kl import register_kl
from .tensors import Data


class Geometric(Distribution):
    """The number of failures, from 0, before a success that has the probability `probs`."""

    def __init__(self, probs: Data) -> None:
        (self.probs,) = self._adopt(probs)

    @property
    def mean(self) -> Tensor:
        return (1 - self.probs) / self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        """The draws are whole numbers, so their gradient is 0."""
        return (self._noise(ops.exponential, 1.0, shape=shape) / -(-self.probs).log1p()).floor()

    def entropy(self) -> Tensor:
        return -ops.bernoulli_log_mass(self.probs, self.probs) / self.probs

    def log_prob(self, value: Data) -> Tensor:
        k, p = self._value(value), self.probs
        return supported(lambda k: ops.xlog1py(k, -p) + p.log(), k, is_not_count(k), 0)

    def log_pmf(self, k: Data) -> Tensor:
        """The logarithm of the probability of `k` failures."""
        return self.log_prob(k)

    def pmf(self, k: Data) -> Tensor:
        """The probability of `k` failures."""
        return self.prob(k)

    def cdf(self, k: Data) -> Tensor:
        """The probability of `k` failures or fewer."""
        trials = (self._value(k).floor() + 1).clip(0)
        return -ops.xlog1py(trials, -self.probs).expm1()


@register_kl(Geometric, Geometric)
def _divergence(p: Geometric, q: Geometric) -> Tensor:
    """That of one trial, times the mean number of trials."""
    return in_float64(bernoulli_divergence)(p.probs, q.probs) / p.probs
