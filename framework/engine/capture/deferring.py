"""Runs a function's Python as it is, and its ops as compiled segments.

Each op gives tensors that wait. Reading one, or changing a tensor that a waiting op reads, runs the
segment. So nothing is guarded or replayed but the ops themselves, which are compiled like any other
function once the same ones have come twice.
"""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle.devices import dtypes
from paddle.devices.places import CUDAPinnedPlace
from paddle.ops import Op, Spec
from paddle.ops.core.interpreter import CURRENT, PROCESS, Process, call_key
from paddle.ops.core.table import CACHES

from .. import mode
from ..eager.dispatcher import EAGER, described
from ..eager.eviction import Eviction
from ..eager.pending import PENDING, settle
from ..eager.prepared import Prepared, prepare
from ..eager.saved import SAVE_HOOKS
from ..eager.tensor import Tensor, wrap
from ..tensor.operand import accept
from ..tensor.settings import GRAD_ENABLED, setting
from .failures import can_fail
from .kinds import Frozen
from .segment import LOCK, Segment, Step, can_wait_for, let_tensors_wait, replayed, without_numbers

LEAST_STEPS = 8  # of a segment that is compiled
MOST_SEGMENTS = 64  # that are compiled for one function
#: After so many calls, a function with most of its ops outside compiled segments stops deferring.
TRIAL = 8

Compile = Callable[[], Callable[..., Any]]


class _Replay(Frozen):
    """A segment as a function of the numbers that have changed, and then of its inputs."""

    def __init__(self, steps: Any, wanted: Any, numbers: Sequence[Any], varying: list[int]) -> None:
        self.steps, self.wanted, self.numbers, self.varying = steps, wanted, numbers, varying


def _replay(replay: _Replay, *arguments: Any) -> list[Any]:
    numbers, count = list(replay.numbers), len(replay.varying)
    for n, number in zip(replay.varying, arguments, strict=False):
        numbers[n] = number
    return replayed(replay.steps, replay.wanted, arguments[count:], numbers)


class _Compiled:
    """The segments that have the same steps."""

    def __init__(self, steps: Sequence[Step], wanted: Any, numbers: Any, compile: Compile) -> None:
        self._replay = _Replay(steps, wanted, numbers, [])
        self._has_grad, self._cache = any(step.has_grad for step in steps), compile()

    def __call__(self, inputs: Sequence[Tensor], numbers: Sequence[Any]) -> list[Any]:
        replay = self._replay
        pairs = enumerate(zip(numbers, replay.numbers, strict=True))
        changed = {n for n, (a, b) in pairs if a is not b and (a != b or repr(a) != repr(b))}
        if not changed.issubset(replay.varying):
            varying = sorted(changed.union(replay.varying))
            self._replay = replay = _Replay(replay.steps, replay.wanted, replay.numbers, varying)
        with setting(GRAD_ENABLED, self._has_grad):
            return self._cache(
                _replay, (replay, *(numbers[n] for n in replay.varying), *inputs), {}
            )


