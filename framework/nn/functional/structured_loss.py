"""Losses over alignments of sequences, and over trees and clusters of classes."""

import itertools
from collections.abc import Sequence

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.tensor.conventions import public, public_with


@public_with(targets="labels", target_lengths="label_lengths")
def ctc_loss(
    log_probs: Tensor,
    labels: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    reduction: str = "mean",
    norm_by_times: bool = False,
    zero_infinity: bool = False,
) -> Tensor:
    """Connectionist temporal classification of logits [time, batch, classes] as padded labels.

    A mean first divides each loss by its label length. `norm_by_times` divides its gradient by its
    input length. Labels that cannot fit have no gradient, and an infinite loss unless
    `zero_infinity` makes it 0.
    """
    options = blank, norm_by_times, zero_infinity, reduction
    return ops.ctc_loss(log_probs, labels, input_lengths, label_lengths, *options)


@public
def rnnt_loss(
    input: Tensor,
    label: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    fastemit_lambda: float = 0.001,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """The transducer loss of log-probabilities [batch, time, labels + 1, classes].

    The gradient for saying a label, rather than a blank, is scaled by 1 + fastemit_lambda.
    """
    options = blank, fastemit_lambda, reduction
    return ops.rnnt_loss(input, label, input_lengths, label_lengths, *options)


def _heap_paths(label: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    """The nodes above each class, bottom up, and the turns from them, in a complete binary tree."""
    if classes < 2:
        raise invalid_argument(f"got num_classes {classes}, expected at least 2")
    label = ops.reshape(ops.checked(label, classes, "label"), (label.dims[0], 1))
    leaf = ops.convert(label, dtypes.int64) + classes
    below = ops.floor_divide(leaf, [2**level for level in range((classes - 1).bit_length())])
    return below // 2 - 1, below % 2


@public
def hsigmoid_loss(
    input: Tensor,
    label: Tensor,
    num_classes: int,
    weight: Tensor,
    bias: Tensor | None = None,
    path_table: Tensor | None = None,
    path_code: Tensor | None = None,
    is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Sum a binary loss for each node of a tree above the label. `weight` has a row for each node.

    For a tree of your own, `path_table` lists each sample's nodes, padded with -1, and `path_code`
    the turns taken. The gradient is dense, with the same values whether or not `is_sparse` is set.
    """
    if (path_table is None) != (path_code is None):
        raise invalid_argument("got one of path_table and path_code, expected both or neither")
    paths = _heap_paths(label, num_classes) if path_table is None else (path_table, path_code)
    return ops.hsigmoid_loss(input, weight, *paths, bias)


@public
def adaptive_log_softmax_with_loss(
    input: Tensor,
    label: Tensor,
    head_weight: Tensor,
    tail_weights: Sequence[Sequence[Tensor]],
    cutoffs: Sequence[int],
    head_bias: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Each label's log-probability, and their negated mean, with rare classes in clusters.

    The head scores the classes below `cutoffs[0]`, and then the clusters. A cluster's pair of
    `tail_weights` scores its classes, only for the samples whose label is among them.
    """
    if label.ndim > 1 or input.ndim != label.ndim + 1:
        raise invalid_argument(
            f"got an input of shape {input.shape} and labels of shape {label.shape}, expected "
            "[batch, features] and [batch], or [features] and []"
        )
    ends = list(
        itertools.accumulate((pair[1].dims[1] for pair in tail_weights), initial=cutoffs[0])
    )
    if list(cutoffs) not in (ends, ends[:-1]):
        raise invalid_argument(f"got cutoffs {list(cutoffs)}, expected {ends} for these weights")
    rows = input if label.ndim else input[None]
    classes = in_head = ops.checked(label if label.ndim else label[None], ends[-1], "label")
    tails = []
    for n, ((project, score), start) in enumerate(zip(tail_weights, ends, strict=False)):
        is_member = (classes >= start) & (classes < ends[n + 1])
        in_head = ops.where(is_member, ends[0] + n, in_head)
        members = ops.nonzero(is_member)[:, 0]
        logits = ops.linear(ops.linear(ops.gather(rows, members), project), score)
        within = ops.gather(classes, members) - start
        tails.append((ops.cross_entropy(logits, within, reduction="none"), members))
    losses = ops.cross_entropy(ops.linear(rows, head_weight, head_bias), in_head, reduction="none")
    for tail in tails:
        losses = ops.scatter(losses, *tail, accumulate=True)
    return ops.reshape(-losses, label.dims), ops.mean(losses)
