"""Ops of elementwise arithmetic."""

from typing import Any

import numpy as np

import paddle
from paddle.engine import Operand

from .creation import held_as, scalar
from .table import define, runs


@runs("scale")
def _scale(x: Any, scale: Any, bias: Any, bias_after_scale: bool = True) -> Any:
    scale, bias = scalar(scale), scalar(bias)
    if not x.dtype.is_inexact:  # PaddlePaddle computes in the dtype of x
        scale, bias = (
            n.astype(x.dtype) if isinstance(n, Operand) else int(n) for n in (scale, bias)
        )
    if not isinstance(bias, Operand) and bias == 0:
        return x * scale
    return x * scale + bias if bias_after_scale else (x + bias) * scale


@runs("clip")
def _clip(x: Any, min: Any, max: Any) -> Any:
    bounds = [scalar(min), scalar(max)]
    if not x.dtype.is_inexact:
        limits = np.iinfo(x.dtype.numpy)
        bounds = [
            n if isinstance(n, Operand) else sorted([limits.min, int(n), limits.max])[1]
            for n in bounds
        ]
    return paddle.clip(x, *bounds)


@runs("divide")
def _divide(x: Any, y: Any) -> Any:
    """The op rounds a quotient of integers towards zero."""
    is_whole = not (x.dtype.is_inexact or y.dtype.is_inexact)
    return paddle.divide(x, y, rounding_mode="trunc" if is_whole else None)


@runs("legacy.sum")
def _add_n(x: Any) -> Any:
    """One tensor in place of a list means today's `sum`."""
    return paddle.add_n(x) if isinstance(x, list | tuple) else paddle.sum(x)


define(
    {
        "increment": lambda x, value: _scale(x, 1, value),
        "pow": lambda x, y: x ** (scalar(y) if x.dtype.is_inexact else held_as(y, x.dtype)),
        "logit": lambda x, eps: paddle.logit(x, eps or None),
        "trunc_divide": lambda x, y: paddle.divide(x, y, rounding_mode="trunc"),
    }
)
