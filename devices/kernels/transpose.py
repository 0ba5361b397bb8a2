"""A copy whose source and result are adjacent in memory along different axes.

Those axes make a matrix, which is transposed in registers, one small square at a time.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ..backend import Launch, Region
from ..layout import Layout, collapse, is_one
from ..symbolic import ceildiv, computed, hint_of, surely_equal
from ..target import Target
from ..tile import xp
from ..tile.builder import offset_of
from ..tile.expr import Expr
from .walks import SLACK, Walk, as_words, transposed

_SIDE, _BLOCK = 8, 128
_RANK = 3  # at least, so that few kernels serve all layouts

Axes = list[tuple[int, int, int]]  # sizes, with their strides in the source and in the result


class Variant(NamedTuple):
    itemsize: int
    rank: int
    #: The length of the axis that is adjacent in the source, and in the result, up to a square's.
    #: 0 is for a length that varies, and may be less than that.
    reads: int
    writes: int


def _take_adjacent(axes: Axes, side: int) -> Axes:
    """Remove the axes that make one gapless run on one side, short of the other side's last."""
    run: Axes = []
    length = 1
    while hint_of(length) < _BLOCK:
        following = (n for n, a in enumerate(axes) if surely_equal(a[side], length))
        if (found := next((n for n in following if not is_one(axes[n][3 - side])), None)) is None:
            break
        run.insert(0, axes.pop(found))
        length *= run[0][0]
    return run


def split(source: Layout, result: Layout) -> tuple[Axes, Axes, Axes] | None:
    """The other axes, those read together and those written together, if there are such."""
    every = zip(source.shape, source.strides, result.strides, strict=True)
    axes = [axis for axis in every if not is_one(axis[0])]
    if not all(axis[1] for axis in axes):
        return None
    written, read = _take_adjacent(axes, 2), _take_adjacent(axes, 1)
    axes.sort(key=lambda axis: -abs(hint_of(axis[2])))
    return (axes, read, written) if read and written else None


def _lines(first: Expr, count: int, length: Expr) -> list[Expr]:
    """Those of a square. Where their count varies, the last stands in for any that are missing."""
    if count:
        return [first + n for n in range(count)]
    return [xp.minimum(first + n, length - 1) for n in range(_SIDE)]


def _side(length: int) -> int:
    if type(length) is int:
        return min(length, _SIDE)
    return _SIDE if hint_of(length) >= _BLOCK and length >= _SIDE else 0


@functools.cache
def _compile(target: Target, variant: Variant) -> Any:
    fn, rank = target.new_kernel(), variant.rank
    dtype = np.dtype(f"{'f' if variant.itemsize >= 4 else 'u'}{variant.itemsize}")
    reads, writes = fn.next_words(2)
    source, result = (fn.next_pointer(dtype) for _ in range(2))
    sizes, *strides = (fn.next_words(rank) for _ in range(3))
    in_result, in_source = Walk(fn, rank), Walk(fn, rank)
    results = fn.pointer(fn.scratch)
    sources = results + (_BLOCK + _SIDE + SLACK)
    read_mask, write_mask = (
        fn.first_lanes(fn.constant(n) if n else length, _SIDE) if n < _SIDE else None
        for n, length in ((variant.reads, reads), (variant.writes, writes))
    )
    grid = [fn.ceildiv(reads, _BLOCK), fn.ceildiv(writes, _BLOCK)]
    with fn.loop(fn.begin, fn.end) as task:
        *batch, down, across = fn.unravel(task, sizes + grid)
        # A block or a square that would stick out is moved back over its neighbour.
        top = xp.maximum(xp.minimum(down * _BLOCK, reads - _SIDE), 0)
        left = xp.maximum(xp.minimum(across * _BLOCK, writes - _SIDE), 0)
        rows, columns = xp.minimum(reads - top, _BLOCK), xp.minimum(writes - left, _BLOCK)
        in_result.fill(results, top, rows)
        in_source.fill(sources, left, columns)
        start, end = (
            source + (offset_of(batch, strides[0]) + top),
            result + (offset_of(batch, strides[1]) + left),
        )
        with fn.loop(0, rows, _SIDE) as i, fn.loop(0, columns, _SIDE) as j:
            i = xp.maximum(xp.minimum(i, rows - _SIDE), 0)
            j = xp.maximum(xp.minimum(j, columns - _SIDE), 0)
            lines = (start + (sources[n] + i) for n in _lines(j, variant.writes, columns))
            square = [line.load(_SIDE, read_mask) for line in lines]
            square += square[-1:] * (_SIDE - len(square))
            stores = list(zip(_lines(i, variant.reads, rows), transposed(square), strict=False))
            for n, vector in stores if variant.reads else stores[::-1]:  # the right one comes last
                (end + (results[n] + j)).store(vector, write_mask)
    return fn.compile()


def launch(target: Target, source: Region, result: Region) -> Launch:
    found = split(source.layout, result.layout)
    assert found
    batch, read, written = found
    reads, writes = (math.prod(axis[0] for axis in axes) for axes in (read, written))
    rank = max(_RANK, *map(len, found))
    batch = [(1, 0, 0)] * (rank - len(batch)) + batch
    arguments: list[int | Region] = [reads, writes, source, result]
    arguments += [axis[n] for n in range(3) for axis in batch]
    arguments += as_words(collapse((size, stride) for size, _, stride in read), rank)
    arguments += as_words(collapse((size, stride) for size, stride, _ in written), rank)
    kernel = _compile(target, Variant(source.dtype.itemsize, rank, _side(reads), _side(writes)))
    count = math.prod(axis[0] for axis in batch)
    tasks = count * ceildiv(reads, _BLOCK) * ceildiv(writes, _BLOCK)
    cost = count * computed(max, reads, _SIDE) * computed(max, writes, _SIDE) * 3 // 10
    return Launch(kernel, arguments, tasks, cost, 16 * (_BLOCK + _SIDE + SLACK))
