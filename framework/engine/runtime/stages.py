"""Runs a graph whose sizes are unknown, with a plan for each family of real sizes.

Ops whose results' shapes depend on the data end a stage: the rest is bound after they have run.

    rows = nonzero(x > 0); y = exp(x)[rows]      x > 0 | nonzero | exp, gather
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from paddle.devices import Device
from paddle.devices.symbolic import later
from paddle.ops.core.signature import fingerprint
from paddle.ops.core.sizes import Symbol, bind_sizes, evaluate, symbols

from ..compiler.families import Plans
from ..compiler.folding import fold_norms
from ..compiler.freezing import Derived, Freezing, Hoisted, hoist
from ..compiler.function import Function
from ..compiler.kernels import bind
from ..compiler.simplify import simplify, specialize
from ..graph.nodes import Graph, Node, Var
from .collector import collector_paused
from .replay import replayed

BINDINGS = 64  # sets of sizes that are kept ready for each stage
_NOTHING = Freezing()


def symbols_in(graph: Graph) -> list[Symbol]:
    ends = (*(var.spec.shape for var in graph.inputs), *(var.constant for var in graph.outputs))
    return list(symbols(ends).union(*(node.symbols() for node in graph.nodes)))


class Bound(NamedTuple):
    plan: Callable[..., tuple]
    #: What makes the plan's last inputs.
    hoisted: Hoisted | None


class Stage:
    def __init__(
        self,
        graph: Graph,
        device: Device,
        make: Callable[[Graph], Any],
        updates: Mapping[int, int],
        freezing: Freezing,
    ) -> None:
        self.device, self.updates, backend = device, updates, freezing.rounds and device.backend()
        self._rounds = bool(backend and backend.rounds)
        names = freezing.numbered(device.tuning.frozen_bytes)
        self._frozen = {n: names[var] for n, var in enumerate(graph.inputs) if var in names}
        graph = fold_norms(graph, names) if self._frozen else graph
        self.graph, self.symbols, self._context = graph, symbols_in(graph), device.context

        def plan(*numbers: int) -> Any:
            with collector_paused():  # it would walk the growing graph again and again
                simple, hoisted = self.simplified(numbers)
                return later(Bound, make(simple), hoisted)

        self.plans = Plans(plan, is_exact=False, varies=any(x.varies for x in self.symbols))
        self._plan = functools.lru_cache(maxsize=BINDINGS)(self.plans)

    def simplified(self, numbers: Sequence[int]) -> tuple[Graph, Hoisted | None]:
        """What each run does, in primitives, for these values of the symbols; and the rest."""
        sizes = dict(zip(self.symbols, numbers, strict=True))
        specs = [
            x if x.weak else x.like(evaluate(x.shape, sizes))
            for x in (var.spec for var in self.graph.inputs)
        ]
        simple = simplify(self.graph, self.device, specs, sizes, self._frozen, self._rounds)
        if not self._frozen:
            return simple, None
        simple, once = hoist(simple, [simple.inputs[n] for n in self._frozen])
        return simple, Hoisted(once, self._frozen, self.device) if once.outputs else None

    def bound(self, sizes: dict[Symbol, int]) -> Bound:
        return self._plan(*map(sizes.__getitem__, self.symbols))

    def run(self, arrays: Sequence[Any], sizes: dict[Symbol, int], derived: Any) -> tuple:
        plan, hoisted = self.bound(sizes)
        if hoisted:
            return self._context().run(plan, *arrays, *hoisted.arrays(arrays, derived))
        return self._context().run(plan, *arrays)


class Stages:
    def __init__(
        self,
        graph: Graph,
        device: Device,
        updates: Mapping[int, int],
        feeds: int | Sequence[int],
        freezing: Freezing = _NOTHING,
    ) -> None:
        """The inputs are dense. `Function` explains the updates.

        `feeds` lists the inputs that are new at each call, or counts them if they come first.
        """
        passing = range(feeds) if isinstance(feeds, int) else feeds
        self.device, self.inputs = device, graph.inputs
        *earlier, (nodes, _) = _in_stages(graph.nodes)

        def early(simple: Graph) -> Any:
            return Function(simple, device, True).dense.run

        def last(simple: Graph) -> Any:
            replay = not earlier and replayed(simple, device, updates, passing)
            return replay or Function(simple, device, True, updates).dense.run

        # From the end, so that each stage knows what the later ones need.
        inputs = list(dict.fromkeys([*graph.inputs, *_needs(nodes, graph.outputs)]))
        self._last = Stage(Graph(inputs, nodes, graph.outputs), device, last, updates, freezing)
        #: Each stage, the nodes that end it, and the values that nothing after them needs.
        self._earlier: list[tuple[Stage, list[Node], list[Var]]] = []
        live = set(inputs)
        for before, ends in reversed(earlier):
            taken = set(_needs(ends, []))
            made = [x for node in before for x in node.outputs if x in live or x in taken]
            stage = Stage(Graph(_needs(before, made), before, made), device, early, {}, freezing)
            touched = {*stage.graph.inputs, *made, *taken, *(x for n in ends for x in n.outputs)}
            self._earlier.append((stage, ends, list(touched - live)))
            live |= touched
        self._earlier.reverse()

    def run(
        self, arrays: list[Any], sizes: dict[Symbol, int], derived: Derived | None = None
    ) -> tuple:
        """If any input is frozen, `derived` stands for the values that those have now."""
        if not self._earlier:
            return self._last.run(arrays, sizes, derived)
        values = dict(zip(self.inputs, arrays, strict=True))
        for stage, ends, dead in self._earlier:
            results = stage.run([values[var] for var in stage.graph.inputs], sizes, derived)
            values.update(zip(stage.graph.outputs, results, strict=True))
            kernels: dict[Any, Any] = {}
            for node in ends:
                self._run_dynamic(node, values, sizes, kernels)
            for var in dead:
                del values[var]
        return self._last.run([values[var] for var in self._last.graph.inputs], sizes, derived)

    def _run_dynamic(
        self, node: Node, values: dict[Var, Any], sizes: dict[Symbol, int], kernels: dict[Any, Any]
    ) -> None:
        """`kernels` keeps those of the nodes that have just run, which are often alike."""
        call = node.call
        operands: list[Any] = [
            x and (values[x] if x in values else evaluate(x.constant, sizes)) for x in node.inputs
        ]
        key = call.op, call.specs, call.default_float, *call.attrs.values(), fingerprint(call.attrs)
        if key not in kernels:
            known = [
                var if not var or var.spec.weak else Var(var.spec.like(array.shape))
                for var, array in zip(node.inputs, operands, strict=True)
            ]
            kernels[key] = bind(specialize(node, tuple(known), sizes), self.device)
        result = self.device.run(kernels[key], *operands)
        for var, array in zip(
            node.outputs, result if call.returns_tuple else [result], strict=True
        ):
            bind_sizes(var.spec.shape, getattr(array, "shape", ()), sizes)
            values[var] = array


def _in_stages(nodes: Sequence[Node]) -> list[tuple[list[Node], list[Node]]]:
    """The nodes of each stage, and those that end it. These run as soon as they can, so that the
    stages are few. All others run as late as they can, so that they are fused together."""
    if not any(node.call.is_dynamic for node in nodes):
        return [(list(nodes), [])]
    makers: dict[Any, int] = {}  # of each value and symbol, and under None the last with effects
    needs: list[set[int]] = []
    stage_of: list[int] = []
    for n, node in enumerate(nodes):
        call = node.call
        waits = [None] * (call.is_stateful or call.is_dynamic)  # an effect may be a check
        wanted = *filter(None, node.inputs), *node.symbols(), *waits
        needs.append({makers[x] for x in wanted if x in makers})
        stage_of.append(max((stage_of[k] + nodes[k].call.is_dynamic for k in needs[n]), default=0))
        shapes = tuple(var.spec.shape for var in node.outputs)
        if call.is_dynamic:
            given = symbols(tuple(x.shape for x in call.specs if x)) | node.symbols()
            makers |= dict.fromkeys(symbols(shapes) - given, n)
        makers |= dict.fromkeys([*node.outputs, *[None] * call.is_stateful], n)
    count = max(x for x, node in zip(stage_of, nodes, strict=True) if node.call.is_dynamic) + 2
    stages: list[tuple[list[Node], list[Node]]] = [([], []) for _ in range(count)]
    latest = [count - 1] * len(nodes)
    for n, node in reversed(list(enumerate(nodes))):
        stage = stage_of[n] if node.call.is_dynamic else latest[n]
        stages[stage][node.call.is_dynamic].append(node)
        for k in needs[n]:
            latest[k] = min(latest[k], stage)
    return [(before[::-1], ends[::-1]) for before, ends in stages]


def _needs(nodes: Sequence[Node], outputs: Sequence[Var]) -> list[Var]:
    """The values that some nodes, and the outputs after them, take from outside."""
    made = {var for node in nodes for var in node.outputs}
    used = dict.fromkeys([*(var for node in nodes for var in node.inputs), *outputs])
    return [var for var in used if var and var.constant is None and var not in made]
