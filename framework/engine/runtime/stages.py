"""Runs a graph whose sizes are unknown, with a plan for each family of real sizes.

An op whose result's shape depends on the data ends a stage: the rest is planned after it runs.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from paddle.devices import Device
from paddle.ops.core.sizes import Symbol, bind_sizes, evaluate, symbols

from ..compiler.families import Plans
from ..compiler.function import Function
from ..compiler.kernels import bind
from ..compiler.simplify import simplify, specialize
from ..graph.nodes import Graph, Node, Var
from .collector import collector_paused
from .replay import replayed

BINDINGS = 64  # sets of sizes that are kept ready for each stage


def symbols_in(graph: Graph) -> list[Symbol]:
    ends = (*(var.spec.shape for var in graph.inputs), *(var.constant for var in graph.outputs))
    return list(symbols(ends).union(*(node.symbols() for node in graph.nodes)))


class Stage:
    def __init__(
        self, graph: Graph, device: Device, make: Callable[[Graph], Any], updates: Mapping[int, int]
    ) -> None:
        self.device, self.updates = device, updates
        self.graph, self.symbols, self._context = graph, symbols_in(graph), device.context

        def plan(*numbers: int) -> Any:
            with collector_paused():  # it would walk the growing graph again and again
                return make(self.simplified(numbers))

        self.plans = Plans(plan, is_exact=False, varies=any(x.varies for x in self.symbols))
        self._plan = functools.lru_cache(maxsize=BINDINGS)(self.plans)

    def simplified(self, numbers: Sequence[int]) -> Graph:
        """The graph in primitives, for these values of its symbols."""
        sizes = dict(zip(self.symbols, numbers, strict=True))
        specs = [
            x if x.weak else x.like(evaluate(x.shape, sizes))
            for x in (var.spec for var in self.graph.inputs)
        ]
        return simplify(self.graph, self.device, specs, sizes)

    def run(self, arrays: Sequence[Any], sizes: dict[Symbol, int]) -> tuple:
        plan = self._plan(*map(sizes.__getitem__, self.symbols)) if self.symbols else self._plan()
        return self._context().run(plan, *arrays)


class Stages:
    def __init__(
        self, graph: Graph, device: Device, updates: Mapping[int, int], feeds: int | Sequence[int]
    ) -> None:
        """The inputs are dense. `Function` explains the updates.

        `feeds` lists the inputs that are new at each call, or counts them if they come first.
        """
        passing = range(feeds) if isinstance(feeds, int) else feeds
        self.device, self.inputs = device, graph.inputs
        cuts = [index for index, node in enumerate(graph.nodes) if node.call.is_dynamic]

        def early(simple: Graph) -> Any:
            return Function(simple, device, True).dense.run

        def last(simple: Graph) -> Any:
            replay = not cuts and replayed(simple, device, updates, passing)
            return replay or Function(simple, device, True, updates).dense.run

        # From the end, so that each stage knows what the later ones need.
        nodes, starts = graph.nodes, [0, *(cut + 1 for cut in cuts)]
        inputs = list(dict.fromkeys([*graph.inputs, *_needs(nodes[starts[-1] :], graph.outputs)]))
        self._last = Stage(Graph(inputs, nodes[starts[-1] :], graph.outputs), device, last, updates)
        #: Each stage, the node that ends it, and the values that nothing after them needs.
        self._earlier: list[tuple[Stage, Node, list[Var]]] = []
        live = set(inputs)
        for start, cut in reversed(list(zip(starts, cuts, strict=False))):
            before, node = nodes[start:cut], nodes[cut]
            made = [x for n in before for x in n.outputs if x in live or x in node.inputs]
            stage = Stage(Graph(_needs(before, made), before, made), device, early, {})
            touched = {*stage.graph.inputs, *made, *_needs([node], []), *node.outputs}
            self._earlier.append((stage, node, list(touched - live)))
            live |= touched
        self._earlier.reverse()

    def run(self, arrays: list[Any], sizes: dict[Symbol, int]) -> tuple:
        if not self._earlier:
            return self._last.run(arrays, sizes)
        values = dict(zip(self.inputs, arrays, strict=True))
        for stage, node, dead in self._earlier:
            results = stage.run([values[var] for var in stage.graph.inputs], sizes)
            values.update(zip(stage.graph.outputs, results, strict=True))
            self._run_dynamic(node, values, sizes)
            for var in dead:
                del values[var]
        return self._last.run([values[var] for var in self._last.graph.inputs], sizes)

    def _run_dynamic(self, node: Node, values: dict[Var, Any], sizes: dict[Symbol, int]) -> None:
        operands: list[Any] = [
            x and (values[x] if x in values else evaluate(x.constant, sizes)) for x in node.inputs
        ]
        known = [
            var if not var or var.spec.weak else Var(var.spec.like(array.shape))
            for var, array in zip(node.inputs, operands, strict=True)
        ]
        call = specialize(node, tuple(known), sizes)
        result = self.device.run(bind(call, self.device), *operands)
        for var, array in zip(
            node.outputs, result if call.returns_tuple else [result], strict=True
        ):
            bind_sizes(var.spec.shape, getattr(array, "shape", ()), sizes)
            values[var] = array


def _needs(nodes: Sequence[Node], outputs: Sequence[Var]) -> list[Var]:
    """The values that some nodes, and the outputs after them, take from outside."""
    made = {var for node in nodes for var in node.outputs}
    used = dict.fromkeys([*(var for node in nodes for var in node.inputs), *outputs])
    return [var for var in used if var and var.constant is None and var not in made]
