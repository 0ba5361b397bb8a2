"""The files of one checkpoint: its `.pdparams`, and the companions that are saved with it.

All carry one label. Replacing the `.pdparams` file commits a save, and a companion that has yet to
be renamed is found by that file's label.
"""

import contextlib
import hashlib
import os
from collections.abc import Mapping
from typing import Any

from paddle.utils.atomic import Drafts, locked, waiting

from .checksums import Label, PickleWriter, label_of

PARAMETERS, COMPANIONS = ".pdparams", (".pdopt", ".pdscaler")
SUFFIXES = PARAMETERS, *COMPANIONS


def member_bit(suffix: str) -> int:
    return 1 << SUFFIXES.index(suffix)


def write_together(prefix: str, parts: Mapping[str, Any], protocol: int) -> None:
    """Replace the files of a prefix as one. `parts` has plain data by suffix."""
    with Drafts() as drafts, contextlib.ExitStack() as stack:
        writers = [
            PickleWriter(stack.enter_context(drafts.write(prefix + end)), parts[end], protocol)
            for end in sorted(parts, key=SUFFIXES.index)
        ]
        checksums = b"".join(writer.checksum.to_bytes(4) for writer in writers)
        label = Label(hashlib.sha256(checksums).digest()[:8], sum(map(member_bit, parts)))
        for writer in writers:
            writer.finish(label)
        drafts.tag = label.tag.hex()


def current(path: str) -> str:
    """Return where a file's contents are, which is elsewhere if its save stopped halfway."""
    prefix, suffix = os.path.splitext(path)
    with contextlib.suppress(OSError):  # the parameters may be another user's
        label = label_of(prefix + PARAMETERS) if suffix in COMPANIONS else None
        if label and (other := waiting(path, label.tag.hex())).exists():
            return str(other)
    return path


def settle(path: str) -> None:
    """Finish a save that stopped halfway, before one of its files is replaced alone."""
    prefix, suffix = os.path.splitext(path)
    for companion in (prefix + end for end in COMPANIONS if suffix in SUFFIXES):
        if current(companion) != companion:
            with locked(prefix + PARAMETERS, writes=True):
                if (other := current(companion)) != companion:
                    os.replace(other, os.path.realpath(companion))
