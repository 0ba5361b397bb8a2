"""Counts of elements in bins."""

import math
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand, Tensor
from paddle.ops.core.promotion import default_float
from paddle.ops.core.sizes import Shape, may_match

from .arguments import create, single
from .conventions import public

__all__ = ["bincount", "histogram", "histogram_bin_edges", "histogramdd"]


@public
def bincount(
    x: Tensor, weights: Tensor | None = None, minlength: int = 0, name: str | None = None
) -> Tensor:
    """How often each integer from 0 to the largest occurs in a vector, or its total weight."""
    counts = ops.bincount(x, single(minlength))
    if weights is None:
        return counts
    totals = ops.tally(x, _flat_weights(weights, x.dims), counts.dims[0])
    return ops.convert(totals, weights.dtype) if weights.dtype.is_inexact else totals


def _bin_count(bins: Any) -> int:
    if type(count := single(bins)) is not int or count < 1:
        raise invalid_argument(f"got {count!r} bins, expected a positive integer")
    return count


def _given_range(low: float, high: float, margin: float) -> tuple[float, float]:
    if not -math.inf < low <= high < math.inf:
        raise invalid_argument(f"got the range {low} to {high}, expected finite ends in order")
    return (low - margin, high + margin) if low == high else (float(low), float(high))


def _flat_weights(weights: Tensor | None, shape: Shape) -> Tensor | None:
    if weights is not None and not may_match(weights.dims, shape):
        raise invalid_argument(f"got weights of shape {weights.shape}, expected {list(shape)}")
    return None if weights is None else ops.reshape(weights, (math.prod(shape),))


def _even_edges(x: Tensor, low: Any, high: Any, bins: int) -> Tensor:
    return create(lambda: ops.linspace(low, high, (bins + 1,), dtypes.float64), x._spec.place)


@public
def histogram(
    input: Tensor,
    bins: int = 100,
    min: float = 0.0,
    max: float = 0.0,
    weight: Tensor | None = None,
    density: bool = False,
    name: str | None = None,
) -> Tensor:
    """How many elements lie in each of the equal bins from `min` to `max`, as int64.

    If those two are equal, the bins span the finite elements. Weights or `density` give float32.
    """
    x, bins = ops.reshape(input, (-1,)), _bin_count(bins)
    low, high = ops.finite_range(x, 1) if min == max else _given_range(min, max, 1)
    totals = ops.tally(ops.bin_numbers(x, low, high, bins), _flat_weights(weight, input.dims), bins)
    if density:
        totals = ops.convert(totals, dtypes.float64)
        totals = totals / (ops.sum(totals) * ((high - low) / bins))
    return totals if totals.dtype is dtypes.int64 else ops.cast(totals, dtypes.float32)


@public
def histogram_bin_edges(
    input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0, name: str | None = None
) -> Tensor:
    """The edges of equal bins from `min` to `max`, or across the elements if both are 0."""
    x = ops.reshape(input, (-1,))
    low, high = ops.finite_range(x, 0.5) if min == max == 0 else _given_range(min, max, 0.5)
    return ops.convert(_even_edges(x, low, high, _bin_count(bins)), default_float())


def _binned(column: Tensor, bins: Any, span: Sequence[float] | None) -> tuple[Tensor, Tensor]:
    """The bin of each element or -1, and the edges of the bins."""
    if not (isinstance(bins, Operand) and bins.ndim):
        low, high = _given_range(span[0], span[1], 0.5) if span else ops.finite_range(column, 0.5)
        count = _bin_count(bins)
        return ops.bin_numbers(column, low, high, count), _even_edges(column, low, high, count)
    if bins.ndim != 1 or bins.dims[0] in (0, 1):
        raise invalid_argument(f"got edges of shape {bins.shape}, expected a vector of 2 or more")
    message = "got the edge {} after a larger one, expected edges in order"
    edges = ops.validated(bins, bins[1:] >= bins[:-1], bins[1:], "histogramdd", message)
    numbers = ops.searchsorted(edges[:-1], column, True) - 1
    return ops.where(column <= edges[-1], numbers, -1), edges


@public
def histogramdd(
    x: Tensor,
    bins: int | Sequence[int] | Sequence[Tensor] = 10,
    ranges: Sequence[float] | None = None,
    density: bool = False,
    weights: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """How many of the points along the last axis lie in each cell of a grid, and the grid's edges.

    `bins` has a count or the edges for each coordinate, and `ranges` its two ends in turn.
    """
    if x.ndim < 2 or x.dims[-1] == 0:
        raise invalid_argument(f"got shape {x.shape}, expected points along the last of 2+ axes")
    if not isinstance(ranges, list | tuple | None):
        raise invalid_type(f"got a {type(ranges).__name__} as ranges, expected a list of numbers")
    rank, dtype = x.dims[-1], x.dtype if x.dtype.is_inexact else default_float()
    each: Sequence[Any] = bins if isinstance(bins, list | tuple) else [bins] * rank
    if len(each) != rank or (ranges is not None and len(ranges) != 2 * rank):
        raise invalid_argument(
            f"got {len(each)} bins and the ranges {ranges}, expected one and two for each of "
            f"{rank} coordinates"
        )
    points = ops.reshape(ops.detach(x), (math.prod(x.dims[:-1]), rank))
    cells: Any = 0
    volumes: Any = 1
    grid = []
    for n in range(rank):
        numbers, edges = _binned(points[:, n], each[n], ranges and ranges[2 * n : 2 * n + 2])
        cells = ops.where((numbers < 0) | (cells < 0), -1, cells * (edges.dims[0] - 1) + numbers)
        if density:
            volumes = volumes * ops.reshape(ops.diff(edges), (-1, *(1,) * (rank - 1 - n)))
        grid.append(ops.convert(edges, dtype))
    shape = tuple(edges.dims[0] - 1 for edges in grid)
    totals = ops.tally(cells, _flat_weights(weights, x.dims[:-1]), math.prod(shape))
    totals = ops.reshape(ops.convert(totals, dtypes.float64), shape)
    return ops.cast(totals / (ops.sum(totals) * volumes) if density else totals, dtype), grid
