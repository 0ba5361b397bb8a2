"""The branches and loop bodies of a Program. Each is a graph of its own, an attribute of an op."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.devices.threadsafe import cached_property
from paddle.ops import Op
from paddle.ops.core.interpreter import CURRENT
from paddle.ops.core.sizes import Symbol, symbols
from paddle.ops.core.spec import SCALARS
from paddle.ops.shape.movement import zeros_of

from ..tensor.operand import Operand
from ..tensor.pytree import leaves, mapped
from ..tensor.settings import GRAD_ENABLED, setting
from ..transforms.vjp import differentiate
from .nodes import Call, Graph, Node, Origin, Var, prune
from .recorder import Recorder, Tracer
from .value import Value


def wants_gradient(var: Var) -> bool:
    return not var.stop_gradient and var.spec.dtype.is_inexact and not var.spec.weak


def blocks_of(call: Call) -> list[Block]:
    return list(leaves(call.attrs, Block))


def calls_in(nodes: Sequence[Node]) -> Iterator[Call]:
    """Yield the calls of some nodes, and those in their blocks."""
    for node in nodes:
        yield node.call
        for block in blocks_of(node.call):
            yield from calls_in(block.graph.nodes)


def quiet(nodes: Sequence[Node]) -> list[Node]:
    """Return the nodes for running a second time: their blocks print and raise nothing."""

    def changed(node: Node) -> Node:
        if not any(block.has_effects for block in blocks_of(node.call)):
            return node
        attrs = mapped(Block.without_effects, node.call.attrs, Block)
        return node._replace(call=dataclasses.replace(node.call, attrs=attrs, derived={}))

    return list(map(changed, nodes))


class Block:
    """The first input counts the iterations of a loop, and is 0 in a branch."""

    def __init__(self, graph: Graph, sizes: Sequence[Symbol]) -> None:
        """`sizes` are those that come from outside, in the order of the op's attribute."""
        self.graph, self.sizes = graph, tuple(sizes)
        self.has_effects = any(node.call.is_stateful for node in graph.nodes)
        #: What has been worked out from this block, such as its plans.
        self.derived: dict[Any, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "derived": {}}

    def __repr__(self) -> str:
        nodes = prune(self.graph.nodes, self.graph.outputs)[0]
        return f"{{{', '.join(node.call.op.name for node in nodes)}}}"

    def without_effects(self) -> Block:
        if "pure" not in self.derived:
            nodes = quiet(prune(self.graph.nodes, self.graph.outputs, effects=False)[0])
            self.derived["pure"] = Block(self.graph._replace(nodes=nodes), self.sizes)
        return self.derived["pure"]

    def gradient(self, given: tuple[int, ...], wanted: tuple[int, ...]) -> Block:
        """Return a block that also takes some outputs' gradients, and gives some inputs'."""
        if (given, wanted) not in self.derived:
            inputs, nodes, outputs = self.graph
            tracer = Tracer()
            tracer.nodes = list(nodes)
            tracer.known = {*inputs, *(var for node in nodes for var in node.outputs)}
            grads = [tracer.new_input(outputs[n].spec, stop_gradient=False) for n in given]
            targets = [Value(inputs[n], tracer) for n in wanted]
            with setting(CURRENT, tracer), setting(GRAD_ENABLED, True):
                seeds = [(Value(outputs[n], tracer), g) for n, g in zip(given, grads, strict=True)]
                found = differentiate(tracer, seeds, targets)
                pairs = zip(targets, found, strict=True)
                results = [(zeros_of(x) if g is None else g)._var for x, g in pairs]
            needed = quiet(prune(tracer.nodes, results, effects=False)[0])
            graph = Graph([*inputs, *(g._var for g in grads)], needed, results)
            self.derived[given, wanted] = Block(graph, self.sizes)
        return self.derived[given, wanted]


