"""Sampling images and volumes at points, whose coordinates x, y and z run from -1 to 1."""

import functools
import itertools
import math
import operator
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..core.axes import along, as_shape
from ..core.promotion import promote_types
from ..core.samples import Input, Sample
from ..core.sizes import Shape, is_known, may_match
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..linalg.matmul import matmul
from ..math.arithmetic import abs, floor, maximum, round
from ..math.conversion import convert, detach
from ..math.logic import where
from ..shape.creation import full, iota
from ..shape.indexing import gather
from ..shape.movement import broadcast_to, concat, reshape, slice, stack, swap_last_axes

_MODES, _PADDINGS = ("bilinear", "nearest"), ("zeros", "border", "reflection")


def _check_grid(x: Spec, grid: Spec, *, mode: str, padding: str, align_corners: bool) -> None:
    if mode not in _MODES or padding not in _PADDINGS:
        raise invalid_argument(
            f"got mode {mode!r} and padding_mode {padding!r}, expected one of {_MODES} and one "
            f"of {_PADDINGS}"
        )
    ends = grid.shape[:1] + grid.shape[-1:]
    if not (x.ndim == grid.ndim > 2 and may_match(ends, (x.shape[0], x.ndim - 2))):
        raise invalid_argument(
            f"got shapes {list(x.shape)} and {list(grid.shape)}, expected [N, C, H, W] and "
            "[N, ..., 2], or [N, C, D, H, W] and [N, ..., 3], with as many axes in each"
        )
    if 0 in x.shape[2:] and padding != "zeros":
        raise invalid_argument(f"got shape {list(x.shape)}, which has no {padding} to sample")


def _position(coordinate: Operand, size: Any, padding: str, align_corners: bool) -> Operand:
    """In pixels, and brought inside the axis or, to read zeros, just outside it."""
    start, span = (0, size - 1) if align_corners else (-0.5, size)
    span = convert(span, coordinate.dtype)
    offset = (coordinate + 1) * (span / 2)
    if padding == "reflection":
        period = 2 * maximum(span, 1)
        offset = abs(offset - period * round(detach(offset) / period))
    position = offset + start
    low, high = (-2, size + 1) if padding == "zeros" else (0, size - 1)
    return where(position <= low, low, where(position >= high, high, position))


def _neighbours(position: Operand, mode: str) -> list[tuple[Operand, Operand]]:
    """Pixels and their weights, which are NaN where the position is."""
    if mode == "nearest":
        return [(round(detach(position)), position * 0 + 1)]
    below = floor(detach(position))
    return [(below, below + 1 - position), (below + 1, position - below)]


