"""A batch of distributions as one distribution."""

from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Tensor
from paddle.tensor.arguments import Ints

from .distribution import Distribution
from .kl import no_rule, register_kl
from .tensors import Data, sum_last


class Independent(Distribution):
    """`base`, with its last batch axes counted as axes of the event."""

    def __init__(self, base: Distribution, reinterpreted_batch_rank: int) -> None:
        if not isinstance(base, Distribution):
            raise invalid_type(f"Independent: got a {type(base).__name__}, expected a Distribution")
        batch, rank = base._batch_shape, reinterpreted_batch_rank
        if not 0 < rank <= len(batch):
            raise invalid_argument(
                f"Independent: got reinterpreted_batch_rank {rank}, expected 1 to {len(batch)}"
            )
        self._base, self._rank = base, rank
        super().__init__(batch[:-rank], batch[-rank:] + base._event_shape)

    @property
    def mean(self) -> Tensor:
        return self._base.mean

    @property
    def variance(self) -> Tensor:
        return self._base.variance

    def sample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        return self._base.sample(shape)

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        return self._base.rsample(shape)

    def entropy(self) -> Tensor:
        return sum_last(self._base.entropy(), self._rank)

    def log_prob(self, value: Data) -> Tensor:
        return sum_last(self._base._sample_log_prob(value), self._rank)


@register_kl(Independent, Independent)
def _divergence(p: Independent, q: Independent) -> Tensor:
    if p._rank != q._rank:
        raise no_rule(p, q)
    each = p._base.kl_divergence(q._base)
    return sum_last(each, each.ndim - max(len(p._batch_shape), len(q._batch_shape)))
