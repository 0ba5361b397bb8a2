"""Rotations, affine maps and perspectives.

Each is a 3x3 matrix that takes a point of the result to the point of the image that it shows.
Points are (x, y, 1), measured from the top left corner of the first pixel.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import paddle
from paddle.devices.errors import failed_check
from paddle.tensor.conventions import public

from .geometry import pil_filter, require_interpolation
from .pixels import (
    Image,
    as_float,
    beside,
    colour,
    is_pil,
    is_tensor,
    on_planes,
    per_channel,
    size_of,
)

Point = Sequence[float]


def _warped_pil(img: Image, matrix: np.ndarray, size: Any, interpolation: str, fill: Any) -> Image:
    from PIL.Image import Transform

    require_interpolation(interpolation, ("nearest", "bilinear", "bicubic"), img)
    kind = Transform.PERSPECTIVE if matrix[2, :2].any() else Transform.AFFINE
    values = np.resize(fill, len(img.getbands())).astype(float if img.mode == "F" else int).tolist()
    fill = tuple(values) if values[1:] else values[0]
    numbers = matrix.ravel()[: 6 if kind == Transform.AFFINE else 8].tolist()
    return img.transform(size[::-1], kind, numbers, pil_filter(interpolation), fillcolor=fill)


@on_planes
def _warped_array(x: Any, matrix: np.ndarray, size: Any, interpolation: str, fill: Any) -> Any:
    from PIL.Image import fromarray

    fills = np.broadcast_to(per_channel(x, fill, "fill").ravel(), len(x))
    if interpolation == "nearest":  # positions move instead of values, which keeps any dtype exact
        positions = fromarray(np.arange(x[0].size, dtype=np.int32).reshape(x[0].shape))
        at = np.asarray(_warped_pil(positions, matrix, size, interpolation, -1))
        return np.where(at < 0, fills[:, None, None], x.reshape(len(x), -1).take(at, 1))
    planes = zip(map(fromarray, x.astype(np.float32)), fills, strict=True)
    return np.stack([_warped_pil(plane, matrix, size, interpolation, f) for plane, f in planes])


@on_planes
def _warped_tensor(x: Any, matrix: np.ndarray, size: Any, interpolation: str, fill: Any) -> Any:
    require_interpolation(interpolation, ("nearest", "bilinear"), x)
    rows, columns = np.indices(size) + 0.5
    points = np.stack([columns, rows, np.ones(size)], -1) @ matrix.T
    with np.errstate(all="ignore"):  # the horizon is infinitely far
        points = np.nan_to_num(points[..., :2] / points[..., 2:], nan=-1).clip(-1, 1 << 30)
    limits = size_of(x)[::-1]
    inside = x._tensor(((points >= 0) & (points < limits)).all(-1))
    points = np.floor(points) + 0.5 if interpolation == "nearest" else points
    planes = as_float(x).reshape([1, -1, *x.shape[-2:]])
    grid = beside(planes, 2 * points[None] / limits - 1)
    planes = paddle.nn.functional.grid_sample(planes, grid, interpolation, "border", False)
    planes = planes.reshape([*x.dims[:-2], *size])
    return paddle.where(inside, planes, per_channel(planes, fill, "fill"))


def _warped(img: Image, matrix: np.ndarray, size: Any, interpolation: str, fill: Any) -> Image:
    warp = _warped_pil if is_pil(img) else _warped_tensor if is_tensor(img) else _warped_array
    return warp(img, matrix, size, interpolation, colour(img, fill))


def _numbers(values: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    if np.shape(values) != shape:
        raise failed_check(f"got {name} {values!r}, expected numbers of shape {list(shape)}")
    return np.array(values, float)


def _rotation(degrees: float) -> np.ndarray:
    """Clockwise as seen, and exact for right angles."""
    cos, sin = (round(f(math.radians(degrees % 360)), 15) for f in (math.cos, math.sin))
    return np.array([[cos, -sin], [sin, cos]])


def _undoing(linear: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The matrix for a linear map that takes the point `source` to `target`."""
    matrix = np.eye(3)
    matrix[:2, :2] = inverse = np.linalg.inv(linear)
    matrix[:2, 2] = source - inverse @ target
    return matrix


def _pivot(center: Point | None, size: tuple[int, int]) -> np.ndarray:
    return np.array(size[::-1]) / 2 if center is None else _numbers(center, (2,), "center")


@public
def affine(
    img: Image,
    angle: float,
    translate: Point,
    scale: float,
    shear: float | Point,
    interpolation: str = "nearest",
    fill: Any = 0,
    center: Point | None = None,
) -> Image:
    """Shear, turn clockwise by degrees and scale about `center`, and then move by pixels."""
    if not scale > 0:
        raise failed_check(f"got scale {scale}, expected a positive number")
    angles: Any = (shear, 0) if np.ndim(shear) == 0 else np.repeat(shear, 1 + (np.size(shear) == 1))
    across, down = np.radians(_numbers(angles, (2,), "shear"))
    sheared = np.array([[1, 0], [-math.tan(down), 1]]) @ np.array([[1, -math.tan(across)], [0, 1]])
    pivot = _pivot(center, size := size_of(img))
    moved = pivot + _numbers(translate, (2,), "translate")
    matrix = _undoing(scale * _rotation(angle) @ sheared, pivot, moved)
    return _warped(img, matrix, size, interpolation, fill)


@public
def rotate(
    img: Image,
    angle: float,
    interpolation: str = "nearest",
    expand: bool = False,
    center: Point | None = None,
    fill: Any = 0,
) -> Image:
    """Turn anticlockwise by degrees. `expand` makes the result large enough to hold it all."""
    linear, size = _rotation(-angle), size_of(img)
    source = target = _pivot(None if expand else center, size)
    if expand:
        reach = abs(linear) @ source
        sides = np.ceil(source + reach) - np.floor(source - reach) if angle % 90 else 2 * reach
        size, target = (int(sides[1]), int(sides[0])), sides / 2
    return _warped(img, _undoing(linear, source, target), size, interpolation, fill)


@public
def perspective(
    img: Image,
    startpoints: Sequence[Point],
    endpoints: Sequence[Point],
    interpolation: str = "nearest",
    fill: Any = 0,
) -> Image:
    """Project an image so that four points (x, y) of it land on four others."""
    starts = _numbers(startpoints, (4, 2), "startpoints")
    equations = []
    for (u, v), (x, y) in zip(starts, _numbers(endpoints, (4, 2), "endpoints"), strict=True):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    solution = np.linalg.lstsq(np.array(equations), starts.ravel(), rcond=None)[0]
    return _warped(img, np.append(solution, 1).reshape(3, 3), size_of(img), interpolation, fill)
