"""Depthwise convolution of images whose channels come first, with vectors along the rows.

Each plane is copied, a band of rows at a time, into a padded scratch that stays in the cache. A
transposed convolution also spreads the elements apart there, which makes it a plain one.
"""

import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..backend import Chosen, Launch, Region
from ..symbolic import ceildiv, computed, pinned
from ..target import Target
from ..threadsafe import for_good
from ..tile import xp
from ..tile.builder import Pointer
from ..tile.expr import Expr, fma

_BAND_BYTES, _TILE_ROWS = 1 << 14, 4


class Slide(NamedTuple):
    """How the window moves along an axis, on which the input's elements are `spread` apart."""

    kernel: int
    stride: int
    dilation: int
    spread: int

    def span(self, steps: Any) -> Any:
        """Return how many positions so many steps cover."""
        return (steps - 1) * self.stride + (self.kernel - 1) * self.dilation + 1


class Variant(NamedTuple):
    #: Of the sums and the filters, and of the images.
    dtype: np.dtype
    stored: np.dtype
    down: Slide
    along: Slide
    #: Whether it makes the filters' gradient from two images.
    makes_filters: bool


class _Template:
    def __init__(self, target: Target, variant: Variant) -> None:
        self.variant, self.lanes = variant, target.vector_bytes // variant.dtype.itemsize
        self.fn = fn = target.new_kernel()
        self.batch, self.channels, self.height, self.width = fn.next_words(4)
        self.rows, self.columns, self.above, self.left, self.band, self.pitch = fn.next_words(6)
        self.x, self.strides = fn.next_pointer(variant.stored), fn.next_words(3)
        #: The dense image that has an element for each window.
        self.made, self.filters = fn.next_pointer(variant.stored), fn.next_pointer(variant.dtype)
        self.scratch = fn.pointer(fn.scratch, variant.dtype)
        self.taps = list(np.ndindex(variant.down.kernel, variant.along.kernel))
        self.zero = fn.full(0, variant.dtype, self.lanes)

    def compile(self) -> Any:
        fn = self.fn
        with fn.loop(fn.begin, fn.end) as task:
            if self.variant.makes_filters:
                self._correlate(task)
            else:
                self._convolve(*fn.divmod(task, self.channels))
        return fn.compile()

    def _bands(self, image: Expr, channel: Expr) -> Iterator[tuple[Pointer, Expr]]:
        """Write a loop that fills the scratch for each band. Give its place and its rows."""
        fn, lanes, (dtype, _, down, along, _) = self.fn, self.lanes, self.variant
        plane = self.x + (image * self.strides[0] + channel * self.strides[1])
        with fn.loop(0, self.rows, self.band) as first:
            count = xp.minimum(self.rows - first, self.band)
            top, span = first * down.stride - self.above, down.span(count + _TILE_ROWS - 1)
            with fn.loop(0, span * self.pitch, lanes) as n:
                (self.scratch + n).store(self.zero)
            start, stop = (fn.ceildiv(xp.maximum(n, 0), down.spread) for n in (top, top + span))
            with fn.loop(start, xp.minimum(stop, self.height)) as row:
                source = plane + row * self.strides[2]
                line = self.scratch + ((row * down.spread - top) * self.pitch + self.left)
                for n, mask in fn.vectors(self.width, lanes):
                    self._spread(
                        (source + n).load(lanes, mask).astype(dtype), line, n, along.spread
                    )
            row = (image * self.channels + channel) * self.rows + first
            yield self.made + row * self.columns, count

    def _spread(self, values: Expr, line: Pointer, first: Expr, step: int) -> None:
        """Store a vector's elements, with zeros between them."""
        for start in range(0, step * self.lanes, self.lanes):
            positions = range(start, start + self.lanes)
            picks = (self.lanes if n % step else n // step for n in positions)
            (line + (first * step + start)).store(self.fn.shuffle(values, self.zero, picks))

    def _seen(self, row: Expr, column: Expr, tap: int) -> Expr:
        """Load what a tap sees in a row of the scratch, for a vector of windows."""
        along, lanes = self.variant.along, self.lanes
        at = self.scratch + (row * self.pitch + column * along.stride + tap * along.dilation)
        if along.stride != 2:
            return at.load(lanes, step=along.stride)
        return self.fn.shuffle(at.load(lanes), (at + lanes).load(lanes), range(0, 2 * lanes, 2))

    def _convolve(self, image: Expr, channel: Expr) -> None:
        """A tile is a few rows of one vector, which share the inputs that they load."""
        fn, lanes, down = self.fn, self.lanes, self.variant.down
        own = self.filters + channel * len(self.taps)
        factors = {tap: fn.splat(own[n], lanes) for n, tap in enumerate(self.taps)}
        for out, count in self._bands(image, channel):
            with fn.loop(0, count, _TILE_ROWS) as top, fn.loop(0, self.columns, lanes) as column:
                sums, seen = [self.zero] * _TILE_ROWS, {}
                uses = [
                    (row * down.stride + i * down.dilation, j, row, i)
                    for row in range(_TILE_ROWS)
                    for i, j in self.taps
                ]
                for line, j, row, i in sorted(uses):
                    if (line, j) not in seen:
                        seen[line, j] = self._seen(top * down.stride + line, column, j)
                    sums[row] = fma(seen[line, j], factors[i, j], sums[row])
                mask = fn.first_lanes(self.columns - column, lanes)
                for row, total in enumerate(sums):
                    with fn.when(top + row < count):
                        (out + ((top + row) * self.columns + column)).store(total, mask)

    def _correlate(self, channel: Expr) -> None:
        """Sum one row of taps at a time, so that the sums fit in any processor's registers."""
        fn, lanes, (dtype, _, down, along, _) = self.fn, self.lanes, self.variant
        own = self.filters + channel * len(self.taps)
        for n in range(len(self.taps)):
            own[n] = fn.constant(0, dtype)
        with fn.loop(0, self.batch) as image:
            for made, count in self._bands(image, channel):
                with fn.loop(0, down.kernel) as i:
                    sums = [fn.variable(self.zero) for _ in range(along.kernel)]
                    with fn.loop(0, count) as row:
                        line = row * down.stride + i * down.dilation
                        for column, mask in fn.vectors(self.columns, lanes):
                            g = (made + (row * self.columns + column)).load(lanes, mask)
                            for j, total in enumerate(sums):
                                seen = self._seen(line, column, j)
                                seen = seen if mask is None else xp.where(mask, seen, self.zero)
                                total.set(fma(seen, g.astype(dtype), total.get()))
                    for j, total in enumerate(sums):
                        own[i * along.kernel + j] += fn.across(operator.add, total.get())


@for_good
def _compile(target: Target, variant: Variant) -> Any:
    return _Template(target, variant).compile()


def _tiling(
    target: Target, variant: Variant, width: int, columns: int, left: int
) -> tuple[int, ...]:
    """Return the kernel's address, a band's rows, and the scratch's row length and bytes."""
    size, (_, _, down, along, _) = variant.dtype.itemsize, variant
    lanes = target.vector_bytes // size
    written, read = left + (width + lanes) * along.spread, along.span(columns + lanes) + 1
    pitch = ceildiv(max(written, read), lanes) * lanes
    band = max(_BAND_BYTES // (size * pitch * down.stride * _TILE_ROWS), 2) * _TILE_ROWS
    return (
        _compile(target, variant).address,
        band,
        pitch,
        down.span(band + _TILE_ROWS) * pitch * size,
    )


def launch(
    target: Target,
    slides: Sequence[Sequence[int]],
    corner: Sequence[int],
    makes_filters: bool,
    x: Region,
    other: Region,
    result: Region,
) -> Launch:
    """`x` has adjacent columns. The others are dense: the filters and the result, or the result's
    gradient and theirs. `corner` is the padding before each axis."""
    made, filters = (other, result) if makes_filters else (result, other)
    down, along = (Slide(*map(pinned, slide)) for slide in slides)
    variant = Variant(filters.dtype.numpy, x.dtype.numpy, down, along, makes_filters)
    (batch, channels, rows, columns), width = made.layout.shape, x.layout.shape[3]
    address, band, pitch, scratch = computed(_tiling, target, variant, width, columns, corner[1])
    arguments: list[int | Region] = [*x.layout.shape, rows, columns, *corner, band, pitch]
    arguments += x, *x.layout.strides[:3], made, filters
    cost = batch * channels * rows * (columns + 16) * (down.kernel * along.kernel + 8) // 60
    tasks = channels if makes_filters else batch * channels
    return Launch(Chosen(address), arguments, tasks, cost, scratch)