def _grid_reference(
    x: Any, grid: Any, mode: str = "bilinear", padding: str = "zeros", align_corners: bool = True
) -> Any:
    from scipy.ndimage import map_coordinates

    sizes = np.array(x.shape[2:])
    points = np.moveaxis((grid[..., ::-1] * (sizes - align_corners) + sizes - 1) / 2, -1, 1)
    mirror = "mirror" if align_corners else "reflect"
    edge = {"zeros": "grid-constant", "border": "nearest", "reflection": mirror}[padding]
    out = np.zeros(x.shape[:2] + grid.shape[1:-1])
    for n, c in np.ndindex(x.shape[:2]):
        out[n, c] = map_coordinates(x[n, c], points[n], order=int(mode == "bilinear"), mode=edge)
    return out


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    normalize=_check_grid,
    samples=[
        Sample((2, 3, 4, 5), Input((2, 3, 2, 2), -1.3, 1.3)),
        Sample((1, 16, 2, 3), (1, 2, 5, 2), padding="reflection", align_corners=False),
        Sample((2, 1, 2, 3, 4), (2, 1, 2, 3, 3), mode="nearest", padding="border"),
        Sample((0, 2, 3, 3), (0, 2, 2, 2)),
    ],
    reference=_grid_reference,
)
def grid_sample(
    x: Operand,
    grid: Operand,
    *,
    mode: str = "bilinear",
    padding: str = "zeros",
    align_corners: bool = True,
) -> Operand:
    (batch, channels, *sizes), points = x.dims, math.prod(grid.dims[1:-1])
    pixels, rank, shape = math.prod(sizes), len(sizes), (batch, channels, *grid.dims[1:-1])
    # Each pixel is a row of a table, which ends in a row of zeros for whatever lies outside. Many
    # channels share a row; a few have a table each, since short rows are slow to work on.
    tables, width = (1, channels) if is_known(channels) and channels >= 16 else (channels, 1)
    table = swap_last_axes(reshape(x, (batch * tables, width, pixels)))
    table = concat(table, full(0, (batch * tables, 1, width), x.dtype), axis=1)
    table = reshape(table, (batch, tables, pixels + 1, width))
    grid = reshape(convert(grid, promote_types(x.dtype, grid.dtype)), (batch, 1, points, rank))
    choices = []
    for axis, size in enumerate(sizes):
        coordinate = slice(grid, along(3, 4, rank - 1 - axis))
        taps = []
        for pixel, weight in _neighbours(_position(coordinate, size, padding, align_corners), mode):
            inside = (pixel >= 0) & (pixel < size)
            offset = convert(where(inside, pixel, 0), dtypes.int64) * math.prod(sizes[axis + 1 :])
            taps.append((where(inside, offset, pixels), weight))
        choices.append(taps)
    which, terms = (iota((batch, 1, 1)), iota((tables, 1))), []
    for corner in itertools.product(*choices):
        offsets, weights = zip(*corner, strict=True)
        row = functools.reduce(operator.add, offsets)
        values = gather(table, *which, where(row < pixels, row, pixels))
        terms.append(
            values * reshape(functools.reduce(operator.mul, weights), (batch, 1, points, 1))
        )
    return reshape(convert(swap_last_axes(functools.reduce(operator.add, terms)), x.dtype), shape)


def _check_affine(theta: Spec, *, shape: Any, align_corners: bool) -> dict[str, Any]:
    rank = len(shape := as_shape(shape)) - 2
    if rank not in (2, 3) or not may_match(theta.shape, (shape[0], rank, rank + 1)):
        raise invalid_argument(
            f"got theta of shape {list(theta.shape)} and out_shape {list(shape)}, expected "
            "[N, 2, 3] and [N, C, H, W], or [N, 3, 4] and [N, C, D, H, W]"
        )
    return {"shape": shape}


def _affine_reference(theta: Any, shape: Shape, align_corners: bool = True) -> Any:
    lines = [
        np.linspace(-1, 1, n) * (n > 1) * (1 if align_corners else 1 - 1 / n) for n in shape[2:]
    ]
    mesh = np.meshgrid(*lines, indexing="ij")
    return np.einsum("nij,j...->n...i", theta, [*mesh[::-1], np.ones(shape[2:])])


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    normalize=_check_affine,
    samples=[
        Sample((2, 2, 3), shape=(2, 1, 3, 4), align_corners=False),
        Sample((1, 3, 4), shape=(1, 2, 2, 1, 3)),
        Sample((0, 2, 3), shape=(0, 1, 2, 2)),
    ],
    reference=_affine_reference,
)
def affine_grid(theta: Operand, *, shape: Shape, align_corners: bool = True) -> Operand:
    """Where each pixel of an output of that shape is taken to by its sample's matrix."""
    sizes, lines = shape[2:], []
    for axis, size in enumerate(sizes):
        steps = iota((size, *(1,) * (len(sizes) - 1 - axis)))
        span = maximum(convert(size - 1 if align_corners else size, theta.dtype), 1)
        lines.append(broadcast_to(convert(2 * steps - (size - 1), theta.dtype) / span, sizes))
    points = stack(*lines[::-1], full(1, sizes, theta.dtype), axis=0)
    moved = matmul(theta, reshape(points, (len(sizes) + 1, math.prod(sizes))))
    return reshape(swap_last_axes(moved), (theta.dims[0], *sizes, len(sizes)))
