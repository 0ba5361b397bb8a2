"""The binomial distribution."""

import math

import paddle
from paddle import ops
from paddle.devices import dtypes
from paddle.engine import Tensor
from paddle.ops.core.promotion import common_dtype
from paddle.ops.core.sizes import broadcast_shapes
from paddle.tensor.arguments import Ints

from .counts import Function, expected
from .distribution import Distribution
from .kl import register_kl
from .tensors import Data, as_tensor, batched


class Binomial(Distribution):
    """How many of `total_count` trials succeed, each with the probability `probs`."""

    def __init__(self, total_count: Data, probs: Data) -> None:
        (probs,) = self._adopt(probs)
        #: float32 would round a count above 2 ** 24.
        self._trials = as_tensor(total_count, dtypes.float64, self._place)
        self._batch_shape = broadcast_shapes(self._trials.dims, probs.dims)
        self.probs = self._batched(probs)
        self.total_count = self._batched(ops.convert(self._trials, self.dtype))

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        counts = paddle.binomial(self._trials, batched(self.probs, self._extend_shape(shape)))
        return ops.cast(counts, self.dtype)

    def entropy(self) -> Tensor:
        mean = binomial_mean(self._log_mass, self._trials, self.probs)
        return ops.convert(-mean, self.dtype)

    def log_prob(self, value: Data) -> Tensor:
        x = self._counts(value)
        return ops.convert(self._log_mass(x), common_dtype([x._spec, self.probs._spec]))

    def _log_mass(self, x: Tensor) -> Tensor:
        return ops.binomial_log_mass(ops.convert(x, dtypes.float64), self._trials, self.probs)


def binomial_mean(function: Function, n: Tensor, p: Tensor) -> Tensor:
    """The expected value of a function of the count, in float64."""
    p = ops.convert(p, dtypes.float64)
    return expected(function, lambda k: ops.binomial_log_mass(k, n, p), n * p, n * p * (1 - p))


@register_kl(Binomial, Binomial)
def _divergence(p: Binomial, q: Binomial) -> Tensor:
    n, chance = p._trials, batched(p.probs, q._batch_shape)
    least, most = n * (chance == 1), n * (chance > 0)
    escapes = q._log_mass(least).isinf() | q._log_mass(most).isinf()
    mean = binomial_mean(lambda k: p._log_mass(k) - q._log_mass(k), n, chance)
    return ops.convert(ops.where(escapes, math.inf, mean), p.dtype)
