"""Flash attention: with a running softmax, it never holds more than one block of scores.

A task takes a few vectors of one head's queries through all the keys. The lanes run along the
queries, so keys and values are read where they lie, and the softmax combines no lanes. Keys that
causality hides from a whole task are skipped, so a NaN among their values does not reach it.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..backend import Chosen, Launch, Region, as_word
from ..symbolic import ceildiv, computed, surely_equal
from ..target import Target
from ..threadsafe import for_good
from ..tile import xp
from ..tile.builder import Accumulator, Pointer, Variable
from ..tile.expr import Expr
from .walks import transposed

_KEYS = 64  # in a block
_MOST_VECTORS = 3


class Variant(NamedTuple):
    dtype: np.dtype
    #: A float mask is added to the scores, and any other hides those where it is 0.
    mask: np.dtype | None
    #: Whether the mask differs between queries.
    mask_has_rows: bool
    has_scale: bool
    has_cap: bool
    is_causal: bool


class _Matrix(NamedTuple):
    """One head's part of an operand: a row for each query or key."""

    start: Pointer
    pitch: Expr

    def row(self, n: Expr) -> Pointer:
        return self.start + n * self.pitch


class _Template:
    def __init__(self, target: Target, variant: Variant, vectors: int) -> None:
        self.variant, self.dtype, self.vectors = variant, variant.dtype, vectors
        self.lanes = target.vector_bytes // self.dtype.itemsize
        self.width, self.rows = self.lanes * vectors, target.registers // 4
        self.fn = fn = target.new_kernel()
        self.heads, self.group, self.length, self.count, self.depth, self.breadth = fn.next_words(6)
        self.diagonal, self.cap = fn.next_scalar(), fn.next_scalar(self.dtype)
        dtypes = [self.dtype] * 4 + ([] if variant.mask is None else [variant.mask])
        #: Queries, keys, values, results and the mask, with strides for the batch, rows and heads.
        self.operands = [(fn.next_pointer(dtype), fn.next_words(3)) for dtype in dtypes]
        self.scale = 1 / xp.sqrt(self.depth.astype(self.dtype))
        if variant.has_scale:
            self.scale = fn.next_pointer(self.dtype).load()
        # These are transposed, with a row of `width` for each key, term or element of a value.
        self.scores = fn.pointer(fn.scratch, self.dtype)
        self.masks = self.scores + _KEYS * self.width
        self.queries = self.masks + _KEYS * self.width
        self.sums = self.queries + (self.depth + self.lanes) * self.width

    def compile(self) -> Any:
        fn, blocks = self.fn, self.fn.ceildiv(self.length, self.width)
        with fn.loop(fn.begin, fn.end) as task:
            number, block = fn.divmod(task, blocks)
            batch, head = fn.divmod(number, self.heads)
            shared = fn.divmod(head, self.group)[0]
            matrices = [
                _Matrix(
                    start + (batch * by_batch + (shared if n in (1, 2) else head) * by_head), pitch
                )
                for n, (start, (by_batch, pitch, by_head)) in enumerate(self.operands)
            ]
            self.first = block * self.width
            self._task(*matrices)
        return fn.compile()

    def _full(self, value: float) -> list[Variable]:
        start = self.fn.full(value, self.dtype, self.lanes)
        return [self.fn.variable(start) for _ in range(self.vectors)]

    def _vectors(self, matrix: Pointer, row: Expr) -> list[Pointer]:
        return [matrix + (row * self.width + n * self.lanes) for n in range(self.vectors)]

    def _task(self, q: _Matrix, k: _Matrix, v: _Matrix, out: _Matrix, *mask: _Matrix) -> None:
        fn, count = self.fn, self.count
        self._transpose(q, self.depth, self.queries)
        with fn.loop(0, (self.breadth + self.lanes) * self.width, self.lanes) as n:
            (self.sums + n).store(fn.full(0, self.dtype, self.lanes))
        if self.variant.is_causal:
            count = xp.minimum(count, self.first + self.width + self.diagonal)
        peaks, totals = self._full(-np.inf), self._full(0)
        with fn.loop(0, count, _KEYS) as key:
            keys = xp.minimum(count - key, _KEYS)
            self._multiply(k, v, key, keys)
            before = [peak.get() for peak in peaks]
            self._adjust(key, keys, peaks, *mask)
            self._add_values(v, key, keys, self._exponentiate(keys, before, peaks, totals))
        self._finish(out, [xp.where(x.get() == 0, 0, 1 / x.get()) for x in totals])

    def _transpose(self, matrix: _Matrix, columns: Expr, result: Pointer) -> None:
        """Copy the rows of this task's queries. Those past the end repeat the last one."""
        fn, lanes = self.fn, self.lanes
        with fn.loop(0, self.width, lanes) as i, fn.loop(0, columns, lanes) as j:
            rows = (xp.minimum(self.first + i + n, self.length - 1) for n in range(lanes))
            mask = fn.first_lanes(xp.minimum(columns - j, lanes), lanes)
            square = [(matrix.row(n) + j).load(lanes, mask).astype(self.dtype) for n in rows]
            for n, vector in enumerate(transposed(square)):
                (result + ((j + n) * self.width + i)).store(vector)

    def _dot(self, depth: Expr, column: Callable[[Expr], Any], matrix: Pointer) -> list[list[Expr]]:
        fn = self.fn
        sums = Accumulator(fn.full(0, self.dtype, self.lanes), self.rows, self.vectors)
        with fn.loop(0, depth) as k:
            sums.dot(column(k), [x.load(self.lanes) for x in self._vectors(matrix, k)], self.dtype)
        return sums.get()

    def _multiply(self, k: _Matrix, v: _Matrix, key: Expr, keys: Expr) -> None:
        """Make a block's products, and fetch its values meanwhile."""
        fn, line = self.fn, 64 // self.dtype.itemsize
        with fn.loop(0, keys, self.rows) as i:
            picked = [key + xp.minimum(i + r, keys - 1) for r in range(self.rows)]
            for matrix, length, ahead in (v, self.breadth, 0), (k, self.depth, self.rows):
                with fn.loop(0, length, line) as j:
                    for n in picked:
                        (matrix.row(n + ahead) + j).prefetch()
            lines = list(map(k.row, picked))
            products = self._dot(self.depth, lambda n: (x[n] for x in lines), self.queries)
            for r, row in enumerate(products):
                for at, vector in zip(self._vectors(self.scores, i + r), row, strict=True):
                    at.store(vector)

    def _adjust(self, key: Expr, keys: Expr, peaks: Sequence[Variable], *mask: _Matrix) -> None:
        """Turn the products into scores, and raise the peaks to the highest."""
        fn, variant, lanes = self.fn, self.variant, self.lanes
        if variant.mask_has_rows:
            self._transpose(mask[0]._replace(start=mask[0].start + key), keys, self.masks)
        with fn.loop(0, keys) as i:
            places = self._vectors(self.scores, i), self._vectors(self.masks, i), peaks
            for n, (at, own_mask, peak) in enumerate(zip(*places, strict=True)):
                x = at.load(lanes) * self.scale
                if variant.has_cap:
                    x = xp.tanh(x / self.cap) * self.cap
                if variant.mask is not None:
                    y = own_mask.load(lanes) if variant.mask_has_rows else mask[0].start[key + i]
                    x = x + y if variant.mask == self.dtype else xp.where(y != 0, x, -np.inf)
                if variant.is_causal:
                    hidden = xp.clip(key + i - self.diagonal - self.first - n * lanes, 0, lanes)
                    x = xp.where(fn.first_lanes(hidden, lanes), -np.inf, x)
                at.store(x)
                peak.set(xp.where(x > peak.get(), x, peak.get()))  # a NaN shows in the weights

    def _exponentiate(
        self,
        keys: Expr,
        before: Sequence[Expr],
        peaks: Sequence[Variable],
        totals: Sequence[Variable],
    ) -> list[Expr]:
        """Turn the scores into weights. Gives the factors by which earlier weights have shrunk."""
        shifts = [xp.where(peak.get() == -np.inf, 0, peak.get()) for peak in peaks]
        factors = [xp.exp(old - shift) for old, shift in zip(before, shifts, strict=True)]
        parts = self._full(0)
        with self.fn.loop(0, keys) as i:
            for at, shift, part in zip(self._vectors(self.scores, i), shifts, parts, strict=True):
                at.store(weight := xp.exp(at.load(self.lanes) - shift))
                part.set(part.get() + weight)
        for total, factor, part in zip(totals, factors, parts, strict=True):
            total.set(total.get() * factor + part.get())
        return factors

    def _add_values(self, v: _Matrix, key: Expr, keys: Expr, factors: Sequence[Expr]) -> None:
        with self.fn.loop(0, self.breadth, self.rows) as j:
            starts = [v.row(key) + xp.minimum(j + r, self.breadth - 1) for r in range(self.rows)]

            def column(i: Expr) -> list[Expr]:
                offset = i * v.pitch
                return [start[offset] for start in starts]

            for r, row in enumerate(self._dot(keys, column, self.scores)):
                for at, factor, x in zip(
                    self._vectors(self.sums, j + r), factors, row, strict=True
                ):
                    at.store(at.load(self.lanes) * factor + x)

    def _finish(self, out: _Matrix, factors: Sequence[Expr]) -> None:
        fn, lanes = self.fn, self.lanes
        for n, factor in enumerate(factors):
            (self.scores + n * lanes).store(factor)
        live = xp.minimum(self.length - self.first, self.width)
        with fn.loop(0, live, lanes) as i, fn.loop(0, self.breadth, lanes) as j:
            factor = (self.scores + i).load(lanes)
            lines = (self.sums + ((j + n) * self.width + i) for n in range(lanes))
            mask = fn.first_lanes(xp.minimum(self.breadth - j, lanes), lanes)
            # A row past the end is written over the last one, before that is.
            for n, x in reversed(
                list(enumerate(transposed([y.load(lanes) * factor for y in lines])))
            ):
                (out.row(self.first + xp.minimum(i + n, live - 1)) + j).store(x, mask)


