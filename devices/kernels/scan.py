"""Running totals along the middle one of three dense axes."""

import functools
from typing import Any

import numpy as np

from ..backend import Launch, Region
from ..symbolic import ceildiv, hint_of
from ..target import Target
from ..tile import xp
from ..tile.builder import TaskKernel
from ..tile.expr import Expr
from ..tile.nest import identity

_BAND = 512  # columns whose running totals one task keeps
_ABREAST = 4  # lines that one task takes together, since each step waits for the last


def _start(fn: TaskKernel, combine: str, dtype: np.dtype) -> Expr:
    """Sums of floats are kept in float64."""
    wide = np.dtype(np.float64) if dtype.kind == "f" and combine == "add" else dtype
    return fn.constant(identity(combine, wide), wide)


@functools.cache
def _by_bands(target: Target, combine: str, dtype: np.dtype) -> Any:
    """Vectors run across the columns."""
    fn, lanes = target.new_kernel(), target.lanes
    length, columns = fn.next_words(2)
    source, result = (fn.next_pointer(dtype) for _ in range(2))
    start = _start(fn, combine, dtype)
    totals = fn.pointer(fn.scratch, start.dtype)
    with fn.loop(fn.begin, fn.end) as task:
        outer, left = fn.divmod(task, fn.ceildiv(columns, _BAND))
        first = outer * length * columns + left * _BAND
        count = xp.minimum(columns - left * _BAND, _BAND)
        with fn.loop(0, count, lanes) as column:
            (totals + column).store(fn.splat(start, lanes))
        with fn.loop(0, length) as row:
            at = first + row * columns
            for column, mask in fn.vectors(count, lanes):
                value = (source + (at + column)).load(lanes, mask).astype(start.dtype)
                value = getattr(xp, combine)((totals + column).load(lanes), value)
                (totals + column).store(value)
                (result + (at + column)).store(value.astype(dtype), mask)
    return fn.compile()


@functools.cache
def _by_lines(target: Target, combine: str, dtype: np.dtype, abreast: int) -> Any:
    """For too few columns to fill a vector. The last line stands in for any that a task lacks."""
    fn = target.new_kernel()
    length, columns, count = fn.next_words(3)
    source, result = (fn.next_pointer(dtype) for _ in range(2))
    start = _start(fn, combine, dtype)
    with fn.loop(fn.begin, fn.end) as task:
        lines = [xp.minimum(task * abreast + n, count - 1) for n in range(abreast)]
        places = [fn.divmod(line, columns) for line in lines]
        firsts = [outer * length * columns + column for outer, column in places]
        totals = [fn.variable(start) for _ in lines]
        with fn.loop(0, length * columns, columns) as step:
            values = [source[first + step].astype(start.dtype) for first in firsts]
            for first, total, value in zip(firsts, totals, values, strict=True):
                total.set(getattr(xp, combine)(total.get(), value))
                result[first + step] = total.get().astype(dtype)
    return fn.compile()


def launch(target: Target, combine: str, source: Region, result: Region) -> Launch:
    (outer, length, columns), dtype = source.layout.shape, source.dtype.numpy
    lines = outer * columns
    if hint_of(columns) >= 4:
        kernel, tasks = _by_bands(target, combine, dtype), outer * ceildiv(columns, _BAND)
        cost = ceildiv(lines * length, 3)
        return Launch(kernel, [length, columns, source, result], tasks, cost, 8 * _BAND)
    abreast = _ABREAST if lines >= _ABREAST else 1
    kernel, tasks = _by_lines(target, combine, dtype, abreast), ceildiv(lines, abreast)
    return Launch(kernel, [length, columns, lines, source, result], tasks, lines * length)
