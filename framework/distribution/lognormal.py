"""The log-normal distribution."""

from paddle.engine import Tensor
from paddle.ops.random.densities import supported

from .distribution import Distribution
from .kl import register_kl
from .normal import Normal
from .tensors import Data
from .transform import ExpTransform
from .transformed_distribution import TransformedDistribution


class LogNormal(TransformedDistribution):
    """The exponential of a `Normal(loc, scale)`."""

    def __init__(self, loc: Data, scale: Data) -> None:
        self.loc, self.scale = self._adopt(loc, scale)
        super().__init__(Normal(self.loc, self.scale), [ExpTransform()])

    @property
    def mean(self) -> Tensor:
        return (self.loc + self.scale.square() / 2).exp()

    @property
    def variance(self) -> Tensor:
        spread = self.scale.square()
        return -(-spread).expm1() * (2 * (self.loc + spread)).exp()

    def entropy(self) -> Tensor:
        return self._base.entropy() + self.loc

    def log_prob(self, value: Data) -> Tensor:
        x = self._value(value)
        return supported(lambda x: self._base.log_prob(x.log()) - x.log(), x, x <= 0)

    probs = Distribution.prob


@register_kl(LogNormal, LogNormal)
def _divergence(p: LogNormal, q: LogNormal) -> Tensor:
    return p._base.kl_divergence(q._base)
