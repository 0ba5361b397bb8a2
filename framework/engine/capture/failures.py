"""Keeps the ops that may raise in a program, though nothing uses their results."""

from collections.abc import Sequence

from paddle import ops
from paddle.ops.core.sizes import symbols
from paddle.ops.shape.indexing import checked, index_check

from ..graph.blocks import Block, blocks_of
from ..graph.nodes import Call, Node, Var, prune
from ..graph.recorder import resolve
from .refusal import Revocable

_TOTAL = {
    *(ops.set_slice, ops.concat, ops.assemble, ops.constant, ops.iota),
    *(ops.argmax, ops.argmin, ops.sort, ops.argsort),
}
_INDEXED = ops.gather, ops.scatter, checked, index_check
_NO_ACTION = Revocable(lambda *_: None)


def can_fail(call: Call, takes_indices: bool | None = None) -> bool:
    """Return whether some values of the operands may make it raise.

    If that is not known, they may.
    """
    op = call.op
    if takes_indices is None:  # otherwise a composition makes its indices itself
        takes_indices = any(x and x.dtype.kind in "biu" for x in call.specs)
    if blocks := blocks_of(call):
        return any(can_fail(node.call) for block in blocks for node in block.graph.nodes)
    shapes = [x.shape for x in call.specs if x and not x.weak]
    if symbols(tuple(shapes)) and (shapes[1:] or not op.elementwise):  # they may not fit
        return True
    if op in (ops.floor_divide, ops.remainder):
        return not call.outputs[0].dtype.is_inexact and not call.outputs[0].weak
    if op.composition and not op.stays_whole:
        nodes = call.expansion.nodes if call.expansion else None
        return nodes is None or any(can_fail(node.call, takes_indices) for node in nodes)
    if op in _INDEXED:
        return takes_indices
    is_total = op.elementwise or op.view or op.reduces or op.accumulates or op.flops or op in _TOTAL
    is_total = is_total or op.stays_whole
    return not (op.is_built_in and is_total)


def unused_risks(nodes: Sequence[Node], outputs: Sequence[Var]) -> list[Var]:
    """Return the results of the nodes that can fail, and that these outputs do without."""
    for node in nodes:
        for block in blocks_of(node.call):
            _keep_risks(block)
    kept = set(map(id, prune(nodes, outputs)[0]))
    return [node.outputs[0] for node in nodes if id(node) not in kept and can_fail(node.call)]


def _keep_risks(block: Block) -> None:
    _, nodes, outputs = block.graph
    if risks := unused_risks(nodes, outputs):
        call = resolve(ops.host_effect, tuple(var.spec for var in risks), {"action": _NO_ACTION})
        nodes = [*nodes, Node(call, tuple(risks), tuple(map(Var, call.outputs)))]
        block.graph = block.graph._replace(nodes=nodes)
    block.has_effects = any(node.call.is_stateful for node in nodes)
