"""Python's loops in disguise, written out. They are rewritten as the user's functions are."""

from collections.abc import Callable
from typing import Any

from .blocks import fail_if


def collect(items: Any, step: Callable[[Any], Any]) -> Any:
    """Run a comprehension. `step` gives the list of what one item adds."""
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


def index(items: Any, x: Any) -> Any:
    found = -1
    for n, item in enumerate(items):
        if item == x:
            found = n
            break
    fail_if(found < 0, ValueError("the item is not in the list"))
    return found


def count(items: Any, x: Any) -> Any:
    return len([1 for item in items if item == x])


def filtered(test: Any, items: Any) -> Any:
    kept = [item for item in items if (item if test is None else test(item))]
    return (item for item in kept)


def accumulate(items: Any, func: Any = None, *, initial: Any = None) -> Any:
    total, totals = initial, [] if initial is None else [initial]
    for item in items:
        total = item if total is None else total + item if func is None else func(total, item)
        totals.append(total)
    return (x for x in totals)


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


def _best(is_better: Any, items: Any, key: Any = None, **options: Any) -> Any:
    if "default" in options and not (items := list(items)):
        return options["default"]
    best = score = None
    for item in items:
        value = item if key is None else key(item)
        if score is None or is_better(value, score):
            best, score = item, value
    return best


def _min(items: Any, key: Any = None, **options: Any) -> Any:
    return _best(lambda a, b: a < b, items, key, **options)


def _max(items: Any, key: Any = None, **options: Any) -> Any:
    return _best(lambda a, b: a > b, items, key, **options)


#: What stands for each built-in function, if its first argument has a length that a run decides.
WRITTEN_OUT: dict[Any, Callable[..., Any]] = {
    sum: _sum,
    any: _any,
    all: _all,
    min: _min,
    max: _max,
}
