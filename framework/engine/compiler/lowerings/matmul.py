"""Matrix products. With a view of sliding windows as its left operand, one is a convolution."""

import itertools
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices import DType
from paddle.devices.backend import Region
from paddle.devices.dtypes import float32, int8
from paddle.devices.layout import Layout, is_one, section
from paddle.devices.symbolic import hint_of, surely_equal

from ...graph.nodes import Node
from ..steps import Access
from .table import LOWERINGS, OVERRIDING, Lowering


def _overlap(axes: Sequence[tuple[int, int]]) -> bool:
    """Whether an axis, given as its size and stride, reaches past one step of a coarser one."""
    ordered = sorted((x for x in axes if not is_one(x[0])), key=lambda x: hint_of((x[1], x[0])))
    return any(n * fine > coarse for (n, fine), (_, coarse) in itertools.pairwise(ordered))


def _implicit_gemm_operand(lowering: Lowering, x: Region, dtype: DType) -> Region | None:
    """A reshaped operand, such as the windows of a convolution, where it lay before that."""
    source = lowering.regions.copied.get(x.buffer)
    if not source or not surely_equal(x.layout.offset, 0) or not lowering.backend.follows_runs:
        return None
    axes = list(zip(x.layout.shape, x.layout.strides, strict=True))
    runs: Any = tuple(section(source.layout.runs, *axis) for axis in axes)
    whole = lowering.regions[source.buffer]  # type: ignore[index]
    if None in runs or any(len(each) > 1 for each in runs[:-2]) or Access.of(whole).is_constant:
        return None
    if _overlap(axes):  # a step along both could carry over into the source's next run
        return None
    if source.dtype is not dtype:
        if not whole.layout.is_dense:
            return None
        whole = lowering.converted(whole, dtype)
    strides = tuple(each[-1][1] if each else 0 for each in runs)
    if 1 not in map(abs, strides[-2:]):  # each element would be fetched alone, again and again
        return None
    layout = Layout(x.layout.shape, strides, source.layout.offset)
    has_strides = all(len(each) <= 1 for each in runs)
    return Region(whole.buffer, dtype, layout, runs=() if has_strides else runs)


def _readable(lowering: Lowering, position: int, x: Region, dtype: DType) -> Region:
    x = lowering.in_memory(x, dtype)
    layout = lowering.backend.rearranged(position, x)
    return lowering.converted(x, dtype, layout) if layout else x


@OVERRIDING.register(ops.batched_matmul)
def _matmul(lowering: Lowering, _node: Node, result: Region, a: Region, b: Region) -> bool:
    backend = lowering.backend
    if not (found := backend.matmul_dtypes(a.layout.shape, b.layout.shape, result.dtype)):
        return False
    dtype, accumulator = found
    in_place = _implicit_gemm_operand(lowering, a, dtype)
    if in_place and backend.rearranged(0, in_place):  # widening costs less than copying
        in_place = _implicit_gemm_operand(lowering, a, dtype := accumulator)
    a = in_place or _readable(lowering, 0, a, dtype)
    is_widened = b.dtype is not dtype and not Access.of(b).is_constant and backend.widens(a, b)
    operands = a, b if is_widened and b.dtype.is_half else _readable(lowering, 1, b, dtype)
    lowering.launch(backend.matmul(*operands), operands, result, accumulator)
    return True


@LOWERINGS.register(ops.panel_matmul)
def _panel_matmul(lowering: Lowering, _node: Node, result: Region, a: Region, b: Region) -> bool:
    backend, (*batch, _, words, width, terms) = lowering.backend, b.layout.shape
    right = (*batch, words * terms, result.layout.shape[-1])
    if backend.panels(a.layout.shape, right, b.dtype) != (a.dtype, b.dtype, width, terms):
        return False
    in_place = _implicit_gemm_operand(lowering, a, a.dtype)
    if not in_place or backend.rearranged(0, in_place):
        in_place = _readable(lowering, 0, a, a.dtype)
    operands = in_place, lowering.dense(b, b.dtype)
    lowering.launch(backend.matmul(*operands), operands, result, result.dtype)
    return True


@LOWERINGS.register(ops.weight_only_matmul)
def _quantized(lowering: Lowering, node: Node, result: Region, x: Region, *stored: Region) -> bool:
    template: Any = lowering.backend.quantized_matmul(node.call.attrs["bits"])
    weight, scales = (lowering.dense(*each) for each in zip(stored, (int8, float32), strict=True))
    lowering.launch(
        template, (lowering.with_adjacent_elements(x, float32), weight, scales), result, float32
    )
    return True
