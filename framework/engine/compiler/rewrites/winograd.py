"""3x3 convolution by minimal filtering, in patches of 4x4 or 6x6 inputs.

conv(x, w)      winograd_conv(x, transform(w)), with 16 products for 4 results, or 36 for 16
"""

import functools
from collections.abc import Sequence

from paddle import ops
from paddle.devices import minimal_filtering
from paddle.devices.minimal_filtering import both_ways
from paddle.devices.symbolic import ceildiv, estimate
from paddle.ops.core.table import Operand
from paddle.ops.nn.special_convolutions import as_matrices, patches, transformed
from paddle.ops.nn.windows import Axis
from paddle.ops.shape.movement import swap_last_axes

from .table import Setting

#: The fewest channels, in and out, that repay transforms which go through memory.
COMPOSED_CHANNELS = 40
_LEAST_PATCHES = 12  # with fewer, fetching the larger filters costs more than their products save
_ROUNDED_PATCHES = 48  # from here on, patches of 6x6 beat a direct sum in bfloat16


def is_plain(axes: Sequence[Axis], groups: int) -> bool:
    return groups == 1 and [(a.kernel, a.stride, a.dilation) for a in axes] == [(3, 1, 1)] * 2


def _width(setting: Setting, x: Operand, outputs: int) -> int | None:
    """Of the panels that the back end's template reads."""
    backend = setting.backend
    panels = backend and backend.panels((1, x.dims[1]), (x.dims[1], outputs), x.dtype)
    return panels.width if panels else None


def side_for(setting: Setting, x: Operand, axes: Sequence[Axis], outputs: int) -> int | None:
    """The side of the patches that are quickest, if any repay their transforms. Only frozen
    filters get the larger, less accurate ones."""
    batch, inputs, outputs, *steps = estimate((*x.dims[:2], outputs, *(a.steps for a in axes)))
    least = setting.tuning.winograd_channels if _width(setting, x, outputs) else COMPOSED_CHANNELS
    if x.dtype.is_half or min(inputs, outputs) < least:
        return None
    if not setting.is_frozen:
        return 4 if 2 * batch * steps[0] * steps[1] >= max(inputs, outputs) else None
    count = {n: batch * ceildiv(steps[0], n - 2) * ceildiv(steps[1], n - 2) for n in (6, 4)}
    if setting.rounds:
        return 6 if count[6] >= _ROUNDED_PATCHES else None
    return next((side for side, n in count.items() if n >= _LEAST_PATCHES), None)


def convolve(
    setting: Setting,
    x: Operand,
    weight: Operand,
    axes: Sequence[Axis],
    side: int,
    transposed: bool = False,
) -> Operand:
    """Of an image and a weight as `conv` takes them, or as `conv_transposed` does."""
    taps = ops.transpose(
        ops.reshape(weight, (*weight.dims[:2], 9)), (2, 0, 1) if transposed else (2, 1, 0)
    )
    _, inputs, outputs = taps.dims
    width = _width(setting, x, outputs) or outputs
    if spare := -outputs % width:
        taps = ops.concat(taps, ops.broadcast_to(ops.cast(0, x.dtype), (9, inputs, spare)), axis=2)
    grid = list(ops.reshape(ops.packed(taps), (9, inputs, -1, width)))[:: -1 if transposed else 1]
    grid = both_ways(
        functools.partial(minimal_filtering.filters, products=side),
        [ops.transpose(y, (1, 0, 2)) for y in grid],
        3,
    )
    filters = ops.reshape(ops.stack(*grid, axis=1), (-1, side, side, inputs, width))
    x = ops.cast(x, "bfloat16") if setting.rounds else x
    padding = tuple((axis.before, axis.after) for axis in axes)
    return ops.channels_first(
        ops.winograd_conv(ops.channels_last(x), filters, padding=padding, outputs=outputs)
    )


def filter_gradient(x: Operand, g: Operand) -> Operand:
    """The gradient of a padded image's filters, stacked. It is the same steps, transposed."""
    spread = both_ways(lambda y: (y[0], y[0] + y[1], y[0] - y[1], -y[1]), patches(g, 2, 2), 2)
    # The transformed data is four times the size of the input, too much to keep from forward.
    products = ops.batched_matmul(
        swap_last_axes(transformed(ops.afresh(x), 4)), as_matrices(spread)
    )

    def transform(row: Sequence[Operand]) -> tuple[Operand, ...]:
        a, b, c, d = row
        return a + (b + c) * 0.5, (b - c) * 0.5, (b + c) * 0.5 + d

    return ops.stack(*both_ways(transform, list(products), 4))
