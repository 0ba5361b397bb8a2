"""Sizes that are unknown until a program runs: symbols with arithmetic.

Equality compares formulas, so two sizes that differ here may still turn out equal. Rules accept
whatever could be right, and run again on the real sizes. Only a trace that has `Assumptions` can
compare values.
"""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any
from weakref import WeakValueDictionary

from ...devices.errors import invalid_argument, invalid_type
from ...devices.symbolic import NeedsValue, SymInt, computed


class Symbol:
    """One unknown size. Symbols are equal only to themselves."""

    #: Whether it is already known to take several values.
    varies = False

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


class Applied:
    """A function of sizes that is no polynomial.

    Equal ones are one object, so that comparing formulas never descends into them.
    """

    function: Callable[..., int]
    arguments: tuple[Any, ...] | frozenset[Any]
    symbols: frozenset[Symbol]

    def __new__(cls, function: Callable[..., int], arguments: Any) -> Applied:
        applied = object.__new__(cls)
        applied.function, applied.arguments = function, arguments
        applied.symbols = frozenset(symbols(tuple(arguments)))
        return _interned.setdefault((function, arguments), applied)

    def __reduce__(self) -> tuple[Any, ...]:
        return Applied, (self.function, self.arguments)

    def __repr__(self) -> str:
        return f"{self.function.__name__.strip('_')}({', '.join(sorted(map(repr, self.symbols)))})"


_interned: WeakValueDictionary[Any, Applied] = WeakValueDictionary()
Monomial = frozenset[tuple[Symbol | Applied, int]]  # factors with their powers


class Assumptions:
    """Values for some symbols, by which a trace decides comparisons, and what it has decided."""

    def __init__(self) -> None:
        self._symbols: list[Symbol] = []
        self._values: dict[Any, int] = {}
        self._outcomes: dict[tuple[Any, Any], bool] = {}

    def add(self, symbol: Symbol, value: int) -> None:
        self._symbols.append(symbol)
        self._values[symbol], symbol.varies = value, True

    def covers(self, value: Any) -> bool:
        return symbols(value) <= self._values.keys()

    def decide(self, compare: Callable[[Any, Any], bool], difference: Size) -> bool:
        """Whether a comparison with 0 holds."""
        outcome = compare(evaluate(difference, self._values), 0)
        self._outcomes[compare, frozenset(difference.terms.items())] = outcome
        return outcome

    def hold_for(self, *values: int) -> bool:
        """Whether these values, in the order of `add`, would have decided the same."""
        sizes = dict(zip(self._symbols, values, strict=True))
        return all(
            compare(evaluate(Size(dict(terms)), sizes), 0) == outcome
            for (compare, terms), outcome in self._outcomes.items()
        )


ASSUMPTIONS: ContextVar[Assumptions | None] = ContextVar("assumptions", default=None)


def is_assumed(*values: Any) -> bool:
    """Whether a trace has values for all the symbols in some sizes, and so can compare them."""
    assumptions = ASSUMPTIONS.get()
    return assumptions is not None and assumptions.covers(values)


def _comparison(compare: Callable[[Any, Any], bool]) -> Any:
    def decide(a: Size, b: Any) -> bool:
        if not (isinstance(b, int | Size) and (assumptions := ASSUMPTIONS.get())):
            return a.__index__()
        if not assumptions.covers(difference := a - b):
            return a.__index__()
        return (
            compare(difference, 0)
            if is_known(difference)
            else assumptions.decide(compare, difference)
        )

    return decide


