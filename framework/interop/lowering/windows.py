"""Pooling and resizing by windows that only a run knows, where a format's own ops cannot.

These stand in for the ops' own compositions. They gather the windows of one axis at a time.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

from paddle import ops
from paddle.devices.dtypes import float32, float64, int64
from paddle.ops.core.sizes import Shape, apply, is_known
from paddle.ops.core.table import Operand
from paddle.ops.nn.adaptive_pooling import largest_between, longest_span
from paddle.ops.nn.average_pooling import extended
from paddle.ops.nn.windows import Axis, Padding, given_shape, in_order, ordered_shape, sliding

from .table import composes

_NEUTRAL = {ops.sum: 0, ops.max: -math.inf}


def _along(values: Operand, x: Operand, axis: int) -> Operand:
    """Line values up with the axes of `x` from `axis` on."""
    return ops.reshape(values, values.dims + (1,) * (x.ndim - axis - values.ndim))


def _reduced(reduce: ops.Op, x: Operand, axis: int, at: Operand, stops: Any) -> Operand:
    """Reduce over each row of positions, leaving out those below 0 and those from its stop on."""
    is_inside = (at >= 0) & (at < stops)
    seen = ops.gather(x, ops.where(is_inside, at, 0), axis=axis)
    return reduce(ops.where(_along(is_inside, seen, axis), seen, _NEUTRAL[reduce]), axis + 1)


def _axes(x: Operand, last: bool, **window: Any) -> Iterator[tuple[int, Axis]]:
    return enumerate(sliding(ordered_shape(x.dims, last)[2:], **window), 2 - last)


def _starts(axis: Axis) -> Operand:
    return ops.iota((axis.steps,)) * axis.stride - axis.before


def _pool(reduce: ops.Op) -> Callable[..., Operand]:
    def pool(x: Operand, **window: Any) -> Operand:
        for n, axis in _axes(x, **window):
            if axis.before == axis.after == 0 and axis.kernel == axis.reach == axis.size:
                x = reduce(x, n, True)
            elif axis[1:] != (1, 1, 1, 0, 0):
                taps = ops.iota((axis.kernel,)) * axis.dilation
                x = _reduced(reduce, x, n, _starts(axis)[:, None] + taps, axis.size)
        return x

    return pool


_sum_pool = composes(ops.sum_pool)(_pool(ops.sum))
composes(ops.max_pool)(_pool(ops.max))


@composes(ops.avg_pool)
def _avg_pool(
    x: Operand, *, padding: Padding, overhang: Shape, exclusive: bool, divisor: Any, **window: Any
) -> Operand:
    window |= {"padding": extended(padding, overhang), "dilation": (1,) * len(padding)}
    total = _sum_pool(x, **window)
    if divisor is not None:
        return total / divisor
    for (n, axis), (before, after) in zip(_axes(x, **window), padding, strict=True):
        low, high = (0, axis.size) if exclusive else (-before, axis.size + after)
        counts = ops.minimum(_starts(axis) + axis.kernel, high) - ops.maximum(_starts(axis), low)
        total = total / _along(ops.convert(ops.maximum(counts, 1), total.dtype), x, n)
    return total


@composes(ops.max_pool_positions)
def _max_pool_positions(x: Operand, *, last: bool, **window: Any) -> Operand:
    if set(window["dilation"]) != {1}:
        return ops.max_pool_positions.composition(x, last=last, **window)  # type: ignore[misc]
    spans = [
        (ops.maximum(_starts(a), 0), ops.minimum(_starts(a) + a.kernel, a.size), a.kernel)
        for _, a in _axes(x, last, **window)
    ]
    positions = largest_between(in_order(x, last), spans)
    return ops.channels_last(positions) if last else positions


def _areas(x: Operand, shape: Shape) -> Operand:
    """The means of the windows that `adaptive_avg_pool` has."""
    for axis, (old, new) in enumerate(zip(x.dims, shape, strict=True)):
        if new == 1:
            x = ops.mean(x, axis, True)
        elif new != old:
            steps = ops.iota((new,))
            starts, stops = steps * old // new, ((steps + 1) * old + new - 1) // new
            at = starts[:, None] + ops.iota((longest_span(old, new),))
            total = _reduced(ops.sum, x, axis, at, stops[:, None])
            x = total / _along(ops.convert(stops - starts, total.dtype), total, axis)
    return x


@composes(ops.adaptive_avg_pool)
def _adaptive_avg_pool(x: Operand, *, size: Shape, last: bool) -> Operand:
    return _areas(x, given_shape(ordered_shape(x.dims, last)[:2] + size, last))


def _weights(distance: Operand, method: str, a: float) -> Operand:
    d = ops.abs(distance)
    if method == "linear":
        return ops.maximum(1 - d, 0)
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a
    return ops.where(d <= 1, near, ops.where(d < 2, far, 0))


def _interpolated(
    x: Operand, axis: int, new: Any, scale: Any, *, method: str, align: str, antialias: bool
) -> Operand:
    """Resize an axis by the taps of `ops.resize`, which it works out in NumPy."""
    old = x.dims[axis]
    more, less = (old - 1, apply(max, new - 1, 1)) if align == "corners" else (old, new)
    more, less = scale[::-1] if scale and align != "corners" else (more, less)
    step = ops.cast(more, float64) / ops.cast(less, float64)
    if align in ("corners", "centres_or_edge"):
        step = ops.where(ops.cast(new, int64) == 1, 0, step)
    out = ops.cast(ops.iota((new, 1)), float64)
    centres = (out + 0.5) * step - 0.5 if "centres" in align or antialias else out * step
    reach = (more // apply(max, less, 1) + 1 if antialias else 1) * (1 if method == "linear" else 2)
    at = ops.cast(ops.floor(centres), int64) + ops.iota((2 * reach,)) + (1 - reach)
    distance = ops.cast(at, float64) - centres
    if antialias:
        weights = _weights(distance / ops.maximum(step, 1), method, -0.5)
        weights = ops.where((at >= 0) & (at < old), weights, 0)
        weights = weights / ops.sum(weights, 1, True)
    else:
        weights = _weights(distance, method, -0.75)
    seen = ops.gather(x, ops.minimum(ops.maximum(at, 0), old - 1), axis=axis)
    weights = _along(ops.convert(weights, x.dtype), seen, axis)
    return ops.sum(ops.where(weights == 0, 0, seen * weights), axis + 1)


def _effective(old: Shape, shape: Shape, scales: Any) -> list[Any]:
    """Each axis's scale, if any. `ops.resize` ignores them where no size changes."""
    if not scales or any(by and is_known(*by) and by[0] // by[1] != 1 for by in scales):
        return list(scales or [None] * len(old))
    changes = apply(min, sum((a - b) * (a - b) for a, b in zip(old, shape, strict=True)), 1)
    return [by and (by[1] + (by[0] - by[1]) * changes, by[1]) for by in scales]


def nearest(x: Operand, shape: Shape, scales: Any) -> Operand:
    """Resize by the arithmetic of `ops.resize`, since runtimes round in ways of their own."""
    axes = zip(x.dims, shape, _effective(x.dims, shape, scales), strict=True)
    for axis, (old, new, scale) in enumerate(axes):
        if new != old or scale:
            more, less = (ops.cast(n, float64) for n in (scale[::-1] if scale else (old, new)))
            at = ops.cast(ops.iota((new,)), float32) * ops.cast(more / less, float32)
            x = ops.gather(x, ops.minimum(ops.cast(at, int64), old - 1), axis=axis)
    return x


@composes(ops.resize)
def _resize(x: Operand, *, shape: Shape, scales: Any, **how: Any) -> Operand:
    if how["method"] == "nearest":
        return nearest(x, shape, scales)
    if not x.dtype.is_inexact:
        return ops.resize.composition(x, shape=shape, scales=scales, **how)  # type: ignore[misc]
    if how["method"] == "area":
        return _areas(x, shape)
    for axis, (new, scale) in enumerate(zip(shape, _effective(x.dims, shape, scales), strict=True)):
        if new != x.dims[axis] or scale:
            x = _interpolated(x, axis, new, scale, **how)
    return x
