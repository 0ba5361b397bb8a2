"""The categorical distribution."""

import math

import paddle
from paddle import ops
from paddle.devices import dtypes
from paddle.engine import Tensor
from paddle.ops.core.sizes import broadcast_shapes
from paddle.tensor.arguments import Ints, ints

from .distribution import Distribution
from .kl import register_kl
from .tensors import Data, batched


class Categorical(Distribution):
    """A position along the last axis, with the probabilities `softmax(logits)`."""

    def __init__(self, logits: Data, name: str | None = None) -> None:
        (self.logits,) = self._adopt(logits, event_rank=1)
        self._event_shape, self.name = (), name or "Categorical"

    def sample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        count, dims = math.prod(ints(shape)), self._extend_shape(shape)
        if count == 0:
            return self.logits.new_zeros(dims, dtype="int64")
        weights = ops.softmax(ops.convert(self.logits.detach(), self.dtype.widened))
        rows = weights.reshape((math.prod(self._batch_shape), self.logits.dims[-1]))
        return paddle.multinomial(rows, count, replacement=True).t().reshape(dims)

    def entropy(self) -> Tensor:
        logs = ops.log_softmax(self.logits)
        return -(logs.exp() * ops.where(logs.isinf(), 0, logs)).sum(-1)

    def log_prob(self, value: Data) -> Tensor:
        """The last axis of `value` lists categories to look up in each distribution of the batch.

        So for one category each, pass shape `[*batch, 1]`. A vector is looked up in all of them.
        A value with more axes than the logits is laid out as samples are.
        """
        x = self._counts(value)
        if not 0 < x.ndim <= self.logits.ndim or not self._batch_shape:
            return self._sample_log_prob(x)
        return self._look_up(x)

    def probs(self, value: Data) -> Tensor:
        """The probabilities of categories, which are given as for `log_prob`."""
        return self.prob(value)

    def _sample_log_prob(self, value: Data) -> Tensor:
        return self._look_up(self._counts(value).unsqueeze(-1)).squeeze(-1)

    def _look_up(self, x: Tensor) -> Tensor:
        logs = ops.log_softmax(self.logits)
        lead, size = broadcast_shapes(x.dims[:-1], self._batch_shape), logs.dims[-1]
        logs = logs.reshape((*[1] * (len(lead) + 1 - logs.ndim), *logs.dims))
        index = ops.convert(x, dtypes.int64)
        inside = (index == x) & (index >= 0) & (index < size)
        index = batched(ops.where(inside, index, 0), (*lead, 1))
        return ops.where(inside, paddle.take_along_axis(logs, index, -1), -math.inf)


@register_kl(Categorical, Categorical)
def _divergence(p: Categorical, q: Categorical) -> Tensor:
    """As in Paddle, the last axis is kept."""
    ours, theirs = ops.log_softmax(p.logits), ops.log_softmax(q.logits)
    terms = ours.exp() * ops.where(ours.isinf() | theirs.isinf(), 0, ours - theirs)
    return ops.where(theirs.isinf() & ours.isfinite(), math.inf, terms).sum(-1, keepdim=True)
