"""Rewrites that need no work, or less, and give the same bits on every device."""

from __future__ import annotations

from typing import TYPE_CHECKING

from paddle import ops
from paddle.devices.device import QUIET
from paddle.devices.dtypes import float32
from paddle.devices.layout import Layout
from paddle.devices.symbolic import is_symbolic, surely_equal

from ...graph.nodes import Call, Var
from ..kernels import fold
from .table import REWRITES

if TYPE_CHECKING:
    from ..simplify import Simplifier


@REWRITES.register(ops.multiply, ops.divide)
def _by_one(_graph: Simplifier, call: Call, x: Var, y: Var) -> Var | None:
    """x * 1 and x / 1 are x. Not so for complex numbers, whose infinite parts would give NaN."""
    is_same = x.spec is call.outputs[0] and x.spec.dtype.kind != "c"
    return x if is_same and surely_equal(y.constant, 1) else None


@REWRITES.register(ops.multiply)
def _one_times(graph: Simplifier, call: Call, x: Var, y: Var) -> Var | None:
    return _by_one(graph, call, y, x)


@REWRITES.register(ops.copy, ops.cast)
def _same_type(_graph: Simplifier, call: Call, x: Var) -> Var | None:
    return x if x.spec is call.outputs[0] else None


@REWRITES.register(ops.cast)
def _narrowed_again(graph: Simplifier, call: Call, x: Var) -> Var | None:
    """A half type that goes to float32 and back is unchanged."""
    spec, source = call.outputs[0], graph.operand_of(ops.cast, x)
    is_exact = x.spec.dtype is float32 and spec.dtype.is_half
    return source if is_exact and source and source.spec is spec else None


@REWRITES.register(ops.broadcast_to)
def _no_repeats(graph: Simplifier, call: Call, x: Var) -> Var | None:
    """Adding axes of size 1 is a reshape, whose result can be written to."""
    is_reshape = surely_equal(call.outputs[0].size, x.spec.size)
    return graph.apply(ops.reshape, x, **call.attrs) if is_reshape else None


@REWRITES.register(ops.batched_matmul)
def _outer_product(graph: Simplifier, _call: Call, x: Var, y: Var) -> Var | None:
    """A column times a row is elementwise, and so can be fused."""
    return graph.apply(ops.multiply, x, y) if x.spec.shape[-1] == 1 else None


@REWRITES.register(lambda op: op.is_built_in and op.view and not op.is_barrier)
def _whole_view(_graph: Simplifier, call: Call, x: Var) -> Var | None:
    """A view of everything, in its order, is the tensor itself."""
    if x.spec is not call.outputs[0] or not call.op.view:
        return None
    layout = Layout.dense(x.spec.shape)
    viewed = call.op.view(layout, **call.attrs)
    return x if surely_equal((viewed.runs, viewed.offset), (layout.runs, 0)) else None


@REWRITES.register(lambda op: op.is_built_in and op.view)
def _view_of_a_constant(graph: Simplifier, call: Call, x: Var) -> Var | None:
    return None if x.constant is None else graph.constant(call.outputs[0], x.constant)


@REWRITES.register(lambda op: op.is_built_in and op.kernel and op.elementwise)
def _constant_folding(graph: Simplifier, call: Call, *operands: Var) -> Var | None:
    if any(x.constant is None for x in operands):
        return None
    if is_symbolic(numbers := [x.constant for x in operands]):
        return None
    try:
        return graph.constant(call.outputs[0], QUIET.copy().run(fold, call, numbers))
    except ValueError:  # such as a division by zero, which the kernel reports when it runs
        return None
