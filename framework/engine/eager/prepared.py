"""One call, ready to run on one device: forward, backward and in place."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from paddle.devices import Place
from paddle.devices.threadsafe import cached_property
from paddle.ops import Op, Spec

from ..compiler.function import Function, compile_alone, graph_of, repays_compiling
from ..compiler.kernels import bind
from ..graph.backward import Pullback, kept_whole, pullback
from ..graph.nodes import Call
from ..graph.recorder import resolve


class _Reads(dict[int, Sequence[int]]):
    """What backward reads of the operands + results, by the bit mask of those that need it."""

    def __init__(self, call: Call) -> None:
        self.call = call

    def __missing__(self, mask: int) -> Sequence[int]:
        call = self.call
        needed = tuple(bool(mask >> n & 1) for n in range(len(call.specs)))
        try:
            reads = pullback(
                call, needed, tuple(x.dtype.is_inexact and not x.weak for x in call.outputs)
            ).reads
        except Exception:  # it fails again, and is reported, if backward ever gets here
            reads = ()
        return self.setdefault(mask, [n for n in reads if n < len(needed) + len(call.outputs)])


class Prepared:
    def __init__(self, call: Call, place: Place) -> None:
        self.call, self.place, self.device = call, place, place.device
        self.inputs: list[Any] = [spec and spec.on(place) for spec in call.specs]
        self.outputs = [spec.on(place) for spec in call.outputs]
        self._has_gaps = None in call.specs
        self._backward: dict[Any, tuple[Pullback, Function]] = {}
        self._updates: dict[Any, Function] = {}
        self.inexact_outputs = [
            n for n, spec in enumerate(call.outputs) if spec.dtype.is_inexact and not spec.weak
        ]
        #: The operands that a gradient can flow to.
        self.flows = [
            n
            for n, spec in enumerate(call.specs)
            if spec and spec.dtype.is_inexact and not spec.weak
            if self.inexact_outputs and call.op.gradient is not False
        ]
        self.reads = _Reads(call)
        self._function: Function | None = None
        op = call.op
        if not (op.view or op.stateful or call.is_dynamic):
            graph = graph_of(call)
            if op.composition or repays_compiling(graph, self.device):
                self._function = compile_alone(graph, self.device)

    def _present(self, arrays: Sequence[Any]) -> Sequence[Any]:
        return [array for array in arrays if array is not None] if self._has_gaps else arrays

    @cached_property
    def dense(self) -> Callable[..., Any] | None:
        """The quickest function of the operands that are not None, if all of them are dense."""
        if self.call.returns_tuple or self.call.is_dynamic:
            return None
        if not self._function:
            return None if self._has_gaps else bind(self.call, self.device, dense=True)
        graph = self._function.graph
        only = graph.nodes[0] if len(graph.nodes) == 1 and not self._function.native else None
        if (
            only
            and not only.call.op.view
            and (*only.inputs, *only.outputs) == (*graph.inputs, *graph.outputs)
        ):
            return bind(only.call, self.device, dense=True)
        run = self._function.dense.run
        return lambda *arrays: run(*arrays)[0]

    @cached_property
    def kernel(self) -> Callable[..., Any]:
        return bind(self.call, self.device)

    def forward(self, arrays: Sequence[Any]) -> Sequence[Any]:
        if self._function:
            arrays = self._present(arrays)
            return self.device.run(self._function.plan_for(arrays).run, *arrays)
        result = self.device.run(self.kernel, *arrays)
        return result if self.call.returns_tuple else (result,)

    def updater(self, targets: Sequence[int]) -> Function:
        """A function of the operands that are not None, which writes each result to its target."""
        key = tuple(targets)
        if key not in self._updates:
            positions = [sum(map(bool, self.call.specs[:target])) for target in targets]
            self._updates[key] = compile_alone(
                graph_of(self.call), self.device, updates=dict(enumerate(positions))
            )
        return self._updates[key]

    def backward(
        self, needed: tuple[bool, ...], given: tuple[bool, ...]
    ) -> tuple[Pullback, Function]:
        if (needed, given) not in self._backward:
            rule = pullback(self.call, needed, given)
            self._backward[needed, given] = (
                rule,
                compile_alone(kept_whole(self.call, rule, given), self.device, lends=True),
            )
        return self._backward[needed, given]


def prepare(call: Call, place: Place) -> Prepared:
    if place not in call.derived:
        call.derived[place] = Prepared(call, place)
    return call.derived[place]


@functools.lru_cache(maxsize=256)
def settled(prepared: Prepared, shapes: tuple[tuple[int, ...], ...]) -> Prepared:
    """A call whose shapes depend on data, with those that it turned out to have: for backward."""
    call = prepared.call
    outputs = tuple(x if x.weak else x.like(n) for x, n in zip(call.outputs, shapes, strict=True))
    return Prepared(dataclasses.replace(call, outputs=outputs, derived={}), prepared.place)


def prepare_for(op: Op, specs: Sequence[Spec], **attrs: Any) -> Prepared:
    """For tensors that are all on one place."""
    assert specs[0].place
    return prepare(resolve(op, tuple(spec.on(None) for spec in specs), attrs), specs[0].place)
