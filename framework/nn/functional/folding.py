"""Between images and the columns that their windows make."""

from typing import Any

from paddle import ops
from paddle.engine import Tensor
from paddle.ops.core.sizes import Shape
from paddle.tensor.arguments import Ints, ints
from paddle.tensor.conventions import public_with

from .windows import padding_pairs, per_axis, spatial_sizes

ALIASES = {
    "output_size": "output_sizes",
    "kernel_size": "kernel_sizes",
    "stride": "strides",
    "padding": "paddings",
    "dilation": "dilations",
}


def _window(kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints) -> tuple[Any, ...]:
    """Four paddings are the top, left, bottom and right."""
    widths: Shape = ints(paddings)
    return (
        per_axis(kernel_sizes, 2, "kernel_sizes"),
        per_axis(strides, 2, "strides"),
        per_axis(dilations, 2, "dilations"),
        padding_pairs(widths[::2] + widths[1::2] if len(widths) == 4 else widths, 2, False),
    )


@public_with(None, **ALIASES)
def unfold(
    x: Tensor,
    kernel_sizes: Ints,
    strides: Ints = 1,
    paddings: Ints = 0,
    dilations: Ints = 1,
    name: str | None = None,
) -> Tensor:
    """Each window of images as a column, in shape [batch, channels * window size, windows]."""
    spatial_sizes(x.dims, 2, False)
    return ops.unfold(x, *_window(kernel_sizes, strides, paddings, dilations))


@public_with(None, **ALIASES)
def fold(
    x: Tensor,
    output_sizes: Ints,
    kernel_sizes: Ints,
    strides: Ints = 1,
    paddings: Ints = 0,
    dilations: Ints = 1,
    name: str | None = None,
) -> Tensor:
    """Images from columns like those of `unfold`, which add up where they overlap."""
    size = per_axis(output_sizes, 2, "output_sizes")
    return ops.fold(x, size, *_window(kernel_sizes, strides, paddings, dilations))
