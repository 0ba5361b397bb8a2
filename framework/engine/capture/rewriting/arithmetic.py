"""Arithmetic on numbers that only a run knows. It gives what Python gives, or else it raises."""

import operator
from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.ops.core.sizes import Size

from ...tensor.operand import Operand
from .blocks import fail_if
from .operators import as_number, compare, counted, is_number, known, pick, weak

_FUNCTIONS = {
    **{"Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "FloorDiv": "floordiv"},
    **{"Mod": "mod", "Pow": "pow", "MatMult": "matmul", "LShift": "lshift", "RShift": "rshift"},
    **{"BitAnd": "and", "BitOr": "or", "BitXor": "xor"},
}
_TOO_LARGE = "an integer that depends on a tensor has 64 bits"


def is_float(x: Any) -> bool:
    return isinstance(x, float) or (isinstance(x, Operand) and x.dtype.is_inexact)


def is_plain(x: Any) -> bool:
    """Return whether it is a real Python number, or stands for one."""
    return is_number(x) or isinstance(x, int | float)


def magnitude(x: Any) -> Any:
    """Return `abs` as a number. The op would make it a tensor of the default dtype."""
    return ops.maximum(x, -x) + 0 if isinstance(x, Operand) and x._spec.weak else abs(x)


def is_finite(x: Any) -> Any:
    return magnitude(x) < float("inf")


def to_integer(x: Any) -> Any:
    """Return a float without its fraction."""

    def fail() -> None:
        fail_if(x != x, ValueError("cannot convert float NaN to integer"))
        fail_if(is_finite(x), OverflowError(_TOO_LARGE))
        fail_if(True, OverflowError("cannot convert float infinity to integer"))

    pick(magnitude(x) < 2.0**63, lambda: None, fail)
    return as_number(ops.cast(x, dtypes.int64))


def _unwrapped(result: Any, estimate: Any) -> Any:
    """Return an integer result, once it is sure that it is near the one that floats give."""
    fail_if(magnitude(estimate - result) > 2.0**62, OverflowError(_TOO_LARGE))
    return result


def _power(a: Any, b: Any) -> Any:
    if (is_negative := b < 0) is not False:
        fail_if(is_negative & (a == 0), ZeroDivisionError("zero to a negative power"))
    if not (is_float(a) or is_float(b) or is_negative is True):
        fail_if(is_negative, ValueError("a power of integers that a run computes is a fraction"))
        return _unwrapped(ops.pow(a, b), ops.pow(a * 1.0, b))
    if (is_root := is_float(b) and b % 1 > 0) is not False:
        fail_if(is_root & (a < 0), ValueError("a power that a run computes is not real"))
    result = ops.pow(a * 1.0, b)
    overflows = (magnitude(result) == float("inf")) & is_finite(a) & is_finite(b)
    fail_if(overflows, OverflowError("a power is too large for a float"))
    return result


def _on_sizes(kind: str, function: Callable[..., Any], a: Any, b: Any) -> Any:
    """Return a result that is a size again, so that shapes can be planned from it.

    Otherwise None.
    """
    if kind in ("FloorDiv", "Mod"):
        fail_if(compare(b, "Eq", 0), ZeroDivisionError("division by zero"))
        return function(a, b if type(b) is Size else b or 1)
    if type(b) is int and 0 <= b < 16 and kind in ("Pow", "LShift", "RShift"):
        return a**b if kind == "Pow" else a * 2**b if kind == "LShift" else a // 2**b
    return function(a, b) if kind in ("Add", "Sub", "Mult") else None


def arithmetic(kind: str, a: Any, b: Any, in_place: bool = False) -> Any:
    """Apply a binary operator, by the name of its class in `ast`."""
    name = _FUNCTIONS[kind]
    has_tensor = any(isinstance(x, Operand) and not x._spec.weak for x in (a, b))
    if has_tensor or not (is_number(a) or is_number(b)):
        return getattr(operator, f"__{'i' * in_place}{name}__")(a, b)
    a, b = (x.item() if type(x).__module__ == "numpy" and not x.ndim else x for x in (a, b))
    if not (is_plain(a) and is_plain(b)):
        known((a, b))
    function = getattr(operator, f"__{name}__")
    are_sizes = all(isinstance(x, int | Size) for x in (a, b))
    if are_sizes and (size := _on_sizes(kind, function, a, b)) is not None:
        return size
    if kind.startswith("Bit"):
        return function(weak(a), weak(b))
    a, b = counted(weak(a)), counted(weak(b))
    if kind == "Pow":
        return _power(a, b)
    if kind in ("Div", "FloorDiv", "Mod"):
        fail_if(b == 0, ZeroDivisionError("division by zero"))
    elif kind.endswith("Shift"):
        fail_if(b < 0, ValueError("negative shift count"))
    result = function(a, b)
    if is_float(result) or kind in ("Mod", "RShift") or (kind == "FloorDiv" and (b > 0) is True):
        return result
    return _unwrapped(result, a * 2.0**b if kind == "LShift" else function(a * 1.0, b * 1.0))


def negative(x: Any) -> Any:
    """Return `-x`."""
    return arithmetic("Sub", 0, x) if is_number(x) and not is_float(x) else -x
