"""Ways to convolve that cost less than one matmul over all the windows.

depthwise          filters each channel by itself
depth to space     for a transposed convolution whose windows do not overlap
col2im             for a transposed convolution whose windows are few and large, as in a TextCNN
trimming           leaves out the taps that see only padding
stationary weight  copies the windows, where they are smaller than the weight
Winograd           see `winograd.py`
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from paddle import ops
from paddle.devices.dtypes import bfloat16, float32
from paddle.devices.symbolic import estimate, exact_quotient
from paddle.ops.core.table import Operand
from paddle.ops.nn import convolution as plain
from paddle.ops.nn.windows import (
    FEW_TAPS,
    Axis,
    Ints,
    add_windows,
    as_given,
    cut,
    in_order,
    padded,
    sliding,
    surround,
    taps,
    windows_of,
)
from paddle.ops.shape.movement import swap_last_axes

from ...graph.nodes import Call, Var
from . import winograd
from .table import REWRITES, Setting, in_ops

if TYPE_CHECKING:
    from ..simplify import Simplifier


def _is_depthwise(shape: Sequence[int], groups: int) -> bool:
    """Whether each channel has one small filter of its own, which leaves a matmul too narrow."""
    return shape[:2] == (groups, 1) and groups > 1 and math.prod(shape[2:]) <= FEW_TAPS


def _wide(x: Operand) -> Operand:
    return ops.convert(x, x.dtype.widened)


def _depthwise(x: Operand, weight: Operand, **window: Any) -> Operand:
    """Of an image and a weight as `conv` takes them. The sums are left in a wide dtype."""
    channels, _, *kernel = weight.dims
    filters = ops.transpose(ops.reshape(weight, (channels, math.prod(kernel))), (1, 0))
    filters = ops.convert(filters, weight.dtype.widened if weight.dtype.is_inexact else float32)
    filters = ops.reshape(ops.packed(filters), (*kernel, channels))
    return ops.channels_first(ops.depthwise_conv(ops.channels_last(x), filters, **window))


def _depthwise_phase(x: Operand, weight: Operand, axes: Sequence[Axis], flipped: bool) -> Operand:
    """What `im2col` gives."""
    channels, *kernel, _, _ = weight.dims
    weight, rank = ops.reshape(weight, (channels, 1, *kernel)), len(kernel)
    window = {
        "stride": (1,) * rank,
        "padding": ((0, 0),) * rank,
        "dilation": tuple(a.dilation for a in axes),
    }
    return _depthwise(x, _flipped(weight) if flipped else weight, **window)


def _flipped(weight: Operand) -> Operand:
    return cut(weight, [(None, None, -1)] * (weight.ndim - 2))


def _reversed(axes: Sequence[Axis]) -> list[Axis]:
    """For a stride of 1, the windows that `conv_transposed` is a convolution over."""
    return [
        a._replace(size=a.steps, before=a.reach - 1 - a.before, after=a.reach - 1 - a.after)
        for a in axes
    ]


def _trimmed(axes: Sequence[Axis]) -> tuple[Any, dict[str, Any]]:
    """The slice of the taps that see some input, and the padding for them. None if all do."""
    fewer, spans = zip(*(axis.trimmed() for axis in axes), strict=True)
    is_whole = all(a.kernel == b.kernel for a, b in zip(axes, fewer, strict=True))
    return None if is_whole else spans, {"padding": tuple((a.before, a.after) for a in fewer)}


def _has_few_positions(x: Operand, axes: Sequence[Axis], outputs: int) -> bool:
    return estimate(plain.positions(x, axes) - outputs) <= 0


@REWRITES.register(ops.depthwise_conv, ops.winograd_conv)
def _kept_whole(graph: Simplifier, call: Call, x: Var, filters: Var) -> Var | None:
    backend, (result,) = graph.device.backend(), call.outputs
    if not (backend and x.spec.size and result.size and backend.supports(x.spec.dtype)):
        return None
    if call.op is ops.winograd_conv:
        template = backend.winograd(filters.spec.shape[-1], result.dtype)
    else:
        template = backend.depthwise(result.dtype) if result.ndim <= 4 else None
    return graph.keep(call, (x, filters))[0] if template else None


@in_ops(ops.conv)
def _conv(
    setting: Setting,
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
        seen = ops.cast(x, bfloat16) if setting.rounds else x
        return plain.with_bias(_depthwise(seen, weight, **window), bias, x.dtype, last)
    spans, padding = _trimmed(axes)
    if spans:
        weight = ops.packed(cut(weight, spans))
        return ops.conv(given, weight, bias, groups=groups, last=last, **window | padding)
    if not setting.is_frozen and _has_few_positions(x, axes, outputs // groups):
        matrix = ops.reshape(weight, (groups, outputs // groups, inputs * math.prod(kernel)))
        rows = ops.packed(plain.patches(plain.padded_for_matmul(x, axes), axes, groups, False))
        result = plain.as_images(ops.batched_matmul(rows, swap_last_axes(matrix)), x.dims[0], axes)
    elif side := winograd.is_plain(axes, groups) and winograd.side_for(setting, x, axes, outputs):
        result = winograd.convolve(setting, x, weight, axes, side)
    elif setting.rounds and groups == 1 and inputs % 2:
        result = ops.conv(*_in_words(2, x, weight), groups=1, **window)
    else:
        return None
    return plain.with_bias(result, bias, x.dtype, last)


@in_ops(ops.integer_conv)
def _integer_conv(
    _setting: Setting, x: Operand, weight: Operand, *, groups: int, last: bool, **window: Any
) -> Operand:
    """float32 holds a small filter's sums exactly."""
    image = in_order(x, last)
    if _is_depthwise(weight.dims, groups):
        return as_given(_depthwise(image, weight, **window), last)
    if groups > 1 or not weight.dims[1] % 4:
        return None
    return as_given(ops.integer_conv(*_in_words(4, image, weight), groups=1, **window), last)


