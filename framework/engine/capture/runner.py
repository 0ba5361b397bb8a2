"""Runs a captured graph on eager tensors, as one step of the tape."""

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from paddle import ops
from paddle.devices import Place
from paddle.devices.errors import precondition_not_met
from paddle.devices.places import SCOPED_PLACE
from paddle.ops import Spec

from ..compiler.branching import blocks_run
from ..compiler.simplify import Simplifier
from ..compiler.stages import Stages
from ..eager.saved import restore, save, saved_array
from ..eager.tape import Edge, TapeStep, edge_of
from ..eager.tensor import Tensor, wrap
from ..graph.blocks import Block, quiet
from ..graph.nodes import Graph, Node, Var, prune
from ..graph.recorder import replay
from ..graph.state import GRAD_ENABLED, setting
from .reach import has_blocks, reached
from .recorder import Capture


def dense(array: Any, place: Place) -> Any:
    return array if array.flags.c_contiguous else place.device.run(array.copy)


def wrapper(specs: Sequence[Spec], place: Place) -> Callable[[Sequence[Any]], list[Any]]:
    """A function that makes tensors of the arrays that a run gives. Numbers stay numbers."""
    if all(type(x.size) is int and not x.weak for x in specs):
        placed = [x.on(place) for x in specs]
        return lambda arrays: list(map(wrap, arrays, placed))
    return lambda arrays: [
        x if spec.weak else wrap(x, Spec(x.shape, spec.dtype, place))
        for x, spec in zip(arrays, specs, strict=False)
    ]


