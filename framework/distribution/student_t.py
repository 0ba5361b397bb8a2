"""Student's t distribution."""

import math

import paddle
from paddle import ops
from paddle.engine import Tensor
from paddle.ops.random.densities import in_float64
from paddle.tensor.arguments import Ints

from .distribution import Distribution
from .tensors import Data, log_gamma_sample, positive


class StudentT(Distribution):
    """`df` degrees of freedom, stretched by `scale` and moved to `loc`."""

    def __init__(self, df: Data, loc: Data, scale: Data, name: str | None = None) -> None:
        df, self.loc, scale = map(self._batched, self._adopt(df, loc, scale))
        self.df, self.scale = positive(df, "StudentT", "df"), positive(scale, "StudentT", "scale")
        self.name = name or "StudentT"

    @property
    def mean(self) -> Tensor:
        return ops.where(self.df > 1, self.loc, math.nan)

    @property
    def variance(self) -> Tensor:
        finite = self.scale.square() / (1 - 2 / ops.where(self.df > 2, self.df, 3))
        return ops.where(self.df > 1, ops.where(self.df > 2, finite, math.inf), math.nan)

    def sample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        """Draws that carry gradients, as in Paddle."""
        return self.rsample(shape)

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        half = self.df / 2
        stretch = ((half.log() - log_gamma_sample(half, self._extend_shape(shape))) / 2).exp()
        z = self._noise(ops.normal, 0.0, 1.0, shape=shape) * stretch
        return self.loc + self.scale * ops.convert(z, self.dtype)

    def entropy(self) -> Tensor:
        return _standard_entropy(self.df) + self.scale.log()

    def log_prob(self, value: Data) -> Tensor:
        return ops.student_log_density(self._value(value), self.df, self.loc, self.scale)


@in_float64
def _standard_entropy(df: Tensor) -> Tensor:
    half = df / 2
    # The difference of the digammas cancels for many degrees of freedom.
    series = 1 / df + 1 / (2 * df.square())
    step = ops.where(df > 2e4, series, (half + 0.5).digamma() - half.digamma())
    return (half + 0.5) * step + df.log() / 2 + ops.log_beta(half, paddle.full_like(df, 0.5))
