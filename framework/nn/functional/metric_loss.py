"""Losses that shape an embedding or a ranking."""

from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.control.guards import guarded
from paddle.tensor.conventions import public, public_with

from .extension import require_one_process


@public
def hinge_embedding_loss(
    input: Tensor,
    label: Tensor,
    margin: float = 1.0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """A distance itself where the label is 1, and what it lacks to `margin` where that is -1."""
    return ops.hinge_embedding_loss(input, label, margin, reduction)


@public_with(input1="input", input2="other")
def margin_ranking_loss(
    input: Tensor,
    other: Tensor,
    label: Tensor,
    margin: float = 0.0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """max(0, margin - label * (input - other)), for labels of 1 and -1."""
    return ops.margin_ranking_loss(input, other, label, margin, reduction)


@public
def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    label: Tensor,
    margin: float = 0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """1 - cosine where the label is 1, and the cosine's excess over `margin` where it is -1."""
    return ops.cosine_embedding_loss(input1, input2, label, margin, reduction)


@public_with(anchor="input")
def triplet_margin_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    epsilon: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`triplet_margin_with_distance_loss` with the `p`-norm."""

    def distance(x: Tensor, y: Tensor) -> Tensor:
        return ops.pairwise_distance(x, y, p, epsilon)

    return _triplet(distance, input, positive, negative, margin, swap, reduction)


@public_with(anchor="input")
def triplet_margin_with_distance_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """By how much `negative` fails to be a margin farther from `input` than `positive` is.

    With `swap`, it has to be as far from `positive` too. The default distance is Euclidean.
    """

    def distance(x: Tensor, y: Tensor) -> Tensor:
        result = (distance_function or ops.pairwise_distance)(x, y)
        return guarded(result, result < 0, "got a negative distance, expected at least 0")

    return _triplet(distance, input, positive, negative, margin, swap, reduction)


def _triplet(
    distance: Callable[[Tensor, Tensor], Tensor],
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float,
    swap: bool,
    reduction: str,
) -> Tensor:
    if not anchor.ndim == positive.ndim == negative.ndim:
        raise invalid_argument(
            f"got shapes {anchor.shape}, {positive.shape} and {negative.shape}, expected as many "
            "axes in each"
        )
    near, far = distance(anchor, positive), distance(anchor, negative)
    swapped = distance(positive, negative) if swap else None
    return ops.triplet_hinge(near, far, swapped, margin, reduction)


@public
def npair_loss(anchor: Tensor, positive: Tensor, labels: Tensor, l2_reg: float = 0.002) -> Tensor:
    """Cross-entropy of anchor @ positive.T against equality of labels, plus an L2 penalty."""
    return ops.npair_loss(anchor, positive, labels, l2_reg)


@public
def margin_cross_entropy(
    logits: Tensor,
    label: Tensor,
    margin1: float = 1.0,
    margin2: float = 0.5,
    margin3: float = 0.0,
    scale: float = 64.0,
    group: Any = None,
    return_softmax: bool = False,
    reduction: str | None = "mean",
) -> Any:
    """Cross-entropy of scaled cosines, as in ArcFace. Unreduced, it has the shape [batch, 1].

    The cosine of the label's angle becomes cos(margin1 * angle + margin2) - margin3.
    """
    require_one_process(group)
    logits = ops.angular_margin(logits, label, (margin1, margin2, margin3), scale)
    label = ops.reshape(label, (*logits.dims[:-1], 1))
    losses = ops.cross_entropy(logits, label, reduction=reduction or "none")
    return (losses, ops.softmax(logits)) if return_softmax else losses
