"""Which ops have a translation of their own."""

from collections.abc import Callable
from typing import Any

#: By op name: `translation(builder, call, *operands, **attrs)` gives the op's results. That of a
#: composite gives the first alone, or None to have the composite expanded instead.
TRANSLATIONS: dict[str, Callable[..., Any]] = {}


def translates(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        TRANSLATIONS.update(dict.fromkeys(names, function))
        return function

    return register
