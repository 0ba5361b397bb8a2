"""Sizes that are unknown until a program runs: symbols with arithmetic.

Equality compares formulas, so two sizes that differ here may still turn out equal. Rules accept
whatever could be right, and run again on the real sizes.
"""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ..devices.errors import invalid_argument, invalid_type


class Symbol:
    """One unknown size. Symbols are equal only to themselves."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


class Applied(NamedTuple):
    """A function of sizes that is no polynomial."""

    function: Callable[..., int]
    arguments: tuple[Any, ...] | frozenset[Any]

    def __repr__(self) -> str:
        return f"{self.function.__name__.strip('_')}({', '.join(map(repr, self.arguments))})"


Monomial = frozenset[tuple[Symbol | Applied, int]]  # factors with their powers


class Size:
    """A polynomial in unknown sizes, with integer coefficients."""

    def __init__(self, terms: Mapping[Monomial, int]) -> None:
        self.terms = dict(terms)

    @staticmethod
    def unknown(name: str) -> Size:
        return _of(Symbol(name))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Size) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __repr__(self) -> str:
        def term(monomial: Monomial, coefficient: int) -> str:
            factors = sorted(repr(atom) for atom in Counter(dict(monomial)).elements())
            return "*".join(
                factors if coefficient == 1 and factors else [str(coefficient), *factors]
            )

        return " + ".join(term(*item) for item in self.terms.items())

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, int | Size):
            return NotImplemented
        return _sum([*self.terms.items(), *_terms(other)])

    def __mul__(self, other: Any) -> Any:
        if not isinstance(other, int | Size):
            return NotImplemented
        return _sum(
            (frozenset((Counter(dict(left)) + Counter(dict(right))).items()), a * b)
            for left, a in self.terms.items()
            for right, b in _terms(other)
        )

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        if len(divisor := _terms(other)) == 1:
            powers, factor = Counter(dict(divisor[0][0])), divisor[0][1]
            terms = [(Counter(dict(monomial)), a) for monomial, a in self.terms.items()]
            if factor and all(powers <= have and a % factor == 0 for have, a in terms):
                return _sum((frozenset((have - powers).items()), a // factor) for have, a in terms)
        return 1 if other == self else apply(operator.floordiv, self, other)

    def __rfloordiv__(self, other: int) -> Dim:
        return apply(operator.floordiv, other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - self // other * other

    def __index__(self, *_: Any) -> Any:
        raise invalid_type(f"the size {self} is unknown until the Program runs")

    __bool__ = __float__ = __lt__ = __le__ = __gt__ = __ge__ = __index__


Dim = int | Size
Shape = tuple[Any, ...]  # of Dim


def _of(atom: Symbol | Applied) -> Size:
    return Size({frozenset({(atom, 1)}): 1})


def _terms(size: Dim) -> list[tuple[Monomial, int]]:
    return list(size.terms.items()) if isinstance(size, Size) else [(frozenset(), size)]


def _sum(terms: Iterable[tuple[Monomial, int]]) -> Dim:
    totals: dict[Monomial, int] = {}
    for monomial, coefficient in terms:
        totals[monomial] = totals.get(monomial, 0) + coefficient
    totals = {monomial: total for monomial, total in totals.items() if total}
    return Size(totals) if any(totals) else sum(totals.values())


def atom_of(size: Dim) -> Symbol | Applied | None:
    """The symbol or application that a size consists of, if it is no more than that."""
    atoms = [atom for monomial, _ in _terms(size) for atom, _ in monomial]
    return atoms[0] if atoms and size == _of(atoms[0]) else None


def apply(function: Callable[..., int], *arguments: Any) -> Dim:
    """Call a module-level function now, or once its unknown arguments are known."""
    return function(*arguments) if is_known(*arguments) else _of(Applied(function, arguments))


def evaluate(value: Any, sizes: Mapping[Symbol, int]) -> Any:
    """Put numbers for the symbols in a size, or in nested tuples that hold sizes."""
    if type(value) is tuple:
        return tuple(evaluate(item, sizes) for item in value)
    if not isinstance(value, Size):
        return value

    def number(atom: Symbol | Applied) -> int:
        if isinstance(atom, Symbol):
            return sizes[atom]
        return atom.function(*evaluate(tuple(atom.arguments), sizes))

    return sum(
        coefficient * math.prod(number(atom) ** power for atom, power in monomial)
        for monomial, coefficient in value.terms.items()
    )


def symbols(value: Any) -> set[Symbol]:
    """The symbols that `evaluate` needs."""
    if isinstance(value, Symbol):
        return {value}
    if isinstance(value, Applied):
        value = tuple(value.arguments)
    elif isinstance(value, Size):
        value = tuple(atom for monomial in value.terms for atom, _ in monomial)
    return set().union(*map(symbols, value)) if type(value) is tuple else set()


def is_known(*sizes: Any) -> bool:
    return Size not in map(type, sizes)


def may_equal(a: Dim, b: Dim) -> bool:
    return a == b or not is_known(a, b)


def may_match(a: Shape, b: Shape) -> bool:
    return len(a) == len(b) and all(map(may_equal, a, b))


def _broadcast(*sizes: int) -> int:
    return next((size for size in sizes if size != 1), 1)


def broadcast_shapes(*shapes: Shape) -> Shape:
    result: list[Dim] = []
    for axis in range(-max(map(len, shapes), default=0), 0):
        sizes = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        known = set(filter(is_known, sizes))
        if len(known) > 1:
            listed = " and ".join(str(list(shape)) for shape in shapes)
            raise invalid_argument(f"got shapes {listed}, expected shapes that broadcast")
        if known or len(sizes) <= 1:
            result.append(next(iter(known or sizes), 1))
            continue
        parts: set[Size] = set()  # kept flat, so that a long program does not nest them
        for size in sizes:
            atom = atom_of(size)
            parts |= set(atom[1]) if isinstance(atom, Applied) and atom[0] is _broadcast else {size}
        result.append(_of(Applied(_broadcast, frozenset(parts))))
    return tuple(result)


def may_broadcast_to(shape: Shape, target: Shape) -> bool:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(a == 1 or may_equal(a, b) for a, b in pairs)
