"""A run of op calls that have been put off, and the tensors that wait for their results.

A tensor that waits has a spec and no other slot, so whatever reads one comes to `__getattr__`.
"""

import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import copy_context
from typing import Any, NamedTuple

from paddle.devices import Place
from paddle.devices.errors import precondition_not_met
from paddle.devices.threadsafe import fork_safe_lock
from paddle.ops import Op, Spec
from paddle.ops.core.interpreter import CURRENT

from ..eager.dispatcher import EAGER, described
from ..eager.pending import PENDING, settle
from ..eager.recomputation import JOURNALS
from ..eager.saved import SAVE_HOOKS
from ..eager.tensor import Parameter, Storage, Tensor
from ..graph.recorder import resolve
from ..tensor.modes import current_mode
from ..tensor.pytree import as_tuple
from ..tensor.settings import GRAD_ENABLED, setting
from .failures import can_fail

#: Held by a trace, which changes the user's objects until it is rolled back, and by a segment.
LOCK = fork_safe_lock()
MOST_STEPS, MOST_BYTES = 4096, 1 << 25
_SLOTS = Tensor.__slots__
_NUMBERS = bool, int, float, complex


class Step(NamedTuple):
    """An op call without its tensors and numbers, whose types stand in their places."""

    op: Op
    attrs: tuple[tuple[str, Any], ...]
    #: Results count up from 0, and the segment's inputs down from -1.
    operands: tuple[Any, ...]
    has_grad: bool
    #: For an update, the operands that get its results.
    targets: tuple[int, ...] = ()


def without_numbers(value: Any, numbers: list[Any]) -> Any:
    if type(value) is tuple:
        return tuple([without_numbers(item, numbers) for item in value])
    if type(value) in _NUMBERS:
        numbers.append(value)
        return type(value)
    return value


def _with_numbers(value: Any, numbers: Iterator[Any]) -> Any:
    if type(value) is tuple:
        return tuple([_with_numbers(item, numbers) for item in value])
    return next(numbers) if type(value) is type and value in _NUMBERS else value


def replayed(steps: Sequence[Step], wanted: Sequence[int], inputs: Any, numbers: Any) -> list[Any]:
    """Make the calls in the current mode, and drop each result after its last use."""
    last = {x: n for n, step in enumerate(steps) for x in step.operands if type(x) is int}
    last |= dict.fromkeys(wanted, len(steps))
    values, count, numbers = {~n: x for n, x in enumerate(inputs)}, 0, iter(numbers)
    for n, (op, names, places, has_grad, targets) in enumerate(steps):
        attrs = {name: _with_numbers(value, numbers) for name, value in names}
        operands = [values[x] if type(x) is int else _with_numbers(x, numbers) for x in places]
        with setting(GRAD_ENABLED, has_grad):
            if targets:
                current_mode().update(op, operands, attrs, targets)
            else:
                results = as_tuple(op(*operands, **attrs))
                values.update((k, x) for k, x in enumerate(results, count) if k in last)
                count += len(results)
        for x in places:
            if type(x) is int and last[x] == n:
                values.pop(x, None)
    return [values[x] for x in wanted]


def _holders(x: Any) -> int:
    return sys.getrefcount(x._storage)


def _is_alone(x: Tensor) -> bool:
    """Whether nothing else can read a tensor's memory. A wrong no only makes an update run now."""
    if not x.persistable or type(x) not in (Tensor, Parameter):
        return False
    if x._storage is None:
        return True
    probe = object.__new__(Tensor)
    probe._storage = Storage()
    return x._view is None and not x._storage.is_exposed and _holders(x) == _holders(probe)


