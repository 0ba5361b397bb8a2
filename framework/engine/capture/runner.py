"""Runs a captured graph on eager tensors, and puts its segments on the tape."""

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from paddle import ops
from paddle.devices import Place
from paddle.devices.errors import precondition_not_met
from paddle.devices.places import SCOPED_PLACE
from paddle.ops import Op, Spec
from paddle.ops.core.sizes import ASSUMPTIONS, evaluate, is_known

from .. import mode
from ..compiler.rewrites.channels import images
from ..compiler.simplify import Simplifier
from ..eager.custom import CustomStep
from ..eager.dispatcher import EAGER
from ..eager.saved import restore, save, saved_array
from ..eager.tape import TapeStep, edge_of
from ..eager.tensor import Tensor, wrap
from ..graph.blocks import Block, quiet
from ..graph.nodes import Graph, Node, Var, prune
from ..graph.recorder import Recorder, replay, resolve
from ..runtime.branching import Ran, choose, repeat
from ..runtime.stages import Stages
from ..tensor.settings import GRAD_ENABLED, setting
from ..transforms.rematerialize import SavedValues, worth_saving
from ..transforms.vjp import RecordedStep, backpropagate
from .reach import before_saving, has_blocks, reached, saves_in_run
from .segments import Segment

Given = tuple[bool, ...]  # which of a segment's outputs have a gradient


def dense(array: Any, place: Place) -> Any:
    return array if array.flags.c_contiguous else place.device.run(array.copy)


def wrapper(specs: Sequence[Spec], place: Place) -> Callable[[Sequence[Any]], list[Any]]:
    """Return a function that makes tensors of the arrays that a run gives. Numbers stay numbers."""
    if all(is_known(*x.shape) and not x.weak for x in specs):
        placed = [x.on(place) for x in specs]
        return lambda arrays: list(map(wrap, arrays, placed))
    return lambda arrays: [
        x if spec.weak else wrap(x, Spec(x.shape, spec.dtype, place))
        for x, spec in zip(arrays, specs, strict=False)
    ]


def _node(op: Op, x: Var) -> Node:
    call = resolve(op, (x.spec,), {})
    return Node(call, (x,), (Var(call.outputs[0]),))


def _behind(nodes: Sequence[Node], outputs: Sequence[Var], given: set[Var]) -> tuple[Any, Any]:
    """Return the nodes that compute outputs from given values, and all that they then use."""
    kept, used = prune([x for x in nodes if given.isdisjoint(x.outputs)], outputs, effects=False)
    return quiet(kept), used


