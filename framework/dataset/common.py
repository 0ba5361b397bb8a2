"""Downloading a data set's files, and checking them."""

import os
from pathlib import Path

from paddle.utils.download import cache_folder, cached, md5file

__all__ = ["DATA_HOME", "download", "md5file"]

DATA_HOME = str(cache_folder("dataset"))


def download(
    url: str, module_name: str, md5sum: str | None, save_name: str | os.PathLike[str] | None = None
) -> str:
    """The path of a file in the folder `module_name` of `DATA_HOME`, fetched if need be."""
    return str(cached(url, md5sum, Path(DATA_HOME, module_name), name=save_name))
