"""Follows one path through a function's branches and loops, where no program could have them all.

Joining the ways through a branch is not always exact: one may give a number and another a tensor,
or give an argument itself, or give no gradient. A run that takes such a way stops with `Diverged`.
The function is then traced along the path of that very call, with a check for each condition.
"""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from paddle import ops
from paddle.ops.random import GENERATOR

from .. import mode
from ..aliases import NUMBER
from ..compiler.branching import blocks_so_far
from ..graph.blocks import Block
from ..graph.nodes import Graph, Node, Var, prune
from ..graph.recorder import Recorder, replay
from ..graph.state import GRAD_ENABLED, setting
from .reach import reached
from .refusal import Diverged, Revocable, Unrecordable
from .watcher import unwatched

MOST_CONDITIONS = 1024


def expecting(outcome: int) -> Revocable:
    """An action that stops a run unless it gets this number."""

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
        """The value that a 0-D tensor has in this call. A run with another one stops."""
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


def exactness_check(
    nodes: Sequence[Node],
    others: Collection[Var],
    roots: Collection[Var],
    tracked: Collection[Var],
    told: Collection[Var],
    memory: Callable[[Var, Collection[Block]], set[Var]],
) -> Revocable:
    """An action that stops a run if eager mode would have given other results on its ways.

    The `roots` leave the call as tensors of their own, which none of the `others` may be, and the
    `tracked` with a history. The `told` must not be numbers.
    """
    made = {var for node in nodes if node.tracked for var in node.outputs}

    @functools.lru_cache(maxsize=256)
    def is_exact(ran: frozenset[Block]) -> bool:
        if any(NUMBER in memory(var, ran) for var in told):
            return False
        taken = {NUMBER, *others}
        for var in roots:
            if not taken.isdisjoint(own := memory(var, ran)):
                return False
            taken |= own
        return all(reached(nodes, [var], ran) - made for var in tracked)

    def check(*_: Any) -> None:
        if not is_exact(frozenset(blocks_so_far())):
            raise Diverged

    return Revocable(check)
