"""Where the elements of a view lie in its buffer."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from .symbolic import SymInt, ceildiv, exact_quotient, surely_equal

Runs = tuple[tuple[int, int], ...]  # (size, stride) pairs, outermost first


def is_one(size: int) -> bool:
    """A size that varies is taken not to be 1, which is right for it at 1 too."""
    return surely_equal(size, 1) if type(size) is SymInt else size == 1


def collapse(pairs: Iterable[tuple[int, int]]) -> Runs:
    """The fewest (size, stride) pairs that visit the same elements in the same order."""
    runs: list[tuple[int, int]] = []
    for size, stride in pairs:
        if is_one(size):
            continue
        if runs and surely_equal(runs[-1][1], size * stride):
            size *= runs.pop()[0]
        runs.append((size, stride))
    return tuple(runs)


def refine(runs: Runs, shape: Iterable[int]) -> tuple[int, ...] | None:
    """The strides that walk `runs` in the given shape, or None if an axis would span two runs."""
    pending, strides = list(runs), []
    for size in reversed(tuple(shape)):
        if is_one(size):
            strides.append(0)
            continue
        if not pending:
            return None
        length, stride = pending.pop()
        if (rest := exact_quotient(length, size)) is None:
            return None
        strides.append(stride)
        if not is_one(rest):
            pending.append((rest, stride * size))
    return tuple(reversed(strides))


def section(runs: Runs, size: int, stride: int) -> Runs | None:
    """The part of a walk that one axis of its dense copy covers, if that is a walk of its own."""
    part, below = [], 1
    for length, step in reversed(runs):
        low, high = max(stride, below), min(stride * size, below * length)
        if low < high:
            pairs = (low, below), (high, low), (below * length, high)
            if any(exact_quotient(*pair) is None for pair in pairs):
                return None
            part.append((high // low, step * (low // below)))
        below *= length
    return tuple(reversed(part)) if math.prod(n for n, _ in part) == size else None


def slice_span(size: int, start: Any, stop: Any, step: Any) -> tuple[int, int, int]:
    """The first position, the length and the step of a slice."""
    if not (step := 1 if step is None else step):
        raise ValueError("slice step cannot be zero")
    low, high = (0, size) if step > 0 else (-1, size - 1)
    first, last = (
        end if n is None else max(n + size, low) if n < 0 else min(n, high)
        for n, end in zip((start, stop), (low, high) if step > 0 else (high, low), strict=True)
    )
    distance, stride = (last - first, step) if step > 0 else (first - last, -step)
    return first, max(ceildiv(distance, stride), 0), step


class Layout(NamedTuple):
    """A shape with strides and an offset, counted in elements."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @staticmethod
    def dense(shape: tuple[int, ...]) -> Layout:
        strides, step = [], 1
        for size in reversed(shape):
            strides.append(step)
            step *= size
        return Layout(shape, tuple(reversed(strides)))

    @property
    def runs(self) -> Runs:
        return collapse(zip(self.shape, self.strides, strict=True))

    @property
    def is_dense(self) -> bool:
        runs = self.runs
        return not runs or (len(runs) == 1 and is_one(runs[0][1]))

    def reshape(self, shape: tuple[int, ...]) -> Layout | None:
        """None where no strides can give that shape, so that reshaping has to copy."""
        strides = (0,) * len(shape) if 0 in shape else refine(self.runs, shape)
        if strides is None and self.is_dense:  # its size and the new one are unlike formulas
            strides = Layout.dense(shape).strides
        return None if strides is None else Layout(shape, strides, self.offset)

    def transpose(self, perm: tuple[int, ...]) -> Layout:
        shape = tuple(self.shape[axis] for axis in perm)
        return Layout(shape, tuple(self.strides[axis] for axis in perm), self.offset)

    def broadcast_to(self, shape: tuple[int, ...]) -> Layout:
        kept = (0 if n == 1 else step for n, step in zip(self.shape, self.strides, strict=True))
        return Layout(shape, (0,) * (len(shape) - len(self.shape)) + tuple(kept), self.offset)

    def slice(self, index: tuple[Any, ...]) -> Layout:
        """Apply None (a new axis), an integer or (start, stop, step) to each axis in turn."""
        axes = zip(self.shape, self.strides, strict=True)
        shape, strides, offset = [], [], self.offset
        for item in index:
            size, stride = (1, 0) if item is None else next(axes)
            if isinstance(item, int):
                offset += (item + size if item < 0 else item) * stride
                continue
            first, length, step = slice_span(size, *item or (None, None, None))
            shape.append(length)
            strides.append(stride * step)
            offset += first * stride
        return Layout(tuple(shape), tuple(strides), offset)
