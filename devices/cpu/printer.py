"""Prints the tile IR as one LLVM function. `builder.py` has written away what LLVM lacks."""

import itertools
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..tile.builder import Function
from ..tile.expr import BOOL, COMPARISONS, Expr
from ..tile.ir import PLACE, Statement

_FLOATS = {2: "half", 4: "float", 8: "double"}
_INTRINSICS = {"abs": "fabs", "fma": "fmuladd"}
_INTRINSICS |= {x: x for x in ("sqrt", "floor", "ceil", "trunc", "rint", "copysign", "sin", "cos")}
_CASTS = {"pointer": "inttoptr", "address": "ptrtoint", "bitcast": "bitcast"}


def type_of(dtype: np.dtype, lanes: int = 1) -> str:
    """bfloat16, whose NumPy kind is V, is held as 16 bits."""
    element = "ptr" if dtype is PLACE else f"i{8 * dtype.itemsize}"
    if dtype.kind in "bf":
        element = "i1" if dtype == BOOL else _FLOATS[dtype.itemsize]
    return element if lanes == 1 else f"<{lanes} x {element}>"


def _literal(number: Any, dtype: np.dtype) -> str:
    return "0x" + struct.pack(">d", number).hex() if dtype.kind == "f" else str(int(number))


def _name(x: Expr) -> str:
    if type(x.ref) is int:
        return f"%v{x.ref}"
    if x.lanes == 1:
        return _literal(x.ref.item(), x.dtype)
    return f"<{', '.join(f'{type_of(x.dtype)} {_literal(n, x.dtype)}' for n in x.ref.tolist())}>"


def _typed(x: Expr) -> str:
    return f"{type_of(x.dtype, x.lanes)} {_name(x)}"


def _binary(opcode: str, kind: str) -> str:
    if opcode == "shr":
        return "ashr" if kind == "i" else "lshr"
    if opcode not in COMPARISONS:
        return "f" + opcode if kind == "f" else opcode
    if kind == "f":
        return "fcmp une" if opcode == "ne" else f"fcmp o{opcode}"
    return f"icmp {'' if opcode in ('eq', 'ne') else 's' if kind == 'i' else 'u'}{opcode}"


def _conversion(source: np.dtype, target: np.dtype) -> str:
    is_wider = source == BOOL or target.itemsize > source.itemsize
    if source.kind == target.kind == "f":
        return "fpext" if is_wider else "fptrunc"
    if source.kind == "f":
        return "fptosi" if target.kind == "i" else "fptoui"
    if target.kind == "f":
        return "sitofp" if source.kind == "i" else "uitofp"
    if is_wider:
        return "sext" if source.kind == "i" else "zext"
    return "trunc" if target.itemsize < source.itemsize else "bitcast"


