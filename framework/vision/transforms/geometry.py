"""Cutting, padding, flipping and resizing images."""

from collections.abc import Callable, Collection, Sequence
from numbers import Real
from typing import Any

import numpy as np

import paddle
from paddle.devices.errors import failed_check
from paddle.tensor.conventions import public

from .pixels import (
    Image,
    as_float,
    beside,
    colour,
    image_like,
    in_dtype,
    is_pil,
    is_tensor,
    module_of,
    on_planes,
    per_channel,
    planes_of,
    size_of,
)

Size = int | Sequence[int]

_PADDING_MODES = ("constant", "edge", "reflect", "symmetric")
_PIL_FILTERS = ("nearest", "bilinear", "bicubic", "box", "lanczos", "hamming")


def pair(size: Any, name: str = "size") -> tuple[int, int]:
    sizes: list[Any] = [size, size] if isinstance(size, Real) else list(size)
    if len(sizes) != 2 or min(sizes) < 1:
        raise failed_check(f"got {name} {size!r}, expected one or two positive integers")
    return int(sizes[0]), int(sizes[1])


def require_interpolation(interpolation: str, choices: Collection[str], img: Image) -> None:
    if interpolation not in choices:
        raise failed_check(
            f"got interpolation {interpolation!r} for a {type(img).__name__}, expected one of "
            f"{list(choices)}"
        )


def _flipped(img: Image, axis: int, pil_method: int) -> Image:
    if is_pil(img):
        return img.transpose(pil_method)
    return image_like(module_of(img).flip(planes_of(img), axis), img)


@public
def hflip(img: Image) -> Image:
    """Mirror an image from left to right."""
    return _flipped(img, -1, 0)


@public
def vflip(img: Image) -> Image:
    """Mirror an image from top to bottom."""
    return _flipped(img, -2, 1)


def borders(padding: Any, mode: str = "constant") -> tuple[int, ...]:
    """Left, top, right and bottom."""
    widths = (padding,) if isinstance(padding, Real) else tuple(padding)
    if len(widths) not in (1, 2, 4) or mode not in _PADDING_MODES:
        raise failed_check(
            f"got padding {padding!r} and mode {mode!r}, expected 1, 2 or 4 integers and one of "
            f"{_PADDING_MODES}"
        )
    return tuple(map(int, widths)) * (4 // len(widths))


def _sources(size: int, before: int, after: int, mode: str) -> np.ndarray:
    """The pixel that each position of a padded axis shows. Negative widths cut."""
    at = np.arange(-before, size + after)
    if mode == "reflect":
        return size - 1 - abs(at % max(2 * size - 2, 1) - (size - 1))
    if mode == "symmetric":
        return np.minimum(at % (2 * size), (-1 - at) % (2 * size))
    return at.clip(0, size - 1)


@public
def pad(img: Image, padding: Size, fill: Any = 0, padding_mode: str = "constant") -> Image:
    """Add borders: one width, two for the sides and the ends, or left, top, right and bottom."""
    left, top, right, bottom = borders(padding, padding_mode)
    (height, width), x = size_of(img), planes_of(img)
    rows = _sources(height, top, bottom, padding_mode)
    columns = _sources(width, left, right, padding_mode)
    x = x[..., rows, :][..., columns]
    if padding_mode == "constant":
        inside = np.outer(
            rows == np.arange(len(rows)) - top, columns == np.arange(len(columns)) - left
        )
        inside = x._tensor(inside) if is_tensor(x) else inside
        x = module_of(x).where(inside, x, per_channel(x, colour(img, fill), "fill"))
    return image_like(x, img)


@public
def crop(img: Image, top: int, left: int, height: int, width: int) -> Image:
    """Cut out a rectangle. What lies outside the image is zero."""
    if min(height, width) < 0:
        raise failed_check(f"got a size of {height} by {width}, expected none negative")
    bottom, right = top + height, left + width
    if is_pil(img):
        return img.crop((left, top, right, bottom))
    rows, columns = size_of(img)
    if min(top, left) < 0 or bottom > rows or right > columns:
        return pad(img, (-left, -top, right - columns, bottom - rows))
    return image_like(planes_of(img)[..., top:bottom, left:right], img)


@public
def center_crop(img: Image, output_size: Size) -> Image:
    """Cut out the middle of an image."""
    (rows, columns), (height, width) = size_of(img), pair(output_size, "output_size")
    return crop(img, round((rows - height) / 2), round((columns - width) / 2), height, width)


def _cubic(d: np.ndarray) -> np.ndarray:
    """Keys's kernel, with a = -0.75."""
    return np.where(d < 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (d - 1) * (d - 2) ** 2)


#: How far each filter of arrays reaches, and its weight at a distance. These are OpenCV's.
_KERNELS: dict[str, tuple[int, Callable[[np.ndarray], np.ndarray]]] = {
    "bilinear": (1, lambda d: 1 - d),
    "bicubic": (2, _cubic),
    "lanczos": (4, lambda d: np.sinc(d) * np.sinc(d / 4)),
}


def _taps(old: int, new: int, interpolation: str) -> tuple[np.ndarray, np.ndarray]:
    """The pixels that each new one is made from, and their weights, as [taps, new]."""
    step = old / new
    start = np.arange(new) * step
    if interpolation == "area":
        pixels = np.floor(start) + np.arange(np.ceil(step) + 1)[:, None]
        weights = (np.minimum(pixels + 1, start + step) - np.maximum(pixels, start)).clip(0)
    else:
        (reach, kernel), centre = _KERNELS[interpolation], start + (step - 1) / 2
        pixels = np.floor(centre) + np.arange(1 - reach, reach + 1)[:, None]
        weights = kernel(abs(pixels - centre))
    return pixels.clip(0, old - 1).astype(np.intp), weights / weights.sum(0)


def _resized_array(img: np.ndarray, size: tuple[int, int], interpolation: str) -> np.ndarray:
    require_interpolation(interpolation, ("nearest", "area", *_KERNELS), img)
    x = img
    for new in size:  # whole rows move, and then the axes swap
        if interpolation == "nearest":
            x = x[np.arange(new) * len(x) // new]
        else:
            pixels, weights = _taps(len(x), new, interpolation)
            rows = as_float(x[pixels])
            x = np.einsum("tn,tn...->n...", beside(rows, weights), rows)
        x = np.ascontiguousarray(x.swapaxes(0, 1))
    return in_dtype(x, img)


@on_planes
def _resized_tensor(x: Any, size: tuple[int, int], interpolation: str) -> Any:
    require_interpolation(interpolation, ("nearest", "bilinear", "bicubic", "area"), x)
    batch = as_float(x if x.ndim == 4 else x[None])
    batch = paddle.nn.functional.interpolate(batch, size, mode=interpolation)
    return batch if x.ndim == 4 else batch[0]


def pil_filter(interpolation: str) -> int:
    from PIL import Image

    return Image.Resampling[interpolation.upper()]


@public
def resize(img: Image, size: Size, interpolation: str = "bilinear") -> Image:
    """Resize to a height and a width, or so that the shorter side has one length."""
    target = pair(size)
    if isinstance(size, Real):
        height, width = size_of(img)
        shorter = min(height, width)
        target = target[0] * height // shorter, target[1] * width // shorter
    if is_pil(img):
        require_interpolation(interpolation, _PIL_FILTERS, img)
        return img.resize(target[::-1], pil_filter(interpolation))
    resized = _resized_tensor if is_tensor(planes_of(img)) else _resized_array
    return resized(img, target, interpolation)
