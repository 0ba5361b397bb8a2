"""Matrix products as generated code: C = A B, for operands of any strides.

A task makes a block of C. It copies a slab of B into panels as wide as the tile, then runs the
tile, which keeps a few rows of C in registers, over every panel. Each element is summed in the same
order however the work is divided.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..backend import Launch, Region
from ..symbolic import ceildiv, computed
from ..tile import xp
from ..tile.expr import BOOL, Expr, fma
from . import jit
from .convention import KernelFunction, dot
from .llvm import Pointer
from .offsets import SLACK, Walk, as_words, transposed
from .threads import LONGEST_TASK, thread_count

_WIDE = "avx512f" in jit.FEATURES
AVAILABLE = _WIDE or {"avx2", "fma"} <= jit.FEATURES
_REGISTER_BYTES, _MOST_VECTORS = (64, 4) if _WIDE else (32, 2)
_SHORTEST_TASK = 4000  # nanoseconds
_HEIGHT = 1024  # rows of a task, roughly
_FEW_ROWS = 36  # up to here, copying B costs more than it saves
_DEPTH = 384  # terms summed in registers before C is updated
_STREAMS = 4  # rows of B that are copied side by side, while later ones are fetched
_BAND = 8  # tiles whose rows of a transposed A are gathered together
_GATHERED = 8 * _DEPTH + 16  # elements for each tile, with a line to stagger them in the cache
_SLAB_BYTES = 1 << (19 if _WIDE else 18)  # half of a typical second-level cache


class Variant(NamedTuple):
    dtype: np.dtype
    #: The tile's rows, and its width in vectors.
    rows: int
    vectors: int
    batch_rank: int
    #: Copy A's rows together first. This pays where A is transposed and B has many panels.
    gather_a: bool
    #: Which axis of B is adjacent in memory: "rows", "columns", or "neither".
    b_order: str
    #: If not 0, each axis of A is up to this many runs, and is walked through a table of offsets.
    a_rank: int = 0
    vector_bytes: int = _REGISTER_BYTES
    #: Gives `x * y + total` for vectors.
    multiply_add: Callable[[Expr, Expr, Expr], Expr] = fma

    @property
    def lanes(self) -> int:
        return self.vector_bytes // self.dtype.itemsize

    @property
    def width(self) -> int:
        return self.lanes * self.vectors


class _Printer:
    def __init__(self, variant: Variant) -> None:
        self.variant = variant
        self.fn = fn = KernelFunction()
        self.m, self.n, self.k, self.height, self.breadth, self.depth = fn.next_words(6)
        #: Whether B's whole panels are read where they lie.
        self.in_place = fn.next_scalar() != 0
        self.batch = fn.next_words(variant.batch_rank)
        self.starts, self.strides = [], []
        for _ in "abc":
            self.starts.append(fn.pointer(fn.next_address(), variant.dtype))
            self.strides.append(fn.next_words(variant.batch_rank + 2))
        self.walks = [Walk(fn, variant.a_rank) for _ in "mk" if variant.a_rank]
        self.terms = fn.pointer(fn.scratch)
        self.rows = self.terms + (_DEPTH + SLACK)
        self.edge = fn.pointer(fn.scratch + _table_bytes(variant), variant.dtype)
        self.gathered = self.edge + variant.rows * variant.width
        self.panels = self.gathered + _gathered_size(variant)

    def print(self) -> str:
        fn = self.fn
        grid = [fn.ceil_div(self.m, self.height), fn.ceil_div(self.n, self.breadth)]
        with fn.loop(fn.begin, fn.end) as task:
            *batch, down, across = fn.unravel(task, self.batch + grid)
            a, b, c = (
                start + dot(batch, strides[:-2])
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
                    a if self.walks else a + dot([top, k], a_strides),
                    b + dot([k, left], b_strides),
                    c + dot([top, left], c_strides),
                    (rows, columns, depth),
                    k > 0,
                )
        return fn.source()

    def _block(self, a: Pointer, b: Pointer, c: Pointer, sizes: Sequence[Expr], adds: Expr) -> None:
        fn, variant = self.fn, self.variant
        rows, columns, depth = sizes
        (b_down, b_along), (c_down, _) = (strides[-2:] for strides in self.strides[1:])
        unpacked = xp.where(self.in_place, fn.divmod(columns, variant.width)[0] * variant.width, 0)
        pack = self._pack_transposed if variant.b_order == "columns" else self._pack
        pack(b + unpacked * b_along, columns - unpacked, depth)
        with fn.loop(0, rows, variant.rows) as i:
            live = xp.minimum(rows - i, variant.rows)
            if variant.gather_a:
                gathered = (
                    self._gather(a, i, live, depth)
                    if self.walks
                    else self._gather_band(a, i, rows, depth)
                )
                sources = [gathered + r for r in range(variant.rows)]
            else:  # rows past the edge repeat the last one, and are not stored
                sources = [a + self._row(i + xp.minimum(r, live - 1)) for r in range(variant.rows)]
            with fn.loop(0, columns, variant.width) as j:
                self._prefetch(c + (i * c_down + j))
                start = xp.where(
                    j < unpacked, (b + j).address(), self._panel(j - unpacked).address()
                )
                step = xp.where(j < unpacked, b_down, variant.width)
                sums = self._tile(sources, fn.pointer(start, variant.dtype), step, depth)
                self._store(c + (i * c_down + j), sums, live, columns - j, adds)

    def _prefetch(self, c: Pointer) -> None:
        """A tile's part of C may be in another core's cache. It arrives while the sums are made."""
        variant = self.variant
        for r in range(variant.rows):
            for last in range(variant.width - 1, -1, -64 // variant.dtype.itemsize):
                (c + (r * self.strides[2][-2] + last)).prefetch(to_write=True)

    def _row(self, i: Expr) -> Expr:
        return self.rows[i] if self.walks else i * self.strides[0][-2]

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
        fn, lanes = self.fn, self.variant.lanes
        zero = fn.splat(fn.constant(0, self.variant.dtype), lanes)
        sums = [[fn.variable(zero) for _ in range(self.variant.vectors)] for _ in sources]
        with fn.loop(0, depth) as k:
            line, offset = b + k * b_step, k * 8 if self.variant.gather_a else self._term(k)
            vectors = [(line + n * lanes).load(lanes) for n in range(self.variant.vectors)]
            for source, row in zip(sources, sums, strict=True):
                factor = fn.splat(source[offset], lanes)
                for total, vector in zip(row, vectors, strict=True):
                    total.set(self.variant.multiply_add(factor, vector, total.get()))
        return [[total.get() for total in row] for row in sums]

    def _store(
        self, c: Pointer, sums: list[list[Expr]], rows: Expr, columns: Expr, adds: Expr
    ) -> None:
        """A tile at an edge goes through memory, which keeps the code for masks small."""
        fn, lanes, width, c_down = (
            self.fn,
            self.variant.lanes,
            self.variant.width,
            self.strides[2][-2],
        )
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


def _table_bytes(variant: Variant) -> int:
    return 8 * (_DEPTH + _HEIGHT + 3 * SLACK) if variant.a_rank else 0


def _gathered_size(variant: Variant) -> int:
    return _BAND * _GATHERED if variant.gather_a else 0


_KERNELS: dict[Variant, jit.Kernel] = {}


def _address(variant: Variant) -> int:
    """Of a kernel that is kept for good, whichever thread was first to compile it."""
    if variant not in _KERNELS:
        _KERNELS.setdefault(variant, jit.Kernel(_Printer(variant).print()))
    return _KERNELS[variant].address


def _even_part(size: int, most: int, multiple: int, ways: int = 1) -> int:
    """The length of the fewest equal parts, none much longer than `most`, as a multiple.

    Their number is a multiple of `ways`.
    """
    return ceildiv(size, ceildiv(size, most * ways) * ways * multiple) * multiple


def _task_shape(m: int, n: int, widest: int, ways: int, rows: int, width: int) -> tuple[int, int]:
    """The rows and columns of a task, such that so many threads get equal shares of C."""

    def time_of_a_share(down: int) -> int:
        """Besides its products, a thread copies its columns of B and fetches its rows of A.

        Rows weigh more: threads that share one slow each other, and fused loops divide by rows.
        """
        height = ceildiv(m, down * rows) * rows
        breadth = ceildiv(n, ways // down * width) * width
        return height * breadth + 4 * breadth + 6 * height

    down = min([d for d in range(1, ways + 1) if ways % d == 0], key=time_of_a_share)
    return _even_part(m, _HEIGHT, rows, down), _even_part(n, widest, width, ways // down)


def _tile_shape(m: int, n: int, lanes: int) -> tuple[int, int]:
    """Its rows, and its width in vectors."""
    vectors = _even_part(ceildiv(n, lanes), _MOST_VECTORS, 1)
    if m == 1 or vectors < _MOST_VECTORS:
        return 1 if m == 1 else 8, vectors
    # A tile of as many registers, in another shape, may waste less at its edges.
    shapes = (6, vectors), (8, 3) if _WIDE else (4, 3)
    usual, other = [ceildiv(m, r) * r * ceildiv(n, v * lanes) * v for r, v in shapes]
    return shapes[other < 0.93 * usual]


def _is_streamed(m: int, k: int, n: int, itemsize: int) -> bool:
    """Whether fetching B is the cost, so that it is best read in a few long rows at a time."""
    return m <= _FEW_ROWS and n >= 512 and k <= 8192 and k * n * itemsize > 1 << 19


def _tiling(
    count: int, m: int, k: int, n: int, strides: Sequence[int], kind: tuple[Any, ...]
) -> tuple[int, ...]:
    """The kernel's address, four of its arguments, and the launch's tasks, cost and scratch.

    `strides` has the last two of A and of B, and `kind` what no size has a part in.
    """
    (a_down, a_along, b_down, b_along), (dtype, batch_rank, a_rank, multiply_add) = strides, kind
    itemsize = dtype.itemsize
    rows, vectors = _tile_shape(m, n, _REGISTER_BYTES // itemsize)
    order = "rows" if b_along == 1 or n == 1 else "columns" if b_down == 1 else "neither"
    is_scattered = rows > 1 and a_down == 1 and k * abs(a_along) * itemsize > 1 << 14
    gather_a = is_scattered and n * itemsize > 4 * _REGISTER_BYTES * vectors
    is_short = n * itemsize <= 32 and multiply_add is fma  # half a wide register will do
    vector_bytes = 32 if is_short else _REGISTER_BYTES
    variant = Variant(
        dtype, rows, vectors, batch_rank, gather_a, order, a_rank, vector_bytes, multiply_add
    )
    width = (lanes := vector_bytes // itemsize) * vectors
    cost = count * (m + 8) * (n + lanes) * k * itemsize / 400
    depth = _even_part(k, _DEPTH, lanes)
    widest = _SLAB_BYTES // (depth * itemsize)
    if order == "rows" and _is_streamed(m, k, n, itemsize):
        depth, widest = 16 if m <= 16 else 32, 4096 // itemsize
    threads = min(thread_count(), math.ceil(cost / _SHORTEST_TASK))
    ways = threads // math.gcd(threads, count) if count < 4 * threads else 1
    ways *= 1 << int(cost / (count * ways * LONGEST_TASK)).bit_length()
    height, breadth = _task_shape(m, n, widest, ways, rows, width)
    stays_in_cache = k * abs(b_down) * itemsize <= 1 << 14
    in_place = order == "rows" and (height <= _FEW_ROWS or stays_in_cache)
    tasks = count * ceildiv(m, height) * ceildiv(n, breadth)
    panels = (width if in_place else breadth) * depth
    scratch = _table_bytes(variant) + (rows * width + _gathered_size(variant) + panels) * itemsize
    return _address(variant), height, breadth, depth, int(in_place), tasks, math.ceil(cost), scratch


class _Chosen(NamedTuple):
    """A kernel of which each binding of a plan makes its own choice."""

    address: int


def launch(a: Region, b: Region, c: Region, multiply_add: Callable[..., Expr] = fma) -> Launch:
    """The three regions have the same batch axes, and C's rows are dense.

    Where A has `runs`, its strides are those of each axis's last run.
    """
    (*batch, m, n), k = c.layout.shape, a.layout.shape[-1]
    a_rank = max(3, *map(len, a.runs[-2:])) if a.runs else 0
    kind = c.dtype.numpy, max(len(batch), 1), a_rank, multiply_add
    strides = a.layout.strides[-2:] + b.layout.strides[-2:]
    address, *tiling, tasks, cost, scratch = computed(
        _tiling, math.prod(batch), m, k, n, strides, kind
    )
    arguments: list[int | Region] = [m, n, k, *tiling, *(batch or [1])]
    for region in (a, b, c):
        arguments += [region, *([] if batch else [0]), *region.layout.strides]
    for runs in a.runs[-2:]:
        arguments += as_words(runs, a_rank)
    return Launch(_Chosen(address), arguments, tasks, cost, scratch)
