"""One call, ready to run on one device: forward, backward and in place."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from paddle.devices import Place
from paddle.devices.threadsafe import cached_property
from paddle.ops import Op, Spec
from paddle.ops.core.table import CACHES

from ..graph.nodes import Call
from ..graph.recorder import resolve
from . import parts
from .kinds import kind_of
from .parts import Flags

_MOST_LAYOUTS = 16  # that a call keeps plans for


class _Alone:
    """Stands for the `Kind` of a call that shares its plans with no other."""

    def __init__(self, call: Call, place: Place) -> None:
        self.op, self.place, self._call = call.op, place, call

    def call(self, _sizes: Any) -> Call:
        return self._call

    def part(self, _sizes: Any, make: Callable[..., Any], *options: Any) -> Any:
        return make(self._call, self.place, *options)

    def strided_part(self, sizes: Any, arrays: Any, _at: Any, *made: Any) -> Any:
        return self.part(sizes, *made, tuple(getattr(array, "strides", ()) for array in arrays))


class Prepared:
    def __init__(self, kind: Any, sizes: Sequence[int], inputs: Sequence[Any]) -> None:
        self._kind, self._sizes, self.inputs = kind, sizes, inputs
        self.op: Op = kind.op
        self.place: Place = kind.place
        self.device = self.place.device
        self.outputs, self.returns_tuple, self.is_dynamic, self.runs_afresh, self.dense = kind.part(
            sizes, parts.outline
        )
        self.inexact_outputs = [
            n for n, spec in enumerate(self.outputs) if spec.dtype.is_inexact and not spec.weak
        ]
        #: The operands that a gradient can flow to.
        self.flows = [
            n
            for n, spec in enumerate(inputs)
            if spec and spec.dtype.is_inexact and not spec.weak
            if self.inexact_outputs and self.op.gradient is not False
        ]
        #: What `find_saved` has given for each mask.
        self.saved: dict[int, Sequence[int]] = {}
        self._reads: dict[Any, tuple[int, ...]] = {}
        self._plans: dict[Any, Any] = {}

    @cached_property
    def call(self) -> Call:
        """It is not needed to run it, and costs more than binding a plan does."""
        return self._kind.call(iter(self._sizes))

    @property
    def kernel(self) -> Callable[..., Any]:
        return self._kind.part(self._sizes, parts.kernel)

    def reads(self, needed: Flags, given: Flags) -> tuple[int, ...]:
        """See `Pullback.reads`."""
        if (found := self._reads.get((needed, given))) is None:
            found = self._kind.part(self._sizes, parts.reads, needed, given)
            self._reads[needed, given] = found
        return found

    def find_saved(self, mask: int) -> Sequence[int]:
        """What backward reads of the operands + results, by the bit mask of those that need it."""
        count, results = len(self.inputs), range(len(self.outputs))
        needed = tuple([bool(mask >> n & 1) for n in range(count)])
        try:
            reads = self.reads(needed, tuple([n in self.inexact_outputs for n in results]))
        except Exception:  # it fails again, and is reported, if backward ever gets here
            reads = ()
        return self.saved.setdefault(mask, [n for n in reads if n < count + len(results)])

    def _plan(self, key: Any, arrays: Sequence[Any], at: Sequence[int], *made: Any) -> Any:
        if len(self._plans) >= _MOST_LAYOUTS:
            self._plans.clear()
        return self._plans.setdefault(key, self._kind.strided_part(self._sizes, arrays, at, *made))

    def forward(self, arrays: Sequence[Any]) -> Sequence[Any]:
        key = tuple([getattr(array, "strides", ()) for array in arrays])
        run = self._plans.get(key) or self._plan(key, arrays, range(len(arrays)), parts.forward)
        return self.device.run(run, *arrays)

    def backward(self, needed: Flags, given: Flags, arrays: Sequence[Any]) -> Any:
        """What `parts.backward` gives, for the arrays that are read."""
        key = needed, given, *[getattr(array, "strides", ()) for array in arrays]
        if plan := self._plans.get(key):
            return plan
        reads = self.reads(needed, given)
        return self._plan(key, arrays, reads, parts.backward, needed, given, reads)


def _alone(call: Call, place: Place) -> Prepared:
    return Prepared(_Alone(call, place), (), [spec and spec.on(place) for spec in call.specs])


def prepare(
    op: Op, specs: Sequence[Any], attrs: dict[str, Any], place: Place, fixed: Sequence[bool]
) -> Prepared:
    """The specs are those of tensors on the place. `kind_of` explains `fixed`."""
    if op.is_built_in and not op.stateful and specs:
        return Prepared(*kind_of(op, specs, attrs, place, fixed), specs)
    return _alone(resolve(op, tuple(spec and spec.on(None) for spec in specs), attrs), place)


@functools.lru_cache(maxsize=256)
def settled(prepared: Prepared, shapes: tuple[tuple[int, ...], ...]) -> Prepared:
    """A call whose shapes depend on data, with those that it turned out to have: for backward."""
    call = prepared.call
    outputs = tuple(x if x.weak else x.like(n) for x, n in zip(call.outputs, shapes, strict=True))
    return _alone(dataclasses.replace(call, outputs=outputs, derived={}), prepared.place)


@functools.lru_cache(maxsize=1024)
def prepare_for(op: Op, *specs: Spec, **attrs: Any) -> Prepared:
    """For tensors that are all on one place."""
    assert specs[0].place
    return prepare(op, specs, attrs, specs[0].place, [False] * len(specs))


CACHES.append(prepare_for.cache_clear)
