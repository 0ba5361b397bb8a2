"""Ops that lay values out along a line or a diagonal, or move them round."""

import itertools
import math
from typing import Any

import numpy as np

from ...devices import Array, DType, dtypes
from ...devices.errors import invalid_argument
from ...devices.symbolic import ceildiv
from ..core import sizes
from ..core.axes import along, as_axes, as_axis, as_integers, as_shape
from ..core.samples import Input, Sample
from ..core.sizes import Shape
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.arithmetic import pow
from ..math.conversion import cast, convert, copy
from ..math.logic import where
from .creation import full, iota, normalize_creation
from .indexing import INDEX, checked, gather, positions
from .movement import (
    WHOLE,
    broadcast_to,
    concat,
    concat_indices,
    expand,
    flat,
    reshape,
    slice,
    stack,
)
from .strided import diagonal, set_diagonal


def _steps(count: int) -> int:
    return max(count - 1, 1)


@composite(
    creates=True,
    normalize=normalize_creation,
    samples=[Sample(-1, 2.5, shape=(count,), dtype="float32") for count in (19, 1, 0)],
    reference=lambda start, stop, shape, dtype: np.linspace(start, stop, *shape),
)
def linspace(start: Operand, stop: Operand, *, shape: Shape, dtype: DType) -> Operand:
    wide = dtypes.complex128 if dtype.kind == "c" else dtypes.float64
    first, last = convert(start, wide), convert(stop, wide)
    counts, steps = iota(shape), sizes.apply(_steps, shape[0])
    values = cast(first + counts * (last - first) / steps, dtype)
    return where(counts == steps, cast(stop, dtype), values)


@composite(
    creates=True,
    normalize=normalize_creation,
    samples=[Sample(-1, 2.5, 2, shape=(count,), dtype="float32") for count in (19, 1, 0)],
    reference=lambda start, stop, base, shape, dtype: base ** np.linspace(start, stop, *shape),
)
def logspace(
    start: Operand, stop: Operand, base: Operand, *, shape: Shape, dtype: DType
) -> Operand:
    powers = pow(cast(base, dtypes.float64), linspace(start, stop, shape, dtypes.float64))
    # A whole power that came out a rounding error short must not be cut down to the one below.
    return cast(powers if dtype.is_inexact else powers * (1 + 2**-50), dtype)


@composite(
    dtypes=dtypes.ALL,
    samples=[
        *(Sample(shape, offset=n) for shape in ((3,), (3, 4)) for n in (0, 2, -4)),
        Sample((0,)),
    ],
    reference=lambda x, offset=0: np.diag(x, offset),
)
def diag(x: Operand, *, offset: int = 0, padding: float = 0) -> Operand:
    if x.ndim not in (1, 2):
        raise invalid_argument(f"got shape {list(x.dims)}, expected one axis or two")
    if x.ndim == 2:
        return copy(diagonal(x, offset))
    side = x.dims[0] + sizes.apply(abs, offset)
    return set_diagonal(full(padding, (side, side), x.dtype), x, offset)


@composite(
    dtypes=dtypes.ALL,
    normalize=lambda x, *, axes: {"axes": as_axes(axes, x.ndim)},
    amp="neutral",
    samples=[Sample((3, 2, 19), axes=(0, -1)), Sample((0, 2), axes=(1,))],
    reference=lambda x, axes: np.flip(x, axes),
)
def mirror(x: Operand, *, axes: Any) -> Operand:
    """A copy in reverse order along the axes. As one op, every plan knows its steps to be -1."""
    index = tuple((None, None, -1) if n in axes else WHOLE for n in range(x.ndim))
    return copy(reshape(slice(x, index), x.dims))


def _normalize_roll(x: Spec, *, shifts: Any, axis: Any) -> dict[str, Any]:
    shifts = as_integers(shifts)
    axes = axis if isinstance(axis, tuple) else (axis,)
    if len(shifts) != len(axes):
        raise invalid_argument(
            f"got shifts {list(shifts)} and axis {axis}, expected a shift per axis"
        )
    return {
        "shifts": shifts,
        "axis": axis if axis is None else tuple(as_axis(n, x.ndim) for n in axes),
    }


def _cut(size: int, shift: int) -> int:
    return -shift % max(size, 1)


@composite(
    dtypes=dtypes.ALL,
    normalize=_normalize_roll,
    gradient=lambda g, out, x, *, shifts, axis: roll(g, tuple(-n for n in shifts), axis),
    samples=[
        Sample((3, 4), shifts=(1, -6), axis=(0, -1)),
        *(Sample(shape, shifts=5) for shape in ((3, 4), (), (0, 2))),
    ],
    reference=lambda x, shifts, axis=None: np.roll(x, shifts, axis),
)
def roll(x: Operand, *, shifts: Any, axis: Any = None) -> Operand:
    out = flat(x) if axis is None or not x.ndim else copy(x)
    for shift, n in zip(shifts, (0,) if axis is None else axis, strict=True):
        cut = sizes.apply(_cut, out.dims[n], shift)
        spans = (cut, None, None), (None, cut, None)
        out = concat(*(slice(out, along(n, out.ndim, span)) for span in spans), axis=n)
    return reshape(out, x.dims)


