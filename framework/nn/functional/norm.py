"""Normalisation."""

from collections.abc import Sequence

from paddle import ops
from paddle.engine.eager.tensor import Tensor
from paddle.engine.graph.operand import write_in_place

__all__ = ["layer_norm", "normalize"]


def layer_norm(
    x: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
    name: str | None = None,
) -> Tensor:
    """Bring the trailing axes of that shape to zero mean and unit variance; scale and shift."""
    shape = normalized_shape
    return ops.layer_norm(
        x, weight, bias, tuple(shape) if isinstance(shape, (list, tuple)) else (shape,), epsilon
    )


def normalize(
    x: Tensor,
    p: float = 2,
    axis: int = 1,
    epsilon: float = 1e-12,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Divide by the p-norm along an axis, or by `epsilon` if that is more."""
    result = ops.normalize(x, p, axis, epsilon)
    return result if out is None else write_in_place(out, result)
