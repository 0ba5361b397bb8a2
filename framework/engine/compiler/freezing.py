"""Moves work that depends only on frozen inputs, such as a served model's weights, out of a run.

y = x @ (w * 2), with w frozen      v = w * 2, once | y = x @ v, in each run
"""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

from paddle.devices import Device
from paddle.devices.layout import Layout
from paddle.ops.core.signature import fingerprint

from ..graph.nodes import Graph, Node, Var, prune
from .function import Function
from .simplify import bytes_of, is_frozen


class Freezing(NamedTuple):
    """What a caller promises and allows."""

    #: The inputs that keep their values for as long as runs are given the same `Derived`.
    inputs: Sequence[Var] = ()
    #: Whether float32 may be rounded to bfloat16 where it is multiplied by a frozen value.
    rounds: bool = False

    def numbered(self, budget: int) -> dict[Var, int]:
        """As many of the inputs as fit in so many bytes, with their positions."""
        totals = itertools.accumulate(bytes_of([x]) for x in self.inputs)
        return {self.inputs[n]: n for n, total in enumerate(totals) if total <= budget}


class _Formula:
    """Stands for how a value is made from frozen inputs. Equal formulas are one object."""


_FORMULAS = WeakValueDictionary[Hashable, _Formula]()


def _formula(*parts: Hashable) -> _Formula:
    return _FORMULAS.setdefault(parts, _Formula())


#: Each array that a live plan still reads, by its formula.
_MADE = WeakValueDictionary[_Formula, Any]()


class Derived:
    """Stands for one state of the frozen inputs, and keeps what each plan has made from it."""

    def __init__(self, names: Sequence[Hashable] = ()) -> None:
        """`names` may say what each input holds. Plans of any graphs then share what they make."""
        self._names, self._own = names, object()
        self.by_plan = WeakKeyDictionary[Any, list[Any]]()

    def name(self, position: int) -> Hashable:
        return self._names[position] if self._names else (self._own, position)


class Hoisted:
    """The work that has left a graph. Its results are that graph's last inputs."""

    def __init__(self, graph: Graph, positions: Mapping[int, int], device: Device) -> None:
        """`positions` has each input's among those of a run, and among the frozen ones."""
        self._graph, self._positions, self._device = graph, positions, device
        self._functions: dict[tuple[int, ...], Function] = {}

    def arrays(self, inputs: Sequence[Any], derived: Derived) -> list[Any]:
        if (found := derived.by_plan.get(self)) is None:
            formulas = self._formulas(derived)
            found = list(map(_MADE.get, formulas))
            if missing := tuple(n for n, array in enumerate(found) if array is None):
                frozen = map(inputs.__getitem__, self._positions)
                made = self._device.run(self._function(missing).dense.run, *frozen)
                for n, array in zip(missing, made, strict=True):
                    found[n] = _MADE[formulas[n]] = array
            derived.by_plan[self] = found
        return found

    def _formulas(self, derived: Derived) -> list[_Formula]:
        named = zip(self._graph.inputs, self._positions.values(), strict=True)
        formulas: dict[Any, Any] = {x: _formula(derived.name(n), x.spec) for x, n in named}
        for call, inputs, outputs, *_ in self._graph.nodes:
            operands = (x and formulas.get(x, (x.spec, repr(x.constant))) for x in inputs)
            how = call.op, *call.attrs.values(), fingerprint(call.attrs), *operands
            formulas |= {x: _formula(n, x.spec, *how) for n, x in enumerate(outputs)}
        return [formulas[x] for x in self._graph.outputs]

    def _function(self, wanted: tuple[int, ...]) -> Function:
        """Only the last is kept, which is the one that weights that keep changing ask for."""
        if not (function := self._functions.get(wanted)):
            inputs, nodes, every = self._graph
            outputs = [every[n] for n in wanted]
            function = Function(
                Graph(inputs, prune(nodes, outputs)[0], outputs), self._device, True
            )
            self._functions = {wanted: function}
        return function


def hoist(graph: Graph, inputs: Sequence[Var]) -> tuple[Graph, Graph]:
    """Part a simplified graph into what each run does, and what only these inputs decide."""
    #: Where each frozen value lies. Views cost a run nothing, so both parts may have them.
    layouts = {x: Layout.dense(x.spec.shape) for x in inputs}
    once, always, made = list[Node](), list[Node](), set[Var]()
    for node in graph.nodes:
        if not is_frozen(node, layouts):
            always.append(node)
            continue
        once.append(node)
        view, source = node.call.op.view, node.inputs[0]
        if view and source and (layout := view(layouts[source], **node.call.attrs)):
            layouts[node.outputs[0]] = layout
            always.append(node)
        else:
            layouts |= {x: Layout.dense(x.spec.shape) for x in node.outputs}
            made.update(node.outputs)
    always, used = prune(always, graph.outputs)
    kept = [x for node in once for x in node.outputs if x in made and x in used]
    return Graph([*graph.inputs, *kept], always, graph.outputs), Graph(inputs, once, kept)
