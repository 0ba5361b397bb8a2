"""`paddle.softmax`, which has PyTorch's parameters."""

from paddle import ops
from paddle.devices import DTypeLike, as_dtype
from paddle.engine import Tensor

from .conventions import public

__all__ = ["softmax"]


@public
def softmax(
    input: Tensor,
    dim: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """exp(input), scaled to sum to 1 along `dim`: by default 0 for 0, 1 or 3 axes, or else 1."""
    if dim is None:
        dim = 0 if input.ndim in (0, 1, 3) else 1
    return ops.softmax(input if dtype is None else ops.convert(input, as_dtype(dtype)), dim)
