"""Turns the Python functions that unknown sizes go through into ops on 0-D tensors.

A function is run once for each path through its branches, and `where` picks among the results.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices.dtypes import float32, float64, int64
from paddle.engine import Operand
from paddle.nn.functional.resizing import _PARTS

FAR = 2**62  # past the end of any axis


class _Undecided(Exception):
    """A branch that the answers so far do not cover. Its argument is the condition."""


def _arithmetic(compute: Callable[..., Any], is_reflected: bool = False) -> Any:
    def method(self: _Integer, other: Any) -> Any:
        pair = ops.convert(self.value, int64), getattr(other, "value", other)
        return _Integer(compute(*pair[:: -1 if is_reflected else 1]), self.answers)

    return method


def _nonzero(y: Any) -> Any:
    """Every branch is computed, so one that is not taken must not divide by zero."""
    return ops.where(y == 0, 1, y) if isinstance(y, Operand) else y


def _quotient(x: Any, y: Any) -> Any:
    return ops.floor_divide(x, _nonzero(y))


def _modulo(x: Any, y: Any) -> Any:
    return ops.remainder(x, _nonzero(y))


class _Integer:
    """A 0-D tensor that acts as a Python integer or bool. `answers` decides its branches."""

    def __init__(self, value: Any, answers: list[bool]) -> None:
        self.value, self.answers = value, answers

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, True)
    __floordiv__, __rfloordiv__ = _arithmetic(_quotient), _arithmetic(_quotient, True)
    __mod__, __rmod__ = _arithmetic(_modulo), _arithmetic(_modulo, True)
    __lt__, __le__ = _arithmetic(operator.lt), _arithmetic(operator.le)
    __gt__, __ge__ = _arithmetic(operator.gt), _arithmetic(operator.ge)
    __eq__, __ne__ = _arithmetic(operator.eq), _arithmetic(operator.ne)

    def __neg__(self) -> Any:
        return 0 - self

    def __abs__(self) -> Any:
        return max(self, -self)

    def __bool__(self) -> bool:
        if not self.answers:
            raise _Undecided(self.value if self.value.dtype.kind == "b" else self.value != 0)
        return self.answers.pop(0)


def _explored(function: Any, arguments: Any, answers: tuple[bool, ...]) -> Any:
    remaining = list(answers)
    given = [_Integer(x, remaining) if isinstance(x, Operand) else x for x in arguments]
    try:
        result = function(*given)
    except _Undecided as undecided:
        branches = [_explored(function, arguments, (*answers, x)) for x in (True, False)]
        return ops.where(undecided.args[0], *branches)
    return ops.cast(getattr(result, "value", result), int64)


def slice_edge(size: int, at: int | None, step: int, is_end: bool) -> int:
    """Return where a Python slice begins or ends."""
    low = 0 if step > 0 else -1
    if at is None:
        return size + low if is_end == (low == 0) else low
    return min(max(at + size if at < 0 else at, low), size + low)


def _range_length(start: Any, end: Any, step: Any) -> Any:
    if float not in map(type, (start, end, step)):
        return ops.maximum(-_quotient(ops.cast(start, int64) - end, step), 0)
    start, end, step = (ops.cast(x, float64) for x in (start, end, step))
    return ops.maximum(ops.cast(ops.ceil((end - start) / step), int64), 0)


def _slice_length(size: Any, start: Any, stop: Any, step: Any) -> Any:
    step = 1 if step is None else step
    first = evaluated(slice_edge, size, start, step, False)
    return _range_length(first, evaluated(slice_edge, size, stop, step, True), step)


def _scaled(size: Any, numerator: Any, denominator: Any) -> Any:
    size, above, below = (ops.cast(x, float64) for x in (size, numerator, denominator))
    exact, is_rounded = size * (above / below), type(denominator) is int and denominator == _PARTS
    return ops.cast(ops.cast(exact, float32) if is_rounded else exact, int64)


#: By name, the functions that need no branches, or more than integer arithmetic.
_IN_OPS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (_range_length, _slice_length, _scaled)},
    "max": lambda *xs: functools.reduce(ops.maximum, xs),
    "min": lambda *xs: functools.reduce(ops.minimum, xs),
}


def evaluated(function: Callable[..., int], *arguments: Any) -> Any:
    """Record a function of sizes, of which some are 0-D tensors."""
    if function.__name__ in _IN_OPS:
        return _IN_OPS[function.__name__](*arguments)
    return _explored(function, arguments, ())
