"""Reading image files."""

import contextlib
import os
import struct
import warnings
from typing import Any, BinaryIO

import numpy as np

import paddle
from paddle.devices.errors import failed_check

FilePath = str | os.PathLike[str]

_BACKENDS = ("pil", "cv2", "tensor")
_backend = "pil"
_BITS_PER_SAMPLE = 258  # a TIFF tag


def chosen_backend(backend: str | None) -> str:
    if backend is not None and backend not in _BACKENDS:
        raise failed_check(f"got the image backend {backend!r}, expected one of {_BACKENDS}")
    return backend or _backend


def set_image_backend(backend: str) -> None:
    """Choose what images load as: "pil" images, "cv2" HWC arrays, or "tensor" CHW tensors."""
    global _backend
    _backend = chosen_backend(backend)


def get_image_backend() -> str:
    """What images load as."""
    return _backend


def _turn_upright(image: Any) -> None:
    from PIL import ImageOps

    # Unreadable EXIF data does no harm to the pixels. Pillow raises many kinds of error for it.
    with contextlib.suppress(SyntaxError, ValueError, TypeError, OSError, struct.error):
        ImageOps.exif_transpose(image, in_place=True)


def decoded(file: BinaryIO, name: FilePath, upright: bool = True) -> Any:
    """A whole PIL image, turned upright as its EXIF data says."""
    from PIL import Image, UnidentifiedImageError

    try:
        image = Image.open(file)
        image.load()
    except UnidentifiedImageError:
        raise OSError(f"{name} is damaged, or is no image of a format that Pillow reads") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise OSError(f"the image {name} is damaged: {error}") from error
    except Image.DecompressionBombError as error:
        raise OSError(f"the image {name} is too large: {error}") from error
    if upright:
        _turn_upright(image)
    return image


def opened(path: FilePath) -> Any:
    with open(path, "rb") as file:
        return decoded(file, path)


def _white(image: Any, pixels: np.ndarray) -> int:
    """The format decides it for integers. As in Pillow, those of 32 bits run to 255.

    No format says whether floats run to 1 or to 255. Most lit pixels do, so glare changes nothing.
    """
    if image.mode == "F":
        return 255 if 2 * np.count_nonzero(pixels > 1) >= np.count_nonzero(pixels > 0) else 1
    if ";16" in image.mode or (image.mode == "I" and image.format in ("PPM", "PNG")):
        return 65535
    return 32767 if getattr(image, "tag_v2", {}).get(_BITS_PER_SAMPLE) == (16,) else 255


def as_rgb(image: Any) -> Any:
    """Three channels of 8 bits. 16-bit pixels are scaled, where Pillow would clip them."""
    from PIL import Image

    if image.mode[0] in "IF":
        pixels = np.nan_to_num(np.asarray(image, np.float32))
        if pixels.max() > (white := _white(image, pixels)):
            warnings.warn(
                f"some 32-bit pixels of an image are over {white}, so 8 bits lose them; read it "
                "with a loader of your own, such as paddle.vision.image_load",
                stacklevel=2,
            )
        image = Image.fromarray((pixels.clip(0, white) * (255 / white)).round().astype(np.uint8))
    elif "transparency" in image.info:
        image = image.convert("RGBA")
    return image if image.mode == "RGB" else image.convert("RGB")


def in_backend(image: Any, backend: str) -> Any:
    """A PIL image as the kind of object that a back end gives."""
    if backend == "pil":
        return image
    pixels = np.array(image)
    return (
        pixels if backend == "cv2" else paddle.to_tensor(np.atleast_3d(pixels).transpose(2, 0, 1))
    )


def image_load(path: FilePath, backend: str | None = None) -> Any:
    """Read an image: "pil" keeps its mode, "cv2" gives a BGR array and "tensor" RGB planes."""
    backend, image = chosen_backend(backend), opened(path)
    if backend == "pil":
        return image
    pixels = in_backend(as_rgb(image), backend)
    return pixels[..., ::-1].copy() if backend == "cv2" else pixels
