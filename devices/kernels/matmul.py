"""Matrix products as generated code: C = A B, for operands of any strides.

A task makes a block of C. It copies a slab of B into panels as wide as the tile, then runs the
tile, which keeps a few rows of C in registers, over every panel. Each element is summed in the same
order however the work is divided.

The block is made in strips of rows that fit in the nearest cache. A prologue makes each strip of A
just before it is needed, and an epilogue takes each strip of C as soon as it is whole.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..backend import Chosen, Launch, Region, Slot
from ..layout import Layout
from ..symbolic import ceildiv, computed
from ..target import LONGEST_TASK, Target
from ..threadsafe import for_good
from ..tile import xp
from ..tile.builder import Accumulator, Pointer, offset_of
from ..tile.expr import BOOL, Expr
from . import pairs
from .loops import run_slot, slot_launch
from .walks import SLACK, Walk, as_words, transposed

_SHORTEST_TASK = 4000  # nanoseconds
_HEIGHT = 1024  # rows of a task, roughly
_FEW_ROWS = 36  # up to here, copying B costs more than it saves
_DEPTH = 384  # terms summed in registers before C is updated
_STREAMS = 4  # rows of B that are copied side by side, while later ones are fetched
_BAND = 8  # tiles whose rows of a transposed A are gathered together
_GATHERED = 8 * _DEPTH + 16  # elements for each tile, with a line to stagger them in the cache
_STRIP_BYTES = 1 << 14
_HALF_VECTOR = 32  # bytes, which will do for so few columns


class Variant(NamedTuple):
    #: The accumulator's dtype, and the operands'. A narrower one is read several to a word.
    dtype: np.dtype
    operand: np.dtype
    #: The tile's rows, and its width in vectors.
    rows: int
    vectors: int
    #: Copy A's rows together first. This pays where A is transposed and B has many panels.
    gather_a: bool
    #: Which axis of B is adjacent in memory: "rows", "columns", or "neither".
    b_order: str
    vector_bytes: int
    batch_rank: int
    #: If not 0, each axis of A is up to this many runs, and is walked through a table of offsets.
    a_rank: int

    @property
    def lanes(self) -> int:
        return self.vector_bytes // self.dtype.itemsize

    @property
    def width(self) -> int:
        return self.lanes * self.vectors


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
        for _ in "abc":
            self.starts.append(fn.next_pointer(variant.dtype))
            self.strides.append(fn.next_words(variant.batch_rank + 2))
        self.walks = [Walk(fn, variant.a_rank) for _ in "mk" if variant.a_rank]
        (self.has_prologue, self.prologue), (self.has_epilogue, self.epilogue) = (
            fn.next_kernel() for _ in range(2)
        )
        self.a_down = xp.where(self.has_prologue, self.depth, self.strides[0][-2])
        self.c_down = xp.where(self.is_private, self.breadth, self.n)
        self.terms = fn.pointer(fn.scratch)
        self.rows = self.terms + (_DEPTH + SLACK)
        self.edge = fn.pointer(fn.scratch + _table_bytes(variant), variant.dtype)
        self.gathered = self.edge + variant.rows * variant.width
        self.panels = self.gathered + _gathered_size(variant)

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
            a_strides, b_strides, c_strides = (strides[-2:] for strides in self.strides)
            if self.walks:
                self.walks[0].fill(self.rows, top, rows)
            with fn.loop(0, self.k, self.depth) as k:
                depth = xp.minimum(self.depth, self.k - k)
                if self.walks:
                    self.walks[1].fill(self.terms, k, depth)
                self._block(
                    a if self.walks else a + offset_of([top, k], a_strides),
                    b + offset_of([k, left], b_strides),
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
        unpacked = xp.where(self.in_place, fn.divmod(columns, variant.width)[0] * variant.width, 0)
        pack = self._pack_transposed if variant.b_order == "columns" else self._pack
        pack(b + unpacked * self.strides[1][-1], columns - unpacked, depth)
        a_strip, c_strip = (self.panels + start for start in self.strips)
        with fn.loop(0, rows, self.strip) as first:
            count = xp.minimum(self.strip, rows - first)
            source = _either(self.has_prologue, a_strip + -(first * self.a_down), a)
            result = _either(self.is_private, c_strip + -(first * self.c_down), c)
            with fn.when(self.has_prologue):
                terms = variant.dtype.itemsize // variant.operand.itemsize  # in a word
                block = (top + first, k * terms), (count, depth * terms)
                run_slot(self.prologue, *block, a_strip.view(variant.operand), self.a_down * terms)
            with fn.loop(first, first + count, variant.rows) as i:
                self._tiles(source, b, result + i * self.c_down, i, sizes, unpacked, k > 0)
            with fn.when(self.has_epilogue & (k + depth == self.k)):
                block = (top + first, left), (count, columns)
                run_slot(self.epilogue, *block, result + first * self.c_down, self.c_down)

    def _tiles(
        self, a: Pointer, b: Pointer, c: Pointer, i: Expr, sizes: Any, unpacked: Expr, adds: Expr
    ) -> None:
        """Those of a block that start at row i. B's first columns may be `unpacked`."""
        fn, variant, (rows, columns, depth) = self.fn, self.variant, sizes
        live = xp.minimum(rows - i, variant.rows)
        if not variant.gather_a:  # rows past the edge repeat the last one, and are not stored
            sources = [a + self._row(i + xp.minimum(r, live - 1)) for r in range(variant.rows)]
        else:
            gather, count = (self._gather, live) if self.walks else (self._gather_band, rows)
            gathered = gather(a, i, count, depth)
            sources = [gathered + r for r in range(variant.rows)]
        with fn.loop(0, columns, variant.width) as j:
            self._prefetch(c + j)
            panel = _either(j < unpacked, b + j, self._panel(j - unpacked))
            step = xp.where(j < unpacked, self.strides[1][-2], variant.width)
            self._store(c + j, self._tile(sources, panel, step, depth), live, columns - j, adds)

    def _prefetch(self, c: Pointer) -> None:
        """A tile's part of C may be in another core's cache. It arrives while the sums are made."""
        variant = self.variant
        for r in range(variant.rows):
            for last in range(variant.width - 1, -1, -64 // variant.dtype.itemsize):
                (c + (r * self.c_down + last)).prefetch(to_write=True)

    def _row(self, i: Expr) -> Expr:
        return self.rows[i] if self.walks else i * self.a_down

    def _term(self, k: Expr) -> Expr:
        return self.terms[k] if self.walks else k * self.strides[0][-1]

    def _panel(self, column: Expr) -> Pointer:
        return self.panels + column * self.depth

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

    def _pack(self, b: Pointer, columns: Expr, depth: Expr) -> None:
        fn, lanes, width = self.fn, self.variant.lanes, self.variant.width
        down, along = self.strides[1][-2:]
        step = along if self.variant.b_order == "neither" else 1
        with fn.loop(0, depth, _STREAMS) as first, fn.loop(0, columns, width) as j:
            masks = [fn.first_lanes(columns - j - n, lanes) for n in range(0, width, lanes)]
            with fn.loop(first, xp.minimum(first + _STREAMS, depth)) as k:
                (b + ((k + 2 * _STREAMS) * down + j * along)).prefetch()
                for n, mask in zip(range(0, width, lanes), masks, strict=True):
                    vector = (b + (k * down + (j + n) * along)).load(lanes, mask, step)
                    (self._panel(j) + (k * width + n)).store(vector)

    def _pack_transposed(self, b: Pointer, columns: Expr, depth: Expr) -> None:
        fn, lanes, width = self.fn, self.variant.lanes, self.variant.width
        along = self.strides[1][-1]
        with fn.loop(0, columns, width) as left, fn.loop(0, width, lanes) as j:
            lines = [b + xp.minimum(left + j + n, columns - 1) * along for n in range(lanes)]
            with fn.loop(0, depth, lanes) as k:
                mask = fn.first_lanes(depth - k, lanes)
                square = [(line + k).load(lanes, mask) for line in lines]
                for n, vector in enumerate(transposed(square)):
                    (self._panel(left) + ((k + n) * width + j)).store(vector)

    def _tile(
        self, sources: list[Pointer], b: Pointer, b_step: Expr, depth: Expr
    ) -> list[list[Expr]]:
        fn, variant, lanes = self.fn, self.variant, self.variant.lanes
        sums = Accumulator(fn.full(0, variant.dtype, lanes), variant.rows, variant.vectors)
        with fn.loop(0, depth) as k:
            line, offset = b + k * b_step, k * 8 if variant.gather_a else self._term(k)
            vectors = [(line + n * lanes).load(lanes) for n in range(variant.vectors)]
            sums.dot((source[offset] for source in sources), vectors, variant.operand)
        return sums.get()

    def _store(
        self, c: Pointer, sums: list[list[Expr]], rows: Expr, columns: Expr, adds: Expr
    ) -> None:
        """A tile at an edge goes through memory, which keeps the code for masks small."""
        fn, lanes, width, c_down = self.fn, self.variant.lanes, self.variant.width, self.c_down
        is_whole, old = (columns >= width) & (rows == len(sums)), fn.splat(adds, lanes)
        vectors = [(r, n * lanes, x) for r, row in enumerate(sums) for n, x in enumerate(row)]
        with fn.when(is_whole):
            for r, column, vector in vectors:
                at = c + (r * c_down + column)
                at.store(vector + at.load(lanes, old))
        with fn.when(~is_whole):
            for r, column, vector in vectors:
                (self.edge + (r * width + column)).store(vector)
            with fn.loop(0, rows) as row, fn.loop(0, xp.minimum(columns, width), lanes) as j:
                at, mask = c + (row * c_down + j), fn.first_lanes(columns - j, lanes)
                at.store(
                    (self.edge + (row * width + j)).load(lanes) + at.load(lanes, mask & old), mask
                )


def _either(condition: Expr, x: Pointer, y: Pointer) -> Pointer:
    return x.function.pointer(xp.where(condition, x.address(), y.address()), x.dtype)


def _table_bytes(variant: Variant) -> int:
    return 8 * (_DEPTH + _HEIGHT + 3 * SLACK) if variant.a_rank else 0


def _gathered_size(variant: Variant) -> int:
    return _BAND * _GATHERED if variant.gather_a else 0


@for_good
def _compile(target: Target, variant: Variant) -> Any:
    return _Template(target, variant).compile()


def _even_part(size: int, most: int, multiple: int) -> int:
    """The length of the fewest equal parts, none much longer than `most`, as a multiple."""
    return ceildiv(size, ceildiv(size, most) * multiple) * multiple


def _ways_down(m: int, n: int, ways: int, rows: int, width: int) -> int:
    """Into how many bands of rows to cut C, when so many threads are to get equal shares of it."""

    def time_of_a_share(down: int) -> int:
        """Besides its products, a thread copies its columns of B and fetches its rows of A.

        Rows weigh more: threads that share one slow each other, and fused loops divide by rows.
        """
        height = ceildiv(m, down * rows) * rows
        breadth = ceildiv(n, ways // down * width) * width
        return height * breadth + 4 * breadth + 6 * height

    return min([d for d in range(1, ways + 1) if ways % d == 0], key=time_of_a_share)


def _tile_shape(m: int, n: int, lanes: int, registers: int) -> tuple[int, int]:
    """Its rows, and its width in vectors. Its sums take up to three quarters of the registers."""
    vectors = _even_part(ceildiv(n, lanes), registers // 8, 1)
    if m == 1 or vectors < registers // 8:
        return 1 if m == 1 else 8, vectors
    # A tile of as many registers, in another shape, may waste less at its edges.
    shapes = (6, vectors), (registers // 4, 3)
    usual, other = [ceildiv(m, r) * r * ceildiv(n, v * lanes) * v for r, v in shapes]
    return shapes[other < 0.93 * usual]


def _is_streamed(m: int, k: int, n: int, itemsize: int) -> bool:
    """Whether fetching B is the cost, so that it is best read in a few long rows at a time."""
    return m <= _FEW_ROWS and n >= 512 and k <= 8192 and k * n * itemsize > 1 << 19


class _Kind(NamedTuple):
    """What no size has a part in."""

    target: Target
    dtype: np.dtype
    operand: np.dtype
    batch_rank: int
    a_rank: int
    has_prologue: bool
    has_epilogue: bool
    is_private: bool


def _variant(m: int, k: int, n: int, strides: Sequence[int], kind: _Kind) -> Variant:
    (a_down, a_along, b_down, b_along), (target, dtype, operand, *ranks) = strides, kind[:5]
    itemsize, vector_bytes = dtype.itemsize, target.vector_bytes
    rows, vectors = _tile_shape(m, n, vector_bytes // itemsize, target.registers)
    order = "rows" if b_along == 1 or n == 1 else "columns" if b_down == 1 else "neither"
    is_scattered = rows > 1 and a_down == 1 and k * abs(a_along) * itemsize > 1 << 14
    gather_a = is_scattered and n * itemsize > 4 * vector_bytes * vectors
    if n * itemsize <= _HALF_VECTOR and operand == dtype:
        vector_bytes = _HALF_VECTOR
    return Variant(dtype, operand, rows, vectors, gather_a, order, vector_bytes, *ranks)


@functools.lru_cache(maxsize=4096)
def _choices(
    kind: _Kind, is_streamed: bool, count: int, m: int, k: int, n: int, *strides: int
) -> tuple[int, ...]:
    """Choose how to run a bucket of sizes, from its largest."""
    target, variant, itemsize = kind.target, _variant(m, k, n, strides, kind), kind.dtype.itemsize
    rows, width, by_rows = variant.rows, variant.width, variant.b_order == "rows"
    cost = _cost(count, m, k, n, variant.lanes, itemsize)
    deepest = _even_part(k, _DEPTH, variant.lanes)
    widest = target.cache_bytes // (2 * deepest * itemsize)
    if by_rows and is_streamed:
        deepest, widest = 16 if m <= 16 else 32, 4096 // itemsize
    threads = min(target.threads, ceildiv(cost, _SHORTEST_TASK))
    ways = threads // math.gcd(threads, count) if count < 4 * threads else 1
    ways *= 1 << (cost // (count * ways * LONGEST_TASK)).bit_length()
    down = _ways_down(m, n, ways, rows, width)
    across = ways // down
    down, across = ceildiv(m, _HEIGHT * down) * down, ceildiv(n, widest * across) * across
    height, breadth = ceildiv(m, down * rows) * rows, ceildiv(n, across * width) * width
    in_place = by_rows and (height <= _FEW_ROWS or k * abs(strides[2]) * itemsize <= 1 << 14)
    strip, is_private = height, kind.is_private and k <= deepest
    if held := deepest * kind.has_prologue + breadth * kind.has_epilogue:
        strip = max(_STRIP_BYTES // (held * rows * itemsize), 1) * rows
    a_strip = (width if in_place else breadth) * deepest
    c_strip = a_strip + strip * deepest * kind.has_prologue
    elements = rows * width + _gathered_size(variant) + c_strip + strip * breadth * is_private
    scratch = _table_bytes(variant) + elements * itemsize
    fixed = deepest, int(in_place), strip, a_strip, c_strip, int(is_private)
    return (
        down,
        across,
        rows,
        width,
        variant.lanes,
        scratch,
        _compile(target, variant).address,
        *fixed,
    )


def _cost(count: int, m: int, k: int, n: int, lanes: int, itemsize: int) -> int:
    return count * (m + 8) * (n + lanes) * k * itemsize // 400 + 1


def _bucket(size: int) -> int:
    """The next number up that has four significant bits. Small sizes stand for themselves."""
    return size if size <= 64 else ((size - 1) | ((1 << (size.bit_length() - 4)) - 1)) + 1


def _tiling(kind: _Kind, *sizes: int) -> tuple[int, ...]:
    """The launch's tasks, cost and scratch; the kernel's address; and eight of its arguments.

    The sizes are the batch's, m, k, n and the last two strides of A and of B.
    """
    (count, m, k, n), itemsize = sizes[:4], kind.dtype.itemsize
    is_streamed = _is_streamed(
        m, k, n, itemsize
    )  # by the real sizes, which a scan's strands rely on
    down, across, rows, width, lanes, *rest = _choices(kind, is_streamed, *map(_bucket, sizes))
    height, breadth = ceildiv(m, down * rows) * rows, ceildiv(n, across * width) * width
    tasks = count * ceildiv(m, height) * ceildiv(n, breadth)
    return tasks, _cost(count, m, k, n, lanes, itemsize), *rest, height, breadth


def rearranged(position: int, operand: Region) -> Layout | None:
    """None if the template reads an operand as it lies, and else the layout to copy it to."""
    return pairs.rearranged(operand, -1 - position) if operand.dtype.is_half else None


def launch(
    target: Target,
    a: Region,
    b: Region,
    c: Region,
    prologue: Slot | None = None,
    epilogue: Slot | None = None,
) -> Launch:
    """The three regions have the same batch axes. C is dense, and so is an A that a prologue makes.

    Where A has `runs`, its strides are those of each axis's last run.
    """
    dtype, operand = c.dtype.numpy, a.dtype.numpy
    if a.dtype.is_half:
        a, b = pairs.as_words(a, -1), pairs.as_words(b, -2)
    grains = _HALF_VECTOR // operand.itemsize, target.vector_bytes // dtype.itemsize
    slots = [
        x and slot_launch(target, x, n) for x, n in zip((prologue, epilogue), grains, strict=True)
    ]
    (*batch, m, n), k = c.layout.shape, a.layout.shape[-1]
    ranks = max(len(batch), 1), max(3, *map(len, a.runs[-2:])) if a.runs else 0
    is_private = bool(epilogue and epilogue.is_private)
    kind = _Kind(target, dtype, operand, *ranks, bool(prologue), bool(epilogue), is_private)
    sizes = math.prod(batch), m, k, n, *a.layout.strides[-2:], *b.layout.strides[-2:]
    tasks, cost, scratch, address, *tiling = computed(_tiling, kind, *sizes)
    arguments: list[int | Region] = [m, n, k, *tiling, *(batch or [1])]
    for region in (a, b, c):
        arguments += [region, *([] if batch else [0]), *region.layout.strides]
    for runs in a.runs[-2:]:
        arguments += as_words(runs, ranks[1])
    arguments += (word for slot in slots for word in target.nested(slot))
    callees, total = [x.kernel for x in slots if x], cost + sum(x.cost for x in slots if x)
    return Launch(Chosen(address), arguments, tasks, total, scratch, callees)
