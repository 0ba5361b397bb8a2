"""Turning indices into vectors."""

from paddle import ops
from paddle.engine import Tensor, Trainable, current_mode
from paddle.ops.loss.basic import steeper
from paddle.tensor.arguments import single
from paddle.tensor.conventions import public

__all__ = ["embedding", "embedding_renorm_", "one_hot"]


@public
def one_hot(x: Tensor, num_classes: int = -1, name: str | None = None) -> Tensor:
    """A new last axis of float32 with a 1 at each index. By default the largest index ends it."""
    is_open = type(num_classes) is int and num_classes == -1
    return ops.one_hot(x, single(ops.max(x)) + 1 if is_open else single(num_classes))


@public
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

    `max_norm` first shrinks those rows of `weight`, in place. `scale_grad_by_freq` divides a row's
    gradient by how often it is used. The gradient is dense even with `sparse`, which lets an
    optimizer's `lazy_mode` skip the unused rows.
    """
    if sparse and isinstance(weight, Trainable) and not weight._is_sparse_table:
        weight._is_sparse_table = True
    if max_norm is not None:
        embedding_renorm_(x, weight, max_norm, norm_type)
    rows = ops.embedding(x, weight, padding_idx)
    if not scale_grad_by_freq:
        return rows
    uses = ops.scatter(ops.full(0, weight.dims[:1], "int64"), 1, x, accumulate=True)
    shares = 1 / ops.cast(ops.gather(uses, x), rows.dtype.widened)
    return steeper(rows, ops.convert(shares, rows.dtype)[..., None])


@public
def embedding_renorm_(x: Tensor, weight: Tensor, max_norm: float, norm_type: float = 2.0) -> Tensor:
    """Scale the rows of `weight` at the indices `x` down to a norm of at most `max_norm`."""
    attrs = {"max_norm": max_norm, "p": norm_type}
    current_mode().update(ops.embedding_renorm, (x, weight), attrs, (1,))
    return weight
