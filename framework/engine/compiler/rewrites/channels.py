"""Keeps the channels last in memory from one convolution to the next.

A convolution's result is a `channels_first` view. Each rule here applies an op to what lies under
such a view instead, so the view moves down the graph until the next convolution undoes it.

    channels_last(relu(channels_first(x)))      relu(x)
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from paddle import ops
from paddle.ops import Op

from ...graph.nodes import Call, Node, Var
from ..kernels import has_override
from .table import REWRITES

if TYPE_CHECKING:
    from ..simplify import Simplifier

Shape = tuple[int, ...]


def _last(items: Sequence[Any]) -> tuple[Any, ...]:
    return (items[0], *items[2:], items[1])


def _moved_axis(axis: int, rank: int) -> int:
    return _last(range(rank)).index(axis)


def _under(graph: Simplifier, view: Var | None) -> Var | None:
    """What a value is a `channels_first` view of, if that makes any difference in memory."""
    if not (view and (under := graph.operand_of(ops.channels_first, view))):
        return None
    _, channels, *sizes = view.spec.shape
    return under if channels > 1 and math.prod(sizes) > 1 else None


def _moved(graph: Simplifier, var: Var, rank: int) -> Var:
    shape = var.spec.shape
    if not shape:
        return var
    if len(shape) < rank:
        var = graph.apply(ops.reshape, var, shape=(1,) * (rank - len(shape)) + shape)
    return graph.apply(ops.channels_last, var)


def images(nodes: Sequence[Node]) -> set[Var]:
    """Guess which values of a graph that is not yet simplified will have their channels last."""
    found: set[Any] = set()
    for node in nodes:
        is_source = node.call.op in (ops.conv, ops.conv_transposed) and not node.call.attrs["last"]
        ranks = {x.spec.ndim for x in node.inputs if x and (is_source or x in found)}
        found.update(x for x in node.outputs if x.spec.ndim in ranks and x.spec.ndim > 2)
    return found


@REWRITES.register(ops.channels_last)
def _undone(graph: Simplifier, _call: Call, x: Var) -> Var | None:
    return _under(graph, x)


@REWRITES.register(ops.conv, ops.conv_transposed, ops.conv_weight)
def _convolved_last(graph: Simplifier, call: Call, x: Var, other: Var, *bias: Any) -> Var | None:
    """For a convolution that the device has a kernel for. The others put their channels last."""
    if call.attrs["last"] or not (graph.is_whole and has_override(call, graph.device)):
        return None
    op, attrs, x = call.op, call.attrs | {"last": True}, graph.apply(ops.channels_last, x)
    if not bias:  # the gradient of a weight, from two images
        return graph.apply(op, x, graph.apply(ops.channels_last, other), **attrs)
    result = graph.apply(op, x, other, None, **attrs)
    if bias[0]:  # apart from the kernel, so that it is fused with what follows
        result = graph.apply(ops.add, result, bias[0])
    return graph.apply(ops.channels_first, result)


@REWRITES.register(lambda op: op.is_built_in and op.reduces)
def _reduced_last(graph: Simplifier, call: Call, x: Var) -> Var | None:
    if not ((under := _under(graph, x)) and call.outputs[0].size):
        return None
    axes = tuple(sorted(_moved_axis(n, x.spec.ndim) for n in call.attrs["axis"]))
    kept = graph.apply(ops.channels_first, graph.apply(call.op, under, axis=axes, keepdim=True))
    return graph.apply(ops.reshape, kept, shape=call.outputs[0].shape)


def _passes(*which: Op | Callable[[Op], Any]) -> Callable[[Callable[..., Any]], None]:
    """Register how a call's attributes change if its channels are last. The function gets the
    result's shape, the shapes of the operands that are such views, and the attributes."""

    def register(changes_of: Callable[..., dict[str, Any] | None]) -> None:
        @REWRITES.register(*which)
        def rewrite(graph: Simplifier, call: Call, *operands: Var) -> Var | None:
            viewed = [x.spec.shape for x in operands if _under(graph, x)]
            if not viewed or call.returns_tuple or None in operands or not call.outputs[0].size:
                return None
            if (changes := changes_of(call.outputs[0].shape, viewed, **call.attrs)) is None:
                return None
            moved = [_moved(graph, x, len(viewed[0])) for x in operands]
            result = graph.apply(call.op, *moved, **call.attrs | changes)
            return graph.apply(ops.channels_first, result)

    return register


def _keeps_axes(index: tuple[Any, ...], result: Shape, viewed: Sequence[Shape]) -> bool:
    return len(result) == len(viewed[0]) and all(type(item) is tuple for item in index)


@_passes(ops.afresh, lambda op: op.is_built_in and op.kernel and op.elementwise)
def _elementwise(result: Shape, viewed: Sequence[Shape], /, **_: Any) -> Any:
    return {} if len(result) == len(viewed[0]) and result in viewed else None


@_passes(ops.reshape)
def _reshape(result: Shape, viewed: Sequence[Shape], **_: Any) -> Any:
    return {"shape": _last(result)} if len(result) > 2 and result[:2] == viewed[0][:2] else None


@_passes(ops.slice, ops.set_slice)
def _slice(result: Shape, viewed: Sequence[Shape], *, index: Any) -> Any:
    return {"index": _last(index)} if _keeps_axes(index, result, viewed) else None


@_passes(ops.assemble)
def _assemble(result: Shape, viewed: Sequence[Shape], *, indices: Any, **_: Any) -> Any:
    fits = all(_keeps_axes(index, result, viewed) for index in indices)
    return {"shape": _last(result), "indices": tuple(map(_last, indices))} if fits else None


@_passes(ops.concat)
def _concat(result: Shape, _viewed: Sequence[Shape], *, axis: int) -> Any:
    return {"axis": _moved_axis(axis, len(result))}
