"""Loss functions. A `reduction` is "mean", "sum" or "none"."""

from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand, Tensor
from paddle.ops.core.axes import reduced_shape
from paddle.tensor.arguments import scalar
from paddle.tensor.conventions import public, public_with

from .metric_loss import (
    cosine_embedding_loss,
    hinge_embedding_loss,
    margin_cross_entropy,
    margin_ranking_loss,
    npair_loss,
    triplet_margin_loss,
    triplet_margin_with_distance_loss,
)
from .structured_loss import adaptive_log_softmax_with_loss, ctc_loss, hsigmoid_loss, rnnt_loss

__all__ = [
    "adaptive_log_softmax_with_loss",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cosine_embedding_loss",
    "cross_entropy",
    "ctc_loss",
    "dice_loss",
    "gaussian_nll_loss",
    "hinge_embedding_loss",
    "hsigmoid_loss",
    "kl_div",
    "l1_loss",
    "log_loss",
    "margin_cross_entropy",
    "margin_ranking_loss",
    "mse_loss",
    "multi_label_margin_loss",
    "multi_label_soft_margin_loss",
    "multi_margin_loss",
    "nll_loss",
    "npair_loss",
    "poisson_nll_loss",
    "rnnt_loss",
    "sigmoid_focal_loss",
    "smooth_l1_loss",
    "soft_margin_loss",
    "softmax_with_cross_entropy",
    "square_error_cost",
    "triplet_margin_loss",
    "triplet_margin_with_distance_loss",
]


def _fixed(x: Any) -> Any:
    """A target that gets no gradient, as in Paddle.

    Models rely on that: they pass their own overlaps, or a teacher's output, without detaching it.
    """
    return ops.detach(x) if isinstance(x, Operand) and not x.stop_gradient else x


@public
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
        raise invalid_argument(f"got label_smoothing {label_smoothing}, expected 0 to 1")
    if not isinstance(label, Operand):
        raise invalid_type(f"got a {type(label).__name__}, expected a label Tensor")
    if label.dtype.is_inexact:
        if not (soft_label or label_smoothing):
            raise invalid_argument(
                f"got labels of dtype {label.dtype.label}, expected integers or soft_label=True"
            )
    elif (soft_label and not label_smoothing) or (label_smoothing and label.shape == input.shape):
        label = ops.cast(label, input.dtype)  # one-hot rows
    return ops.cross_entropy(
        input, _fixed(label), weight, axis, ignore_index, reduction, use_softmax, label_smoothing
    )


@public
def nll_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`cross_entropy` for log-probabilities of shape [batch, classes, ...]."""
    return ops.nll_loss(input, label, _fixed(weight), 1, ignore_index, reduction)


@public
def mse_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """The squared difference."""
    return ops.mse_loss(input, label, reduction)


@public
def l1_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """The absolute difference."""
    return ops.l1_loss(input, label, reduction)


@public_with(input="logit")
def binary_cross_entropy_with_logits(
    logit: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Compare sigmoid(logit) with probabilities. `pos_weight` scales the positive term alone."""
    label, pos_weight = _fixed(label), _fixed(pos_weight)
    return ops.binary_cross_entropy_with_logits(logit, label, weight, pos_weight, reduction)


@public
def binary_cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Compare probabilities with probabilities. No logarithm counts as less than -100."""
    return ops.binary_cross_entropy(input, _fixed(label), weight, reduction)


@public
def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    """Unreduced `cross_entropy`, which is always stable, with a class axis of size 1."""
    losses = cross_entropy(logits, label, None, ignore_index, "none", soft_label, axis)
    losses = ops.reshape(losses, reduced_shape(logits.dims, (axis % logits.ndim,), True))
    return (losses, ops.softmax(logits, axis)) if return_softmax else losses


@public
def square_error_cost(input: Tensor, label: Tensor) -> Tensor:
    """The squared difference, unreduced."""
    return ops.mse_loss(input, label, "none")


@public
def log_loss(
    input: Tensor, label: Tensor, epsilon: float = 1e-4, name: str | None = None
) -> Tensor:
    """Unreduced binary cross-entropy, with `epsilon` added inside each logarithm."""
    return ops.log_loss(input, _fixed(label), epsilon, "none")


@public
def sigmoid_focal_loss(
    logit: Tensor,
    label: Tensor,
    normalizer: Tensor | None = None,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "sum",
    name: str | None = None,
) -> Tensor:
    """Binary cross-entropy times (1 - p) ** gamma, where p is the probability of the label.

    Positives weigh `alpha` and negatives 1 - alpha. All is divided by the one number `normalizer`.
    """
    return ops.sigmoid_focal_loss(logit, label, scalar(normalizer), alpha, gamma, reduction)


@public
def smooth_l1_loss(
    input: Tensor,
    label: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    is_huber: bool = True,
    name: str | None = None,
) -> Tensor:
    """Half the squared difference up to `delta`, then linear. Unless `is_huber`, over `delta`."""
    return ops.smooth_l1_loss(input, label, delta, is_huber, reduction)


@public
def kl_div(
    input: Tensor,
    label: Tensor,
    reduction: str = "mean",
    log_target: bool = False,
    name: str | None = None,
) -> Tensor:
    """label * (log(label) - input). The reduction "batchmean" divides the sum by the batch size."""
    return ops.kl_div(input, _fixed(label), log_target, reduction)


@public
def poisson_nll_loss(
    input: Tensor,
    label: Tensor,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-8,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """For counts, given a Poisson rate or its logarithm. `full` adds the labels' own term."""
    return ops.poisson_nll_loss(input, label, log_input, full, epsilon, reduction)


@public_with(var="variance")
def gaussian_nll_loss(
    input: Tensor,
    label: Tensor,
    variance: Tensor,
    full: bool = False,
    epsilon: float = 1e-6,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """For normal labels with the mean `input`. `variance` may lack the last axis."""
    return ops.gaussian_nll_loss(input, label, variance, full, epsilon, reduction)


@public
def soft_margin_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """log(1 + exp(-label * input)), for labels of 1 and -1."""
    return ops.soft_margin_loss(input, label, reduction)


@public
def multi_label_soft_margin_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`binary_cross_entropy_with_logits`, averaged over the last axis before the reduction."""
    return ops.multi_label_soft_margin_loss(input, label, weight, reduction)


@public
def multi_margin_loss(
    input: Tensor,
    label: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """How far each class's score is from being a margin below the label's, to the power `p`."""
    return ops.multi_margin_loss(input, label, weight, p, margin, reduction)


@public
def multi_label_margin_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """`multi_margin_loss` for several classes, which a row of `label` lists up to its first -1."""
    return ops.multi_label_margin_loss(input, label, reduction)


@public
def dice_loss(
    input: Tensor, label: Tensor, epsilon: float = 1e-5, name: str | None = None
) -> Tensor:
    """1 minus the overlap of probabilities [batch, ..., classes] with labels [batch, ..., 1]."""
    return ops.dice_loss(input, label, epsilon)
