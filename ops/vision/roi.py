"""Pooling over regions of interest.

A region's bin weighs each pixel by a weight of its row times one of its column. The sums over all
bins are one sparse product, whose gradient is the transposed product.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument
from ...devices.portable import on_host, require_range
from ..core.samples import Input, Sample
from ..core.sizes import may_match
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.arithmetic import abs, ceil, floor, maximum, sign
from ..math.conversion import convert, detach
from ..math.logic import where
from ..math.reduction import sum
from ..shape.creation import iota
from ..shape.indexing import INDEX, gather, positions
from ..shape.movement import reshape, transpose

_BINS = {"image": INDEX, "rows": dtypes.FLOAT, "columns": dtypes.FLOAT}
_CHANNELS_FIRST, _CHANNELS_LAST = (0, 3, 1, 2), (0, 2, 3, 1)


def _spans(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat position of each bin's first weight that is not zero, and how far they reach."""
    used, length = weights != 0, weights.shape[-1]
    first, after = used.argmax(-1), length - used[..., ::-1].argmax(-1)
    starts = np.arange(first.size).reshape(first.shape) * length
    return starts + first, (after - first) * used.any(-1)


def _bin_matrix(images: int, image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> Any:
    """A sparse matrix with a row for each bin, and a column for each pixel of each image."""
    from scipy.sparse import csr_array

    height, width = rows.shape[-1], columns.shape[-1]
    shape = (len(rows) * rows.shape[1] * columns.shape[1], images * height * width)
    if 0 in shape:
        return csr_array(shape, dtype=rows.dtype)
    (top, tall), (left, wide) = _spans(rows), _spans(columns)
    parts = image[:, None, None], top[..., None], tall[..., None], left[:, None], wide[:, None]
    image, top, tall, left, wide = (part.ravel() for part in np.broadcast_arrays(*parts))
    corner, counts = (image.astype(int) * height + top % height) * width + left % width, tall * wide
    edges = np.concatenate([[0], counts.cumsum()])
    down, across = np.divmod(np.arange(edges[-1]) - edges[:-1].repeat(counts), wide.repeat(counts))
    weights = rows.take(top.repeat(counts) + down) * columns.take(left.repeat(counts) + across)
    return csr_array((weights, corner.repeat(counts) + down * width + across, edges), shape)


def _binned(x: Spec, image: Spec, rows: Spec, columns: Spec) -> Spec:
    return x.like((*rows.shape[:2], columns.shape[1], x.shape[3]))


def _bin_samples(shape: tuple[int, ...], **attrs: Any) -> list[Sample]:
    """The weights are constants, which gradients do not reach."""
    rows, columns = np.arange(24.0).reshape(3, 2, 4) % 3, np.arange(15.0).reshape(3, 1, 5) % 4
    return [Sample(shape, positions((3,), 2, 0), rows, columns, **attrs)]


@primitive(
    dtypes=dtypes.FLOAT,
    operand_dtypes=_BINS,
    rule=_binned,
    gradient=lambda g, out, x, *bins: (bin_spread(g, *bins, images=x.dims[0]), None, None, None),
    samples=_bin_samples((2, 4, 5, 3)),
    reference=lambda x, image, rows, columns: np.einsum(
        "ryxc,riy,rjx->rijc", x[image], rows, columns
    ),
)
def bin_sums(xp: Any, x: Array, image: Array, rows: Array, columns: Array) -> Array:
    """[R, I, J, C] from NHWC images, each region's image, and weights [R, I, H] and [R, J, W]."""
    require_range(xp, "bin_sums", image, 0, len(x), "image")

    def sums(x: np.ndarray, *bins: Any) -> np.ndarray:
        matrix = _bin_matrix(len(x), *bins).astype(x.dtype, copy=False)
        return matrix @ x.reshape(matrix.shape[1], x.shape[3])

    shape = (*rows.shape[:2], columns.shape[1], x.shape[3])
    return on_host(xp, sums, x, image, rows, columns).reshape(shape)


@primitive(
    dtypes=dtypes.FLOAT,
    operand_dtypes=_BINS,
    rule=lambda x, image, rows, columns, *, images: x.like(
        (images, rows.shape[2], columns.shape[2], x.shape[3])
    ),
    gradient=lambda g, out, x, *bins, images: (bin_sums(g, *bins), None, None, None),
    samples=_bin_samples((3, 2, 1, 3), images=2),
    reference=lambda x, image, rows, columns, images: np.einsum(
        "rijc,rn,riy,rjx->nyxc", x, np.eye(images)[image], rows, columns
    ),
)
def bin_spread(
    xp: Any, x: Array, image: Array, rows: Array, columns: Array, *, images: int
) -> Array:
    """The transpose of `bin_sums`."""
    require_range(xp, "bin_spread", image, 0, images, "image")

    def spread(x: np.ndarray, *bins: Any) -> np.ndarray:
        matrix = _bin_matrix(images, *bins).astype(x.dtype, copy=False)
        return matrix.T @ x.reshape(matrix.shape[0], x.shape[3])

    shape = (images, rows.shape[2], columns.shape[2], x.shape[3])
    return on_host(xp, spread, x, image, rows, columns).reshape(shape)


def _maxima_reference(x: Any, image: Any, rows: Any, columns: Any) -> np.ndarray:
    inside = (rows[:, :, None, :, None] * columns[:, None, :, None, :] != 0)[..., None]
    values = np.where(inside, x[image][:, None, None], -np.inf)
    return values.reshape(*values.shape[:3], -1, x.shape[3]).argmax(3)


def _maxima(x: np.ndarray, image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    matrix = _bin_matrix(len(x), image, rows, columns)
    matrix.eliminate_zeros()
    table, counts = x.reshape(matrix.shape[1], x.shape[3]), np.diff(matrix.indptr)
    found = np.zeros((len(counts), x.shape[3]), np.int64)
    # Bins of one size go together, a cacheful at a time.
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        ranks = np.arange(count, 0, -1, dtype=np.min_scalar_type(count))[:, None, None]
        for bins in np.array_split(alike, 1 + len(alike) * count * x.shape[3] // (1 << 17)):
            pixels = matrix.indices[matrix.indptr[bins] + np.arange(count)[:, None]]
            values = table[pixels]
            is_best = (values == values.max(0)) | np.isnan(values)
            pixels %= x.shape[1] * x.shape[2]
            found[bins] = np.take_along_axis(pixels.T, count - (is_best * ranks).max(0), 1)
    return found.reshape(*rows.shape[:2], columns.shape[1], x.shape[3])


@primitive(
    dtypes=dtypes.FLOAT,
    operand_dtypes=_BINS,
    rule=lambda *specs: Spec(_binned(*specs).shape, dtypes.int64),
    samples=_bin_samples((2, 4, 5, 3)),
    reference=_maxima_reference,
)
def bin_maxima(xp: Any, x: Array, image: Array, rows: Array, columns: Array) -> Array:
    """Where in its image each bin's first largest value is, among the pixels that have weight."""
    require_range(xp, "bin_maxima", image, 0, len(x), "image")
    return on_host(xp, _maxima, x, image, rows, columns)


def _sampling_reference(start: Any, size: Any, length: int, ratio: int) -> np.ndarray:
    out = np.zeros((*start.shape, length))
    for r, i in np.ndindex(start.shape):
        count = ratio if ratio > 0 else math.ceil(size[r, 0])
        for at in (start[r, i] + (n + 0.5) * size[r, 0] / count for n in range(count)):
            if -1 <= at <= length:
                out[r, i] += [np.interp(at, range(length), e) / count for e in np.eye(length)]
    return out


def _sampling_weights(start: np.ndarray, size: np.ndarray, length: int, ratio: int) -> np.ndarray:
    is_finite = np.isfinite(start + size)
    start, size = np.where(is_finite, start, 0), np.nan_to_num(size, posinf=0, neginf=0)
    count = np.full_like(size, ratio) if ratio > 0 else np.ceil(size).clip(0)
    step, skipped = size / count.clip(1), np.zeros_like(start)
    most = int(count.max(initial=0))
    if ratio <= 0:  # points are over half a pixel apart, so only so many are near the image
        skipped, most = np.floor((-2 - start) / step.clip(0.5)).clip(0), min(most, 2 * length + 8)
    number = skipped[..., None] + np.arange(most, dtype=start.dtype)
    at = start[..., None] + (number + 0.5) * step[..., None]
    share = ((number < count[..., None]) & (at >= -1) & (at <= length)) / count.clip(1)[..., None]
    below, part = np.divmod(at.clip(0, max(length - 1, 0)), 1)
    below = below.astype(int) + np.arange(start.size).reshape(*start.shape, 1) * (length + 2)
    pixels, shares = np.ravel([below, below + 1]), np.ravel([share * (1 - part), share * part])
    weights = np.bincount(pixels, shares, start.size * (length + 2)).astype(start.dtype)
    weights = weights.reshape(*start.shape, length + 2)[..., :length]
    return np.where(is_finite[..., None], weights, np.nan)


@primitive(
    dtypes=dtypes.FLOAT,
    rule=lambda start, size, *, length, ratio: start.like((*start.shape, length)),
    gradient=False,
    samples=[
        Sample(Input((3, 2), -6, 4), Input((3, 1), 0, 9), length=5, ratio=ratio) for ratio in (0, 2)
    ],
    reference=_sampling_reference,
)
def sampling_weights(xp: Any, start: Array, size: Array, *, length: int, ratio: int) -> Array:
    """Each pixel's weight in a bin's mean of `ratio` interpolated points, or of one a pixel."""
    return on_host(xp, partial(_sampling_weights, length=length, ratio=ratio), start, size)


def _check_regions(x: Spec, boxes: Spec, image: Spec, *, size: Any, **_: Any) -> None:
    if x.ndim != 4 or image.ndim != 1 or not may_match(boxes.shape, (image.shape[0], 4)):
        raise invalid_argument(
            f"got shapes {list(x.shape)} and {list(boxes.shape)}, expected NCHW images and boxes "
            "of shape [R, 4]"
        )
    if len(size) != 2 or min(size) < 1:
        raise invalid_argument(f"got output_size {list(size)}, expected two positive integers")


def _sides(x: Operand, boxes: Operand, size: tuple[int, int]) -> list[tuple[Any, ...]]:
    """For the rows and then the columns: the boxes' two edges, the bins and the pixels."""
    boxes = convert(detach(boxes), x.dtype)
    return [
        (boxes[:, n : n + 1], boxes[:, n + 2 : n + 3], bins, length)
        for n, bins, length in zip((1, 0), size, x.dims[2:], strict=True)
    ]


def _rounded(x: Operand) -> Operand:
    """Halves go away from zero."""
    return sign(x) * floor(abs(x) + 0.5)


def _covered(start: Operand, end: Operand, length: Any) -> Operand:
    """1 for the pixels that each bin touches, and 0 for the others."""
    pixel = iota((length,))
    inside = (pixel >= floor(start)[..., None]) & (pixel < ceil(end)[..., None])
    return convert(inside, start.dtype)


def _region_samples(channels: int, **attrs: Any) -> list[Sample]:
    boxes = np.array([[0.5, 1, 4.25, 3], [-2, -1, 2, 9], [7, 7, 9, 9]])
    return [
        Sample((2, channels, 4, 5), boxes[:count], positions((count,), 2, 0), size=(2, 3), **attrs)
        for count in (3, 0)
    ]


def _region_op(reference: Any, samples: list[Sample]) -> Any:
    return composite(
        dtypes=dtypes.FLOAT,
        operand_dtypes={"boxes": dtypes.REAL, "image": INDEX},
        widens=True,
        normalize=_check_regions,
        samples=samples,
        reference=reference,
    )


def _align_reference(x: Any, boxes: Any, image: Any, size: Any, **_: Any) -> np.ndarray:
    from scipy.ndimage import map_coordinates

    out = np.zeros((len(boxes), x.shape[1], *size))
    for r, c, i, j in np.ndindex(out.shape):
        step = (boxes[r, :1:-1] - boxes[r, 1::-1]) / size
        counts = np.ceil(step).astype(int)
        for point in np.ndindex(*counts):
            at = boxes[r, 1::-1] - 0.5 + ((i, j) + (np.array(point) + 0.5) / counts) * step
            if (at >= -1).all() and (at <= x.shape[2:]).all():
                value = map_coordinates(x[image[r], c], at[:, None], order=1, mode="nearest")
                out[r, c, i, j] += value[0] / counts.prod()
    return out


@_region_op(_align_reference, _region_samples(2))
def roi_align(
    x: Operand,
    boxes: Operand,
    image: Operand,
    *,
    size: tuple[int, int],
    scale: float = 1.0,
    ratio: int = -1,
    aligned: bool = True,
) -> Operand:
    weights = []
    for low, high, bins, length in _sides(x, boxes, size):
        extent = (high - low) * scale
        step = (extent if aligned else maximum(extent, 1)) / bins
        start = low * scale - 0.5 * aligned + iota((bins,)) * step
        weights.append(sampling_weights(start, step, length=length, ratio=ratio))
    return transpose(bin_sums(transpose(x, _CHANNELS_LAST), image, *weights), _CHANNELS_FIRST)


def _windows(boxes: np.ndarray, size: Any) -> Any:
    """For references: each bin's position in the result, and its pixels."""
    for r, i, j in np.ndindex(len(boxes), *size):
        left, top, right, bottom = np.sign(boxes[r]) * np.floor(np.abs(boxes[r]) + 0.5)
        ys, xs = (
            np.linspace(top, bottom + 1, size[0] + 1),
            np.linspace(left, right + 1, size[1] + 1),
        )
        ends = (ys[i], ys[i + 1]), (xs[j], xs[j + 1])
        yield r, i, j, *(slice(max(math.floor(a), 0), max(math.ceil(b), 0)) for a, b in ends)


def _pool_reference(x: Any, boxes: Any, image: Any, size: Any) -> np.ndarray:
    out = np.zeros((len(boxes), x.shape[1], *size))
    for r, i, j, rows, columns in _windows(boxes, size):
        if (window := x[image[r], :, rows, columns]).size:
            out[r, :, i, j] = window.max((1, 2))
    return out


@_region_op(_pool_reference, _region_samples(2))
def roi_pool(
    x: Operand, boxes: Operand, image: Operand, *, size: tuple[int, int], scale: float = 1.0
) -> Operand:
    covered = []
    for low, high, bins, length in _sides(x, boxes, size):
        low, number = _rounded(low * scale), iota((bins,))
        extent = maximum(_rounded(high * scale) - low + 1, 1)
        start, end = floor(number * extent / bins), ceil((number + 1) * extent / bins)
        covered.append(_covered(low + start, low + end, length))
    batch, channels, height, width = x.dims
    pixels = transpose(x, _CHANNELS_LAST)
    found = bin_maxima(detach(pixels), image, *covered)
    table = reshape(pixels, (batch, height * width, channels))
    largest = gather(table, image[:, None, None, None], found, iota((channels,)))
    rows, columns = (sum(each, axis=2) > 0 for each in covered)
    largest = where(rows[:, :, None, None] & columns[:, None, :, None], largest, 0)
    return transpose(largest, _CHANNELS_FIRST)


def _position_reference(x: Any, boxes: Any, image: Any, size: Any) -> np.ndarray:
    x = x.reshape(len(x), -1, *size, *x.shape[2:])
    out = np.zeros((len(boxes), *x.shape[1:4]))
    for r, i, j, rows, columns in _windows(boxes, size):
        if (window := x[image[r], :, i, j, rows, columns]).size:
            out[r, :, i, j] = window.mean((1, 2))
    return out


@_region_op(_position_reference, _region_samples(12))
def psroi_pool(
    x: Operand, boxes: Operand, image: Operand, *, size: tuple[int, int], scale: float = 1.0
) -> Operand:
    (batch, channels, height, width), regions, cells = x.dims, boxes.dims[0], size[0] * size[1]
    if not may_match((channels // cells * cells,), (channels,)):
        raise invalid_argument(f"got {channels} channels, expected a multiple of the {cells} bins")
    weights = []
    for low, high, bins, length in _sides(x, boxes, size):
        low, number = _rounded(low) * scale, iota((bins,))
        extent = maximum((_rounded(high) + 1) * scale - low, 0.1)
        covered = _covered(low + number * extent / bins, low + (number + 1) * extent / bins, length)
        weights.append(covered / maximum(sum(covered, axis=2, keepdim=True), 1))
    # Each bin reads maps of its own, so it counts as a region of another image.
    cell, count = iota((cells,)), regions * cells
    maps = transpose(reshape(x, (batch, channels // cells, cells, height, width)), (0, 2, 3, 4, 1))
    means = bin_sums(
        reshape(maps, (batch * cells, height, width, channels // cells)),
        reshape(image[:, None] * cells + cell, (count,)),
        reshape(gather(weights[0], cell // size[1], axis=1), (count, 1, height)),
        reshape(gather(weights[1], cell % size[1], axis=1), (count, 1, width)),
    )
    return transpose(reshape(means, (regions, *size, channels // cells)), _CHANNELS_FIRST)
