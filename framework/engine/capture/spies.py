"""Stand-ins for the built-in functions whose meaning depends on an argument that no line spells.

Python's hooks never show the arguments of a compiled function. So while a trace runs, these take
the places of the real ones. They tell the thread's watcher, if it has one, and then do the same.
"""

import builtins
import sys
from collections.abc import Callable
from typing import Any

REAL = {
    name: getattr(builtins, name)
    for name in ("getattr", "hasattr", "setattr", "delattr", "id", "hash", "print")
}


class Listener:
    """A tracing hook that wants to hear of these calls."""

    def hear(self, name: str, arguments: tuple[Any, ...], caller: Any) -> None:
        raise NotImplementedError


def _spy(name: str, real: Callable[..., Any]) -> Callable[..., Any]:
    def spy(*args: Any, **kwargs: Any) -> Any:
        if isinstance(hook := sys.gettrace(), Listener):
            caller = sys._getframe(1)
            if caller.f_trace or name not in caller.f_code.co_names:  # not trusted code's own call
                hook.hear(name, args, caller)
        return real(*args, **kwargs)

    spy.__name__ = spy.__qualname__ = name
    return spy


SPIES = {name: _spy(name, real) for name, real in REAL.items()}


def install(on: bool) -> None:
    """Put the spies in, or the real functions back. One that the user has replaced stays."""
    old, new = (REAL, SPIES) if on else (SPIES, REAL)
    namespace = vars(builtins)
    namespace.update({name: new[name] for name in old if namespace[name] is old[name]})
