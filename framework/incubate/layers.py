"""Functions for recommendation models."""

import paddle
from paddle.engine import Tensor
from paddle.tensor.conventions import public


@public
def shuffle_batch(x: Tensor, seed: int | Tensor | None = None) -> Tensor:
    """Put the rows along the last axis in a random order. One `seed` always gives the same."""
    rows = x.flatten(0, -2)
    keys = paddle.uniform(rows.dims[:1], "float64", seed=0 if seed is None else int(seed) + 1)
    return rows[keys.argsort()].reshape(x.dims)
