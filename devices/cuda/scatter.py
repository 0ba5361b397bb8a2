"""`scatter` with a result that does not depend on the order in which threads run.

CuPy lets any of several writes to one element win, and adds floats with atomics. Here the last
write wins, and floats are added as fixed-point integers, whose sum is the same in any order.
"""

import math
from typing import Any

from ..device import Array
from ..portable import require_indices


def _totals(xp: Any, values: Array, slots: Array) -> Array:
    """For each row of `values`, the sum of all the rows that have its slot."""

    def combined(ufunc: Any, rows: Array) -> Array:
        result = xp.zeros_like(rows)
        ufunc.at(result, slots, rows)
        return result[slots]

    if values.dtype.kind == "c":
        return _totals(xp, values.real, slots) + 1j * _totals(xp, values.imag, slots)
    if values.dtype.kind != "f":
        return combined(xp.add, values.astype(xp.int64))
    is_finite = xp.isfinite(values)
    finite = xp.where(is_finite, values, 0)
    # The unit leaves room for every row to be as large as the largest term of its element.
    _, exponent = xp.frexp(combined(xp.maximum, xp.abs(finite)))
    shift = 62 - len(values).bit_length() - exponent
    units = xp.rint(xp.ldexp(finite.astype(xp.float64), shift)).astype(xp.int64)
    total = xp.ldexp(combined(xp.add, units).astype(xp.float64), -shift)
    return total + combined(xp.add, xp.where(is_finite, 0, values))


def scatter(xp: Any, x: Array, value: Array, *indices: Array, accumulate: bool) -> Array:
    require_indices(xp, "scatter", x, indices)
    leading, width = x.shape[: len(indices)], math.prod(x.shape[len(indices) :])
    flat: Any = 0
    for index, size in zip(indices, leading, strict=True):
        flat = flat * size + index.astype(xp.int64) % max(size, 1)
    out = x.copy()
    if not (flat.size and x.size):
        return out
    values = xp.broadcast_to(value, flat.shape + x.shape[len(indices) :]).reshape(flat.size, width)
    rows, flat = out.reshape(-1, width), flat.reshape(-1)
    last = xp.zeros(len(rows), xp.int64)
    xp.maximum.at(last, flat, xp.arange(flat.size))
    slots = last[flat]  # so every write to one row carries the same values
    new = rows[flat] + _totals(xp, values, slots) if accumulate else values[slots]
    rows[flat] = new.astype(x.dtype, copy=False)
    return out
