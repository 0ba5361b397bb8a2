"""Names that no other variable has."""

import itertools
from collections import defaultdict
from contextvars import ContextVar


class NameGenerator:
    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix
        self._counters: dict[str, itertools.count[int]] = defaultdict(itertools.count)

    def __call__(self, key: str) -> str:
        return f"{self.prefix}{key}_{next(self._counters[key])}"


_SHARED = NameGenerator()
NAME_GENERATOR: ContextVar[NameGenerator] = ContextVar("name_generator", default=_SHARED)


def unique_name(key: str) -> str:
    return NAME_GENERATOR.get()(key)
