"""Deformable convolution (Dai et al., 2017; Zhu et al., 2019)."""

import functools
import itertools
import operator
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..core.samples import Sample
from ..core.sizes import may_match
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..linalg.matmul import matmul
from ..math.arithmetic import floor
from ..math.conversion import convert, detach
from ..math.logic import where
from ..shape.creation import full, iota
from ..shape.indexing import gather
from ..shape.movement import concat, reshape, swap_last_axes, transpose

Pair = tuple[int, int]


def _check(
    x: Spec,
    offset: Spec,
    weight: Spec,
    mask: Spec | None,
    *,
    stride: Pair,
    padding: Pair,
    dilation: Pair,
    deformable_groups: int,
    groups: int,
) -> None:
    if (
        (x.ndim, weight.ndim) != (4, 4)
        or min(groups, deformable_groups, *stride, *dilation) < 1
        or not may_match((x.shape[1],), (weight.shape[1] * groups,))
        or not may_match((weight.shape[0] % groups, x.shape[1] % deformable_groups), (0, 0))
    ):
        raise invalid_argument(
            f"got shapes {list(x.shape)} and {list(weight.shape)}, expected [N, C, H, W] and "
            f"[M, C / {groups}, kH, kW], with positive steps and groups that divide the channels"
        )
    axes = zip(x.shape[2:], weight.shape[2:], stride, padding, dilation, strict=True)
    sizes = [(size + 2 * pad - gap * (k - 1) - 1) // step + 1 for size, k, step, pad, gap in axes]
    taps = deformable_groups * weight.shape[2] * weight.shape[3]
    for name, given, channels in ("offset", offset, 2 * taps), ("mask", mask, taps):
        if given is not None and not may_match(
            given.shape, shape := (x.shape[0], channels, *sizes)
        ):
            raise invalid_argument(
                f"got {name} of shape {list(given.shape)}, expected {list(shape)}"
            )


def _reference(
    x: Any,
    offset: Any,
    weight: Any,
    mask: Any = None,
    stride: Pair = (1, 1),
    padding: Pair = (0, 0),
    dilation: Pair = (1, 1),
    deformable_groups: int = 1,
    groups: int = 1,
) -> np.ndarray:
    from scipy.ndimage import map_coordinates

    out = np.zeros((len(x), len(weight), *offset.shape[2:]))
    grid = np.indices(out.shape[2:]).T * stride - padding
    for n, m, c, i, j in np.ndindex(len(x), *weight.shape):
        channel = m * groups // len(weight) * weight.shape[1] + c
        group = channel * deformable_groups // x.shape[1]
        tap = (group * weight.shape[2] + i) * weight.shape[3] + j
        at = (grid + np.multiply((i, j), dilation)).T + offset[n, 2 * tap : 2 * tap + 2]
        values = map_coordinates(x[n, channel], at, order=1, mode="grid-constant")
        out[n, m] += weight[m, c, i, j] * values * (1 if mask is None else mask[n, tap])
    return out


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    normalize=_check,
    samples=[
        Sample((2, 2, 3, 4), (2, 4, 2, 4), (3, 2, 2, 1)),
        Sample(
            *((1, 4, 3, 4), (1, 8, 3, 2), (2, 2, 1, 2), (1, 4, 3, 2)),
            **{"stride": (2, 1), "padding": (1, 0), "dilation": (1, 2)},
            **{"deformable_groups": 2, "groups": 2},
        ),
        Sample((0, 1, 2, 2), (0, 2, 2, 2), (1, 1, 1, 1)),
    ],
    reference=_reference,
)
def deformable_conv(
    x: Operand,
    offset: Operand,
    weight: Operand,
    mask: Operand = None,
    *,
    stride: Pair = (1, 1),
    padding: Pair = (0, 0),
    dilation: Pair = (1, 1),
    deformable_groups: int = 1,
    groups: int = 1,
) -> Operand:
    (batch, channels, *sizes), (filters, depth, *kernel) = x.dims, weight.dims
    outputs, pixels, width = offset.dims[2:], sizes[0] * sizes[1], channels // deformable_groups
    taps, points = kernel[0] * kernel[1], batch * outputs[0] * outputs[1]

    def by_point(y: Operand) -> Operand:
        """As [N, Ho, Wo, kH, kW, G]."""
        y = reshape(convert(y, x.dtype), (batch, deformable_groups, *kernel, *outputs))
        return transpose(y, (0, 4, 5, 2, 3, 1))

    # A pixel's channels are a row of a table, which ends in a row of zeros for what lies outside.
    table = swap_last_axes(reshape(x, (batch, deformable_groups, width, pixels)))
    table = concat(table, full(0, (batch, deformable_groups, 1, width), x.dtype), axis=2)
    choices = []
    for axis, size in enumerate(sizes):
        corner = iota((outputs[axis], *(1,) * (4 - axis))) * stride[axis] - padding[axis]
        tap = iota((kernel[axis], *(1,) * (2 - axis))) * dilation[axis]
        at = by_point(offset[:, axis::2]) + (corner + tap)
        below, neighbours = floor(detach(at)), []
        for pixel, share in (below, below + 1 - at), (below + 1, at - below):
            # As in Paddle, a point at exactly -1 is outside, and so has no slope.
            inside = (pixel >= 0) & (pixel < size) & (at > -1)
            row = convert(where(inside, pixel, 0), dtypes.int64) * (1 if axis else sizes[1])
            neighbours.append((where(inside, row, pixels), share))
        choices.append(neighbours)
    which, terms = (iota((batch, 1, 1, 1, 1, 1)), iota((deformable_groups,))), []
    for (row, down), (column, across) in itertools.product(*choices):
        share = down * across if mask is None else down * across * by_point(mask)
        values = gather(table, *which, where(row + column < pixels, row + column, pixels))
        terms.append(values * share[..., None])
    patches = reshape(functools.reduce(operator.add, terms), (points, taps, groups, depth))
    patches = reshape(transpose(patches, (2, 0, 1, 3)), (groups, points, taps * depth))
    weight = reshape(convert(weight, x.dtype), (groups, filters // groups, depth, taps))
    weight = reshape(transpose(weight, (0, 3, 2, 1)), (groups, taps * depth, filters // groups))
    out = reshape(matmul(patches, weight), (groups, batch, *outputs, filters // groups))
    return reshape(transpose(out, (1, 0, 4, 2, 3)), (batch, filters, *outputs))