@for_good
def _compile(target: Target, variant: Variant, vectors: int) -> Any:
    return _Template(target, variant, vectors).compile()


def _tiling(target: Target, variant: Variant, heads: int, *sizes: int) -> tuple[int, ...]:
    """The kernel's address, and the launch's tasks, cost and scratch."""
    (length, count, depth, breadth), itemsize = sizes, variant.dtype.itemsize
    lanes = target.vector_bytes // itemsize
    blocks = ceildiv(length, _MOST_VECTORS * lanes)
    vectors = ceildiv(length, blocks * lanes)
    width = vectors * lanes
    tasks = heads * ceildiv(length, width)
    cost = tasks * width * (count + 16) * (depth + breadth + 32) * itemsize // 400
    scratch = (2 * _KEYS + depth + breadth + 2 * lanes) * width * itemsize
    return _compile(target, variant, vectors).address, tasks, cost, scratch


def launch(
    target: Target,
    diagonal: int | None,
    cap: float,
    query: Region,
    key: Region,
    value: Region,
    mask: Region | None,
    scale: Region | None,
    result: Region,
) -> Launch:
    """Each operand is [batch, rows, heads, elements], with adjacent elements. The mask has a row
    for each query and an element for each key, and a float one has the dtype of the others."""
    (batch, length, heads, depth), (_, count, shared, breadth) = (
        query.layout.shape,
        value.layout.shape,
    )
    dtype, has_rows = query.dtype.numpy, bool(mask and not surely_equal(mask.layout.strides[1], 0))
    options = scale is not None, bool(cap), diagonal is not None
    variant = Variant(dtype, mask.dtype.numpy if mask else None, has_rows, *options)
    sizes = length, count, depth, breadth
    address, tasks, cost, scratch = computed(_tiling, target, variant, batch * heads, *sizes)
    last = count if diagonal is None else computed(min, diagonal, count)
    arguments: list[int | Region] = [heads, heads // shared, *sizes, last, as_word(dtype.type(cap))]
    for region in filter(None, (query, key, value, result, mask)):
        arguments += [region, *region.layout.strides[:3]]
    return Launch(Chosen(address), [*arguments, *filter(None, [scale])], tasks, cost, scratch)
