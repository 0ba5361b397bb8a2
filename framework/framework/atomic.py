"""Replacing a file all at once."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


def _sync_folder(folder: Path) -> None:
    with contextlib.suppress(OSError):  # Windows and some network file systems cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` once the block has ended well and it is on the disk.

    Folders are made, links are followed, and an earlier file's permissions are kept.
    """
    old = os.stat(path) if os.path.exists(path) else None
    if old and not stat.S_ISREG(old.st_mode):  # a pipe or device must stay what it is
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    if old and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
    permissions = stat.S_IMODE(old.st_mode) if old else 0o666
    try:
        with open(draft, "xb", opener=lambda name, how: os.open(name, how, permissions)) as file:
            if old:
                with contextlib.suppress(OSError, AttributeError):  # not every user or system can
                    os.chown(draft, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
                with contextlib.suppress(OSError):
                    os.chmod(draft, permissions)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(target.parent)
