"""Reverse-mode differentiation: one walk for the tape and the Program, and each op's own part."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from paddle import ops
from paddle.devices.errors import invalid_argument, precondition_not_met
from paddle.ops import Op, Sample, Spec
from paddle.ops.core.interpreter import CURRENT
from paddle.ops.core.signature import naming, spread
from paddle.ops.core.sizes import symbols
from paddle.ops.core.table import composite
from paddle.ops.shape.movement import zeros_of

from ..graph.nodes import Call, Graph, Node, Var, prune
from ..graph.recorder import Recorder, Tracer, expansion_of, replay, resolve, widened
from ..graph.value import Value
from ..tensor.operand import Operand
from ..tensor.pytree import as_tuple, leaves
from ..tensor.settings import GRAD_ENABLED, setting
from .rematerialize import SavedValues


class Step(Protocol):
    """An op that has run or been recorded. Keys name the values that gradients belong to."""

    @property
    def sources(self) -> Sequence[Hashable | None]:
        """The key of each operand, or None if no gradient flows to it."""

    @property
    def results(self) -> Sequence[Hashable]: ...

    def receive(self, grads: list[Any]) -> list[Any]:
        """See or change the results' complete gradients, and return them."""

    def pull(self, grads: list[Any], needed: tuple[bool, ...]) -> Iterable[tuple[int, Any]]:
        """Return the needed operands' positions and gradients. A result that has none has None."""

    def release(self) -> None:
        """Drop what was saved for backward."""


def backpropagate(
    steps: Sequence[Step],
    seeds: Iterable[tuple[Hashable, Any]],
    targets: Collection[Hashable] | None,
    blocked: Collection[Hashable] = (),
    release: bool = False,
) -> dict[Hashable, Any]:
    """Walk the steps from last to first, and give the gradients that reach the targets.

    Only steps that lead to a target are pulled; all of them if `targets` is None. No gradient
    flows on from a blocked value. With `release`, each step drops what it saved once it is pulled.
    """
    useful = None if targets is None else set(targets)
    if useful is not None:
        for step in steps:
            if not useful.isdisjoint(step.sources):
                useful.update(step.results)
    totals: dict[Hashable, Any] = {}
    found: dict[Hashable, Any] = {}

    def add(key: Hashable, grad: Any) -> None:
        totals[key] = totals[key] + grad if key in totals else grad

    for key, grad in seeds:
        add(key, grad)
    for step in reversed(steps):
        results = step.results
        if totals.keys().isdisjoint(results):
            continue
        grads = step.receive([totals.pop(key, None) for key in results])
        if targets is None or useful is None:
            needed = tuple([key is not None for key in step.sources])
        else:
            found |= {key: g for key, g in zip(results, grads, strict=True) if key in targets}
            if not any(needed := tuple([key in useful for key in step.sources])):
                continue
        sources = step.sources
        for position, grad in step.pull(grads, needed):
            if sources[position] not in blocked:
                add(sources[position], grad)
        if release:
            step.release()
    return found | totals


class Pullback(NamedTuple):
    """The gradient of one call, as a graph."""

    graph: Graph
    #: The graph's inputs, as positions in the call's operands + results + results' gradients.
    #: Whatever is not named here need not be kept for backward.
    reads: tuple[int, ...]
    #: The operand that each of the graph's outputs is the gradient of.
    fills: tuple[int, ...]

    def record(self, inputs: Sequence[Any]) -> Iterable[tuple[int, Any]]:
        """Apply the gradient as ordinary ops, so that it can be differentiated in turn."""
        return zip(self.fills, replay(self.graph, inputs), strict=True)


def pullback(call: Call, needed: tuple[bool, ...], given: tuple[bool, ...]) -> Pullback:
    """Trace the gradient of the `needed` operands, from the results that are `given` one."""
    key = "pullback", needed, given
    if key not in call.derived:
        with naming(call.op.name):
            call.derived[key] = _trace_pullback(call, needed, given)
    return call.derived[key]


def _trace_pullback(call: Call, needed: tuple[bool, ...], given: tuple[bool, ...]) -> Pullback:
    count, tracer = len(call.specs), Tracer()

    def gradients(*values: Any) -> Sequence[Any]:
        operands, outs, grads = values[:count], values[count : -len(given)], values[-len(given) :]
        if call.op.gradient is not None or not (expansion := expansion_of(call)):
            return _by_rule(call, operands, outs, grads, needed)
        # The forward pass is recorded again. A Program merges it with the first, unless the op
        # `recomputes`; eager mode recomputes what it needs, and so keeps nothing but operands.
        present = [x for x in operands if x is not None]
        if call.op.recomputes:
            present = [x if x._spec.weak else ops.afresh(x) for x in present]
        results = replay(expansion, present)
        seeds = [(out, g) for out, g in zip(results, grads, strict=True) if g is not None]
        wanted = [x if need else None for x, need in zip(operands, needed, strict=True)]
        found = differentiate(tracer, seeds, wanted)
        if not call.op.rule:
            return found
        # As `gradient_of` does, which has to say what it gives before it has seen the composition.
        pairs = zip(found, wanted, strict=True)
        return [zeros_of(x) if grad is None and x is not None else grad for grad, x in pairs]

    grad_specs = [spec if has else None for spec, has in zip(call.outputs, given, strict=True)]
    inputs, results = tracer.run(gradients, [*call.specs, *call.outputs, *grad_specs])
    if tracer.captures:
        raise invalid_argument("its gradient uses a tensor that is none of the op's operands")
    fills = tuple(n for n, grad in enumerate(results) if grad is not None)
    graph = tracer.graph(inputs, [results[n] for n in fills])
    used = prune(graph.nodes, graph.outputs)[1]
    reads = tuple(n for n, x in enumerate(inputs) if x is not None and x._var in used)
    return Pullback(graph._replace(inputs=[inputs[n]._var for n in reads]), reads, fills)