class BlockRecorder(Recorder):
    """Records a function that may use, and write to, the tensors of the recorder around it."""

    def __init__(self, outer: Recorder) -> None:
        super().__init__()
        self.outer, self.keeps_symbols = outer, outer.keeps_symbols or bool(outer.imitates)
        self.why_unreadable, self.imitates = outer.why_unreadable, outer.imitates
        self.aliases = outer.aliases
        self.iteration = self.new_input(SCALARS[int])
        #: The input that stands for each value of the outer recorder.
        self.captured: dict[Var, Var] = {}
        #: The tensor arrays that have been changed here, with what each held before.
        self.arrays: dict[Any, Any] = {}
        self._outer_views: dict[Var, Var] = {}
        self._draws = 0

    def origin(self) -> Origin | None:
        return self.outer.origin()

    @property
    def outermost(self) -> Recorder:
        return self.outer.outermost

    @property
    def tape(self) -> None:  # type: ignore[override]
        self.outermost.need_path("uses the grad of a leaf in a branch or a loop on a tensor")

    def defer(self, method: Callable[..., Any], *arguments: Any) -> None:
        self.outermost.need_path(f"calls {method.__qualname__} in a branch or a loop on a tensor")
        raise invalid_argument(f"a branch or a loop on a tensor cannot call {method.__qualname__}")

    def branching(self) -> AbstractContextManager[Any]:
        return self.outer.branching()

    def adopt(self, x: Operand) -> Var:
        var = self.outer.identify(x)
        view = self.outer._views.get(var)
        if view and not view.is_detached:  # made again here, so that it sees writes here
            if var not in self._outer_views:
                parent = Value(view.parent, self.outer)
                with setting(GRAD_ENABLED, not self.outer.current(var).stop_gradient):
                    if view.position:
                        index = self.outer.snapshot(view.position)
                        made = self.pick(parent, index, view.call.attrs["axis"])
                    else:
                        made = self.apply(view.call.op, (parent,), view.call.attrs)
                self._outer_views[var] = made._var
            return self._outer_views[var]
        if var not in self.captured:
            stop_gradient = self.outer.current(var).stop_gradient
            self.captured[var] = self.new_input(var.spec, stop_gradient)._var
        return self.captured[var]

    @cached_property
    def _key(self) -> Value:
        return self.outer.apply(ops.next_key, (), {})

    def apply(self, op: Op, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        outermost = self.outermost
        if op is not ops.next_key:
            count, results = len(self.nodes), super().apply(op, operands, attrs)
            for node in self.nodes[count:]:
                outermost.note_call(node.call)
            return results
        if (key := outermost.key_in_block()) is not None:
            return key
        # Keys follow from one that is an operand, so a gradient can draw the same numbers again.
        self._draws += 1
        with setting(CURRENT, self):
            return ops.random_bits(self._key, self.iteration * (1 << 24) + self._draws, 63)

    def become(self, target: Operand, make: Callable[[Any], Any]) -> None:
        if getattr(target, "_recorder", None) is not self:
            raise invalid_argument("a branch or a loop cannot reshape an outer tensor in place")
        super().become(target, make)

    def written(self) -> list[Var]:
        """Return the outer values that have been written to."""
        return [outer for outer, own in self.captured.items() if own in self.latest]

    def carry(self, cell: Any, content: Any) -> None:
        """Let an outer value or a tensor array begin each iteration as one of the inputs."""
        if isinstance(cell, Var):
            self.captured[cell] = content._var
        else:
            self.arrays[cell], cell.stacked = cell.stacked, content

    def own_symbols(self) -> set[Symbol]:
        """Return the sizes that depend on data, and come to be known in here."""
        found: set[Symbol] = set()
        for call in (node.call for node in self.nodes if node.call.is_dynamic):
            given = symbols((*(x.shape for x in call.specs if x), *call.attrs.values()))
            found |= symbols(tuple(x.shape for x in call.outputs)) - given
        return found

    def graph(
        self, carried: Sequence[Var], captured: Sequence[Var], outputs: Sequence[Var]
    ) -> Graph:
        """Return the graph, with every node, since a gradient written in Python may read any."""
        own = [self.captured.get(var) or Var(var.spec) for var in captured]
        return Graph([self.iteration._var, *carried, *own], self.nodes, outputs)
