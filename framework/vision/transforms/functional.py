"""Transforms as functions. Each gives the kind of image that it got, unless it says otherwise."""

from typing import Any

import numpy as np

import paddle
from paddle.devices.errors import failed_check
from paddle.tensor.conventions import public

from .colours import adjust_brightness, adjust_contrast, adjust_hue, adjust_saturation, to_grayscale
from .geometry import center_crop, crop, hflip, pad, resize, vflip
from .pixels import Image, as_float, beside, image_like, is_pil, is_tensor, per_channel, planes_of
from .warps import affine, perspective, rotate

__all__ = [
    "to_tensor",
    "hflip",
    "vflip",
    "resize",
    "pad",
    "affine",
    "rotate",
    "perspective",
    "to_grayscale",
    "crop",
    "center_crop",
    "adjust_brightness",
    "adjust_contrast",
    "adjust_saturation",
    "adjust_hue",
    "normalize",
    "erase",
]

# Paddle's manual has custom transforms call these.
_is_pil_image, _is_tensor_image = is_pil, is_tensor


def _is_numpy_image(img: Image) -> bool:
    return isinstance(img, np.ndarray) and img.ndim in (2, 3)


def _is_channels_last(data_format: str) -> bool:
    if data_format.upper() not in ("CHW", "HWC"):
        raise failed_check(f"got data_format {data_format!r}, expected 'CHW' or 'HWC'")
    return data_format.upper() == "HWC"


def _move_channels(x: Any, source: int, destination: int) -> Any:
    return (paddle if is_tensor(x) else np).moveaxis(x, source, destination)


@public
def to_tensor(pic: Image, data_format: str = "CHW") -> paddle.Tensor:
    """An image as a tensor. Bytes and bits become floats from 0 to 1; other values stay."""
    x = planes_of(pic)
    x = _move_channels(x, -3, -1) if _is_channels_last(data_format) else x
    if is_tensor(x):
        return x.astype("float32") / 255 if x.dtype == paddle.uint8 else x
    if x.dtype == np.uint8:
        x = np.divide(x, 255, dtype=np.float32, order="C")
    elif x.dtype.kind == "b":
        x = x.astype(np.float32)
    elif x.dtype.kind == "u" and x.dtype.itemsize == 2:  # which would be read as bfloat16
        x = x.astype(np.int32)
    return paddle.to_tensor(x)


@public
def normalize(
    img: Image, mean: Any, std: Any, data_format: str = "CHW", to_rgb: bool = False
) -> Any:
    """`(img - mean) / std` for each channel, as floats in `data_format`.

    A PIL image gives an array. `to_rgb` reverses the channels of an array, the one kind of image
    that may be BGR.
    """
    is_last, x = _is_channels_last(data_format), planes_of(img)
    if is_tensor(img) and is_last:
        x = _move_channels(img, -1, -3)
    elif isinstance(img, np.ndarray):
        x = img if img.ndim == 3 and not is_last else x
        x = x[::-1] if to_rgb else x
    x = as_float(x)
    if x.shape[-3] == 1:  # grey takes any number of statistics
        mean, std = (beside(x, values).reshape((-1, 1, 1)) for values in (mean, std))
    else:
        mean, std = per_channel(x, mean, "mean"), per_channel(x, std, "std")
    if not is_tensor(x):
        x = np.ascontiguousarray(x)
    x = (x - mean) / std
    return _move_channels(x, -3, -1) if is_last and (is_tensor(x) or np.ndim(img) > 2) else x


@public
def erase(img: Image, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Image:
    """Overwrite `h` rows from `i` and `w` columns from `j` with `v`, laid out as the image is."""
    x = planes_of(img)
    if is_pil(img) or not inplace:
        x = x.clone() if is_tensor(x) else x.copy()
    v = beside(x, v)
    if not is_tensor(x):
        v = planes_of(v) if v.ndim > 1 else per_channel(x, v, "v")
    x[..., i : i + h, j : j + w] = v
    if inplace and is_pil(img):
        img.paste(image_like(x, img))
    return img if inplace else image_like(x, img)