class Segment:
    def __init__(self, place: Place, runner: Callable[..., list[Any]]) -> None:
        """The runner takes what `replayed` does."""
        self.place, self._runner, self._thread = place, runner, threading.get_ident()
        self.steps: list[Step] = []
        self._numbers: list[Any] = []
        self._inputs: list[Tensor] = []
        self._results: list[weakref.ref[Tensor]] = []
        #: By `id`, which a result that has gone may leave to another tensor.
        self._positions: dict[int, int] = {}
        #: The inputs that wait for an update, with their slots.
        self._updated: dict[Tensor, list[Any]] = {}
        #: The bytes of the inputs that it may be alone in keeping, and of the largest.
        self._held = self._largest = 0
        self._context, self._is_running = copy_context(), False

    @property
    def is_full(self) -> bool:
        """A loop over batches must not keep them all."""
        return len(self.steps) >= MOST_STEPS or self._held > 4 * self._largest + MOST_BYTES

    def _position(self, x: Tensor) -> int | None:
        n = self._positions.get(id(x))
        return n if n is None or n < 0 or self._results[n]() is x else None

    def makes(self, x: Tensor) -> bool:
        """Whether a tensor waits for this segment."""
        return (n := self._position(x)) is not None and (n >= 0 or x in self._updated)

    def may_read(self, x: Tensor) -> bool:
        if self._position(x) is not None:
            return True
        storage = getattr(x, "_storage", None)
        others = (y for y in self._inputs if y not in self._updated)
        return storage is not None and any(y._storage is storage for y in others)

    def _wired(self, x: Any) -> Any:
        if type(x) in _NUMBERS:
            return without_numbers(x, self._numbers)
        if not isinstance(x, Tensor):
            return x
        if (position := self._position(x)) is None:
            position = self._positions[id(x)] = ~len(self._inputs)
            self._inputs.append(x)
            size = 0 if x.persistable else x._spec.size * x.dtype.itemsize
            self._held, self._largest = self._held + size, max(self._largest, size)
        return position

    def add(self, op: Op, attrs: Any, numbers: Sequence[Any], operands: Any, *targets: int) -> None:
        self._numbers += numbers
        wired = tuple(map(self._wired, operands))
        self.steps.append(Step(op, attrs, wired, GRAD_ENABLED.get(), targets))

    def result(self, spec: Spec) -> Tensor:
        x = object.__new__(Tensor)
        x._spec, self._positions[id(x)] = spec, len(self._results)
        self._results.append(weakref.ref(x))
        return x

    def takes_update(self, op: Op, operands: Any, attrs: dict[str, Any], targets: Any) -> bool:
        """Put off an update from results that wait, such as that of a batch norm's moments."""
        tensors, written = (
            [x for x in operands if isinstance(x, Tensor)],
            [operands[n] for n in targets],
        )
        with LOCK:
            if (
                self._is_running
                or self is not PENDING.segment
                or threading.get_ident() != self._thread
            ):
                return False
            others = [x for x in tensors if not self.makes(x)]
            if JOURNALS.get() or not op.is_built_in or len(others) == len(tensors):
                return False
            if any(map(self.makes, written)) or not all(map(_is_alone, written)):
                return False
            if not all(x.place == self.place and can_wait_for(x) for x in others):
                return False
            specs = tuple(spec and spec.on(None) for spec in described(op, operands)[0])
            if can_fail(resolve(op, specs, attrs)):
                return False
            numbers: list[Any] = []
            form = without_numbers(tuple(attrs.items()), numbers)
            self.add(op, form, numbers, operands, *targets)
            for x in written:
                self._updated[x] = [getattr(x, name) for name in _SLOTS]
                for name in _SLOTS:
                    delattr(x, name)
            return True

    def run(self, loses_input: bool = False) -> None:
        """If this fails, the tensors that wait never get their values.

        A compiled gradient may read more inputs than the ops' own do, so it must lose none.
        """
        is_exact = loses_input and any(step.has_grad for step in self.steps)
        runner = replayed if is_exact or threading.get_ident() != self._thread else self._runner
        with LOCK:
            if self._is_running:
                return
            self._is_running = True
            try:
                for x, slots in self._updated.items():
                    _fill(x, slots)
                self._context.run(self._run, runner)
            finally:
                PENDING.segment = None

    def _run(self, runner: Callable[..., list[Any]]) -> None:
        CURRENT.set(EAGER)
        SAVE_HOOKS.set(None)
        JOURNALS.set(())
        alive = {n: x for n, result in enumerate(self._results) if (x := result()) is not None}
        made = runner(tuple(self.steps), tuple(alive), self._inputs, self._numbers)
        twins, waiting = dict(zip(made, alive.values(), strict=True)), set(alive.values())
        for view in made:  # which must follow the tensors that the user holds
            while view not in waiting and view._view and (parent := view._view[0]) is not None:
                if parent in twins:
                    view._view = twins[parent], *view._view[1:]
                    break
                view = parent
        for x, twin in twins.items():
            _fill(twin, [getattr(x, name) for name in _SLOTS])


def _fill(x: Tensor, slots: Sequence[Any]) -> None:
    x._array, x._edge, x._storage, x._view = slots


def can_wait_for(x: Tensor) -> bool:
    """Whether any change to a tensor that has its values would be noticed first."""
    return not (x._storage and x._storage.is_exposed)


def _missing(x: Tensor, name: str) -> Any:
    if name in _SLOTS and hasattr(x, "_spec"):
        settle()
        with suppress(AttributeError):
            return object.__getattribute__(x, name)
        raise precondition_not_met("got a tensor whose ops failed or were interrupted")
    return object.__getattribute__(x, name)


def let_tensors_wait() -> None:
    """The hook slows every attribute of every tensor a little, so only a process that defers has
    it. A subclass would show in `type(x)`."""
    if "__getattr__" not in vars(Tensor):
        Tensor.__getattr__ = _missing  # type: ignore[assignment, method-assign]
