"""Translations of the elementwise primitives and of activations."""

import math
from collections.abc import Callable
from typing import Any

from paddle.devices.dtypes import bool_, float64, int64, uint64
from paddle.ops.random.generator import _split_mix

from .builder import Builder, Wire, element_type
from .table import TRANSLATIONS, translates

_SAME = {
    **{name: name.capitalize() for name in ("add", "sqrt", "reciprocal", "sign", "abs", "equal")},
    **{name: name.capitalize() for name in ("exp", "log", "sigmoid", "erf", "sin", "cos")},
    **{name: name.capitalize() for name in ("asin", "acos", "atan", "sinh", "cosh", "tanh")},
    **{name: name.capitalize() for name in ("asinh", "acosh", "atanh", "relu", "softsign")},
    **{"subtract": "Sub", "multiply": "Mul", "divide": "Div", "negative": "Neg"},
    **{"maximum": "Max", "minimum": "Min", "less_than": "Less", "less_equal": "LessOrEqual"},
    **{"greater_than": "Greater", "greater_equal": "GreaterOrEqual", "where": "Where"},
    **{"bitwise_and": "BitwiseAnd", "bitwise_or": "BitwiseOr", "bitwise_xor": "BitwiseXor"},
    **{"hardswish": "HardSwish", "mish": "Mish"},
}


def _on_floats(kind: str, otherwise: Callable[..., Any]) -> Callable[..., Any]:
    return lambda g, x: g(kind, x) if x.dtype.kind == "f" else otherwise(g, x)


def _logical(kind: str) -> Callable[..., Any]:
    return lambda g, *xs: g(kind, *(g.cast(x, bool_) for x in xs))


def _never(g: Builder, x: Wire) -> Wire:
    return ~g("Equal", x, x)


_is_nan, _is_inf = _on_floats("IsNaN", _never), _on_floats("IsInf", _never)


def _is_negative(g: Builder, x: Wire) -> Wire:
    """Of -0.0 too."""
    return (x < 0) | (1 / x < 0) if x.dtype.kind == "f" else x < 0


def _copysign(g: Builder, x: Wire, y: Wire) -> Wire:
    return g("Abs", x) * (1 - 2 * g.cast(_is_negative(g, y), x.dtype))


def _log1p(g: Builder, x: Wire) -> Wire:
    """The quotient undoes the rounding of 1 + x (Goldberg, 1991)."""
    rounded = 1 + x
    is_plain = g("Equal", rounded, 1) | g("Equal", x, math.inf)
    return g("Where", is_plain, x, g("Log", rounded) * (x / (rounded - 1)))


def _expm1(g: Builder, x: Wire) -> Wire:
    half = g("Tanh", x * 0.5)
    return g("Where", g("Abs", x) < 0.5, 2 * half / (1 - half), g("Exp", x) - 1)


def _atan2(g: Builder, y: Wire, x: Wire) -> Wire:
    rise, run = g("Abs", y), g("Abs", x)
    angle = g("Atan", g("Where", g("Equal", rise, run), g("Sign", rise), rise / run))
    return _copysign(g, g("Where", _is_negative(g, x), math.pi - angle, angle), y)


def _float_remainder(g: Builder, x: Wire, y: Wire) -> Wire:
    rest = g("Mod", x, y, fmod=1)
    return g("Where", g("Sign", rest) * g("Sign", y) < 0, rest + y, rest)


def _floor_divide(g: Builder, x: Wire, y: Wire) -> Wire:
    if x.dtype.kind != "f":
        y = g("Where", g("Equal", y, 0), 1, y)  # a runtime would crash
        return (x - g("Mod", x, y)) / y
    return g("Where", g("Equal", y, 0), x / y, g("Round", (x - _float_remainder(g, x, y)) / y))


def _shift(direction: str) -> Callable[..., Any]:
    """ONNX shifts unsigned numbers alone, and by less than their width."""

    def shift(g: Builder, x: Wire, y: Wire) -> Wire:
        x, y = g.cast(x, int64), g.cast(y, int64)
        fill = -g.cast(x < 0, int64) if direction == "RIGHT" else g.cast(0, int64)
        bits = g.cast(g("BitwiseXor", x, fill), uint64)
        moved = g.cast(g("BitShift", bits, g.cast(y, uint64), direction=direction), int64)
        return g("Where", (y < 0) | (y > 63), fill, g("BitwiseXor", moved, fill))

    return shift


