"""Products with so few rows that reading B is the whole cost. B is read once, as it lies."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ..backend import Launch, Region
from ..symbolic import ceildiv, computed, estimate, pinned
from ..target import Target
from ..tile import xp
from ..tile.builder import Pointer, offset_of
from ..tile.expr import Expr, fma

MOST_ROWS = 3
_STREAMS = 8  # rows or columns of B that are read side by side
_DEPTH = 512  # terms that are summed on their own first, for accuracy


class Variant(NamedTuple):
    #: B's may be a half type, which is widened as it is read.
    dtype: np.dtype
    stored: np.dtype
    rows: int
    batch_rank: int
    #: Whether B's columns are adjacent in memory, and not its rows.
    by_columns: bool


def _goes_by_columns(target: Target, a: Region, b: Region) -> bool:
    is_adjacent = b.layout.strides[-2] == 1 and a.layout.strides[-1] == 1
    return is_adjacent and estimate(a.layout.shape[-1]) >= target.lanes


def applies(target: Target, a: Region, b: Region) -> bool:
    m, k, n = estimate((*a.layout.shape[-2:], b.layout.shape[-1]))
    if m > MOST_ROWS or a.runs:
        return False
    return _goes_by_columns(target, a, b) or (
        b.layout.strides[-1] == 1 and n >= 64 and k * n >= 1 << 14
    )


class _Template:
    def __init__(self, target: Target, variant: Variant) -> None:
        self.variant, self.fn = variant, target.new_kernel()
        self.zero = self.fn.full(0, variant.dtype, target.lanes)

    def compile(self) -> Any:
        fn, variant = self.fn, self.variant
        n, self.k, band = fn.next_words(3)
        sizes, starts, strides = fn.next_words(variant.batch_rank), [], []
        for dtype in variant.dtype, variant.stored, variant.dtype:
            starts.append(fn.next_pointer(dtype))
            strides.append(fn.next_words(variant.batch_rank + 2))
        (a_down, self.a_along), (self.b_down, self.b_along), (c_down, _) = (x[-2:] for x in strides)
        with fn.loop(fn.begin, fn.end) as task:
            *batch, across = fn.unravel(task, [*sizes, fn.ceildiv(n, band)])
            a, b, c = (x + offset_of(batch, s[:-2]) for x, s in zip(starts, strides, strict=True))
            left, rows = across * band, range(variant.rows)
            (self._by_columns if variant.by_columns else self._by_rows)(
                [a + r * a_down for r in rows],
                b + left * self.b_along,
                [c + (r * c_down + left) for r in rows],
                xp.minimum(band, n - left),
            )
        return fn.compile()

    def _load(self, at: Pointer, mask: Expr | None) -> Expr:
        return at.load(self.zero.lanes, mask).astype(self.variant.dtype)

    def _by_rows(self, a: list[Pointer], b: Pointer, c: list[Pointer], count: Expr) -> None:
        """Add multiples of B's rows to totals that stay in the nearest cache."""
        fn, lanes = self.fn, self.zero.lanes
        pitch = (count + (lanes - 1)) & -lanes
        totals = [fn.pointer(fn.scratch, self.variant.dtype) + r * pitch for r in range(len(a))]
        with fn.loop(0, self.k, _DEPTH) as first:
            last = xp.minimum(first + _DEPTH, self.k)
            whole = last - ((last - first) & (_STREAMS - 1))
            with fn.loop(0, pitch * len(a), lanes) as j:
                (totals[0] + j).store(self.zero)
            for start, stop, streams in (first, whole, _STREAMS), (whole, last, 1):
                with fn.loop(start, stop, streams) as k:
                    lines = [b + (k + n) * self.b_down for n in range(streams)]
                    factors = [[x[(k + n) * self.a_along] for n in range(streams)] for x in a]
                    for j, mask in fn.vectors(count, lanes):
                        vectors = [self._load(line + j, mask) for line in lines]
                        for own, total in zip(factors, totals, strict=True):
                            value = (total + j).load(lanes)
                            for factor, vector in zip(own, vectors, strict=True):
                                value = fma(factor, vector, value)
                            (total + j).store(value)
            for j, mask in fn.vectors(count, lanes):
                for total, result in zip(totals, c, strict=True):
                    so_far = xp.where(first > 0, (result + j).load(lanes, mask), 0)
                    (result + j).store(so_far + (total + j).load(lanes), mask)

    def _by_columns(self, a: list[Pointer], b: Pointer, c: list[Pointer], count: Expr) -> None:
        """Inner products, several at a time. Columns past the edge repeat the last one."""
        fn, lanes, streams = self.fn, self.zero.lanes, _STREAMS // 2
        with fn.loop(0, count, streams) as j:
            columns = [xp.minimum(j + n, count - 1) for n in range(streams)]
            lines = [b + column * self.b_along for column in columns]
            totals = [fn.variable(self.zero) for _ in a for _ in lines]
            with fn.loop(0, self.k, _DEPTH * lanes) as first:
                sums = [fn.variable(self.zero) for _ in totals]
                for k, mask in fn.vectors(xp.minimum(self.k - first, _DEPTH * lanes), lanes):
                    left, right = (
                        [self._load(x + (first + k), mask) for x in xs] for xs in (a, lines)
                    )
                    pairs = ((x, y) for x in left for y in right)
                    for part, pair in zip(sums, pairs, strict=True):
                        part.set(fma(*pair, part.get()))
                for total, part in zip(totals, sums, strict=True):
                    total.set(total.get() + part.get())
            places = (result + column for result in c for column in columns)
            for place, total in zip(places, totals, strict=True):
                place.store(fn.across(xp.add, total.get()))


@functools.cache
def _compile(target: Target, variant: Variant) -> Any:
    return _Template(target, variant).compile()


def launch(target: Target, a: Region, b: Region, c: Region) -> Launch:
    *batch, m, n = c.layout.shape
    k, count = a.layout.shape[-1], math.prod(batch)
    by_columns, m = _goes_by_columns(target, a, b), pinned(m)
    band = 32 if by_columns else computed(min, ceildiv(n, target.threads * 16) * 16, 2048)
    arguments: list[int | Region] = [n, k, band, *(batch or [1])]
    for region in (a, b, c):
        arguments += [region, *([] if batch else [0]), *region.layout.strides]
    kernel = _compile(
        target, Variant(c.dtype.numpy, b.dtype.numpy, m, max(len(batch), 1), by_columns)
    )
    tasks, scratch = count * ceildiv(n, band), m * band * c.dtype.itemsize
    return Launch(kernel, arguments, tasks, ceildiv(count * n * k, 10), scratch)
