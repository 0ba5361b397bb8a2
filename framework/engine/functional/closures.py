"""Records a function together with the tensors that it takes from outside."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from paddle import ops
from paddle.devices import current_place
from paddle.devices.errors import invalid_argument
from paddle.ops import Spec
from paddle.ops.core.interpreter import CURRENT
from paddle.ops.core.promotion import default_of

from ..eager.tensor import Tensor
from ..graph.nodes import Graph, Node, Origin, Var, prune, user_line
from ..graph.recorder import Recorder, replay, resolve
from ..graph.value import Value
from ..tensor import pytree
from ..tensor.operand import Operand
from ..tensor.settings import GRAD_ENABLED, setting
from ..transforms.amp import AutoCast


class FunctionTracer(Recorder):
    """Its inputs stand for tensors of the mode around it, as arguments or as captured ones."""

    keeps_symbols = True

    def __init__(self, user: str, can_branch: bool) -> None:
        """With `can_branch`, a condition is worked out from the tensors that the inputs are."""
        super().__init__()
        self.user, self.outer, self._can_branch = user, CURRENT.get(), can_branch
        around = self.outer.mode.outermost
        self.imitates = getattr(around, "imitates", Tensor)
        self.place = getattr(around, "place", None) or current_place()
        self.why_unreadable = f"{user} records a function before it runs it"
        self.inputs: list[Var] = []
        #: The tensors that the last inputs stand for, and the input of each by its identity.
        self.captured: list[Operand] = []
        self._adopted: dict[int, Var] = {}
        self._arguments: Sequence[Operand] = ()

    def origin(self) -> Origin | None:
        return user_line(sys._getframe())

    def can_read(self, x: Operand) -> bool:
        return self.outer.mode.can_read(x)

    def adopt(self, x: Operand) -> Var:
        if id(x) not in self._adopted:
            self._adopted[id(x)] = self._input(x._spec, x.stop_gradient)._var
            self.captured.append(x)
        return self._adopted[id(x)]

    def _input(self, spec: Spec, stop_gradient: bool) -> Value:
        x = self.new_input(spec.on(None), stop_gradient or not spec.dtype.is_inexact)
        self.inputs.append(x._var)
        return x

    def truth(self, x: Value) -> bool:
        var = self.current(x._var)
        nodes, used = prune(self.nodes, [var], effects=False)
        is_fixed = self._can_branch or used.isdisjoint(self.inputs[: len(self._arguments)])
        if not is_fixed or any(node.call.is_stateful for node in nodes):
            raise invalid_argument(
                f"{self.user}: got a Python condition on a tensor that is random or differs from "
                "item to item, expected paddle.where or paddle.static.nn.cond"
            )
        with setting(CURRENT, self.outer), setting(GRAD_ENABLED, False):
            graph = Graph(self.inputs, nodes, [var])
            return bool(replay(graph, [*self._arguments, *self.captured])[0])

    def run(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Operand],
        specs: Sequence[Spec],
        stopped: Sequence[bool],
    ) -> Any:
        """Call a function on values of these specs, and return its result with values as leaves."""
        self._arguments, values = arguments, list(map(self._input, specs, stopped))
        top = AutoCast(self.outer.policy, self) if isinstance(self.outer, AutoCast) else self
        with setting(CURRENT, top), setting(GRAD_ENABLED, True):
            results = pytree.mapped(self._result, function(*values), Operand)
        if not self.latest.keys().isdisjoint(self.inputs):
            raise invalid_argument(
                f"{self.user}: the function writes to an argument or to a tensor from outside it, "
                "as a batch norm in training does; expected a pure function"
            )
        return results

    def _result(self, x: Operand) -> Value:
        x = ops.cast(x, default_of(x.dtype)) if x._spec.weak else x
        return Value(self.current(self.identify(x)), self)


def without_callbacks(nodes: Sequence[Node]) -> list[Node]:
    """A PyLayer's backward holds values of one recording, so others must refuse to call it."""
    changed = []
    for node in nodes:
        if node.call.op is not ops.custom_gradient:
            changed.append(node)
            continue
        sources = [x for x in node.inputs[len(node.outputs) :] if x and not x.stop_gradient]
        for value, output in zip(node.inputs, node.outputs, strict=False):
            inputs: Any = value, *sources
            op = ops.unsaved_gradient if sources else ops.copy
            call = resolve(op, tuple(var.spec for var in inputs), {})
            changed.append(node._replace(call=call, inputs=inputs, outputs=(output,)))
    return changed


class Closure(NamedTuple):
    """A recorded function. Its graph takes the arguments and then the captured tensors."""

    graph: Graph
    captured: Sequence[Operand]
    #: What the function returned. Its tensors are the graph's outputs.
    results: Any

    def packed(self, outputs: Sequence[Any]) -> Any:
        return with_tensors(self.results, outputs)


def tensors_in(tree: Any) -> list[Any]:
    return list(pytree.leaves(tree, Operand))


def with_tensors(tree: Any, tensors: Sequence[Any]) -> Any:
    """Return a copy of a tree with other tensors."""
    rest = iter(tensors)
    return pytree.mapped(lambda _: next(rest), tree, Operand)


def closure(
    user: str,
    function: Callable[..., Any],
    arguments: Sequence[Operand],
    specs: Sequence[Spec],
    stopped: Sequence[bool],
) -> Closure:
    """Record a function of items of the arguments, which have these specs."""
    tracer = FunctionTracer(user, can_branch=False)
    results = tracer.run(function, arguments, specs, stopped)
    outputs = [x._var for x in tensors_in(results)]
    nodes = without_callbacks(prune(tracer.nodes, outputs)[0])
    return Closure(Graph(tracer.inputs, nodes, outputs), tracer.captured, results)