class _Word:
    """A uint64 value with the operators that the random generator is written in."""

    def __init__(self, g: Builder, wire: Wire) -> None:
        self.g, self.wire = g, g.cast(wire, uint64)

    def _with(self, kind: str, other: Any, **attrs: Any) -> "_Word":
        return _Word(self.g, self.g(kind, self.wire, getattr(other, "wire", other), **attrs))

    def __add__(self, other: Any) -> "_Word":
        return self._with("Add", other)

    def __mul__(self, other: Any) -> "_Word":
        return self._with("Mul", other)

    def __and__(self, other: Any) -> "_Word":
        return self._with("BitwiseAnd", other)

    def __xor__(self, other: Any) -> "_Word":
        return self._with("BitwiseXor", other)

    def __rshift__(self, other: Any) -> "_Word":
        return self._with("BitShift", other, direction="RIGHT")


def _next_key(g: Builder) -> Wire:
    attrs = {"shape": [1], "high": 2.0**53, "dtype": element_type(float64)}
    return g("Squeeze", g.several("RandomUniform", [], [float64], **attrs)[0])


def _gelu(g: Builder, x: Wire, approximate: bool) -> Wire:
    if approximate:
        return x * (g("Tanh", (x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)) + 1) * 0.5
    return x * (g("Erf", x / math.sqrt(2)) + 1) * 0.5


_FORMULAS: dict[str, Callable[..., Any]] = {
    **{name: lambda g, *xs, kind=kind: g(kind, *xs) for name, kind in _SAME.items()},
    **{x: _on_floats(x.capitalize(), lambda g, x: x) for x in ("floor", "ceil", "round")},
    **{f"logical_{x}": _logical(x.capitalize()) for x in ("and", "or", "xor", "not")},
    "trunc": lambda g, x: g("Sign", x) * g("Floor", g("Abs", x)) if x.dtype.kind == "f" else x,
    "not_equal": lambda g, x, y: ~g("Equal", x, y),
    "isnan": _is_nan,
    "isinf": _is_inf,
    "isfinite": lambda g, x: ~(_is_nan(g, x) | _is_inf(g, x)),
    "square": lambda g, x: x * x,
    "rsqrt": lambda g, x: g("Reciprocal", g("Sqrt", x)),
    "pow": lambda g, x, y: g("Pow", x, y),
    "tan": lambda g, x: g("Sin", x) / g("Cos", x) if x.dtype is float64 else g("Tan", x),
    "log2": lambda g, x: g("Log", x) / math.log(2),
    "log10": lambda g, x: g("Log", x) / math.log(10),
    "log1p": _log1p,
    "expm1": _expm1,
    "atan2": _atan2,
    "signbit": _is_negative,
    "copysign": _copysign,
    "floor_divide": _floor_divide,
    "remainder": lambda g, x, y: (
        _float_remainder(g, x, y) if x.dtype.kind == "f" else g("Mod", x, y)
    ),
    "bitwise_left_shift": _shift("LEFT"),
    "bitwise_right_shift": _shift("RIGHT"),
    "next_key": _next_key,
    "random_bits": lambda g, key, at, bits: (
        (_split_mix(_Word(g, key), _Word(g, at)) >> 64 - bits).wire
    ),
    "leaky_relu": lambda g, x, slope: g("LeakyRelu", x, alpha=float(slope)),
    "hardtanh": lambda g, x, min, max: g("Clip", x, min, max),
    "relu6": lambda g, x: g("Clip", x, 0, 6),
    "hardsigmoid": lambda g, x, slope, offset: g(
        "HardSigmoid", x, alpha=float(slope), beta=float(offset)
    ),
    "elu": lambda g, x, alpha: g("Elu", x, alpha=float(alpha)),
    "selu": lambda g, x, scale, alpha: g("Selu", x, alpha=float(alpha), gamma=float(scale)),
    "silu": lambda g, x: x * g("Sigmoid", x),
    "gelu": _gelu,
}


def _without_call(formula: Callable[..., Any]) -> Callable[..., Any]:
    return lambda g, call, *operands, **attrs: formula(g, *operands, **attrs)


TRANSLATIONS.update({name: _without_call(formula) for name, formula in _FORMULAS.items()})


@translates("bitwise_not")
def _bitwise_not(g: Builder, call: Any, x: Wire) -> Wire:
    return ~g.cast(x, bool_) if call.outputs[0].dtype is bool_ else g("BitwiseNot", x)
