"""Replacing files all at once."""

import contextlib
import errno
import glob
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


@contextlib.contextmanager
def locked(path: str | os.PathLike[str], writes: bool) -> Iterator[None]:
    """Keep a save apart from other saves and from loads, where a file's folder can be locked."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(ImportError, OSError):
            import fcntl

            descriptor = os.open(os.path.dirname(os.path.realpath(path)), os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX if writes else fcntl.LOCK_SH)
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a fork would keep it
        yield


def waiting(path: str | os.PathLike[str], tag: str) -> Path:
    """Return the name that a file has until the first file of its set has been replaced."""
    target = Path(os.path.realpath(path))
    name = os.fsencode(target.name)[-234:].decode(errors="ignore")  # the whole fits in 255 bytes
    return target.with_name(f"{name}.{tag[:16]}.new")


class Drafts:
    """Files that replace others when a `with` block ends well, and so are all on the disk.

    Several are replaced as one. The first holds `tag`, a hexadecimal digest, and replacing it
    commits the set. The others wait beside their targets under that tag until then, so wherever
    the process stops, the first file that is in place leads a reader to its own.
    """

    def __init__(self) -> None:
        self.tag = ""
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
            if self._targets and not failure:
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
            first, *others = self._targets
            if others:
                with locked(self._targets[first], writes=True):
                    self._replace_set(first, others)
            else:
                self._move({first: self._targets[first]})

    def _replace_set(self, first: Path, others: list[Path]) -> None:
        targets = {draft: self._targets[draft] for draft in others}
        has_old = self._targets[first].exists()
        staged = {x: waiting(y, self.tag) if has_old else y for x, y in targets.items()}
        new = [path for path in staged.values() if not path.exists()]
        try:
            self._move(staged)
            self._move({first: self._targets[first]})
        finally:
            for path in new if first.exists() else ():
                path.unlink(missing_ok=True)
        self._move({staged[x]: y for x, y in targets.items() if has_old})
        for target in targets.values():
            stem = glob.escape(waiting(target, "").name.removesuffix(".new"))
            for stale in target.parent.glob(f"{stem}{'[0-9a-f]' * 16}.new"):
                stale.unlink(missing_ok=True)

    @staticmethod
    def _move(moves: dict[Path, Path]) -> None:
        """Rename files, and have that on the disk before anything later is."""
        for source, target in moves.items():
            os.replace(source, target)
        for folder in {target.parent for target in moves.values()}:
            _sync_folder(folder)


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` once the block has ended well and it is on the disk."""
    with Drafts() as drafts, drafts.write(path) as file:
        yield file
