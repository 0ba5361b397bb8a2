"""Lays the right operand of a matmul out as its template reads it, which for a frozen weight is
done once; and gives the operands the dtypes that the processor multiplies.

x @ w, of [M, K] and [K, 128]      panel_matmul(x, p), where p is w as [2, K, 64, 1]
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from paddle import ops
from paddle.devices import DType, dtypes
from paddle.devices.backend import Panels
from paddle.devices.symbolic import ceildiv, hint_of
from paddle.ops import Spec

from ...graph.nodes import Call, Node, Var
from .table import REWRITES

if TYPE_CHECKING:
    from ..simplify import Simplifier


def _moves(node: Node) -> bool:
    """Whether a node only moves elements, and leaves few of them out."""
    op, (source, *_) = node.call.op, node.call.specs or [None]
    if op.is_built_in and op.view and source:
        return hint_of(source.size) <= 4 * hint_of(node.outputs[0].spec.size)
    return op in (ops.assemble, ops.concat)


def _before_moving(graph: Simplifier, x: Var, change: Callable[[Var], Var]) -> Var:
    """Change each element where it is made, before it is viewed, joined or padded. So a
    convolution's windows are still read in place."""
    node = graph.maker_of(x)
    if not (node and _moves(node)):
        return change(x)
    operands = (part and _before_moving(graph, part, change) for part in node.inputs)
    return graph.apply(node.call.op, *operands, **node.call.attrs)


def _cast(graph: Simplifier, x: Var, dtype: DType) -> Var:
    return _before_moving(graph, x, functools.partial(graph.apply, ops.cast, dtype=dtype))


def _lengthened(graph: Simplifier, x: Var, axis: int, length: int) -> Var:
    """With zeros at the end of an axis."""
    shape = list(x.spec.shape)
    shape[axis] = length - shape[axis]
    if not shape[axis]:
        return x
    zeros = graph.constant(Spec(tuple(shape), x.spec.dtype), 0)
    return graph.apply(ops.concat, x, zeros, axis=axis)


def _in_panels(graph: Simplifier, x: Var, y: Var, panels: Panels) -> Var:
    (*batch, k, n), (_, _, width, terms) = y.spec.shape, panels
    words, count, rank = ceildiv(k, terms), ceildiv(n, width), len(batch)
    y = _lengthened(graph, _lengthened(graph, y, -1, count * width), -2, words * terms)
    y = graph.apply(ops.reshape, y, shape=(*batch, words, terms, count, width))
    y = graph.apply(ops.transpose, y, perm=(*range(rank), rank + 2, rank, rank + 3, rank + 1))
    y = graph.apply(ops.packed, graph.apply(ops.cast, y, dtype=panels.right))
    x = _lengthened(graph, _cast(graph, x, panels.left), -1, words * terms)
    return graph.apply(ops.panel_matmul, x, y, columns=n)


def _panels_for(graph: Simplifier, x: Var, y: Var, dtype: DType) -> Panels | None:
    backend = graph.device.backend()
    if not (backend and x.spec.size and y.spec.size):
        return None
    return backend.panels(x.spec.shape, y.spec.shape, dtype)


@REWRITES.register(ops.batched_matmul)
def _packed_once(graph: Simplifier, call: Call, x: Var, y: Var) -> Var | None:
    dtype = y.spec.dtype
    if y not in graph.frozen or x in graph.frozen or x.spec.dtype is not dtype or dtype.kind != "f":
        return None
    rounded = graph.rounds and dtype is dtypes.float32 and _panels_for(graph, x, y, dtypes.bfloat16)
    if not (
        panels := rounded if rounded and rounded.terms > 1 else _panels_for(graph, x, y, dtype)
    ):
        return None
    return graph.apply(ops.cast, _in_panels(graph, x, y, panels), dtype=call.outputs[0].dtype)


@REWRITES.register(ops.wide_matmul)
def _of_bytes(graph: Simplifier, _call: Call, x: Var, y: Var) -> Var | None:
    """A processor that multiplies unsigned bytes by signed ones gets x + 128, and each sum loses
    128 times that of its column."""
    if not (panels := y.spec.dtype is dtypes.int8 and _panels_for(graph, x, y, dtypes.int8)):
        return None
    if not (x.spec.dtype is dtypes.int8 and panels.left is dtypes.uint8):
        return _in_panels(graph, x, y, panels)
    apply, half = graph.apply, graph.constant(Spec((), dtypes.uint8), 128)
    x = _before_moving(graph, x, lambda z: apply(ops.add, apply(ops.cast, z, dtype="uint8"), half))
    totals = apply(ops.sum, y, axis=(y.spec.ndim - 2,), keepdim=True)
    excess = apply(ops.multiply, apply(ops.cast, totals, dtype="int32"), half)
    return apply(ops.subtract, _in_panels(graph, x, y, panels), excess)


@REWRITES.register(ops.weight_only_matmul)
def _kept_whole(graph: Simplifier, call: Call, x: Var, weight: Var, scale: Var) -> Var | None:
    """The template reads a stored weight as it lies."""
    backend = graph.device.backend()
    if not (
        backend
        and x.spec.size
        and weight.spec.size
        and backend.quantized_matmul(call.attrs["bits"])
    ):
        return None
    if x.spec.dtype is scale.spec.dtype is dtypes.float32:
        return graph.keep(call, (x, weight, scale))[0]
    x, scale = (graph.apply(ops.cast, y, dtype=dtypes.float32) for y in (x, scale))
    product = graph.apply(call.op, x, weight, scale, **call.attrs)
    return graph.apply(ops.cast, product, dtype=call.outputs[0].dtype)


@REWRITES.register(ops.add)
def _rounded_skip(graph: Simplifier, call: Call, x: Var, y: Var) -> Var | None:
    """A skip connection adds the image that its first layer read, so only that one is stored."""
    (spec,) = call.outputs
    if not (
        graph.rounds
        and x.spec is y.spec is spec
        and spec.dtype is dtypes.float32
        and spec.ndim == 4
    ):
        return None
    for skip, other in (x, y), (y, x):
        if rounded := graph.made(ops.cast, _source(graph, skip), dtype=dtypes.bfloat16):
            return graph.apply(ops.add, graph.apply(ops.reshape, rounded, shape=spec.shape), other)
    return None


def _source(graph: Simplifier, x: Var) -> Var:
    """What a value is a reshape of."""
    while source := graph.operand_of(ops.reshape, x):
        x = source
    return x
