"""Translations of the elementwise primitives, of activations and of random numbers."""

import math
from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.dtypes import bool_, float64, int64
from paddle.engine import Call, Operand
from paddle.ops import Spec
from paddle.ops.random.generator import _split_mix

from .builder import Builder, Wire, result, translates

#: Ops whose results have the dtype of their operands, with Paddle's names where those differ.
_ARITHMETIC = """add subtract multiply divide floor_divide remainder maximum minimum copysign
    sqrt rsqrt reciprocal square sign exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh
    cosh tanh asinh acosh atanh sigmoid erf erfinv lgamma digamma bitwise_left_shift
    bitwise_right_shift"""
_ACTIVATIONS = """relu relu6 silu softsign hardswish mish gelu elu celu selu leaky_relu hardsigmoid
    hardtanh hardshrink softshrink softplus thresholded_relu log_sigmoid tanhshrink"""
_RENAMED = {"pow": "elementwise_pow", "log_sigmoid": "logsigmoid", "tanhshrink": "tanh_shrink"}
_TESTS = "less_than less_equal greater_than greater_equal isnan isinf isfinite"


@translates(f"{_ARITHMETIC} pow")
@translates("bitwise_and bitwise_or bitwise_xor bitwise_not", keeps=[bool_])
def _same(g: Builder, call: Call, x: Wire, *others: Wire) -> Wire:
    return g(_RENAMED.get(call.op.name, call.op.name), result(call, x), x, *others)


@translates("atan2")
def _atan2(g: Builder, call: Call, *pair: Wire) -> Wire:
    """Paddle's op does not broadcast."""
    spec = result(call, pair[0])
    return g("atan2", spec, *(g.expand(x, spec.shape) for x in pair))


@translates(_ACTIVATIONS)
def _activation(g: Builder, call: Call, x: Wire, **attrs: Any) -> Wire | None:
    if x.dtype.kind != "f":
        return None
    return g(_RENAMED.get(call.op.name, call.op.name), x.spec, x, *attrs.values())


@translates(_TESTS)
def _test(g: Builder, call: Call, *xs: Wire) -> Wire:
    return g(call.op.name, result(call), *xs)


@translates("equal not_equal")
def _equal(g: Builder, call: Call, x: Wire, y: Wire) -> Wire:
    """Paddle's ops take floats that are within 1e-8 for equal."""
    spec = result(call)
    if x.dtype.kind != "f":
        return g(call.op.name, spec, x, y)
    same = g("logical_and", spec, g("less_equal", spec, x, y), g("greater_equal", spec, x, y))
    return same if call.op is ops.equal else g("logical_not", spec, same)


@translates("logical_and logical_or logical_xor logical_not", keeps=dtypes.ALL)
def _logical(g: Builder, call: Call, *xs: Wire) -> Wire:
    return g(call.op.name, result(call), *(g.cast(x, bool_) for x in xs))


@translates("floor ceil trunc round")
def _rounded(g: Builder, call: Call, x: Wire) -> Wire:
    return g(call.op.name, x.spec, x) if x.dtype.is_inexact else x


@translates("abs")
def _abs(g: Builder, call: Call, x: Wire) -> Wire:
    return g("abs", result(call, None if x.dtype.kind == "c" else x), x)


@translates("negative")
def _negative(g: Builder, call: Call, x: Wire) -> Wire:
    return g("multiply", x.spec, x, -1)


@translates("conj real imag")
def _part(g: Builder, call: Call, x: Wire) -> Wire:
    if x.dtype.kind == "c":
        return g(call.op.name, result(call), x)
    return g.expand(g.cast(0, x.dtype), x.shape) if call.op is ops.imag else x


@translates("complex as_complex as_real")
def _complex(g: Builder, call: Call, *xs: Wire) -> Wire:
    return g(call.op.name, result(call), *xs)


@translates("where")
def _where(g: Builder, call: Call, condition: Wire, x: Wire, y: Wire) -> Wire:
    """Paddle's op does not broadcast."""
    spec = result(call, x)
    return g("where", spec, *(g.expand(z, spec.shape) for z in (condition, x, y)))


@translates("clip")
def _clip(g: Builder, call: Call, x: Wire, low: Wire | None, high: Wire | None) -> Wire | None:
    if x.dtype.kind != "f" or any(y and y.shape for y in (low, high)):
        return None
    return g("clip", x.spec, x, low or -math.inf, high or math.inf)


@translates("signbit")
def _signbit(g: Builder, call: Call, x: Wire) -> Wire:
    return g.record(lambda y: ops.copysign(1.0, y) < 0, g.cast(x, float64))


@translates("probit")
def _probit(g: Builder, call: Call, x: Wire) -> Wire:
    return g.record(lambda p: ops.erfinv(2 * p - 1) * math.sqrt(2), g.cast(x, float64))


@translates("next_key")
def _next_key(g: Builder, call: Call) -> Wire:
    g.note_inexact()
    return g.cast(g("uniform", Spec((), float64), [], float64, 0.0, 2.0**53), int64)


def _word_operator(op: ops.Op) -> Callable[["_Word", Any], "_Word"]:
    def method(self: "_Word", other: Any) -> "_Word":
        signed = other.value if isinstance(other, _Word) else other - (other >> 63 << 64)
        return _Word(op(self.value, signed))

    return method


class _Word:
    """An int64 tensor that acts as the unsigned words that the random generator is written in."""

    def __init__(self, value: Operand) -> None:
        self.value = value

    __add__, __mul__ = _word_operator(ops.add), _word_operator(ops.multiply)
    __and__, __xor__ = _word_operator(ops.bitwise_and), _word_operator(ops.bitwise_xor)

    def __rshift__(self, count: int) -> "_Word":
        return _Word(ops.bitwise_right_shift(self.value, count)) & (1 << 64 - count) - 1


@translates("random_bits")
def _random_bits(g: Builder, call: Call, key: Wire, position: Wire, *, bits: int) -> Wire:
    def draw(key: Operand, position: Operand) -> Operand:
        return (_split_mix(_Word(key), _Word(position)) >> 64 - bits).value

    return g.record(draw, g.cast(key, int64), g.cast(position, int64))
