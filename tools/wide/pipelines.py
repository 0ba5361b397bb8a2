"""Loading images and saving checkpoints, for either library. The workers import this.

Each function takes the library and a folder, and returns the work to time. PyTorch's transforms are
the Pillow and tensor calls that torchvision makes, so that it need not be installed.
"""

import functools
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance

Work = Callable[[], Any]
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
PHOTOS, BATCH = 32, 16


def write_photos(folder: Path) -> None:
    numbers = np.random.default_rng(0)
    for n in range(PHOTOS):
        coarse = Image.fromarray(numbers.integers(0, 256, (48, 64, 3), np.uint8))
        coarse.resize((500, 375), Image.Resampling.BICUBIC).save(folder / f"{n}.jpg")


def _is_torch(lib: Any) -> bool:
    return lib.__name__ == "torch"


def _epoch(lib: Any, count: int, item: Callable[[int], Any], batch: int = BATCH) -> Work:
    data = lib.utils.data if _is_torch(lib) else lib.io

    class Items(data.Dataset):
        def __len__(self) -> int:
            return count

        def __getitem__(self, n: int) -> Any:
            return item(n), n

    loader = data.DataLoader(Items(), batch_size=batch, shuffle=True)
    return lambda: sum(1 for _ in loader)


def _photo_epoch(lib: Any, folder: Path, ours: Callable[[Any], list[Any]], theirs: Any) -> Work:
    """`ours` picks from `paddle.vision.transforms`, and `theirs` does the same to a PIL image."""
    if _is_torch(lib):
        mean, std = (lib.tensor(x).view(3, 1, 1) for x in (MEAN, STD))

        def transform(image: Any) -> Any:
            planes = lib.from_numpy(np.array(theirs(image))).permute(2, 0, 1).contiguous()
            return planes.float().div(255).clone().sub_(mean).div_(std)
    else:
        T = lib.vision.transforms
        transform = T.Compose([*ours(T), T.ToTensor(), T.Normalize(MEAN, STD)])
    return _epoch(lib, PHOTOS, lambda n: transform(Image.open(folder / f"{n}.jpg").convert("RGB")))


def loader_evaluation(lib: Any, folder: Path) -> Work:
    return _photo_epoch(
        lib,
        folder,
        lambda T: [T.Resize(256), T.CenterCrop(224)],
        lambda image: image.resize((341, 256), Image.Resampling.BILINEAR).crop((58, 16, 282, 240)),
    )


def _cropped_and_flipped(image: Any) -> Any:
    left, top = random.randrange(500 - 306), random.randrange(375 - 306)  # half of the area
    image = image.crop((left, top, left + 306, top + 306))
    image = image.resize((224, 224), Image.Resampling.BILINEAR)
    return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if random.random() < 0.5 else image


def _crop_and_flip(T: Any) -> list[Any]:
    return [T.RandomResizedCrop(224, (0.5, 0.5), (1, 1)), T.RandomHorizontalFlip()]


def loader_training(lib: Any, folder: Path) -> Work:
    return _photo_epoch(lib, folder, _crop_and_flip, _cropped_and_flipped)


def loader_augmented(lib: Any, folder: Path) -> Work:
    def theirs(image: Any) -> Any:
        image = _cropped_and_flipped(image)
        for kind in ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color:
            image = kind(image).enhance(random.uniform(0.6, 1.4))
        hue, *rest = image.convert("HSV").split()
        hue = Image.fromarray(np.array(hue) + np.uint8(random.randrange(25)))
        return Image.merge("HSV", (hue, *rest)).convert("RGB").rotate(random.uniform(-15, 15))

    def ours(T: Any) -> list[Any]:
        return [*_crop_and_flip(T), T.ColorJitter(0.4, 0.4, 0.4, 0.1), T.RandomRotation(15)]

    return _photo_epoch(lib, folder, ours, theirs)


def loader_small_arrays(lib: Any, _: Path) -> Work:
    images = np.random.default_rng(0).random((4096, 3, 32, 32), np.float32)
    return _epoch(lib, len(images), images.__getitem__, 128)


def _checkpoint(lib: Any, folder: Path, count: int, shape: tuple[int, ...]) -> tuple[Work, Work]:
    state = {f"layers.{n}.weight": lib.randn(shape) for n in range(count)}
    path = str(folder / f"{lib.__name__}-{count}.pdparams")
    lib.save(state, path)
    return lambda: lib.save(state, path), lambda: lib.load(path)


def save_large_tensors(lib: Any, folder: Path) -> Work:
    return _checkpoint(lib, folder, 12, (768, 3072))[0]


def load_large_tensors(lib: Any, folder: Path) -> Work:
    return _checkpoint(lib, folder, 12, (768, 3072))[1]


def save_small_tensors(lib: Any, folder: Path) -> Work:
    return _checkpoint(lib, folder, 900, (64, 64))[0]


def load_small_tensors(lib: Any, folder: Path) -> Work:
    return _checkpoint(lib, folder, 900, (64, 64))[1]


PIPELINES = [
    *(loader_evaluation, loader_training, loader_augmented, loader_small_arrays),
    *(save_large_tensors, load_large_tensors, save_small_tensors, load_small_tensors),
]


@functools.cache
def prepared(pipeline: Callable[[Any, Path], Work], lib: Any, folder: Path) -> Work:
    return pipeline(lib, folder)
