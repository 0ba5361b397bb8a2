"""Saves the pair of files, which is replaced as one.

A program names the digest of its tensors, and so finds them wherever a save stops; see `Drafts`.
"""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from paddle.devices.errors import invalid_argument
from paddle.devices.places import CPUPlace
from paddle.framework.arrays import adopt
from paddle.framework.formats import binary_bytes
from paddle.framework.layout import elements
from paddle.interop.traced import Traced
from paddle.utils.atomic import Drafts, atomic_write, locked

from .building import reading
from .loading import STORED_AS, PathLike
from .reader import read_document
from .writer import write_document


def write_tensors(tensors: Mapping[str, Any]) -> list[bytes]:
    """The parts of a `.pdiparams` file, which has no names: it is in their order."""
    parts = []
    for _, x in sorted(tensors.items()):
        array = elements(x).view(STORED_AS.get(x.dtype, x.dtype).numpy)
        parts.append(binary_bytes(adopt(array, CPUPlace())))
    return parts


def save_model(prefix: PathLike, programs: Mapping[str, Traced]) -> None:
    if not isinstance(prefix, str | os.PathLike) or not os.path.basename(prefix):
        raise invalid_argument(f"got the path {prefix!r}, expected a folder and a file's prefix")
    parts = write_tensors({k: x for own in programs.values() for k, x in own.tensors.items()})
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part)
    text = write_document(programs, hasher.hexdigest())
    with reading("the model as it would be saved"):
        read_document(text)
    program, params = (Path(f"{os.fspath(prefix)}.{x}") for x in ("json", "pdiparams"))
    if not parts:  # PaddlePaddle refuses an empty file, and one that the program does not use
        with locked(program, writes=True):
            with atomic_write(program) as file:
                file.write(text)
            params.unlink(missing_ok=True)
        return
    with Drafts() as drafts:
        drafts.tag = hasher.hexdigest()
        with drafts.write(program) as file:
            file.write(text)
        with drafts.write(params) as file:
            file.writelines(parts)
