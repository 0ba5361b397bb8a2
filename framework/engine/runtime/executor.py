"""Runs a Program: feeds in, fetches out, and its state in a scope."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import Array, Place
from paddle.devices.errors import invalid_argument, precondition_not_met
from paddle.ops.core.sizes import Symbol, atom_of, evaluate, is_known, symbols
from paddle.ops.core.table import CACHES

from ..compiler.freezing import Derived, Freezing
from ..graph.nodes import Graph, Node, Var, prune
from ..graph.program import Program
from ..graph.recorder import resolve
from ..graph.value import Value
from ..tensor.hostdata import host_array, typed_array
from .scope import Scope, Variable
from .stages import Stages, symbols_in

RUNNERS = 32  # kept for each Program

_definitions = [object()]  # replaced whenever an op is redefined
CACHES.append(lambda: _definitions.__setitem__(0, object()))


class _Feed:
    def __init__(self, value: Value, shares: bool) -> None:
        self.shares = shares
        self.name, self.shape, self.dtype = value.name, value.shape, value.dtype
        axes = list(enumerate(value.dims))
        self._unknown: Any = [(axis, atom_of(size)) for axis, size in axes if atom_of(size)]
        known = [axis for axis, size in axes if not atom_of(size)]
        self._known: Any = operator.itemgetter(*known) if known else len
        self._sizes = self._known(value.dims)
        self._numpy, self._fixed = value.dtype.numpy, None if self._unknown else value.dims

    def read(self, feed: Mapping[str, Any], place: Place, sizes: dict[Symbol, int]) -> Array:
        if self.name not in feed:
            raise invalid_argument(
                f"Executor.run: the feed {self.name!r} is missing; got {list(feed)}, expected also "
                f"{self.dtype.label}{self.shape} under that name"
            )
        data = feed[self.name]
        is_as_declared = type(data) is np.ndarray and data.dtype is self._numpy
        if is_as_declared and data.shape == self._fixed and data.flags.c_contiguous:
            return place.device.from_host(data)
        is_there = type(data) is not np.ndarray and getattr(data, "place", None) == place
        if is_there:
            data = data._array
        elif not is_as_declared:
            is_typed = hasattr(data, "__array__")
            data = typed_array(np.asarray(data)) if is_typed else host_array(data, self.dtype)
        missing = tuple(self.shape[data.ndim :])
        if missing and set(missing) == {1}:  # such as labels for a [-1, 1], or a number for a [1]
            data = data.reshape(data.shape + missing)
        shape = data.shape
        fits = len(shape) == len(self.shape) and data.dtype == self.dtype.numpy
        if not fits or self._known(shape) != self._sizes:
            raise invalid_argument(
                f"Executor.run: the feed {self.name!r} is {data.dtype.name}{list(shape)}, "
                f"expected {self.dtype.label}{self.shape}"
            )
        for axis, symbol in self._unknown:
            sizes[symbol] = shape[axis]
        if is_there:  # a copy, if the Program may write to this very tensor
            return data if self.shares and data.flags.c_contiguous else place.device.run(data.copy)
        return place.device.from_host(np.asarray(data, order="C"))


#: Gives a function of an array, from the name of the op that made it and its position there.
Inspector = Callable[[str, int], Callable[[np.ndarray], Any]]


def _inspected(nodes: Sequence[Node], inspector: Inspector) -> Iterator[Node]:
    for node in nodes:
        yield node
        for n, var in enumerate(node.outputs):
            if var.spec.dtype.kind == "f" and not (var.spec.weak or node.call.op.view):
                call = resolve(
                    ops.host_effect, (var.spec,), {"action": inspector(node.call.op.name, n)}
                )
                yield Node(call, (var,), (Var(call.outputs[0]),), origin=node.origin)


class _Runner:
    """A Program as it stands, for one list of fetches and one place."""

    def __init__(
        self,
        program: Program,
        fetches: Sequence[Var],
        place: Place,
        trains: bool,
        inspector: Inspector | None,
    ) -> None:
        self.place, self.count = place, len(fetches)
        latest = program.latest if trains else program.forward_writes()
        written = [var for var in program.state if var in latest]
        outputs = [*fetches, *(latest[var] for var in written)]
        nodes, used = prune(program.nodes, outputs)
        if program.random_seed:
            own = resolve(ops.host_key, (), {"source": program.next_key})
            nodes = [x._replace(call=own) if x.call.op is ops.next_key else x for x in nodes]
        if inspector:
            nodes = list(_inspected(nodes, inspector))
        # A feed may be needed for its shape alone.
        wanted = set(symbols_in(Graph([], nodes, outputs)))
        feeds = [
            x
            for x in program.feeds.values()
            if x._var in used or not wanted.isdisjoint(symbols(x.dims))
        ]
        # Scope variables that are set without being read, as by a startup Program, get new arrays.
        fresh = [
            var for var in written if var not in used and isinstance(program.state[var], Value)
        ]
        updated = [
            var for var in written if var in used or not isinstance(program.state[var], Value)
        ]
        used.update(updated)
        state = [var for var in program.state if var in used]
        self.state = [(program.state[var], var.spec.on(place)) for var in state]
        self.fresh = [program.state[var].name for var in fresh]
        tensors = [x for x, _ in self.state if not isinstance(x, Value)]
        self.uses_tensors = bool(tensors)
        self.written_tensors = [
            x for var in updated if not isinstance(x := program.state[var], Value)
        ]
        sharers = Counter(x._storage for x in tensors if x._storage)
        for x in self.written_tensors:
            if sharers[x._storage] > 1 or not x.is_contiguous():
                raise invalid_argument(
                    f"Executor.run: the Program writes to the eager Tensor {x.name!r}, which is "
                    "strided or shares memory with another that it uses; make views while recording"
                )
        self.feeds = [_Feed(x, not self.written_tensors) for x in feeds]
        # Feeds that were results before `normalize_program` may have sizes in common.
        unknown = [size for x in feeds for size in x.dims if not is_known(size)]
        self._tied = feeds if len(symbols(tuple(unknown))) < len(unknown) else []
        inputs = [*(x._var for x in feeds), *state]
        outputs = [*fetches, *(latest[var] for var in fresh + updated)]
        unset = used.difference(inputs, *(node.outputs for node in nodes))
        if unset := {var for var in unset if var and var.constant is None}:
            names = [name for name, var in program.named.items() if var in unset]
            raise precondition_not_met(f"Executor.run: nothing gives values to {names}")
        positions = {var: n for n, var in enumerate(inputs)}
        updates = {len(outputs) - len(updated) + n: positions[var] for n, var in enumerate(updated)}
        frozen = [] if written or tensors else state
        self._frozen = frozenset(program.state[var].name for var in frozen)
        self._updated = frozenset(program.state[var].name for var in updated)
        graph = Graph(inputs, nodes, outputs)
        self.stages = Stages(graph, place.device, updates, len(feeds), Freezing(frozen))

    def _found(self, scope: Scope) -> tuple[object, list[Array], Derived | None]:
        epoch, arrays = Variable.epoch, []
        for x, spec in self.state:
            holder: Any = scope.find_var(x.name) if isinstance(x, Value) else x
            if holder is None or holder._spec is not spec:
                _check_state(x, holder, spec)
            array = holder._array
            is_dense = holder is not x or array.flags.c_contiguous
            arrays.append(array if is_dense else self.place.device.run(array.copy))
        found = epoch, arrays, Derived() if self._frozen else None
        if self._frozen:
            scope.frozen[self] = self._frozen
        if not self.uses_tensors:
            scope.found[self] = found
        return found

    def run(self, feed: Mapping[str, Any], scope: Scope) -> tuple:
        sizes: dict[Symbol, int] = {}
        arrays = [entry.read(feed, self.place, sizes) for entry in self.feeds]
        for x, array in zip(self._tied, arrays, strict=False):
            if array.shape != (shape := evaluate(x.dims, sizes)):
                raise invalid_argument(
                    f"Executor.run: the feed {x.name!r} has shape {list(array.shape)}, expected "
                    f"{list(shape)} from the other feeds"
                )
        for tensor in self.written_tensors:
            tensor._prepare_write()
        epoch, state, derived = scope.found.get(self, (None, None, None))
        if epoch is not Variable.epoch:
            _, state, derived = self._found(scope)
        try:
            results = self.stages.run(arrays + state, sizes, derived)
        finally:
            if self._updated and scope.frozen:
                scope.note_updates(self._updated)
        if not (self.fresh or self.uses_tensors):
            return results
        for name, array in zip(self.fresh, results[self.count :], strict=True):
            scope.var(name).hold(array, self.place)
        for tensor in self.written_tensors:
            tensor._note_write()
        return results[: self.count]


def _check_state(x: Any, holder: Any, spec: ops.Spec) -> None:
    found = holder._spec if holder is not None else None
    if found is None:
        raise precondition_not_met(
            f"Executor.run: the variable {x.name!r} has no value in this scope; run the startup "
            "Program first"
        )
    if (found.shape, found.dtype, found.place) != (spec.shape, spec.dtype, spec.place):
        raise invalid_argument(
            f"Executor.run: {x.name!r} is {found} on {found.place}, expected {spec} on {spec.place}"
        )


def run_program(
    program: Program,
    feed: Mapping[str, Any],
    fetches: Sequence[Any],
    scope: Scope,
    place: Place,
    trains: bool = True,
    inspector: Inspector | None = None,
) -> tuple:
    """The fetched values, as arrays on `place` that the caller owns.

    Unless it `trains`, the updates that follow the gradients are left out.
    """
    variables = tuple([program.current(program.identify(x)) for x in fetches])
    version = len(program.nodes), len(program.latest), bool(program.random_seed), _definitions[0]
    key = version, variables, place.device, trains, inspector
    runner = program.compiled.get(key)
    if runner is None:
        if len(program.compiled) >= RUNNERS:
            program.compiled.clear()
        runner = program.compiled[key] = _Runner(program, variables, place, trains, inspector)
    return runner.run(feed, scope)
