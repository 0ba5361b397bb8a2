"""Tables of what a pass does with each op. A pass looks an op up, and knows none by name."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from paddle.ops import Op
from paddle.ops.core.table import CACHES

Rule = TypeVar("Rule", bound=Callable[..., Any])


class Rules(Generic[Rule]):
    def __init__(self) -> None:
        self._entries: list[tuple[tuple[Any, ...], Rule]] = []
        self._found: dict[Op, list[Rule]] = {}
        CACHES.append(self._found.clear)

    def register(self, *which: Op | Callable[[Op], Any]) -> Callable[[Rule], Rule]:
        """Make a decorator that adds a rule for some ops, or for those that pass a test."""

        def add(rule: Rule) -> Rule:
            self._entries.append((which, rule))
            self._found.clear()
            return rule

        return add

    def __getitem__(self, op: Op) -> list[Rule]:
        """The op's own rules and then those whose test it passes, each in the order of adding."""
        if (found := self._found.get(op)) is None:
            found = [rule for which, rule in self._entries if op in which]
            for which, rule in self._entries:
                found += [rule] * any(test(op) for test in which if not isinstance(test, Op))
            self._found[op] = found
        return found