def _in_words(terms: int, *tensors: Operand) -> Iterator[Operand]:
    """With more channels, of zeros, so that those of each pixel are whole words."""
    for x in map(ops.channels_last, tensors):
        zeros = ops.broadcast_to(ops.cast(0, x.dtype), (*x.dims[:-1], -x.dims[-1] % terms))
        yield ops.channels_first(ops.concat(x, zeros, axis=x.ndim - 1))


def _depth_to_space(x: Operand, weight: Operand) -> Operand:
    """Windows that tile the result are one matmul, whose columns then move to their places."""
    (batch, inputs, *steps), (_, outputs, *kernel), rank = x.dims, weight.dims, x.ndim - 2
    rows = ops.reshape(ops.channels_last(x), (batch * math.prod(steps), inputs))
    matrix = ops.reshape(ops.channels_last(weight), (inputs, math.prod(kernel) * outputs))
    product = ops.reshape(ops.batched_matmul(rows, matrix), (batch, *steps, *kernel, outputs))
    order = (axis for n in range(1, rank + 1) for axis in (n, n + rank))
    sizes = (n * k for n, k in zip(steps, kernel, strict=True))
    moved = ops.transpose(product, (0, *order, 2 * rank + 1))
    return ops.channels_first(ops.reshape(moved, (batch, *sizes, outputs)))


def _has_few_steps(axes: Sequence[Axis]) -> bool:
    """Whether over 3 in 4 of the products in `conv_transposed`'s own windows are of padding."""
    return (
        estimate(math.prod(a.size for a in axes) - 4 * math.prod(a.steps * a.stride for a in axes))
        > 0
    )


