"""Machine code kept on disk, so that a later process need not compile it again.

An entry's file is chosen by its key, and holds a checksum of the key and the code. So a file that
is torn, damaged or another kernel's is never run, writers need no lock, and the folder is bounded.
"""

import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path

FOLDER_VARIABLE = "TWINBLADE_CACHE_DIR"
_NAME_DIGITS = 4  # 65,536 files of a few KiB each


def _folder() -> Path | None:
    """None if it is turned off, or if another user could put code there."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "twinblade")
    chosen = os.environ.get(FOLDER_VARIABLE, usual if usual.is_absolute() else "")
    if not chosen:
        return None
    folder = Path(chosen, "kernels")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if hasattr(os, "geteuid"):
        status = folder.stat()
        if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            return None
    return folder


def _checksum(key: bytes, code: bytes) -> bytes:
    return hashlib.sha256(key + code).digest()


def read(key: bytes) -> bytes | None:
    """`key` is a digest of all that the code depends on."""
    with suppress(OSError):
        if folder := _folder():
            data = (folder / key.hex()[:_NAME_DIGITS]).read_bytes()
            if data[:32] == _checksum(key, data[32:]):
                return data[32:]
    return None


def write(key: bytes, code: bytes) -> None:
    """A folder that is read-only or full only costs the next process a compilation."""
    with suppress(OSError):
        if folder := _folder():
            (folder / key.hex()[:_NAME_DIGITS]).write_bytes(_checksum(key, code) + code)
