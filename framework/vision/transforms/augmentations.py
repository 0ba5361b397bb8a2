"""Random transforms. They draw from Paddle's generator, once for all the images of a call."""

import math
from collections.abc import Callable, Sequence
from random import getrandbits
from typing import Any

import numpy as np

from paddle.devices.errors import failed_check
from paddle.engine import Value
from paddle.ops.random.generator import GENERATOR
from paddle.ops.random.seeding import SEEDS

from . import functional as F
from .base import BaseTransform, Keys
from .geometry import Size, borders, pair
from .pixels import Image, is_float, is_tensor, planes_of, size_of

__all__ = [
    "RandomHorizontalFlip",
    "RandomVerticalFlip",
    "RandomCrop",
    "RandomResizedCrop",
    "RandomErasing",
    "RandomRotation",
    "RandomAffine",
    "RandomPerspective",
    "BrightnessTransform",
    "ContrastTransform",
    "SaturationTransform",
    "HueTransform",
    "ColorJitter",
]

Range = Sequence[float]
Random = np.random.Generator


def _range(
    value: Any, name: str, low: float = -math.inf, high: float = math.inf, centre: float = 0
) -> tuple[float, float]:
    """Two ends, or a number that says how far they are from the centre."""
    ends = (max(centre - value, low), centre + value) if np.ndim(value) == 0 else tuple(value)
    if len(ends) != 2 or not low <= ends[0] <= ends[1] <= high:
        raise failed_check(
            f"got {name}={value!r}, expected a distance or two ordered ends in [{low}, {high}]"
        )
    return ends


def _check_input(
    value: Any,
    name: str,
    center: float = 1,
    bound: tuple[float, float] = (0, math.inf),
    clip_first_on_zero: bool = True,
) -> list[float] | None:
    """`_range` as libraries' transforms call it, with None for a range that changes nothing."""
    ends = _range(value, name, *bound, center)
    return None if ends == (center, center) else list(ends)


def _share(value: float, name: str) -> float:
    if not 0 <= value <= 1:
        raise failed_check(f"got {name}={value!r}, expected 0 to 1")
    return value


def _rectangle(random: Random, area: float, scale: Range, ratio: Range) -> tuple[int, int]:
    """Two sides. They cover a share of the area, and the first is some ratio of the second."""
    area *= random.uniform(scale[0], scale[1])
    aspect = math.exp(random.uniform(math.log(ratio[0]), math.log(ratio[1])))
    return round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))


def _placed(random: Random, img: Image, height: int, width: int) -> tuple[int, int, int, int]:
    rows, columns = size_of(img)
    top, left = int(random.integers(rows - height + 1)), int(random.integers(columns - width + 1))
    return top, left, height, width


class _Random(BaseTransform):
    """Every image of a call is changed with the same stream of numbers."""

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        if any(isinstance(item, Value) for item in inputs):
            raise NotImplementedError(
                f"{type(self).__name__} draws its numbers when it is called, so a Program would "
                "repeat one draw; apply it in the dataset"
            )
        key = getrandbits(63) if SEEDS.python_is_last() else GENERATOR.next_key()
        random = np.random.default_rng(key)
        return random, random.bit_generator.state

    def _apply_image(self, img: Image) -> Image:
        random, state = self.params or _Random._get_params(self, (img,))
        random.bit_generator.state = state
        return self._changed(img, random)

    def _changed(self, img: Image, random: Random) -> Image:
        raise NotImplementedError


class RandomHorizontalFlip(_Random):
    """Mirror from left to right, with a probability."""

    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        self.prob = _share(prob, "prob")

    def _changed(self, img: Image, random: Random) -> Image:
        return F.hflip(img) if random.random() < self.prob else img


class RandomVerticalFlip(_Random):
    """Mirror from top to bottom, with a probability."""

    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        self.prob = _share(prob, "prob")

    def _changed(self, img: Image, random: Random) -> Image:
        return F.vflip(img) if random.random() < self.prob else img


