"""Pooling whose windows follow from the size of the result."""

import builtins
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..core.samples import Sample
from ..core.sizes import Dim, Shape, apply, is_known
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..math.arithmetic import floor, minimum
from ..math.conversion import cast
from ..math.logic import isnan, where
from ..math.reduction import max, mean, min
from ..shape.creation import iota
from ..shape.indexing import take
from ..shape.movement import broadcast_to, concat, reshape, transpose
from .average_pooling import avg_pool
from .interpolation import resize
from .windows import Ints, given_shape, ordered_shape


def even_kernel(sizes: Shape, size: Shape) -> Ints | None:
    """The window that tiles the sizes in `size` steps, if there is one."""
    pairs = list(zip(sizes, size, strict=True))
    if all(0 < b <= a and a % b == 0 if is_known(a, b) else b in (1, a) for a, b in pairs):
        return tuple(a // b for a, b in pairs)
    return None


def _check_size(x: Spec, *_: Any, size: Shape, last: bool = False, **__: Any) -> None:
    sizes = ordered_shape(x.shape, last)[2:]
    if len(sizes) != len(size) or any(is_known(n) and n < 1 for n in sizes + size):
        raise invalid_argument(
            f"got the sizes {list(sizes)} to pool to {list(size)}, expected as many positive sizes"
        )


def _adaptive_rule(x: Spec, *, size: Shape, last: bool = False) -> Spec:
    return x.like(given_shape(ordered_shape(x.shape, last)[:2] + size, last))


def _adaptive_spans(old: int, new: int) -> list[slice]:
    return [slice(math.floor(n * old / new), math.ceil((n + 1) * old / new)) for n in range(new)]


def longest_span(old: Dim, new: Dim) -> Dim:
    """The length of the longest adaptive window, or a bound on it if a size is unknown."""
    if not is_known(old, new):
        return old // apply(builtins.max, new, 1) + 2
    return builtins.max(span.stop - span.start for span in _adaptive_spans(int(old), int(new)))


def _over_spans(x: Any, spans: Sequence[Sequence[slice]], function: Any) -> Any:
    """For references: `function(values, positions)` of each window."""
    numbers = np.arange(math.prod(x.shape[2:])).reshape(x.shape[2:])
    flat, size = x.reshape(*x.shape[:2], numbers.size), tuple(map(len, spans))
    windows = [
        numbers[tuple(each[n] for each, n in zip(spans, step, strict=True))].ravel()
        for step in np.ndindex(size)
    ]
    return np.stack([function(flat[..., at], at) for at in windows], -1).reshape(x.shape[:2] + size)


def _adaptive_reference(function: Any) -> Any:
    return lambda x, size: _over_spans(x, [*map(_adaptive_spans, x.shape[2:], size)], function)


_FEW = 8


_ADAPTIVE = [
    Sample((2, 2, 5, 3), size=(3, 4)),
    Sample((1, 2, 6), size=(3,)),
    Sample((1, 2, 35), size=(2,)),
    Sample((0, 2, 5), size=(1,)),
]


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    normalize=_check_size,
    rule=_adaptive_rule,
    samples=_ADAPTIVE,
    reference=_adaptive_reference(lambda values, _: values.mean(-1)),
)
def adaptive_avg_pool(x: Operand, *, size: Shape, last: bool = False) -> Operand:
    """Of n elements, window i of m runs from floor(i * n / m) to ceil((i + 1) * n / m)."""
    rank, shape = len(size), ordered_shape(x.dims, last)
    if math.prod(size) == 1:
        return mean(x, tuple(range(2 - last, 2 - last + rank)), True)
    if kernel := even_kernel(shape[2:], size):
        return avg_pool(x, kernel, kernel, ((0, 0),) * rank, (0,) * rank, last=last)
    for axis, (old, new) in enumerate(zip(shape[2:], size, strict=True), 2 - last):
        if new <= _FEW and old >= 2 * _FEW * new:  # a mean each beats weighing so many taps
            windows = [x[(slice(None),) * axis + (span,)] for span in _adaptive_spans(old, new)]
            x = concat(*(mean(window, axis, True) for window in windows), axis=axis)
    return resize(x, given_shape(shape[:2] + size, last), method="area")


