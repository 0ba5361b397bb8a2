"""Reductions as loops, in stages across rows or down blocks of rows; and running totals.

sum(x, 0), of [4096, 8]      down 256 rows at a time to [16, 8] | down those to [8]
"""

import itertools
import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from paddle.devices import DType, dtypes
from paddle.devices.backend import Backend, Region
from paddle.devices.layout import Layout, collapse, is_one
from paddle.devices.symbolic import ceildiv, computed, estimate, surely_equal
from paddle.devices.tile import xp
from paddle.devices.tile.expr import Expr
from paddle.ops import Spec

from ...graph.nodes import Var
from ..steps import ROW_LIMIT, TILE, Access, Loop, Reduction, copy_loop, has_whole_rows, same
from .table import LOWERINGS, Lowering

#: The most rows that the last stage of a plan for several sizes adds up one by one.
_LAST_BLOCK = 2048
_KEYS = {dtypes.float32: dtypes.int32, dtypes.float64: dtypes.int64}


def _buffer(size: int, dtype: DType) -> Access:
    return Access(Var(Spec((size,), dtype)), dtype, collapse([(size, 1)]))


def _in_memory_order(
    layout: Layout, axes: tuple[int, ...]
) -> tuple[Layout, list[tuple[int, bool]]]:
    """The layout to walk, with each axis's size and whether it is reduced.

    Reduced axes may move, to follow memory, as long as the others stay in the result's order.
    """
    long = [n for n, size in enumerate(layout.shape) if size > 1]
    order = sorted(long, key=lambda n: -abs(layout.strides[n]))
    kept = [n for n in order if n not in axes]
    order = order if kept == sorted(kept) and all(layout.strides[n] for n in long) else long
    return layout.transpose(tuple(order)), [(layout.shape[n], n in axes) for n in order]


def _trailing(dims: list[tuple[int, bool]]) -> list[int]:
    """Remove the last axes, as many as are all reduced or all kept, and give their sizes."""
    sizes, reduced = [], dims[-1][1]
    while dims and dims[-1][1] == reduced:
        sizes.append(dims.pop()[0])
    return sizes


def _across(dims: list[tuple[int, bool]]) -> dict[str, int]:
    """Reduce the last axes. Long ones go in stages, starting with rows that others may share."""
    products = list(itertools.accumulate(_trailing(dims), operator.mul))
    total = columns = tile = products[-1]
    if total > ROW_LIMIT:
        columns = next((n for n in products if 64 <= n <= ROW_LIMIT), total)
        tile = columns if columns <= ROW_LIMIT else TILE
    dims.append((total // columns * ceildiv(columns, tile), True))
    return {"columns": columns, "tile": tile}


def _block(backend: Backend, segment: int, size: int, is_alone: bool) -> int:
    return ceildiv(segment, ceildiv(segment, backend.block_rows(segment, size, is_alone)))


def _down(
    dims: list[tuple[int, bool]], size: int, backend: Backend, is_alone: bool
) -> dict[str, int]:
    """Reduce the axes before the last ones, in blocks that threads can share."""
    columns, segment = math.prod(_trailing(dims)), math.prod(_trailing(dims))
    block = computed(_block, backend, segment, size, is_alone)
    if estimate(block - segment) == 0 and segment <= _LAST_BLOCK:
        block = segment
    blocks = 1 if surely_equal(block, segment) else ceildiv(segment, block)
    dims += [(blocks, True), (columns, False)]
    return {"columns": columns, "block": block, "segment": segment}


def _flipped(bits: Expr) -> Expr:
    """Turns the bits of floats into integers that have their order, and back."""
    return bits ^ ((bits >> (8 * bits.dtype.itemsize - 1)) & np.iinfo(bits.dtype).max)


def _to_key(dtype: np.dtype, combine: str, x: Expr) -> Expr:
    """NaN gets the key that beats all others, which are also bits of a NaN."""
    x, keys = x.astype(dtype), np.iinfo(f"i{dtype.itemsize}")
    key = _flipped(x.view(keys.dtype))
    return xp.where(xp.isnan(x), keys.max if combine == "maximum" else keys.min, key)


def _from_key(dtype: np.dtype, key: Expr) -> Expr:
    return _flipped(key).view(dtype)


def _loops(
    region: Region,
    axes: tuple[int, ...],
    combine: str,
    dtype: DType,
    target: Access,
    backend: Backend,
) -> list[Loop]:
    layout, dims = _in_memory_order(region.layout, axes)
    source, size = Access.of(region._replace(layout=layout)), math.prod(layout.shape)
    loops: list[Loop] = []
    enter: Callable[[Expr], Expr] = same
    leave: Callable[[Expr], Expr] = same
    # Along a row each step waits for the last, and that of integers, which have no NaN, is short.
    if combine in ("maximum", "minimum") and dtype in _KEYS and dims and dims[-1][1]:
        enter, leave = partial(_to_key, dtype.numpy, combine), partial(_from_key, dtype.numpy)
        dtype = _KEYS[dtype]
    while any(reduced for _, reduced in dims):
        sizes = _across(dims) if dims[-1][1] else _down(dims, size, backend, bool(loops))
        reduction = Reduction(combine, dtype.numpy, **sizes)
        if not has_whole_rows(source.breaks(), reduction.columns):
            loops.append(copy_loop(size, source, source := _buffer(size, source.dtype)))
        dims = [dim for dim in dims if not is_one(dim[0])]
        left = math.prod(length for length, _ in dims)
        is_last = not any(reduced for _, reduced in dims) and dtype is target.dtype
        result = target if is_last else _buffer(left, dtype)
        loops.append(Loop(size, [source], result, enter, reduction, not reduction.completes_rows))
        source, size, enter = result, left, same
    return loops if source is target else [*loops, Loop(size, [source], target, leave)]


@LOWERINGS.register(lambda op: op.is_built_in and op.reduces)
def _reduce(lowering: Lowering, node: Any, result: Region, x: Region) -> bool:
    call, target = node.call, Access.of(result)
    how = call.attrs["axis"], call.op.reduces, call.handed[0]
    lowering.steps += _loops(x, *how, target, lowering.backend)
    return True


@LOWERINGS.register(lambda op: op.is_built_in and op.accumulates)
def _scan(lowering: Lowering, node: Any, result: Region, x: Region) -> bool:
    if not (template := lowering.backend.scan(node.call.op.accumulates)):
        return False
    shape, axis, dtype = x.layout.shape or (1,), node.call.attrs["axis"], result.dtype.widened
    layout = Layout.dense((math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])))
    x = lowering.dense(x, dtype)
    source = x._replace(layout=layout._replace(offset=x.layout.offset))
    lowering.launch(template, [source], result._replace(layout=layout), dtype)
    return True
