"""Decides, for each call, between a compiled entry, a new trace and plain eager code."""

import itertools
import logging
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from paddle.devices import current_place
from paddle.ops.core.promotion import default_float
from paddle.ops.core.table import CACHES

from .. import mode
from ..eager.dispatcher import EAGER
from ..eager.pending import PENDING, settle
from ..eager.saved import SAVE_HOOKS
from ..eager.tensor import Tensor
from ..eager.watching import is_watched
from ..graph.nodes import Origin
from ..runtime.collector import collector_paused
from ..tensor.settings import GRAD_ENABLED
from .deferring import Deferred
from .entry import Entry, Failed, Overlap
from .free_sizes import FreeSizes, History
from .refusal import Diverged, NeedsPath, Unrecordable, is_raised_by_user
from .segment import LOCK
from .tracing import Arguments, Refusal, definition_of, explain, trace
from .walk import MOST_THINGS

#: Entries are kept for so many sets of argument shapes, and for so many states with each.
SIGNATURES, STATES = 64, 8
#: A trace costs this many calls that found an entry. A function starts with the price of 16.
PRICE, MOST_CREDIT = 32, 16 * 32
MOST_REMEDIES = 64  # in one call; a function that needs more is still being set up
MOST_ITEMS = 4096  # in a container; checking more at each call would cost what compiling gains
MOST_SET_UPS = 2  # calls in a row that make parameters, and so are not compiled
MOST_TRIES = 2  # traces with free sizes that may come to nothing
MOST_WARNINGS = 8  # for one function, each about another line

JIT_LOG = logging.getLogger("paddle.jit")
_definitions = [object()]
CACHES.append(lambda: _definitions.__setitem__(0, object()))

#: An entry's guard refuses a call; or its run takes a path that it is not exact for.
_UNFIT, _DIVERGED = object(), object()
#: In a key, in place of the specs: entries that have free sizes or floats.
_FREE = object()


class FallbackWarning(UserWarning):
    """A `to_static` function runs as plain eager code."""


def _specs_in(x: Any, depth: int = 3) -> tuple[Any, ...]:
    """Return the specs near the top of a batch of lists and dicts. The guard has the rest."""
    if type(x) not in (list, tuple, dict) or not depth:
        return ()
    items = itertools.islice(x.values() if type(x) is dict else x, 16)
    parts = ([y._spec] if isinstance(y, Tensor) else _specs_in(y, depth - 1) for y in items)
    return tuple(itertools.chain.from_iterable(parts))


