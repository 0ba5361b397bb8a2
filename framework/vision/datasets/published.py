"""What the public datasets share."""

import contextlib
import os
import tarfile
import zlib
from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np

from paddle import get_default_dtype
from paddle.devices.errors import failed_check
from paddle.io import Dataset
from paddle.utils.download import cache_folder, cached

from ..image import FilePath, chosen_backend, in_backend


@contextlib.contextmanager
def reading(path: FilePath, expected: str) -> Iterator[None]:
    """Name the file in whatever goes wrong with its contents."""
    try:
        yield
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except (OSError, EOFError, ValueError, LookupError, tarfile.TarError, zlib.error) as error:
        raise ValueError(f"{path} is damaged, or is not {expected}: {error}") from error


def members(path: FilePath, is_wanted: Callable[[str], Any]) -> Iterator[tuple[str, bytes]]:
    """Some files of a tar archive, read in one pass. Nothing is unpacked to the disk."""
    with tarfile.open(path) as archive:
        for member in archive:
            name = member.name.removeprefix("./")
            if member.isfile() and is_wanted(name) and (file := archive.extractfile(member)):
                yield name, file.read()
        while archive.fileobj.read(1 << 20):  # gzip's checksum is at the end
            pass


class Published(Dataset[Any]):
    """A dataset with named splits, which is downloaded unless its files are given."""

    NAME: str

    def __init__(
        self,
        mode: str,
        modes: Collection[str],
        transform: Callable[[Any], Any] | None,
        backend: str | None,
    ) -> None:
        if mode.lower() not in modes:
            raise failed_check(f"got mode {mode!r}, expected one of {list(modes)}")
        self.mode, self.transform, self.backend = mode.lower(), transform, chosen_backend(backend)
        self.dtype = get_default_dtype()

    def _file(self, given: FilePath | None, url: str, md5: str, download: bool) -> str:
        path = given or cached(url, md5, cache_folder("dataset", self.NAME), download)
        return os.path.expanduser(path)

    def _prepared(self, image: Any) -> Any:
        """A transformed sample, from a PIL image or bytes in HWC order. Arrays leave as floats."""
        if isinstance(image, np.ndarray) and self.backend == "pil":
            from PIL import Image

            image = Image.fromarray(image)
        image = in_backend(image, self.backend)
        image = image if self.transform is None else self.transform(image)
        is_array = self.backend == "cv2" and isinstance(image, np.ndarray)
        return image.astype(self.dtype) if is_array else image
