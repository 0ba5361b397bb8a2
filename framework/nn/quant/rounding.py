"""Rounding to the levels of a signed integer."""

from paddle import ops
from paddle.engine import Tensor


def round_half_away(x: Tensor) -> Tensor:
    """The nearest whole numbers, with ties away from zero. Adding a half would itself round."""
    return ops.trunc(x * 2) - ops.trunc(x)