def _unrolled(op: Op, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
    """Apply an op eagerly. The ops of a branch or a loop go on the tape one by one."""

    def run(block: Block, *inputs: Any) -> list[Any]:
        sizes = dict(zip(block.sizes, attrs["sizes"], strict=True))
        return replay(block.without_effects().graph, inputs, True, sizes, _unrolled)

    if op is choose:
        blocks, index = attrs["blocks"], int(operands[0])
        return run(blocks[index if 0 <= index < len(blocks) else -1], 0, *operands[1:])
    if op is not repeat:
        return EAGER.apply(op, operands, attrs)
    count = len(attrs["body"].graph.outputs)
    (goes_on, *state), iterations = operands[:count], itertools.count()
    while goes_on:
        goes_on, *state = run(attrs["body"], next(iterations), *state, *operands[count:])
    return state


def _freed() -> Exception:
    return precondition_not_met(
        "to_static: the tensors saved for its gradient were freed by an earlier backward pass; "
        "pass retain_graph=True to that one"
    )


class Spent(TapeStep):
    """A history that a backward pass inside the call has used up."""

    __slots__ = ("width",)
    name = "to_static"

    def pull(self, grads: list[Any], needed: tuple[bool, ...]) -> Iterable[tuple[int, Any]]:
        raise _freed()


class _Backward(NamedTuple):
    """The gradient of a segment, as it was recorded."""

    graph: Graph
    #: The source that each of its outputs is the gradient of.
    fills: list[int]
    #: The forward values that it reads, which are those that the tape would have saved.
    reads: set[Var]


class Differentiable:
    """A forward function that also gives what the backward functions of its segments need."""

    def __init__(
        self,
        recorder: Recorder,
        place: Place,
        graph: Graph,
        segments: Sequence[Segment],
        written: set[Var],
        lasting: set[Var],
    ) -> None:
        """Of the inputs, some are `written` by the call, and the `lasting` ones are parameters."""
        self.recorder, self.place, self.graph = recorder, place, graph
        self._forward = {*graph.inputs, *recorder.makers}
        # Sizes that vary leave the graph as it was recorded, until it runs.
        is_dynamic = recorder.keeps_symbols
        self.parts = [_Part(self, segment) for segment in segments]
        wholes = [(x, x.recorded((True,) * len(x.outputs))) for x in self.parts if not x.is_custom]
        is_dynamic |= any(node.call.is_dynamic for node in recorder.nodes)
        self._simplifier = (
            None if is_dynamic else Simplifier(place.device, True, ops.TABLE.values())
        )
        self._values: dict[Any, Any] = {None: None} | {var: var for var in graph.inputs}
        forward = self.simplified(graph)
        nodes = prune(forward.nodes, forward.outputs)[0]
        with setting(ASSUMPTIONS, None):  # any choice is right, so none needs a guard
            worth = self.worth = worth_saving(nodes, forward.outputs)
        made = [var for node in nodes for var in node.outputs if var in worth]
        #: Random keys are always saved, for a gradient that is differentiated again.
        self.numbers = [x for node in graph.nodes if node.call.is_stateful for x in node.outputs]
        self.numbers = [var for var in self.numbers if var.spec.weak]
        for part, whole in wholes:
            backward = self.simplified(whole.graph)
            used = _behind(backward.nodes, backward.outputs, worth)[1]
            # An input is read where it lies only if the tape would forbid changing it.
            steady = set(map(recorder.root_of, whole.reads)) - written
            if part.has_blocks:  # whose gradients read more than that, and need not all run
                steady &= lasting
            saved = [self._values[var] for var in self.numbers]
            saved += [var for var in made if var in used]
            # A gradient that is differentiated again starts from the inputs as they were.
            used |= written & _behind(whole.graph.nodes, whole.graph.outputs, set())[1]
            saved += [var for var in graph.inputs if var in used and var not in steady]
            part.saved = list(dict.fromkeys(saved))
            part.saves = any(not var.spec.weak for var in whole.reads)
        every = list(dict.fromkeys(var for part in self.parts for var in part.saved))
        positions = {var: n for n, var in enumerate(every, len(graph.outputs))}
        for part in self.parts:
            part.positions = [positions[var] for var in part.saved]
        found = images(nodes) if is_dynamic else ()
        #: For each image that is saved with its channels last, the node that puts them there.
        self.turned = {x: _node(ops.channels_last, x) for x in every if x in found}
        stored = [self.turned[x].outputs[0] if x in self.turned else x for x in every]
        nodes += self.turned.values()
        whole_graph = Graph(graph.inputs, nodes, [*forward.outputs, *stored])
        self.stages = Stages(whole_graph, place.device, {}, len(graph.inputs))
        sources = {var for part in self.parts for var in part.sources}
        self._wanted = [(var, n) for n, var in enumerate(graph.inputs) if var in sources]

    def record(self, segment: Segment, given: Given) -> _Backward:
        recorder, start = self.recorder, len(self.recorder.nodes)
        outputs = list(itertools.compress(segment.outputs, given))
        grads = [recorder.new_input(var.spec, stop_gradient=False) for var in outputs]
        saved = SavedValues(recorder, segment.nodes)
        steps = [RecordedStep(node, saved) for node in segment.nodes]
        with mode.only(recorder), setting(GRAD_ENABLED, True):
            found = backpropagate(steps, zip(outputs, grads, strict=True), set(segment.sources))
        fills = [n for n, var in enumerate(segment.sources) if found.get(var) is not None]
        results = [recorder.current(found[segment.sources[n]]._var) for n in fills]
        reads = self._forward & prune(recorder.nodes[start:], results, effects=False)[1]
        nodes = prune(recorder.nodes, results, effects=False)[0]
        return _Backward(Graph([g._var for g in grads], nodes, results), fills, reads)

    def simplified(self, graph: Graph) -> Graph:
        """Simplify a graph, with every node so far, so that later graphs share earlier values."""
        values = self._values
        values |= {var: var for var in graph.inputs}
        if not self._simplifier:
            values |= {var: var for node in graph.nodes for var in node.outputs}
            return graph
        fresh = [node for node in graph.nodes if node.outputs[0] not in values]
        outputs = self._simplifier.extend(fresh, graph.outputs, values)
        return Graph(graph.inputs, self._simplifier.nodes, outputs)

    def track(
        self, tensors: Sequence[Tensor], made: Any, sizes: Any, ran: Any, edges: dict[Any, Any]
    ) -> None:
        """Add a step for each segment. `edges` has those of new leaves, and gets the rest."""
        inputs = list(map(save, tensors))
        for var, n in self._wanted:
            edges[var] = edge_of(tensors[n])
        for part in self.parts:
            sources = list(map(edges.get, part.sources))
            step: Any
            if part.is_custom:  # its function comes once the tensors that it keeps exist
                step = CustomStep(sources, len(part.outputs), None)  # type: ignore[arg-type]
            else:
                step = _Step(sources)
                step.part, step.width, step.sizes, step.ran = part, len(part.outputs), sizes, ran
                step.saved = (
                    inputs if part.saves or part.has_blocks else (),
                    [made[n] for n in part.positions],
                )
            for n, var in enumerate(part.outputs):
                edges[var] = step, n


class _Part:
    """A segment with its backward functions."""

    #: The values that the forward function gives for it, and their positions among its results.
    saved: Sequence[Var] = ()
    positions: Sequence[int]
    #: Whether the tape may have saved anything, so that only one pass can go through.
    saves: bool

    def __init__(self, function: Differentiable, segment: Segment) -> None:
        self.function, self.segment, self.is_custom = function, segment, segment.is_custom
        self.sources: Sequence[Any] = segment.sources
        self.outputs: Sequence[Var] = segment.outputs
        if self.is_custom:
            call, inputs, self.outputs, *_ = segment.nodes[0]
            self.sources = inputs[call.attrs["count"] :]
        self.has_blocks = has_blocks(segment.nodes)
        self._recorded: dict[Given, _Backward] = {}
        self._compiled: dict[Given, Any] = {}
        self._before_saving: set[Any] | None = None

    def recorded(self, given: Given) -> _Backward:
        if given not in self._recorded:
            self._recorded[given] = self.function.record(self.segment, given)
        return self._recorded[given]

    def compiled(self, given: Given) -> Any:
        """Return the function, the inputs that it reads first, and what it gives."""
        if given not in self._compiled:
            function, (recorded, fills, _) = self.function, self.recorded(given)
            grads, nodes, outputs = function.simplified(recorded)
            kept, used = _behind(nodes, outputs, function.worth | set(self.saved))
            if not used & function.worth <= set(self.saved):
                kept, used = _behind(nodes, outputs, set(self.saved))
            inputs, place = function.graph.inputs, function.place
            reads = [n for n, var in enumerate(inputs) if var in used and var not in self.saved]
            turned = {x: function.turned[x].outputs[0] for x in self.saved if x in function.turned}
            kept[:0] = (
                _node(ops.channels_first, y)._replace(outputs=(x,)) for x, y in turned.items()
            )
            every = [*(inputs[n] for n in reads), *(turned.get(x, x) for x in self.saved), *grads]
            stages = Stages(Graph(every, kept, outputs), place.device, {}, len(every))
            specs = [self.sources[n].spec for n in fills]
            self._compiled[given] = stages, reads, fills, wrapper(specs, place)
        return self._compiled[given]

    def frees(self, needed: Sequence[bool]) -> tuple[bool, ...]:
        """Return the sources that a pass to some of them cannot be repeated for."""
        if self._before_saving is None:
            self._before_saving = before_saving(self.segment.nodes)
        return tuple(
            [x and var in self._before_saving for x, var in zip(needed, self.sources, strict=True)]
        )

    def reaches(self, given: Given, ran: Ran) -> list[bool]:
        """Return whether the tape would bring a gradient to each source."""
        found = reached(
            self.segment.nodes, itertools.compress(self.outputs, given), tuple(ran.path)
        )
        return [var in found for var in self.sources]


class _Step(TapeStep):
    part: _Part
    saved: Any
    sizes: Any
    ran: Ran | None
    name = "to_static"
    #: Which sources the last pass went to, and those whose ops passes have freed.
    needed: tuple[bool, ...]
    freed: tuple[bool, ...] = ()

    def release(self) -> None:
        part = self.part
        if part.saves and (
            not part.has_blocks or saves_in_run(part.segment.nodes, part.outputs, self.ran or set())
        ):
            if all(itertools.compress(self.needed, self.sources)):
                self.freed, self.saved = self.needed, None
            else:
                now = part.frees(self.needed)
                self.freed = tuple(map(operator.or_, self.freed or now, now))

    def pull(self, grads: list[Any], needed: tuple[bool, ...]) -> Iterable[tuple[int, Any]]:
        if self.freed and (not self.saved or any(map(operator.and_, self.freed, needed))):
            raise _freed()
        self.needed = needed
        given, grads = tuple([g is not None for g in grads]), [g for g in grads if g is not None]
        if GRAD_ENABLED.get():
            with setting(SCOPED_PLACE, self.part.function.place):
                pairs = (self._unroll if self.part.has_blocks else self._replay)(given, grads)
        else:
            pairs = self._run(given, grads)
        if self.ran is not None and self.part.has_blocks:
            needed = tuple(map(operator.and_, needed, self.part.reaches(given, self.ran)))
        return [pair for pair in pairs if needed[pair[0]]]

    def _run(self, given: Given, grads: list[Tensor]) -> Iterable[tuple[int, Any]]:
        (inputs, saved), place = self.saved, self.part.function.place
        stages, reads, fills, as_tensors = self.part.compiled(given)
        arrays = [dense(saved_array(inputs[n], self.name), place) for n in reads]
        arrays += [*saved, *[dense(g._array, place) for g in grads]]
        return zip(fills, as_tensors(stages.run(arrays, dict(self.sizes))), strict=True)

    def _values_behind(self, graph: Graph, edges: dict[Var, Any]) -> dict[Var, Any]:
        """Return tensors for the forward values that a graph starts from, some on the tape."""
        function, (inputs, saved) = self.part.function, self.saved
        values = dict(zip(function.numbers, saved, strict=False))
        copies = dict(zip(self.part.saved, saved, strict=True))
        used = _behind(graph.nodes, graph.outputs, set(values))[1]
        for n, var in enumerate(function.graph.inputs):
            if var in used:
                spec = Spec(evaluate(var.spec.shape, self.sizes), var.spec.dtype, function.place)
                kept = (copies[var], None, 0) if var in copies else inputs[n]
                values[var] = restore(kept, spec, self.name)
        makers = function.recorder.makers
        ends = [x for var in edges for x in (makers[var].outputs if var in makers else [var])]
        ends = [var for var in dict.fromkeys(ends) if var in used]
        nodes = _behind(graph.nodes, ends, set(values))[0]
        found = replay(Graph([*values], nodes, ends), [*values.values()], known=self.sizes)
        for var, x in zip(ends, found, strict=True):
            values[var] = x.detach()
            values[var]._edge = edges.get(var)
        return values

    def _replay(self, given: Given, grads: list[Tensor]) -> Iterable[tuple[int, Any]]:
        """Run the segment's forward and backward again as eager ops, which the tape can follow."""
        part, (graph, fills, _) = self.part, self.part.recorded(given)
        makers, own = part.function.recorder.makers, zip(part.outputs, self.results, strict=True)
        edges = dict(zip(part.sources, self.sources, strict=True))
        edges |= {var: edge for var, edge in own if len(makers[var].outputs) == 1}
        values = self._values_behind(graph, edges)
        nodes = _behind(graph.nodes, graph.outputs, set(values))[0]
        whole = Graph([*values, *graph.inputs], nodes, graph.outputs)
        return zip(fills, replay(whole, [*values.values(), *grads], known=self.sizes), strict=True)

    def _unroll(self, given: Given, grads: list[Tensor]) -> Iterable[tuple[int, Any]]:
        """Do the same for a segment with blocks, whose recorded gradient has none of its own."""
        part, outputs = self.part, list(itertools.compress(self.part.outputs, given))
        graph = Graph([], _behind(part.function.recorder.nodes, outputs, set())[0], outputs)
        values = self._values_behind(graph, dict(zip(part.sources, self.sources, strict=True)))
        # The gradients are those of copies, so that no hook runs twice.
        starts = {n: ops.copy(values[x]) for n, x in enumerate(part.sources) if x in values}
        values |= {part.sources[n]: x for n, x in starts.items()}
        whole = Graph([*values], _behind(graph.nodes, outputs, set(values))[0], outputs)
        results = replay(whole, [*values.values()], True, self.sizes, _unrolled)
        found = EAGER.tape.walk(results, [*starts.values()], grads, (), True, True)
        return [(n, grad) for n, grad in zip(starts, found, strict=True) if grad is not None]
