"""Convolutions that have been kept whole."""

import functools
from typing import Any

from paddle import ops
from paddle.devices.backend import Region
from paddle.ops.nn.windows import sliding
from paddle.ops.shape.movement import WHOLE

from .table import LOWERINGS, Lowering

_FLIPPED = WHOLE, WHOLE, (None, None, -1), (None, None, -1)


def _with_rows(x: Region, axis: int, rank: int) -> Region:
    """A line as an image of one row."""
    shape = x.layout.shape
    layout: Any = x.layout if rank == 2 else x.layout.reshape((*shape[:axis], 1, *shape[axis:]))
    return x._replace(layout=layout)


@LOWERINGS.register(ops.depthwise_conv)
def _depthwise(lowering: Lowering, node: Any, result: Region, x: Region, filters: Region) -> bool:
    axes = sliding(x.layout.shape[1:-1], filters.layout.shape[:-1], **node.call.attrs)
    down, along = [(1, 1, 1, 0, 0), *(axis[1:] for axis in axes)][-2:]
    x = _with_rows(lowering.with_adjacent_elements(x, x.dtype), 1, len(axes))
    template: Any = lowering.backend.depthwise(result.dtype)
    template = template._replace(launch=functools.partial(template.launch, down, along))
    inputs = x, lowering.dense(filters, result.dtype)
    lowering.launch(template, inputs, _with_rows(result, 1, len(axes)), result.dtype)
    return True


@LOWERINGS.register(ops.winograd_conv)
def _winograd(lowering: Lowering, node: Any, result: Region, x: Region, filters: Region) -> bool:
    dtype, corner = result.dtype, tuple(before for before, _ in node.call.attrs["padding"])
    template: Any = lowering.backend.winograd(filters.layout.shape[-1], dtype)
    template = template._replace(launch=functools.partial(template.launch, corner))
    inputs = lowering.with_adjacent_elements(x, x.dtype), lowering.dense(filters, dtype)
    lowering.launch(template, inputs, result, dtype)
    return True


@LOWERINGS.register(ops.conv, ops.conv_transposed, ops.conv_weight)
def _planes(
    lowering: Lowering, node: Any, result: Region, x: Region, other: Region, *_: Any
) -> bool:
    """Only depthwise ones are kept whole."""
    op, attrs, dtype = node.call.op, node.call.attrs, result.dtype
    if not (template := lowering.backend.planes(dtype)):
        return False
    makes_filters = op is ops.conv_weight
    kernel = (result if makes_filters else other).layout.shape[2:]
    axes = list(zip(kernel, attrs["stride"], attrs["dilation"], attrs["padding"], strict=True))
    slides = [(k, stride, dilation, 1) for k, stride, dilation, _ in axes]
    corner = [before for *_, (before, _) in axes]
    if op is ops.conv_transposed:
        slides = [(k, 1, dilation, stride) for k, stride, dilation, _ in axes]
        corner = [(k - 1) * dilation - before for k, _, dilation, (before, _) in axes]
        other = other._replace(layout=other.layout.slice(_FLIPPED))
    launch = functools.partial(template.launch, slides, corner, makes_filters)
    stored, made = (dtype, dtype.widened)[:: 1 if makes_filters else -1]
    inputs = lowering.with_adjacent_elements(x, dtype), lowering.dense(other, stored)
    lowering.launch(template._replace(launch=launch), inputs, result, made)
    return True
