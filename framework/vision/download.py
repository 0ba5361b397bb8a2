"""Fetching published files into a cache folder."""

import hashlib
import os
from pathlib import Path

from paddle.framework.atomic import atomic_write

_PATIENCE = 60  # seconds of silence from a server


def cache_folder(*parts: str) -> Path:
    """A folder under `$XDG_CACHE_HOME/paddle`, which by default is where Paddle keeps its own."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "paddle", *parts)


def _checksum() -> "hashlib._Hash":
    return hashlib.md5(usedforsecurity=False)  # what the publishers give


def is_whole(path: Path, md5: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, _checksum).hexdigest() == md5


def cached(url: str, md5: str, folder: Path, download: bool = True) -> Path:
    """The file of that checksum. It is fetched if need be, and appears whole or not at all."""
    path = folder / url.rpartition("/")[2]
    if is_whole(path, md5):
        return path
    if not download:
        state = "damaged" if path.exists() else "missing"
        raise FileNotFoundError(f"{path} is {state}; pass download=True or the path of a copy")
    from http.client import HTTPException
    from urllib.request import urlopen

    from tqdm import tqdm

    try:
        with urlopen(url, timeout=_PATIENCE) as response, atomic_write(path) as file:
            found = _checksum()
            with tqdm(
                desc=path.name, total=response.length, unit="B", unit_scale=True, disable=None
            ) as bar:
                while chunk := response.read(1 << 18):
                    found.update(chunk)
                    bar.update(file.write(chunk))
            if found.hexdigest() != md5:
                raise OSError(f"its MD5 checksum is {found.hexdigest()}, expected {md5}")
    except (OSError, HTTPException) as error:
        raise OSError(f"could not download {url}: {error}. You may put a copy at {path}") from error
    return path
