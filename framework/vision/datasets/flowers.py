"""Oxford's 102 flowers (Nilsback and Zisserman, 2008)."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from ..image import FilePath, as_rgb, decoded
from .published import Published, members, reading

_HOME = "https://www.robots.ox.ac.uk/~vgg/data/flowers/102/"
_IMAGES = f"{_HOME}102flowers.tgz", "52808999861908f626f3c1f4e79d11fa"
_LABELS = f"{_HOME}imagelabels.mat", "e0620be6f572b9609742df49c70aed4d"
_IDS = f"{_HOME}setid.mat", "a5357ecc9cb78c4bef273ce3793fc85c"
_SPLITS = {"train": "tstid", "test": "trnid", "valid": "valid"}


def _numbers(path: str, key: str) -> np.ndarray:
    from scipy.io.matlab import MatReadError, loadmat

    with reading(path, f"a MATLAB file that has {key!r}"), open(path, "rb") as file:
        try:
            return loadmat(file)[key].ravel().astype(np.int64)
        except MatReadError as error:
            raise ValueError(error) from error


class Flowers(Published):
    """Photographs with labels from 1 to 102. As in Paddle, "train" is the authors' test split."""

    NAME = "flowers"

    def __init__(
        self,
        data_file: FilePath | None = None,
        label_file: FilePath | None = None,
        setid_file: FilePath | None = None,
        mode: str = "train",
        transform: Callable[[Any], Any] | None = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, _SPLITS, transform, backend)
        self.data_file = self._file(data_file, *_IMAGES, download)
        self.labels = _numbers(self._file(label_file, *_LABELS, download), "labels")
        self.indexes = _numbers(self._file(setid_file, *_IDS, download), _SPLITS[self.mode])
        names = {f"jpg/image_{number:05}.jpg": number for number in self.indexes}
        with reading(self.data_file, "the archive of flowers"):
            files = dict(members(self.data_file, names.__contains__))
            self._files = {number: files[name] for name, number in names.items()}

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        number = self.indexes[idx]
        image = decoded(io.BytesIO(self._files[number]), f"{number} of {self.data_file}")
        return self._prepared(as_rgb(image)), np.array([self.labels[number - 1]])

    def __len__(self) -> int:
        return len(self.indexes)
