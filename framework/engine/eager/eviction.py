"""Which shortcuts eager mode keeps.

They go one at a time, oldest first. So the number of objects stays level, and Python's cycle
collector, which starts when that grows, does not run for each new shape.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

from paddle.ops import Spec

LEAST, MOST = 1024, 8192

Key = tuple[Any, ...]


class Eviction:
    """Makes more room only for calls that come back after being dropped."""

    def __init__(self, shortcuts: dict[Key, Callable[..., Any]]) -> None:
        self._shortcuts = shortcuts
        #: Each key, with a hash that outlives its specs, and whether it had been dropped before.
        self._held: deque[tuple[Key, int, bool]] = deque()
        self._dropped: set[int] = set()
        self._returned = 0

    def add(self, key: Key, shortcut: Callable[..., Any]) -> None:
        trace = hash(tuple([(x.shape, x.dtype) if type(x) is Spec else x for x in key]))
        has_returned, held = trace in self._dropped, self._held
        self._shortcuts[key] = shortcut
        self._returned += has_returned
        held.append((key, trace, has_returned))
        while len(held) > min(LEAST + 4 * self._returned, MOST):
            key, trace, has_returned = held.popleft()
            self._shortcuts.pop(key, None)
            self._returned -= has_returned
            if len(self._dropped) >= 4 * MOST:
                self._dropped = set()
            self._dropped.add(trace)

    def clear(self) -> None:
        self._shortcuts.clear()
        self._held, self._returned = deque(), 0
