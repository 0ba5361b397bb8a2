"""Padding."""

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.tensor.arguments import Ints, ints, scalar
from paddle.tensor.conventions import public

from .data_format import is_channels_last

__all__ = ["pad", "zeropad2d"]


@public
def pad(
    x: Tensor,
    pad: Ints,
    mode: str = "constant",
    value: float | Tensor = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
    name: str | None = None,
) -> Tensor:
    """Extend axes in mode "constant", "reflect", "replicate" or "circular".

    `pad` has a width before and after each axis, starting from the last axis, or the last spatial
    one if it covers those. If it covers all axes, `pad_from_left_axis` starts it from the first.
    """
    flat, rank = ints(pad), x.ndim
    if len(flat) % 2 or len(flat) > 2 * rank:
        raise invalid_argument(f"got pad {list(flat)}, expected a pair for up to {rank} axes")
    pairs = tuple(zip(flat[::2], flat[1::2], strict=True))
    if len(pairs) < rank or not pad_from_left_axis:
        pairs = pairs[::-1]
    if 3 <= rank <= 5 and len(pairs) == rank - 2:
        skips_channels = is_channels_last(data_format, rank)
    else:
        skips_channels = is_channels_last(data_format) and mode != "constant" and len(pairs) < rank
    pairs += ((0, 0),) * skips_channels
    return ops.pad(x, scalar(value), ((0, 0),) * (rank - len(pairs)) + pairs, mode)


@public
def zeropad2d(
    x: Tensor, padding: Ints, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Put zeros on the [left, right, top, bottom] of images."""
    widths = [padding] * 4 if isinstance(padding, int) else padding
    return pad(x, widths, data_format=data_format, pad_from_left_axis=False)
