"""Runs a graph whose sizes are unknown, planning it once for each set of real sizes.

An op whose result's shape depends on the data ends a stage: the rest is planned after it runs.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from paddle.devices import Device
from paddle.ops.sizes import Symbol, atom_of, evaluate, symbols

from ..graph.nodes import Graph, Node, Var, prune
from .function import Function
from .kernels import bind
from .replay import replayed
from .simplify import simplify, specialize

PLANS = 64  # kept for each stage; kernels are cached apart from them, and serve every size


def bind_sizes(shape: Sequence[Any], real: Sequence[int], sizes: dict[Symbol, int]) -> None:
    for size, number in zip(shape, real, strict=True):
        if isinstance(symbol := atom_of(size), Symbol):
            sizes.setdefault(symbol, number)


def symbols_in(graph: Graph) -> list[Symbol]:
    parts: list[Any] = [var.spec.shape for var in graph.inputs] + [
        var.constant for var in graph.outputs
    ]
    for node in graph.nodes:
        parts += [*node.call.attrs.values(), *(var.constant for var in node.inputs if var)]
    return list(symbols(tuple(parts)))


class _Stage:
    def __init__(self, graph: Graph, device: Device, make: Callable[[Graph], Any]) -> None:
        self.graph, self.symbols, self._run = graph, symbols_in(graph), device.run

        @functools.lru_cache(maxsize=PLANS)
        def plan(*numbers: int) -> Any:
            sizes = dict(zip(self.symbols, numbers, strict=True))
            specs = [
                x if x.weak else x.like(evaluate(x.shape, sizes))
                for x in (var.spec for var in graph.inputs)
            ]
            return make(simplify(graph, device, specs, sizes))

        self._plan = plan

    def run(self, arrays: Sequence[Any], sizes: Mapping[Symbol, int]) -> tuple:
        return self._run(self._plan(*[sizes[symbol] for symbol in self.symbols]), *arrays)


class Stages:
    def __init__(
        self, graph: Graph, device: Device, updates: Mapping[int, int], in_place: bool, feeds: int
    ) -> None:
        """The inputs are dense, and begin with the feeds. `Function` explains the rest."""
        self.device = device
        self._earlier: list[tuple[_Stage, Node]] = []

        def early(simple: Graph) -> Any:
            return Function(simple, device, True).dense.run

        def last(simple: Graph) -> Any:
            replay = not self._earlier and replayed(simple, device, updates, in_place, feeds)
            return replay or Function(simple, device, True, updates, in_place).dense.run

        nodes, have, start = graph.nodes, list(graph.inputs), 0
        for index, node in enumerate(nodes):
            if node.call.is_dynamic:
                before, later = nodes[start:index], prune(nodes[index:], graph.outputs)[1]
                made = [var for other in before for var in other.outputs if var in later]
                self._earlier.append((_Stage(Graph(have, before, made), device, early), node))
                have, start = [*have, *made, *node.outputs], index + 1
        self._last = _Stage(Graph(have, nodes[start:], graph.outputs), device, last)

    def run(self, arrays: list[Any], sizes: dict[Symbol, int]) -> tuple:
        for stage, node in self._earlier:
            arrays = [*arrays, *stage.run(arrays, sizes)]
            values: dict[Var | None, Any] = dict(
                zip([*stage.graph.inputs, *stage.graph.outputs], arrays, strict=True)
            )
            operands: list[Any] = [
                var and values.get(var, evaluate(var.constant, sizes)) for var in node.inputs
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
                bind_sizes(var.spec.shape, array.shape, sizes)
                arrays.append(array)
        return self._last.run(arrays, sizes)
