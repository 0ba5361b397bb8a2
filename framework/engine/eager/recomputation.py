"""Runs a function without saving tensors for its gradient, and again when backward asks for one.

The tape is the usual one, so hooks, `paddle.grad` and results that leave by a side way all work.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from paddle import ops
from paddle.devices import Array, dtypes
from paddle.devices.errors import precondition_not_met
from paddle.ops import Spec
from paddle.ops.random.generator import GENERATOR

from ..tensor.pytree import leaves, mapped
from ..tensor.settings import GRAD_ENABLED, setting
from .custom import keep
from .pending import settle
from .saved import SAVE_HOOKS, Saved, restore, save
from .tensor import Storage, Tensor


class Journal:
    """What a function's writes replaced, so that its second run starts from the same buffers.

    That run then leaves no trace: batch norm, for one, updates its moments only once.
    """

    def __init__(self) -> None:
        #: For memory that is still in use, each write's device, target, old elements and version.
        self.writes: WeakKeyDictionary[Storage, list[Any]] = WeakKeyDictionary()

    def note(self, x: Tensor) -> None:
        if x.stop_gradient:
            storage, device = x._shared_storage(), x.place.device
            entry = device, x._array, device.run(x._array.copy), storage.version
            self.writes.setdefault(storage, []).append(entry)

    @contextmanager
    def undone(self) -> Iterator[None]:
        def put(storage: Storage, device: Any, array: Array, old: Array, version: int) -> None:
            settle()
            device.run(array.__setitem__, ..., old)
            storage.version, storage.stamp = version, None

        with ExitStack() as redo:
            for storage, entries in list(self.writes.items()):
                for device, array, old, version in reversed(entries):
                    now = device.run(array.copy), storage.version
                    redo.callback(put, storage, device, array, *now)
                    put(storage, device, array, old, version)
            yield


#: Those that hear of each write before it is made.
JOURNALS: ContextVar[tuple[Journal, ...]] = ContextVar("journals", default=())


def _random_state() -> tuple[Any, ...]:
    return GENERATOR.get_state(), np.random.get_state(legacy=False), random.getstate()


def _set_random_state(ours: Any, numpys: Any, pythons: Any) -> None:
    GENERATOR.set_state(ours)
    np.random.set_state(numpys)
    random.setstate(pythons)


def _norms(results: Any) -> list[Tensor]:
    """Return a number for each result, which shows whether a second run has computed the same."""
    floats = [x for x in leaves(results, Tensor) if x.dtype.kind == "f"]
    with setting(GRAD_ENABLED, False):
        return [ops.vector_norm(ops.convert(x, dtypes.float32)) for x in floats]


def _agree(first: list[Tensor], second: list[Tensor]) -> bool:
    """Return whether norms agree. A GPU's atomic sums may differ in their last bits."""
    a, b = ([x.item() for x in norms] for norms in (first, second))
    return len(a) == len(b) and np.allclose(a, b, rtol=1e-4, atol=0, equal_nan=True)


class _Kept:
    def __init__(self, x: Tensor) -> None:
        self.tensor = keep(x, "recompute")


class _Segment:
    """One call. It lives as long as the steps that would have saved a tensor."""

    def __init__(self, function: Callable[..., Any], arguments: Any, keeps_random: bool) -> None:
        self.function, self.arguments = function, mapped(_Kept, arguments, Tensor)
        self.settings, self.journal = copy_context(), Journal()
        self.random_state = _random_state() if keeps_random else None
        self.specs: list[Spec] = []
        #: The first run's `_norms`, if the second must repeat them.
        self.norms: list[Tensor] | None = None
        #: What the second run has saved, and backward has not yet taken.
        self.ready: dict[int, Saved] = {}

    def pack(self, x: Tensor) -> int:
        self.specs.append(x._spec)
        return len(self.specs) - 1

    def unpack(self, n: int) -> Tensor:
        if n not in self.ready:
            self.settings.copy().run(self._run_again)
        return restore(self.ready.pop(n), self.specs[n], "recompute")

    def _run_again(self) -> None:
        specs: list[Spec] = []
        saved: list[Saved] = []

        def collect(x: Tensor) -> int:
            specs.append(x._spec)
            saved.append(save(ops.copy(x) if x._storage in self.journal.writes else x))
            return len(saved) - 1

        JOURNALS.set(())
        SAVE_HOOKS.set((collect, lambda n: restore(saved[n], specs[n], "recompute")))
        with self.journal.undone(), ExitStack() as undo:
            args, kwargs = mapped(lambda kept: kept.tensor(), self.arguments, _Kept)
            if self.random_state:
                undo.callback(_set_random_state, *_random_state())
                _set_random_state(*self.random_state)
            norms = _norms(self.function(*args, **kwargs))
        if specs != self.specs or (self.norms is not None and not _agree(self.norms, norms)):
            raise precondition_not_met(
                "recompute: the function made other tensors when it ran again in backward. "
                "What it reads must not be changed in place before then, nor `training` switched"
            )
        self.ready = dict(enumerate(saved))
        saved.clear()  # a tensor that has left the function must not keep the rest alive


def recompute(function: Callable[..., Any], args: Any, kwargs: Any, keeps_random: bool) -> Any:
    """See `Mode.recompute`."""
    segment = _Segment(function, (args, kwargs), keeps_random)
    journals = *JOURNALS.get(), segment.journal
    with setting(SAVE_HOOKS, (segment.pack, segment.unpack)), setting(JOURNALS, journals):
        results = function(*args, **kwargs)
    segment.norms = _norms(results) if keeps_random else None
    return results
