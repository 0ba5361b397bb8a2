"""Pooling in any number of dimensions. `last` says that the channels are the last axis."""

import builtins
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...devices import DType, dtypes
from ..core.samples import Sample
from ..core.spec import Spec
from ..core.table import Op, Operand, composite
from ..math.arithmetic import add, maximum, minimum
from ..math.conversion import cast
from ..math.logic import isnan, where
from ..math.reduction import max, min, sum
from ..shape.creation import iota
from ..shape.indexing import scatter
from ..shape.movement import broadcast_to, reshape
from .windows import (
    FEW_TAPS,
    Axis,
    Ints,
    Padding,
    add_up_taps,
    add_windows,
    as_given,
    cut,
    given_shape,
    in_order,
    ordered_shape,
    padded,
    sliding,
    surround,
    taps,
    window_positions,
    windows_of,
)


def _axes(x: Any, last: bool, **window: Any) -> list[Axis]:
    return sliding(ordered_shape(getattr(x, "_spec", x).shape, last)[2:], **window)


def _rule(x: Spec, *, last: bool, **window: Any) -> Spec:
    steps = [axis.steps for axis in _axes(x, last, **window)]
    return x.like(given_shape((*ordered_shape(x.shape, last)[:2], *steps), last))


def _has_few_taps(axes: Sequence[Axis]) -> bool:
    sizes = math.prod(axis.kernel for axis in axes), math.prod(axis.stride for axis in axes)
    return all(size <= FEW_TAPS for size in sizes)


def _passes(axes: Sequence[Axis]) -> list[Sequence[Axis]]:
    """Large windows that overlap take less work one axis at a time.

    Return the window of each such pass over the padded tensor, or none if there is no gain.
    """
    wide = [axis.kernel for axis in axes if axis.kernel > 1]
    is_small = math.prod(wide) <= 2 * builtins.sum(wide) and _has_few_taps(axes)
    if len(wide) < 2 or is_small or all(axis.kernel <= axis.stride for axis in axes):
        return []
    done = [Axis(axis.steps, 1, 1, 1) for axis in axes]
    waiting = [Axis(axis.size + axis.before + axis.after, 1, 1, 1) for axis in axes]
    return [[*done[:n], axis, *waiting[n + 1 :]] for n, axis in enumerate(axes)]


def _pooled(x: Operand, axes: Sequence[Axis], combine: Op, reduce: Op) -> Operand:
    if passes := _passes(axes):
        return functools.reduce(lambda x, one: _pooled(x, one, combine, reduce), passes, x)
    if _has_few_taps(axes):
        return functools.reduce(combine, taps(x, axes))
    return reduce(windows_of(x, axes), tuple(range(-len(axes), 0)))


def _numbers(sizes: Ints) -> Operand:
    """Each position's number within its channel."""
    dtype: DType = dtypes.int32 if math.prod(sizes) < 2**31 else dtypes.int64
    return cast(iota((1, 1, *sizes)), dtype)


def _first_largest(
    x: Operand, numbers: Operand, axes: Sequence[Axis], count: int
) -> tuple[Operand, Operand]:
    """Each window's maximum in a padded tensor, and the lowest number that goes with it."""
    largest = _pooled(x, axes, maximum, max)
    if not _has_few_taps(axes):
        seen, spread = windows_of(x, axes), reshape(largest, largest.dims + (1,) * len(axes))
        found = where((seen == spread) | isnan(seen), windows_of(numbers, axes), count)
        return largest, min(found, tuple(range(-len(axes), 0)))
    pairs = zip(taps(x, axes), taps(numbers, axes), strict=True)
    found = (where((seen == largest) | isnan(seen), number, count) for seen, number in pairs)
    return largest, functools.reduce(minimum, found)


def _positions(x: Operand, axes: Sequence[Axis]) -> Operand:
    """Padding has a number past the last, so a real element wins a tie with it."""
    count = math.prod(x.dims[2:])
    x, numbers = padded(x, axes, -math.inf), padded(_numbers(x.dims[2:]), axes, count)
    for window in _passes(axes) or [axes]:
        x, numbers = _first_largest(x, numbers, window, count)
    return numbers


def _max_gradient(g: Operand, out: Operand, x: Operand, **attrs: Any) -> Operand:
    return unpool_max(g, max_pool_positions(x, **attrs), x.dims, **attrs)


