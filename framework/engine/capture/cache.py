"""Decides, for each call, between a compiled entry, a new trace and plain eager code."""

import itertools
import logging
import traceback
from collections.abc import Callable
from typing import Any

from paddle.devices.threadsafe import fork_safe_lock
from paddle.ops.table import CACHES

from ..compiler.collector import collector_paused
from ..eager.saved import SAVE_HOOKS
from ..graph.nodes import Origin, is_ours
from .entry import Arguments, Entry, context
from .refusal import Awaiting, Unrecordable

#: Entries are kept for so many sets of argument shapes, and for so many states with each.
SIGNATURES, STATES = 64, 6
#: A trace costs this many calls that found an entry. A function starts with the price of 16.
PRICE, MOST_CREDIT = 32, 16 * 32
REMEDIES = 4  # in one call; a function that needs more runs eagerly once

LOG = logging.getLogger("paddle.jit")
_tracing = fork_safe_lock()  # a trace changes the user's objects until it is rolled back
_SPEC, _NONE = itertools.repeat("_spec"), itertools.repeat(None)
_definitions = [object()]
CACHES.append(lambda: _definitions.__setitem__(0, object()))


def explain(failure: BaseException) -> tuple[str, Origin | None]:
    """What could not be recorded, and the user's line that does it."""
    if isinstance(failure, Unrecordable):
        return f"it {failure.what}", failure.origin
    frames = [x for x in traceback.extract_tb(failure.__traceback__) if not is_ours(x.filename)]
    return str(failure), Origin(frames[-1].filename, frames[-1].lineno or 0) if frames else None


def _remedied(arguments: Arguments, run: Callable[..., Any]) -> Entry:
    """Trace, and start again whenever the function wants state that can be made beforehand."""
    entry = Entry(arguments, run)
    for _ in range(REMEDIES):
        if not (remedy := getattr(entry.failure, "remedy", None)):
            break
        remedy()
        entry = Entry(arguments, run)
    return entry


class Cache:
    def __init__(self, name: str, rewrite: Callable[[Any], Any], is_strict: bool) -> None:
        """`rewrite` turns a function's branches and loops into recorded ones.

        With `is_strict`, what cannot be recorded is an error.
        """
        self.name, self.rewrite, self.is_strict = name, rewrite, is_strict
        self.entries: dict[Any, list[Entry]] = {}
        self.traces, self._credit = 0, MOST_CREDIT
        #: The entry that ran last.
        self.latest: Entry | None = None

    def __call__(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        arguments = function, args, kwargs
        given = (*args, *kwargs.values()) if kwargs else args
        key = context(), _definitions[0], *map(getattr, given, _SPEC, _NONE)
        for entry in self.entries.get(key, ()):
            if (things := entry.guard(arguments)) is not None:
                self._credit += self._credit < MOST_CREDIT
                break
        else:
            entry, things = self._trace(key, arguments)
        if entry and entry.failure and self.is_strict and not isinstance(entry.failure, Awaiting):
            self._refuse(entry.failure)
        if things is None or entry.failure or SAVE_HOOKS.get():
            return function(*args, **kwargs)
        self.latest = entry
        return entry.run(things, lambda: function(*args, **kwargs))

    def _trace(self, key: Any, arguments: Arguments) -> tuple[Any, Any]:
        if self._credit < PRICE or (key not in self.entries and len(self.entries) >= SIGNATURES):
            return None, None
        # A collection runs unrelated callbacks and finalizers, which a trace would take as its own.
        with _tracing, collector_paused():
            entry = _remedied(arguments, arguments[0])
            if entry.failure and not getattr(entry.failure, "is_passing", False):
                entry = _remedied(arguments, lambda *a, **k: self.rewrite(arguments[0])(*a, **k))
        self.traces, self._credit = self.traces + 1, self._credit - PRICE
        if getattr(entry.failure, "is_passing", False):
            return None, None
        if entry.failure:
            LOG.info("%s runs eagerly, since %s (%s)", self.name, *explain(entry.failure))
        self.entries[key] = [entry, *self.entries.get(key, ())][:STATES]
        return entry, entry.guard(arguments)

    def _refuse(self, failure: BaseException) -> None:
        what, origin = explain(failure)
        message = f"to_static: {self.name} cannot be recorded whole, at {origin}: {what}"
        if isinstance(failure, Unrecordable):
            raise RuntimeError(f"(Unimplemented) {message}") from None
        failure.__notes__ = [message.rpartition(f": {what}")[0]]
        raise failure
