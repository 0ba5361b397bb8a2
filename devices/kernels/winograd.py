"""Winograd's 3x3 convolution as one kernel, so that the transformed data never leaves the cache.

A task transforms a block of patches. For each panel of the filters it then makes one product for
each position in a patch, and transforms those back, a strip at a time, for an epilogue to take.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from .. import minimal_filtering
from ..backend import Chosen, Launch, Region, Slot
from ..symbolic import ceildiv, computed, is_symbolic, pinned
from ..target import Target
from ..threadsafe import for_good
from ..tile import xp
from ..tile.builder import Pointer
from ..tile.expr import Expr, fma
from .loops import STRIP_BYTES, run_slot, slot_launch
from .microkernel import Tile, tile_rows

_LEAST_BLOCK, _MOST_BLOCK = 16, 48  # patches; with fewer, fetching the filters is the cost


class Variant(NamedTuple):
    #: The input's may be a half type, which is widened as it is read.
    dtype: np.dtype
    stored: np.dtype
    #: The side of a patch, and the columns of a panel.
    side: int
    width: int

    @property
    def run(self) -> int:
        """The patches of a strip."""
        return max(2 * STRIP_BYTES // ((self.side - 2) ** 2 * self.width * self.dtype.itemsize), 1)


def _parts(variant: Variant, lanes: int, block: Any, inputs: Any) -> tuple[Any, ...]:
    """In elements: a patch's channels, the gaps between positions' data and between their
    products, and where those two and the strip start. Zeros come first."""
    pitch, count = (inputs + (lanes - 1)) & -lanes, variant.side**2
    gaps = block * pitch + lanes, block * variant.width + lanes  # staggered in the cache
    return pitch, *gaps, pitch, pitch + count * gaps[0], pitch + count * (gaps[0] + gaps[1])


class _Template:
    def __init__(self, target: Target, variant: Variant, rows: int) -> None:
        self.variant, self.step, dtype = variant, variant.side - 2, variant.dtype
        self.lanes = lanes = target.vector_bytes // dtype.itemsize
        self.tile = Tile(dtype, dtype, rows, variant.width // lanes, lanes)
        self.fn = fn = target.new_kernel()
        self.height, self.width, self.inputs = fn.next_words(3)
        self.batch, self.rows, self.columns, self.outputs = fn.next_words(4)
        self.top, self.left, self.block, self.breadth = fn.next_words(4)
        self.is_private = fn.next_scalar() != 0
        self.x, self.strides = fn.next_pointer(variant.stored), fn.next_words(3)
        self.filters, self.result = fn.next_pointer(dtype), fn.next_pointer(dtype)
        self.has_epilogue, self.epilogue = fn.next_kernel()
        self.grid = [self.batch, *(fn.ceildiv(n, self.step) for n in (self.rows, self.columns))]
        self.pitch, self.data_gap, self.sums_gap, *starts = _parts(
            variant, lanes, self.block, self.inputs
        )
        self.zeros = fn.pointer(fn.scratch, dtype)
        self.data, self.sums, self.strip = (self.zeros + start for start in starts)

    def compile(self) -> Any:
        fn, total = self.fn, self.grid[0] * self.grid[1] * self.grid[2]
        with fn.loop(0, self.pitch, self.lanes) as c:
            (self.zeros + c).store(fn.full(0, self.variant.dtype, self.lanes))
        with fn.loop(fn.begin, fn.end) as task:
            block, across = fn.divmod(task, fn.ceildiv(self.outputs, self.breadth))
            first, left = block * self.block, across * self.breadth
            count = xp.minimum(total - first, self.block)
            with fn.loop(0, count) as n:
                self._transform(first + n, self.data + n * self.pitch)
            with fn.loop(left, xp.minimum(left + self.breadth, self.outputs), self.tile.width) as j:
                self._multiply(j, count)
                self._finish(first, count, j)
        return fn.compile()

    def _transform(self, patch: Expr, out: Pointer) -> None:
        fn, side, lanes = self.fn, self.variant.side, self.lanes
        image, i, j = fn.unravel(patch, self.grid)
        rows = [i * self.step + n - self.top for n in range(side)]
        columns = [j * self.step + n - self.left for n in range(side)]
        lines = [
            (self.x + (image * self.strides[0] + y * self.strides[1]), (y >= 0) & (y < self.height))
            for y in rows
        ]
        steps = [(x * self.strides[2], (x >= 0) & (x < self.width)) for x in columns]
        places = [(line + x).where(a & b, self.zeros) for line, a in lines for x, b in steps]
        with fn.loop(0, self.inputs, lanes) as c:
            mask = fn.first_lanes(self.inputs - c, lanes)
            seen = [(place + c).load(lanes, mask).astype(self.variant.dtype) for place in places]
            for place in (x for n, x in enumerate(places) if n % side >= 2):  # for the next patch
                (place + (c + self.step * self.strides[2])).prefetch()
            transform = functools.partial(minimal_filtering.data, fma=fma)
            for n, vector in enumerate(minimal_filtering.both_ways(transform, seen, side)):
                (out + (n * self.data_gap + c)).store(vector)

    def _multiply(self, column: Expr, count: Expr) -> None:
        """Rows past the edge repeat the last one."""
        fn, tile, positions = self.fn, self.tile, self.variant.side**2
        size = self.inputs * tile.width
        with fn.loop(0, positions) as n, fn.loop(0, count, tile.rows) as i:
            panel = self.filters + (column * positions * self.inputs + n * size)
            rows = [xp.minimum(i + r, count - 1) for r in range(tile.rows)]
            lines = [self.data + (n * self.data_gap + row * self.pitch) for row in rows]
            ahead = tile.share(panel + size, self.inputs, i, count)
            sums = tile.sums(lambda k: (x[k] for x in lines), panel, tile.width, self.inputs, ahead)
            for row, vectors in zip(rows, sums, strict=True):
                at = self.sums + (n * self.sums_gap + row * tile.width)
                for v, vector in enumerate(vectors):
                    (at + v * tile.lanes).store(vector)

    def _finish(self, first: Expr, count: Expr, column: Expr) -> None:
        """A strip is a run of patches that lie side by side."""
        fn, step, width, done = self.fn, self.step, self.tile.width, self.fn.variable(count * 0)
        channels, pitch = xp.minimum(self.outputs - column, width), self.variant.run * step * width
        with fn.repeat() as while_:
            while_(done.get() < count)
            image, i, j = fn.unravel(first + done.get(), self.grid)
            run = xp.minimum(xp.minimum(self.grid[2] - j, count - done.get()), self.variant.run)
            with fn.loop(0, run) as n, fn.loop(0, channels, self.lanes) as c:
                sums, out = (
                    self.sums + ((done.get() + n) * width + c),
                    self.strip + n * step * width,
                )
                self._transform_back(sums, out + c, pitch)
            pixels = xp.minimum(run * step, self.columns - j * step)
            with fn.loop(0, xp.minimum(self.rows - i * step, step)) as y:
                row = (image * self.rows + i * step + y) * self.columns + j * step
                self._hand_over(self.strip + y * pitch, (row, column), (pixels, channels))
            done.set(done.get() + run)

    def _transform_back(self, sums: Pointer, out: Pointer, pitch: int) -> None:
        side, transform = self.variant.side, functools.partial(minimal_filtering.results, fma=fma)
        products = [(sums + n * self.sums_gap).load(self.lanes) for n in range(side * side)]
        for n, vector in enumerate(minimal_filtering.both_ways(transform, products, side)):
            (out + (n // self.step * pitch + n % self.step * self.tile.width)).store(vector)

    def _hand_over(
        self, line: Pointer, corner: tuple[Expr, Expr], sizes: tuple[Expr, Expr]
    ) -> None:
        fn, width, (row, column) = self.fn, self.tile.width, corner
        with (
            fn.when(~self.is_private),
            fn.loop(0, sizes[0]) as n,
            fn.loop(0, sizes[1], self.lanes) as c,
        ):
            at = self.result + ((row + n) * self.outputs + column + c)
            at.store(
                (line + (n * width + c)).load(self.lanes), fn.first_lanes(sizes[1] - c, self.lanes)
            )
        with fn.when(self.has_epilogue):
            run_slot(self.epilogue, corner, sizes, line, fn.constant(width))


@for_good
def _compile(target: Target, variant: Variant, rows: int) -> Any:
    return _Template(target, variant, rows).compile()


def _tiling(target: Target, variant: Variant, varies: bool, *sizes: int) -> tuple[int, ...]:
    """The kernel's address; the launch's tasks, cost and scratch; a task's patches and columns."""
    (batch, rows, columns, outputs, inputs), (dtype, _, side, width) = sizes, variant
    lanes, threads = target.vector_bytes // dtype.itemsize, target.threads
    patches, panels = (
        batch * ceildiv(rows, side - 2) * ceildiv(columns, side - 2),
        ceildiv(outputs, width),
    )
    fitting = target.cache_bytes // (2 * side * side * (inputs + width) * dtype.itemsize)
    blocks = ceildiv(patches, min(max(fitting, _LEAST_BLOCK), _MOST_BLOCK))
    across = min(ceildiv(threads, blocks), panels) if patches < _LEAST_BLOCK * threads else 1
    ways = ceildiv(threads, across)
    block = ceildiv(patches, ceildiv(blocks, ways) * ways)
    height = tile_rows(target, block, width // lanes, varies)
    if blocks > 4 * ways:  # enough to share out evenly, so each may as well be whole tiles
        block = ceildiv(block, height) * height
    breadth = ceildiv(panels, across) * width
    tasks = ceildiv(patches, block) * ceildiv(outputs, breadth)
    cost = (patches + 8) * side * side * (inputs + 16) * (outputs + 16) * dtype.itemsize // 400
    elements = _parts(variant, lanes, block, inputs)[-1] + variant.run * (side - 2) ** 2 * width
    address = _compile(target, variant, height).address
    return address, tasks, cost, elements * dtype.itemsize, block, breadth


def launch(
    target: Target,
    corner: tuple[int, int],
    x: Region,
    filters: Region,
    result: Region,
    epilogue: Slot | None = None,
) -> Launch:
    """Images are [batch, rows, columns, channels], with adjacent channels. Filters are dense, and
    [panels, side, side, inputs, width]. `corner` has the padding above and on the left."""
    (_, side, _, inputs, width), dtype = filters.layout.shape, result.dtype.numpy
    variant = Variant(dtype, x.dtype.numpy, pinned(side), pinned(width))
    slot = epilogue and slot_launch(target, epilogue, target.vector_bytes // dtype.itemsize)
    sizes = *result.layout.shape, inputs
    address, tasks, cost, scratch, *tiling = computed(
        _tiling, target, variant, is_symbolic(sizes), *sizes
    )
    arguments: list[int | Region] = [*x.layout.shape[1:], *result.layout.shape, *corner, *tiling]
    arguments += int(bool(epilogue and epilogue.is_private)), x, *x.layout.strides[:3]
    arguments += filters, result, *target.nested(slot)
    return Launch(Chosen(address), arguments, tasks, cost, scratch).calling(slot)
