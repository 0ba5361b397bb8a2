"""Ops that move, pick and search for elements, written in gathers, scatters and sorts."""

import functools
import math
from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices import DType
from paddle.devices.dtypes import bool_, float32, int64
from paddle.devices.layout import Layout
from paddle.ops import Spec
from paddle.ops.core.sizes import Shape
from paddle.ops.core.table import Operand
from paddle.ops.nn.attention import _attend, attention

from .exporter import Unsupported
from .table import composes


def _flat(x: Operand) -> Operand:
    return ops.reshape(x, (math.prod(x.dims),))


def _written(x: Operand, positions: Operand, value: Operand) -> Operand:
    """Return `x` with values at positions that count its elements in order."""
    values = ops.broadcast_to(ops.convert(value, x.dtype), positions.dims)
    return ops.reshape(ops.scatter(_flat(x), _flat(values), _flat(positions)), x.dims)


@composes(ops.set_slice)
def _set_slice(x: Operand, value: Operand, *, index: tuple[Any, ...]) -> Operand:
    return _written(x, ops.slice(ops.iota(x.dims), index), value)


@composes(ops.assemble)
def _assemble(*parts: Operand, shape: Shape, indices: Any) -> Operand:
    whole = ops.full(0, shape, parts[0].dtype)
    for part, index in zip(parts, indices, strict=True):
        whole = ops.set_slice(whole, part, index)
    return whole


def _diagonal_layout(layout: Layout, *, offset: int, axis1: int, axis2: int) -> Layout:
    """The op's own layout asks whether the diagonal is empty, which may be unknown here."""
    assert ops.diagonal.rule
    shape = ops.diagonal.rule(
        Spec(layout.shape, int64), offset=offset, axis1=axis1, axis2=axis2
    ).shape
    down, across = layout.strides[axis1], layout.strides[axis2]
    others = (x for n, x in enumerate(layout.strides) if n not in (axis1, axis2))
    return Layout(shape, (*others, down + across), offset * (across if offset > 0 else -down))


def _view_positions(view: ops.Op, shape: Shape, attrs: dict[str, Any]) -> Operand:
    assert view.view
    layout = _diagonal_layout if view is ops.diagonal else view.view
    sizes, strides, offset = layout(Layout.dense(shape), **attrs)
    positions = ops.cast(offset, int64)
    for size, stride in zip(sizes, strides, strict=True):
        positions = positions[..., None] + ops.iota((size,)) * stride
    return positions


def _strided(view: ops.Op, x: Operand, **attrs: Any) -> Operand:
    return ops.gather(_flat(x), _view_positions(view, x.dims, attrs))


for _view in ops.diagonal, ops.windows, ops.sliding_windows, ops.as_strided:
    composes(_view)(functools.partial(_strided, _view))


@composes(ops.set_diagonal)
def _set_diagonal(x: Operand, value: Operand, **attrs: Any) -> Operand:
    return _written(x, _view_positions(ops.diagonal, x.dims, attrs), value)


#: For each way to pad, the element that a position, inside an axis or outside it, shows.
_SOURCES: dict[str, Callable[[Operand, Any], Operand]] = {
    "circular": lambda at, size: at % size,
    "replicate": lambda at, size: ops.minimum(ops.maximum(at, 0), size - 1),
    "reflect": lambda at, size: (size - 1) - ops.abs(ops.abs(at) - (size - 1)),
    "constant": lambda at, size: ops.where((at >= 0) & (at < size), at, size),
}


@composes(ops.pad)
def _pad(x: Operand, value: Operand, *, widths: Any, mode: str) -> Operand:
    """A constant is put after each axis, and gathered from there."""
    for axis, (size, (before, after)) in enumerate(zip(x.dims, widths, strict=True)):
        if (before, after) != (0, 0):
            if mode == "constant":
                edge = ops.full(value, (*x.dims[:axis], 1, *x.dims[axis + 1 :]), x.dtype)
                x = ops.concat(x, edge, axis=axis)
            at = ops.iota((before + size + after,)) - before
            x = ops.gather(x, _SOURCES[mode](at, size), axis=axis)
    return x


@composes(ops.position_of_rank)
def _position_of_rank(x: Operand, rank: Operand) -> Operand:
    if not x.ndim:
        return ops.full(0, rank.dims, int64)
    return ops.take_along_axis(ops.argsort(x), rank, x.ndim - 1)


@composes(ops.isin)
def _isin(x: Operand, members: Operand) -> Operand:
    return ops.sum(ops.cast(x[..., None] == _flat(members), int64), x.ndim) > 0


@composes(ops.unique)
def _unique(x: Operand, *, consecutive: bool, details: bool) -> Any:
    size, width = x.dims[0], math.prod(x.dims[1:])
    if not consecutive and width != 1:
        raise Unsupported("the slices of a tensor cannot be sorted")
    order = ops.iota((size,)) if consecutive else ops.argsort(ops.reshape(x, (size,)))
    rows = ops.reshape(ops.gather(x, order), (size, width))
    changes = ops.any(rows[1:] != rows[:-1], 1)
    is_first = ops.reshape(ops.concat(ops.full(True, (1,), bool_), changes)[:size], (size,))
    starts = ops.nonzero(is_first)[:, 0]
    values = ops.gather(x, first := ops.gather(order, starts))
    if not details:
        return (values,)
    inverse = ops.gather(ops.cumsum(ops.cast(is_first, int64), 0) - 1, ops.argsort(order))
    return values, first, inverse, ops.concat(starts, ops.full(size, (1,), int64))[1:] - starts


@composes(attention)
def _attention(*operands: Any, **attrs: Any) -> Any:
    """Take all queries at once. The op takes them in bands, whose number follows the length."""
    *tensors, seed, p = operands
    return _attend(
        *tensors, seed if attrs["training"] else None, p, attrs["diagonal"], attrs["cap"]
    )


@composes(ops.randperm)
def _randperm(key: Any, *, shape: Any, dtype: DType) -> Any:
    return ops.argsort(ops.uniform(key, 0.0, 1.0, shape, float32))
