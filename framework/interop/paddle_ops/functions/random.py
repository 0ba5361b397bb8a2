"""Ops that draw at random."""

import math
from typing import Any

import paddle
from paddle import ops
from paddle.nn import functional as F
from paddle.tensor.random import gaussian

from .creation import count, scalar
from .table import define, runs


@runs("uniform legacy.uniform_random")
def _uniform(
    shape: Any,
    dtype: Any,
    min: Any,
    max: Any,
    seed: int,
    diag_num: int = 0,
    diag_step: int = 0,
    diag_val: float = 1,
) -> Any:
    """`diag_num` elements, with `diag_step` others between each two, are set to `diag_val`."""
    x = paddle.uniform(shape, dtype, scalar(min), scalar(max), seed)
    if diag_num:
        x.flatten()[: diag_num * (diag_step + 1) : diag_step + 1] = diag_val
    return x


@runs("uniform_random_batch_size_like")
def _uniform_batch_size_like(
    input: Any, shape: Any, input_dim_idx: int, output_dim_idx: int, **rest: Any
) -> Any:
    sizes = list(shape)
    sizes[output_dim_idx] = input.dims[input_dim_idx]
    return _uniform(sizes, **rest)


@runs("truncated_gaussian_random")
def _truncated_gaussian(
    shape: Any, mean: float, std: float, seed: int, a: float, b: float, dtype: Any
) -> Any:
    low, high = (math.erf((bound - mean) / (std * math.sqrt(2))) for bound in (a, b))
    x = paddle.uniform(shape, "float64", low, high, seed).erfinv() * (std * math.sqrt(2)) + mean
    return x.clip(a, b).astype(dtype)


@runs("dirichlet")
def _dirichlet(alpha: Any) -> Any:
    drawn = paddle.standard_gamma(alpha)
    return drawn / drawn.sum(-1, keepdim=True)


@runs("top_p_sampling")
def _top_p_sampling(k: int, **rest: Any) -> tuple[Any, ...]:
    return tuple(paddle.top_p_sampling(**rest, k=k, return_top=k > 0))


def dropped(x: Any, p: Any, is_test: bool, mode: str, seed: int, fix_seed: bool) -> Any:
    """Return what dropout leaves, and a function for its mask. A fixed seed fixes the mask."""
    is_scaled, p = mode == "upscale_in_train", scalar(p)
    if is_test:
        return ops.copy(x) if is_scaled else x * (1 - p), lambda: paddle.ones_like(x, "uint8")
    # A seed of 0 would ask `uniform` for new numbers.
    kept = paddle.uniform(x.dims, "float32", 0, 1, 2 * seed + 1 if fix_seed else 0) >= p
    y = x / (1 - p + (p == 1)) if is_scaled else x
    return ops.where(kept, ops.convert(y, x.dtype), 0), lambda: kept.astype("uint8")


define(
    {
        "dropout": dropped,
        "gaussian": gaussian,
        "gaussian_inplace": lambda x, **rest: gaussian(x.dims, **rest, dtype=x.dtype),
        "uniform_inplace": lambda x, **rest: _uniform(x.dims, x.dtype, **rest),
        "random": lambda x, from_, to: paddle.randint(from_, to, x.dims).astype(x.dtype),
        "exponential": lambda x, lam: paddle.zeros_like(x).exponential_(lam),
        "multinomial": lambda x, num_samples, replacement: paddle.multinomial(
            x, count(num_samples), replacement
        ),
        "rrelu": lambda x, lower, upper, is_test: F.rrelu(x, lower, upper, not is_test),
    }
)