class Cache:
    def __init__(self, name: str, rewrite: Callable[[Any], Any], is_strict: bool) -> None:
        """`rewrite` turns a function's branches and loops into recorded ones.

        With `is_strict`, what cannot be recorded is an error, and there is no end to tracing.
        """
        self.name, self.rewrite, self.is_strict = name, rewrite, is_strict
        self.entries: dict[Any, list[Entry | Refusal]] = {}
        self.traces, self._credit = 0, MOST_CREDIT
        #: The entry that ran last.
        self.latest: Entry | None = None
        self._warned: set[Origin | None] = set()
        #: Whether it has said why it is traced so often.
        self._has_explained = False
        #: How many calls in a row have been set-up.
        self._set_ups = 0
        self._histories: dict[Any, History] = {}
        self._tries_to_free = MOST_TRIES
        self._deferred = Deferred(lambda: _Quiet(name, lambda function: function, is_strict=False))

    def __call__(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if PENDING.segment:
            settle()
        if is_watched():
            return function(*args, **kwargs)
        arguments = function, args, kwargs
        if SAVE_HOOKS.get():
            return self._eagerly(arguments, "it is called under saved_tensors_hooks", None)
        amp = mode.amp_policy()
        settings = amp, GRAD_ENABLED.get(), default_float(), current_place().device, _definitions[0]
        # Most calls are like the last, and its guard checks the shapes too.
        tried = (
            latest
            if (latest := self.latest) and latest.key[0] == settings and not latest.is_general
            else None
        )
        miss = self._attempt(tried, arguments) if tried else _UNFIT
        if miss is not _UNFIT and miss is not _DIVERGED:
            return miss
        given = (*args, *kwargs.values())
        key = settings, *[x._spec if isinstance(x, Tensor) else _specs_in(x) for x in given]
        for entry in (*self.entries.get(key, ()), *self.entries.get((settings, _FREE), ())):
            result = _UNFIT if entry is tried else self._attempt(entry, arguments)
            if result is _DIVERGED:
                miss = result
            elif result is not _UNFIT:
                if isinstance(entry, Entry):
                    entry.key = key
                return result
        return self._call_anew(key, arguments, miss is _DIVERGED)

    def _attempt(
        self, entry: Entry | Refusal, arguments: Arguments, made: ExitStack | None = None
    ) -> Any:
        """Return the result of the call, or a sign that the entry is not the one for it.

        A new entry comes with what drops the state that was `made` for it, should its run fail.
        """
        if (things := entry.guard.check(arguments)) is None:
            return _UNFIT
        self._credit += self._credit < MOST_CREDIT
        if isinstance(entry, Refusal):
            return self._eagerly(arguments, entry.what, entry.origin)
        try:
            if PENDING.is_on:  # the tensors that it hands out must not wait
                with mode.using(EAGER):
                    result = entry.run(things)
            else:
                result = entry.run(things)
        except Overlap:
            what = "it writes to one of two tensors that overlap, or reshapes a strided one"
            is_allowed = False
        except Failed as failed:
            if made:
                made.close()
            # On another call's path, an op may fail before the check that would tell so.
            if isinstance(failed.__cause__, Diverged) or (entry.follows_path and not made):
                return _DIVERGED
            # Eager code raises the error after just the effects that come before it.
            what, is_allowed = f"it handles an op's {type(failed.__cause__).__name__}", True
        else:
            self.latest = entry
            return result
        return self._eagerly(arguments, what, None, is_allowed)

    def _call_anew(self, key: Any, arguments: Arguments, diverges: bool) -> Any:
        is_full = key not in self.entries and len(self.entries) >= SIGNATURES
        if not self.is_strict and (self._credit < PRICE or is_full):
            if self._has_explained:
                return self._deferred(*arguments)
            result = self._eagerly(arguments, *self._what_changes(key, arguments, diverges))
            self._has_explained = True
            return result
        # A collection runs unrelated callbacks and finalizers, which a trace would take as its own.
        with LOCK, collector_paused():
            entry, failure = self._best(key, arguments, diverges, made := ExitStack())
        if failure:
            made.close()
        self.traces, self._credit = self.traces + 1, max(self._credit - PRICE, 0)
        self._set_ups = self._set_ups + 1 if getattr(failure, "is_passing", False) else 0
        if 0 < self._set_ups <= MOST_SET_UPS:
            return arguments[0](*arguments[1], **arguments[2])
        if failure and self.is_strict and not isinstance(failure, Unrecordable):
            return self._raise(arguments, entry, failure)
        if self._set_ups or (failure and self.is_strict):
            return self._eagerly(arguments, entry.what, entry.origin)
        del failure  # whose frames hold the arguments
        if isinstance(entry, Entry):
            entry.key = key
        if is_full:
            self.entries.pop(next(iter(self.entries)), None)
        home = (key[0], _FREE) if isinstance(entry, Entry) and entry.is_general else key
        self.entries[home] = [entry, *self.entries.get(home, ())][:STATES]
        if (result := self._attempt(entry, arguments, made)) is _DIVERGED and not diverges:
            return self._call_anew(key, arguments, diverges=True)
        if result is _UNFIT or result is _DIVERGED:
            return self._eagerly(arguments, "what it reads changes while it is traced", None)
        return result

    def _best(
        self, key: Any, arguments: Arguments, diverges: bool, made: ExitStack
    ) -> tuple[Any, BaseException | None]:
        """Trace the function with free sizes, if any have changed. Failing that, trace it as it is
        written, then rewritten, and then along this call's path."""

        def rewritten(*args: Any, **kwargs: Any) -> Any:
            return self.rewrite(arguments[0])(*args, **kwargs)

        def traced(run: Any, follows_path: bool, frees: bool = False) -> tuple[Any, Any]:
            most_items = MOST_THINGS if self.is_strict else MOST_ITEMS
            for _ in range(MOST_REMEDIES):  # it may want state that can be made beforehand
                sizes = FreeSizes(history, frees)
                entry, failure = trace(arguments, run, follows_path, most_items, sizes)
                if not (remedy := getattr(failure, "remedy", None)):
                    break
                made.callback(remedy())
            return entry, failure

        earlier = self._histories.get(key[0])
        history = self._histories[key[0]] = earlier or History()
        history.note_numbers(*arguments[1:])
        is_new = earlier and (history.changed or history.floats or key not in self.entries)
        while is_new and self.latest and self._tries_to_free and not diverges:
            entry, failure = traced(rewritten, False, frees=True)
            # A loop or a branch on a free size is slower than a trace for each size.
            if not failure and entry.blocks - entry.float_conditions <= self.latest.blocks:
                return entry, None
            why = explain(failure)[0] if failure else "it has a loop or a branch on one"
            JIT_LOG.info("to_static: %s is traced for each set of sizes: %s", self.name, why)
            if not history.floats:
                self._tries_to_free -= 1
                break
            history.give_up_floats()
            is_new = history.changed or key not in self.entries
        attempts = [(arguments[0], False), (rewritten, False), (rewritten, True)][2 * diverges :]
        for run, follows_path in attempts:
            entry, failure = traced(run, follows_path)
            goes_on = isinstance(failure, NeedsPath) if run is rewritten else failure
            if not goes_on or getattr(failure, "is_passing", False):
                break
        return entry, failure

    def _what_changes(self, key: Any, arguments: Arguments, diverges: bool) -> Any:
        """Return why no entry fits a call."""
        function, origin = arguments[0], None
        if diverges:
            what = "it takes other paths through its branches"
        elif entries := self.entries.get(key) or self.entries.get((key[0], _FREE)):
            what, origin = entries[0].guard.explain(arguments)
        else:
            names = itertools.chain(definition_of(function)[1], itertools.repeat("an argument"))
            pairs = zip(names, next(reversed(self.entries), key)[1:], key[1:], strict=False)
            changes = (f"`{name}` was {old} and is {new}" for name, old, new in pairs if old != new)
            what = next(changes, "its arguments or settings have changed")
        return f"it has been traced too often: {what}", origin

    def _eagerly(
        self, arguments: Arguments, what: str, origin: Origin | None, is_allowed: bool = False
    ) -> Any:
        function, args, kwargs = arguments
        is_refused = self.is_strict and not is_allowed
        if not is_refused and (origin in self._warned or len(self._warned) >= MOST_WARNINGS):
            return self._deferred(function, args, kwargs)
        line = origin or definition_of(function)[0]
        if is_refused:
            raise RuntimeError(f"(Unimplemented) {self._refused_at(line)}: {what}")
        self._warned.add(origin)
        try:
            result = self._deferred(function, args, kwargs)
        except BaseException:  # an error of its own is all that needs saying
            self._warned.discard(origin)
            raise
        message = f"to_static: {self.name} runs eagerly, at {line}: {what}"
        JIT_LOG.info("%s", message)
        warnings.warn_explicit(message, FallbackWarning, *line or ("<unknown>", 0))
        return result

    def _refused_at(self, origin: Origin | None) -> str:
        return f"to_static: {self.name} cannot be recorded whole, at {origin}"

    def _raise(self, arguments: Arguments, refusal: Refusal, failure: BaseException) -> Any:
        """Raise a trace's failure, after the effects that come before it if the user raised it."""
        if is_raised_by_user(failure):
            arguments[0](*arguments[1], **arguments[2])
        failure.add_note(self._refused_at(refusal.origin))
        raise failure


class _Quiet(Cache):
    """Compiles a segment, of whose ups and downs the user need not hear."""

    def _eagerly(self, arguments: Arguments, *_: Any, **__: Any) -> Any:
        return arguments[0](*arguments[1], **arguments[2])
