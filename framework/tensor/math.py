"""Arithmetic and reductions."""

from collections.abc import Sequence

from paddle import ops
from paddle.devices import DTypeLike
from paddle.engine.eager.tensor import Tensor

__all__ = ["add", "sum", "tanh"]


def add(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The sum of two tensors that broadcast together."""
    return ops.add(x, y)


def tanh(x: Tensor, name: str | None = None) -> Tensor:
    """The hyperbolic tangent of each element."""
    return ops.tanh(x)


def sum(
    x: Tensor,
    axis: int | Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The sum along the axes, or of all elements. Bools and integers add up as int64."""
    return ops.sum(x, axis, keepdim)