class Size:
    """A polynomial in unknown sizes, with integer coefficients."""

    def __init__(self, terms: Mapping[Monomial, int]) -> None:
        self.terms = dict(terms)

    @staticmethod
    def unknown(name: str) -> Size:
        return _of(Symbol(name))

    @staticmethod
    def of(symbol: Symbol) -> Size:
        return _of(symbol)

    def __eq__(self, other: object) -> bool:
        if type(other) is Size and self.terms == other.terms:
            return True
        return isinstance(other, int | Size) and is_assumed(self, other) and self._equals(other)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """Through this, a trace hears of an `isinstance` that an int would have passed."""
        return Size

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
        return 1 if _terms(other) == _terms(self) else apply(operator.floordiv, self, other)

    def __rfloordiv__(self, other: int) -> Dim:
        return apply(operator.floordiv, other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - self // other * other

    def __rmod__(self, other: int) -> Dim:
        return other - other // self * self

    def __pow__(self, power: Any) -> Any:
        return math.prod([self] * power) if type(power) is int and power >= 0 else NotImplemented

    def __abs__(self) -> Dim:
        return apply(abs, self)

    def __invert__(self) -> Dim:
        return -1 - self

    def __pos__(self) -> Dim:
        return self

    def __index__(self, *_: Any) -> Any:
        raise invalid_type(f"the size {self} is unknown until the Program runs")

    def __bool__(self) -> bool:
        return not self._equals(0)

    __float__ = __index__
    _equals, __lt__, __le__, __gt__, __ge__ = map(
        _comparison, (operator.eq, operator.lt, operator.le, operator.gt, operator.ge)
    )


Dim = int | Size
#: The types of what may stand for a size. A `SymInt` counts as known, since it can be compared.
SIZE_TYPES = int, Size, SymInt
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
    return atoms[0] if atoms and _terms(size) == _terms(_of(atoms[0])) else None


def apply(function: Callable[..., int], *arguments: Any) -> Dim:
    """Call a module-level function now, or once its unknown arguments are known."""
    if not is_known(*arguments):
        return _of(Applied(function, arguments))
    if SymInt not in map(type, arguments):
        return function(*arguments)
    try:
        return function(*arguments)
    except (NeedsValue, TypeError):  # it is more than arithmetic on integers
        return computed(function, *arguments)


def _atoms(value: Any) -> list[Symbol | Applied]:
    if isinstance(value, Size):
        return [atom for monomial in value.terms for atom, _ in monomial]
    return [atom for item in value for atom in _atoms(item)] if type(value) is tuple else []


def evaluate(value: Any, sizes: dict[Any, Any]) -> Any:
    """Put numbers, or other sizes, for the symbols in a size, or in nested tuples that hold sizes.

    `sizes` has each symbol's number, and keeps those of the applications that are worked out.
    """
    if type(value) is tuple:
        return tuple(evaluate(item, sizes) for item in value)
    if not isinstance(value, Size):
        return value

    def unknown(value: Any) -> list[Applied]:
        return [atom for atom in _atoms(value) if isinstance(atom, Applied) and atom not in sizes]

    pending = unknown(value)  # a stack, since formulas nest as deep as a program is long
    while pending:
        arguments = tuple(pending[-1].arguments)
        if inner := unknown(arguments):
            pending += inner
        else:
            applied = pending.pop()
            sizes[applied] = apply(applied.function, *evaluate(arguments, sizes))
    return sum(
        coefficient * math.prod(sizes[atom] for atom, power in monomial for _ in range(power))
        for monomial, coefficient in value.terms.items()
    )


def bind_sizes(shape: Shape, real: Iterable[Dim], sizes: dict[Any, Any]) -> None:
    """Note what each size of a shape that is a single symbol stands for."""
    for size, number in zip(shape, real, strict=True):
        if isinstance(symbol := atom_of(size), Symbol):
            sizes.setdefault(symbol, number)


def symbols(value: Any) -> set[Symbol]:
    """The symbols that `evaluate` needs."""
    return set().union(*(x.symbols if isinstance(x, Applied) else {x} for x in _atoms(value)))


def is_known(*sizes: Any) -> bool:
    return Size not in map(type, sizes)


def can_compare(*sizes: Any) -> bool:
    """For checks outside ops, which no run repeats: whether they can be made now."""
    return is_known(*sizes) or is_assumed(*sizes)


def may_equal(a: Dim, b: Dim) -> bool:
    return not can_compare(a, b) or a == b


def may_match(a: Shape, b: Shape) -> bool:
    return len(a) == len(b) and all(map(may_equal, a, b))


def _broadcast(*sizes: int) -> int:
    return next((size for size in sizes if size != 1), 1)


def broadcast_shapes(*shapes: Shape) -> Shape:
    result: list[Dim] = []
    for axis in range(-max(map(len, shapes), default=0), 0):
        given = [shape[axis] for shape in shapes if len(shape) >= -axis]
        known = [size for size in given if is_known(size) and size != 1]
        sizes = {size for size in given if not is_known(size)}
        if any(size != known[0] for size in known):
            listed = " and ".join(str(list(shape)) for shape in shapes)
            raise invalid_argument(f"got shapes {listed}, expected shapes that broadcast")
        if known or len(sizes) <= 1:
            plain = (size for size in known if type(size) is int)
            result.append(next(plain, next(iter(known or sizes), 1)))
            continue
        parts: set[Size] = set()  # kept flat, so that a long program does not nest them
        for size in sizes:
            atom = atom_of(size)
            if isinstance(atom, Applied) and atom.function is _broadcast:
                parts.update(atom.arguments)
            else:
                parts.add(size)
        result.append(_of(Applied(_broadcast, frozenset(parts))))
    return tuple(result)


def may_broadcast_to(shape: Shape, target: Shape) -> bool:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(a == 1 or may_equal(a, b) for a, b in pairs)