def largest_between(x: Operand, spans: Sequence[tuple[Operand, Operand, Dim]]) -> Operand:
    """Where each window's first maximum is. An axis has starts, stops and the longest window.

    It takes one axis at a time, and the innermost, whose elements have to be picked singly, when
    the fewest are left. Shorter windows repeat their last element.
    """
    count = math.prod(x.dims[2:])
    numbers = broadcast_to(cast(iota(x.dims[2:]), dtypes.int32), x.dims)
    for axis, (starts, stops, longest) in enumerate(spans, 2):
        at, taps = minimum(starts + iota((longest, 1)), stops - 1), axis
        if axis < x.ndim - 1 or (is_known(*at.dims) and longest > at.dims[1]):
            at, taps = transpose(at, (1, 0)), axis + 1
        seen = take(x, at, axis)
        largest = max(seen, taps, True)
        numbers = min(where((seen == largest) | isnan(seen), take(numbers, at, axis), count), taps)
        x = reshape(largest, numbers.dims)
    return numbers


def _first_largest(values: Any, positions: Any) -> Any:
    return positions[values.argmax(-1)]


def _positions_rule(x: Spec, *_: Any, size: Shape, **__: Any) -> Spec:
    return Spec(x.shape[:2] + size, dtypes.int32)


@composite(
    dtypes=dtypes.FLOAT,
    normalize=_check_size,
    rule=_positions_rule,
    gradient=False,
    samples=_ADAPTIVE,
    reference=_adaptive_reference(_first_largest),
)
def adaptive_max_positions(x: Operand, *, size: Shape) -> Operand:
    """Where in its channel the maximum of each window of `adaptive_avg_pool` is."""
    spans = []
    for old, new in zip(x.dims[2:], size, strict=True):
        steps, longest = iota((new,)), longest_span(old, new)
        spans.append((steps * old // new, ((steps + 1) * old + new - 1) // new, longest))
    return largest_between(x, spans)


def _check_fractional(x: Spec, u: Spec, *, size: Shape, kernel: Ints | None) -> None:
    _check_size(x, size=size)
    for old, new, width in zip(x.shape[2:], size, kernel or (1,) * len(size), strict=True):
        if width < 1 or (is_known(old, new) and new + width - 1 > old):
            raise invalid_argument(
                f"got the sizes {list(x.shape[2:])}, expected room for {list(size)} windows"
                + (f" of {list(kernel)}" if kernel else "")
            )


def _fractional_spans(u: Operand, old: int, new: int, width: int | None) -> Any:
    """Graham's (2015) pseudorandom sequence, shifted to start at 0 and to end with the axis."""
    if width:
        ratio = (old - width) / builtins.max(new - 1, 1)
    else:
        ratio, short = old / new, old // new
        u = u * builtins.min((short + 2) / ratio - 1, (old + 1 - short) / ratio - (new - 1))

    def edges(steps: Operand) -> Operand:
        return cast(floor((steps + u) * ratio) - floor(u * ratio), dtypes.int64)

    steps = cast(iota((new,)), dtypes.float64)
    if width:
        starts = where(steps == (new - 1 or -1), old - width, edges(steps))
        return starts, starts + width, width
    return edges(steps), where(steps == new - 1, old, edges(steps + 1)), short + 2


def _fractional_reference(x: Any, u: float, size: Ints, kernel: Ints) -> Any:
    spans = []
    for old, new, width in zip(x.shape[2:], size, kernel, strict=True):
        ratio = (old - width) / (new - 1)
        starts = [int((n + u) * ratio) - int(u * ratio) for n in range(new)]
        spans.append([slice(start, start + width) for start in starts])
    return _over_spans(x, spans, _first_largest)


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"u": dtypes.FLOAT},
    normalize=_check_fractional,
    rule=_positions_rule,
    gradient=False,
    samples=[Sample((n, 2, 7, 6), 0.3, size=(3, 4), kernel=(2, 2)) for n in (2, 0)],
    reference=_fractional_reference,
)
def fractional_max_positions(
    x: Operand, u: Operand, *, size: Shape, kernel: Ints | None = None
) -> Operand:
    """The same for windows that `u`, from 0 to 1, places. Without a kernel they do not overlap."""
    u, axes = (
        cast(u, dtypes.float64),
        zip(x.dims[2:], size, kernel or [None] * len(size), strict=True),
    )
    return largest_between(x, [_fractional_spans(u, *axis) for axis in axes])
