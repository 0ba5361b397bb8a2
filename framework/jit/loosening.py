"""Frees the sizes of a model's inputs that its recording does not depend on.

The model is recorded again with those sizes unknown. That recording is taken only if, at the sizes
that were given, it is the first one op for op.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from paddle import ops
from paddle.engine import Block, Graph, Raise, Tracer, Var, mode, prune, replay
from paddle.ops.core.sizes import Size, Symbol, bind_sizes, evaluate, is_known
from paddle.ops.shape.creation import Data

if TYPE_CHECKING:
    from paddle.interop.traced import Traced

#: Axes of the inputs, each as its feed's name and its number.
Axes = frozenset[tuple[str, int]]

#: These do nothing if their result has the shape and the dtype of their operand.
_MAY_BE_IDLE = ops.reshape, ops.expand, ops.broadcast_to, ops.copy, ops.cast


class _Steps(dict[Any, Any]):
    """What a graph does, in a form that can be compared. As a dict, it has the symbols' values."""

    def __init__(self, common: list[Size]) -> None:
        """`common` has what both graphs call the sizes that stay unknown, in order of use."""
        self._common, self._count = common, itertools.count()

    def __missing__(self, symbol: Symbol) -> Size:
        if (n := next(self._count)) == len(self._common):
            self._common.append(Size.unknown("size"))
        return self.setdefault(symbol, self._common[n])

    def _type(self, var: Var) -> tuple[Any, ...]:
        return evaluate(var.spec.shape, self), var.spec.dtype, var.spec.weak

    def _attribute(self, x: Any) -> Any:
        match x:
            case Block():
                return self.of(x.graph)
            case tuple():
                return list(map(self._attribute, x))
            case Data():
                return x.array.shape, x.array.tobytes()
            case Raise():
                return repr(x.error)
        return evaluate(x, self)

    def of(self, graph: Graph) -> list[Any]:
        names: dict[Var, Any] = {var: n for n, var in enumerate(graph.inputs)}
        steps: list[Any] = list(map(self._type, graph.inputs))

        def name(var: Any) -> Any:
            return var and names.get(var, [evaluate(var.constant, self)])

        for call, inputs, outputs, *_ in prune(graph.nodes, graph.outputs)[0]:
            types, first = list(map(self._type, outputs)), next(filter(None, inputs), None)
            if call.op in _MAY_BE_IDLE and first and types == [self._type(first)]:
                names[outputs[0]] = name(first)
                continue
            # Blocks say which sizes they use, and no file holds a gradient that is Python.
            attrs = [x for key, x in call.attrs.items() if key not in ("sizes", "backward")]
            steps.append((call.op, list(map(name, inputs)), self._attribute(tuple(attrs)), types))
            names |= {var: (len(steps), n) for n, var in enumerate(outputs)}
        return [steps, list(map(name, graph.outputs))]


def covers(general: Traced, exact: Traced) -> bool:
    """Whether one recording does just what another does, at the other's sizes."""
    common: list[Size] = []
    ours, theirs = _Steps(common), _Steps(common)
    for x, y in zip(general.program.feeds.values(), exact.program.feeds.values(), strict=True):
        for size, given in zip(x.dims, y.dims, strict=True):
            if is_known(given):
                bind_sizes((size,), (given,), ours)
    tensors = [list(map(id, x.tensors.values())) for x in (general, exact)]
    return tensors[0] == tensors[1] and ours.of(general.graph) == theirs.of(exact.graph)


def _fits(general: Traced, sizes: dict[tuple[str, int], int]) -> bool:
    """Whether the ops of a recording accept these sizes of its inputs."""
    tracer, graph = Tracer(), general.graph
    specs = [
        x._spec.like(sizes.get((name, n), size) for n, size in enumerate(x.dims))
        for name, x in general.program.feeds.items()
    ]
    specs += [var.spec for var in graph.inputs[len(specs) :]]
    with suppress(ValueError, IndexError), mode.only(tracer):
        replay(graph, list(map(tracer.new_input, specs)), resizes=True)
        return True
    return False


def _groups(sizes: dict[tuple[str, int], int]) -> Iterator[Axes]:
    """The axes that may have to change together: equal ones, first in any place and then in one."""
    found = [frozenset(k for k in sizes if sizes[k] == size) for size in sizes.values()]
    found += [frozenset(k for k in sizes if (k[1], sizes[k]) == (n, sizes[x, n])) for x, n in sizes]
    return iter(dict.fromkeys([*found, *(frozenset({axis}) for axis in sizes)]))


def loosened(
    exact: Traced, record: Callable[[Axes], Traced], most_axes: int | None = None
) -> Traced:
    """A recording in which the fixed sizes that could be others are unknown.

    `record` makes one with some axes free. Only the first `most_axes` of each input are tried.
    """
    sizes = {
        (name, n): size
        for name, x in exact.program.feeds.items()
        for n, size in enumerate(x.dims[:most_axes])
        if is_known(size)
    }
    recordings: dict[Axes, Traced] = {frozenset(): exact}

    def can_free(axes: Axes) -> bool:
        if axes not in recordings:
            with suppress(Exception):  # whatever the model makes of unknown sizes
                if covers(general := record(axes), exact):
                    recordings[axes] = general
        return axes in recordings

    free: Axes = frozenset()
    for group in (frozenset(sizes), *_groups(sizes)):
        free = free | group if can_free(free | group) else free
    varying: Axes = frozenset()
    for group in _groups({axis: size for axis, size in sizes.items() if axis in free}):
        size = sizes[min(group)]
        others = [2 * size, size // 2] if size > 3 else [size + 1]
        tried = (sizes | dict.fromkeys(group, other) for other in others)
        if not group <= varying and any(_fits(recordings[free], x) for x in tried):
            varying |= group
    return recordings[varying if can_free(varying) else free]
