"""Keeps a run from leaving a mark until it has succeeded, so that other code can take its place."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from paddle.ops.random.generator import GENERATOR

from .kinds import is_immutable
from .stores import Holder, attributes_of, base_of, content
from .trust import Author, author_at, is_library


class _Journal(threading.local):
    output: list[Callable[[], Any]] | None = None
    holders: list[Holder]


_JOURNAL = _Journal()


def parts_of(thing: Any) -> list[Any]:
    """Return an object, and all that its attributes and items lead to within the framework."""
    found, pending = {}, [thing]
    while pending:
        if not (is_immutable(x := pending.pop()) or id(x) in found):
            found[id(x)] = x
            held = content(x) if base_of(type(x)) else attributes_of(x) or {}
            if x is thing or is_library(type(x).__module__):
                pending += held.values() if isinstance(held, dict) else held
    return list(found.values())


def later(action: Callable[[], Any]) -> None:
    """Give some output once the present run has succeeded, or now if nothing can undo that run."""
    action() if _JOURNAL.output is None else _JOURNAL.output.append(action)


def warning(caller: Any, message: Any, category: Any, stacklevel: int) -> Callable[[], None]:
    """Return an action that does what `warnings.warn` would have done, if a frame had called it."""
    if isinstance(message, Warning):
        message, category = str(message), type(message)
    for _ in range(stacklevel - 1):
        caller = caller.f_back or caller
        while caller.f_back and author_at(caller) is Author.CORE:
            caller = caller.f_back
    text, kind, namespace = str(message), category or UserWarning, caller.f_globals
    place = caller.f_code.co_filename, caller.f_lineno, namespace.get("__name__")

    def give() -> None:
        warnings.warn_explicit(text, kind, *place, namespace.setdefault("__warningregistry__", {}))

    def action() -> None:
        if any(how == "error" and issubclass(kind, of) for how, _, of, *_ in warnings.filters):
            raise kind(text)  # which has eager code decide
        later(give)

    return action


def changing(thing: Any) -> None:
    """Note that the present run is about to change an object's attributes."""
    if _JOURNAL.output is not None:
        stores = filter(None, map(attributes_of, parts_of(thing)))
        _JOURNAL.holders += (Holder(x, dict(x), counts=lambda _: True) for x in stores)


@contextmanager
def transaction() -> Iterator[None]:
    outer, generator = dict(vars(_JOURNAL)), GENERATOR.get_state()
    output: list[Callable[[], Any]] = []
    _JOURNAL.output, _JOURNAL.holders = output, []
    try:
        yield
    except (Exception, SystemExit):
        for holder in reversed(_JOURNAL.holders):
            holder.undo()
        GENERATOR.set_state(generator)
        raise
    finally:
        vars(_JOURNAL).update({"output": None, "holders": []} | outer)
    for action in output:
        action()
