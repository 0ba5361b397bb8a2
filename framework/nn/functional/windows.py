"""The forms that the sizes and padding of sliding windows come in."""

import warnings
from numbers import Integral
from typing import Any

from paddle.devices.errors import invalid_argument
from paddle.ops.core.sizes import Shape, Size, apply, can_compare
from paddle.ops.nn.windows import Padding
from paddle.tensor.arguments import ints

from .data_format import is_channels_last


def per_axis(value: Any, rank: int, what: str) -> Shape:
    """An integer for each axis, from one for all or a list."""
    if type(value) is int:
        return (value,) * rank
    values = ints(value)
    if len(values) not in (1, rank) or not all(isinstance(n, Integral | Size) for n in values):
        raise invalid_argument(f"got {what} {value!r}, expected an integer or {rank} of them")
    return values * (rank // len(values))


def spatial_sizes(shape: Shape, rank: int, last: bool) -> Shape:
    """The sizes besides the batch and the channels."""
    if len(shape) != rank + 2:
        raise invalid_argument(f"got shape {list(shape)}, expected {rank + 2} axes")
    return shape[1:-1] if last else shape[2:]


def layout(shape: Shape, rank: int, data_format: str) -> tuple[Shape, bool]:
    """The spatial sizes, and whether the channels are last."""
    last = is_channels_last(data_format, rank + 2)
    return spatial_sizes(shape, rank, last), last


def padding_pairs(padding: Any, rank: int, last: bool) -> Padding | None:
    """What goes before and after each axis, or None for "same", which depends on the sizes.

    Numbers are one for all, one or two for each axis, or pairs, also for the batch and channels.
    """
    if type(padding) is int and padding >= 0:
        return ((padding, padding),) * rank
    if isinstance(padding, str):
        if padding.upper() not in ("SAME", "VALID"):
            raise invalid_argument(f"got padding {padding!r}, expected 'SAME' or 'VALID'")
        return None if padding.upper() == "SAME" else ((0, 0),) * rank
    values: Any = ints(padding)
    if all(type(pair) is tuple and len(pair) == 2 for pair in values):
        if len(values) == rank + 2 and values[0] == values[-1 if last else 1] == (0, 0):
            values = spatial_sizes(values, rank, last)
        values = sum(values, ()) if len(values) == rank else ()
    elif len(values) in (1, rank):
        values = [n for n in values for _ in range(2 * rank // len(values))]
    if len(values) != 2 * rank or not all(
        type(n) in (int, Size) and not (can_compare(n) and n < 0) for n in values
    ):
        raise invalid_argument(
            f"got padding {padding!r}, expected 'SAME', 'VALID', or one or two integers of at "
            f"least 0 for each of {rank} axes, and none for the batch or the channels"
        )
    return tuple(zip(values[::2], values[1::2], strict=True))


def _same_total(size: int, reach: int, stride: int) -> int:
    return max(reach - 1 - (size - 1) % stride, 0) if stride > 0 else 0


def same_padding(sizes: Shape, kernel: Shape, stride: Shape) -> Padding:
    """The least that gives ceil(size / stride) steps. An odd element goes after."""
    totals: list[Any] = [
        k - 1 if s == 1 else apply(_same_total, size, k, s)
        for size, k, s in zip(sizes, kernel, stride, strict=True)
    ]
    return tuple((total // 2, total - total // 2) for total in totals)


def same_dilation(dilation: Shape) -> Shape:
    """None is applied with "SAME" padding, since weights from Paddle were trained without."""
    if max(dilation) > 1:
        warnings.warn(
            'a convolution with padding="SAME" ignores its dilation, as in Paddle; to dilate, give '
            "the padding as numbers, such as dilation * (kernel_size - 1) // 2",
            stacklevel=1,
        )
    return (1,) * len(dilation)
