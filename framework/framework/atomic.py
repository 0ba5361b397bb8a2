"""Replacing files all at once."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Self


def _sync_folder(folder: Path) -> None:
    with contextlib.suppress(OSError):  # Windows and some network file systems cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Drafts:
    """Files that replace others when a `with` block ends well, and so are all on the disk."""

    def __init__(self) -> None:
        self._targets: dict[Path, Path] = {}

    @contextlib.contextmanager
    def write(self, path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
        """Folders are made, links are followed, and an earlier file's permissions are kept."""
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
        self._targets[draft], mode = target, stat.S_IMODE(old.st_mode) if old else 0o666
        try:
            with open(draft, "xb", opener=lambda name, how: os.open(name, how, mode)) as file:
                if old:
                    with contextlib.suppress(OSError, AttributeError):  # not everyone can
                        os.chown(draft, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
                    with contextlib.suppress(OSError):
                        os.chmod(draft, mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            if error.errno and error.filename in (None, str(draft)):
                error.filename = os.fspath(path)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if not failure:
                self._replace()
        finally:
            for draft in self._targets:
                draft.unlink(missing_ok=True)

    def _replace(self) -> None:
        with contextlib.ExitStack() as stack:
            # Freeing an old file's blocks is slow. While it is open, no rename waits for that.
            for target in self._targets.values() if os.name == "posix" else ():
                with contextlib.suppress(OSError):
                    stack.enter_context(target.open("rb"))
            for draft, target in self._targets.items():
                os.replace(draft, target)
        for folder in {target.parent for target in self._targets.values()}:
            _sync_folder(folder)


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` once the block has ended well and it is on the disk."""
    with Drafts() as drafts, drafts.write(path) as file:
        yield file
