"""Convolution and its transpose."""

from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.core.sizes import Shape, apply, can_compare
from paddle.tensor.arguments import Ints
from paddle.tensor.conventions import public

from .folding import fold, unfold
from .windows import layout, padding_pairs, per_axis, same_dilation, same_padding, spatial_sizes

__all__ = [
    "conv1d",
    "conv1d_transpose",
    "conv2d",
    "conv2d_transpose",
    "conv3d",
    "conv3d_transpose",
    "fold",
    "unfold",
]


def _window(
    rank: int, x: Tensor, weight: Tensor, stride: Any, padding: Any, dilation: Any, data_format: str
) -> tuple[Shape, Shape, Shape, bool]:
    """The stride, padding and dilation as the ops take them, and whether the channels are last."""
    sizes, last = layout(x.dims, rank, data_format)
    stride, dilation = per_axis(stride, rank, "stride"), per_axis(dilation, rank, "dilation")
    if pairs := padding_pairs(padding, rank, last):
        return stride, pairs, dilation, last
    kernel = spatial_sizes(weight.dims, rank, False)
    return stride, same_padding(sizes, kernel, stride), same_dilation(dilation), last


def _conv(rank: int, x: Tensor, weight: Tensor, bias: Any, groups: int, *options: Any) -> Tensor:
    stride, padding, dilation, last = _window(rank, x, weight, *options)
    return ops.conv(x, weight, bias, stride, padding, dilation, groups, last)


def conv_transpose(
    rank: int,
    x: Tensor,
    weight: Tensor,
    bias: Any,
    groups: int,
    output_padding: Any,
    output_size: Any,
    *options: Any,
) -> Tensor:
    """In any rank. The options are the stride, padding, dilation and data format."""
    stride, padding, dilation, last = _window(rank, x, weight, *options)
    axes = zip(
        spatial_sizes(x.dims, rank, last), weight.dims[2:], stride, dilation, padding, strict=True
    )
    least = [(n - 1) * s + (k - 1) * d + 1 - sum(pair) for n, k, s, d, pair in axes]
    extra = per_axis(output_padding, rank, "output_padding")
    if output_size is None:
        limits = tuple(apply(max, *pair) for pair in zip(stride, dilation, strict=True))
    elif any(extra):
        raise invalid_argument("got output_padding and output_size, expected one of them")
    else:
        size, limits = per_axis(output_size, rank, "output_size"), stride
        extra = tuple(a - b for a, b in zip(size, least, strict=True))
    if any(
        can_compare(n, limit) and not 0 <= n < limit for n, limit in zip(extra, limits, strict=True)
    ):
        raise invalid_argument(
            f"got an output that is {list(extra)} larger than {least}, expected from 0 to less "
            f"than {list(limits)}"
        )
    if output_size is None:
        size = tuple(a + b for a, b in zip(least, extra, strict=True))
        padding = tuple((a, b - n) for (a, b), n in zip(padding, extra, strict=True))
    return ops.conv_transposed(x, weight, bias, size, stride, padding, dilation, groups, last)


@public
def conv1d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """Correlate sequences with a weight of shape [outputs, inputs / groups, *kernel]."""
    return _conv(1, x, weight, bias, groups, stride, padding, dilation, data_format)


@public
def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Correlate images with a weight of shape [outputs, inputs / groups, *kernel]."""
    return _conv(2, x, weight, bias, groups, stride, padding, dilation, data_format)


@public
def conv3d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """Correlate volumes with a weight of shape [outputs, inputs / groups, *kernel]."""
    return _conv(3, x, weight, bias, groups, stride, padding, dilation, data_format)


@public
def conv1d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
    output_size: Ints | None = None,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """The transpose of `conv1d`, with a weight of shape [inputs, outputs / groups, *kernel]."""
    options = stride, padding, dilation, data_format
    return conv_transpose(1, x, weight, bias, groups, output_padding, output_size, *options)


@public
def conv2d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    output_padding: Ints = 0,
    dilation: Ints = 1,
    groups: int = 1,
    output_size: Ints | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """The transpose of `conv2d`, with a weight of shape [inputs, outputs / groups, *kernel]."""
    options = stride, padding, dilation, data_format
    return conv_transpose(2, x, weight, bias, groups, output_padding, output_size, *options)


@public
def conv3d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
    output_size: Ints | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """The transpose of `conv3d`, with a weight of shape [inputs, outputs / groups, *kernel]."""
    options = stride, padding, dilation, data_format
    return conv_transpose(3, x, weight, bias, groups, output_padding, output_size, *options)
