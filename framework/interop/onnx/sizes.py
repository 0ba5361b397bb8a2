"""Turns the Python functions that unknown sizes go through into ONNX nodes.

A function is run once for each path through its branches, and `Where` picks among the results.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from paddle.devices.dtypes import float32, float64, int64
from paddle.nn.functional.resizing import _PARTS

if TYPE_CHECKING:
    from .builder import Builder, Wire


class _Undecided(Exception):
    """A branch that the answers so far do not cover. Its argument is the condition."""


def _arithmetic(compute: Callable[..., Any], is_reflected: bool = False) -> Any:
    def method(self: _Integer, other: Any) -> Any:
        pair = self.wire, self.g.cast(getattr(other, "wire", other), int64)
        return _Integer(self.g, compute(self.g, *pair[:: -1 if is_reflected else 1]), self.answers)

    return method


def _node(kind: str) -> Callable[..., Any]:
    return lambda g, x, y: g(kind, x, y)


def _nonzero(g: Builder, y: Wire) -> Wire:
    """Every branch is computed, so one that is not taken must not divide by zero."""
    return g("Where", g("Equal", y, 0), 1, y)


def _modulo(g: Builder, x: Wire, y: Wire) -> Wire:
    return g("Mod", x, _nonzero(g, y))


def floor_quotient(g: Builder, x: Wire, y: Wire) -> Wire:
    return (x - _modulo(g, x, y)) / _nonzero(g, y)


class _Integer:
    """A 0-D value that acts as a Python integer or bool. `answers` decides its branches."""

    def __init__(self, g: Builder, wire: Wire, answers: list[bool]) -> None:
        self.g, self.wire, self.answers = g, wire, answers

    __add__ = __radd__ = _arithmetic(_node("Add"))
    __mul__ = __rmul__ = _arithmetic(_node("Mul"))
    __sub__, __rsub__ = _arithmetic(_node("Sub")), _arithmetic(_node("Sub"), True)
    __floordiv__, __rfloordiv__ = _arithmetic(floor_quotient), _arithmetic(floor_quotient, True)
    __mod__, __rmod__ = _arithmetic(_modulo), _arithmetic(_modulo, True)
    __lt__, __le__ = _arithmetic(_node("Less")), _arithmetic(_node("LessOrEqual"))
    __gt__, __ge__ = _arithmetic(_node("Greater")), _arithmetic(_node("GreaterOrEqual"))
    __eq__, __ne__ = _arithmetic(_node("Equal")), _arithmetic(lambda g, x, y: ~g("Equal", x, y))

    def __neg__(self) -> Any:
        return 0 - self

    def __abs__(self) -> Any:
        return max(self, -self)

    def __bool__(self) -> bool:
        if not self.answers:
            raise _Undecided(self.wire if self.wire.dtype.kind == "b" else (self != 0).wire)
        return self.answers.pop(0)


def _explored(g: Builder, function: Any, arguments: Any, answers: tuple[bool, ...]) -> Any:
    remaining = list(answers)
    given = [_Integer(g, x, remaining) if hasattr(x, "dtype") else x for x in arguments]
    try:
        result = function(*given)
    except _Undecided as undecided:
        branches = [_explored(g, function, arguments, (*answers, x)) for x in (True, False)]
        return g("Where", undecided.args[0], *branches)
    return g.cast(getattr(result, "wire", result), int64)


def slice_edge(size: int, at: int | None, step: int, is_end: bool) -> int:
    """Where a Python slice begins or ends."""
    low = 0 if step > 0 else -1
    if at is None:
        return size + low if is_end == (low == 0) else low
    return min(max(at + size if at < 0 else at, low), size + low)


def _range_length(g: Builder, *bounds: Any) -> Wire:
    if float not in map(type, bounds):
        start, end, step = (g.cast(x, int64) for x in bounds)
        return g("Max", -floor_quotient(g, start - end, step), 0)
    start, end, step = (g.cast(x, float64) for x in bounds)
    return g("Max", g.cast(g("Ceil", (end - start) / step), int64), 0)


def _slice_length(g: Builder, size: Any, start: Any, stop: Any, step: Any) -> Wire:
    step = 1 if step is None else step
    edges = (evaluated(g, slice_edge, size, *x) for x in ((start, step, False), (stop, step, True)))
    return _range_length(g, *edges, step)


def _scaled(g: Builder, size: Any, numerator: Any, denominator: Any) -> Wire:
    exact = g.cast(size, float64) * (g.cast(numerator, float64) / g.cast(denominator, float64))
    return g.cast(g.cast(exact, float32) if denominator == _PARTS else exact, int64)


#: By name, the functions that do more than integer arithmetic and comparisons.
_TRANSLATIONS: dict[str, Callable[..., Any]] = {
    function.__name__: function for function in (_range_length, _slice_length, _scaled)
}


def evaluated(g: Builder, function: Callable[..., int], *arguments: Any) -> Wire:
    """A function of sizes, of which some are 0-D values."""
    if function.__name__ in _TRANSLATIONS:
        return _TRANSLATIONS[function.__name__](g, *arguments)
    return _explored(g, function, arguments, ())
