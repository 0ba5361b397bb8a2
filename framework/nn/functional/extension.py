"""Functions for sequences, video and sampled classifiers."""

from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, ranks
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.tensor.arguments import single
from paddle.tensor.conventions import public

from .data_format import is_channels_last

__all__ = ["class_center_sample", "gather_tree", "sequence_mask", "temporal_shift"]


@public
def sequence_mask(
    x: Tensor,
    maxlen: int | Tensor | None = None,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Tensor:
    """A new last axis that starts with as many ones as each length in `x`, and ends in zeros."""
    if maxlen is None or (type(maxlen) is int and maxlen < 0):
        maxlen = ops.cast(ops.max(ops.concat(x.flatten(), ops.full(0, (1,), x.dtype))), "int64")
    return ops.cast(ops.iota((single(maxlen),)) < x[..., None], dtype)


@public
def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    """The whole sequences of a beam search, from each step's tokens and parent beams."""
    return ops.gather_tree(ids, parents)


@public
def temporal_shift(
    x: Tensor,
    seg_num: int,
    shift_ratio: float = 0.25,
    name: str | None = None,
    data_format: str = "NCHW",
) -> Tensor:
    """In clips of `seg_num` frames, move a share of the channels a frame on, and as many back."""
    return ops.temporal_shift(x, seg_num, shift_ratio, 3 if is_channels_last(data_format, 4) else 1)


def require_one_process(group: Any) -> None:
    """None stands for all ranks of a job, and False for this one alone."""
    if group is False or (group is None and not ranks.has_joined()):
        return
    if getattr(group, "nranks", None) != 1:
        raise invalid_argument(f"got the group {group!r}, expected False or a group of one process")


@public
def class_center_sample(
    label: Tensor, num_classes: int, num_samples: int, group: Any = None
) -> tuple[Tensor, Tensor]:
    """Choose the classes in `label`, and then random others until there are `num_samples`.

    Gives the labels as positions among the chosen classes, and those classes.
    """
    require_one_process(group)
    return ops.class_center_sample(label, ops.next_key(), num_classes, num_samples)
