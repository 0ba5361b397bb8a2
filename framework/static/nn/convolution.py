"""Convolutions as functions that make their own filters."""

import math
import operator
from typing import Any

import paddle
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.tensor.arguments import Ints
from paddle.tensor.conventions import public

from .parts import Parameters, activated, as_many, channels_of, known_size

__all__ = ["conv2d", "conv2d_transpose", "conv3d", "conv3d_transpose", "deform_conv2d"]


def _filters(
    name: str, x: Any, layout: str, count: int, kernel: list[int], groups: int, *attrs: Any
) -> tuple[Any, Any]:
    channels, make = channels_of(x, layout), Parameters(name, x.dtype)
    if groups <= 0 or channels % groups or count % groups:
        raise invalid_argument(
            f"got {channels} channels and {count} filters, expected multiples of {groups} groups"
        )
    start = paddle.nn.initializer.Normal(0, math.sqrt(2 / max(channels * math.prod(kernel), 1)))
    weight = make.weight([count, channels // groups, *kernel], attrs[0], start)
    return weight, make.bias([count], attrs[1])


def _convolution(rank: int, default_format: str) -> Any:
    def conv(
        input: Tensor,
        num_filters: int,
        filter_size: Ints,
        stride: Ints = 1,
        padding: Any = 0,
        dilation: Ints = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        name: str | None = None,
        data_format: str = default_format,
    ) -> Tensor:
        """A convolution with new filters, then an activation."""
        groups, kernel = 1 if groups is None else groups, as_many(filter_size, rank)
        weight, bias = _filters(
            name or own, input, data_format, num_filters, kernel, groups, param_attr, bias_attr
        )
        function = getattr(paddle.nn.functional, own)
        result = function(input, weight, bias, stride, padding, dilation, groups, data_format)
        return activated(result, act)

    own = conv.__name__ = conv.__qualname__ = f"conv{rank}d"
    return public(conv)


def _kernel_for(output_size: list[int], x: Any, layout: str, run: Any) -> list[int]:
    """The filter size with which a transposed convolution gives this size."""
    rank, first = len(output_size), 2 if layout.startswith("NC") else 1
    given = [known_size(x, first + n) for n in range(rank)]
    stride, padding, dilation = (as_many(option, rank) for option in run)
    if not all(isinstance(n, int) for n in padding) or len(padding) not in (rank, 2 * rank):
        raise invalid_argument(f"got padding {run[1]!r}, expected numbers or a filter_size")
    both = [2 * n for n in padding] if len(padding) == rank else None
    both = both or list(map(operator.add, padding[::2], padding[1::2]))
    axes = zip(output_size, given, stride, both, dilation, strict=True)
    return [(new - (old - 1) * step + pad - 1) // gap + 1 for new, old, step, pad, gap in axes]


def _transposed_convolution(rank: int, default_format: str) -> Any:
    def conv(
        input: Tensor,
        num_filters: int,
        output_size: Ints | None = None,
        filter_size: Ints | None = None,
        padding: Any = 0,
        stride: Ints = 1,
        dilation: Ints = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        name: str | None = None,
        data_format: str = default_format,
    ) -> Tensor:
        """A transposed convolution with new filters, whose size may follow from `output_size`."""
        channels, groups = channels_of(input, data_format), 1 if groups is None else groups
        if (filter_size is None and output_size is None) or groups <= 0 or num_filters % groups:
            raise invalid_argument(
                "expected a filter_size or an output_size, and groups that divide num_filters"
            )
        kernel = as_many(filter_size, rank)
        if filter_size is None:
            run = stride, padding, dilation
            kernel = _kernel_for(as_many(output_size, rank), input, data_format, run)
        make = Parameters(name or own, input.dtype)
        result = getattr(paddle.nn.functional, own)(
            input,
            make.weight([channels, num_filters // groups, *kernel], param_attr),
            make.bias([num_filters], bias_attr),
            stride=stride,
            padding=padding,
            dilation=dilation,
            groups=groups,
            output_size=output_size,
            data_format=data_format,
        )
        return activated(result, act)

    own = conv.__name__ = conv.__qualname__ = f"conv{rank}d_transpose"
    return public(conv)


conv2d, conv3d = _convolution(2, "NCHW"), _convolution(3, "NCDHW")
conv2d_transpose = _transposed_convolution(2, "NCHW")
conv3d_transpose = _transposed_convolution(3, "NCDHW")


@public
def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    mask: Tensor | None,
    num_filters: int,
    filter_size: Ints,
    stride: Ints = 1,
    padding: Ints = 0,
    dilation: Ints = 1,
    groups: int = 1,
    deformable_groups: int = 1,
    im2col_step: int = 1,
    weight_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
) -> Tensor:
    """A convolution with new filters, whose taps are moved by `offset` and scaled by `mask`."""
    from paddle.vision.ops import deform_conv2d

    kernel, name = as_many(filter_size, 2), name or "deformable_conv"
    weight, bias = _filters(name, x, "NCHW", num_filters, kernel, groups, weight_attr, bias_attr)
    return deform_conv2d(
        x, offset, weight, bias, stride, padding, dilation, deformable_groups, groups, mask
    )
