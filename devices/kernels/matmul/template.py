"""The matmul kernel.

A task makes a block of C. It copies a slab of B into panels as wide as the tile, then runs the
tile, which keeps a few rows of C in registers, over every panel. Each element is summed in the same
order however the work is divided.

The block is made in strips of rows that fit in the nearest cache. A prologue makes each strip of A
just before it is needed, and an epilogue takes each strip of C as soon as it is whole.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...target import Target
from ...threadsafe import for_good
from ...tile import xp
from ...tile.builder import Pointer, offset_of
from ...tile.expr import BOOL, Expr
from ..loops import run_slot
from ..microkernel import Sums, Tile
from ..walks import SLACK, Walk
from .quantized import DECODED_ROWS, ByDigits, Decoded, Dequantized
from .right import Block, Panels, Plain, Reader

HEIGHT = 1024  # rows of a task, roughly
DEPTH = 384  # terms summed in registers before C is updated
_BAND = 8  # tiles whose rows of a transposed A are gathered together
_GATHERED = 8 * DEPTH + 16  # elements for each tile, with a line to stagger them in the cache


class Variant(NamedTuple):
    #: The accumulator's dtype, and the operands'. A narrower one is read several to a word.
    dtype: np.dtype
    operand: np.dtype
    #: The tile's rows, and its width in vectors.
    rows: int
    vectors: int
    #: Copy A's rows together first. This pays where A is transposed and B has many panels.
    gather_a: bool
    #: Which axis of B is adjacent: "rows", "columns" or "neither". Or "panels", "int8" or "int4".
    b_form: str
    vector_bytes: int
    batch_rank: int
    #: If not 0, each axis of A is up to this many runs, and is walked through a table of offsets.
    a_rank: int
    #: Of panels in a half type, which are widened as they are read.
    half: np.dtype | None = None

    @property
    def lanes(self) -> int:
        return self.vector_bytes // self.dtype.itemsize

    @property
    def width(self) -> int:
        return self.lanes * self.vectors

    @property
    def tile(self) -> Tile:
        return Tile(self.dtype, self.operand, self.rows, self.vectors, self.lanes)

    @property
    def is_quantized(self) -> bool:
        return self.b_form in ("int8", "int4")

    @property
    def reader(self) -> type[Reader]:
        if not self.is_quantized:
            return Panels if self.b_form == "panels" else Plain
        if self.rows > DECODED_ROWS or self.vectors > 1:
            return Dequantized
        return Decoded if self.operand == self.dtype else ByDigits


class _Template:
    def __init__(self, target: Target, variant: Variant) -> None:
        self.variant = variant
        self.fn = fn = target.new_kernel()
        self.m, self.n, self.k, self.depth = fn.next_words(4)
        #: Whether B's whole panels are read where they lie.
        self.in_place = fn.next_scalar() != 0
        #: The rows of a strip, and where the strips of A and of C lie after the panels.
        self.strip, *self.strips = fn.next_words(3)
        #: Whether C is left in its strip.
        self.is_private = fn.next_scalar() != 0
        self.height, self.breadth = fn.next_words(2)
        self.batch = fn.next_words(variant.batch_rank)
        self.starts, self.strides = [], []
        for dtype in None, variant.half, None:
            self.starts.append(fn.next_pointer(variant.dtype if dtype is None else dtype))
            self.strides.append(fn.next_words(variant.batch_rank + 2))
        self.walks = [Walk(fn, variant.a_rank) for _ in "mk" if variant.a_rank]
        (self.has_prologue, self.prologue), (self.has_epilogue, self.epilogue) = (
            fn.next_kernel() for _ in range(2)
        )
        self.a_down = xp.where(self.has_prologue, self.depth, self.strides[0][-2])
        self.c_down = xp.where(self.is_private, self.breadth, self.n)
        self.terms = fn.pointer(fn.scratch)
        self.rows = self.terms + (DEPTH + SLACK)
        self.edge = fn.pointer(fn.scratch + table_bytes(variant), variant.dtype)
        self.gathered = self.edge + variant.rows * variant.width
        self.panels = self.gathered + gathered_size(variant)
        sizes = self.k, self.n, self.depth, self.breadth
        self.reader = variant.reader(fn, variant.tile, variant.b_form, self.panels, sizes)

    def compile(self) -> Any:
        fn = self.fn
        grid = [fn.ceildiv(self.m, self.height), fn.ceildiv(self.n, self.breadth)]
        with fn.loop(fn.begin, fn.end) as task:
            number, within = fn.divmod(task, grid[0] * grid[1])
            batch, (down, across) = fn.unravel(number, self.batch), fn.unravel(within, grid)
            a, b, c = (
                start + offset_of(batch, strides[:-2])
                for start, strides in zip(self.starts, self.strides, strict=True)
            )
            top, left = down * self.height, across * self.breadth
            rows = xp.minimum(self.height, self.m - top)
            columns = xp.minimum(self.breadth, self.n - left)
            a_strides, _, c_strides = (strides[-2:] for strides in self.strides)
            if self.walks:
                self.walks[0].fill(self.rows, top, rows)
            with fn.loop(0, self.k, self.depth) as k:
                depth = xp.minimum(self.depth, self.k - k)
                if self.walks:
                    self.walks[1].fill(self.terms, k, depth)
                self._block(
                    a if self.walks else a + offset_of([top, k], a_strides),
                    b,
                    c + offset_of([top, left], c_strides),
                    (number * self.m + top, left, k),
                    (rows, columns, depth),
                )
        return fn.compile()

    def _block(
        self, a: Pointer, b: Pointer, c: Pointer, corner: Sequence[Expr], sizes: Sequence[Expr]
    ) -> None:
        """The corner's row counts those of all the matrices before this one too."""
        fn, variant = self.fn, self.variant
        (top, left, k), (rows, columns, depth) = corner, sizes
        down, along = self.strides[1][-2:]
        block = Block(b, down, along, k, left, depth, columns, rows, lambda i: a + self._row(i))
        self.reader.start(block, self.in_place)
        a_strip, c_strip = (self.panels + start for start in self.strips)
        with fn.loop(0, rows, self.strip) as first:
            count = xp.minimum(self.strip, rows - first)
            source = (a_strip + -(first * self.a_down)).where(self.has_prologue, a)
            result = (c_strip + -(first * self.c_down)).where(self.is_private, c)
            with fn.when(self.has_prologue):
                terms = variant.dtype.itemsize // variant.operand.itemsize  # in a word
                part = (top + first, k * terms), (count, depth * terms)
                run_slot(self.prologue, *part, a_strip.view(variant.operand), self.a_down * terms)
            with fn.loop(first, first + count, variant.rows) as i:
                self._tiles(source, result + i * self.c_down, i, sizes, k > 0)
            with fn.when(self.has_epilogue & (k + depth == self.k)):
                part = (top + first, left), (count, columns)
                run_slot(self.epilogue, *part, result + first * self.c_down, self.c_down)

    def _tiles(self, a: Pointer, c: Pointer, i: Expr, sizes: Sequence[Expr], adds: Expr) -> None:
        """Make the tiles of a block that start at row i."""
        fn, variant, (rows, columns, depth) = self.fn, self.variant, sizes
        live = xp.minimum(rows - i, variant.rows)
        if not variant.gather_a:  # rows past the edge repeat the last one, and are not stored
            sources = [a + self._row(i + xp.minimum(r, live - 1)) for r in range(variant.rows)]
        else:
            gather, count = (self._gather, live) if self.walks else (self._gather_band, rows)
            gathered = gather(a, i, count, depth)
            sources = [gathered + r for r in range(variant.rows)]

        def column(term: Expr) -> Iterator[Expr]:
            offset = term * 8 if variant.gather_a else self._term(term)
            return (source[offset] for source in sources)

        with fn.loop(0, columns, variant.width) as j:
            with fn.when(~self.is_private):
                self._prefetch(c + j)
            self._store(c + j, self.reader.sums(column, i, j), live, columns - j, adds)

    def _prefetch(self, c: Pointer) -> None:
        """A tile's part of C may be in another core's cache. It arrives while the sums are made."""
        variant = self.variant
        for r in range(variant.rows):
            for last in range(variant.width - 1, -1, -64 // variant.dtype.itemsize):
                (c + r * self.c_down + last).prefetch(to_write=True)

    def _row(self, i: Expr) -> Expr:
        return self.rows[i] if self.walks else i * self.a_down

    def _term(self, k: Expr) -> Expr:
        return (
            self.terms[k]
            if self.walks
            else k * (1 if self.variant.is_quantized else self.strides[0][-1])
        )

    def _gather_band(self, a: Pointer, first: Expr, rows: Expr, depth: Expr) -> Pointer:
        """Gather for several tiles at once, so that each distant cache line is fetched once."""
        fn, height = self.fn, self.variant.rows
        _, tile = fn.divmod(fn.divmod(first, height)[0], _BAND)
        with fn.when(tile == 0):
            count = xp.minimum(rows - first, _BAND * height)
            with fn.loop(0, depth) as k:
                source, target = a + (first + self._term(k)), fn.variable(k * 8)
                with fn.loop(0, count, height) as row:
                    vector = (source + row).load(8, fn.first_lanes(count - row, 8))
                    (self.gathered + target.get()).store(vector)
                    target.set(target.get() + _GATHERED)
        return self.gathered + tile * _GATHERED

    def _gather(self, a: Pointer, first: Expr, rows: Expr, depth: Expr) -> Pointer:
        fn, start = self.fn, self._row(first)
        mask = fn.first_lanes(rows, 8)
        is_scattered = fn.constant(False, BOOL)
        if self.walks:
            offsets = (self.rows + first).load(8)
            is_scattered = fn.any(mask & (offsets != start + fn.lane_numbers(8)))
            with fn.when(is_scattered), fn.loop(0, depth) as k:
                (self.gathered + k * 8).store((a + self._term(k)).gather(offsets, mask))
        with fn.when(~is_scattered), fn.loop(0, depth) as k:
            (self.gathered + k * 8).store((a + (start + self._term(k))).load(8, mask))
        return self.gathered

    def _store(self, c: Pointer, sums: Sums, rows: Expr, columns: Expr, adds: Expr) -> None:
        """A tile at an edge goes through memory, which keeps the code for masks small."""
        fn, lanes, width, c_down = self.fn, self.variant.lanes, self.variant.width, self.c_down
        is_whole, old = (columns >= width) & (rows == len(sums)), fn.splat(adds, lanes)
        vectors = [(r, n * lanes, x) for r, row in enumerate(sums) for n, x in enumerate(row)]
        for is_added, condition in (False, ~adds), (True, adds):
            with fn.when(is_whole & condition):
                for r, column, vector in vectors:
                    at = c + r * c_down + column
                    at.store(vector + at.load(lanes) if is_added else vector)
        with fn.when(~is_whole):
            for r, column, vector in vectors:
                (self.edge + (r * width + column)).store(vector)
            with fn.loop(0, rows) as row, fn.loop(0, xp.minimum(columns, width), lanes) as j:
                at, mask = c + (row * c_down + j), fn.first_lanes(columns - j, lanes)
                at.store(
                    (self.edge + (row * width + j)).load(lanes) + at.load(lanes, mask & old), mask
                )


def table_bytes(variant: Variant) -> int:
    return 8 * (DEPTH + HEIGHT + 3 * SLACK) if variant.a_rank else 0


def gathered_size(variant: Variant) -> int:
    return _BAND * _GATHERED if variant.gather_a else 0


@for_good
def compiled(target: Target, variant: Variant) -> Any:
    return _Template(target, variant).compile()