class Deferred:
    """The segments of one function. `compile` gives what compiles a function at its calls."""

    def __init__(self, compile: Compile) -> None:
        self._compile = compile
        self._known: dict[Any, _Compiled] = {}
        #: The hashes of the segments that have come once, with their numbers.
        self._once: dict[int, Sequence[Any]] = {}
        #: The steps in compiled segments less those in others, and the calls so far.
        self._balance = self._calls = 0

    def __call__(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Only the main thread defers, so there is one segment at a time."""
        is_free = not (PENDING.is_on or PENDING.segment) and isinstance(mode.bottom(), Process)
        if not (is_free and _in_main_thread()) or (self._calls > TRIAL and self._balance < 0):
            return function(*args, **kwargs)
        let_tensors_wait()
        self._calls += 1
        try:
            PENDING.is_on, DEFERRING.runner = True, self._run
            mode.put_at_bottom(DEFERRING)
            return function(*args, **kwargs)
        finally:
            PENDING.is_on, DEFERRING.runner = False, None
            if mode.bottom() is DEFERRING:
                mode.put_at_bottom(PROCESS)
            settle()

    def _run(self, steps: Any, wanted: Any, inputs: Any, numbers: Any) -> list[Any]:
        compiled = self._known.get(key := (steps, wanted))
        if not compiled and len(steps) >= LEAST_STEPS and len(self._known) < MOST_SEGMENTS:
            if (first := self._once.pop(hash(key), None)) is not None and len(first) == len(
                numbers
            ):
                compiled = self._known[key] = _Compiled(steps, wanted, first, self._compile)
            elif len(self._once) < 16 * MOST_SEGMENTS:
                self._once[hash(key)] = numbers
        self._balance += len(steps) if compiled else -len(steps)
        return compiled(inputs, numbers) if compiled else replayed(steps, wanted, inputs, numbers)


class _Deferring(Process):
    """Follows the process's mode too, and defers only while that is eager."""

    mode: Any = property(lambda _: PROCESS.mode)

    def __init__(self) -> None:
        super().__init__()
        self.runner: Any = None
        self._eviction, self._is_total = Eviction(self.prepared), dict[Any, bool]()
        CACHES.append(self._eviction.clear)

    def apply(self, op: Op, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        if PROCESS.mode is not EAGER:
            return _now(op, attrs, *operands)
        accepted, attrs = accept(op, operands, attrs)
        if (run := self.prepared.get(key := call_key(op, accepted, attrs))) is None:
            run = self._shortcut(op, accepted, attrs)
            if op.is_built_in:
                self._eviction.add(key, run)
        return run(*accepted)

    def _shortcut(
        self, op: Op, operands: Sequence[Any], attrs: dict[str, Any]
    ) -> Callable[..., Any]:
        now = functools.partial(_now, op, attrs)
        tensors = [(n, x._spec) for n, x in enumerate(operands) if isinstance(x, Tensor)]
        places = {spec.place for _, spec in tensors if not spec.weak}
        keys = [n for n, spec in tensors if spec.weak]
        if not op.is_built_in or op.stateful or op.reinterprets or len(places) != 1:
            return now
        specs, place, kinds = described(op, operands)
        assert place
        if isinstance(place, CUDAPinnedPlace) or any(
            op.own_dtypes(n) != (dtypes.int64,) for n in keys
        ):
            return now
        prepared = prepare(op, specs, attrs, place, [kind == "p" for kind in kinds])
        if prepared.runs_afresh or prepared.is_dynamic or not self._never_fails(prepared):
            return now
        numbers: list[Any] = []
        form = without_numbers(tuple(attrs.items()), numbers)
        return functools.partial(self._record, prepared, form, numbers, keys, now)

    def _never_fails(self, prepared: Prepared) -> bool:
        """An op that may raise runs at once, so that its error comes from its own line."""
        key = prepared.op, *(x and x.dtype for x in prepared.inputs)
        if key not in self._is_total:
            self._is_total[key] = not can_fail(prepared.call)
        return self._is_total[key] and not any(x.weak for x in prepared.outputs)

    def _record(
        self, prepared: Prepared, form: Any, numbers: Any, keys: Any, now: Any, *operands: Any
    ) -> Any:
        is_on = self.runner and PROCESS.mode is EAGER and _in_main_thread()
        if not is_on or EAGER.observers or SAVE_HOOKS.get():
            return now(*operands)
        if keys:  # a random key is another number at each call
            operands = tuple(
                _as_tensor(x, prepared) if n in keys else x for n, x in enumerate(operands)
            )
        with LOCK:
            segment = PENDING.segment
            if segment and (segment.place != prepared.place or segment.is_full):
                segment = segment.run()
            for x in operands:
                if _may_overflow(x, prepared):
                    return now(*operands)
                if not isinstance(x, Tensor) or (segment and segment.makes(x)):
                    continue
                # A view costs nothing now, but that of a weight would hide that it is frozen.
                if not can_wait_for(x) or (prepared.op.view and not x.persistable):
                    return now(*operands)
            if not segment:
                segment = PENDING.segment = Segment(prepared.place, self.runner)
            segment.add(prepared.op, form, numbers, operands)
            results = tuple(map(segment.result, prepared.outputs))
        return results if prepared.returns_tuple else results[0]


def _now(op: Op, attrs: dict[str, Any], *operands: Any) -> Any:
    with setting(CURRENT, PROCESS):
        return op(*operands, **attrs)


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _may_overflow(number: Any, prepared: Prepared) -> bool:
    """Whether it is an integer that an operand's dtype may not hold."""
    if type(number) is not int or 0 <= number < 128:
        return False
    kinds = (np.iinfo(x.dtype.numpy) for x in prepared.inputs if x and x.dtype.kind in "iu")
    return not all(kind.min <= number <= kind.max for kind in kinds)


def _as_tensor(key: Tensor, prepared: Prepared) -> Tensor:
    device = prepared.device
    array = device.run(device.xp.full, (), key._array, dtypes.int64.numpy)
    return wrap(array, Spec((), dtypes.int64, prepared.place))


DEFERRING = _Deferring()
