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


class Derived:
    """What has been made from one state of the frozen inputs. Plans for other sizes share it, and
    each array lasts as long as a plan that reads it."""

    def __init__(self) -> None:
        self.by_formula = WeakKeyDictionary[_Formula, Any]()
        self.by_plan = WeakKeyDictionary[Any, list[Any]]()


class Hoisted:
    """The work that has left a graph. Its results are that graph's last inputs."""

    def __init__(self, graph: Graph, names: Mapping[int, Hashable], device: Device) -> None:
        """`names` has each input's position among a run's, and a name that holds for all plans."""
        self._graph, self._device, self._positions = graph, device, list(names)
        formulas: dict[Any, Any] = dict(zip(graph.inputs, names.values(), strict=True))
        for call, inputs, outputs, *_ in graph.nodes:
            operands = (x and formulas.get(x, (x.spec, repr(x.constant))) for x in inputs)
            how = call.op, *call.attrs.values(), fingerprint(call.attrs), *operands
            formulas |= {x: _formula(n, x.spec, *how) for n, x in enumerate(outputs)}
        self._formulas = [formulas[x] for x in graph.outputs]
        self._functions: dict[tuple[int, ...], Function] = {}

    def arrays(self, inputs: Sequence[Any], derived: Derived) -> list[Any]:
        if (found := derived.by_plan.get(self)) is None:
            known = derived.by_formula
            if missing := tuple(n for n, x in enumerate(self._formulas) if x not in known):
                frozen = map(inputs.__getitem__, self._positions)
                made = self._device.run(self._function(missing).dense.run, *frozen)
                known.update(zip((self._formulas[n] for n in missing), made, strict=True))
            found = derived.by_plan[self] = [known[x] for x in self._formulas]
        return found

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