def worth_saving(nodes: Sequence[Node], outputs: Sequence[Var]) -> set[Var]:
    """The values that backward should be given. It computes others again from those.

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


def _behind(nodes: Sequence[Node], outputs: Sequence[Var], given: set[Var]) -> tuple[Any, Any]:
    """The nodes that compute outputs from given values, and all that they then use."""
    kept, used = prune([x for x in nodes if given.isdisjoint(x.outputs)], outputs, effects=False)
    return quiet(kept), used


class Differentiable:
    """A forward function that also gives what the backward function needs."""

    def __init__(
        self, capture: Capture, graph: Graph, tracked: Sequence[int], written: set[Var]
    ) -> None:
        """`tracked` has the positions of the outputs that gradients flow from."""
        self.capture, self.graph, self.tracked, self.place = capture, graph, tracked, capture.place
        self.wanted = [n for n, var in enumerate(graph.inputs) if not var.stop_gradient]
        self._recorded: dict[tuple[bool, ...], tuple[Graph, list[int]]] = {}
        self._has_blocks = has_blocks(graph.nodes)
        self._compiled: dict[tuple[bool, ...], Any] = {}
        whole, fills = self.recorded((True,) * len(tracked))
        self.wanted = [self.wanted[n] for n in fills]
        self._recorded[(True,) * len(tracked)] = whole, list(range(len(fills)))
        #: Shapes that depend on data leave the graph as it was recorded, until it runs.
        is_dynamic = any(node.call.is_dynamic for node in capture.nodes)
        self._simplifier = None if is_dynamic else Simplifier(self.place.device)
        self._values: dict[Any, Any] = {None: None} | {var: var for var in graph.inputs}
        forward = self._simplified(graph)
        nodes = prune(forward.nodes, forward.outputs)[0]
        backward = self._simplified(whole)
        worth = worth_saving(nodes, forward.outputs)
        used = _behind(backward.nodes, backward.outputs, worth)[1]
        made = (var for node in nodes for var in node.outputs)
        #: Random keys are always saved, for a gradient that is differentiated again.
        self.numbers = [x for node in graph.nodes if node.call.is_stateful for x in node.outputs]
        self.numbers = [var for var in self.numbers if var.spec.weak]
        saved = [self._values[var] for var in self.numbers]
        saved += [var for var in made if var in worth and var in used]
        saved += [var for var in graph.inputs if var in used and var in written]
        self.saved = list(dict.fromkeys(saved))
        outputs = [*forward.outputs, *self.saved]
        self.stages = Stages(
            Graph(graph.inputs, nodes, outputs), self.place.device, {}, len(graph.inputs)
        )

    def run(self, arrays: list[Any], sizes: dict[Any, Any]) -> tuple[Any, Any]:
        """The results of the forward function, and the blocks that have run if it has any."""
        if not self._has_blocks:
            return self.stages.run(arrays, sizes), None
        with blocks_run() as ran:
            return self.stages.run(arrays, sizes), ran

    def reaches(self, given: tuple[bool, ...], ran: set[Block]) -> list[bool]:
        """For each input in `wanted`, whether the tape would bring it a gradient."""
        inputs, nodes, outputs = self.graph
        found = reached(nodes, (outputs[n] for n in itertools.compress(self.tracked, given)), ran)
        return [inputs[n] in found for n in self.wanted]

    def recorded(self, given: tuple[bool, ...]) -> tuple[Graph, list[int]]:
        """Backward from some outputs, with the positions in `wanted` that it has gradients for."""
        if given not in self._recorded:
            graph = self.graph
            outputs = [graph.outputs[n] for n, has in zip(self.tracked, given, strict=True) if has]
            grads, found = self.capture.gradients(outputs, [graph.inputs[n] for n in self.wanted])
            fills = [n for n, var in enumerate(found) if var]
            results = [found[n] for n in fills]
            nodes = prune(self.capture.nodes, results, effects=False)[0]
            self._recorded[given] = Graph(grads, nodes, results), fills
        return self._recorded[given]

    def _simplified(self, graph: Graph) -> Graph:
        """With every node so far, so that later graphs share the values of earlier ones."""
        values = self._values
        values |= {var: var for var in graph.inputs}
        if not self._simplifier:
            values |= {var: var for node in graph.nodes for var in node.outputs}
            return graph
        fresh = [node for node in graph.nodes if node.outputs[0] not in values]
        outputs = self._simplifier.extend(fresh, graph.outputs, values, None, None)
        return Graph(graph.inputs, self._simplifier.nodes, outputs)

    def backward(self, given: tuple[bool, ...]) -> Any:
        """The function, the inputs that it reads before the saved values, and what it gives."""
        if given not in self._compiled:
            recorded, fills = self.recorded(given)
            grads, nodes, outputs = self._simplified(recorded)
            nodes, used = _behind(nodes, outputs, set(self.saved))
            inputs = self.graph.inputs
            reads = [n for n, var in enumerate(inputs) if var in used and var not in self.saved]
            every = [*(inputs[n] for n in reads), *self.saved, *grads]
            stages = Stages(Graph(every, nodes, outputs), self.place.device, {}, len(every))
            specs = [inputs[self.wanted[n]].spec for n in fills]
            self._compiled[given] = stages, reads, fills, wrapper(specs, self.place)
        return self._compiled[given]

    def track(
        self, tensors: Sequence[Tensor], results: Sequence[Any], saved: Any, sizes: Any, ran: Any
    ) -> None:
        step = _Step([edge_of(tensors[n]) for n in self.wanted])
        step.function, step.width, step.sizes = self, len(self.tracked), sizes
        step.saved, step.ran = (list(map(save, tensors)), saved), ran
        for position, n in enumerate(self.tracked):
            results[n]._edge = step, position


class _Step(TapeStep):
    function: Differentiable
    saved: Any
    sizes: Any
    ran: set[Block] | None
    name = "to_static"

    def release(self) -> None:
        self.saved = None

    def pull(self, grads: list[Any], needed: tuple[bool, ...]) -> Iterable[tuple[int, Any]]:
        if self.saved is None:
            raise precondition_not_met(
                "to_static: the tensors saved for its gradient were freed by an earlier backward "
                "pass; pass retain_graph=True to that one"
            )
        given, grads = tuple([g is not None for g in grads]), [g for g in grads if g is not None]
        pairs = (self._replay if GRAD_ENABLED.get() else self._run)(given, grads)
        if self.ran is not None:
            needed = tuple(map(operator.and_, needed, self.function.reaches(given, self.ran)))
        return [pair for pair in pairs if needed[pair[0]]]

    def _run(self, given: tuple[bool, ...], grads: list[Tensor]) -> Iterable[tuple[int, Any]]:
        (inputs, saved), place = self.saved, self.function.place
        stages, reads, fills, as_tensors = self.function.backward(given)
        arrays = [dense(saved_array(inputs[n], self.name), place) for n in reads]
        arrays += [*saved, *[dense(g._array, place) for g in grads]]
        return zip(fills, as_tensors(stages.run(arrays, dict(self.sizes))), strict=True)

    def _replay(self, given: tuple[bool, ...], grads: list[Tensor]) -> Iterable[tuple[int, Any]]:
        """Forward and backward again as eager ops, which the tape can differentiate."""
        function, (inputs, saved) = self.function, self.saved
        graph, fills = function.recorded(given)
        nodes, used = _behind(graph.nodes, graph.outputs, set(function.numbers))
        if any(node.call.op is ops.custom_gradient for node in nodes):
            raise precondition_not_met("to_static: a PyLayer can be differentiated only once here")
        edges: dict[int, Edge | None] = dict(zip(function.wanted, self.sources, strict=True))
        values = dict(zip(function.numbers, saved, strict=False))
        for n, var in enumerate(function.graph.inputs):
            if var in used:
                values[var] = restore(inputs[n], var.spec.on(function.place), self.name)
                values[var]._edge = edges.get(n)
        whole = Graph([*values, *graph.inputs], nodes, graph.outputs)
        with setting(SCOPED_PLACE, function.place):
            return zip(fills, replay(whole, [*values.values(), *grads]), strict=True)
