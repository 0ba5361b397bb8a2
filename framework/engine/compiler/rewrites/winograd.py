"""3x3 convolution by minimal filtering (Winograd; Lavin and Gray, 2016), in tiles of 2x2 results.

A tile takes 16 multiplications instead of 36. Its transforms only add and halve, so it is as
accurate as a direct sum; larger tiles would not be. Grids are lists of rows of tensors.
"""

from collections.abc import Callable
from typing import Any

from paddle.devices.symbolic import exact_quotient
from paddle.ops.core.table import Operand
from paddle.ops.linalg.matmul import batched_matmul
from paddle.ops.math.conversion import afresh
from paddle.ops.nn.windows import Axis, cut, surround, taps
from paddle.ops.shape.movement import (
    WHOLE,
    assemble,
    channels_first,
    channels_last,
    reshape,
    stack,
    swap_last_axes,
)

Grid = list[Any]


def _both_ways(transform: Callable[..., tuple[Any, ...]], items: list[Operand], side: int) -> Grid:
    """Transform the rows of a flat grid, and then its columns."""
    rows = [transform(*items[n : n + side]) for n in range(0, len(items), side)]
    columns = [transform(*column) for column in zip(*rows, strict=True)]
    return [item for row in zip(*columns, strict=True) for item in row]


def _tiles(x: Operand, side: int) -> list[Operand]:
    """For each position in a tile, that element of every tile. Tiles start at even positions."""
    x = surround(x, [(0, int(exact_quotient(size, 2) is None)) for size in x.dims[2:]])
    return list(taps(x, [Axis(size, side, 2, 1) for size in x.dims[2:]]))


def _matrices(grid: Grid) -> Operand:
    """With a row for each tile, and a column for each channel."""
    return reshape(stack(*map(channels_last, grid)), (len(grid), -1, grid[0].dims[1]))


def _data(x: Operand) -> Operand:
    return _matrices(_both_ways(lambda a, b, c, d: (a - c, b + c, c - b, b - d), _tiles(x, 4), 4))


def _filter(a: Operand, b: Operand, c: Operand) -> tuple[Operand, ...]:
    return a, (a + c + b) * 0.5, (a + c - b) * 0.5, c


def convolve(x: Operand, filters: list[Operand]) -> Operand:
    """Of a padded tensor, with a matrix [inputs, outputs] for each of the nine taps."""
    batch, _, height, width = x.dims
    tiles, outputs = ((height - 1) // 2, (width - 1) // 2), filters[0].dims[1]
    products = batched_matmul(_data(x), stack(*_both_ways(_filter, filters, 3)))
    grid = [channels_first(reshape(item, (batch, *tiles, outputs))) for item in products]
    parts = _both_ways(lambda a, b, c, d: (a + b + c, b - c - d), grid, 4)
    indices = tuple((WHOLE, WHOLE, (i, None, 2), (j, None, 2)) for i in (0, 1) for j in (0, 1))
    whole = assemble(*parts, shape=(batch, outputs, 2 * tiles[0], 2 * tiles[1]), indices=indices)
    return cut(whole, [(0, height - 2, None), (0, width - 2, None)])


def filter_gradient(x: Operand, g: Operand) -> Operand:
    """The gradient of `convolve` for its filters, stacked. It is the same steps, transposed."""
    spread = _matrices(_both_ways(lambda a, b: (a, a + b, a - b, -b), _tiles(g, 2), 2))
    # The transformed data is four times the size of the input, too much to keep from forward.
    products = batched_matmul(swap_last_axes(_data(afresh(x))), spread)

    def transform(a: Operand, b: Operand, c: Operand, d: Operand) -> tuple[Operand, ...]:
        return a + (b + c) * 0.5, (b - c) * 0.5, (b + c) * 0.5 + d

    return stack(*_both_ways(transform, list(products), 4))
