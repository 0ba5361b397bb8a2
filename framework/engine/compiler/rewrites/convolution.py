"""Ways to convolve that cost less than one matmul over all the windows.

depthwise          a sum of shifted slices, which is one fused loop
trimming           leaves out the taps that see only padding
stationary weight  copies the windows, where they are smaller than the weight
Winograd           see `winograd.py`
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices.symbolic import estimate
from paddle.devices.target import Tuning
from paddle.ops.core.table import Operand
from paddle.ops.nn import convolution as plain
from paddle.ops.nn.windows import (
    FEW_TAPS,
    Axis,
    Ints,
    add_up_taps,
    cut,
    in_order,
    padded,
    sliding,
    surround,
    taps,
)
from paddle.ops.shape.movement import swap_last_axes

from . import winograd
from .table import in_ops


def _is_depthwise(shape: Sequence[int], groups: int) -> bool:
    """Whether each channel has one small filter of its own, which leaves a matmul too narrow."""
    return shape[:2] == (groups, 1) and groups > 1 and math.prod(shape[2:]) <= FEW_TAPS


def _wide(x: Operand) -> Operand:
    return ops.convert(x, x.dtype.widened)


def _filters(weight: Operand) -> Operand:
    """Depthwise weights as [*kernel, channels, 1, ...], with each tap's adjacent in memory."""
    channels, _, *kernel = weight.dims
    moved = ops.transpose(ops.reshape(weight, (channels, math.prod(kernel))), (1, 0))
    return ops.reshape(ops.packed(_wide(moved)), (*kernel, channels, *[1] * len(kernel)))


def _trimmed(axes: Sequence[Axis]) -> tuple[Any, dict[str, Any]]:
    """The slice of the taps that see some input, and the padding for them. None if all do."""
    fewer, spans = zip(*(axis.trimmed() for axis in axes), strict=True)
    is_whole = all(a.kernel == b.kernel for a, b in zip(axes, fewer, strict=True))
    return None if is_whole else spans, {"padding": tuple((a.before, a.after) for a in fewer)}


def _has_few_positions(x: Operand, axes: Sequence[Axis], outputs: int) -> bool:
    return estimate(plain.positions(x, axes) - outputs) <= 0


def _takes_tiles(
    tuning: Tuning, axes: Sequence[Axis], groups: int, dtype: Any, *sizes: int
) -> bool:
    """Whether Winograd's products outweigh its transforms of the data and of the weights."""
    if [(a.kernel, a.stride, a.dilation) for a in axes] != [(3, 1, 1)] * 2 or groups != 1:
        return False
    positions, *channels = estimate(sizes)
    is_wide = min(channels) >= tuning.winograd_channels
    return is_wide and not dtype.is_half and 2 * positions >= max(channels)


def _by_tiles(x: Operand, weight: Operand, _axes: Any, flipped: bool = False) -> Operand:
    """What `im2col` gives."""
    filters = list(ops.reshape(ops.packed(weight), (9, *weight.dims[-2:])))
    return winograd.convolve(x, filters[::-1] if flipped else filters)


@in_ops(ops.conv)
def _conv(
    tuning: Tuning,
    x: Operand,
    weight: Operand,
    bias: Operand,
    *,
    groups: int,
    last: bool,
    **window: Any,
) -> Operand:
    given, (x, weight) = x, plain.alike(in_order(x, last), weight)
    outputs, inputs, *kernel = weight.dims
    axes = sliding(x.dims[2:], tuple(kernel), **window)
    if _is_depthwise(weight.dims, groups):
        filters, seen = _filters(weight), taps(padded(x, axes), axes)
        terms = (_wide(y) * filters[tap] for y, tap in zip(seen, np.ndindex(*kernel), strict=True))
        return plain.with_bias(functools.reduce(ops.add, terms), bias, x.dtype, last)
    spans, padding = _trimmed(axes)
    if spans:
        weight = ops.packed(cut(weight, spans))
        return ops.conv(given, weight, bias, groups=groups, last=last, **window | padding)
    if _has_few_positions(x, axes, outputs // groups):
        matrix = ops.reshape(weight, (groups, outputs // groups, inputs * math.prod(kernel)))
        rows = ops.packed(plain.patches(plain.padded_for_matmul(x, axes), axes, groups, False))
        result = plain.as_images(ops.batched_matmul(rows, swap_last_axes(matrix)), x.dims[0], axes)
    elif _takes_tiles(tuning, axes, groups, x.dtype, plain.positions(x, axes), inputs, outputs):
        result = _by_tiles(plain.padded_for_matmul(x, axes), plain.by_tap(weight, groups), axes)
    else:
        return None
    return plain.with_bias(result, bias, x.dtype, last)


@in_ops(ops.conv_transposed)
def _conv_transposed(
    tuning: Tuning, x: Operand, weight: Operand, bias: Operand, *, size: Ints, **attrs: Any
) -> Operand:
    window = {name: attrs[name] for name in ("stride", "dilation", "padding")}
    groups, last, axes = attrs["groups"], attrs["last"], sliding(size, weight.dims[2:], **window)
    given, (x, weight) = x, plain.alike(in_order(x, last), weight)
    if _is_depthwise(weight.dims, groups):
        filters = _filters(weight)
        result = add_up_taps([_wide(x)], axes, lambda tap, _, part: part * filters[tap])
        return plain.with_bias(result, bias, x.dtype, last)
    spans, padding = _trimmed(axes)
    if spans:
        weight = ops.packed(cut(weight, spans))
        return ops.conv_transposed(given, weight, bias, size=size, **attrs | padding)
    if not _takes_tiles(
        tuning, axes, groups, x.dtype, x.dims[0] * math.prod(size), *weight.dims[:2]
    ):
        return None
    result = plain.phase_by_phase(x, weight, axes, groups, _by_tiles)
    return plain.with_bias(result, bias, x.dtype, last)


@in_ops(ops.conv_weight)
def _conv_weight(
    tuning: Tuning, x: Operand, g: Operand, *, kernel: Ints, groups: int, last: bool, **window: Any
) -> Operand:
    given, (x, g) = (x, g), plain.alike(in_order(x, last), in_order(g, last))
    axes = sliding(x.dims[2:], kernel, **window)
    shape = outputs, inputs, *_ = (g.dims[1], x.dims[1] // groups, *kernel)
    if _is_depthwise(shape, groups):
        others = (0, *range(2, g.ndim))
        totals = [ops.sum(_wide(y) * _wide(g), others) for y in taps(padded(x, axes), axes)]
        return ops.convert(ops.reshape(ops.stack(*totals, axis=1), shape), x.dtype)
    spans, padding = _trimmed(axes)
    if spans:
        kept = tuple(stop - first for first, stop, _ in spans)
        seen = ops.conv_weight(*given, kernel=kept, groups=groups, last=last, **window | padding)
        return surround(seen, [(a, n - b) for (a, b, _), n in zip(spans, kernel, strict=True)])
    if _has_few_positions(x, axes, outputs // groups):
        rows = ops.packed(plain.patches(plain.padded_for_matmul(x, axes), axes, groups, False))
        return ops.reshape(
            ops.batched_matmul(swap_last_axes(plain.as_rows(g, groups)), rows), shape
        )
    if not _takes_tiles(tuning, axes, groups, x.dtype, plain.positions(x, axes), inputs, outputs):
        return None
    product = winograd.filter_gradient(
        plain.padded_for_matmul(x, axes), plain.with_channels_last(g)
    )
    return plain.as_weight(product, kernel, inputs, outputs, groups)
