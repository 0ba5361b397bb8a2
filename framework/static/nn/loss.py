"""Noise-contrastive estimation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import paddle
from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.tensor.conventions import public

from .parts import Parameters, known_size

__all__ = ["nce"]


def _chances(sampler: str, classes: int, custom: Any) -> np.ndarray:
    if sampler == "uniform":
        weights = np.ones(classes)
    elif sampler == "log_uniform":
        weights = np.log1p(1 / np.arange(1, classes + 1))
    elif sampler == "custom_dist" and np.shape(custom) == (classes,) and np.min(custom) >= 0:
        weights = np.asarray(custom, np.float64)
    else:
        raise invalid_argument(
            f"got the sampler {sampler!r}, expected 'uniform', 'log_uniform', or 'custom_dist' "
            f"with {classes} probabilities"
        )
    return weights / weights.sum()


@public
def nce(
    input: Tensor,
    label: Tensor,
    num_total_classes: int,
    sample_weight: Tensor | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    num_neg_samples: int | None = None,
    name: str | None = None,
    sampler: str = "uniform",
    custom_dist: Sequence[float] | np.ndarray | None = None,
    seed: int = 0,
    is_sparse: bool = False,
) -> Tensor:
    """Each row's loss for telling its labels from sampled classes. A `seed` fixes the samples."""
    features, true = known_size(input, 1), known_size(label, 1)
    drawn, rows = 10 if num_neg_samples is None else num_neg_samples, input.dims[0]
    chances = _chances(sampler, num_total_classes, custom_dist)
    make = Parameters(name or "nce", input.dtype)
    weight = make.weight([num_total_classes, features], param_attr)
    bias = make.bias([num_total_classes, 1], bias_attr)

    draws = ops.uniform(seed or ops.next_key(), 0.0, 1.0, (rows, drawn), dtypes.float64)
    noise = paddle.searchsorted(paddle.to_tensor(chances.cumsum()[:-1]), draws, right=True)
    classes = paddle.concat([label.astype("int64"), noise], 1)
    logits = ops.embedding(classes, weight) @ input[:, :, None]
    logits = logits if bias is None else logits + ops.embedding(classes, bias)
    expected = ops.take(paddle.to_tensor(chances * drawn, input.dtype), classes)
    odds = ops.log_sigmoid(logits[:, :, 0]) - expected.log()
    cost = -ops.log_sigmoid(paddle.concat([odds[:, :true], -odds[:, true:]], 1))
    cost = cost.sum(1, keepdim=True) / (drawn + 1)
    return cost if sample_weight is None else cost * sample_weight.reshape([rows, 1])
