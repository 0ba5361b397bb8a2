"""Ops that only put elements in their places."""

import math
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.backend import Region
from paddle.devices.layout import Layout
from paddle.devices.symbolic import hint_of
from paddle.ops.shape.movement import concat_indices

from ...graph.nodes import Node
from ..steps import Access, copy_loop
from .table import LOWERINGS, Lowering, spread


@LOWERINGS.register(ops.copy)
def _copy(lowering: Lowering, _node: Node, result: Region, x: Region) -> bool:
    lowering.copy(x, result)
    return True


@LOWERINGS.register(ops.iota)
def _iota(lowering: Lowering, node: Node, result: Region) -> bool:
    size, target = node.outputs[0].spec.size, Access.of(result)
    lowering.counts[result.buffer] = size
    lowering.steps.append(copy_loop(size, Access(None, dtypes.int64, target.runs), target))
    return True


def _fill(lowering: Lowering, part: Region, whole: Region, index: Any, overwrites: bool) -> None:
    target = whole._replace(layout=whole.layout.slice(index))
    lowering.copy(spread(part, target.layout.shape), target, is_partial=True, overwrites=overwrites)


@LOWERINGS.register(ops.set_slice)
def _set_slice(lowering: Lowering, node: Node, result: Region, x: Region, part: Region) -> bool:
    lowering.copy(x, result, is_partial=True)
    _fill(lowering, part, result, node.call.attrs["index"], overwrites=True)
    return True


@LOWERINGS.register(ops.concat, ops.assemble)
def _assemble(lowering: Lowering, node: Node, whole: Region, *parts: Region) -> bool:
    """Where one number fills slices that have gaps, it is quicker to write it everywhere."""
    attrs, shapes = node.call.attrs, [x.layout.shape for x in parts]
    indices = attrs.get("indices") or concat_indices(shapes, attrs["axis"])
    runs = hint_of([whole.layout.slice(index).runs for index in indices])
    gapped = [x for x, r in zip(parts, runs, strict=True) if r and (r[-1][0] < 8 or r[-1][1] > 1)]
    ground = next((x for x in gapped if Access.of(x).is_constant), None)
    size, *sizes = map(math.prod, hint_of([whole.layout.shape, *shapes]))
    if ground and size > 2 * sum(sizes):
        flat = ground._replace(layout=Layout((), ()))
        lowering.copy(spread(flat, whole.layout.shape), whole, is_partial=True)
    else:
        ground = None
    for part, index in zip(parts, indices, strict=True):
        if not ground or part.buffer is not ground.buffer:
            _fill(lowering, part, whole, index, overwrites=bool(ground))
    return True
