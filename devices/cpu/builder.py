"""Writes the tile IR for a CPU. What LLVM lacks or does slowly becomes other statements."""

from typing import Any

import numpy as np

from ..tile import maths, xp
from ..tile.builder import Function, Pointer
from ..tile.expr import BOOL, Expr, where
from . import jit, printer

_SINGLE = np.dtype(np.float32)


class CPUFunction(Function):
    def __init__(self) -> None:
        super().__init__()
        self._declarations: dict[str, None] = {}

    def source(self) -> str:
        return "\n".join([printer.source(self), *self._declarations])

    def compile(self) -> jit.Kernel:
        return jit.Kernel(self.source())

    def call(self, address: Expr | int, *arguments: Expr | int) -> None:
        words = [self.word(x) for x in arguments]
        listed = ", ".join(f"{{{n}}}" for n in range(len(words)))
        if isinstance(address, Expr):
            target = self.pointer(address).place
            text = f"call void %v{target.ref}({listed})"
        else:
            name = f"@{jit.external(address)}"
            self._declarations[f"declare void {name}({', '.join(['i64'] * len(words))})"] = None
            text = f"call void {name}({listed})"
        self.do("inline", *words, parameter=text)

    def emit(self, opcode: str, dtype: np.dtype, *operands: Expr) -> Expr:
        if opcode in maths.LIMITS:
            return self._limited(opcode, *operands)
        if opcode in maths.FUNCTIONS:
            return maths.FUNCTIONS[opcode](*operands)
        if opcode == "convert":
            return self._convert(operands[0], dtype)
        result = super().emit(opcode, dtype, *operands)
        if opcode not in ("shl", "shr"):
            return result
        x, by = operands  # LLVM leaves too long a shift undefined
        keeps_sign = opcode == "shr" and dtype.kind == "i"
        overflow = where(x < 0, self.constant(-1, dtype), 0) if keeps_sign else 0
        return where(by.view(f"u{dtype.itemsize}") < 8 * dtype.itemsize, result, overflow)

    def _limited(self, opcode: str, x: Expr) -> Expr:
        result, is_beyond = self.variable(maths.FUNCTIONS[opcode](x)), abs(x) > maths.LIMITS[opcode]
        with self.when(self.any(is_beyond)):
            result.set(where(is_beyond, super().emit(opcode, x.dtype, x), result.get()))
        return result.get()

    def _convert(self, x: Expr, target: np.dtype) -> Expr:
        source = x.dtype
        is_half = any(t.kind in "fV" and t.itemsize == 2 for t in (source, target))
        if is_half and _SINGLE not in (source, target):
            return x.astype(_SINGLE).astype(target)
        if source.kind == "V":
            return (x.view(np.uint16).astype(np.uint32) << 16).view(_SINGLE)
        if target.kind == "V":
            bits = x.view(np.uint32)
            nearest_even = (bits + (0x7FFF + ((bits >> 16) & 1))) >> 16
            return where(x != x, 0x7FC0, nearest_even).astype(np.uint16).view(target)
        if target == BOOL:
            return x != 0
        if source.kind == "f" != target.kind and target.itemsize < 4:
            return x.astype(np.int32).astype(target)
        return super().emit("convert", target, x)

    def _count(self, mask: Expr | None) -> Expr | None:
        """Of a mask whose first lanes are better reached in halves and quarters.

        Before AVX-512, masked stores are slow, and masked loads of small types are missing.
        """
        return None if mask is None or "avx512f" in jit.FEATURES else self.counts.get(mask.ref)

    def load(self, at: Pointer, lanes: int, mask: Expr | None, step: Any) -> Expr:
        if isinstance(step, Expr):
            return super().load(at, lanes, mask, step)
        wanted = self.constant(lanes) if mask is None else self.counts.get(mask.ref)
        if step == -1 and mask is None:
            backwards = super().load(at + (1 - lanes), lanes, None, 1)
            return self.shuffle(backwards, backwards, reversed(range(lanes)))
        if step == 2 and at.dtype.itemsize >= 4 and wanted is not None:
            # The mask has no gaps: for AVX2, LLVM 22 reads past the end of a constant one that has.
            reach = self.first_lanes(xp.clip(wanted, 0, lanes) * 2 - 1, 2 * lanes)
            both = super().load(at, 2 * lanes, reach, 1)
            return self.shuffle(both, both, range(0, 2 * lanes, 2))
        if at.dtype.itemsize < 4 and step == 1 and (count := self._count(mask)) is not None:
            return self._load_first(at, lanes, count)
        return super().load(at, lanes, mask, step)

    def _load_first(self, at: Pointer, lanes: int, count: Expr) -> Expr:
        """The pieces are put together in one long integer, the last piece first."""
        bits, vector = 8 * at.dtype.itemsize, printer.type_of(at.dtype, lanes)
        count, whole = xp.clip(count, 0, lanes), f"i{bits * lanes}"
        result = self.variable(self.full(0, at.dtype, lanes))
        for piece in (1 << n for n in range(lanes.bit_length() - 1)):
            text = f"""{{result}}.piece = load i{bits * piece}, {{0}}, align 1
                {{result}}.new = zext i{bits * piece} {{result}}.piece to {whole}
                {{result}}.old = bitcast {{1}} to {whole}
                {{result}}.moved = shl {whole} {{result}}.old, {bits * piece}
                {{result}}.both = or {whole} {{result}}.moved, {{result}}.new
                {{result}} = bitcast {whole} {{result}}.both to {vector}"""
            with self.when((count & piece) != 0):
                operands = (at + (count & -2 * piece)).place, result.get()
                result.set(self.value("inline", at.dtype, lanes, *operands, parameter=text))
        with self.when(count == lanes):
            result.set(at.load(lanes))
        return result.get()

    def store(self, at: Pointer, x: Expr, mask: Expr | None, step: Expr | int) -> None:
        if isinstance(step, Expr) or step != 1 or (count := self._count(mask)) is None:
            return super().store(at, x, mask, step)
        with self.when(count >= x.lanes):
            at.store(x)
        with self.when((count < x.lanes) & (count > 0)):
            bits = np.dtype(f"u{x.dtype.itemsize}")
            at, x = at.view(bits), x.view(bits)
            while half := x.lanes // 2:
                low, high = (self.shuffle(x, x, range(n, n + half)) for n in (0, half))
                with self.when((count & half) != 0):
                    at.store(low)
                at, x = at + (count & half), where((count & half) != 0, high, low)
