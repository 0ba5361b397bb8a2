"""The table of rewrites, and the two ways to write one."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from paddle.devices.backend import Backend
from paddle.devices.dtypes import float32
from paddle.devices.target import Tuning
from paddle.ops import Op

from ...graph.nodes import Call, Var
from ...graph.recorder import Tracer
from ..kernels import has_override
from ..rules import Rules

if TYPE_CHECKING:
    from ..simplify import Simplifier

#: `rewrite(graph, call, *operands)` gives a value that equals the call's result, or declines.
Rewrite = Callable[..., Var | None]
REWRITES = Rules[Rewrite]()


class Setting(NamedTuple):
    """What a choice may depend on, besides the call."""

    tuning: Tuning
    backend: Backend | None
    #: Whether the second operand is frozen, and whether its products will then be in bfloat16.
    is_frozen: bool
    rounds: bool
    #: Whether the call is an eager op, whose operands and result are dense.
    is_alone: bool


def in_ops(op: Op) -> Callable[[Callable[..., Any]], Rewrite]:
    """Register a rewrite that reads like a composition: `function(setting, *tensors, **attrs)`."""

    def register(function: Callable[..., Any]) -> Rewrite:
        @REWRITES.register(op)
        def rewrite(graph: Simplifier, call: Call, *operands: Var | None) -> Var | None:
            if has_override(call, graph.device):
                return None
            is_frozen = operands[1] in graph.frozen
            setting = Setting(
                graph.device.tuning,
                graph.device.backend(),
                is_frozen,
                is_frozen and graph.rounds and call.outputs[0].dtype is float32,
                not graph.is_whole,
            )
            if (key := (function, setting)) not in call.derived:
                tracer = Tracer()
                inputs, result = tracer.run(
                    lambda *x: function(setting, *x, **call.attrs), call.specs
                )
                call.derived[key] = None if result is None else tracer.graph(inputs, [result])
            return call.derived[key] and graph.inline(call.derived[key], operands)[0]

        return rewrite

    return register
