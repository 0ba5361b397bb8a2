"""Datasets of the files in a folder."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from paddle.devices.errors import failed_check
from paddle.io import Dataset

from ..image import FilePath, as_rgb, get_image_backend, in_backend, opened

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")
#: Folders that archivers, file servers and Windows leave behind.
_LITTER = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def has_valid_extension(filename: str, extensions: str | Sequence[str]) -> bool:
    endings = [extensions] if isinstance(extensions, str) else extensions
    return filename.lower().endswith(tuple(ending.lower() for ending in endings))


def pil_loader(path: FilePath) -> Any:
    return as_rgb(opened(path))


def default_loader(path: FilePath) -> Any:
    """An upright RGB image, in the current back end's form."""
    return in_backend(pil_loader(path), get_image_backend())


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if name[0] != "." and name not in _LITTER)


def _fail(error: OSError) -> None:
    raise error


def _files(top: str, root: str) -> list[str]:
    """Follows links, but to no folder twice, and not back to the root or above it."""
    found, seen, inside = [], set(), os.path.join(os.path.realpath(root), "")
    for folder, folders, names in os.walk(top, onerror=_fail, followlinks=True):
        real = os.path.join(os.path.realpath(folder), "")
        is_new = real not in seen and (folder == root or not inside.startswith(real))
        seen.add(real)
        folders[:] = _visible(folders) if is_new else []
        if is_new:
            found.append((folder, _visible(names)))
    return [os.path.join(folder, name) for folder, names in sorted(found) for name in names]


class _Folder(Dataset[Any]):
    samples: list[Any]

    def __init__(
        self,
        root: FilePath,
        loader: Callable[[str], Any] | None = None,
        extensions: Sequence[str] | None = None,
        transform: Callable[[Any], Any] | None = None,
        is_valid_file: Callable[[str], bool] | None = None,
    ) -> None:
        if extensions is not None and is_valid_file is not None:
            raise failed_check("got both extensions and is_valid_file, expected one of them")
        self.root, self.transform = os.path.expanduser(root), transform
        self.loader = loader or default_loader
        self.extensions = IMG_EXTENSIONS if extensions is None else extensions
        self._scan(is_valid_file or (lambda path: has_valid_extension(path, self.extensions)))
        if not self.samples:
            kind = "that is_valid_file accepts" if is_valid_file else f"ending in {self.extensions}"
            where = "the subfolders of " if isinstance(self, DatasetFolder) else ""
            raise RuntimeError(f"found no files {kind} in {where}{self.root}")

    def _scan(self, is_wanted: Callable[[str], bool]) -> None:
        raise NotImplementedError

    def _loaded(self, path: str) -> Any:
        sample = self.loader(path)
        return sample if self.transform is None else self.transform(sample)

    def __len__(self) -> int:
        return len(self.samples)


class DatasetFolder(_Folder):
    """Pairs of a sample and its class, from one subfolder for each class."""

    def _scan(self, is_wanted: Callable[[str], bool]) -> None:
        self.classes = _visible(next(os.walk(self.root, onerror=_fail))[1])
        self.class_to_idx = {name: index for index, name in enumerate(self.classes)}
        self.samples = [
            (path, index)
            for name, index in self.class_to_idx.items()
            for path in filter(is_wanted, _files(os.path.join(self.root, name), self.root))
        ]
        self.targets = [index for _, index in self.samples]

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path, target = self.samples[index]
        return self._loaded(path), target


class ImageFolder(_Folder):
    """The images anywhere under a folder, without labels. Each comes in a list of its own."""

    def _scan(self, is_wanted: Callable[[str], bool]) -> None:
        self.samples = list(filter(is_wanted, _files(self.root, self.root)))

    def __getitem__(self, index: int) -> list[Any]:
        return [self._loaded(self.samples[index])]
