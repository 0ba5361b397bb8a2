"""Convolution in any number of dimensions. Its three ops are each other's gradients.

Each is defined as a matmul over windows with the channels last. The compiler's rewrites know other
ways. Weights are [outputs, inputs / groups, *kernel]. `last` says that the channels of the other
tensors are their last axis.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..core.promotion import promote_types
from ..core.samples import Input, Sample
from ..core.sizes import Shape, is_known, may_equal, may_match
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..linalg.matmul import batched_matmul, wide_matmul
from ..math.conversion import convert, packed
from ..math.reduction import sum
from ..shape.movement import (
    WHOLE,
    channels_first,
    channels_last,
    reshape,
    slice,
    swap_last_axes,
    transpose,
)
from .windows import (
    Axis,
    Ints,
    Padding,
    Phase,
    as_given,
    by_phase,
    cut,
    given_shape,
    in_order,
    is_padded,
    ordered_shape,
    padded,
    sliding,
    window_positions,
    windows_of,
)


def alike(x: Operand, y: Operand) -> tuple[Operand, Operand]:
    dtype = promote_types(x.dtype, y.dtype)
    return convert(x, dtype), convert(y, dtype)


def with_channels_last(x: Operand) -> Operand:
    return channels_first(packed(channels_last(x)))


def patches(
    x: Operand, axes: Sequence[Axis], groups: int, taps_first: bool = True, flipped: bool = False
) -> Operand:
    """For each group, a matrix with a row for each step and a column for each tap and channel.

    The columns go through the channels of each tap if `taps_first`, or else the other way round.
    """
    seen, rank = windows_of(x, axes), len(axes)
    if flipped:
        seen = cut(seen, [WHOLE] * rank + [(None, None, -1)] * rank)
    batch, channels, *rest = seen.dims
    seen = reshape(seen, (batch, groups, channels // groups, *rest))
    steps, kernel = range(3, 3 + rank), range(3 + rank, 3 + 2 * rank)
    seen = transpose(seen, (1, 0, *steps, *((*kernel, 2) if taps_first else (2, *kernel))))
    columns = math.prod(rest[rank:]) * channels // groups
    return reshape(seen, (groups, positions(x, axes), columns))


def positions(x: Operand, axes: Sequence[Axis]) -> int:
    return x.dims[0] * math.prod(axis.steps for axis in axes)


def as_images(product: Operand, batch: int, axes: Sequence[Axis]) -> Operand:
    groups, _, outputs = product.dims
    shape = batch, *(axis.steps for axis in axes), groups * outputs
    return channels_first(reshape(transpose(product, (1, 0, 2)), shape))


def im2col(
    x: Operand,
    weight: Operand,
    axes: Sequence[Axis],
    flipped: bool = False,
    multiply: Callable[..., Operand] = batched_matmul,
) -> Operand:
    """Of a padded tensor and a weight of shape [groups, *kernel, inputs, outputs]."""
    groups, *kernel, inputs, outputs = weight.dims
    matrix = reshape(weight, (groups, math.prod(kernel) * inputs, outputs))
    return as_images(multiply(patches(x, axes, groups, True, flipped), matrix), x.dims[0], axes)


def with_bias(result: Operand, bias: Operand, dtype: Any, last: bool) -> Operand:
    if bias is not None:
        result = result + reshape(bias, (-1, *[1] * (result.ndim - 2)))
    return as_given(convert(result, dtype), last)


def _bias_gradient(g: Operand, bias: Operand, last: bool) -> Operand:
    if bias is None:
        return None
    return reshape(sum(in_order(g, last), (0, *range(2, g.ndim))), bias.dims)


def _check(x: Spec, weight: Spec, bias: Spec | None, groups: int, channels: Any, made: Any) -> None:
    shapes = f"got an input of shape {list(x.shape)} and a weight of shape {list(weight.shape)}"
    if x.ndim != weight.ndim:
        raise invalid_argument(f"{shapes}, expected as many axes in each")
    if (is_known(groups) and groups < 1) or not may_equal(weight.shape[0] % groups, 0):
        raise invalid_argument(f"{shapes}, whose first size {groups} groups should divide")
    if not may_equal(*channels):
        raise invalid_argument(f"{shapes}, expected {channels[1]} channels for {groups} groups")
    if bias and not may_equal(bias.size, made):
        raise invalid_argument(f"got a bias of shape {list(bias.shape)}, expected [{made}]")


def _rule(
    x: Spec, weight: Spec, bias: Spec | None, *, groups: int, last: bool, **window: Any
) -> Spec:
    batch, channels, *sizes = ordered_shape(x.shape, last)
    outputs, inputs, *kernel = ordered_shape(weight.shape, False)
    _check(x, weight, bias, groups, (channels, inputs * groups), outputs)
    steps = [axis.steps for axis in sliding(tuple(sizes), tuple(kernel), **window)]
    return Spec(given_shape((batch, outputs, *steps), last), promote_types(x.dtype, weight.dtype))


def _flops(dense: Spec, weight: Spec) -> int:
    """Each element of `dense` meets one whole filter."""
    return 2 * dense.size * math.prod(weight.shape[1:])


def _contributions(
    sizes: Ints, weight: Shape, stride: Ints, padding: Padding, dilation: Ints, groups: int
) -> Any:
    """For references: the index into the input, the weight and the result of each term."""
    before, after = np.transpose(padding)
    inputs, outputs = weight[1], weight[0] // groups
    padded_sizes = tuple((before + sizes + after).tolist())
    for step, tap, position in window_positions(padded_sizes, weight[2:], stride, dilation):
        if all(0 <= n < size for n, size in zip(position - before, sizes, strict=True)):
            for group in range(groups):
                read, made = (np.s_[group * n : (group + 1) * n] for n in (inputs, outputs))
                yield (
                    np.s_[:, read, *(position - before)],
                    np.s_[made, :, *tap],
                    np.s_[:, made, *step],
                )


def _reference(x: Any, weight: Any, bias: Any = None, last: bool = False, **window: Any) -> Any:
    x = np.moveaxis(x, -1, 1) if last else x
    left, right = (Spec(y.shape, y.dtype) for y in (x, weight))
    out = np.zeros(_rule(left, right, None, last=False, **window).shape)
    for read, tap, made in _contributions(x.shape[2:], weight.shape, **window):
        out[made] += x[read] @ weight[tap].T
    out = np.moveaxis(out, 1, -1) + (0 if bias is None else bias)
    return out if last else np.moveaxis(out, -1, 1)


_PLANE = {"stride": (2, 1), "padding": ((1, 0), (1, 2)), "dilation": (1, 2)}
_LINE = {"stride": (3,), "padding": ((2, 1),), "dilation": (2,)}


@composite(
    dtypes=dtypes.FLOAT,
    stays_whole=True,
    rule=_rule,
    gradient=lambda g, out, x, weight, bias, *, last, **window: (
        conv_transposed(g, weight, size=ordered_shape(x.dims, last)[2:], last=last, **window),
        conv_weight(x, g, kernel=weight.dims[2:], last=last, **window),
        _bias_gradient(g, bias, last),
    ),
    flops=lambda out, x, weight, *_, **__: _flops(out, weight),
    amp="white",
    samples=[
        Sample((2, 4, 5, 4), (6, 2, 3, 2), (6,), **_PLANE, groups=2),
        Sample((2, 9, 3), (3, 1, 3), **_LINE, groups=3, last=True),
        Sample((0, 2, 4), (3, 2, 2), **_LINE, groups=1),
    ],
    reference=_reference,
)
def conv(
    x: Operand,
    weight: Operand,
    bias: Operand = None,
    *,
    stride: Ints,
    padding: Padding,
    dilation: Ints,
    groups: int,
    last: bool = False,
) -> Operand:
    x, weight = alike(in_order(x, last), weight)
    axes = sliding(x.dims[2:], weight.dims[2:], stride, dilation, padding)
    result = im2col(padded_for_matmul(x, axes), by_tap(weight, groups), axes)
    return with_bias(result, bias, x.dtype, last)


_BYTES = -128, 127


@composite(
    dtypes=(dtypes.int8,),
    stays_whole=True,
    rule=lambda x, weight, **attrs: _rule(x, weight, None, **attrs).like(dtype=dtypes.float32),
    flops=lambda out, x, weight, **_: _flops(out, weight),
    samples=[
        Sample(Input((2, 4, 5, 4), *_BYTES), Input((6, 2, 3, 2), *_BYTES), **_PLANE, groups=2),
        Sample(Input((2, 9, 3), *_BYTES), Input((3, 1, 3), *_BYTES), **_LINE, groups=3, last=True),
    ],
    reference=lambda x, weight, **attrs: _reference(x * 1.0, weight, **attrs),
)
def integer_conv(
    x: Operand,
    weight: Operand,
    *,
    stride: Ints,
    padding: Padding,
    dilation: Ints,
    groups: int,
    last: bool = False,
) -> Operand:
    """`conv` of int8 tensors. Its sums are exact, and are then rounded to float32."""
    x = in_order(x, last)
    axes = sliding(x.dims[2:], weight.dims[2:], stride, dilation, padding)
    sums = im2col(padded_for_matmul(x, axes), by_tap(weight, groups), axes, multiply=wide_matmul)
    return with_bias(sums, None, dtypes.float32, last)


def by_tap(weight: Operand, groups: int) -> Operand:
    """A weight of `conv` as [groups, *kernel, inputs, outputs]."""
    grouped = reshape(weight, (groups, weight.dims[0] // groups, *weight.dims[1:]))
    return transpose(grouped, (0, *range(3, grouped.ndim), 2, 1))


def padded_for_matmul(x: Operand, axes: Sequence[Axis]) -> Operand:
    x = channels_first(channels_last(x)) if is_padded(axes) else with_channels_last(x)
    return padded(x, axes)


def _transposed_rule(
    x: Spec, weight: Spec, bias: Spec | None, *, size: Shape, groups: int, last: bool, **window: Any
) -> Spec:
    batch, channels, *steps = ordered_shape(x.shape, last)
    inputs, outputs, *kernel = ordered_shape(weight.shape, False)
    _check(x, weight, bias, groups, (channels, inputs), outputs * groups)
    if not may_match(tuple(steps), tuple(a.steps for a in sliding(size, tuple(kernel), **window))):
        raise invalid_argument(f"got the output size {list(size)}, which {steps} cannot come from")
    shape = given_shape((batch, outputs * groups, *size), last)
    return Spec(shape, promote_types(x.dtype, weight.dtype))


def _transposed_reference(
    x: Any, weight: Any, bias: Any = None, *, size: Ints, **window: Any
) -> Any:
    out = np.zeros((len(x), weight.shape[1] * window["groups"], *size))
    for made, tap, read in _contributions(size, weight.shape, **window):
        out[made] += x[read] @ weight[tap]
    return out if bias is None else out + bias.reshape(-1, *[1] * len(size))


@composite(
    dtypes=dtypes.FLOAT,
    stays_whole=True,
    rule=_transposed_rule,
    gradient=lambda g, out, x, weight, bias, *, size, last, **window: (
        conv(g, weight, last=last, **window),
        conv_weight(g, x, kernel=weight.dims[2:], last=last, **window),
        _bias_gradient(g, bias, last),
    ),
    flops=lambda out, x, weight, *_, **__: _flops(x, weight),
    amp="white",
    samples=[
        Sample((2, 6, 2, 5), (6, 2, 3, 2), (4,), size=(5, 4), **_PLANE, groups=2),
        Sample((2, 3, 3), (3, 1, 3), size=(9,), **_LINE, groups=3),
    ],
    reference=_transposed_reference,
)
def conv_transposed(
    x: Operand,
    weight: Operand,
    bias: Operand = None,
    *,
    size: Shape,
    stride: Ints,
    padding: Padding,
    dilation: Ints,
    groups: int,
    last: bool = False,
) -> Operand:
    """The gradient of `conv` for an input of this size. Each phase is a convolution of its own."""
    x, weight = alike(in_order(x, last), weight)
    axes = sliding(size, weight.dims[2:], stride, dilation, padding)
    return with_bias(phase_by_phase(x, weight, axes, groups, im2col), bias, x.dtype, last)


def phase_by_phase(
    x: Operand, weight: Operand, axes: Sequence[Axis], groups: int, convolve: Callable[..., Operand]
) -> Operand:
    """`conv_transposed`, from a function like `im2col`."""
    inputs, outputs, *_ = weight.dims
    grouped = reshape(weight, (groups, inputs // groups, *weight.dims[1:]))
    # Laid out once, so that each phase only copies whole rows.
    grouped = packed(transpose(grouped, (0, *range(3, grouped.ndim), 1, 2)))

    def make(phases: Sequence[Phase], part: Operand) -> Operand:
        chosen = [(phase.taps[-1], None, -phase.taps.step) for phase in phases]
        pairs = zip(part.dims[2:], phases, strict=True)
        own = [Axis(size, len(phase.taps), 1, phase.steps.step) for size, phase in pairs]
        return convolve(part, slice(grouped, (WHOLE, *chosen, WHOLE, WHOLE)), own, flipped=True)

    return by_phase([with_channels_last(x)], axes, outputs * groups, make)


def _weight_rule(x: Spec, g: Spec, *, kernel: Ints, groups: int, last: bool, **_: Any) -> Spec:
    inputs, outputs = (ordered_shape(y.shape, last)[1] for y in (x, g))
    return Spec((outputs, inputs // groups, *kernel), promote_types(x.dtype, g.dtype))


def _weight_reference(x: Any, g: Any, *, kernel: Ints, **window: Any) -> Any:
    out = np.zeros((g.shape[1], x.shape[1] // window["groups"], *kernel))
    for read, tap, made in _contributions(x.shape[2:], out.shape, **window):
        out[tap] += g[made].T @ x[read]
    return out


@composite(
    dtypes=dtypes.FLOAT,
    stays_whole=True,
    rule=_weight_rule,
    gradient=lambda h, out, x, g, *, kernel, last, **window: (
        conv_transposed(g, h, size=ordered_shape(x.dims, last)[2:], last=last, **window),
        conv(x, h, last=last, **window),
    ),
    samples=[
        Sample((2, 4, 5, 4), (2, 6, 2, 5), kernel=(3, 2), **_PLANE, groups=2),
        Sample((2, 3, 9), (2, 3, 3), kernel=(3,), **_LINE, groups=3),
    ],
    reference=_weight_reference,
)
def conv_weight(
    x: Operand,
    g: Operand,
    *,
    kernel: Ints,
    stride: Ints,
    padding: Padding,
    dilation: Ints,
    groups: int,
    last: bool = False,
) -> Operand:
    """The gradient of `conv` for its weight, given the gradient `g` of its result."""
    x, g = alike(in_order(x, last), in_order(g, last))
    axes = sliding(x.dims[2:], kernel, stride, dilation, padding)
    windows = swap_last_axes(patches(padded_for_matmul(x, axes), axes, groups))
    product = batched_matmul(windows, as_rows(g, groups))
    return as_weight(product, kernel, x.dims[1], g.dims[1], groups)


def as_rows(images: Operand, groups: int) -> Operand:
    """For each group, a matrix with a row for each position and a column for each channel."""
    batch, channels, *sizes = images.dims
    shape = batch * math.prod(sizes), groups, channels // groups
    return transpose(reshape(packed(channels_last(images)), shape), (1, 0, 2))


def as_weight(by_taps: Operand, kernel: Ints, inputs: int, outputs: int, groups: int) -> Operand:
    """The inverse of `by_tap`, for a tensor whose axes may be merged."""
    grouped, rank = (groups, *kernel, inputs // groups, outputs // groups), len(kernel)
    moved = transpose(reshape(by_taps, grouped), (0, rank + 2, rank + 1, *range(1, rank + 1)))
    return reshape(moved, (outputs, inputs // groups, *kernel))
