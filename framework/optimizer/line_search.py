"""A step length that meets the strong Wolfe conditions: Nocedal and Wright (2006), section 3.5."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

_DECREASE, _CURVATURE, _TRIALS = 1e-4, 0.9, 25


class Point(NamedTuple):
    """The loss, its slope along the line and its whole gradient, after a step of some length."""

    length: float
    loss: float
    slope: float
    grad: Any


def _cubic_minimum(a: Point, b: Point, low: float, high: float) -> float:
    """Of the cubic through two points, within bounds. Their middle, if it has none."""
    try:
        bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.length - b.length)
        root = math.copysign(math.sqrt(bend**2 - a.slope * b.slope), b.length - a.length)
        share = (b.slope + root - bend) / (b.slope - a.slope + 2 * root)
    except (ArithmeticError, ValueError):
        share = math.nan
    best = b.length - (b.length - a.length) * share
    return min(max(best, low), high) if math.isfinite(best) else (low + high) / 2


def strong_wolfe(
    probe: Callable[[float], Point], start: Point, length: float, resolution: float
) -> Point:
    """Try `length` first. Lengths closer than `resolution` count as one."""

    def descends(point: Point) -> bool:  # false for NaN, so the search backs away from it
        return point.loss <= start.loss + _DECREASE * point.length * start.slope

    def is_flat(point: Point) -> bool:
        return abs(point.slope) <= -_CURVATURE * start.slope

    # Lengthen the step until a good one lies between `best` and `other`.
    best, trials = start, iter(range(_TRIALS))
    for _ in trials:
        other = probe(length)
        if not descends(other) or (best is not start and other.loss >= best.loss):
            break
        if is_flat(other):
            return other
        best, other = other, best
        if best.slope >= 0:
            break
        length = _cubic_minimum(other, best, length + (length - other.length) / 100, length * 10)

    was_near_end = False
    for _ in trials:
        low, high = sorted((best.length, other.length))
        if high - low < resolution:
            break
        length, margin = _cubic_minimum(best, other, low, high), (high - low) / 10
        inner = min(max(length, low + margin), high - margin)
        # One trial may hug an end of the interval. More would shrink it too slowly.
        was_near_end = inner != length and low < length < high and not was_near_end
        point = probe(length if was_near_end else inner)
        if not descends(point) or point.loss >= best.loss:
            other = point
        elif is_flat(point):
            return point
        else:
            best, other = point, best if point.slope * (other.length - best.length) >= 0 else other
    return best
