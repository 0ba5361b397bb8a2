"""How a tile gets B: from a thread's copy, from panels made earlier, or from quantised weights."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...tile import xp
from ...tile.builder import Accumulator, Pointer, TaskKernel
from ...tile.expr import Expr, fma
from ..microkernel import Sums, Tile
from ..walks import transposed

_STREAMS = 4  # rows of B that are copied side by side, while later ones are fetched
#: The terms of a quantised column that are stored together. `ops/nn/quantized.py` has the layout.
STORED_TERMS = 64
#: Up to so many rows, quantised weights go from their bits straight to the sums.
DECODED_ROWS = 4

#: Gives the tile's elements of A for one term.
Column = Callable[[Expr], Iterable[Expr]]


class Block(NamedTuple):
    """The part of B that a task is at."""

    #: Of the whole matrix, with its strides.
    start: Pointer
    down: Expr
    along: Expr
    #: Its first term and column, and how many it has of each.
    k: Expr
    left: Expr
    depth: Expr
    columns: Expr
    #: Of A that it is multiplied by.
    rows: Expr

    @property
    def corner(self) -> Pointer:
        return self.start + (self.k * self.down + self.left * self.along)


class Reader:
    def __init__(
        self, fn: TaskKernel, tile: Tile, form: str, copies: Pointer, sizes: Sequence[Expr]
    ) -> None:
        """The sizes are B's terms and columns, and the most that a block has of each."""
        self.fn, self.tile, self.form, self._copies = fn, tile, form, copies
        self.k, self.n, self.depth, self.breadth = sizes

    def panel(self, column: Expr) -> Pointer:
        """In this thread's copy of a block."""
        return self._copies + column * self.depth

    def start(self, block: Block, in_place: Expr) -> None:
        self.block = block

    def sums(self, column: Column, i: Expr, j: Expr) -> Sums:
        """Make the tile at a row and a column of the block."""
        raise NotImplementedError


class Plain(Reader):
    """The form says which axis is adjacent in memory: "rows", "columns" or "neither"."""

    def start(self, block: Block, in_place: Expr) -> None:
        """With `in_place`, only a last, partial panel is copied."""
        self.block, width = block, self.tile.width
        self.uncopied = xp.where(in_place, self.fn.divmod(block.columns, width)[0] * width, 0)
        pack = self._pack_transposed if self.form == "columns" else self._pack
        pack(block.corner + self.uncopied * block.along, block.columns - self.uncopied, block.depth)

    def sums(self, column: Column, i: Expr, j: Expr) -> Sums:
        block, in_place = self.block, j < self.uncopied
        panel = (block.corner + j).where(in_place, self.panel(j - self.uncopied))
        step = xp.where(in_place, block.down, self.tile.width)
        return self.tile.sums(column, panel, step, block.depth)

    def _pack(self, b: Pointer, columns: Expr, depth: Expr) -> None:
        fn, lanes, width = self.fn, self.tile.lanes, self.tile.width
        down, along = self.block.down, self.block.along
        step = along if self.form == "neither" else 1
        with fn.loop(0, depth, _STREAMS) as first, fn.loop(0, columns, width) as j:
            masks = [fn.first_lanes(columns - j - n, lanes) for n in range(0, width, lanes)]
            with fn.loop(first, xp.minimum(first + _STREAMS, depth)) as k:
                (b + ((k + 2 * _STREAMS) * down + j * along)).prefetch()
                for n, mask in zip(range(0, width, lanes), masks, strict=True):
                    vector = (b + (k * down + (j + n) * along)).load(lanes, mask, step)
                    (self.panel(j) + (k * width + n)).store(vector)

    def _pack_transposed(self, b: Pointer, columns: Expr, depth: Expr) -> None:
        fn, lanes, width = self.fn, self.tile.lanes, self.tile.width
        along = self.block.along
        with fn.loop(0, columns, width) as left, fn.loop(0, width, lanes) as j:
            lines = [b + xp.minimum(left + j + n, columns - 1) * along for n in range(lanes)]
            with fn.loop(0, depth, lanes) as k:
                mask = fn.first_lanes(depth - k, lanes)
                square = [(line + k).load(lanes, mask) for line in lines]
                for n, vector in enumerate(transposed(square)):
                    (self.panel(left) + ((k + n) * width + j)).store(vector)


