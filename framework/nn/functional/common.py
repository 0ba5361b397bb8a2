"""Linear maps and dropout."""

from collections.abc import Sequence

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine.eager.tensor import Tensor
from paddle.engine.graph.operand import Operand, write_in_place

from .padding import pad, zeropad2d

__all__ = ["dropout", "linear", "pad", "zeropad2d"]

_DROPOUT_MODES = ("upscale_in_train", "downscale_in_infer")


def linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None
) -> Tensor:
    """x @ weight + bias, for a weight of shape [in_features, out_features]."""
    return ops.linear(x, weight, bias)


def dropout(
    x: Tensor,
    p: float | Tensor = 0.5,
    axis: int | Sequence[int] | None = None,
    training: bool = True,
    inplace: bool = False,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """While training, zero elements with probability `p`; with `axis`, whole slices along it.

    The mean is kept by dividing by 1 - p in training, or with "downscale_in_infer" by multiplying
    by it in inference.
    """
    if mode not in _DROPOUT_MODES:
        raise invalid_argument(f"dropout: got mode {mode!r}, expected one of {_DROPOUT_MODES}")
    if not isinstance(p, Operand):
        if not 0 <= p <= 1:
            raise invalid_argument(f"dropout: got p {p}, expected a probability from 0 to 1")
        if p == 0:
            return x
    upscale = mode == "upscale_in_train"
    if upscale and not training:
        return x
    result = ops.dropout(x, ops.next_key() if training else 0, p, axis, training, upscale)
    return write_in_place(x, result) if inplace else result
