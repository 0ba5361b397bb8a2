"""The multinomial distribution."""

import math

import paddle
from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.random.densities import in_float64, is_not_count, supported
from paddle.tensor.arguments import Ints

from .binomial import binomial_mean
from .distribution import Distribution
from .tensors import Data


class Multinomial(Distribution):
    """How many of `total_count` draws fall in each category. `probs` is scaled to sum to 1."""

    def __init__(self, total_count: int, probs: Data) -> None:
        if not isinstance(total_count, int) or total_count < 1:
            raise invalid_argument(
                f"Multinomial: got total_count {total_count!r}, expected a positive integer"
            )
        (weights,) = self._adopt(probs, event_rank=1)
        self.total_count, self.probs = total_count, _normalized(weights)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        """The draws are split between halves of the categories, then halves of those, and so on."""
        (size,), lead = self._event_shape, self._extend_shape(shape)[:-1]
        depth = (size - 1).bit_length()
        weights = ops.convert(self.probs.detach(), dtypes.float64)
        weights = paddle.concat([weights, weights[..., : 2**depth - size] * 0], -1)
        counts = weights.new_full((*lead, 1), self.total_count, dtype="int64")
        for level in range(depth):
            halves = weights.reshape((*self._batch_shape, 2**level, 2, 2 ** (depth - level - 1)))
            left, right = halves.sum(-1).unbind(-1)
            taken = paddle.binomial(counts, left / ops.where(left == 0, 1, left + right))
            counts = paddle.stack([taken, counts - taken], -1).reshape((*lead, 2 ** (level + 1)))
        return ops.cast(counts[..., :size], self.dtype)

    def entropy(self) -> Tensor:
        p, n = _normalized(ops.convert(self.probs, dtypes.float64)), self.total_count
        repeats = binomial_mean(lambda k: (k + 1).lgamma(), p.new_full((), n), p)
        return ops.convert((repeats - n * ops.xlogy(p, p)).sum(-1) - math.lgamma(n + 1), self.dtype)

    def log_prob(self, value: Data) -> Tensor:
        @in_float64
        def log_mass(x: Tensor, p: Tensor) -> Tensor:
            p, n = _normalized(p), self.total_count
            terms = supported(lambda x: ops.xlogy(x, p) - (x + 1).lgamma(), x, is_not_count(x), 0)
            return ops.where(abs(x.sum(-1) - n) > 0, -math.inf, terms.sum(-1) + math.lgamma(n + 1))

        return log_mass(self._counts(value), self.probs)


def _normalized(weights: Tensor) -> Tensor:
    return weights / weights.sum(-1, keepdim=True)
