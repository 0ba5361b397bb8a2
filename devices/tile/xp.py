"""The array module that turns an elementwise kernel into IR: NumPy's names, on `Expr`.

A kernel that uses a name which is missing here runs unfused, on the device's own array module.
"""

import math
import operator
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from .expr import Expr, NotFusable, unify, where

bool_, int32, int64, uint64 = np.bool_, np.int32, np.int64, np.uint64
float16, float32, float64, finfo = np.float16, np.float32, np.float64, np.finfo
e, inf, nan, pi = np.e, np.inf, np.nan, np.pi

add, subtract, multiply, divide = operator.add, operator.sub, operator.mul, operator.truediv
less, less_equal, equal = operator.lt, operator.le, operator.eq
greater, greater_equal, not_equal = operator.gt, operator.ge, operator.ne
bitwise_and, bitwise_or, bitwise_xor = operator.and_, operator.or_, operator.xor
negative, invert = operator.neg, operator.invert
abs = absolute = operator.abs


def _of_floats(opcode: str, dtypes: tuple[type, ...] = (float32, float64)) -> Callable[..., Expr]:
    def function(*operands: Any) -> Expr:
        x, *rest = unify(*operands)
        if x.dtype not in dtypes:
            raise NotFusable
        return x.builder.emit(opcode, x.dtype, x, *rest)

    return function


sqrt, floor, ceil, trunc, rint = map(_of_floats, ("sqrt", "floor", "ceil", "trunc", "rint"))
exp, expm1, log, log1p, tanh = map(_of_floats, ("exp", "expm1", "log", "log1p", "tanh"))
special = SimpleNamespace(erf=_of_floats("erf", (float32,)), erfc=_of_floats("erfc", (float32,)))
sin, cos, copysign = map(_of_floats, ("sin", "cos", "copysign"))
arctan2, _pow = _of_floats("atan2", (float32,)), _of_floats("pow", (float32,))


def power(x: Any, y: Any) -> Expr:
    return x**y if type(y) is int and 1 <= y <= 4 else _pow(x, y)


def tan(x: Expr) -> Expr:
    return sin(x) / cos(x)


def arctan(x: Expr) -> Expr:
    return arctan2(x, 1)


def arcsin(x: Expr) -> Expr:
    return arctan2(x, sqrt((1 - x) * (1 + x)))


def arccos(x: Expr) -> Expr:
    return arctan2(sqrt((1 - x) * (1 + x)), x)


def log2(x: Expr) -> Expr:
    """Through float64, so that it is exact at powers of 2."""
    return _wide_log(x, 2)


def log10(x: Expr) -> Expr:
    return _wide_log(x, 10)


def _wide_log(x: Expr, base: int) -> Expr:
    if x.dtype != float32:
        raise NotFusable
    return (log(x.astype(float64)) * (1 / math.log(base))).astype(float32)


def _logical(combine: Callable[..., Expr]) -> Callable[..., Expr]:
    return lambda *operands: combine(*(x.astype(bool_) for x in operands))


logical_and, logical_or = _logical(operator.and_), _logical(operator.or_)
logical_xor, logical_not = _logical(operator.xor), _logical(operator.invert)


def maximum(x: Any, y: Any) -> Expr:
    x, y = unify(x, y)
    return where((x > y) | isnan(x) if x.dtype.kind == "f" else x > y, x, y)


def minimum(x: Any, y: Any) -> Expr:
    x, y = unify(x, y)
    return where((x < y) | isnan(x) if x.dtype.kind == "f" else x < y, x, y)


def clip(x: Expr, low: Any, high: Any) -> Expr:
    return minimum(maximum(x, low), high)


def square(x: Expr) -> Expr:
    return x * x


def sign(x: Expr) -> Expr:
    return where(isnan(x), x, (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype))


def isnan(x: Expr) -> Expr:
    return x != x


def isinf(x: Expr) -> Expr:
    return abs(x) == inf


def isfinite(x: Expr) -> Expr:
    return abs(x) < inf


def full_like(x: Expr, value: Any) -> Expr:
    return x.builder.constant(value, np.dtype(x.dtype))


def zeros_like(x: Expr) -> Expr:
    return full_like(x, 0)


def ones_like(x: Expr) -> Expr:
    return full_like(x, 1)
