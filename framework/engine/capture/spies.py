"""Stand-ins for the built-in functions whose meaning depends on arguments that no line spells.

Python's hooks never show the arguments of a compiled function. So while a trace runs, these take
the places of the real ones. They tell the thread's watcher, if it has one, and then do the same.
"""

import builtins
import sys
import warnings
from collections.abc import Callable
from typing import Any

_HOMES = {
    **dict.fromkeys(["getattr", "hasattr", "setattr", "delattr", "id", "hash", "print"], builtins),
    "warn": warnings,
}
REAL = {name: getattr(home, name) for name, home in _HOMES.items()}


class Listener:
    """A tracing hook that wants to hear of these calls."""

    def hear(self, name: str, caller: Any, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError


def _spy(name: str, real: Callable[..., Any]) -> Callable[..., Any]:
    def spy(*args: Any, **kwargs: Any) -> Any:
        if isinstance(hook := sys.gettrace(), Listener):
            caller = sys._getframe(1)
            if caller.f_trace or name not in caller.f_code.co_names:  # not trusted code's own call
                hook.hear(name, caller, *args)
        return real(*args, **kwargs)

    return spy


def _warn(message: Any, category: Any = None, stacklevel: int = 1, **options: Any) -> None:
    if isinstance(hook := sys.gettrace(), Listener):
        return hook.hear("warn", sys._getframe(1), message, category, stacklevel, **options)
    REAL["warn"](message, category, max(stacklevel, 1) + 1, **options)


SPIES = {name: _spy(name, real) for name, real in REAL.items()} | {"warn": _warn}


def real_of(value: Any) -> Any:
    """Return the function that a value stands in for, or None."""
    return next((REAL[name] for name, spy in SPIES.items() if spy is value), None)


def install(on: bool) -> None:
    """Put the spies in, or the real functions back. One that the user has replaced stays."""
    old, new = (REAL, SPIES) if on else (SPIES, REAL)
    for name, home in _HOMES.items():
        if vars(home)[name] is old[name]:
            vars(home)[name] = new[name]
