"""PIL images, HW or HWC arrays, and CHW or NCHW tensors, all seen as planes: [..., C, H, W]."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import paddle
from paddle.devices.errors import failed_check, invalid_type
from paddle.engine import Operand
from paddle.ops.core.sizes import is_known

Image = Any


def is_pil(img: Image) -> bool:
    if is_tensor(img):  # so that `to_static` need not follow `sys.modules`
        return False
    return isinstance(img, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def is_tensor(img: Image) -> bool:
    return isinstance(img, Operand)


def module_of(x: Any) -> Any:
    """NumPy or Paddle, whose names agree for what transforms need."""
    return paddle if is_tensor(x) else np


def planes_of(img: Image) -> Any:
    if is_pil(img):
        img = np.asarray(img)
    if not (is_tensor(img) or isinstance(img, np.ndarray)):
        raise invalid_type(f"got a {type(img).__name__}, expected a PIL image, array or Tensor")
    if img.ndim not in ((3, 4) if is_tensor(img) else (2, 3)):
        raise invalid_type(
            f"got an image of shape {list(img.shape)}, expected an HW or HWC array, or a CHW or "
            "NCHW Tensor"
        )
    return img if is_tensor(img) else np.atleast_3d(img).transpose(2, 0, 1)


def size_of(img: Image) -> tuple[int, int]:
    """The height and the width."""
    if is_pil(img):
        return img.height, img.width
    height, width = img.dims[-2:] if is_tensor(planes_of(img)) else img.shape[:2]
    if not is_known(height, width):
        raise failed_check(f"got an image of shape {img.shape}, expected a known size")
    return height, width


def is_float(x: Any) -> bool:
    return x.dtype.kind in "fV"  # NumPy knows bfloat16 as "V"


def as_float(x: Any) -> Any:
    return x if x.dtype.kind == "f" and x.dtype.itemsize > 2 else x.astype("float32")


def in_dtype(x: Any, like: Any) -> Any:
    """Floats go back to integers by rounding, and saturate."""
    if is_float(x) and not is_float(like):
        x = x.round()
        if like.dtype.kind in "iu" and like.dtype.itemsize < 4:
            limits = np.iinfo(like.dtype.numpy if is_tensor(like) else like.dtype)
            x = x.clip(limits.min, limits.max)
    return x if x.dtype == like.dtype else x.astype(like.dtype)


def beside(x: Any, values: Any) -> Any:
    """Numbers as the same kind of object as `x`, in its dtype."""
    if is_tensor(x):
        return (values if is_tensor(values) else x._tensor(np.asarray(values))).astype(x.dtype)
    return np.asarray(values).astype(x.dtype)


def per_channel(x: Any, values: Any, name: str) -> Any:
    """One number, or one for each channel, shaped to broadcast against planes."""
    values = beside(x, values).reshape((-1, 1, 1))
    if values.shape[0] not in (1, x.shape[-3]) and x.shape[-3] > 0:
        raise failed_check(
            f"got {values.shape[0]} values of {name} for an image of {x.shape[-3]} channels"
        )
    return values


def colour(img: Image, fill: Any) -> Any:
    """A fill as numbers. A PIL image also takes a colour's name, and RGB where it has alpha."""
    if not is_pil(img) or np.isscalar(fill) != isinstance(fill, str):
        return 0 if fill is None else fill
    if isinstance(fill, str):
        from PIL import ImageColor

        return ImageColor.getcolor(fill, img.mode)
    return (*fill, 255) if img.mode == "RGBA" and np.size(fill) == 3 else colour(None, fill)


def image_like(planes: Any, img: Image) -> Image:
    """Planes as the kind of image that `img` is."""
    if is_tensor(img):
        return planes
    is_flat = len(planes) == 1 and (is_pil(img) or img.ndim == 2)
    pixels = planes[0] if is_flat else planes.transpose(1, 2, 0)
    if not is_pil(img):
        return np.array(pixels, order="C")
    from PIL import Image

    if img.mode == "1" or len(planes) != len(img.getbands()):
        return Image.fromarray(np.ascontiguousarray(pixels))
    result = Image.frombytes(img.mode, pixels.shape[1::-1], pixels.tobytes())
    if img.palette:
        result.putpalette(img.getpalette(img.palette.mode), img.palette.mode)
    result.info = img.info.copy()
    return result


def on_planes(function: Callable[..., Any]) -> Callable[..., Image]:
    """Let a function of planes take and give any kind of image, in the dtype that came."""

    @functools.wraps(function)
    def call(img: Image, *args: Any) -> Image:
        planes = planes_of(img)
        return image_like(in_dtype(function(planes, *args), planes), img)

    return call
