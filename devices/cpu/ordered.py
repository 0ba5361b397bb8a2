"""Kernels in which the order of the work matters: running totals, and writes at given rows."""

import functools

import numpy as np

from ..backend import Launch, Region
from ..layout import is_one
from ..symbolic import ceildiv, hint_of
from ..tile import xp
from ..tile.nest import identity
from . import jit
from .convention import KernelFunction
from .threads import thread_count

_BAND = 512  # columns whose running totals one task keeps


@functools.cache
def _accumulator(combine: str, dtype: np.dtype, is_narrow: bool) -> jit.Kernel:
    fn, lanes = KernelFunction(), jit.LANES
    wide = np.dtype(np.float64) if dtype.kind == "f" and combine == "add" else dtype
    length, columns, band = fn.next_words(3)
    source, target = (fn.pointer(fn.next_address(), dtype) for _ in range(2))
    start, totals = fn.constant(identity(combine, wide), wide), fn.pointer(fn.scratch, wide)
    with fn.loop(fn.begin, fn.end) as task:
        outer, left = fn.divmod(task, fn.ceil_div(columns, band))
        first = outer * length * columns + left * band
        count, total = xp.minimum(columns - left * band, band), fn.variable(start)
        if not is_narrow:
            with fn.loop(0, count, lanes) as column:
                (totals + column).store(fn.splat(start, lanes))
        with fn.loop(0, length) as row:
            at = first + row * columns
            if is_narrow:
                total.set(getattr(xp, combine)(total.get(), source[at].astype(wide)))
                target[at] = total.get().astype(dtype)
            for column, mask in () if is_narrow else fn.vectors(count, lanes):
                value = (source + (at + column)).load(lanes, mask).astype(wide)
                value = getattr(xp, combine)((totals + column).load(lanes), value)
                (totals + column).store(value)
                (target + (at + column)).store(value.astype(dtype), mask)
    return jit.Kernel(fn.source())


def accumulate(combine: str, source: Region, target: Region) -> Launch:
    """Running totals along the middle one of three dense axes."""
    outer, length, columns = source.layout.shape
    band = 1 if hint_of(columns) < 4 else _BAND
    kernel = _accumulator(combine, source.dtype.numpy, band == 1)
    cost = ceildiv(outer * length * columns, 1 if band == 1 else 3)
    arguments: list[int | Region] = [length, columns, band, source, target]
    return Launch(kernel, arguments, outer * ceildiv(columns, band), cost, 8 * _BAND)


@functools.cache
def _scatterer(adds: bool, dtype: np.dtype, is_narrow: bool) -> jit.Kernel:
    fn = KernelFunction()
    count, columns, share = fn.next_words(3)
    rows = fn.pointer(fn.next_address())
    values, target = (fn.pointer(fn.next_address(), dtype) for _ in range(2))
    with fn.loop(0, count) as n:
        row = rows[n]
        with fn.when((row >= fn.begin * share) & (row < fn.end * share)):
            lanes = 1 if is_narrow else jit.LANES
            for column, mask in (
                [(fn.constant(0), None)] if is_narrow else fn.vectors(columns, lanes)
            ):
                value = (values + (n * columns + column)).load(lanes, mask)
                at = target + (row * columns + column)
                at.store(value + at.load(lanes, mask) if adds else value, mask)
    return jit.Kernel(fn.source())


def scatter(adds: bool, rows: Region, values: Region, target: Region) -> Launch:
    """Write or add the rows of a dense matrix at these rows of another.

    Each task goes through all of them in order, and takes those for its own part of the target.
    """
    (count, columns), height = values.layout.shape, target.layout.shape[0]
    share = ceildiv(height, thread_count() if hint_of(columns) >= 16 else 1)
    kernel = _scatterer(adds, target.dtype.numpy, is_one(columns))
    arguments: list[int | Region] = [count, columns, share, rows, values, target]
    return Launch(kernel, arguments, ceildiv(height, share), count * (2 + columns // 5))
