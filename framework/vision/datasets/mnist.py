"""MNIST (LeCun, Cortes and Burges) and Fashion-MNIST (Xiao, Rasul and Vollgraf)."""

import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ..image import FilePath
from .published import Published, reading


def _read_idx(path: str, rank: int) -> np.ndarray:
    with reading(path, f"an IDX file of {'images' if rank == 3 else 'labels'}"):
        data = Path(path).read_bytes()
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        if data[:4] != bytes([0, 0, 8, rank]):
            raise ValueError(f"it starts with {data[:4]!r}")
        shape = np.frombuffer(data, ">u4", rank, offset=4).tolist()
        return np.frombuffer(data, np.uint8, offset=4 + 4 * rank).reshape(shape)


class MNIST(Published):
    """28x28 handwritten digits: 60,000 to "train" on and 10,000 to "test" on."""

    NAME = "mnist"
    URL_PREFIX = "https://storage.googleapis.com/cvdf-datasets/mnist/"
    #: The checksums of each split's images and labels.
    MD5: ClassVar = {
        "train": ("f68b3c2dcbeaaa9fbdd348bbdeb94873", "d53e105ee54ea40749a09fcbcd1e9432"),
        "test": ("9fb629c4189551a2d022fa330f9573f3", "ec29112dd5afa0611ce80d1b7f02629c"),
    }

    def __init__(
        self,
        image_path: FilePath | None = None,
        label_path: FilePath | None = None,
        mode: str = "train",
        transform: Callable[[Any], Any] | None = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, self.MD5, transform, backend)
        url = self.URL_PREFIX + ("train" if self.mode == "train" else "t10k")
        image_md5, label_md5 = self.MD5[self.mode]
        self.image_path = self._file(image_path, f"{url}-images-idx3-ubyte.gz", image_md5, download)
        self.label_path = self._file(label_path, f"{url}-labels-idx1-ubyte.gz", label_md5, download)
        images, labels = _read_idx(self.image_path, 3), _read_idx(self.label_path, 1)
        if len(images) != len(labels):
            raise ValueError(
                f"{self.image_path} has {len(images)} images, but {self.label_path} has "
                f"{len(labels)} labels"
            )
        self._shape = height, width = images.shape[1:]
        self.images = list(images.reshape(-1, height * width).astype(np.float32))
        self.labels = list(labels.astype(np.int64)[:, None])

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        pixels = self.images[idx].reshape(self._shape).astype(np.uint8)
        return self._prepared(pixels), np.array(self.labels[idx], np.int64)

    def __len__(self) -> int:
        return len(self.labels)


class FashionMNIST(MNIST):
    """28x28 pictures of clothes, laid out as MNIST is."""

    NAME = "fashion-mnist"
    URL_PREFIX = (
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/"
    )
    MD5: ClassVar = {
        "train": ("8d4fb7e6c68d591d4c3dfef9ec88bf0d", "25c81989df183df01b3e8a0aad5dffbe"),
        "test": ("bef4ecab320f06d8554ea6380940ec79", "bb300cfdad3c16e7a12a480ee83cd310"),
    }
