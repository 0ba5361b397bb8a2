"""Dropout of elements and of whole channels."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand, Tensor, write_in_place
from paddle.tensor.arguments import is_no_share, scalar
from paddle.tensor.conventions import public

from .data_format import is_channels_last

__all__ = [
    "alpha_dropout",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "feature_alpha_dropout",
]

_MODES = ("upscale_in_train", "downscale_in_infer")


def _may_drop(p: Any) -> bool:
    if type(p) is not float and not isinstance(p, Real):
        if not isinstance(p, Operand):
            raise invalid_type(f"got a {type(p).__name__} as p, expected a number or a Tensor")
        if not is_no_share(p):
            return True
    if isinstance(p, Operand) or not 0 <= float(p) <= 1:
        raise invalid_argument(f"got p {p}, expected a probability from 0 to 1")
    return p != 0


def _channel_axes(x: Tensor, rank: int, data_format: str) -> tuple[int, int]:
    if x.ndim != rank:
        raise invalid_argument(f"got shape {list(x.shape)}, expected {rank} axes")
    return 0, rank - 1 if is_channels_last(data_format, rank) else 1


@public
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
    if mode not in _MODES:
        raise invalid_argument(f"got mode {mode!r}, expected one of {_MODES}")
    upscale = mode == "upscale_in_train"
    if not _may_drop(p):
        return x
    if upscale and not training:
        return x if inplace else ops.copy(x)
    result = ops.dropout(x, ops.next_key() if training else 0, scalar(p), axis, training, upscale)
    return write_in_place(x, result) if inplace else result


@public
def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Dropout of whole channels of shape [N, C, L] or [C, L]."""
    axes = 0 if input.ndim == 2 else _channel_axes(input, 3, "NCL")
    return dropout(input, p, axes, training, inplace)


@public
def dropout2d(
    x: Tensor,
    p: float = 0.5,
    training: bool = True,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Dropout of whole channels of images."""
    return dropout(x, p, _channel_axes(x, 4, data_format), training)


@public
def dropout3d(
    x: Tensor,
    p: float = 0.5,
    training: bool = True,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """Dropout of whole channels of volumes."""
    return dropout(x, p, _channel_axes(x, 5, data_format), training)


def _alpha_dropout(x: Tensor, p: float, training: bool, axis: Any) -> Tensor:
    return ops.alpha_dropout(x, ops.next_key(), scalar(p), axis) if _may_drop(p) and training else x


@public
def alpha_dropout(
    x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None
) -> Tensor:
    """Dropout for SELU networks, which keeps a mean of 0 and a variance of 1."""
    return _alpha_dropout(x, p, training, None)


@public
def feature_alpha_dropout(
    x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None
) -> Tensor:
    """`alpha_dropout` of whole channels, which are along axis 1."""
    return _alpha_dropout(x, p, training, (0, 1))
