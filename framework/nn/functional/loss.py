"""Loss functions. A `reduction` is "mean", "sum" or "none"."""

from paddle import ops
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine.eager.tensor import Tensor
from paddle.engine.graph.operand import Operand

__all__ = ["binary_cross_entropy_with_logits", "cross_entropy", "l1_loss", "mse_loss", "nll_loss"]


def cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
    name: str | None = None,
) -> Tensor:
    """Compare logits with class numbers, or with `soft_label`, with probabilities.

    `weight` has a factor for each class. A mean divides by the weight of the labels that are not
    ignored. Without `use_softmax`, the input holds probabilities.
    """
    if not 0 <= label_smoothing <= 1:
        raise invalid_argument(
            f"cross_entropy: got label_smoothing {label_smoothing}, expected 0 to 1"
        )
    if not isinstance(label, Operand):
        raise invalid_type(f"cross_entropy: got a {type(label).__name__}, expected a label Tensor")
    if label.dtype.is_inexact:
        if not (soft_label or label_smoothing):
            raise invalid_argument(
                f"cross_entropy: got labels of dtype {label.dtype.label}, expected integers or "
                "soft_label=True"
            )
    elif (soft_label and not label_smoothing) or (label_smoothing and label.shape == input.shape):
        label = ops.cast(label, input.dtype)  # one-hot rows
    return ops.cross_entropy(
        input, label, weight, axis, ignore_index, reduction, use_softmax, label_smoothing
    )


def nll_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`cross_entropy` for log-probabilities of shape [batch, classes, ...]."""
    return ops.nll_loss(input, label, weight, 1, ignore_index, reduction)


def mse_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """The squared difference."""
    return ops.mse_loss(input, label, reduction)


def l1_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """The absolute difference."""
    return ops.l1_loss(input, label, reduction)


def binary_cross_entropy_with_logits(
    logit: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Compare sigmoid(logit) with probabilities. `pos_weight` scales the positive term alone."""
    return ops.binary_cross_entropy_with_logits(logit, label, weight, pos_weight, reduction)
