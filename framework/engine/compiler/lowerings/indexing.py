"""Ops that read or write at indices. Those are checked first, and no step trusts the check."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.backend import Region
from paddle.devices.layout import Layout
from paddle.devices.tile import xp
from paddle.devices.tile.expr import Expr
from paddle.ops import Spec
from paddle.ops.core.sizes import broadcast_shapes

from ...graph.nodes import Node, Var
from ...graph.recorder import resolve
from ..steps import Access, KernelStep, Loop, TemplateStep
from .table import LOWERINGS, Lowering, fresh, spread


def _number(value: int) -> Access:
    return Access(Var(Spec((), dtypes.int64), value), dtypes.int64, ())


def _distance(*values: Expr) -> Expr:
    """From an index, a size and a stride for each axis. A bad index is kept within its axis."""
    terms = []
    for index, size, stride in zip(values[::3], values[1::3], values[2::3], strict=True):
        index = index.astype(xp.int64)
        terms.append(xp.clip(xp.where(index < 0, index + size, index), 0, size - 1) * stride)
    return functools.reduce(xp.add, terms)


def _check(lowering: Lowering, node: Node, var: Var, size: int) -> None:
    buffer = lowering.regions[var].buffer
    if (var, size) in lowering.checked or (
        buffer in lowering.counts and lowering.counts[buffer] <= size
    ):
        return
    lowering.checked.add((var, size))
    call = resolve(ops.index_check, (var.spec,), {"size": size, "user": node.call.op.name})
    check = Node(call, (var,), (Var(call.outputs[0]),), origin=node.origin)
    lowering.steps.append(KernelStep(check, [buffer]))


def _located(
    lowering: Lowering, node: Node, first: int, among: Layout, shape: Sequence[int], rest: int
) -> list[Access]:
    """The inputs of `_distance`, from the operands that start at `first`. The indices do not have
    the loop's last `rest` axes."""
    accesses = []
    indices: Any = node.inputs[first:]
    for var, size, stride in zip(indices, among.shape, among.strides, strict=True):
        _check(lowering, node, var, size)
        index = lowering.regions[var]
        own = index.layout
        layout = Layout(own.shape + (1,) * rest, own.strides + (0,) * rest, own.offset)
        accesses += [Access.of(spread(index._replace(layout=layout), tuple(shape)))]
        accesses += [_number(size), _number(stride)]
    return accesses


def _picked(pick: Any, *values: Expr) -> Expr:
    return pick(_distance(*values))


@LOWERINGS.register(ops.gather)
def _gather(lowering: Lowering, node: Node, result: Region, x: Region, *indices: Region) -> bool:
    x = lowering.in_memory(x, x.dtype)
    (sizes, strides, offset), shape = x.layout, result.layout.shape
    first = node.call.attrs["axis"]
    last = first + len(indices)
    rest = len(sizes) - last
    walk = Layout(
        shape, strides[:first] + (0,) * (len(shape) - first - rest) + strides[last:], offset
    )
    inputs = [Access.of(x._replace(layout=walk))._replace(is_indirect=True)]
    inputs += _located(
        lowering, node, 1, Layout(sizes[first:last], strides[first:last]), shape, rest
    )
    lowering.steps.append(Loop(math.prod(shape), inputs, Access.of(result), _picked))
    return True


@LOWERINGS.register(ops.scatter)
def _scatter(
    lowering: Lowering, node: Node, result: Region, x: Region, value: Region, *indices: Region
) -> bool:
    """The template gets the numbers of rows, a matrix of values and the result as a matrix."""
    adds, whole = node.call.attrs["accumulate"], result.layout.shape
    if not (template := lowering.backend.scatter(adds)):
        return False
    dtype = result.dtype.widened if adds else result.dtype
    points = broadcast_shapes(*(index.layout.shape for index in indices))
    indexed, rest = whole[: len(indices)], whole[len(indices) :]
    rows, count, columns = fresh(points, dtypes.int64), math.prod(points), math.prod(rest)
    inputs = _located(lowering, node, 2, Layout.dense(indexed), points, 0)
    lowering.steps.append(Loop(count, inputs, Access.of(rows), _distance))
    value = lowering.dense(spread(value, points + rest), dtype)
    value = value._replace(layout=Layout((count, columns), (columns, 1), value.layout.offset))
    made = lowering.copy(
        x, result if result.dtype is dtype else fresh(whole, dtype), is_partial=True
    )
    matrix = made._replace(layout=Layout.dense((math.prod(indexed), columns)))
    lowering.steps.append(TemplateStep(template, [rows, value], matrix, overwrites=True))
    if made is not result:
        lowering.copy(made, result)
    return True
