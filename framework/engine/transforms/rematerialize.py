"""Recorded values that gradients compute again, so that they need not be kept.

    h = tanh(x); y = h * h    and its gradient    dx = 2 * dy * h * (1 - h * h)

reads `tanh(afresh(x))` in place of `h`, which the compiler does not merge with the first. A
value is computed again if `recompute` put it in a segment, if it lies inside an op that
`recomputes`, or if compiled eager code does not find it `worth_saving`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle import ops

from ..graph.nodes import Node, Var, makers_of
from ..graph.recorder import Recorder, Segment
from ..graph.value import Value
from ..tensor.settings import GRAD_ENABLED, setting


def worth_saving(nodes: Sequence[Node], outputs: Sequence[Var]) -> set[Var]:
    """Return the values that backward should be given. It computes others again from those.

    A value is not saved if it is an elementwise function of one saved value of its size, since
    fused code then reads no more by computing it, unless it has to be in memory anyway.
    """
    in_memory: set[Any] = set(outputs)
    for node in reversed(nodes):
        op = node.call.op
        is_fused = op.elementwise or op.reduces or op in (ops.concat, ops.assemble)
        if (node.outputs[0] in in_memory) if op.view else not is_fused:
            in_memory.update(node.inputs)
    saved: set[Var] = set()
    sources: dict[Any, set[Var]] = {}
    for node in nodes:
        op, result = node.call.op, node.outputs[0]
        inputs = [x for x in node.inputs if x and x.constant is None]
        large = (x for x in inputs if op.view or x.spec.size == result.spec.size)
        found = set().union(*(sources.get(x, {x}) for x in large))
        is_cheap = op.elementwise and len(found) <= 1 and result not in in_memory
        if op.view or op in (ops.iota, ops.constant) or is_cheap:
            sources[result] = found
        else:
            saved.update(node.outputs)
    return saved


class SavedValues:
    """The forward values that one backward pass reads."""

    def __init__(self, recorder: Recorder, nodes: Sequence[Node] | None = None) -> None:
        """A pass through only some `nodes` computes no other value again, since its own gradient
        has to reach those where they are."""
        self.recorder = recorder
        self._own = recorder.makers if nodes is None else makers_of(nodes)
        self._twins: dict[Var, Var] = {}

    def read(self, var: Var) -> Any:
        segment = self.recorder.segments.get(var)
        if segment is None or var not in self._own:
            return self.recorder.snapshot(var)
        if var not in self._twins:
            self._record_again(segment)
        return Value(self._twins[var], self.recorder)

    def _record_again(self, segment: Segment) -> None:
        recorder = self.recorder
        twins: dict[Any, Any] = {None: None}

        def twin(var: Any) -> Var:
            if var not in twins:
                is_number = var.spec.weak or var.constant is not None
                with setting(GRAD_ENABLED, True):
                    value = recorder.snapshot(var)
                    twins[var] = var if is_number else recorder.apply(ops.afresh, (value,), {})._var
            return twins[var]

        for var in segment:
            if var not in twins and var in self._own:
                node = recorder.makers[var]
                inputs = tuple(map(twin, node.inputs))
                with setting(GRAD_ENABLED, node.tracked):
                    outputs = recorder._append(node.call, inputs)
                for old, new in zip(node.outputs, outputs, strict=True):
                    twins[old], new.stop_gradient = new, old.stop_gradient
            self._twins[var] = twins.get(var, var)