class RandomCrop(_Random):
    """Pad, and then cut out a rectangle of one size from anywhere."""

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: Any = 0,
        padding_mode: str = "constant",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        borders(0 if padding is None else padding, padding_mode)
        self.size, self.padding, self.pad_if_needed = pair(size), padding, pad_if_needed
        self.fill, self.padding_mode = fill, padding_mode

    def _changed(self, img: Image, random: Random) -> Image:
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        (rows, columns), (height, width) = size_of(img), self.size
        if any(lacking := (max(width - columns, 0), max(height - rows, 0))):
            if not self.pad_if_needed:
                raise failed_check(
                    f"RandomCrop: got an image of {rows} by {columns}, expected at least {height} "
                    f"by {width}, or pad_if_needed=True"
                )
            img = F.pad(img, lacking, self.fill, self.padding_mode)
        return F.crop(img, *_placed(random, img, height, width))


class RandomResizedCrop(_Random):
    """Cut out a share `scale` of the area, whose width over height is in `ratio`, and resize it."""

    def __init__(
        self,
        size: Size,
        scale: Range = (0.08, 1.0),
        ratio: Range = (3 / 4, 4 / 3),
        interpolation: str = "bilinear",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size, self.interpolation = pair(size), interpolation
        self.scale, self.ratio = _range(scale, "scale", 0), _range(ratio, "ratio", 1e-9)

    def _cut(self, img: Image, random: Random) -> Image:
        rows, columns = size_of(img)
        for _ in range(10):
            width, height = _rectangle(random, rows * columns, self.scale, self.ratio)
            if 0 < height <= rows and 0 < width <= columns:
                return F.crop(img, *_placed(random, img, height, width))
        height, width = round(columns / self.ratio[0]) or 1, round(rows * self.ratio[1]) or 1
        return F.center_crop(img, (min(rows, height), min(columns, width)))

    def _changed(self, img: Image, random: Random) -> Image:
        return F.resize(self._cut(img, random), self.size, self.interpolation)


class RandomErasing(_Random):
    """With a probability, fill a rectangle with `value`, or with noise if that is "random"."""

    def __init__(
        self,
        prob: float = 0.5,
        scale: Range = (0.02, 0.33),
        ratio: Range = (0.3, 3.3),
        value: Any = 0,
        inplace: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        if isinstance(value, str) and value != "random":
            raise failed_check(f"got value={value!r}, expected numbers or 'random'")
        self.prob, self.value, self.inplace = _share(prob, "prob"), value, inplace
        self.scale, self.ratio = _range(scale, "scale", 0, 1), _range(ratio, "ratio", 1e-9)

    def _patch(self, img: Image, height: int, width: int, random: Random) -> np.ndarray:
        x = planes_of(img)
        if isinstance(self.value, str):
            shape = (x.shape[-3], height, width)
            patch = random.normal(size=shape) if is_float(x) else random.integers(256, size=shape)
        else:
            patch = np.reshape(self.value, (-1, 1, 1))
        return patch if is_tensor(img) else patch.transpose(1, 2, 0)

    def _changed(self, img: Image, random: Random) -> Image:
        rows, columns = size_of(img)
        for _ in range(10 if random.random() < self.prob else 0):
            height, width = _rectangle(random, rows * columns, self.scale, self.ratio)
            if height < rows and width < columns:
                place = _placed(random, img, height, width)
                return F.erase(img, *place, self._patch(img, height, width, random), self.inplace)
        return img


class RandomRotation(_Random):
    """Turn by an angle in a range of degrees."""

    def __init__(
        self,
        degrees: float | Range,
        interpolation: str = "nearest",
        expand: bool = False,
        center: Range | None = None,
        fill: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees, self.interpolation = _range(degrees, "degrees"), interpolation
        self.expand, self.center, self.fill = expand, center, fill

    def _changed(self, img: Image, random: Random) -> Image:
        angle = random.uniform(*self.degrees)
        return F.rotate(img, angle, self.interpolation, self.expand, self.center, self.fill)


class RandomAffine(_Random):
    """Shear, turn, scale and move. `translate` gives the most, as shares of width and height."""

    def __init__(
        self,
        degrees: float | Range,
        translate: Range | None = None,
        scale: Range | None = None,
        shear: Any = None,
        interpolation: str = "nearest",
        fill: Any = 0,
        center: Range | None = None,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees = _range(degrees, "degrees")
        across, down = (0, 0) if translate is None else translate
        self.translate = _share(across, "translate"), _share(down, "translate")
        self.scale = (1, 1) if scale is None else _range(scale, "scale", 1e-9)
        shears = (
            (shear[:2], shear[2:]) if np.size(shear) == 4 else (0 if shear is None else shear, 0)
        )
        self.shear = (*_range(shears[0], "shear"), *_range(shears[1], "shear"))
        self.interpolation, self.fill, self.center = interpolation, fill, center

    def _changed(self, img: Image, random: Random) -> Image:
        angle, scale = random.uniform(*self.degrees), random.uniform(*self.scale)
        shift = (random.uniform(-1, 1, 2) * self.translate * size_of(img)[::-1]).round().tolist()
        shear = random.uniform(*self.shear[:2]), random.uniform(*self.shear[2:])
        return F.affine(img, angle, shift, scale, shear, self.interpolation, self.fill, self.center)


class RandomPerspective(_Random):
    """With a probability, move each corner inwards, by up to a share of the way to the middle."""

    def __init__(
        self,
        prob: float = 0.5,
        distortion_scale: float = 0.5,
        interpolation: str = "nearest",
        fill: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.prob, self.interpolation, self.fill = _share(prob, "prob"), interpolation, fill
        self.distortion_scale = _share(distortion_scale, "distortion_scale")

    def _changed(self, img: Image, random: Random) -> Image:
        if random.random() >= self.prob:
            return img
        corners, sides = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]), size_of(img)[::-1]
        moves = random.uniform(0, self.distortion_scale / 2, (4, 2))
        starts, ends = corners * sides, abs(corners - moves) * sides
        return F.perspective(img, starts.tolist(), ends.tolist(), self.interpolation, self.fill)


class _Adjustment(_Random):
    _adjust: Callable[..., Image]
    _LIMITS = 0.0, math.inf
    _NEUTRAL = 1

    def __init__(self, value: float | Range, keys: Keys = None) -> None:
        super().__init__(keys)
        self.value = _range(value, "value", *self._LIMITS, self._NEUTRAL)

    def _changed(self, img: Image, random: Random) -> Image:
        is_neutral = self.value == (self._NEUTRAL, self._NEUTRAL)
        return img if is_neutral else self._adjust(img, random.uniform(*self.value))


class BrightnessTransform(_Adjustment):
    """Scale the brightness by a factor within `value` of 1."""

    _adjust = staticmethod(F.adjust_brightness)


class ContrastTransform(_Adjustment):
    """Scale the contrast by a factor within `value` of 1."""

    _adjust = staticmethod(F.adjust_contrast)


class SaturationTransform(_Adjustment):
    """Scale the saturation by a factor within `value` of 1."""

    _adjust = staticmethod(F.adjust_saturation)


class HueTransform(_Adjustment):
    """Move the hues by up to `value` of the colour wheel, which is at most 0.5."""

    _adjust, _LIMITS, _NEUTRAL = staticmethod(F.adjust_hue), (-0.5, 0.5), 0


class ColorJitter(_Random):
    """Change the brightness, contrast, saturation and hue, in a random order."""

    def __init__(
        self,
        brightness: float | Range = 0,
        contrast: float | Range = 0,
        saturation: float | Range = 0,
        hue: float | Range = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.transforms = (
            *(BrightnessTransform(brightness), ContrastTransform(contrast)),
            *(SaturationTransform(saturation), HueTransform(hue)),
        )

    def _changed(self, img: Image, random: Random) -> Image:
        for n in random.permutation(len(self.transforms)):
            img = self.transforms[n]._changed(img, random)
        return img
