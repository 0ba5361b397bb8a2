"""Sliding windows over the axes after a batch and a channel axis: what convolution and pooling use.

A *tap* is one position within the window. A *phase* is the set of input positions that are equal
modulo the stride; all of them are seen by the same taps.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument
from ...devices.layout import Layout
from ...devices.symbolic import ceildiv
from ..core.samples import Sample
from ..core.sizes import Shape, is_known
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.arithmetic import add
from ..math.conversion import cast
from ..shape.creation import iota
from ..shape.indexing import scatter
from ..shape.movement import (
    WHOLE,
    assemble,
    broadcast_to,
    channels_first,
    channels_last,
    reshape,
    slice,
)

Ints = tuple[int, ...]
Padding = tuple[tuple[int, int], ...]  # before and after, for each axis
FEW_TAPS = 49  # up to here, taps are written out and fuse into one loop


class Axis(NamedTuple):
    """How a window slides along one axis."""

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int = 0
    after: int = 0

    @property
    def reach(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def steps(self) -> int:
        spare = self.size + self.before + self.after - self.reach
        return 1 if spare == 0 else spare // self.stride + 1  # also for an unknown stride

    def trimmed(self) -> tuple["Axis", tuple[int, int, None]]:
        """Without the taps at either end that see only padding, and the slice of those left."""
        first = max(-(((self.steps - 1) * self.stride - self.before) // self.dilation), 0)
        stop = min((self.before + self.size - 1) // self.dilation + 1, self.kernel)
        first, stop = (first, stop) if first < stop else (0, self.kernel)
        before = self.before - first * self.dilation
        after = self.after - (self.kernel - stop) * self.dilation
        return self._replace(kernel=stop - first, before=before, after=after), (first, stop, None)


def sliding(
    sizes: Shape, kernel: Shape, stride: Ints, dilation: Ints, padding: Padding = ()
) -> list[Axis]:
    padding = padding or ((0, 0),) * len(sizes)
    if not sizes or any(len(each) != len(sizes) for each in (kernel, stride, dilation, padding)):
        raise invalid_argument(
            f"got a window {list(kernel)} with stride {list(stride)}, dilation {list(dilation)} "
            f"and padding {list(padding)}, expected an item for each of {len(sizes)} axes"
        )
    if any(is_known(n) and n < 1 for n in (*kernel, *stride, *dilation)):
        raise invalid_argument(
            f"got a window {list(kernel)} with stride {list(stride)} and dilation "
            f"{list(dilation)}, expected positive numbers"
        )
    columns = zip(sizes, kernel, stride, dilation, padding, strict=True)
    axes = [Axis(size, k, s, d, *pads) for size, k, s, d, pads in columns]
    if any(is_known(axis.steps) and axis.steps < 1 for axis in axes):
        raise invalid_argument(
            f"got sizes {list(sizes)} with padding {list(padding)}, expected room for a window "
            f"that spans {[axis.reach for axis in axes]}"
        )
    return axes


def cut(x: Operand, spans: Sequence[Any]) -> Operand:
    """A slice of the axes that follow the batch and the channels."""
    return slice(x, (WHOLE, WHOLE, *spans, *[WHOLE] * (x.ndim - 2 - len(spans))))


def surround(x: Operand, padding: Sequence[tuple[int, int]], value: Any = 0) -> Operand:
    """Pad the axes that follow the batch and the channels. Negative padding cuts."""
    if any(n < 0 for pair in padding for n in pair):
        x = cut(x, [(max(-a, 0), b if b < 0 else None, None) for a, b in padding])
    inner: list[Any] = [WHOLE] * x.ndim
    shape, indices = list(x.dims), []
    for n, (before, after) in enumerate(padding, 2):
        start = max(before, 0)
        stop = start + shape[n]
        shape[n] = stop + max(after, 0)
        for span in ((0, start, None), (stop, shape[n], None)):
            indices += [(*inner[:n], span, *inner[n + 1 :])] * (span[0] != span[1])
        inner[n] = start, stop, None
    if not indices:
        return x
    borders = [cast(value, x.dtype)] * len(indices)
    return assemble(x, *borders, shape=tuple(shape), indices=(tuple(inner), *indices))


def is_padded(axes: Sequence[Axis]) -> bool:
    return any(axis.before > 0 or axis.after > 0 for axis in axes)


def padded(x: Operand, axes: Sequence[Axis], value: Any = 0) -> Operand:
    return surround(x, [(axis.before, axis.after) for axis in axes], value)


def taps(x: Operand, axes: Sequence[Axis]) -> Iterator[Operand]:
    """For each tap in order, what it sees of a padded tensor at every step."""
    spans = [
        [
            (k * a.dilation, k * a.dilation + (a.steps - 1) * a.stride + 1, a.stride)
            for k in range(a.kernel)
        ]
        for a in axes
    ]
    return (cut(x, tap) for tap in itertools.product(*spans))


class Phase(NamedTuple):
    #: Its positions along the axis, as a slice and as a count.
    span: tuple[int, None, int]
    length: int
    #: The taps that see it, last first, and the step at which each sees its first position.
    taps: range
    steps: range


def _phases(axis: Axis) -> list[Phase]:
    phases, common = [], math.gcd(axis.stride, axis.dilation)
    for start in range(min(axis.stride, axis.size) or 1):
        at = start + axis.before
        seeing = (
            k for k in range(axis.kernel)[::-1] if (at - k * axis.dilation) % axis.stride == 0
        )
        seen = range(next(seeing, -1), -1, -axis.stride // common)
        first, gap = (at - seen.start * axis.dilation) // axis.stride, axis.dilation // common
        length = ceildiv(axis.size - start, axis.stride)
        steps = range(first, first + len(seen) * gap, gap)
        phases.append(Phase((start, None, axis.stride), length, seen, steps))
    return phases


def by_phase(
    tensors: Sequence[Operand], axes: Sequence[Axis], channels: int, make: Callable[..., Operand]
) -> Operand:
    """From tensors with a value for each step, one with a value for each input position.

    `make(phases, *parts)` gives one phase, from the steps that see it. Zeros stand for steps that
    do not exist, and the phases' `steps` count from the start of each part.
    """
    every, padding = [_phases(axis) for axis in axes], []
    for phases, axis in zip(every, axes, strict=True):
        seen = [phase for phase in phases if phase.taps]
        last = max((phase.steps[-1] + phase.length for phase in seen), default=0)
        padding.append((max([0, *(-p.steps[0] for p in seen)]), max(last - axis.steps, 0)))
    tensors = [surround(x, padding) for x in tensors]
    parts, indices = [], []
    for chosen in itertools.product(*every):
        indices.append((WHOLE, WHOLE, *(phase.span for phase in chosen)))
        if not all(phase.taps and phase.length for phase in chosen):
            parts.append(cast(0, tensors[0].dtype))
            continue
        spans = [
            (before + phase.steps[0], before + phase.steps[-1] + phase.length, None)
            for phase, (before, _) in zip(chosen, padding, strict=True)
        ]
        parts.append(make(chosen, *(cut(x, spans) for x in tensors)))
    shape = (tensors[0].dims[0], channels, *(axis.size for axis in axes))
    if len(parts) == 1:
        return broadcast_to(parts[0], shape)
    return assemble(*parts, shape=shape, indices=tuple(indices))


def add_up_taps(
    tensors: Sequence[Operand], axes: Sequence[Axis], term: Callable[..., Operand]
) -> Operand:
    """At each input position, the sum of `term(tap, spans, *values)` over the taps that see it."""

    def make(phases: Sequence[Phase], *parts: Operand) -> Operand:
        seen = [
            [
                (k, (n - p.steps[0], n - p.steps[0] + p.length, None))
                for k, n in zip(p.taps, p.steps, strict=True)
            ]
            for p in phases
        ]
        terms = []
        for choice in itertools.product(*seen):
            tap, spans = zip(*choice, strict=True)
            terms.append(term(tap, [p.span for p in phases], *(cut(x, spans) for x in parts)))
        return functools.reduce(add, terms)

    return by_phase(tensors, axes, tensors[0].dims[1], make)


def _windows_layout(layout: Layout, *, kernel: Ints, stride: Ints, dilation: Ints) -> Layout:
    axes, strides = sliding(layout.shape[2:], kernel, stride, dilation), layout.strides[2:]
    return Layout(
        (*layout.shape[:2], *(axis.steps for axis in axes), *kernel),
        (
            *layout.strides[:2],
            *(a * b for a, b in zip(strides * 2, stride + dilation, strict=True)),
        ),
        layout.offset,
    )


def _windows_rule(x: Spec, *, kernel: Ints, stride: Ints, dilation: Ints) -> Spec:
    axes = sliding(x.shape[2:], kernel, stride, dilation)
    return x.like((*x.shape[:2], *(axis.steps for axis in axes), *kernel))


def window_positions(sizes: Ints, kernel: Ints, stride: Ints, dilation: Ints) -> Iterator[Any]:
    """For references: each step and tap, with the input position that it sees."""
    steps = [axis.steps for axis in sliding(sizes, kernel, stride, dilation)]
    for step, tap in itertools.product(np.ndindex(*steps), np.ndindex(*kernel)):
        yield step, tap, tuple(np.multiply(step, stride) + np.multiply(tap, dilation))


def _windows_reference(x: np.ndarray, **window: Ints) -> np.ndarray:
    out = np.zeros(_windows_rule(Spec(x.shape, x.dtype), **window).shape, x.dtype)
    for step, tap, position in window_positions(x.shape[2:], **window):
        out[:, :, *step, *tap] = x[:, :, *position]
    return out


@primitive(
    dtypes=dtypes.ALL,
    rule=_windows_rule,
    view=_windows_layout,
    gradient=lambda g, out, x, *, kernel, stride, dilation: add_windows(
        g, x.dims[2:], stride, dilation
    ),
    samples=[
        Sample((2, 2, 5, 7), kernel=(2, 3), stride=(1, 2), dilation=(2, 1)),
        Sample((0, 1, 3), kernel=(3,), stride=(2,), dilation=(1,)),
    ],
    reference=_windows_reference,
)
def sliding_windows(xp: Any, x: Array, *, kernel: Ints, stride: Ints, dilation: Ints) -> Array:
    """A view of shape [batch, channels, *steps, *kernel], which cannot be written to."""
    layout = Layout(x.shape, x.strides)
    shape, strides, _ = _windows_layout(layout, kernel=kernel, stride=stride, dilation=dilation)
    return xp.lib.stride_tricks.as_strided(x, shape, strides)


def windows_of(x: Operand, axes: Sequence[Axis]) -> Operand:
    return sliding_windows(x, *zip(*((a.kernel, a.stride, a.dilation) for a in axes), strict=True))


def _overlap_reference(x: np.ndarray, size: Ints, **window: Ints) -> np.ndarray:
    out = np.zeros(x.shape[:2] + size, x.dtype)
    for step, tap, position in window_positions(size, x.shape[-len(size) :], **window):
        out[:, :, *position] += x[:, :, *step, *tap]
    return out


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    rule=lambda x, *, size, stride, dilation: x.like(x.shape[:2] + size),
    gradient=lambda g, out, x, *, size, stride, dilation: sliding_windows(
        g, x.dims[-len(size) :], stride, dilation
    ),
    samples=[
        Sample((2, 2, 3, 2, 2, 3), size=(5, 8), stride=(1, 3), dilation=(2, 1)),
        Sample((1, 2, 2, 50), size=(53,), stride=(2,), dilation=(1,)),
    ],
    reference=_overlap_reference,
)
def add_windows(x: Operand, *, size: Ints, stride: Ints, dilation: Ints) -> Operand:
    """Add windows, shaped as `sliding_windows` gives them, into the places that they came from."""
    rank = len(size)
    kernel = x.dims[-rank:]
    axes = sliding(size, kernel, stride, dilation)
    if x.dims[2:] != (*(axis.steps for axis in axes), *kernel):
        raise invalid_argument(f"got windows of shape {list(x.dims)} for the sizes {list(size)}")
    if math.prod(kernel) <= FEW_TAPS and math.prod(stride) <= FEW_TAPS:
        return add_up_taps([x], axes, lambda tap, _, part: cut(part, [*[WHOLE] * rank, *tap]))
    shape = x.dims[:2] + size
    positions = sliding_windows(iota(shape), kernel, stride, dilation)
    zeros = broadcast_to(cast(0, x.dtype), (math.prod(shape),))
    return reshape(scatter(zeros, x, positions, accumulate=True), shape)


def in_order(x: Operand, is_last: bool) -> Operand:
    """A tensor whose channels may be last, with them second."""
    return channels_first(x) if is_last else x


def as_given(x: Operand, is_last: bool) -> Operand:
    return channels_last(x) if is_last else x


def ordered_shape(shape: Shape, is_last: bool) -> Shape:
    if len(shape) < 3:
        raise invalid_argument(f"got shape {list(shape)}, expected a batch, channels and more axes")
    return (shape[0], shape[-1], *shape[1:-1]) if is_last else shape


def given_shape(shape: Shape, is_last: bool) -> Shape:
    return (shape[0], *shape[2:], shape[1]) if is_last else shape
