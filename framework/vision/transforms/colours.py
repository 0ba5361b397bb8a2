"""Changing the colours of grey and RGB images. An alpha channel stays as it is."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from paddle.devices.errors import failed_check
from paddle.tensor.conventions import public

from .pixels import (
    Image,
    as_float,
    beside,
    image_like,
    in_dtype,
    is_float,
    is_pil,
    is_tensor,
    module_of,
    on_planes,
    planes_of,
)


def _plain(img: Image) -> Image:
    """With colours for channels, instead of a palette's numbers, inks or bits."""
    if not is_pil(img) or img.mode in ("L", "LA", "RGB", "RGBA") or img.mode[0] in "IF":
        return img
    return img.convert("L" if img.mode == "1" else "RGBA" if "transparency" in img.info else "RGB")


def _colour_count(x: Any) -> int:
    if not 1 <= x.shape[-3] <= 4:
        raise failed_check(f"got {x.shape[-3]} channels, expected grey or RGB, and any alpha")
    return 1 if x.shape[-3] < 3 else 3


def _white(x: Any) -> int:
    """As in Paddle, a float tensor runs to 1 and a float array to 255."""
    if is_float(x):
        return 1 if is_tensor(x) else 255
    return 65535 if x.dtype.itemsize > 1 else 255


def _of_colours(function: Callable[[Any, float], Any]) -> Callable[[Image, float], Image]:
    """Apply a function to the colour planes."""

    @on_planes
    def apply(x: Any, factor: float) -> Any:
        xp, count = module_of(x), _colour_count(x)
        colours = in_dtype(function(x[..., :count, :, :], factor), x)
        return (
            colours
            if count == x.shape[-3]
            else xp.concatenate([colours, x[..., count:, :, :]], axis=-3)
        )

    return functools.wraps(function)(lambda img, factor: apply(_plain(img), float(factor)))


def _clipped(function: Callable[[Any, float], Any]) -> Callable[[Image, float], Image]:
    """`_of_colours` for a function of floats, whose results are kept from black to white."""
    return _of_colours(lambda x, factor: function(as_float(x), factor).clip(0, _white(x)))


def _channels(x: Any) -> list[Any]:
    return [x[..., n : n + 1, :, :] for n in range(_colour_count(x))]


def _grey(x: Any) -> Any:
    """The luma of ITU-R BT.601."""
    red, *others = _channels(x)
    return 0.299 * red + 0.587 * others[0] + 0.114 * others[1] if others else red


@_clipped
def _brightness(x: Any, factor: float) -> Any:
    return x * factor


@_clipped
def _contrast(x: Any, factor: float) -> Any:
    return x * factor + _grey(x).mean(axis=(-2, -1), keepdims=True) * (1 - factor)


@_clipped
def _saturation(x: Any, factor: float) -> Any:
    return x * factor + _grey(x) * (1 - factor)


@_of_colours
def _hue(x: Any, turn: float) -> Any:
    if x.shape[-3] == 1:
        return x
    x = as_float(x)
    xp, (red, green, blue) = module_of(x), _channels(x)
    value = xp.maximum(xp.maximum(red, green), blue)
    chroma = value - xp.minimum(xp.minimum(red, green), blue)
    sixths = xp.where(green == value, blue - red + 2 * chroma, red - green + 4 * chroma)
    sixths = xp.where(red == value, green - blue, sixths) / (chroma + beside(x, chroma == 0))
    angle = sixths + beside(x, np.reshape([5, 3, 1], (3, 1, 1)) + 6 * turn)
    angle = angle - 6 * xp.floor(angle / 6)
    return value - chroma * xp.minimum(angle, 4 - angle).clip(0, 1)


def _enhanced(img: Image, factor: float, ours: Callable[..., Image], pillows: str) -> Image:
    if not factor >= 0:
        raise failed_check(f"got the factor {factor}, expected one that is not negative")
    if is_pil(img) and img.mode in ("L", "RGB"):
        from PIL import ImageEnhance

        return getattr(ImageEnhance, pillows)(img).enhance(factor)
    return ours(img, factor)


@public
def adjust_brightness(img: Image, brightness_factor: float) -> Image:
    """Scale the brightness: 0 gives black, and 1 the image as it is."""
    return _enhanced(img, brightness_factor, _brightness, "Brightness")


@public
def adjust_contrast(img: Image, contrast_factor: float) -> Image:
    """Scale the contrast: 0 gives one flat grey, and 1 the image as it is."""
    return _enhanced(img, contrast_factor, _contrast, "Contrast")


@public
def adjust_saturation(img: Image, saturation_factor: float) -> Image:
    """Scale the saturation: 0 gives greys, and 1 the image as it is."""
    return _enhanced(img, saturation_factor, _saturation, "Color")


@public
def adjust_hue(img: Image, hue_factor: float) -> Image:
    """Move every hue by a part of the colour wheel, from -0.5 to 0.5."""
    if not -0.5 <= hue_factor <= 0.5:
        raise failed_check(f"got hue_factor {hue_factor}, expected -0.5 to 0.5")
    if is_pil(img) and img.mode == "RGB":
        levels = np.arange(256)
        table = [*((levels + int(hue_factor * 255)) % 256).tolist(), *levels.tolist() * 2]
        return img.convert("HSV").point(table).convert("RGB")
    return _hue(img, hue_factor)


@public
def to_grayscale(img: Image, num_output_channels: int = 1) -> Image:
    """A grey image with one channel, or with three equal ones."""
    if num_output_channels not in (1, 3):
        raise failed_check(f"got num_output_channels {num_output_channels}, expected 1 or 3")
    x = planes_of(img := _plain(img))
    grey = in_dtype(_grey(as_float(x)), x)
    return image_like(module_of(x).concatenate([grey] * num_output_channels, axis=-3), img)
