"""Metrics that a Program computes."""

from typing import Any

import paddle
from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, unique_name, write_in_place
from paddle.tensor.conventions import public
from paddle.tensor.creation import create_global_var


def accuracy(
    input: Tensor,
    label: Tensor,
    k: int = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
) -> Tensor:
    """The share of rows whose label is among the `k` best. `correct` and `total` get the counts."""
    return paddle.metric.accuracy(input, label, k, correct, total)


def _area(curve: str, *counts: Any) -> Any:
    positive, negative = (x.sum(0).flip(0).astype("float64") for x in counts)
    found, mistaken = positive.cumsum(), negative.cumsum()
    if curve == "PR":
        return (positive * found / (found + mistaken).clip(1)).sum() / found[-1].clip(1)
    return (negative * (found - positive / 2)).sum() / (found[-1] * mistaken[-1]).clip(1)


def _histogram(rows: int, bins: int) -> Tensor:
    """Programs start each epoch's count afresh by zeroing the variables of this name."""
    return create_global_var([rows, bins], 0, "int64", name=unique_name("_generated_var"))


@public
def auc(
    input: Tensor,
    label: Tensor,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    topk: int = 1,
    slide_steps: int = 1,
    ins_tag_weight: Tensor | None = None,
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """The area under the curve over all runs, and over the last `slide_steps` (0: all).

    The last column of `input` is the chance of a true label. Rows whose tag is 0 do not count.
    The third result has the histograms of true and false labels: the recent two, then all runs'.
    """
    if curve not in ("ROC", "PR") or topk != 1 or slide_steps < 0 or input.ndim != 2:
        raise invalid_argument(
            f"got curve {curve!r}, topk {topk}, slide_steps {slide_steps} and shape {input.shape}, "
            "expected 'ROC' or 'PR', 1, no negative number and two axes"
        )
    chances, truth, bins = input.detach()[:, -1], label.flatten() != 0, num_thresholds + 1
    is_bad = ~((chances >= 0) & (chances <= 1))
    chances = ops.unless(chances, is_bad, "got a prediction outside 0 to 1 for auc")
    numbers = (chances.astype(chances.dtype.widened) * num_thresholds).astype("int64")
    if ins_tag_weight is not None:
        tags = ins_tag_weight[:, 0] if ins_tag_weight.ndim > 1 else ins_tag_weight
        numbers = ops.where(tags != 0, numbers, -1)
    recent, total = [], []
    for chosen in (truth, ~truth):
        counts = ops.tally(ops.where(chosen, numbers, -1), None, bins)[None]
        every, last = (_histogram(n, bins) for n in (1, slide_steps or 1))
        total.append(write_in_place(every, every + counts))
        window = paddle.concat([last[1:], counts]) if slide_steps else last + counts
        recent.append(write_in_place(last, window))
    return _area(curve, *total), _area(curve, *recent), [*recent, *total]
