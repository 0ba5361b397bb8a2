"""Recorded values that gradients compute again, so that they need not be kept.

    h = tanh(x); y = h * h    and its gradient    dx = 2 * dy * h * (1 - h * h)

reads `tanh(afresh(x))` in place of `h`, which the compiler does not merge with the first.
"""

from __future__ import annotations

from typing import Any

from paddle import ops

from ..graph.nodes import Var
from ..graph.recorder import Recorder, Segment
from ..graph.value import Value
from ..tensor.settings import GRAD_ENABLED, setting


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
