"""Legacy losses and metrics."""

from typing import Any

import paddle
from paddle.nn import functional as F

from .table import legacy


@legacy("softmax_with_cross_entropy", "cross_entropy_with_softmax", outputs="Softmax Loss")
def softmax_with_cross_entropy(
    logits: Any,
    label: Any,
    soft_label: bool = False,
    use_softmax: bool = True,
    numeric_stable_mode: bool = True,
    ignore_index: int = -100,
    axis: int = -1,
) -> Any:
    """Without `use_softmax`, the logits are probabilities already."""
    loss = F.cross_entropy(logits, label, None, ignore_index, "none", soft_label, axis, use_softmax)
    return F.softmax(logits, axis) if use_softmax else logits.clone(), loss


@legacy("cross_entropy")
def cross_entropy(x: Any, label: Any, soft_label: bool = False, ignore_index: int = -100) -> Any:
    """Of probabilities."""
    return softmax_with_cross_entropy(x, label, soft_label, False, ignore_index=ignore_index)[1]


@legacy("sigmoid_cross_entropy_with_logits", kernels="sigmoid_cross_entropy_with_logits")
def sigmoid_cross_entropy_with_logits(
    x: Any, label: Any, pos_weight: Any = None, normalize: bool = False, ignore_index: int = -100
) -> Any:
    counts = label != ignore_index
    loss = F.binary_cross_entropy_with_logits(x, label, counts.astype(x.dtype), "none", pos_weight)
    return loss / counts.sum().clip(1) if normalize else loss


@legacy("bce_loss", kernels="bce_loss")
def bce_loss(x: Any, label: Any) -> Any:
    return F.binary_cross_entropy(x, label, reduction="none")


@legacy("huber_loss", kernels="huber_loss", outputs="Out Residual", hides_rest=True)
def huber_loss(x: Any, y: Any, delta: float) -> Any:
    return F.smooth_l1_loss(x, y, "none", delta), y - x


@legacy("nll_loss", kernels="nll_loss", outputs="Out Total_weight")
def nll_loss(
    x: Any, label: Any, weight: Any = None, ignore_index: int = -100, reduction: str = "mean"
) -> Any:
    """The total weight is the summed loss of log-probabilities that are all -1."""
    total = F.nll_loss(paddle.full_like(x, -1), label, weight, ignore_index, "sum")
    return F.nll_loss(x, label, weight, ignore_index, reduction), total


@legacy("accuracy", kernels="accuracy", outputs="Accuracy Correct Total")
def accuracy(out: Any, indices: Any, label: Any) -> Any:
    """`indices` holds each row's best guesses, and `out` their scores."""
    hits = (indices == label.reshape([-1, 1])).any(1)
    correct, total = hits.sum().astype("int32"), hits.numel().astype("int32")
    return (correct / total.clip(1)).astype(out.dtype), correct, total
