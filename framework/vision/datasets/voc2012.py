"""The segmentation task of PASCAL VOC 2012 (Everingham et al.)."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from ..image import FilePath, as_rgb, decoded, in_backend
from .published import Published, members, reading

_URL = "https://thor.robots.ox.ac.uk/pascal/VOC/voc2012/VOCtrainval_11-May-2012.tar"
_MD5 = "6cd6e144f989b92b3379bac3b3de84fd"
_SPLITS = {"train": "trainval", "test": "train", "valid": "val"}
_ROOT = "VOCdevkit/VOC2012"


class VOC2012(Published):
    """Photographs and their masks. As in Paddle, "train" holds both "test" and "valid"."""

    NAME = "voc2012"

    def __init__(
        self,
        data_file: FilePath | None = None,
        mode: str = "train",
        transform: Callable[[Any], Any] | None = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, _SPLITS, transform, backend)
        self.data_file = self._file(data_file, _URL, _MD5, download)
        listing = f"{_ROOT}/ImageSets/Segmentation/{_SPLITS[self.mode]}.txt"
        with reading(self.data_file, "the archive of VOC 2012"):
            stems = dict(members(self.data_file, listing.__eq__))[listing].decode().split()
            self.data = [f"{_ROOT}/JPEGImages/{stem}.jpg" for stem in stems]
            self.labels = [f"{_ROOT}/SegmentationClass/{stem}.png" for stem in stems]
            names = {*self.data, *self.labels}
            files = dict(members(self.data_file, names.__contains__))
            self._files = {name: files[name] for name in names}

    def __getitem__(self, idx: int) -> tuple[Any, Any]:
        image, mask = (
            decoded(io.BytesIO(self._files[name]), f"{name} of {self.data_file}")
            for name in (self.data[idx], self.labels[idx])
        )
        if self.backend == "cv2":
            mask = np.array(mask, self.dtype)
        return self._prepared(as_rgb(image)), in_backend(mask, self.backend)

    def __len__(self) -> int:
        return len(self.data)
