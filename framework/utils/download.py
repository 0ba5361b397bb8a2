"""Fetching published files into a cache folder."""

import contextlib
import glob
import hashlib
import itertools
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from paddle.devices.errors import invalid_argument, invalid_type
from paddle.utils.atomic import atomic_write, locked

__all__ = ["get_path_from_url", "get_weights_path_from_url"]

DOWNLOAD_RETRY_LIMIT = 3  # attempts in all
_PATIENCE = 60  # seconds of silence from a server
_PAUSE = 1.0  # seconds between attempts


def cache_folder(*parts: str) -> Path:
    """A folder under `$XDG_CACHE_HOME/paddle`, which by default is where Paddle keeps its own."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "paddle", *parts)


WEIGHTS_HOME = str(cache_folder("hapi", "weights"))


class Checksum(NamedTuple):
    """A hash function's name, and the hexadecimal digits that a file's hash begins with."""

    algorithm: str
    digits: str

    def hasher(self) -> Any:
        return hashlib.new(self.algorithm, usedforsecurity=False)

    def of(self, path: str | os.PathLike[str]) -> str:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, self.hasher).hexdigest()

    def accepts(self, found: str) -> bool:
        return found.startswith(self.digits)


def _md5(md5sum: str | None) -> Checksum | None:
    """Return the checksum that publishers give, which must be whole."""
    if md5sum is not None and not (isinstance(md5sum, str) and len(md5sum) == 32):
        raise invalid_argument(f"got the MD5 checksum {md5sum!r}, expected 32 hexadecimal digits")
    return None if md5sum is None else Checksum("md5", md5sum.lower())


def md5file(fname: str | os.PathLike[str]) -> str:
    """The MD5 checksum of a file."""
    return Checksum("md5", "").of(fname)


def _is_whole(path: Path, checksum: Checksum | None) -> bool:
    return path.is_file() and (checksum is None or checksum.accepts(checksum.of(path)))


def file_name(url: str) -> str:
    """Return the last part of an address's path."""
    name = urlsplit(url).path.rpartition("/")[2]
    if name in ("", ".", "..") or Path(name).name != name:
        raise invalid_argument(f"got the URL {url!r}, expected one that ends in a file's name")
    return name


class _Spoilt(OSError):
    """What arrived is not the file."""


def _transfer(url: str, checksum: Checksum | None, path: Path) -> None:
    from urllib.request import urlopen

    from tqdm import tqdm

    with urlopen(url, timeout=_PATIENCE) as response, atomic_write(path) as file:
        hasher, size = checksum and checksum.hasher(), getattr(response, "length", None)
        with tqdm(desc=path.name, total=size, unit="B", unit_scale=True, mininterval=1) as bar:
            while chunk := response.read(1 << 18):
                bar.update(file.write(chunk))
                if hasher:
                    hasher.update(chunk)
        if size and file.tell() != size:  # `read` does not report it
            raise _Spoilt(f"the server sent {file.tell()} of its {size} bytes")
        if checksum and hasher and not checksum.accepts(found := hasher.hexdigest()):
            kind = checksum.algorithm.upper()
            raise _Spoilt(f"its {kind} checksum is {found}, expected {checksum.digits}")


def _may_pass(error: BaseException) -> bool:
    """Return whether a failure is the network's or the server's, so that another try may work."""
    from http.client import HTTPException
    from urllib.error import HTTPError

    if isinstance(error, HTTPError):
        return error.code >= 500 or error.code in (408, 429)
    cause = getattr(error, "reason", error)
    return isinstance(cause, _Spoilt | HTTPException | ConnectionError | TimeoutError)


def _fetch(url: str, checksum: Checksum | None, path: Path, again: bool = False) -> bool:
    """Download a file unless it is there, and return whether it is new. The folder is locked."""
    from http.client import HTTPException

    if not again and _is_whole(path, checksum):
        return False
    for left in path.parent.glob(f".{glob.escape(path.name[:40])}.{'?' * 12}.tmp"):
        with contextlib.suppress(OSError):
            left.unlink()  # its process was killed
    for attempt in itertools.count(1):
        try:
            _transfer(url, checksum, path)
            break
        except (OSError, HTTPException) as error:
            if attempt >= DOWNLOAD_RETRY_LIMIT or not _may_pass(error):
                raise OSError(
                    f"could not download {url}: {error}. You may put a copy at {path}"
                ) from error
        time.sleep(_PAUSE)
    return True


def _turn(path: Path) -> contextlib.AbstractContextManager[None]:
    """Wait for any other process that is fetching or unpacking into a file's folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return locked(path.with_name(".lock"), writes=True)  # the file itself may be a link


def cached(
    url: str, md5: str | None, folder: Path, download: bool = True, name: Any = None
) -> Path:
    """The file of that checksum, which is fetched if need be."""
    path = folder / (name or file_name(url))
    if download:
        with _turn(path):
            _fetch(url, _md5(md5), path)
    elif not _is_whole(path, _md5(md5)):
        state = "damaged" if path.exists() else "missing"
        raise FileNotFoundError(f"{path} is {state}; pass download=True or the path of a copy")
    return path


def obtain(
    url: str, checksum: Checksum | None, path: Path, again: bool = False, unpacks: bool = True
) -> Path:
    """Download a file to a path, and return that or the path of what an archive holds."""
    from .archives import unpacked  # loads tarfile and zipfile

    if not is_url(url):
        raise AssertionError(f"download: got {url!r}, expected an HTTP or HTTPS address")
    with _turn(path):
        is_new = _fetch(url, checksum, path, again)
        return unpacked(path, again=is_new) if unpacks else path


def _map_path(url: str, root_dir: str | os.PathLike[str]) -> str:
    return os.path.join(root_dir, file_name(url))


def _md5check(fullname: str | os.PathLike[str], md5sum: str | None = None) -> bool:
    return md5sum is None or md5file(fullname) == md5sum.lower()


def _download(
    url: str, path: str | os.PathLike[str], md5sum: str | None = None, method: str = "get"
) -> str:
    return get_path_from_url(url, path, md5sum, decompress=False)


def _decompress(fname: str | os.PathLike[str]) -> str:
    """Unpack a tar or zip file beside itself, and give the path of what it holds."""
    from .archives import unpacked

    with _turn(Path(fname)):
        path = unpacked(Path(fname), again=True)
    if path == Path(fname):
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
    path = Path(_map_path(url, root_dir))
    return str(obtain(url, _md5(md5sum), path, again=not check_exist, unpacks=decompress))


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    """`get_path_from_url` to the folder `WEIGHTS_HOME`."""
    return get_path_from_url(url, WEIGHTS_HOME, md5sum)