@composite(
    dtypes=dtypes.ALL,
    normalize=lambda x, *, repeats, axis: {
        "repeats": as_shape((repeats,))[0],
        "axis": as_axis(axis, x.ndim),
    },
    samples=[Sample((2, 3, 4), repeats=3, axis=-2), Sample((2,), repeats=0, axis=0)],
    reference=lambda x, repeats, axis: np.repeat(x, repeats, axis),
)
def repeat_interleave(x: Operand, *, repeats: int, axis: int) -> Operand:
    before, size, after = x.dims[:axis], x.dims[axis], x.dims[axis + 1 :]
    spread = expand(reshape(x, (*before, size, 1, *after)), (*before, size, repeats, *after))
    return reshape(spread, (*before, size * repeats, *after))


def _block_diag_reference(*blocks: np.ndarray) -> np.ndarray:
    rows = [[x if x is y else np.zeros((len(x), y.shape[1]), int) for y in blocks] for x in blocks]
    return np.block(rows)


def _block_diag_gradient(g: Operand, out: Operand, *blocks: Operand) -> list[Operand]:
    rows, columns = (concat_indices([x.dims for x in blocks], axis) for axis in (0, 1))
    return [slice(g, (row[0], column[1])) for row, column in zip(rows, columns, strict=True)]


@composite(
    dtypes=dtypes.ALL,
    gradient=_block_diag_gradient,
    samples=[Sample((2, 3), (0, 2), (1, 1)), Sample((2, 1))],
    reference=_block_diag_reference,
)
def block_diag(*blocks: Operand) -> Operand:
    bands, left, right = [], 0, sum(block.dims[1] for block in blocks)
    for block in blocks:
        (rows, columns), zero = block.dims, cast(0, block.dtype)
        right -= columns
        margins = [broadcast_to(zero, (rows, width)) for width in (left, right)]
        bands.append(concat(margins[0], block, margins[1], axis=1))
        left += columns
    return concat(*bands)


@composite(
    dtypes=dtypes.NUMBER,
    widens=True,
    normalize=lambda x, *, columns, increasing: {"columns": as_shape((columns,))[0]},
    rule=lambda x, *, columns, increasing: x.like((*x.shape, columns)),
    samples=[
        Sample((3,), columns=6),
        Sample((2,), columns=2, increasing=True),
        Sample((2,), columns=0),
    ],
    reference=lambda x, columns, increasing=False: np.vander(x, columns, increasing),
)
def vander(x: Operand, *, columns: int, increasing: bool = False) -> Operand:
    """Products instead of powers keep integers exact, and every gradient right at 0."""
    factor = reshape(x, (*x.dims, 1))
    powers = full(1, factor.dims, x.dtype)[:, :columns]
    while (have := powers.dims[1]) < columns:
        powers = concat(powers, powers[:, : columns - have] * factor, axis=1)
        factor = factor * factor
    return copy(powers if increasing else powers[:, ::-1])


@composite(
    dtypes=dtypes.ALL,
    operand_dtypes={"index": INDEX},
    samples=[Sample(positions((4,), 2, 0), (4, 3), (4, 3))],
    reference=lambda index, *xs: np.choose(index[:, None], xs),
)
def multiplex(index: Operand, *xs: Operand) -> Operand:
    return gather(stack(*xs), checked(index, len(xs)), iota(index.dims))


@composite(
    operand_dtypes={"index": INDEX},
    samples=[Sample(Input((7, 1), 0, 9, "int32"), total=10, shards=3, shard=1, ignored=-1)],
    reference=lambda index, **_: np.where((index >= 4) & (index < 8), index - 4, -1),
)
def shard_index(index: Operand, *, total: int, shards: int, shard: int, ignored: int) -> Operand:
    if not 0 <= shard < shards:
        raise invalid_argument(f"got shard {shard} of {shards}, expected 0 to {shards - 1}")
    size, index = ceildiv(total, shards), checked(index, total)
    return where(index // size == shard, index % size, ignored)


def _combination_count(size: int, count: int, repeats: bool) -> int:
    return math.comb(size + (count - 1) * repeats, count)


def _combinations_reference(size: int, count: int, repeats: bool) -> np.ndarray:
    choose = itertools.combinations_with_replacement if repeats else itertools.combinations
    return np.array(list(choose(range(size), count))).reshape(-1, count)


@primitive(
    creates=True,
    rule=lambda *, size, count, repeats: Spec(
        (sizes.apply(_combination_count, size, count, repeats), count), dtypes.int64
    ),
    samples=[Sample(size=n, count=3, repeats=r) for n, r in ((5, False), (2, True), (2, False))],
    reference=_combinations_reference,
)
def combination_positions(xp: Any, *, size: int, count: int, repeats: bool) -> Array:
    """Each rising sequence of `count` positions below `size`, built a column at a time."""
    gap = int(not repeats)
    rows, lowest = np.zeros((1, 0), np.int64), np.zeros(1, np.int64)
    for column in range(count):
        choices = np.maximum(size - gap * (count - 1 - column) - lowest, 0)
        starts = np.repeat(lowest - choices.cumsum() + choices, choices)
        chosen = starts + np.arange(len(starts))
        rows, lowest = np.column_stack([np.repeat(rows, choices, 0), chosen]), chosen + gap
    return xp.asarray(rows)