class _Printer:
    def __init__(self) -> None:
        self.variables: list[str] = []
        self.lines: list[str] = []
        self._serial = itertools.count()
        self._ways_out: list[str] = []

    def _temporary(self, text: str) -> str:
        name = f"%t{next(self._serial)}"
        self.lines.append(f"{name} = {text}")
        return name

    def _labels(self, count: int) -> list[str]:
        return [f"b{next(self._serial)}" for _ in range(count)]

    def _branch(self, condition: str, taken: str, other: str) -> None:
        self.lines.append(f"br {condition}, label %{taken}, label %{other}\n{taken}:")

    def block(self, statements: Sequence[Statement]) -> None:
        for statement in statements:
            if statement.opcode == "inline":
                result = "" if statement.result is None else _name(statement.result)
                operands = map(_typed, statement.operands)
                self.lines.append(statement.parameter.format(*operands, result=result))
            elif statement.opcode in ("when", "for", "repeat", "while", "variable", "local"):
                self._control(*statement)
            elif statement.result is None:
                self.lines.append(self._effect(statement.opcode, *statement[2:4]))
            else:
                self.lines.append(f"{_name(statement.result)} = {self._value(*statement[:4])}")

    def _control(
        self, opcode: str, result: Any, operands: Sequence[Expr], parameter: Any, body: Any
    ) -> None:
        top, after = self._labels(2)
        match opcode:
            case "local":
                self.variables.append(f"{_name(result)} = alloca {type_of(*parameter)}")
            case "variable":
                (x,) = operands
                self.variables.append(f"{_name(result)} = alloca {type_of(x.dtype, x.lanes)}")
                self.lines.append(f"store {_typed(x)}, {_typed(result)}")
            case "when":
                self._branch(_typed(operands[0]), top, after)
                self.block(body)
                self.lines.append(f"br label %{after}\n{after}:")
            case "while":
                self._branch(_typed(operands[0]), top, self._ways_out[-1])
            case "repeat":
                self.lines.append(f"br label %{top}\n{top}:")
                self._ways_out.append(after)
                self.block(body)
                self.lines.append(f"br label %{top}\n{self._ways_out.pop()}:")
            case "for":
                start, stop, step = map(_name, operands)
                self.variables.append(f"%{top}.index = alloca i64")
                self.lines.append(f"store i64 {start}, ptr %{top}.index")
                self._branch(f"i1 {self._temporary(f'icmp slt i64 {start}, {stop}')}", top, after)
                self.lines.append(f"{_name(result)} = load i64, ptr %{top}.index")
                self.block(body)
                index = self._temporary(f"add {_typed(result)}, {step}")
                self.lines.append(f"store i64 {index}, ptr %{top}.index")
                again = self._temporary(f"icmp slt i64 {index}, {stop}")
                self.lines.append(f"br i1 {again}, label %{top}, label %{after}\n{after}:")

    def _places(self, place: Expr, offsets: Expr, dtype: np.dtype) -> str:
        text = f"getelementptr {type_of(dtype)}, {_typed(place)}, {_typed(offsets)}"
        return f"<{offsets.lanes} x ptr> align 1 {self._temporary(text)}"

    def _effect(self, opcode: str, operands: Sequence[Expr], parameter: Any) -> str:
        statement: list[Any] = [opcode, *operands]
        match statement:
            case "set", variable, x:
                return f"store {_typed(x)}, {_typed(variable)}"
            case "store", place, x:
                return f"store {_typed(x)}, {_typed(place)}, align 1"
            case "store", place, x, mask:
                at = f"ptr align 1 {_name(place)}"
            case "scatter", place, offsets, x, mask:
                at = self._places(place, offsets, x.dtype)
            case _:
                to_write, level = parameter
                hints = f"i32 {+to_write}, i32 {4 - level}, i32 1"
                return f"call void @llvm.prefetch({_typed(*operands)}, {hints})"
        return f"call void @llvm.masked.{opcode}({_typed(x)}, {at}, {_typed(mask)})"

    def _value(self, opcode: str, result: Expr, operands: Sequence[Expr], parameter: Any) -> str:
        kind, x = type_of(result.dtype, result.lanes), operands[0]
        match opcode:
            case "get":
                return f"load {kind}, {_typed(x)}"
            case "load" if len(operands) == 1:
                return f"load {kind}, {_typed(x)}, align 1"
            case "load" | "gather":
                at, mask = f"ptr align 1 {_name(x)}", _typed(operands[-1])
                if opcode == "gather":
                    at = self._places(x, operands[1], result.dtype)
                return f"call {kind} @llvm.masked.{opcode}({at}, {mask}, {kind} zeroinitializer)"
            case "splat":
                first = self._temporary(f"insertelement {kind} poison, {_typed(x)}, i32 0")
                picks = f"<{result.lanes} x i32> zeroinitializer"
                return f"shufflevector {kind} {first}, {kind} poison, {picks}"
            case "shuffle" if len(parameter) == 1:
                lanes, (n,) = x.lanes, parameter
                return f"extractelement {_typed(operands[n // lanes])}, i32 {n % lanes}"
            case "convert":
                text = f"{_conversion(x.dtype, result.dtype)} {_typed(x)} to {kind}"
                # A float that is out of range gives any integer, but always the same one.
                return f"freeze {kind} {self._temporary(text)}" if text[:4] == "fpto" else text
            case "dot":
                return self._dot(kind, parameter, *operands)
        listed = ", ".join(map(_typed, operands))
        match opcode:
            case "offset":
                return f"getelementptr {type_of(parameter)}, {listed}"
            case "shuffle":
                picks = ", ".join(f"i32 {n}" for n in parameter)
                return f"shufflevector {listed}, <{result.lanes} x i32> <{picks}>"
            case "any":
                return f"call i1 @llvm.vector.reduce.or({listed})"
            case "select" | "neg":
                return f"{'fneg' if opcode == 'neg' else opcode} {listed}"
        if opcode in _CASTS:
            return f"{_CASTS[opcode]} {listed} to {kind}"
        if opcode in _INTRINSICS:
            return f"call {kind} @llvm.{_INTRINSICS[opcode]}({listed})"
        return f"{_binary(opcode, x.dtype.kind)} {_typed(x)}, {_name(operands[1])}"

    def _dot(self, kind: str, dtype: np.dtype, x: Expr, y: Expr, total: Expr) -> str:
        """Of bfloat16, of int16, or of x's unsigned bytes and y's signed ones."""
        element, bits = "bfloat" if dtype.kind == "V" else type_of(dtype), 32 * total.lanes
        narrow = f"<{bits // 8 // dtype.itemsize} x {element}>"
        both = ", ".join(
            f"{narrow} {self._temporary(f'bitcast {_typed(z)} to {narrow}')}" for z in (x, y)
        )
        if dtype == np.int16:
            name = "avx512.pmaddw.d.512" if bits == 512 else "avx2.pmadd.wd"
            return (
                f"add {_typed(total)}, {self._temporary(f'call {kind} @llvm.x86.{name}({both})')}"
            )
        name = "avx512bf16.dpbf16ps" if dtype.kind == "V" else "avx512.vpdpbusd"
        return f"call {kind} @llvm.x86.{name}.{bits}({_typed(total)}, {both})"


def source(function: Function) -> str:
    """The text of the function `kernel`."""
    printer = _Printer()
    printer.block(function.body)
    header = f"define void @kernel({', '.join(map(_typed, function.parameters))}) nounwind {{"
    return "\n".join([header, *printer.variables, *printer.lines, "ret void", "}"])
