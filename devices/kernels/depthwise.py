"""Depthwise convolution, with vectors along the channels.

A task makes one row of the result, a strip at a time, and an epilogue takes each strip. A tile is
a few neighbours in that row, which share the inputs that they load. Padding is never stored.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..backend import Chosen, Launch, Region, Slot
from ..symbolic import computed, hint_of, pinned
from ..target import Target
from ..threadsafe import for_good
from ..tile import xp
from ..tile.builder import Pointer
from ..tile.expr import Expr, fma
from .loops import STRIP_BYTES, run_slot, slot_launch


class Variant(NamedTuple):
    #: Of the sums and the filters, and of the input.
    dtype: np.dtype
    stored: np.dtype
    #: How the window slides along a row.
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int


class _Template:
    def __init__(self, target: Target, variant: Variant, pixels: int) -> None:
        self.variant, self.pixels = variant, pixels
        self.lanes = target.vector_bytes // variant.dtype.itemsize
        self.fn = fn = target.new_kernel()
        self.height, self.width, self.channels, self.rows, self.columns = fn.next_words(5)
        #: How the window slides down.
        self.kernel, self.stride, self.dilation, self.before = fn.next_words(4)
        self.strip, self.is_private = fn.next_scalar(), fn.next_scalar() != 0
        self.x, self.strides = fn.next_pointer(variant.stored), fn.next_words(3)
        self.filters, self.result = (fn.next_pointer(variant.dtype) for _ in range(2))
        self.has_epilogue, self.epilogue = fn.next_kernel()

    def compile(self) -> Any:
        fn, channels = self.fn, self.channels
        with fn.loop(fn.begin, fn.end) as task:
            image, row = fn.divmod(task, self.rows)
            top = row * self.stride - self.before
            spans = (xp.maximum(n, 0) for n in (-top, self.height - top))
            first, stop = (xp.minimum(fn.ceildiv(n, self.dilation), self.kernel) for n in spans)
            x = self.x + (image * self.strides[0] + top * self.strides[1])
            with fn.loop(0, self.columns, self.strip) as left:
                count, origin = xp.minimum(self.columns - left, self.strip), task * self.columns
                private = fn.pointer(fn.scratch, self.variant.dtype) + self.pixels * channels
                out = private.where(self.is_private, self.result + (origin + left) * channels)
                with fn.loop(0, count, self.pixels) as n:
                    at = xp.minimum(n, count - self.pixels)  # the last goes over others again
                    self._tiles(x, (first, stop), left + at, out + at * channels)
                with fn.when(self.has_epilogue):
                    corner = origin + left, fn.constant(0)
                    run_slot(self.epilogue, corner, (count, channels), out, channels)
        return fn.compile()

    def _tiles(self, x: Pointer, taps: Sequence[Expr], left: Expr, out: Pointer) -> None:
        """Make all the channels of the pixels from one column, with the taps that see the input."""
        fn, variant, lanes, channels = self.fn, self.variant, self.lanes, self.channels
        uses: dict[int, list[tuple[int, int]]] = {}
        for pixel, tap in np.ndindex(self.pixels, variant.kernel):
            uses.setdefault(pixel * variant.stride + tap * variant.dilation, []).append(
                (pixel, tap)
            )
        start, span = left * variant.stride - variant.before, max(uses) + 1
        with fn.loop(0, channels, lanes) as c:
            mask = fn.first_lanes(channels - c, lanes)
            masks = dict.fromkeys(uses, mask)
            for n in (n for n in uses if not variant.before <= n < span - variant.after):
                is_inside = (start + n >= 0) & (start + n < self.width)
                masks[n] = fn.first_lanes(xp.where(is_inside, channels - c, 0), lanes)
            sums = [fn.variable(fn.full(0, variant.dtype, lanes)) for _ in range(self.pixels)]
            with fn.loop(*taps) as k:
                line = x + (k * self.dilation * self.strides[1] + start * self.strides[2] + c)
                own = self.filters + (k * variant.kernel * channels + c)
                factors = [(own + n * channels).load(lanes, mask) for n in range(variant.kernel)]
                for n in sorted(uses):
                    seen = (line + n * self.strides[2]).load(lanes, masks[n]).astype(variant.dtype)
                    for pixel, tap in uses[n]:
                        sums[pixel].set(fma(seen, factors[tap], sums[pixel].get()))
            for pixel, total in enumerate(sums):
                (out + (pixel * channels + c)).store(total.get(), mask)


@for_good
def _compile(target: Target, variant: Variant, pixels: int) -> Any:
    return _Template(target, variant, pixels).compile()


def _tiling(
    target: Target, variant: Variant, most: int, columns: int, channels: int
) -> tuple[int, ...]:
    """The kernel's address, the pixels of a strip, and the bytes of scratch."""
    pixels, size = min(columns, most), channels * variant.dtype.itemsize
    strip = max(STRIP_BYTES // (size * pixels), 1) * pixels
    return _compile(target, variant, pixels).address, strip, (strip + pixels) * size


def launch(
    target: Target,
    down: Sequence[int],
    along: Sequence[int],
    x: Region,
    filters: Region,
    result: Region,
    epilogue: Slot | None = None,
) -> Launch:
    """Images are [batch, rows, columns, channels], with adjacent channels, and filters are dense.
    `down` and `along` have the window's size, stride and dilation, and the padding at each end."""
    (batch, rows, columns, channels), dtype = result.layout.shape, result.dtype.numpy
    variant = Variant(dtype, x.dtype.numpy, *map(pinned, along))
    slot = epilogue and slot_launch(target, epilogue, target.vector_bytes // dtype.itemsize)
    # A short row whose length varies gets a tile that its shorter forms can use too.
    most = 8 if type(columns) is int or hint_of(columns) >= 16 else 4
    address, strip, scratch = computed(_tiling, target, variant, most, columns, channels)
    arguments: list[int | Region] = [*x.layout.shape[1:], rows, columns, *down[:4], strip]
    arguments += int(bool(epilogue and epilogue.is_private)), x, *x.layout.strides[:3]
    arguments += filters, result, *target.nested(slot)
    cost = batch * rows * columns * (channels + 8) * (down[0] * along[0] + 8) // 80
    return Launch(Chosen(address), arguments, batch * rows, cost, scratch).calling(slot)
