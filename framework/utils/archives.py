"""Unpacking tar and zip files, so that nothing lands outside their folder or half written."""

import contextlib
import functools
import glob
import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from paddle.devices.errors import invalid_argument

_ASIDE = ".unpacking-"
_DAMAGE = ValueError, KeyError, EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error


class _Member(NamedTuple):
    name: str
    is_folder: bool
    open: Callable[[], Any]
    #: What a symbolic link points to.
    link: str | None = None
    is_executable: bool = False

    @property
    def path(self) -> Path:
        return Path(self.name.lstrip("/"))


@contextlib.contextmanager
def _members(archive: Path) -> Iterator[list[_Member]]:
    """Give what an archive holds, except devices and pipes. Any other file holds nothing."""
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            yield [
                _Member(
                    x.name,
                    x.isdir(),
                    functools.partial(tar.extractfile, x),  # a hard link becomes a copy
                    x.linkname if x.issym() else None,
                    bool(x.mode & 0o100),
                )
                for x in tar
                if not x.isdev()
            ]
    elif zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield [
                _Member(x.filename, x.is_dir(), functools.partial(zipped.open, x))
                for x in zipped.infolist()
            ]
    else:
        yield []


def _stays_inside(member: _Member) -> bool:
    """A link may climb only at its start, so that no other link can make it climb further."""
    if member.path.anchor or ".." in member.path.parts:
        return False
    link = Path(member.link or "")
    climbs = link.parts.count("..")
    is_shallow = not climbs or climbs < len(member.path.parts)
    return not link.anchor and is_shallow and ".." not in link.parts[climbs:]


def _extract(members: list[_Member], root: Path) -> None:
    """Links are made last, so nothing is written through one."""
    for member in members:
        path = root / member.path
        (path if member.is_folder else path.parent).mkdir(parents=True, exist_ok=True)
        if not member.is_folder and member.link is None:
            with member.open() as source, open(path, "wb") as file:
                shutil.copyfileobj(source, file)
            if member.is_executable:
                mode = path.stat().st_mode
                path.chmod(mode | (mode & 0o444) >> 2)
    for path, link in {x.path: x.link for x in members if x.link is not None}.items():
        (root / path).symlink_to(link)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _merge(new: Path, target: Path) -> None:
    """Move files into place, beside any of the user's own. A link is replaced, not followed."""
    if _is_folder(new) and _is_folder(target):
        for child in list(new.iterdir()):
            _merge(child, target / child.name)
        return
    if _is_folder(new):
        target.unlink(missing_ok=True)
    new.replace(target)


def _unpack(archive: Path, members: list[_Member], again: bool) -> Path:
    for member in members:
        if not _stays_inside(member):
            raise ValueError(f"{member.name!r} in it leads outside its folder")
    tops = {part for member in members for part in member.path.parts[:1]}
    if not tops:  # any file that begins with zeros passes for an empty tar
        return archive
    is_single = len(tops) == 1 and archive.name not in tops
    stem = archive.stem if archive.suffix and archive.stem.strip(".") else f"{archive.name}_files"
    target = archive.with_name(min(tops) if is_single else stem)
    if again or not os.path.lexists(target):
        prefix = f"{_ASIDE}{archive.name[:40]}-"
        for left in archive.parent.glob(f"{glob.escape(prefix)}*"):
            shutil.rmtree(left, ignore_errors=True)  # its process was killed
        with tempfile.TemporaryDirectory(prefix=prefix, dir=archive.parent) as aside:
            _extract(members, new := Path(aside, "new"))
            _merge(new / target.name if is_single else new, target)
    return target


def unpacked(archive: Path, again: bool) -> Path:
    """Return the only file or folder in an archive, or a folder of them all, beside the archive.

    It is unpacked unless it is there, or if `again` is set. Any other file is returned as it is.
    The caller holds the lock of the folder.
    """
    try:
        with _members(archive) as members:
            return _unpack(archive, members, again)
    except _DAMAGE as error:
        raise invalid_argument(f"cannot unpack {archive}: {error}") from error
