"""The normal distribution."""

import math

import paddle
from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Tensor
from paddle.tensor.arguments import Ints

from .distribution import Distribution
from .kl import register_kl
from .tensors import Data


class Normal(Distribution):
    """Mean `loc` and standard deviation `scale`. A complex `loc` makes it circular and complex."""

    def __init__(self, loc: Data, scale: Data, name: str | None = None) -> None:
        if _is_complex(loc):
            loc = loc if isinstance(loc, Operand) else paddle.to_tensor(loc)
        self.loc, self.scale = self._adopt(loc, scale)
        self.name = name or "Normal"
        self._is_complex = self.dtype in dtypes.COMPLEX
        if self._is_complex:
            self.scale = self.scale.real()

    @property
    def mean(self) -> Tensor:
        return self._batched(self.loc)

    @property
    def stddev(self) -> Tensor:
        return self._batched(self.scale)

    @property
    def variance(self) -> Tensor:
        return self.stddev.square()

    def sample(self, shape: Ints = [], seed: int = 0) -> Tensor:  # noqa: B006
        """Draws that carry gradients, as in Paddle. A `seed` other than 0 always gives the same."""
        return self._noise(ops.normal, 0.0, 1.0, shape=shape, seed=seed) * self.scale + self.loc

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        return self.sample(shape)

    def entropy(self) -> Tensor:
        if self._is_complex:
            return 2 * self.stddev.log() + math.log(math.pi * math.e)
        return self.stddev.log() + math.log(math.tau * math.e) / 2

    def log_prob(self, value: Data) -> Tensor:
        if self._is_complex:
            z = abs(self._value(value) - self.loc) / self.scale
            return -z * z - 2 * self.scale.log() - math.log(math.pi)
        return ops.normal_log_density(self._value(value), self.loc, self.scale)

    probs = Distribution.prob


def _is_complex(data: Data) -> bool:
    if isinstance(data, list | tuple):
        return any(map(_is_complex, data))
    return isinstance(data, complex)


@register_kl(Normal, Normal)
def _divergence(p: Normal, q: Normal) -> Tensor:
    if p._is_complex != q._is_complex:
        raise invalid_argument("kl_divergence: got a real and a complex Normal, expected one kind")
    if p._is_complex:  # two real ones, each with half the variance
        return 2 * ops.normal_divergence(abs(p.loc - q.loc), p.scale, 0.0, q.scale)
    return ops.normal_divergence(p.loc, p.scale, q.loc, q.scale)
