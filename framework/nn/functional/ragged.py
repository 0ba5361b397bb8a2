"""Sequences of several lengths as a padded batch, and which keys their queries see."""

from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.engine import Tensor
from paddle.tensor.arguments import single
from paddle.tensor.search import searchsorted


class Ragged:
    """Sequences that lie one after another along an axis of tokens, and their padded batch."""

    def __init__(
        self, edges: Tensor, longest: Any, used: Tensor | None = None, is_padded: bool = False
    ) -> None:
        """If `is_padded`, each sequence takes up `longest` tokens."""
        self.longest, self.steps = single(longest), ops.iota((single(longest),))
        lengths = ops.cast(edges[1:] - edges[:-1] if used is None else used, dtypes.int64)
        message = "got a sequence of length {}, expected from 0 to max_seqlen"
        fits = (lengths >= 0) & (lengths <= self.longest)
        self.lengths = ops.validated(lengths, fits, lengths, "attention", message)
        starts = ops.iota(lengths.dims) * self.longest if is_padded else edges[:-1]
        self.starts = ops.cast(starts, dtypes.int64)
        self.is_real = self.steps < self.lengths[:, None]

    def padded(self, x: Tensor) -> Tensor:
        rows = ops.gather(x, ops.where(self.is_real, self.starts[:, None] + self.steps, 0))
        return ops.where(self.is_real[..., None, None], rows, 0)

    def packed(self, x: Tensor, count: Any) -> Tensor:
        """Tokens that belong to no sequence are zeros."""
        tokens = ops.iota((count,))
        owners = ops.maximum(searchsorted(self.starts, tokens, right=True) - 1, 0)
        steps = tokens - ops.gather(self.starts, owners)
        is_real = (steps >= 0) & (steps < ops.gather(self.lengths, owners))
        return ops.where(
            is_real[:, None, None], ops.gather(x, owners, ops.where(is_real, steps, 0)), 0
        )


def in_window(ahead: Tensor, left: int, right: int) -> Any:
    """Which keys a query sees, from how far ahead of it they are. A negative side has no limit."""
    return ((ahead >= -left) | (left < 0)) & ((ahead <= right) | (right < 0))


def varlen_mask(queries: Ragged, keys: Ragged, left: int, right: int) -> Tensor:
    shift = (keys.lengths - queries.lengths)[:, None, None, None]
    ahead = keys.steps - queries.steps[:, None] - shift
    return in_window(ahead, left, right) & keys.is_real[:, None, None, :]
