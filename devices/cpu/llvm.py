"""Prints `Expr` arithmetic, memory access and control flow as one LLVM function."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..tile import maths, xp
from ..tile.expr import BOOL, COMPARISONS, Expr, unify, where
from .jit import FEATURES, external

WORD, BYTE, SINGLE = np.dtype(np.int64), np.dtype(np.uint8), np.dtype(np.float32)
_FLOATS = {2: "half", 4: "float", 8: "double"}
_INTRINSICS = {"abs": "fabs", "fma": "fmuladd"}
_INTRINSICS |= {name: name for name in ("sqrt", "floor", "ceil", "trunc", "rint", "copysign")}


def type_of(dtype: np.dtype, lanes: int = 1) -> str:
    """bfloat16, whose NumPy kind is V, is held as 16 bits."""
    element = f"i{8 * dtype.itemsize}"
    if dtype.kind in "bf":
        element = "i1" if dtype == BOOL else _FLOATS[dtype.itemsize]
    return element if lanes == 1 else f"<{lanes} x {element}>"


def typed(x: Expr) -> str:
    return f"{type_of(x.dtype, x.lanes)} {x.ref}"


class Function:
    """A function of 64-bit words, which hold integers or addresses."""

    def __init__(self, arity: int) -> None:
        self.parameters = [Expr(self, WORD, f"%p{n}") for n in range(arity)]
        self._variables: list[str] = []
        self._declarations: dict[str, None] = {}
        self._lines: list[str] = []
        self._serial = itertools.count()
        #: For each mask that `first_lanes` has made, its count.
        self.counts: dict[str, Expr] = {}

    def source(self) -> str:
        header = f"define void @kernel({', '.join(map(typed, self.parameters))}) nounwind {{"
        return "\n".join(
            [header, *self._variables, *self._lines, "ret void", "}", *self._declarations]
        )

    def do(self, text: str) -> None:
        self._lines.append(text)

    def name(self, text: str) -> str:
        """Print an instruction and give the name of its result."""
        name = f"%v{next(self._serial)}"
        self._lines.append(f"{name} = {text}")
        return name

    def value(self, text: str, dtype: np.dtype, lanes: int = 1) -> Expr:
        return Expr(self, dtype, self.name(text), lanes)

    def constant(self, value: Any, dtype: np.dtype = WORD) -> Expr:
        number = np.array(value, dtype).item()
        text = "0x" + struct.pack(">d", number).hex() if dtype.kind == "f" else str(int(number))
        return Expr(self, dtype, text)

    def word(self, value: Expr | int) -> Expr:
        return value if isinstance(value, Expr) else self.constant(value)

    def lane_numbers(self, lanes: int, dtype: np.dtype = WORD) -> Expr:
        numbers = ", ".join(f"{type_of(dtype)} {n}" for n in range(lanes))
        return Expr(self, dtype, f"<{numbers}>", lanes)

    def first_lanes(self, count: Expr, lanes: int) -> Expr:
        """A mask of the first `count` lanes, for a count within the range of int32."""
        mask = self.lane_numbers(lanes, np.dtype(np.int32)) < count.astype(np.int32)
        self.counts[mask.ref] = count
        return mask

    def vectors(self, count: Expr, lanes: int) -> Iterator[tuple[Expr, Expr | None]]:
        """Iterating prints a loop over a row's whole vectors, then code for a last, masked one."""
        whole = count & -lanes
        with self.loop(0, whole, lanes) as column:
            yield column, None
        with self.when(whole < count):
            yield whole, self.first_lanes(count - whole, lanes)

    def across(self, combine: Callable[[Expr, Expr], Expr], x: Expr) -> Expr:
        """A vector's lanes combined, in a fixed order."""
        while half := x.lanes // 2:
            x = combine(self.shuffle(x, x, range(half)), self.shuffle(x, x, range(half, 2 * half)))
        return x

    def splat(self, x: Expr, lanes: int) -> Expr:
        if x.lanes == lanes:
            return x
        text = f"insertelement {type_of(x.dtype, lanes)} poison, {typed(x)}, i32 0"
        first = self.value(text, x.dtype, lanes)
        return self.shuffle(first, first, [0] * lanes)

    def shuffle(self, x: Expr, y: Expr, picks: Sequence[int]) -> Expr:
        """Lanes picked from those of x followed by those of y."""
        if len(picks) == 1:
            return self.value(f"extractelement {typed(x)}, i32 {picks[0]}", x.dtype)
        mask = f"<{len(picks)} x i32> <{', '.join(f'i32 {n}' for n in picks)}>"
        return self.value(f"shufflevector {typed(x)}, {typed(y)}, {mask}", x.dtype, len(picks))

    def emit(self, opcode: str, dtype: np.dtype, *operands: Expr) -> Expr:
        if opcode in maths.LIMITS:
            return self._limited(opcode, operands[0])
        if opcode in maths.FUNCTIONS:
            return maths.FUNCTIONS[opcode](*operands)
        if opcode == "convert":
            return self._convert(operands[0], dtype)
        lanes = max(x.lanes for x in operands)
        x, *rest = operands = tuple(self.splat(x, lanes) for x in operands)
        listed, result = ", ".join(map(typed, operands)), type_of(dtype, lanes)
        if opcode in _INTRINSICS:
            text = f"call {result} @llvm.{_INTRINSICS[opcode]}({listed})"
        elif opcode == "bitcast":
            text = f"bitcast {listed} to {result}"
        elif opcode in ("select", "neg"):
            text = f"{'fneg' if opcode == 'neg' else opcode} {listed}"
        elif opcode in ("shl", "shr"):  # LLVM leaves too long a shift undefined
            name = "shl" if opcode == "shl" else "ashr" if dtype.kind == "i" else "lshr"
            shifted = self.value(f"{name} {typed(x)}, {rest[0].ref}", dtype, lanes)
            overflow = where(x < 0, self.constant(-1, dtype), 0) if name == "ashr" else 0
            return where(rest[0].view(f"u{dtype.itemsize}") < 8 * dtype.itemsize, shifted, overflow)
        else:
            text = f"{_instruction(opcode, x.dtype.kind)} {typed(x)}, {rest[0].ref}"
        return self.value(text, dtype, lanes)

    def _limited(self, opcode: str, x: Expr) -> Expr:
        result, is_beyond = self.variable(maths.FUNCTIONS[opcode](x)), abs(x) > maths.LIMITS[opcode]
        with self.when(self.any(is_beyond)):
            text = f"call {type_of(x.dtype, x.lanes)} @llvm.{opcode}({typed(x)})"
            result.set(where(is_beyond, self.value(text, x.dtype, x.lanes), result.get()))
        return result.get()

    def any(self, mask: Expr) -> Expr:
        if mask.lanes == 1:
            return mask
        return self.value(f"call i1 @llvm.vector.reduce.or({typed(mask)})", BOOL)

    def _convert(self, x: Expr, dtype: np.dtype) -> Expr:
        def cast(name: str) -> Expr:
            return self.value(f"{name} {typed(x)} to {type_of(dtype, x.lanes)}", dtype, x.lanes)

        source, target = x.dtype, dtype
        is_half = any(t.kind in "fV" and t.itemsize == 2 for t in (source, target))
        if is_half and SINGLE not in (source, target):
            return x.astype(SINGLE).astype(target)
        if source.kind == "V":
            return (x.view(np.uint16).astype(np.uint32) << 16).view(SINGLE)
        if target.kind == "V":
            bits = x.view(np.uint32)
            nearest_even = (bits + (0x7FFF + ((bits >> 16) & 1))) >> 16
            return where(x != x, 0x7FC0, nearest_even).astype(np.uint16).view(target)
        if target == BOOL:
            return x != 0
        if source.kind == "f":
            if target.kind == "f":
                return cast("fpext" if target.itemsize > source.itemsize else "fptrunc")
            if target.itemsize < 4:
                return x.astype(np.int32).astype(target)
            integer = cast("fptosi" if target.kind == "i" else "fptoui")
            return self.value(f"freeze {typed(integer)}", target, x.lanes)
        if target.kind == "f":
            return cast("sitofp" if source.kind == "i" else "uitofp")
        if source == BOOL or target.itemsize > source.itemsize:
            return cast("sext" if source.kind == "i" else "zext")
        return cast("trunc" if target.itemsize < source.itemsize else "bitcast")

    def divmod(self, x: Expr, y: Expr | int) -> tuple[Expr, Expr]:
        """For a count x and a positive y."""
        x, y = unify(x, y)
        quotient = self.value(f"udiv {typed(x)}, {y.ref}", x.dtype)
        return quotient, x - quotient * y

    def ceil_div(self, x: Expr, y: Expr | int) -> Expr:
        return self.divmod(x + y - 1, y)[0]

    def pointer(self, address: Expr, dtype: np.dtype = WORD) -> Pointer:
        return Pointer(self, dtype, self.name(f"inttoptr {typed(address)} to ptr"))

    def call(self, address: Expr | int, *arguments: Expr | int) -> None:
        if isinstance(address, Expr):
            target = self.pointer(address).ref
        else:
            target = f"@{external(address)}"
            self._declarations[f"declare void {target}({', '.join(['i64'] * len(arguments))})"] = (
                None
            )
        self.do(f"call void {target}({', '.join(typed(self.word(x)) for x in arguments)})")

    def variable(self, initial: Expr) -> Variable:
        name = f"%v{next(self._serial)}"
        self._variables.append(f"{name} = alloca {type_of(initial.dtype, initial.lanes)}")
        return Variable(self, name, initial)

    def local(self, dtype: np.dtype, count: int) -> Pointer:
        """Memory that LLVM keeps in registers, if it is reached only at constant offsets."""
        name = f"%v{next(self._serial)}"
        self._variables.append(
            f"{name} = alloca {type_of(BYTE if dtype == BOOL else dtype, count)}"
        )
        return Pointer(self, dtype, name)

    def _labels(self, count: int) -> list[str]:
        return [f"b{next(self._serial)}" for _ in range(count)]

    @contextmanager
    def when(self, condition: Expr) -> Iterator[None]:
        body, after = self._labels(2)
        self.do(f"br {typed(condition)}, label %{body}, label %{after}\n{body}:")
        yield
        self.do(f"br label %{after}\n{after}:")

    @contextmanager
    def repeat(self) -> Iterator[Any]:
        """An endless loop. Calling what it gives leaves the loop unless a condition holds."""
        top, after = self._labels(2)

        def while_(condition: Expr) -> None:
            (rest,) = self._labels(1)
            self.do(f"br {typed(condition)}, label %{rest}, label %{after}\n{rest}:")

        self.do(f"br label %{top}\n{top}:")
        yield while_
        self.do(f"br label %{top}\n{after}:")

    @contextmanager
    def loop(self, start: Expr | int, stop: Expr | int, step: Expr | int = 1) -> Iterator[Expr]:
        counter = self.variable(self.word(start))
        with self.when(counter.get() < stop), self.repeat() as while_:
            index = counter.get()
            yield index
            counter.set(index + step)
            while_(counter.get() < stop)