def _by_windows(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """A reference, from a function of a window's real elements and their numbers."""

    def reference(x: Any, padding: Padding, last: bool = False, **window: Any) -> Any:
        x = np.moveaxis(x, -1, 1) if last else x
        sizes, (before, after) = x.shape[2:], np.transpose(padding)
        seen: dict[Any, list[int]] = {}
        for step, _, position in window_positions(
            tuple((before + sizes + after).tolist()), **window
        ):
            if all(0 <= n < size for n, size in zip(position - before, sizes, strict=True)):
                seen.setdefault(step, []).append(
                    int(np.ravel_multi_index(position - before, sizes))
                )
        flat = x.reshape(*x.shape[:2], math.prod(sizes))
        out = np.stack([function(flat[..., at], np.array(at)) for at in seen.values()], -1)
        out = out.reshape(*x.shape[:2], *np.add([*seen][-1], 1))
        return np.moveaxis(out, 1, -1) if last else out

    return reference


_PLANE = {"kernel": (3, 2), "stride": (2, 1), "padding": ((1, 1), (0, 1)), "dilation": (1, 2)}
_LONG = {"kernel": (50,), "stride": (3,), "padding": ((2, 1),), "dilation": (1,), "last": True}
_SAMPLES = [
    Sample((2, 3, 5, 4), **_PLANE),
    Sample((1, 53, 2), **_LONG),
    Sample((1, 2, 9, 8), **_PLANE | {"kernel": (8, 7), "dilation": (1, 1)}),
    Sample((0, 1, 3, 3), **_PLANE),
]


@composite(
    dtypes=dtypes.FLOAT,
    rule=_rule,
    gradient=_max_gradient,
    samples=_SAMPLES,
    reference=_by_windows(lambda values, _: values.max(-1)),
)
def max_pool(
    x: Operand, *, kernel: Ints, stride: Ints, padding: Padding, dilation: Ints, last: bool = False
) -> Operand:
    """NaN is the largest. Of equal elements, the first gets the gradient."""
    axes = _axes(x, last, kernel=kernel, stride=stride, padding=padding, dilation=dilation)
    return as_given(_pooled(padded(in_order(x, last), axes, -math.inf), axes, maximum, max), last)


@composite(
    dtypes=dtypes.FLOAT,
    rule=lambda x, **attrs: _rule(x, **attrs).like(dtype=dtypes.int32),
    gradient=False,
    samples=_SAMPLES,
    reference=_by_windows(lambda values, numbers: numbers[values.argmax(-1)]),
)
def max_pool_positions(
    x: Operand, *, kernel: Ints, stride: Ints, padding: Padding, dilation: Ints, last: bool = False
) -> Operand:
    """Where in its channel each maximum is, counting in memory order."""
    axes = _axes(x, last, kernel=kernel, stride=stride, padding=padding, dilation=dilation)
    return as_given(_positions(in_order(x, last), axes), last)


def unpool_max(
    g: Operand, positions: Operand, shape: Ints, *, last: bool, **window: Any
) -> Operand:
    """Add each window's value at the position of its maximum."""
    g, positions, shape = in_order(g, last), in_order(positions, last), ordered_shape(shape, last)
    axes, numbers = sliding(shape[2:], **window), _numbers(shape[2:])
    count = math.prod(shape[2:])
    g = where(positions < count, g, 0)  # which also gives `g` the layout of the positions
    if _has_few_taps(axes):
        spread = add_up_taps(
            [g, positions], axes, lambda _, spans, y, at: where(at == cut(numbers, spans), y, 0)
        )
        return as_given(spread, last)
    planes = iota(shape[:2] + (1,) * len(axes))
    zeros = broadcast_to(cast(0, g.dtype), (planes.size, count + 1))
    spread = scatter(zeros, g, planes, positions, accumulate=True)
    return as_given(reshape(spread[:, :count], shape), last)


def _sum_gradient(g: Operand, out: Operand, x: Operand, *, last: bool, **window: Any) -> Operand:
    axes, g = _axes(x, last, **window), in_order(g, last)
    if _has_few_taps(axes):
        return as_given(add_up_taps([g], axes, lambda _, spans, part: part), last)
    spread = broadcast_to(reshape(g, g.dims + (1,) * len(axes)), g.dims + window["kernel"])
    size = tuple(axis.size + axis.before + axis.after for axis in axes)
    whole = add_windows(spread, size, window["stride"], window["dilation"])
    return as_given(surround(whole, [(-axis.before, -axis.after) for axis in axes]), last)


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    rule=_rule,
    gradient=_sum_gradient,
    samples=_SAMPLES,
    reference=_by_windows(lambda values, _: values.sum(-1)),
)
def sum_pool(
    x: Operand, *, kernel: Ints, stride: Ints, padding: Padding, dilation: Ints, last: bool = False
) -> Operand:
    axes = _axes(x, last, kernel=kernel, stride=stride, padding=padding, dilation=dilation)
    return as_given(_pooled(padded(in_order(x, last), axes), axes, add, sum), last)