def _conjugate(x: Any) -> Any:
    return ops.conj(x) if isinstance(x, Operand) and x.dtype.kind == "c" else x


def _by_rule(
    call: Call,
    operands: Sequence[Any],
    outs: Sequence[Any],
    grads: Sequence[Any],
    needed: Sequence[bool],
) -> list[Any]:
    """Run an op's gradient rule. Rules are written as for real numbers, before broadcasting.

    For complex numbers, conjugating on the way in and out turns g * f'(x) into g * conj(f'(x)).
    """
    op = call.op
    if not callable(op.gradient):
        raise precondition_not_met(
            "the op has no gradient. Register it with one, or with gradient=False if its result "
            "is constant to gradients"
        )
    grads = [
        zeros_of(out) if g is None else _conjugate(g) for out, g in zip(outs, grads, strict=True)
    ]
    if op.widens and (op.elementwise or op.composition):
        grads, outs, operands = ([*map(widened, group)] for group in (grads, outs, operands))
    g, out = (tuple(grads), tuple(outs)) if call.returns_tuple else (grads[0], outs[0])
    results = as_tuple(op.gradient(g, out, *operands, **call.attrs))
    if any(needed[len(results) :]) or len(results) > len(operands):
        raise invalid_argument(
            f"its gradient returned {len(results)} results, expected one for each of "
            f"{len(operands)} operands"
        )
    triples = zip(results, call.specs, needed, strict=False)
    return [_fit(_conjugate(grad), spec) if spec and need else None for grad, spec, need in triples]


def _fit(grad: Any, spec: Spec) -> Any:
    """Return a gradient in the shape and dtype of its operand."""
    if not isinstance(grad, Operand) or grad._spec.weak:
        grad = ops.cast(0 if grad is None else grad, spec.dtype)
    return ops.convert(
        grad if grad.dims == spec.shape else ops.sum_to(grad, spec.shape), spec.dtype
    )


@composite(
    rule=lambda *specs, present, needed, **_: tuple(
        itertools.compress(spread(specs, present), needed)
    ),
    samples=[Sample((3,), (3,), (3,), op=ops.exp, attrs=(), present=(True,) * 3, needed=(True,))],
    reference=lambda x, out, g, **_: g * out,
)
def gradient_of(
    *values: Any, op: Op, attrs: Any, present: tuple[bool, ...], needed: tuple[bool, ...]
) -> tuple[Any, ...]:
    """Stand for the gradient of a deferred or a user's op, traced once its sizes are known.

    Such an op may branch on a size, as in `x.shape[0] == 1`. `present` spreads `values` over its
    operands, its results and their gradients.
    """
    every = spread(values, present)
    operands = every[: len(needed)]
    call = resolve(
        op, tuple(None if x is None else x._spec.on(None) for x in operands), dict(attrs)
    )
    rule = pullback(call, needed, present[-len(call.outputs) :])
    grads = dict(rule.record([every[n] for n in rule.reads]))
    return tuple(
        grads[n] if n in grads else zeros_of(x) for n, x in enumerate(operands) if needed[n]
    )


gradient_of.is_built_in = True


def has_whole_gradient(op: Op) -> bool:
    """Return whether an op's gradient stays one node, for which a device may have a kernel."""
    return bool(op.composition and op.rule) and op.gradient is None


def kept_whole(call: Call, rule: Pullback, given: tuple[bool, ...]) -> Graph:
    """Return a pullback's graph, as one `gradient_of` if its op has that and it reads enough."""
    count = len(call.specs)
    present = tuple(n in rule.reads for n in range(count + 2 * len(given)))
    reads_all = present[:count] + present[-len(given) :] == (*map(bool, call.specs), *given)
    if not (has_whole_gradient(call.op) and reads_all and rule.fills):
        return rule.graph
    needed, inputs = tuple(n in rule.fills for n in range(count)), tuple(rule.graph.inputs)
    attrs = {"op": call.op, "attrs": tuple(call.attrs.items()), "present": present}
    whole = resolve(gradient_of, tuple(var.spec for var in inputs), attrs | {"needed": needed})
    outputs = tuple(map(Var, whole.outputs))
    return Graph(inputs, [Node(whole, inputs, outputs)], outputs)


