"""Turning indices into vectors."""

from paddle import ops
from paddle.engine.eager.tensor import Tensor

__all__ = ["embedding", "one_hot"]


def one_hot(x: Tensor, num_classes: int = -1, name: str | None = None) -> Tensor:
    """A new last axis of float32 with a 1 at each index. By default the largest index ends it."""
    return ops.one_hot(x, int(ops.max(x)) + 1 if num_classes == -1 else num_classes)


def embedding(
    x: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    sparse: bool = False,
    scale_grad_by_freq: bool = False,
    name: str | None = None,
) -> Tensor:
    """The rows of `weight` at the indices `x`, and zeros for `padding_idx`.

    The gradient is a dense tensor, with the same values whether or not `sparse` is set.
    """
    if max_norm is not None or scale_grad_by_freq:
        raise NotImplementedError("embedding: max_norm and scale_grad_by_freq are not supported")
    return ops.embedding(x, weight, padding_idx)
