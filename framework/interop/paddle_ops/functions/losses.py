"""Losses and metrics."""

from typing import Any

import paddle
from paddle.nn import functional as F

from .table import define, runs


@runs("cross_entropy_with_softmax")
def _cross_entropy_with_softmax(
    x: Any, label: Any, soft_label: bool, use_softmax: bool, ignore_index: int, axis: int
) -> Any:
    """Without `use_softmax`, the logits are probabilities already."""
    loss = F.cross_entropy(x, label, None, ignore_index, "none", soft_label, axis, use_softmax)
    return lambda: F.softmax(x, axis) if use_softmax else x.clone(), loss


@runs("legacy.cross_entropy")
def _cross_entropy(**arguments: Any) -> Any:
    return _cross_entropy_with_softmax(**arguments, use_softmax=False, axis=-1)[1]


@runs("sigmoid_cross_entropy_with_logits")
def _sigmoid_cross_entropy_with_logits(
    x: Any, label: Any, pos_weight: Any, normalize: bool, ignore_index: int
) -> Any:
    counts = label != ignore_index
    if pos_weight is None:
        loss = F.binary_cross_entropy_with_logits(x, label, reduction="none")
    else:  # which has the labels worked in already
        loss = (1 - label) * x - pos_weight * F.log_sigmoid(x)
    loss = paddle.where(counts, loss, 0)
    return loss / counts.sum().clip(1) if normalize else loss


@runs("bce_loss")
def _bce_loss(x: Any, label: Any) -> Any:
    return F.binary_cross_entropy(x, label, reduction="none")


@runs("huber_loss")
def _huber_loss(x: Any, label: Any, delta: float) -> Any:
    return F.smooth_l1_loss(x, label, "none", delta), lambda: label - x


@runs("nll_loss")
def _nll_loss(x: Any, label: Any, weight: Any, ignore_index: int, reduction: str) -> Any:
    """The total weight is the summed loss of log-probabilities that are all -1."""
    loss = F.nll_loss(x, label, weight, ignore_index, reduction)
    return loss, lambda: F.nll_loss(paddle.full_like(x, -1), label, weight, ignore_index, "sum")


@runs("accuracy")
def _accuracy(x: Any, indices: Any, label: Any) -> Any:
    """`indices` holds each row's best guesses, and `x` their scores."""
    hits = (indices == label.reshape([-1, 1])).any(1)
    correct, total = hits.sum().astype("int32"), hits.numel().astype("int32")
    return (correct / total.clip(1)).astype(x.dtype), correct, total


@runs("kldiv_loss")
def _kl_divergence(x: Any, label: Any, reduction: str, log_target: bool) -> Any:
    return F.kl_div(x, label, reduction, log_target)


@runs("hsigmoid_loss")
def _hsigmoid_loss(
    x: Any, label: Any, w: Any, bias: Any, path: Any, code: Any, num_classes: int
) -> Any:
    return F.hsigmoid_loss(x, label, num_classes, w, bias, path, code)


@runs("margin_cross_entropy")
def _margin_cross_entropy(**arguments: Any) -> Any:
    options: Any = {"group": False, "return_softmax": True, "reduction": None}
    loss, softmax = F.margin_cross_entropy(**arguments, **options)
    return softmax, loss


@runs("warpctc")
def _ctc_loss(
    logits: Any, label: Any, logits_length: Any, labels_length: Any, blank: int, norm_by_times: bool
) -> Any:
    loss = F.ctc_loss(logits, label, logits_length, labels_length, blank, "none", norm_by_times)
    return loss.reshape([-1, 1])


define(
    {
        "warprnnt": lambda x, **rest: F.rnnt_loss(x, **rest, reduction="none"),
        "hinge_loss": lambda logits, labels: F.relu(1 - logits * (2 * labels - 1)),
        "identity_loss": lambda x, reduction: paddle.incubate.identity_loss(x, reduction),
    }
)
