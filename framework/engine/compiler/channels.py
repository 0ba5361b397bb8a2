"""Keeps the channels last in memory from one convolution to the next.

A convolution's result is a `channels_first` view. Each rule here applies an op to what lies under
such a view instead, so the view moves down the graph until the next convolution undoes it.
"""

import math
from collections.abc import Callable
from typing import Any

from paddle import ops

from ..graph.nodes import Call, Var


def _last(items: tuple[Any, ...]) -> tuple[Any, ...]:
    return (items[0], *items[2:], items[1])


def _keeps_axes(index: tuple[Any, ...]) -> bool:
    return all(type(item) is tuple for item in index)


def is_reordered(view: Var) -> bool:
    """Whether the position of the channels makes any difference in memory."""
    _, channels, *sizes = view.spec.shape
    return channels > 1 and math.prod(sizes) > 1


def is_convolution_of_channels_first(call: Call) -> bool:
    return call.op in (ops.conv, ops.conv_transposed, ops.conv_weight) and not call.attrs["last"]


class Channels:
    def __init__(self, apply: Callable[..., Var]) -> None:
        """`apply(op, *vars, **attrs)` adds a call to the graph."""
        self._apply = apply
        #: For each `channels_first` view, what it is a view of.
        self.under: dict[Var, Var] = {}

    def _moved(self, var: Var, rank: int) -> Var:
        shape = var.spec.shape
        if not shape:
            return var
        if len(shape) < rank:
            var = self._apply(ops.reshape, var, shape=(1,) * (rank - len(shape)) + shape)
        return self._apply(ops.channels_last, var)

    def convolve(self, call: Call, inputs: tuple[Any, ...]) -> Var:
        """A convolution that the device has a kernel for, on channels that are last."""
        op, attrs, (x, other, *bias) = call.op, call.attrs | {"last": True}, inputs
        x = self._apply(ops.channels_last, x)
        if op is ops.conv_weight:
            return self._apply(op, x, self._apply(ops.channels_last, other), **attrs)
        result = self._apply(op, x, other, None, **attrs)
        if bias[0]:  # apart from the kernel, so that it is fused with what follows
            result = self._apply(ops.add, result, bias[0])
        return self._apply(ops.channels_first, result)

    def rewrite(self, call: Call, inputs: tuple[Any, ...]) -> Var | None:
        """The result of a call that has such a view among its operands, or None for no change."""
        op, attrs, shape = call.op, call.attrs, call.outputs[0].shape
        viewed = [var.spec.shape for var in inputs if var in self.under]
        if op is ops.channels_last:
            return self.under[inputs[0]]
        if call.returns_tuple or None in inputs or not math.prod(shape):
            return None
        rank = len(viewed[0])
        if op.reduces and op.is_built_in:
            axes = tuple(sorted(_last(tuple(range(rank))).index(n) for n in attrs["axis"]))
            kept = self._apply(op, self.under[inputs[0]], axis=axes, keepdim=True)
            return self._apply(ops.reshape, self._apply(ops.channels_first, kept), shape=shape)
        if op is ops.reshape and len(shape) > 2 and shape[:2] == viewed[0][:2]:
            changes: dict[str, Any] = {"shape": _last(shape)}
        elif len(shape) != rank:
            return None
        elif (op.elementwise or op is ops.afresh) and op.is_built_in and shape in viewed:
            changes = {}
        elif op in (ops.slice, ops.set_slice) and _keeps_axes(attrs["index"]):
            changes = {"index": _last(attrs["index"])}
        elif op is ops.assemble and all(map(_keeps_axes, attrs["indices"])):
            changes = {"shape": _last(shape), "indices": tuple(map(_last, attrs["indices"]))}
        elif op is ops.concat:
            changes = {"axis": _last(tuple(range(rank))).index(attrs["axis"])}
        else:
            return None
        moved = [self._moved(var, rank) for var in inputs]
        return self._apply(ops.channels_first, self._apply(op, *moved, **attrs | changes))
