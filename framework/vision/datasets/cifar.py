"""CIFAR-10 and CIFAR-100 (Krizhevsky, 2009)."""

import io
import re
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from paddle.framework.unpickling import Source, read_pickle

from ..image import FilePath
from .published import Published, members, reading


class Cifar10(Published):
    """32x32 pictures in 10 classes: 50,000 to "train" on and 10,000 to "test" on."""

    NAME = "cifar"
    URL = "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz"
    MD5 = "c58f30108f718f92721af3b95e74349a"
    _BATCHES: ClassVar = {"train": r"data_batch_\d+", "test": "test_batch"}
    _LABELS = "labels"

    def __init__(
        self,
        data_file: FilePath | None = None,
        mode: str = "train",
        transform: Callable[[Any], Any] | None = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, self._BATCHES, transform, backend)
        self.data_file = self._file(data_file, self.URL, self.MD5, download)
        is_batch = re.compile(f"(.*/)?{self._BATCHES[self.mode]}").fullmatch
        with reading(self.data_file, f"the Python version of {type(self).__name__}"):
            batches = {name: self._pairs(data) for name, data in members(self.data_file, is_batch)}
            if not batches:
                raise ValueError(f"it has no {self.mode} batches")
        self.data = [pair for name in sorted(batches) for pair in batches[name]]

    def _pairs(self, pickled: bytes) -> list[tuple[np.ndarray, int]]:
        batch = read_pickle(Source(io.BytesIO(pickled), len(pickled)))
        if not isinstance(batch, dict):
            raise ValueError(f"a batch is a {type(batch).__name__}")
        batch = {key.decode() if isinstance(key, bytes) else key: batch[key] for key in batch}
        pixels = np.asarray(batch["data"], np.uint8).reshape(-1, 3 * 32 * 32)
        return list(zip(pixels, batch[self._LABELS], strict=True))

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        pixels, label = self.data[idx]
        image = np.ascontiguousarray(pixels.reshape(3, 32, 32).transpose(1, 2, 0))
        return self._prepared(image), np.array(label, np.int64)

    def __len__(self) -> int:
        return len(self.data)


class Cifar100(Cifar10):
    """32x32 pictures in 100 classes: 50,000 to "train" on and 10,000 to "test" on."""

    URL = "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz"
    MD5 = "eb9058c3a382ffc7106e4002c42a8d85"
    _BATCHES: ClassVar = {"train": "train", "test": "test"}
    _LABELS = "fine_labels"
