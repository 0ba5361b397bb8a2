"""Follows one path through a function's branches and loops, where no program could have them all.

Each condition is worked out from the call's own tensors, and leaves a check in the program. A run
that fails one stops with `Diverged`, and the function is traced along that call's path in turn.
"""

from collections.abc import Mapping
from typing import Any

from paddle import ops
from paddle.ops.random.generator import GENERATOR

from .. import mode
from ..graph.nodes import Graph, Var, prune
from ..graph.recorder import Recorder, replay
from ..tensor.settings import GRAD_ENABLED, setting
from .refusal import Diverged, Revocable, Unrecordable
from .watcher import unwatched

MOST_CONDITIONS = 1024


def expecting(outcome: int) -> Revocable:
    """Return an action that stops a run unless it gets this number."""

    def check(found: Any) -> None:
        if int(found) != outcome:
            raise Diverged

    return Revocable(check)


class Path:
    def __init__(self, recorder: Recorder, inputs: Mapping[Any, Var]) -> None:
        self.recorder, self.inputs = recorder, inputs
        self._values: dict[Var, Any] = {}
        self._generator, self._count = GENERATOR.get_state(), 0

    def decide(self, x: Any) -> int:
        """Return the value that a 0-D tensor has in this call. A run with another one stops."""
        self._count += 1
        if self._count > MOST_CONDITIONS:
            raise Unrecordable(f"follows a path with more than {MOST_CONDITIONS} conditions")
        with unwatched():
            outcome = int(self._value(self.recorder.current(self.recorder.identify(x))))
        self.recorder.apply(ops.host_effect, (x,), {"action": expecting(outcome)})
        return outcome

    def _value(self, var: Var) -> Any:
        values = self._values
        values |= {own: x for x, own in self.inputs.items()}
        fresh = [node for node in self.recorder.nodes if node.outputs[0] not in values]
        keys = [node.outputs[0] for node in fresh if node.call.op is ops.next_key]
        nodes = prune(fresh, [var, *keys], effects=False)[0]
        if any(x.call.is_stateful and x.call.op is not ops.next_key for x in nodes):
            raise Unrecordable("has a condition that depends on an op with effects")
        made = [x for node in nodes for x in node.outputs]
        before = GENERATOR.get_state()
        GENERATOR.set_state(self._generator)
        try:
            with mode.eagerly(), setting(GRAD_ENABLED, False):
                graph = Graph([*values], nodes, [*made, var])
                *found, value = replay(graph, [*values.values()], resizes=True)
            self._generator = GENERATOR.get_state()
        finally:
            GENERATOR.set_state(before)
        values.update(zip(made, found, strict=True))
        return value