class Panels(Reader):
    def sums(self, column: Column, i: Expr, j: Expr) -> Sums:
        """The tiles of a column each fetch a share of what the next block has in their place."""
        block, tile = self.block, self.tile
        panel, is_last = block.corner + j * self.k, block.k + block.depth == self.k
        later = xp.where(
            is_last, self.breadth * self.k - block.k * tile.width, block.depth * tile.width
        )
        ahead = tile.share(panel + later, block.depth, i, block.rows)
        return tile.sums(column, panel, tile.width, block.depth, ahead)


class Quantized(Reader):
    """The form is "int8" or "int4". The scales, and the terms of a group, are its own arguments."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.scales, self.group = self.fn.next_pointer(self.tile.dtype), self.fn.next_scalar()
        self.bits = int(self.form[3:])

    def start(self, block: Block, in_place: Expr) -> None:
        self.block, fn, lanes, width = block, self.fn, self.tile.lanes, self.tile.width
        if self.tile.rows <= DECODED_ROWS:
            return
        with fn.loop(0, block.columns, width) as left, fn.loop(0, width, lanes) as j:
            places = self._places(left + j)
            with fn.loop(0, block.depth, STORED_TERMS) as k:
                scale, out = self._scale(k, left + j), self.panel(left) + (k * width + j)
                for term, values in self._values(places, k):
                    (out + term * width).store(values * scale)

    def sums(self, column: Column, i: Expr, j: Expr) -> Sums:
        fn, tile, depth = self.fn, self.tile, self.block.depth
        if tile.rows > DECODED_ROWS:
            return tile.sums(column, self.panel(j), tile.width, depth)
        zero, places = fn.full(0, tile.dtype, tile.lanes), self._places(j)
        totals = [fn.variable(zero) for _ in range(tile.rows)]
        with fn.loop(0, depth, STORED_TERMS) as k:
            # Several sums for each row hide the latency of the additions.
            parts = [Accumulator(zero, tile.rows, 1) for _ in range(max(4 // tile.rows, 2))]
            for n, (term, values) in enumerate(self._values(places, k)):
                parts[n % len(parts)].dot(column(k + term), [values], tile.dtype)
            scale = self._scale(k, j)
            for total, *own in zip(totals, *(part.get() for part in parts), strict=True):
                total.set(fma(functools.reduce(xp.add, (x for (x,) in own)), scale, total.get()))
        return [[total.get()] for total in totals]

    def _scale(self, k: Expr, j: Expr) -> Expr:
        fn, block, lanes = self.fn, self.block, self.tile.lanes
        row = self.scales + fn.divmod(block.k + k, self.group)[0] * self.n
        return (row + (block.left + j)).load(lanes, fn.first_lanes(block.columns - j, lanes))

    def _places(self, j: Expr) -> list[Pointer]:
        """Of the first words of a vector's columns, a few of which are stored together. Those past
        the edge repeat the last few."""
        block, together = self.block, 16 // self.bits
        first, start = (
            self.fn.divmod(block.left + j, together)[0],
            block.start.view(np.dtype(np.int32)),
        )
        last = self.fn.divmod(self.n, together)[0] - 1
        return [
            start + (xp.minimum(first + n, last) * (self.k >> 1) + (block.k >> 1))
            for n in range(self.tile.lanes // together)
        ]

    def _values(self, places: Sequence[Pointer], k: Expr) -> Iterator[tuple[Expr, Expr]]:
        """Gives each term of those that are stored together, with its integers as a vector."""
        fn, bits, lanes, together = self.fn, self.bits, self.tile.lanes, 16 // self.bits
        size, places = 32 // together, [place + (k >> 1) for place in places]
        for place in places:
            for line in (0, 16):
                (place + (len(places) * (self.k >> 1) + line)).prefetch()
        signs = np.array([0x80808080 if bits == 8 else 0x88888888], np.uint32).view(np.int32)[0]
        for first in range(0, size, 8):
            rows = [
                (place + (n * size + first)).load(8) for place in places for n in range(together)
            ]
            if lanes > 8:
                rows = [
                    fn.shuffle(x, y, range(16)) for x, y in zip(rows[:8], rows[8:], strict=True)
                ]
            for number, word in enumerate(transposed(rows), first):
                word = word ^ signs
                for field in range(32 // bits):
                    block, within = divmod(number * 32 // bits + field, 8 * together)
                    term = 8 * together * block + 8 * (within % together) + within // together
                    value = word << 32 - bits * (field + 1) >> 32 - bits
                    yield fn.constant(term), value.astype(self.tile.dtype)


READERS = dict.fromkeys(("rows", "columns", "neither"), Plain) | {"panels": Panels}
READERS |= dict.fromkeys(("int8", "int4"), Quantized)
