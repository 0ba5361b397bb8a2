"""Products with too few columns to fill a vector, as inner products: vectors run along A's rows."""

import functools
import math
from typing import Any

import numpy as np

from ..backend import Launch, Region
from ..layout import Runs, collapse
from ..symbolic import ceildiv, estimate, pinned
from ..target import Target
from ..tile import xp
from ..tile.builder import Pointer
from ..tile.expr import Expr, fma
from .walks import SLACK, Walk, as_words, totals

_VECTOR_BYTES = 32
_SUMS = 12  # vectors that are added to side by side
_MOST_BYTES = 1 << 15  # of B, which has to stay in the nearest cache
_HEIGHT = 240  # rows of a task
_RANK = 3


def _runs(a: Region) -> list[Runs]:
    """Of the rows, and of the terms."""
    axes = zip(a.layout.shape[-2:], a.layout.strides[-2:], strict=True)
    return list(a.runs[-2:]) or [collapse([axis]) for axis in axes]


def applies(_target: Target, a: Region, b: Region) -> bool:
    *batch, k, n = b.layout.shape
    runs, lanes = _runs(a), _VECTOR_BYTES // b.dtype.itemsize
    length, step = runs[1][-1] if runs[1] else (1, 0)
    if estimate(n) >= lanes or math.prod(batch) != 1 or step != 1 or max(map(len, runs)) > _RANK:
        return False
    vectors = n * (k // length) * ceildiv(length, lanes)
    # The usual tile spends a vector on each term, and is held up by its loads.
    return estimate(4 * (vectors + 2 * n) - 7 * k) < 0 and vectors * _VECTOR_BYTES <= _MOST_BYTES


class _Template:
    def __init__(self, target: Target, dtype: np.dtype, columns: int) -> None:
        self.fn = fn = target.new_kernel()
        self.dtype, self.columns, self.lanes = dtype, columns, _VECTOR_BYTES // dtype.itemsize
        #: A row of A is so many pieces, each of `length` adjacent elements.
        self.m, self.pieces, self.length, self.b_down, self.b_along = fn.next_words(5)
        self.a, self.b, self.c = (fn.next_pointer(dtype) for _ in "abc")
        self.rows, self.starts = Walk(fn, _RANK), Walk(fn, _RANK)
        self.packed = fn.pointer(fn.scratch, dtype)
        self.row_table = fn.pointer(fn.scratch + _MOST_BYTES)
        self.start_table = self.row_table + (_HEIGHT + SLACK)
        self.pitch = ((self.length + (self.lanes - 1)) & -self.lanes) * columns

    def compile(self) -> Any:
        fn, height = self.fn, max(_SUMS // self.columns, 2) if self.columns > 1 else 8
        self._pack()
        self.starts.fill(self.start_table, fn.constant(0), self.pieces)
        with fn.loop(fn.begin, fn.end) as task:
            top = task * _HEIGHT
            count = xp.minimum(self.m - top, _HEIGHT)
            self.rows.fill(self.row_table, top, count)
            with fn.loop(0, count, height) as i:  # rows past the edge repeat the last one
                lines = [
                    self.a + self.row_table[xp.minimum(i + r, count - 1)] for r in range(height)
                ]
                sums, c = self._sums(lines), self.c + (top + i) * self.columns
                left = xp.minimum(count - i, height) * self.columns
                for n in range(0, len(sums), self.lanes):
                    mask = fn.first_lanes(left - n, self.lanes)
                    (c + n).store(totals(sums[n : n + self.lanes]), mask)
        return fn.compile()

    def _pack(self) -> None:
        """Each column's terms as vectors, with zeros after the end of a piece."""
        fn, lanes = self.fn, self.lanes
        with fn.loop(0, self.pieces) as piece, fn.loop(0, self.length, lanes) as k:
            source = self.b + (piece * self.length + k) * self.b_down
            target = self.packed + (piece * self.pitch + k * self.columns)
            mask = fn.first_lanes(self.length - k, lanes)
            with fn.loop(0, self.columns) as j:
                (target + j * lanes).store(
                    (source + j * self.b_along).load(lanes, mask, self.b_down)
                )

    def _sums(self, lines: list[Pointer]) -> list[Expr]:
        fn, lanes = self.fn, self.lanes
        zero = fn.full(0, self.dtype, lanes)
        sums = [[fn.variable(zero) for _ in range(self.columns)] for _ in lines]
        with fn.loop(0, self.pieces) as piece:
            start, packed = self.start_table[piece], self.packed + piece * self.pitch
            for k, mask in fn.vectors(self.length, lanes):
                vectors = [(line + (start + k)).load(lanes, mask) for line in lines]
                for j in range(self.columns):
                    factor = (packed + (k * self.columns + j * lanes)).load(lanes)
                    for vector, row in zip(vectors, sums, strict=True):
                        row[j].set(fma(vector, factor, row[j].get()))
        return [total.get() for row in sums for total in row]


@functools.cache
def _compile(target: Target, dtype: np.dtype, columns: int) -> Any:
    return _Template(target, dtype, columns).compile()


def launch(target: Target, a: Region, b: Region, c: Region) -> Launch:
    """C is dense."""
    (m, k), n = a.layout.shape[-2:], pinned(c.layout.shape[-1])
    rows, (*pieces, (length, _)) = _runs(a)
    arguments: list[int | Region] = [m, k // length, length, *b.layout.strides[-2:], a, b, c]
    arguments += as_words(rows, _RANK) + as_words(tuple(pieces), _RANK)
    scratch = _MOST_BYTES + 8 * (_HEIGHT + k // length + 2 * SLACK)
    cost = ceildiv(m * n * (k + 16) * c.dtype.itemsize, 160)
    return Launch(_compile(target, c.dtype.numpy, n), arguments, ceildiv(m, _HEIGHT), cost, scratch)