def _instruction(opcode: str, kind: str) -> str:
    if opcode not in COMPARISONS:
        return "f" + opcode if kind == "f" else opcode
    if kind == "f":
        return "fcmp une" if opcode == "ne" else f"fcmp o{opcode}"
    return f"icmp {'' if opcode in ('eq', 'ne') else 's' if kind == 'i' else 'u'}{opcode}"


def _is_split(mask: Expr) -> bool:
    """Whether to reach the first lanes in halves and quarters instead of through a mask.

    Before AVX-512, masked stores are slow, and masked loads of small types are missing.
    """
    return mask.ref in mask.builder.counts and "avx512f" not in FEATURES


class Variable:
    """A value that changes inside loops. LLVM keeps it in a register."""

    def __init__(self, function: Function, ref: str, initial: Expr) -> None:
        self.function, self.ref = function, ref
        self.dtype, self.lanes = initial.dtype, initial.lanes
        self.set(initial)

    def get(self) -> Expr:
        text = f"load {type_of(self.dtype, self.lanes)}, ptr {self.ref}"
        return self.function.value(text, self.dtype, self.lanes)

    def set(self, value: Expr) -> None:
        self.function.do(f"store {typed(value)}, ptr {self.ref}")


class Pointer:
    """An address of elements, which need no alignment. A bool takes a byte."""

    def __init__(self, function: Function, dtype: np.dtype, ref: str) -> None:
        self.function, self.dtype, self.ref = function, dtype, ref
        self._stored = BYTE if dtype == BOOL else dtype

    def __add__(self, offset: Expr | int) -> Pointer:
        offset = self.function.word(offset)
        text = f"getelementptr {type_of(self._stored)}, ptr {self.ref}, {typed(offset)}"
        return Pointer(self.function, self.dtype, self.function.name(text))

    def __getitem__(self, offset: Expr | int) -> Expr:
        return (self + offset).load()

    def __setitem__(self, offset: Expr | int, value: Expr) -> None:
        (self + offset).store(value)

    def address(self) -> Expr:
        return self.function.value(f"ptrtoint ptr {self.ref} to i64", WORD)

    def prefetch(self, to_write: bool = False) -> None:
        """The address need not be valid."""
        self.function.do(f"call void @llvm.prefetch(ptr {self.ref}, i32 {+to_write}, i32 3, i32 1)")

    def _masked(self, lanes: int, mask: Expr | None, offsets: Expr | None = None) -> str:
        fn = self.function
        mask = fn.splat(fn.constant(True, BOOL), lanes) if mask is None else mask
        if offsets is None:
            return f"ptr align 1 {self.ref}, {typed(mask)}"
        return f"<{lanes} x ptr> align 1 {(self + offsets).ref}, {typed(mask)}"

    def _every_other(self, lanes: int, mask: Expr | None) -> Expr:
        """A mask of twice the lanes, for the elements that a step of 2 reaches."""
        fn = self.function
        mask = fn.splat(fn.constant(True, BOOL), lanes) if mask is None else mask
        none = fn.splat(fn.constant(False, BOOL), lanes)
        return fn.shuffle(mask, none, [lanes if n % 2 else n // 2 for n in range(2 * lanes)])

    def _read(self, how: str, lanes: int, mask: Expr | None, offsets: Expr | None = None) -> Expr:
        vector, where_ = type_of(self._stored, lanes), self._masked(lanes, mask, offsets)
        text = f"call {vector} @llvm.masked.{how}({where_}, {vector} zeroinitializer)"
        return self.function.value(text, self._stored, lanes).astype(self.dtype)

    def gather(self, offsets: Expr, mask: Expr | None = None) -> Expr:
        return self._read("gather", offsets.lanes, mask, offsets)

    def load(self, lanes: int = 1, mask: Expr | None = None, step: Expr | int = 1) -> Expr:
        """Elements that are `step` apart. Lanes outside the mask read as zero."""
        fn = self.function
        if isinstance(step, Expr) or (step == 2 and self._stored.itemsize < 4):
            return self.gather(fn.lane_numbers(lanes) * step, mask)
        if step == 2:
            both = self._read("load", 2 * lanes, self._every_other(lanes, mask))
            return fn.shuffle(both, both, range(0, 2 * lanes, 2))
        if mask is not None and self._stored.itemsize < 4 and _is_split(mask):
            return self._load_first(lanes, fn.counts[mask.ref])
        if mask is not None:
            return self._read("load", lanes, mask)
        text = f"load {type_of(self._stored, lanes)}, ptr {self.ref}, align 1"
        return fn.value(text, self._stored, lanes).astype(self.dtype)

    def _load_first(self, lanes: int, count: Expr) -> Expr:
        """The pieces are put together in one long integer, the last piece first."""
        fn, bits, vector = self.function, 8 * self._stored.itemsize, type_of(self._stored, lanes)
        count, whole = xp.clip(count, 0, lanes), f"i{bits * lanes}"
        result = fn.variable(fn.splat(fn.constant(0, self._stored), lanes))
        for piece in (1 << n for n in range(lanes.bit_length() - 1)):
            with fn.when((count & piece) != 0):
                at, size = self + (count & -2 * piece), bits * piece
                loaded = fn.name(f"load i{size}, ptr {at.ref}, align 1")
                new = fn.name(f"zext i{size} {loaded} to {whole}")
                old = fn.name(f"bitcast {typed(result.get())} to {whole}")
                both = fn.name(f"or {whole} {fn.name(f'shl {whole} {old}, {size}')}, {new}")
                result.set(fn.value(f"bitcast {whole} {both} to {vector}", self._stored, lanes))
        with fn.when(count == lanes):
            result.set(Pointer(fn, self._stored, self.ref).load(lanes))
        return result.get().astype(self.dtype)

    def _store_first(self, value: Expr, count: Expr) -> None:
        fn = self.function
        with fn.when(count >= value.lanes):
            self.store(value)
        with fn.when((count < value.lanes) & (count > 0)):
            bits = np.dtype(f"u{value.dtype.itemsize}")
            at, value = Pointer(fn, bits, self.ref), value.view(bits)
            while half := value.lanes // 2:
                low, high = (fn.shuffle(value, value, range(n, n + half)) for n in (0, half))
                with fn.when((count & half) != 0):
                    at.store(low)
                at, value = at + (count & half), where((count & half) != 0, high, low)

    def store(self, value: Expr, mask: Expr | None = None, step: Expr | int = 1) -> None:
        fn, value = self.function, value.astype(self._stored)
        if isinstance(step, Expr) or step != 1:
            where_ = self._masked(value.lanes, mask, fn.lane_numbers(value.lanes) * step)
            fn.do(f"call void @llvm.masked.scatter({typed(value)}, {where_})")
        elif mask is not None and _is_split(mask):
            self._store_first(value, fn.counts[mask.ref])
        elif mask is not None:
            fn.do(
                f"call void @llvm.masked.store({typed(value)}, {self._masked(value.lanes, mask)})"
            )
        else:
            fn.do(f"store {typed(value)}, ptr {self.ref}, align 1")
