"""Python's loops in disguise, written out. They are rewritten as the user's functions are."""

from collections.abc import Callable
from typing import Any


def collect(items: Any, step: Callable[[Any], Any]) -> Any:
    """A comprehension. `step` gives the list of what one item adds."""
    made: list[Any] = []
    for item in items:
        made += step(item)
    return made


def listed(items: Any) -> Any:
    made = []
    for item in items:
        made.append(item)
    return made


def contains(items: Any, x: Any) -> Any:
    return _any(item == x for item in items)


def reduce(function: Any, items: Any, total: Any = None) -> Any:
    for item in items:
        total = item if total is None else function(total, item)
    return total


def _sum(items: Any, start: Any = 0) -> Any:
    for item in items:
        start = start + item
    return start


def _any(items: Any) -> Any:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def _all(items: Any) -> Any:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def _min(items: Any) -> Any:
    best = None
    for item in items:
        if best is None or item < best:
            best = item
    return best


def _max(items: Any) -> Any:
    best = None
    for item in items:
        if best is None or item > best:
            best = item
    return best


#: What stands for each built-in function, if its first argument has a length that a run decides.
WRITTEN_OUT: dict[Any, Callable[..., Any]] = {
    sum: _sum,
    any: _any,
    all: _all,
    min: _min,
    max: _max,
}
