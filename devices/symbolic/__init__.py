"""Sizes that vary within one plan, and the ways to use them that leave no needless guard.

Each function also takes plain integers, so that one piece of code plans for both.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from . import polynomials
from .family import Family, Late, NeedsValue, SymInt, hint_of, is_symbolic, mapped, terms_of

__all__ = [
    "FAMILY", "Family", "Late", "NeedsValue", "SymInt", "ceildiv", "computed", "estimate",
    "exact_quotient", "hint_of", "is_symbolic", "later", "mapped", "pinned", "surely_equal",
]  # fmt: skip

T = TypeVar("T")

#: The one that is being planned for.
FAMILY: ContextVar[Family | None] = ContextVar("family", default=None)


def ceildiv(a: Any, b: Any) -> Any:
    """The quotient, rounded up, for a positive divisor."""
    is_exact = type(b) is SymInt and exact_quotient(a, b) is not None
    return a // b if is_exact else (a + b - 1) // b


def estimate(value: T) -> T:
    """Sizes to base a choice on, where each way is right and only the order of a sum may differ."""
    family = FAMILY.get()
    return hint_of(value) if family and not family.is_exact else value


def pinned(size: int) -> int:
    """A plain integer, which all members of the family then share."""
    number = hint_of(size)
    return number if size == number else size


def surely_equal(a: Any, b: Any) -> bool:
    """Whether two sizes, or tuples with sizes, are equal throughout the family."""
    if type(a) is SymInt or type(b) is SymInt:
        return a is b or (isinstance(a, int) and isinstance(b, int) and not terms_of(a - b))
    if isinstance(a, tuple) and isinstance(b, tuple) and FAMILY.get():
        return len(a) == len(b) and all(map(surely_equal, a, b))
    return a == b


def exact_quotient(a: Any, b: Any) -> int | None:
    """`a // b`, or None unless that leaves no remainder throughout the family."""
    if type(a) is not SymInt and type(b) is not SymInt:
        return None if a % b else a // b
    return None if polynomials.divide(terms_of(a), terms_of(b)) is None else a // b


def computed(function: Callable[..., T], *arguments: Any) -> T:
    """Call a pure function that gives an integer or a tuple of them. Its branches leave no guards,
    since each binding calls it again."""
    family = FAMILY.get()
    if not (family and is_symbolic(arguments)):
        return function(*arguments)
    return family.define(family.call(function, arguments), lambda: function(*hint_of(arguments)))


def later(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function now, or at each binding if it needs to. The result is then a `Late`, which
    can only be given to `later` in turn. Equal calls share one."""
    family = FAMILY.get()
    if not (family and is_symbolic(arguments)):
        return function(*arguments)
    return family.defer(family.call(function, arguments))  # type: ignore[return-value]
