"""Running totals along the middle one of three dense axes."""

import functools
from typing import Any

import numpy as np

from ..backend import Launch, Region
from ..symbolic import ceildiv, hint_of
from ..target import Target
from ..tile import xp
from ..tile.nest import identity

_BAND = 512  # columns whose running totals one task keeps


@functools.cache
def _compile(target: Target, combine: str, dtype: np.dtype, is_narrow: bool) -> Any:
    fn, lanes = target.new_kernel(), target.lanes
    wide = np.dtype(np.float64) if dtype.kind == "f" and combine == "add" else dtype
    length, columns, band = fn.next_words(3)
    source, result = (fn.next_pointer(dtype) for _ in range(2))
    start, totals = fn.constant(identity(combine, wide), wide), fn.pointer(fn.scratch, wide)
    with fn.loop(fn.begin, fn.end) as task:
        outer, left = fn.divmod(task, fn.ceildiv(columns, band))
        first = outer * length * columns + left * band
        count, total = xp.minimum(columns - left * band, band), fn.variable(start)
        if not is_narrow:
            with fn.loop(0, count, lanes) as column:
                (totals + column).store(fn.splat(start, lanes))
        with fn.loop(0, length) as row:
            at = first + row * columns
            if is_narrow:
                total.set(getattr(xp, combine)(total.get(), source[at].astype(wide)))
                result[at] = total.get().astype(dtype)
            for column, mask in () if is_narrow else fn.vectors(count, lanes):
                value = (source + (at + column)).load(lanes, mask).astype(wide)
                value = getattr(xp, combine)((totals + column).load(lanes), value)
                (totals + column).store(value)
                (result + (at + column)).store(value.astype(dtype), mask)
    return fn.compile()


def launch(target: Target, combine: str, source: Region, result: Region) -> Launch:
    outer, length, columns = source.layout.shape
    band = 1 if hint_of(columns) < 4 else _BAND
    kernel = _compile(target, combine, source.dtype.numpy, band == 1)
    cost = ceildiv(outer * length * columns, 1 if band == 1 else 3)
    arguments: list[int | Region] = [length, columns, band, source, result]
    return Launch(kernel, arguments, outer * ceildiv(columns, band), cost, 8 * _BAND)
