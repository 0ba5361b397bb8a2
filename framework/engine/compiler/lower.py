"""Turns each op into loops that can be fused, into a generated kernel, or into a kernel call."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any

from paddle import ops
from paddle.devices import Device, DType, dtypes
from paddle.devices.backend import Backend, Region
from paddle.devices.ir.expr import Expr
from paddle.devices.layout import Layout, collapse
from paddle.ops import Spec
from paddle.ops.shape import concat_indices

from ..graph.nodes import Node, Var
from .kernels import is_fusable, on_elements
from .regions import Regions
from .steps import Access, GeneratedStep, KernelStep, Loop, Reduction, Step

#: The longest row that one task reduces whole. It stays in cache, and its sum stays accurate.
ROW_LIMIT = 1 << 14
TILE = 1 << 12


def _buffer(size: int, dtype: DType) -> Access:
    return Access(Var(Spec((size,), dtype)), dtype, collapse([(size, 1)]))


def _same(x: Expr) -> Expr:
    return x


def _copy(size: int, source: Access, target: Access, **flags: Any) -> Loop:
    return Loop(size, [source], target, _same, **flags)


def lower(regions: Regions, device: Device, backend: Backend | None) -> Iterator[Loop | Step]:
    for node in regions.work:
        specs = [var.spec for var in node.inputs + node.outputs if var]
        is_plain = (
            backend is None
            or node.call.op.stateful
            or node.outputs[0].spec.weak
            or not all(spec.size and backend.supports(spec.dtype) for spec in specs)
        )
        lowered = None if is_plain or not backend else _lower(node, regions, device, backend)
        yield from lowered or [
            KernelStep(node, (regions[var].buffer for var in node.inputs if var))
        ]


def _lower(node: Node, regions: Regions, device: Device, backend: Backend) -> list[Any] | None:
    call, op = node.call, node.call.op
    inputs, output = [regions[var] for var in node.inputs if var], regions[node.outputs[0]]
    shape, size, target = output.layout.shape, node.outputs[0].spec.size, Access.of(output)

    def spread(region: Region, layout: Layout) -> Access:
        return Access.of(region._replace(layout=region.layout.broadcast_to(layout.shape)))

    def fill(region: Region, index: tuple[Any, ...], **flags: Any) -> Loop:
        part = output.layout.slice(index)
        access = Access.of(output._replace(layout=part))
        return _copy(math.prod(part.shape), spread(region, part), access, is_partial=True, **flags)

    if dtype := backend.operand_dtype(op.name, [x.layout.shape for x in inputs], output.dtype):
        return _generate(op.name, inputs, output, dtype, backend)
    if op.name in device.overrides:
        return None
    if op.elementwise and is_fusable(call):
        accesses = [spread(region, output.layout) for region in inputs]
        return [Loop(size, accesses, target, functools.partial(on_elements, call))]
    if op.reduces and op.is_built_in and call.handed[0]:
        return _reduce(inputs[0], call.attrs["axis"], op.reduces, call.handed[0], target, backend)
    if op is ops.iota:
        return [_copy(size, Access(None, dtypes.int64, Layout.dense(shape).runs), target)]
    if op is ops.concat:
        indices = concat_indices([x.layout.shape for x in inputs], call.attrs["axis"])
        return list(map(fill, inputs, indices))
    if op is ops.set_slice:
        rest = _copy(size, Access.of(inputs[0]), target, is_partial=True)
        patch = fill(inputs[1], call.attrs["index"], overwrites=True)
        return [rest, patch] if patch.size else [rest]
    return None


def _generate(
    op: str, inputs: list[Region], output: Region, dtype: DType, backend: Backend
) -> list[Any]:
    """A generated kernel, between the loops that convert what it cannot read or write."""
    steps: list[Any] = []

    def stand_in(region: Region) -> Region:
        shape = region.layout.shape
        return Region(Var(Spec(shape, dtype)), dtype, Layout.dense(shape))

    def convert(source: Region, target: Region) -> Region:
        steps.append(_copy(math.prod(source.layout.shape), Access.of(source), Access.of(target)))
        return target

    def is_ready(x: Region) -> bool:
        return x.dtype is dtype and not Access.of(x).is_constant and backend.can_read(op, x.layout)

    operands = [x if is_ready(x) else convert(x, stand_in(x)) for x in inputs]
    result = output if output.dtype is dtype else stand_in(output)
    steps.append(GeneratedStep(op, operands, result))
    if result is not output:
        convert(result, output)
    return steps


def _in_memory_order(
    layout: Layout, axes: tuple[int, ...]
) -> tuple[Layout, list[tuple[int, bool]]]:
    """The layout to walk, with each axis's size and whether it is reduced.

    Reduced axes may move, to follow memory, as long as the others stay in the result's order.
    """
    long = [n for n, size in enumerate(layout.shape) if size > 1]
    order = sorted(long, key=lambda n: -abs(layout.strides[n]))
    kept = [n for n in order if n not in axes]
    order = order if kept == sorted(kept) and all(layout.strides[n] for n in long) else long
    return layout.transpose(tuple(order)), [(layout.shape[n], n in axes) for n in order]


def _trailing(dims: list[tuple[int, bool]]) -> list[int]:
    """Remove the last axes, as many as are all reduced or all kept, and give their sizes."""
    sizes, reduced = [], dims[-1][1]
    while dims and dims[-1][1] == reduced:
        sizes.append(dims.pop()[0])
    return sizes


def _across(dims: list[tuple[int, bool]]) -> dict[str, int]:
    """Reduce the last axes. Long ones go in stages, starting with rows that others may share."""
    products = list(itertools.accumulate(_trailing(dims), int.__mul__))
    total = columns = tile = products[-1]
    if total > ROW_LIMIT:
        columns = next((n for n in products if 64 <= n <= ROW_LIMIT), total)
        tile = columns if columns <= ROW_LIMIT else TILE
    dims.append((total // columns * -(-columns // tile), True))
    return {"columns": columns, "tile": tile}


def _down(dims: list[tuple[int, bool]], size: int, backend: Backend) -> dict[str, int]:
    """Reduce the axes before the last ones, in blocks that threads can share."""
    columns, segment = math.prod(_trailing(dims)), math.prod(_trailing(dims))
    block = -(-segment // -(-segment // backend.block_rows(segment, size)))
    dims += [(-(-segment // block), True), (columns, False)]
    return {"columns": columns, "block": block, "segment": segment}


def _reduce(
    region: Region,
    axes: tuple[int, ...],
    combine: str,
    dtype: DType,
    target: Access,
    backend: Backend,
) -> list[Loop]:
    layout, dims = _in_memory_order(region.layout, axes)
    source, size = Access.of(region._replace(layout=layout)), math.prod(layout.shape)
    loops = []
    while any(reduced for _, reduced in dims):
        reduction = Reduction(
            combine, dtype.numpy, **_across(dims) if dims[-1][1] else _down(dims, size, backend)
        )
        if any(
            steps % reduction.columns for steps in source.breaks()
        ):  # a row must have one stride
            loops.append(_copy(size, source, source := _buffer(size, source.dtype)))
        dims = [dim for dim in dims if dim[0] > 1]
        left = math.prod(length for length, _ in dims)
        is_last = not any(reduced for _, reduced in dims) and dtype is target.dtype
        result = target if is_last else _buffer(left, dtype)
        loops.append(Loop(size, [source], result, _same, reduction, not reduction.completes_rows))
        source, size = result, left
    return loops if source is target else [*loops, _copy(size, source, target)]
