"""Fetching published files into a cache folder."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from paddle.devices.errors import invalid_argument, invalid_type
from paddle.utils.atomic import atomic_write

__all__ = ["get_path_from_url", "get_weights_path_from_url"]

_PATIENCE = 60  # seconds of silence from a server


def cache_folder(*parts: str) -> Path:
    """A folder under `$XDG_CACHE_HOME/paddle`, which by default is where Paddle keeps its own."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "paddle", *parts)


WEIGHTS_HOME = str(cache_folder("hapi", "weights"))


def _checksum() -> "hashlib._Hash":
    return hashlib.md5(usedforsecurity=False)  # what the publishers give


def md5file(fname: str | os.PathLike[str]) -> str:
    """The MD5 checksum of a file."""
    with open(fname, "rb") as file:
        return hashlib.file_digest(file, _checksum).hexdigest()


def is_whole(path: Path, md5: str | None) -> bool:
    return path.is_file() and (md5 is None or md5file(path) == md5)


def _file_name(url: str) -> str:
    name = urlsplit(url).path.rpartition("/")[2]
    if name in ("", ".", "..") or Path(name).name != name:
        raise invalid_argument(f"got the URL {url!r}, expected one that ends in a file's name")
    return name


def cached(
    url: str, md5: str | None, folder: Path, download: bool = True, name: Any = None
) -> Path:
    """The file of that checksum. It is fetched if need be, and appears whole or not at all."""
    path = folder / (name or _file_name(url))
    if is_whole(path, md5):
        return path
    if not download:
        state = "damaged" if path.exists() else "missing"
        raise FileNotFoundError(f"{path} is {state}; pass download=True or the path of a copy")
    _fetch(url, md5, path)
    return path


def _fetch(url: str, md5: str | None, path: Path) -> None:
    from http.client import HTTPException
    from urllib.request import urlopen

    from tqdm import tqdm

    try:
        with urlopen(url, timeout=_PATIENCE) as response, atomic_write(path) as file:
            found, size = _checksum(), getattr(response, "length", None)
            with tqdm(desc=path.name, total=size, unit="B", unit_scale=True, disable=None) as bar:
                while chunk := response.read(1 << 18):
                    found.update(chunk)
                    bar.update(file.write(chunk))
            if md5 is not None and found.hexdigest() != md5:
                raise OSError(f"its MD5 checksum is {found.hexdigest()}, expected {md5}")
            if size and file.tell() != size:  # `read` does not report it
                raise OSError(f"the server sent {file.tell()} of its {size} bytes")
    except (OSError, HTTPException) as error:
        raise OSError(f"could not download {url}: {error}. You may put a copy at {path}") from error


def _unpacked(archive: Path, again: bool) -> Path:
    """The only file or folder in an archive, or a folder of them all. Other files stay as they are.

    It is unpacked aside and then renamed, so it too appears whole or not at all.
    """
    import shutil
    import tarfile
    import tempfile
    import zipfile

    is_tar = tarfile.is_tarfile(archive)
    if not (is_tar or zipfile.is_zipfile(archive)):
        return archive
    opened: Any = tarfile.open if is_tar else zipfile.ZipFile
    with opened(archive) as file, tempfile.TemporaryDirectory(dir=archive.parent) as aside:
        names = file.getnames() if is_tar else file.namelist()
        tops = {part for name in names for part in Path(name.lstrip("/")).parts[:1]}
        if not tops:  # any file that begins with zeros passes for an empty tar
            return archive
        is_single = len(tops) == 1 and tops.isdisjoint({"..", archive.name})
        stem = archive.stem if archive.suffix else f"{archive.name}_files"
        target = archive.with_name(min(tops) if is_single else stem)
        if again or not target.exists():
            new = Path(aside, "new")
            file.extractall(new, **({"filter": "data"} if is_tar else {}))
            new = new / target.name if is_single else new
            if target.is_dir():  # it may hold files of the user's own
                shutil.copytree(new, target, dirs_exist_ok=True)
            else:
                new.replace(target)
    return target


def _decompress(fname: str | os.PathLike[str]) -> str:
    """Unpack a tar or zip file beside itself, and give the path of what it holds."""
    if (path := _unpacked(Path(fname), again=True)) == Path(fname):
        raise invalid_type(f"got {fname}, expected a tar or zip file")
    return str(path)


def _get_unique_endpoints(trainer_endpoints: Iterable[str]) -> set[str]:
    """The first "host:port" of each host, so that one process there downloads for all."""
    return set({x.rpartition(":")[0]: x for x in sorted(trainer_endpoints, reverse=True)}.values())


def is_url(path: str) -> bool:
    """Whether a string is an HTTP or HTTPS address."""
    return path.startswith(("http://", "https://"))


def get_path_from_url(
    url: str,
    root_dir: str | os.PathLike[str],
    md5sum: str | None = None,
    check_exist: bool = True,
    decompress: bool = True,
    method: str = "get",
) -> str:
    """Download a file to a folder, unless it is there and `check_exist` is set. Give its path.

    With `decompress`, the path is that of what a tar or zip file holds. `method` changes nothing.
    """
    if not is_url(url):
        raise AssertionError(f"get_path_from_url: got {url!r}, expected an HTTP or HTTPS address")
    path = Path(root_dir, _file_name(url))
    if is_new := not (check_exist and is_whole(path, md5sum)):
        _fetch(url, md5sum, path)
    return str(_unpacked(path, is_new) if decompress else path)


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    """`get_path_from_url` to the folder `WEIGHTS_HOME`."""
    return get_path_from_url(url, WEIGHTS_HOME, md5sum)