def _col2im(x: Operand, weight: Operand, axes: Sequence[Axis], groups: int) -> Operand:
    """One matmul makes each step's whole window, and those are added into their places."""
    (batch, inputs, *steps), (_, outputs, *kernel), rank = x.dims, weight.dims, len(axes)
    matrix = ops.reshape(weight, (groups, inputs // groups, outputs * math.prod(kernel)))
    product = ops.batched_matmul(plain.as_rows(_wide(x), groups), _wide(matrix))
    product = ops.reshape(product, (groups, batch, *steps, outputs, *kernel))
    order = 1, 0, rank + 2, *range(2, rank + 2), *range(rank + 3, 2 * rank + 3)
    windows = ops.reshape(ops.transpose(product, order), (batch, groups * outputs, *steps, *kernel))
    size, stride, dilation = zip(
        *((a.before + a.size + a.after, a.stride, a.dilation) for a in axes), strict=True
    )
    total = add_windows(windows, size, stride, dilation)
    return surround(total, [(-a.before, -a.after) for a in axes])


@in_ops(ops.conv_transposed)
def _conv_transposed(
    setting: Setting, x: Operand, weight: Operand, bias: Operand, *, size: Ints, **attrs: Any
) -> Operand:
    window = {name: attrs[name] for name in ("stride", "dilation", "padding")}
    groups, last, axes = attrs["groups"], attrs["last"], sliding(size, weight.dims[2:], **window)
    given, (x, weight) = x, plain.alike(in_order(x, last), weight)
    if _is_depthwise(weight.dims, groups):
        if all(axis.stride == 1 for axis in axes):
            window["padding"] = tuple((a.before, a.after) for a in _reversed(axes))
            result = _depthwise(x, _flipped(weight), **window)
        else:
            result = plain.phase_by_phase(x, weight, axes, groups, _depthwise_phase)
        return plain.with_bias(result, bias, x.dtype, last)
    spans, padding = _trimmed(axes)
    if spans:
        weight = ops.packed(cut(weight, spans))
        return ops.conv_transposed(given, weight, bias, size=size, **attrs | padding)
    if groups == 1 and all(
        a[1:] == (a.stride, a.stride, 1, 0, 0) and a.size == a.steps * a.stride for a in axes
    ):
        return plain.with_bias(_depth_to_space(x, weight), bias, x.dtype, last)
    if _has_few_steps(axes):
        return plain.with_bias(_col2im(x, weight, axes, groups), bias, x.dtype, last)
    if not winograd.is_plain(axes, groups):
        return None
    if not (side := winograd.side_for(setting, x, axes := _reversed(axes), weight.dims[1])):
        return None
    result = winograd.convolve(setting, x, weight, axes, side, transposed=True)
    return plain.with_bias(result, bias, x.dtype, last)


def _by_pairs(x: Operand, g: Operand, axes: Sequence[Axis]) -> Operand:
    """The gradient of a weight sums over the batch, so two images interleaved are words of
    bfloat16, whose windows are read in place."""

    def interleaved(y: Operand) -> Operand:
        batch, channels, *sizes = y.dims
        pairs = ops.reshape(ops.channels_last(y), (batch // 2, 2, *sizes, channels))
        return ops.stack(pairs[:, 0], pairs[:, 1], axis=y.ndim)

    (batch, inputs, *_), rank, x = x.dims, len(axes), interleaved(padded(x, axes))
    seen = windows_of(ops.channels_first(ops.reshape(x, (*x.dims[:-2], 2 * inputs))), axes)
    seen = ops.reshape(seen, (batch // 2, inputs, 2, *seen.dims[2:]))
    seen = ops.transpose(seen, (*range(3 + rank, 3 + 2 * rank), 1, 0, *range(3, 3 + rank), 2))
    count = batch * math.prod(g.dims[2:])
    rows = ops.reshape(
        ops.transpose(interleaved(g), (rank + 1, *range(rank + 1), rank + 2)), (-1, count)
    )
    return ops.batched_matmul(ops.reshape(seen, (-1, count)), swap_last_axes(ops.packed(rows)))


@in_ops(ops.conv_weight)
def _conv_weight(
    setting: Setting,
    x: Operand,
    g: Operand,
    *,
    kernel: Ints,
    groups: int,
    last: bool,
    **window: Any,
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
    in_words = x.dtype is bfloat16 and setting.backend and setting.backend.rounds and groups == 1
    if in_words and math.prod(kernel) > 1 and exact_quotient(x.dims[0], 2) is not None:
        return plain.as_weight(_by_pairs(x, g, axes), kernel, inputs, outputs, groups)
    if not (
        winograd.is_plain(axes, groups)
        and estimate(min(inputs, outputs)) >= winograd.COMPOSED_CHANNELS
    ):
        return None
    if not winograd.side_for(setting._replace(is_frozen=False), x, axes, outputs):
        return None
    product = winograd.filter_gradient(
        plain.padded_for_matmul(x, axes), plain.with_channels_last(g)
    )
    return plain.as_weight(product, kernel, inputs, outputs, groups)