class RecordedStep:
    def __init__(self, node: Node, saved: SavedValues) -> None:
        self.node, self.saved, self.results = node, saved, node.outputs
        self.sources = [
            var if var and not var.stop_gradient and var.spec.dtype.is_inexact else None
            for var in node.inputs
        ]

    def receive(self, grads: list[Any]) -> list[Any]:
        return grads

    def release(self) -> None:
        pass

    def pull(self, grads: list[Any], needed: tuple[bool, ...]) -> Iterable[tuple[int, Any]]:
        call, given = self.node.call, tuple(g is not None for g in grads)
        values: list[Any] = [*self.node.inputs, *self.node.outputs, *grads]

        def read(x: Any) -> Any:
            return self.saved.read(x) if isinstance(x, Var) else x

        if call.op is ops.custom_gradient:
            found = call.attrs["backward"](grads, lambda n, _: read(self.results[n]))
            pairs = enumerate(found, len(grads))
            return [(n, grad) for n, grad in pairs if needed[n] and grad is not None]
        if not (call.is_deferred or has_whole_gradient(call.op)):
            try:
                rule = pullback(call, needed, given)
            except Exception as error:
                self.node.explain(error)
                raise
            if call.op.is_built_in or not symbols(tuple(x.shape for x in call.specs if x)):
                return rule.record([read(values[n]) for n in rule.reads])
        results = gradient_of(
            *(read(x) for x in values if x is not None),
            op=call.op,
            attrs=tuple(call.attrs.items()),
            present=tuple(x is not None for x in values),
            needed=needed,
        )
        return zip([n for n, need in enumerate(needed) if need], results, strict=True)


def saves_values(node: Node) -> bool:
    """Return whether the tape would keep anything for a node's gradient until it is used."""
    call = node.call
    if all(var.stop_gradient for var in node.outputs):
        return False
    if graphs := [x.graph for x in leaves(call.attrs) if hasattr(x, "graph")]:  # its blocks
        return any(saves_values(x) for graph in graphs for x in prune(*graph[1:])[0])
    if call.op is ops.custom_gradient or call.is_deferred or has_whole_gradient(call.op):
        return True
    needed = tuple(map(bool, RecordedStep(node, None).sources))  # type: ignore[arg-type]
    reads = pullback(call, needed, tuple(x.dtype.is_inexact for x in call.outputs)).reads
    values = [*node.inputs, *node.outputs]
    return any(n < len(values) and not values[n].spec.weak for n in reads)  # type: ignore[union-attr]


def differentiate(
    recorder: Recorder,
    seeds: Sequence[tuple[Any, Any]],
    targets: Sequence[Any],
    blocked: Iterable[Any] = (),
) -> list[Value | None]:
    """Record the gradients of the seeds' values, each weighted by its gradient, for the targets.

    The recorder must be the current interpreter. A target that no gradient reaches gets None.
    """
    produced = {var for node in recorder.nodes for var in node.outputs}

    def key(x: Any) -> Var:
        """An input's gradient is for its first values; any other tensor's, for its latest."""
        var = recorder.identify(x)
        return recorder.current(var) if var in produced else var

    keys = [None if x is None else key(x) for x in targets]
    stopped = set(map(key, blocked))
    starts = [(recorder.current(recorder.identify(y)), grad) for y, grad in seeds]
    saved = SavedValues(recorder)
    steps = [RecordedStep(node, saved) for node in recorder.nodes if node.tracked]
    live = [(var, grad) for var, grad in starts if not var.stop_gradient]
    found = backpropagate(steps, live, set(keys) - {None}, stopped)
    return [found.get(var) for var in keys]


def recorded_gradients(
    recorder: Recorder,
    outputs: Sequence[Any],
    inputs: Sequence[Any],
    grads: Sequence[Any],
    blocked: Sequence[Any] = (),
    create_graph: bool = False,
) -> list[Any]:
    """Record the inputs' gradients, with ones for the outputs whose `grads` are None."""
    with setting(CURRENT, recorder), setting(GRAD_ENABLED, True):
        seeds = [
            (
                y,
                ops.full_like(y, 1)
                if grad is None
                else ops.reshape(ops.convert(grad, y.dtype), y.dims),
            )
            for y, grad in zip(outputs, grads, strict=True)
        ]
        found = differentiate(recorder, seeds, inputs, blocked)
        if create_graph or not recorder.imitates:
            return list(map(differentiable, found))
        with setting(GRAD_ENABLED, False):  # behind a detached view, the history would be kept
            return [x if x is None else ops.copy(x) for x in found]


def differentiable(grad: Any) -> Any:
    """Return a gradient that is to be differentiated again.

    Even a constant one does not stop that.
    """
    if grad is None or not grad.stop_gradient:
        return grad
    start = grad.detach()
    start.stop_gradient = False
    with setting(GRAD_ENABLED, True):
        return ops.copy(start)  # no leaf, so that it can be changed in place like the others
