"""Transforms as objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import functional as F
from .augmentations import *  # noqa: F403
from .base import BaseTransform, Keys
from .base import Compose as Compose
from .geometry import Size, borders, pair
from .pixels import Image, is_tensor


class ToTensor(BaseTransform):
    """Make a tensor. Bytes become floats from 0 to 1."""

    def __init__(self, data_format: str = "CHW", keys: Keys = None) -> None:
        super().__init__(keys)
        self.data_format = data_format

    def _apply_image(self, img: Image) -> Any:
        return F.to_tensor(img, self.data_format)


class Resize(BaseTransform):
    """Resize to a height and a width, or so that the shorter side has one length."""

    def __init__(self, size: Size, interpolation: str = "bilinear", keys: Keys = None) -> None:
        super().__init__(keys)
        pair(size)
        self.size, self.interpolation = size, interpolation

    def _apply_image(self, img: Image) -> Image:
        return F.resize(img, self.size, self.interpolation)


class CenterCrop(BaseTransform):
    """Cut out the middle."""

    def __init__(self, size: Size, keys: Keys = None) -> None:
        super().__init__(keys)
        self.size = pair(size)

    def _apply_image(self, img: Image) -> Image:
        return F.center_crop(img, self.size)


class Pad(BaseTransform):
    """Add borders: one width, two for the sides and the ends, or left, top, right and bottom."""

    def __init__(
        self, padding: Size, fill: Any = 0, padding_mode: str = "constant", keys: Keys = None
    ) -> None:
        super().__init__(keys)
        borders(padding, padding_mode)
        self.padding, self.fill, self.padding_mode = padding, fill, padding_mode

    def _apply_image(self, img: Image) -> Image:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


class Transpose(BaseTransform):
    """Reorder the axes, by default from HWC to CHW. A PIL image gives an array."""

    def __init__(self, order: Sequence[int] = (2, 0, 1), keys: Keys = None) -> None:
        super().__init__(keys)
        self.order = order

    def _apply_image(self, img: Image) -> Any:
        pixels: Any = img if is_tensor(img) else np.array(img)
        return (pixels[..., None] if pixels.ndim == 2 else pixels).transpose(self.order)


class Normalize(BaseTransform):
    """`(img - mean) / std` for each channel. A PIL image gives an array."""

    def __init__(
        self,
        mean: Any = 0.0,
        std: Any = 1.0,
        data_format: str = "CHW",
        to_rgb: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.mean, self.std, self.data_format, self.to_rgb = mean, std, data_format, to_rgb

    def _apply_image(self, img: Image) -> Any:
        return F.normalize(img, self.mean, self.std, self.data_format, self.to_rgb)


class Grayscale(BaseTransform):
    """Make a grey image with one channel, or with three equal ones."""

    def __init__(self, num_output_channels: int = 1, keys: Keys = None) -> None:
        super().__init__(keys)
        self.num_output_channels = num_output_channels

    def _apply_image(self, img: Image) -> Image:
        return F.to_grayscale(img, self.num_output_channels)
