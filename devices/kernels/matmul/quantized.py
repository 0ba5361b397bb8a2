"""How a tile gets B from a quantised weight, which is read as it is stored.

`ops/nn/quantized.py` has the layout. The words of a vector's columns are transposed in registers.
The form is "int8" or "int4", and the scales and the terms of a group are the last arguments.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...tile import xp
from ...tile.builder import Accumulator, Pointer
from ...tile.expr import Expr, fma
from ..microkernel import Sums
from ..walks import transposed
from .right import Block, Column, Reader

#: The terms of a column that are stored together.
STORED_TERMS = 64
#: Up to so many rows, weights go from their bits straight to the sums.
DECODED_ROWS = 4
_WORD, _DIGITS = np.dtype(np.int32), 3


class _Quantized(Reader):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.scales, self.group = self.fn.next_pointer(self.tile.dtype), self.fn.next_scalar()
        self.bits = int(self.form[3:])
        #: How many columns are stored together.
        self.together = 16 // self.bits

    def term(self, field: int) -> int:
        """Which of a column's stored terms is at a place in memory."""
        block, within = divmod(field, 8 * self.together)
        return 8 * (self.together * block + within % self.together) + within // self.together

    def scale(self, k: Expr, j: Expr) -> Expr:
        fn, block, lanes = self.fn, self.block, self.tile.lanes
        row = self.scales + fn.divmod(block.k + k, self.group)[0] * self.n
        return (row + (block.left + j)).load(lanes, fn.first_lanes(block.columns - j, lanes))

    def places(self, j: Expr) -> list[Pointer]:
        """Where a vector's columns start. Those past the edge repeat the last few."""
        fn, block, start = self.fn, self.block, self.block.start.view(_WORD)
        first, count = (fn.divmod(n, self.together)[0] for n in (block.left + j, self.n))
        return [
            start + (xp.minimum(first + n, count - 1) * (self.k >> 1) + (block.k >> 1))
            for n in range(self.tile.lanes // self.together)
        ]

    def words(self, starts: list[Pointer], k: Expr) -> Iterator[Expr]:
        """Give the words of the terms that are stored with one, and fetch the next columns'."""
        size, places = 32 // self.together, [start + (k >> 1) for start in starts]
        for place in places:
            for line in (0, 16):
                (place + (len(places) * (self.k >> 1) + line)).prefetch()
        for first in range(0, size, 8):
            rows = [(x + (n * size + first)).load(8) for x in places for n in range(self.together)]
            if rows[8:]:
                rows = [self.fn.shuffle(rows[n], rows[n + 8], range(16)) for n in range(8)]
            yield from transposed(rows)

    def values(self, starts: list[Pointer], k: Expr) -> Iterator[tuple[int, Expr]]:
        """Give each of those terms, with its integers as floats."""
        bits, fields = self.bits, 32 // self.bits
        signs = np.uint32(0x80808080 if bits == 8 else 0x88888888).view(_WORD)
        for number, word in enumerate(self.words(starts, k)):
            word = word ^ signs
            for field in range(fields):
                value = word << 32 - bits * (field + 1) >> 32 - bits
                yield self.term(number * fields + field), value.astype(self.tile.dtype)


class Dequantized(_Quantized):
    """For many rows, a block is copied as floats."""

    def start(self, block: Block, in_place: Expr) -> None:
        self.block, fn, width = block, self.fn, self.tile.width
        with fn.loop(0, block.columns, width) as left, fn.loop(0, width, self.tile.lanes) as j:
            starts = self.places(left + j)
            with fn.loop(0, block.depth, STORED_TERMS) as k:
                scale, out = self.scale(k, left + j), self.panel(left) + (k * width + j)
                for term, values in self.values(starts, k):
                    (out + term * width).store(values * scale)

    def sums(self, column: Column, i: Expr, j: Expr) -> Sums:
        return self.tile.sums(column, self.panel(j), self.tile.width, self.block.depth)


class Decoded(_Quantized):
    """For a few rows, the tile is one vector wide, and nothing is copied."""

    def sums(self, column: Column, i: Expr, j: Expr) -> Sums:
        fn, tile, starts = self.fn, self.tile, self.places(j)
        totals = [fn.variable(fn.full(0, tile.dtype, tile.lanes)) for _ in range(tile.rows)]
        with fn.loop(0, self.block.depth, STORED_TERMS) as k:
            scale = self.scale(k, j)
            for total, part in zip(totals, self.parts(column, starts, k), strict=True):
                total.set(fma(part, scale, total.get()))
        return [[total.get()] for total in totals]

    def parts(self, column: Column, starts: list[Pointer], k: Expr) -> Iterator[Expr]:
        """Give each row's sums over the terms that are stored together."""
        tile, zero = self.tile, self.fn.full(0, self.tile.dtype, self.tile.lanes)
        # Several sums for each row hide the latency of the additions.
        parts = [Accumulator(zero, tile.rows, 1) for _ in range(max(4 // tile.rows, 2))]
        for n, (term, values) in enumerate(self.values(starts, k)):
            parts[n % len(parts)].dot(column(k + term), [values], tile.dtype)
        for own in zip(*(part.get() for part in parts), strict=True):
            yield functools.reduce(xp.add, (x for (x,) in own))


class ByDigits(Decoded):
    """Where bytes are multiplied four to a lane, the weights stay bytes.

    The elements of A that meet one stored piece become integers of 23 bits under one exponent, and
    each integer three signed bytes. A record in scratch has those digits, what the weights' offset
    adds to each digit's sum, and the unit. That is NaN if any of the elements is not finite.
    """

    def _record(self, row: Expr | int, k: Expr) -> Pointer:
        return (self.copies + (row * self.depth + k)).view(_WORD)

    def start(self, block: Block, in_place: Expr) -> None:
        self.block, fn = block, self.fn
        # The low nibbles of a word come first, and then the high ones.
        fields = (
            np.arange(32).reshape(4, 4, 2).swapaxes(1, 2).ravel() if self.bits == 4 else range(32)
        )
        with fn.loop(0, self.tile.rows) as row, fn.loop(0, block.depth, STORED_TERMS) as k:
            record, source = self._record(row, k), block.row(xp.minimum(row, block.rows - 1)) + k
            halves = [(source + n).load(32) for n in (0, 32)]
            peak = fn.across(xp.maximum, xp.maximum(*(x.view(_WORD) & 0x7FFFFFFF for x in halves)))
            exponent = xp.maximum(peak >> 23, 22)
            unit = xp.where(exponent == 255, np.nan, (exponent - 21 << 23).view(np.float32))
            inverse = (275 - exponent << 23).view(np.float32)
            ordered = (fn.shuffle(x, x, (self.term(int(n)) for n in fields)) for x in halves)
            digits = [xp.rint(x * inverse).astype(_WORD) + 0x808080 ^ 0x808080 for x in ordered]
            for d in range(_DIGITS):
                low, high = (x << 24 - 8 * d >> 24 for x in digits)
                for n, x in enumerate((low, high)):
                    (record + (16 * d + 8 * n)).view(np.dtype(np.int8)).store(x.astype(np.int8))
                record[48 + d] = fn.across(xp.add, low + high) * -(1 << self.bits - 1)
            record[48 + _DIGITS] = unit.view(_WORD)

    def parts(self, column: Column, starts: list[Pointer], k: Expr) -> Iterator[Expr]:
        fn, tile, records = self.fn, self.tile, [self._record(r, k) for r in range(self.tile.rows)]
        sums = [[fn.splat(x[48 + d], tile.lanes) for d in range(_DIGITS)] for x in records]
        words = self.words(starts, k)
        if self.bits == 4:
            words = (half & 0x0F0F0F0F for word in words for half in (word, word >> 4))
        for n, word in enumerate(words):
            for own, record in zip(sums, records, strict=True):
                own[:] = (
                    fn.dot(word, record[16 * d + n], x, tile.operand) for d, x in enumerate(own)
                )
        for own, record in zip(sums, records, strict=True):
            low, middle, high = (x.astype(tile.dtype) for x in own)
            yield fma(high, 65536, fma(middle, 256, low)) * record[48 + _DIGITS].view(np.float32)
