"""Writes or adds the rows of a dense matrix at given rows of another, in order."""

import functools
from typing import Any

import numpy as np

from ..backend import Launch, Region
from ..layout import is_one
from ..symbolic import ceildiv, hint_of
from ..target import Target


@functools.cache
def _compile(target: Target, adds: bool, dtype: np.dtype, is_narrow: bool) -> Any:
    fn = target.new_kernel()
    count, columns, share = fn.next_words(3)
    rows = fn.pointer(fn.next_address())
    values, result = (fn.next_pointer(dtype) for _ in range(2))
    with fn.loop(0, count) as n:
        row = rows[n]
        with fn.when((row >= fn.begin * share) & (row < fn.end * share)):
            lanes = 1 if is_narrow else target.lanes
            for column, mask in (
                [(fn.constant(0), None)] if is_narrow else fn.vectors(columns, lanes)
            ):
                value = (values + (n * columns + column)).load(lanes, mask)
                at = result + (row * columns + column)
                at.store(value + at.load(lanes, mask) if adds else value, mask)
    return fn.compile()


def launch(target: Target, adds: bool, rows: Region, values: Region, result: Region) -> Launch:
    """Each task goes through all the rows, and takes those for its own part of the result."""
    (count, columns), height = values.layout.shape, result.layout.shape[0]
    share = ceildiv(height, target.threads if hint_of(columns) >= 16 else 1)
    kernel = _compile(target, adds, result.dtype.numpy, is_one(columns))
    arguments: list[int | Region] = [count, columns, share, rows, values, result]
    return Launch(kernel, arguments, ceildiv(height, share), count * (2 + columns // 5))
