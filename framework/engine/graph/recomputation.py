"""Recorded values that gradients compute again, so that they need not be kept.

    h = tanh(x); y = h * h    and its gradient    dx = 2 * dy * h * (1 - h * h)

reads `tanh(afresh(x))` in place of `h`, which the compiler does not merge with the first.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from paddle import ops

from .nodes import Call, Node, Var
from .state import GRAD_ENABLED, setting
from .value import Value

if TYPE_CHECKING:
    from .recorder import Recorder

#: Values that are computed again together, in the order in which they were made.
Segment = tuple[Var, ...]


def _repeats(call: Call) -> bool:
    """Random keys and the results of effects are kept, and so are those that decide a size."""
    if call.is_stateful or call.is_dynamic or call.op is ops.custom_gradient:
        return False
    return not call.expansion or all(_repeats(node.call) for node in call.expansion.nodes)


def segment_of(nodes: Sequence[Node], results: Collection[Var]) -> Segment:
    """What these nodes make, without the results, which later ops may keep anyway."""
    made = (var for node in nodes if _repeats(node.call) for var in node.outputs)
    return tuple(var for var in made if var not in results and not var.spec.weak)


class SavedValues:
    """The forward values that one backward pass reads."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self._twins: dict[Var, Var] = {}

    def read(self, var: Var) -> Any:
        segment = self.recorder.segments.get(var)
        if segment is None:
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
            if var not in twins:
                node = recorder.makers[var]
                inputs = tuple(map(twin, node.inputs))
                with setting(GRAD_ENABLED, node.tracked):
                    outputs = recorder._append(node.call, inputs)
                for old, new in zip(node.outputs, outputs, strict=True):
                    twins[old], new.stop_gradient = new, old.stop_gradient
            self._twins[var] = twins[var]
