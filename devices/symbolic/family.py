"""A family of sizes: the guards that define it, and the function that binds a plan to its members.

Planning runs on `SymInt`s as it would on ints. Each comparison goes by the hints and leaves a
guard, so the plan is right for whatever sizes pass them all. From `(n + 1) // 2 * 4 > 8` at n = 7:

    def bind(a0):
        v0 = a0 + 1
        a1 = v0 // 2
        if not a1 >= 3: return None
"""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from . import polynomials
from .polynomials import Terms

INTEGERS = int, np.integer


class NeedsValue(Exception):
    """Planning wants a size as a plain number, so its result would serve no other size."""


class Late:
    """Something that is made whenever a plan is bound."""

    def __init__(self, name: str) -> None:
        self.name = name


def _arithmetic(method: Callable[[Family, Terms, Terms], Any]) -> tuple[Any, Any]:
    def apply(family: Family, a: Any, b: Any) -> Any:
        if not (isinstance(a, INTEGERS) and isinstance(b, INTEGERS)):
            return NotImplemented
        key = method, a, b
        if (result := family.results.get(key)) is None:
            result = family.results[key] = method(family, terms_of(a), terms_of(b))
        return result

    return lambda a, b: apply(a.family, a, b), lambda b, a: apply(b.family, a, b)


def terms_of(x: Any) -> Terms:
    return x.terms if type(x) is SymInt else polynomials.constant(int(x))


def _comparison(decide: Callable[[Family, Any], bool]) -> Any:
    """`decide` gets the difference of the two sides."""

    def compare(a: SymInt, b: Any) -> Any:
        if not isinstance(b, INTEGERS):
            return a.needs_value() if isinstance(b, numbers.Number | np.ndarray) else NotImplemented
        return decide(a.family, a - b)

    return compare


class SymInt:
    """An integer that is `hint` now, and a polynomial of the family's atoms in general.

    Equal polynomials are one object. It hashes by identity, so that no cache takes it for an int.
    """

    __slots__ = ("_solved", "_terms", "family", "hint", "name")
    __array_ufunc__ = None

    def __init__(self, family: Family, terms: Terms, hint: int) -> None:
        self.family, self._terms, self.hint, self._solved = family, terms, hint, len(family.solved)
        #: Its variable in the function that binds, once it has one.
        self.name = ""

    @property
    def terms(self) -> Terms:
        if self._solved < len(solved := self.family.solved):
            self._terms, self._solved = polynomials.substitute(self._terms, solved), len(solved)
        return self._terms

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """`isinstance(x, int)` holds. A real subclass would let C code read the hint unguarded."""
        return int

    __add__, __radd__ = _arithmetic(lambda f, a, b: f.integer(polynomials.add(a, b)))
    __sub__, __rsub__ = _arithmetic(lambda f, a, b: f.integer(polynomials.add(a, b, -1)))
    __mul__, __rmul__ = _arithmetic(lambda f, a, b: f.integer(polynomials.multiply(a, b)))
    __floordiv__, __rfloordiv__ = _arithmetic(lambda f, a, b: f.floor_divide(a, b))
    __eq__ = _comparison(lambda f, x: f.is_zero(x))
    __lt__ = _comparison(lambda f, x: f.is_negative(x))
    __gt__ = _comparison(lambda f, x: f.is_negative(-x))
    __le__ = _comparison(lambda f, x: not f.is_negative(-x))
    __ge__ = _comparison(lambda f, x: not f.is_negative(x))
    __hash__ = object.__hash__

    def __mod__(self, other: Any) -> Any:
        return self - self // other * other

    def __rmod__(self, other: Any) -> Any:
        return other - other // self * self

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __bool__(self) -> bool:
        return self != 0

    def __repr__(self) -> str:
        return _formula(self.terms)

    def needs_value(self, *_: Any) -> NoReturn:
        raise NeedsValue(f"the size {self}, which is {self.hint} now")

    def __index__(self) -> int:
        return self.needs_value() if any(self.terms) else self.hint

    def __float__(self) -> float:
        return float(operator.index(self))


