"""One element of an array, as an expression that reads like NumPy code.

An op's kernel, called with `Expr` operands, describes itself to a `Builder` instead of computing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ..numpy_versions import result_type

BOOL = np.dtype(np.bool_)
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_KINDS = {"sub": "iuf", "div": "f", "and": "biu", "or": "biu", "xor": "biu"}
_KINDS |= dict.fromkeys(("shl", "shr"), "iu")
_ON_BOOLS = {"add": "or", "mul": "and"}


class NotFusable(Exception):
    """The kernel uses something that the IR lacks, so it has to run on whole arrays."""


class Builder(Protocol):
    def emit(self, opcode: str, dtype: np.dtype, *operands: Expr) -> Expr: ...

    def constant(self, value: Any, dtype: np.dtype) -> Expr: ...


def unify(*operands: Any) -> list[Expr]:
    """Expressions and numbers as expressions of one type, by NumPy's promotion rules."""
    first = operands[0]
    if all(
        type(x) is type(first) is Expr and x.dtype is first.dtype and x.dtype.char in "fdil"
        for x in operands
    ):
        return list(operands)
    builder = next((x.builder for x in operands if isinstance(x, Expr)), None)
    if builder is None or not all(isinstance(x, Expr | int | float | np.generic) for x in operands):
        raise NotFusable
    dtype = result_type(*(x.dtype if isinstance(x, Expr) else x for x in operands))
    if dtype.kind not in "biuf" or dtype == np.float16:
        raise NotFusable
    return [
        x.astype(dtype) if isinstance(x, Expr) else builder.constant(x, dtype) for x in operands
    ]


def binary(opcode: str, left: Any, right: Any) -> Expr:
    x, y = unify(left, right)
    if x.dtype.kind not in _KINDS.get(opcode, "biuf"):
        raise NotFusable
    if x.dtype == BOOL:
        opcode = _ON_BOOLS.get(opcode, opcode)
    return x.builder.emit(opcode, BOOL if opcode in COMPARISONS else x.dtype, x, y)


def _operator(opcode: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: binary(opcode, self, other)


def _reflected(opcode: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: binary(opcode, other, self)


class Expr:
    """A typed value. `ref` means something only to the builder that made it."""

    __array_ufunc__ = None  # makes NumPy scalars defer to the reflected operators

    def __init__(self, builder: Any, dtype: np.dtype, ref: Any, lanes: int = 1) -> None:
        self.builder, self.dtype, self.ref, self.lanes = builder, dtype, ref, lanes

    __add__, __radd__ = _operator("add"), _reflected("add")
    __sub__, __rsub__ = _operator("sub"), _reflected("sub")
    __mul__, __rmul__ = _operator("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _operator("div"), _reflected("div")
    __and__, __rand__ = _operator("and"), _reflected("and")
    __or__, __ror__ = _operator("or"), _reflected("or")
    __xor__, __rxor__ = _operator("xor"), _reflected("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("shr")
    __lt__, __le__, __gt__, __ge__ = map(_operator, COMPARISONS[:4])
    __eq__, __ne__ = _operator("eq"), _operator("ne")

    def __neg__(self) -> Expr:
        return self.builder.emit("neg", self.dtype, self) if self.dtype.kind == "f" else 0 - self

    def __invert__(self) -> Expr:
        return self ^ ~self.dtype.type(0)

    def __abs__(self) -> Expr:
        if self.dtype.kind == "f":
            return self.builder.emit("abs", self.dtype, self)
        return where(self < 0, -self, self) if self.dtype.kind == "i" else self

    def __pow__(self, exponent: Any) -> Expr:
        if type(exponent) is not int or not 1 <= exponent <= 4:
            raise NotFusable
        return self if exponent == 1 else self ** (exponent - 1) * self

    def __bool__(self) -> bool:
        raise NotFusable

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise NotFusable

    def astype(self, dtype: Any, copy: bool = True) -> Expr:
        dtype = np.dtype(dtype)
        if dtype.kind == "c":
            raise NotFusable
        return self if dtype == self.dtype else self.builder.emit("convert", dtype, self)

    def view(self, dtype: Any) -> Expr:
        """The same bits as another type of the same size."""
        if np.dtype(dtype).itemsize != self.dtype.itemsize or BOOL in (dtype, self.dtype):
            raise NotFusable
        return self.builder.emit("bitcast", np.dtype(dtype), self)


def where(condition: Expr, x: Any, y: Any) -> Expr:
    if not isinstance(x, Expr) and not isinstance(y, Expr):
        x = condition.builder.constant(x, result_type(x, y))
    x, y = unify(x, y)
    return x.builder.emit("select", x.dtype, condition.astype(BOOL), x, y)


def fma(x: Any, y: Any, z: Any) -> Expr:
    """x * y + z, rounded once where the processor can."""
    x, y, z = unify(x, y, z)
    return x.builder.emit("fma", x.dtype, x, y, z)
