"""Locks and lazy attributes that a forked child can use, whatever other threads were doing."""

import functools
import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")


def fork_safe_lock() -> Any:
    """A re-entrant lock that is free in a forked child, which lacks the thread that held it."""
    lock: Any = threading.RLock()

    def free() -> None:
        if lock.acquire(blocking=False):  # the thread that forked may go on to release it
            lock.release()
        else:
            lock._at_fork_reinit()

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=free)
    return lock


class cached_property(functools.cached_property[T]):
    """Without the lock that Python 3.11 holds for all instances. The first value made wins."""

    if not TYPE_CHECKING:

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))


def for_good(function: Callable[..., Any]) -> Callable[..., Any]:
    """`functools.cache`, except that threads which call at once all get the result that is kept."""
    kept: dict[Any, Any] = {}
    return lambda *key: kept.get(key) or kept.setdefault(key, function(*key))
