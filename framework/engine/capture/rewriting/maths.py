"""The built-in functions of numbers and those of `math`, for numbers that only a run knows."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_type
from paddle.ops.core.sizes import Size, apply

from ..refusal import Unrecordable
from .arithmetic import arithmetic, is_finite, is_float, is_plain, magnitude, negative, to_integer
from .blocks import fail_if
from .operators import as_number, compare, counted, is_number, is_unknown, pick, truth, weak

_INFINITY = float("inf")


def _float(x: Any) -> Any:
    return weak(as_number(x)) * 1.0


def _whole(rounding: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def rounded(x: Any) -> Any:
        x = as_number(x)
        return to_integer(rounding(x)) if is_float(x) else counted(x)

    return rounded


def _to_even(x: Any) -> Any:
    below = ops.floor(x)
    return below + ((x - below > 0.5) | ((x - below == 0.5) & (below % 2 == 1)))


def _halves(x: Any) -> tuple[Any, Any]:
    """Two floats of 26 bits each, whose sum is `x` (Veltkamp's splitting)."""
    wide = x * (2.0**27 + 1)
    high = wide - (wide - x)
    return high, x - high


def _to_places(x: Any, scale: float) -> Any:
    """Round to decimal places. The product's rounding error (Dekker's) breaks a seeming tie."""
    scaled, (a, b), (c, d) = x * scale, _halves(x), _halves(scale)
    error, below = a * c - scaled + a * d + b * c + b * d, ops.floor(scaled)
    is_near_tie = (scaled - below == 0.5) & (error != 0)
    whole = pick(is_near_tie, lambda: below + (error > 0), lambda: _to_even(scaled))
    return pick(abs(scaled) < 2.0**53, lambda: whole / scale, lambda: x)


def _round(x: Any, digits: Any = None) -> Any:
    if not is_number(x):
        return round(x, digits)
    if digits is None:
        return _whole(_to_even)(x)
    if type(digits) is not int or not 0 <= digits <= 22:  # past which a power of ten is inexact
        raise Unrecordable(f"rounds a number that depends on a tensor to {digits} decimal places")
    return _to_places(x, 10.0**digits) if is_float(x) else counted(x)


def _index(x: Any) -> Any:
    if is_float(x):
        raise invalid_type("got a float, expected an integer")
    return counted(as_number(x))


def _abs(x: Any) -> Any:
    if type(x) is Size or is_float(x) or not is_number(x):
        return magnitude(x)
    negative(x)  # which raises for the least integer
    return magnitude(counted(x))


def _extreme(function: Callable[..., Any], kind: str, *items: Any) -> Any:
    """Return the first of the best items, as in Python."""

    def better(best: Any, x: Any) -> Any:
        if {type(best), type(x)} <= {int, Size}:
            return apply(function, best, x)
        return pick(truth(compare(x, kind, best)), lambda: x, lambda: best)

    return functools.reduce(better, items if items[1:] else items[0])


def _real(op: Callable[[Any], Any], has_poles: bool = False) -> Callable[[Any], Any]:
    """Wrap a function of `math`, which raises where an op gives NaN or an infinity."""

    def function(x: Any) -> Any:
        result = op(x := _float(x))
        is_undefined = (result != result) & (x == x)
        is_infinite = (magnitude(result) == _INFINITY) & is_finite(x)
        if not has_poles:
            fail_if(is_infinite, OverflowError("math range error"))
        fail_if(is_undefined | is_infinite, ValueError("math domain error"))
        return result

    return function


def _log(x: Any, base: Any = None) -> Any:
    if base is not None:
        return arithmetic("Div", _log(x), _log(base))
    return _real(ops.log, True)(x) if is_unknown(x) else math.log(x)


def _of_floats(op: Callable[..., Any], *numbers: Any) -> Any:
    return as_number(op(*(ops.cast(x, dtypes.float64) for x in numbers)))


def _isqrt(x: Any) -> Any:
    x = weak(_index(x))
    root = to_integer(_real(ops.sqrt)(x))
    return root - counted(root * root > x)


def _gcd(a: Any, b: Any) -> Any:
    return as_number(ops.gcd(*(ops.cast(_index(x), dtypes.int64) for x in (a, b))))


def _lcm(a: Any, b: Any) -> Any:
    return _abs(arithmetic("Mult", weak(a) // ops.maximum(_gcd(a, b), 1), b))


def _bit_length(x: Any) -> Any:
    return as_number(
        ops.sum(weak(_abs(_index(x))) >= ops.convert(2 ** ops.iota((63,)), dtypes.int64))
    )


def _prod(items: Any) -> Any:
    return functools.reduce(functools.partial(arithmetic, "Mult"), items, 1)


def _for_numbers(ufunc: Any, op: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Wrap a function of NumPy, which makes an array of anything but a number."""
    keeps_integers = isinstance(ufunc(1), np.integer)
    return lambda x: (
        ufunc(x) if not is_number(x) else x if keeps_integers and not is_float(x) else op(_float(x))
    )


def _numpys(function: Any, recorded: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function of NumPy of several numbers, which become floats if any is one."""

    def call(*args: Any) -> Any:
        if not all(map(is_plain, args)):
            return function(*args)
        return recorded(*(map(_float, args) if any(map(is_float, args)) else args))

    return call


_least, _most = functools.partial(_extreme, min, "Lt"), functools.partial(_extreme, max, "Gt")

#: What stands for the methods of numbers.
METHODS: dict[str, Callable[[Any], Any]] = {
    "bit_length": _bit_length,
    "is_integer": lambda x: _float(x) % 1 == 0,
}
#: What stands for each function, if any of its arguments is unknown.
ON_NUMBERS: dict[Any, Callable[..., Any]] = {
    **dict.fromkeys([int, math.trunc], _whole(lambda x: x)),
    math.floor: _whole(ops.floor),
    math.ceil: _whole(ops.ceil),
    round: _round,
    operator.index: _index,
    float: _float,
    bool: lambda x: as_number(truth(x)),
    abs: _abs,
    min: _least,
    max: _most,
    divmod: lambda a, b: (arithmetic("FloorDiv", a, b), arithmetic("Mod", a, b)),
    pow: lambda a, b: arithmetic("Pow", a, b),
    math.pow: lambda a, b: arithmetic("Pow", _float(a), _float(b)),
    math.prod: _prod,
    math.gcd: _gcd,
    math.lcm: _lcm,
    math.hypot: functools.partial(_of_floats, ops.hypot),
    math.atan2: functools.partial(_of_floats, ops.atan2),
    math.log1p: _real(ops.log1p, True),
    math.isqrt: _isqrt,
    math.log: _log,
    math.log2: _real(ops.log2, True),
    math.log10: _real(ops.log10, True),
    **{
        getattr(math, name): _real(getattr(ops, name))
        for name in ("sqrt", "exp", "sin", "cos", "tan", "tanh", "atan")
    },
    math.fabs: lambda x: magnitude(_float(x)),
    math.isfinite: lambda x: is_finite(_float(x)),
    math.isinf: lambda x: magnitude(_float(x)) == _INFINITY,
    math.isnan: lambda x: _float(x) != _float(x),
    np.prod: lambda items: _prod(items) if isinstance(items, list | tuple) else np.prod(items),
    np.round: _for_numbers(np.round, _to_even),
    **{
        getattr(np, name): _for_numbers(getattr(np, name), getattr(ops, name))
        for name in ("ceil", "floor", "sqrt", "exp", "log", "log2")
    },
    np.abs: _numpys(np.abs, _abs),
    np.minimum: _numpys(np.minimum, lambda a, b: ops.minimum(weak(a), weak(b))),
    np.maximum: _numpys(np.maximum, lambda a, b: ops.maximum(weak(a), weak(b))),
    np.clip: _numpys(np.clip, lambda x, low, high: _least(_most(x, low), high)),
    np.power: _numpys(np.power, functools.partial(arithmetic, "Pow")),
    np.int64: _numpys(np.int64, _whole(lambda x: x)),
    np.float64: _numpys(np.float64, _float),
}
