"""Convolutions of special forms, which the compiler puts in the place of `conv`.

Images have their channels last. Each composition serves the devices that have no template for it.
"""

import functools
import math
from typing import Any

import numpy as np

from ...devices import dtypes, minimal_filtering
from ...devices.errors import invalid_argument
from ...devices.symbolic import ceildiv, exact_quotient
from ..core.samples import Sample
from ..core.sizes import is_known, may_equal
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..linalg.matmul import batched_matmul
from ..math.arithmetic import add
from ..math.conversion import convert
from ..shape.movement import (
    WHOLE,
    assemble,
    channels_first,
    channels_last,
    reshape,
    stack,
    transpose,
)
from .convolution import conv
from .windows import Axis, Ints, Padding, cut, padded, sliding, surround, taps


def _depthwise_rule(x: Spec, filters: Spec, **window: Any) -> Spec:
    (batch, *sizes, channels), (*kernel, count) = x.shape, filters.shape
    if not may_equal(channels, count):
        raise invalid_argument(f"got {count} filters, expected one for each of {channels} channels")
    steps = (axis.steps for axis in sliding(tuple(sizes), tuple(kernel), **window))
    return filters.like((batch, *steps, channels))


def _depthwise_reference(x: Any, filters: Any, **window: Any) -> Any:
    weight = np.moveaxis(filters, -1, 0)[:, None]
    return conv.reference(x, weight, last=True, groups=len(weight), **window)  # type: ignore[misc]


@composite(
    dtypes=(dtypes.float32, dtypes.float64),
    operand_dtypes={"x": (*dtypes.FLOAT, dtypes.int8)},
    stays_whole=True,
    rule=_depthwise_rule,
    samples=[
        Sample((2, 5, 11, 3), (3, 2, 3), stride=(2, 1), padding=((1, 0), (1, 2)), dilation=(1, 2)),
        Sample((2, 9, 19), (3, 19), stride=(3,), padding=((2, 1),), dilation=(2,)),
    ],
    reference=_depthwise_reference,
)
def depthwise_conv(
    x: Operand, filters: Operand, *, stride: Ints, padding: Padding, dilation: Ints
) -> Operand:
    """Filters are [*kernel, channels], and the result has their dtype. It is one fused loop."""
    *kernel, channels = filters.dims
    axes = sliding(x.dims[1:-1], tuple(kernel), stride, dilation, padding)
    seen = map(channels_last, taps(padded(channels_first(x), axes), axes))
    factors = reshape(filters, (math.prod(kernel), channels))
    terms = (convert(y, filters.dtype) * factor for y, factor in zip(seen, factors, strict=True))
    return functools.reduce(add, terms)


def patches(x: Operand, side: int, step: int) -> list[Operand]:
    """For each position in a patch, that element of every patch of an image with channels first."""
    spare = [size - side for size in x.dims[2:]]
    x = surround(x, [(0, 0 if exact_quotient(n, step) is not None else step - 1) for n in spare])
    return list(taps(x, [Axis(size, side, step, 1) for size in x.dims[2:]]))


def as_matrices(grid: list[Operand]) -> Operand:
    """Stack images as matrices, with a row for each patch and a column for each channel."""
    return reshape(stack(*map(channels_last, grid)), (len(grid), -1, grid[0].dims[1]))


def transformed(x: Operand, side: int) -> Operand:
    grid = patches(x, side, side - 2)
    return as_matrices(minimal_filtering.both_ways(minimal_filtering.data, grid, side))


def _winograd_rule(x: Spec, filters: Spec, *, padding: Padding, outputs: int) -> Spec:
    panels, side, other, inputs, width = filters.shape
    is_short = is_known(panels, width) and panels * width < outputs
    if is_short or not (side == other in (4, 6) and may_equal(inputs, x.shape[-1])):
        raise invalid_argument(f"got filters of shape {list(filters.shape)} for {x} and {outputs}")
    steps = (axis.steps for axis in sliding(x.shape[1:3], (3, 3), (1, 1), (1, 1), padding))
    return filters.like((x.shape[0], *steps, outputs))


def _winograd_reference(x: Any, filters: Any, padding: Padding, outputs: int) -> Any:
    side, unit = filters.shape[1], list(np.eye(filters.shape[1]))
    data, back = (np.array(f(unit)) for f in (minimal_filtering.data, minimal_filtering.results))
    rows, columns = (n + sum(pair) - 2 for n, pair in zip(x.shape[1:3], padding, strict=True))
    x = np.pad(x, ((0, 0), *((a, b + side) for a, b in padding), (0, 0)))
    seen = np.lib.stride_tricks.sliding_window_view(x, (side, side), (1, 2))
    seen = seen[:, : rows : side - 2, : columns : side - 2]
    products = np.einsum("nijcab,pabcw->nijpwab", data @ seen @ data.T, filters)
    made = np.einsum("nijpwab->niajbpw", back @ products @ back.T)
    return made.reshape(len(x), -1, made.shape[3] * (side - 2), filters[:, 0, 0, 0].size)[
        :, :rows, :columns, :outputs
    ]


@composite(
    dtypes=(dtypes.float32, dtypes.float64),
    operand_dtypes={"x": dtypes.FLOAT},
    stays_whole=True,
    rule=_winograd_rule,
    samples=[
        Sample((2, 5, 4, 3), (2, 4, 4, 3, 2), padding=((1, 1), (0, 2)), outputs=3),
        Sample((1, 5, 7, 2), (1, 6, 6, 2, 3), padding=((1, 1), (1, 1)), outputs=3),
    ],
    reference=_winograd_reference,
)
def winograd_conv(x: Operand, filters: Operand, *, padding: Padding, outputs: int) -> Operand:
    """A 3x3 convolution with transformed filters, as [panels, side, side, inputs, width]."""
    (panels, side, _, inputs, width), x = filters.dims, surround(channels_first(x), padding)
    step, (batch, _, *sizes) = side - 2, x.dims
    counts = [ceildiv(size - 2, step) for size in sizes]
    matrices = reshape(transpose(filters, (1, 2, 3, 0, 4)), (side * side, inputs, panels * width))
    products = batched_matmul(
        transformed(convert(x, filters.dtype), side), matrices[:, :, :outputs]
    )
    grid = [channels_first(reshape(item, (batch, *counts, outputs))) for item in products]
    parts = minimal_filtering.both_ways(minimal_filtering.results, grid, side)
    spans = [(n, None, step) for n in range(step)]
    indices = tuple((WHOLE, WHOLE, down, along) for down in spans for along in spans)
    whole = assemble(*parts, shape=(batch, outputs, *(step * n for n in counts)), indices=indices)
    return channels_last(cut(whole, [(0, size - 2, None) for size in sizes]))
