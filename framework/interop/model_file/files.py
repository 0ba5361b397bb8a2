"""The pair of files, which is replaced as one.

A program names the digest of its tensors, and so finds them wherever a save stops; see `Drafts`.
"""

import contextlib
import hashlib
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.devices.places import CPUPlace
from paddle.engine import typed_array
from paddle.framework.arrays import adopt
from paddle.framework.formats import binary_bytes, read_binary
from paddle.framework.layout import elements
from paddle.framework.unpickling import Source
from paddle.interop.traced import Traced
from paddle.ops import Spec
from paddle.utils.atomic import Drafts, locked, waiting

from .reader import LEGACY, MOST_BYTES, Model, Refused, read_document, reading
from .writer import write_document

PathLike = str | os.PathLike[str]
Arrays = dict[str, np.ndarray]

_MISMATCH = "it is damaged, or was not saved with this program (its checksum does not match)"
#: The container has no number for these dtypes, so their bits go as those of others.
_STORED_AS = {dtypes.uint32: dtypes.int32, dtypes.uint64: dtypes.int64}


def write_tensors(tensors: Mapping[str, Any]) -> list[bytes]:
    """The parts of a `.pdiparams` file, which has no names: it is in their order."""
    parts = []
    for _, x in sorted(tensors.items()):
        array = elements(x).view(_STORED_AS.get(x.dtype, x.dtype).numpy)
        parts.append(binary_bytes(adopt(array, CPUPlace())))
    return parts


def read_tensors(file: BinaryIO, specs: Mapping[str, Spec]) -> Arrays:
    source, arrays = Source(file, file.seek(0, os.SEEK_END)), {}
    file.seek(0)
    for name, spec in specs.items():
        array = typed_array(read_binary(source))
        if array.shape != spec.shape or array.dtype != _STORED_AS.get(spec.dtype, spec.dtype).numpy:
            found = f"{array.dtype}{list(array.shape)}"
            raise Refused(f"it has {found} for {name!r}, where the program expects {spec}")
        arrays[name] = array.view(spec.dtype.numpy)
    if source.left:
        raise Refused(f"it has more than the {len(specs)} tensors of the program")
    return arrays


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
    with Drafts() as drafts:
        drafts.tag = hasher.hexdigest()
        with drafts.write(f"{os.fspath(prefix)}.json") as file:
            file.write(text)
        with drafts.write(f"{os.fspath(prefix)}.pdiparams") as file:
            file.writelines(parts)


def _program_text(path: Path) -> bytes:
    if not path.is_file():
        if path.with_suffix(".pdmodel").is_file():
            raise Refused(f"there is only {path.with_suffix('.pdmodel').name}, and {LEGACY}")
        if path.with_suffix("").is_file():
            raise Refused("it does not exist; give the path without the file's extension")
        raise Refused("it does not exist")
    with path.open("rb") as file:
        return file.read(min(path.stat().st_size, MOST_BYTES) + 1)


def _matched_tensors(file: Any, model: Model) -> Arrays | None:
    digest = model.params_digest
    if digest and digest != hashlib.file_digest(file, "sha256").hexdigest():
        return None
    return read_tensors(file, model.specs)


def load_model(program: PathLike, params: PathLike) -> tuple[Model, Arrays]:
    with locked(program, writes=False):
        return _load_pair(program, params)


def _load_pair(program: PathLike, params: PathLike) -> tuple[Model, Arrays]:
    with reading(repr(os.fspath(program))):
        model = read_document(_program_text(Path(program)))
    if not model.specs:
        return model, {}
    with reading(repr(os.fspath(params))):
        for path in [params, waiting(params, model.params_digest or "")]:
            with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
                if (arrays := _matched_tensors(file, model)) is not None:
                    return model, arrays
        raise Refused(_MISMATCH if os.path.exists(params) else "it does not exist")


def load_buffers(program: bytes, params: bytes) -> tuple[Model, Arrays]:
    with reading("the program"):
        model = read_document(program)
    with reading("the parameters"):
        if (arrays := _matched_tensors(io.BytesIO(params), model)) is None:
            raise Refused(_MISMATCH)
    return model, arrays


def paths(prefix: PathLike, program: str | None, params: str | None) -> tuple[Path, Path]:
    """The files of a prefix, or those of the given names in a folder."""
    if not isinstance(prefix, str | os.PathLike):
        raise invalid_argument(f"got a {type(prefix).__name__}, expected a path")
    prefix = os.fspath(prefix)
    if (not (program or params) and os.path.isfile(f"{prefix}.json")) or not os.path.isdir(prefix):
        folder, stem = os.path.split(prefix)
    else:
        found = sorted(x for x in Path(prefix).iterdir() if x.suffix in (".pdiparams", ".pdmodel"))
        stems = {x.stem for x in found}
        folder, stem = prefix, stems.pop() if len(stems) == 1 else "model"
    first = Path(folder, program or f"{stem}.json")
    if program and not first.is_file():
        first = first.with_name(f"{first.name.removesuffix('.pdmodel').removesuffix('.json')}.json")
    return first, Path(folder, params or f"{first.stem}.pdiparams")