def _formula(terms: Terms) -> str:
    products = (
        "*".join([*[str(coefficient)] * (coefficient != 1 or not atoms), *map("a{}".format, atoms)])
        for atoms, coefficient in sorted(terms.items(), reverse=True)
    )
    return " + ".join(products) or "0"


class Family:
    def __init__(self, is_exact: bool) -> None:
        """With `is_exact`, choices are guarded too, so that each member is planned as if alone."""
        self.is_exact = is_exact
        #: Whether an equality that is guarded also takes one atom out of all polynomials.
        self.learns = True
        #: The atoms that have been taken out, each as a polynomial of the others.
        self.solved: dict[int, Terms] = {}
        self.results: dict[Any, Any] = {}
        #: What planning has worked out for its sizes, which no lasting cache should hold.
        self.cache: dict[Any, Any] = {}
        self._hints: list[int] = []
        self._inputs: list[str] = []
        self._integers: dict[Any, SymInt] = {}
        #: The lowest and the highest value that the guards leave to some polynomials.
        self._bounds: dict[SymInt, list[float]] = {}
        #: The arithmetic and the guards; and what is made only if those pass.
        self._lines: dict[str, None] = {}
        self._late_lines: list[str] = []
        self._values: dict[str, Any] = {}
        self._constants: dict[int, tuple[str, Any]] = {}

    # Integers

    def _atom(self, hint: int) -> Any:
        self._hints.append(hint)
        atom = self.integer({(len(self._hints) - 1,): 1})
        atom.name = repr(atom)
        return atom

    def input(self, hint: int) -> Any:
        """The next parameter of the function that binds."""
        atom = self._atom(hint)
        self._inputs.append(atom.name)
        return atom

    def integer(self, terms: Terms) -> Any:
        if not any(terms):
            return terms.get((), 0)
        key, hints = frozenset(terms.items()), self._hints
        if (found := self._integers.get(key)) is None:
            hint = sum(math.prod([hints[n] for n in atoms]) * c for atoms, c in terms.items())
            found = self._integers[key] = SymInt(self, terms, hint)
        return found

    def floor_divide(self, a: Terms, b: Terms) -> Any:
        if not (divisor := self.integer(b)):
            raise ZeroDivisionError("integer division by zero")
        if (exact := polynomials.divide(a, b)) is not None:
            return self.integer(exact)
        whole: Terms = {}
        if type(divisor) is int:  # (4n + m + 5) // 2 is 2n + 2 + (m + 1) // 2
            parts = ((x, c // divisor) for x, c in a.items() if not (x and c % divisor))
            whole = {atoms: part for atoms, part in parts if part}
        rest = self.integer(polynomials.add(a, polynomials.multiply(whole, b), -1))
        if type(rest) is int is type(divisor):
            return self.integer(whole)
        text = f"{self.code(rest)} // {self.code(divisor)}"
        return self.integer(whole) + self.define(text, lambda: hint_of(rest) // hint_of(divisor))

    def define(self, code: str, evaluate: Callable[[], Any]) -> Any:
        """New atoms for the integer, or the tuple of them, that some code gives."""
        if code not in self._values:
            is_one = type(hints := evaluate()) is not tuple
            atoms = tuple(map(self._atom, [hints] if is_one else hints))
            names = "".join(f"{atom.name}, " for atom in atoms)
            self._lines[f"{names[:-2] if is_one else f'({names})'} = {code}"] = None
            self._values[code] = atoms[0] if is_one else atoms
        return self._values[code]

    # Guards

    def require(self, condition: str) -> None:
        self._lines[f"if not {condition}: return None"] = None

    def _reduced(self, x: SymInt) -> tuple[SymInt, int, int]:
        """Gives p, a and b such that `x` is `a * p + b`, with the same p for all such."""
        terms = {atoms: coefficient for atoms, coefficient in x.terms.items() if atoms}
        factor = math.gcd(*terms.values()) * (1 if terms[max(terms)] > 0 else -1)
        primitive = self.integer({atoms: c // factor for atoms, c in terms.items()})
        self._bounds.setdefault(primitive, [-math.inf, math.inf])
        return primitive, factor, x.terms.get((), 0)

    def is_negative(self, x: Any) -> bool:
        if type(x) is int:
            return x < 0
        p, factor, offset = self._reduced(x)
        # The sign changes between `edge - 1` and `edge`.
        edge = -(offset // factor) if factor > 0 else offset // -factor + 1
        bounds = self._bounds[p]
        if p.hint >= edge > bounds[0]:
            bounds[0] = edge
            self.require(f"{self.code(p)} >= {edge}")
        elif p.hint < edge <= bounds[1]:
            bounds[1] = edge - 1
            self.require(f"{self.code(p)} < {edge}")
        return x.hint < 0

    def is_zero(self, x: Any) -> bool:
        if type(x) is int:
            return not x
        p, factor, offset = self._reduced(x)
        (root, rest), (low, high) = divmod(-offset, factor), self._bounds[p]
        if not rest and low <= root <= high:
            self.require(f"{self.code(p)} {'!=' if x.hint else '=='} {root}")
        if not x.hint and self.learns and (found := polynomials.solve(x.terms)):
            known = dict([found])
            self.solved |= {n: polynomials.substitute(y, known) for n, y in self.solved.items()}
            self.solved |= known
            self.results.clear()
        return not x.hint

    # The function that binds

    def constant(self, value: Any) -> str:
        return self._constants.setdefault(id(value), (f"c{len(self._constants)}", value))[0]

    def code(self, value: Any) -> str:
        """An expression for a value, with integers and late things at any depth of containers."""
        kind = type(value)
        if kind is int:
            return str(value)
        if kind is SymInt and not value.name:
            value.name = f"v{len(self._lines)}"
            self._lines[f"{value.name} = {value!r}"] = None
        if kind is SymInt or kind is Late:
            return value.name
        if kind is dict and is_symbolic(value):
            return f"dict(zip({self.constant(tuple(value))}, {self.code(tuple(value.values()))}))"
        if kind is tuple or (issubclass(kind, tuple | list) and is_symbolic(value)):
            items = "".join([f"{self.code(item)}, " for item in value])
            if kind in (tuple, list):
                return f"({items})" if kind is tuple else f"[{items}]"
            return f"{self.constant(tuple.__new__)}({self.constant(kind)}, ({items}))"
        return self.constant(value)

    def call(self, function: Any, arguments: Sequence[Any]) -> str:
        return f"{self.constant(function)}({', '.join(map(self.code, arguments))})"

    def defer(self, code: str) -> Late:
        if code not in self._values:
            late = self._values[code] = Late(f"x{len(self._late_lines)}")
            self._late_lines.append(f"{late.name} = {code}")
        return self._values[code]

    def source(self, result: Any) -> str:
        last = f"return {self.code(result)}"
        lines = [f"def bind({', '.join(self._inputs)}):", *self._lines, *self._late_lines, last]
        return "\n    ".join(lines)

    def binder(self, result: Any) -> Callable[..., Any]:
        """A function of the inputs that gives the result for them, or None if a guard fails.
        This is the end of the family and of its integers."""
        code = compile(self.source(result), "<binding of sizes>", "exec")
        exec(code, namespace := dict(self._constants.values()))
        vars(self).clear()  # a constant may lead back here
        return namespace.pop("bind")


def is_symbolic(value: Any) -> bool:
    """Whether there is anything in a nest of containers that differs within a family."""
    kind = type(value)
    if kind is dict or issubclass(kind, tuple | list):
        return any(map(is_symbolic, value.values() if kind is dict else value))
    return kind is SymInt or kind is Late


def mapped(function: Callable[[SymInt], Any], value: Any) -> Any:
    """A nest of containers with a function of each `SymInt` in its place."""
    kind = type(value)
    if kind is SymInt:
        return function(value)
    if kind is dict:
        return {key: mapped(function, item) for key, item in value.items()}
    if issubclass(kind, tuple):
        return tuple.__new__(kind, [mapped(function, item) for item in value])
    return [mapped(function, item) for item in value] if kind is list else value


def hint_of(value: Any) -> Any:
    """What it is now. Nothing is guarded, so the plan must be right whatever is decided by it."""
    return value if type(value) is int else mapped(operator.attrgetter("hint"), value)
