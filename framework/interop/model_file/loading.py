"""Finds and reads the files of a saved model: its program, in either format, and its tensors."""

import contextlib
import hashlib
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import typed_array
from paddle.framework.formats import read_binary
from paddle.framework.unpickling import Source, read_pickle
from paddle.ops import Spec
from paddle.utils.atomic import locked, waiting

from .building import Model, Refused, reading
from .reader import MOST_BYTES, check_length, read_document

PathLike = str | os.PathLike[str]
Arrays = dict[str, np.ndarray]

#: The container has no number for these dtypes, so their bits go as those of others.
STORED_AS = {dtypes.uint32: dtypes.int32, dtypes.uint64: dtypes.int64}

_MISMATCH = "it is damaged, or was not saved with this program (its checksum does not match)"
#: A `.pdmodel` file begins with the length of its first block, and that block's number.
_PDMODEL = re.compile(rb"\n[\x80-\xff]{0,4}[\x00-\x7f]\x08\x00")
_POINTER = b"version https://git-lfs"
_SUFFIXES = (".json", ".pdmodel")
#: What the oldest exports call their program, and their tensors if those are in one file.
_OLD_PROGRAM, _OLD_PARAMS = "__model__", ("__params__", "params")


def _refuse_pointer(head: bytes) -> None:
    if head.startswith(_POINTER):
        raise Refused("it is a Git LFS pointer; run `git lfs pull`")


def read_program(text: bytes) -> Model:
    """Return the model that the contents of a `.json` or a `.pdmodel` file describe."""
    _refuse_pointer(text)
    if not _PDMODEL.match(text):
        return read_document(text)
    from paddle.interop.pdmodel.reader import read_pdmodel

    check_length(text)
    return read_pdmodel(text)


def _source(file: BinaryIO) -> Source:
    file.seek(0)
    _refuse_pointer(file.read(len(_POINTER)))
    source = Source(file, file.seek(0, os.SEEK_END))
    file.seek(0)
    return source


def read_tensors(file: BinaryIO, specs: Mapping[str, Spec]) -> Arrays:
    source, arrays = _source(file), {}
    for name, spec in specs.items():
        array = typed_array(read_binary(source))
        if array.dtype == np.int8 and spec.dtype.is_inexact:  # as a quantiser leaves a weight
            array = array.astype(spec.dtype.numpy)
        if array.shape != spec.shape or array.dtype != STORED_AS.get(spec.dtype, spec.dtype).numpy:
            found = f"{array.dtype}{list(array.shape)}"
            raise Refused(f"it has {found} for {name!r}, where the program expects {spec}")
        arrays[name] = array.view(spec.dtype.numpy)
    if source.left:
        raise Refused(f"it has more than the {len(specs)} tensors of the program")
    return arrays


def _program_text(path: Path) -> bytes:
    if not path.is_file():
        if path.with_suffix("").is_file():
            raise Refused("it does not exist; give the path without the file's extension")
        raise Refused("it does not exist")
    with path.open("rb") as file:
        return file.read(min(path.stat().st_size, MOST_BYTES) + 1)


def _matched_tensors(file: Any, model: Model) -> Arrays | None:
    digest = model.params_digest
    _source(file)
    if digest and digest != hashlib.file_digest(file, "sha256").hexdigest():
        return None
    return read_tensors(file, model.specs)


def _separate_tensors(folder: Path, specs: Mapping[str, Spec]) -> Arrays:
    """Read a file for each tensor. A name may lead into a subfolder, but not out of the folder."""
    arrays: Arrays = {}
    for name, spec in specs.items():
        with reading(repr(os.fspath(path := folder / name))):
            if Path(name).anchor or ".." in Path(name).parts:
                raise Refused("the program names a tensor outside its folder")
            if not path.is_file():
                raise Refused("it does not exist")
            with path.open("rb") as file:
                arrays |= read_tensors(file, {name: spec})
    return arrays


def _untrained(path: str) -> set[str]:
    """Return the tensors that were not trained, which PaddlePaddle 2 notes in a third file."""
    if not os.path.isfile(path):
        return set()
    with reading(repr(path)), open(path, "rb") as file:
        notes = read_pickle(_source(file))
        return {
            name for name, x in notes.items() if x.get("stop_gradient") or not x.get("trainable")
        }


def load_model(program: PathLike, params: PathLike) -> tuple[Model, Arrays]:
    """Return a model and its tensors. `params` is one file, or a folder with one for each."""
    with locked(program, writes=False):
        with reading(repr(os.fspath(program))):
            model = read_program(text := _program_text(Path(program)))
        if _PDMODEL.match(text):
            model.frozen.update(_untrained(f"{os.fspath(params)}.info") & model.specs.keys())
        return model, _load_tensors(model, params)


def _load_tensors(model: Model, params: PathLike) -> Arrays:
    if not model.specs or os.path.isdir(params):
        return _separate_tensors(Path(params), model.specs)
    with reading(repr(os.fspath(params))):
        for path in [params, waiting(params, model.params_digest or "")]:
            with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
                if (arrays := _matched_tensors(file, model)) is not None:
                    return arrays
        raise Refused(_MISMATCH if os.path.exists(params) else "it does not exist")


def load_buffers(program: bytes, params: bytes) -> tuple[Model, Arrays]:
    with reading("the program"):
        model = read_program(program)
    with reading("the parameters"):
        if (arrays := _matched_tensors(io.BytesIO(params), model)) is None:
            raise Refused(_MISMATCH)
    return model, arrays


def _program_at(prefix: Path) -> Path:
    """Return the program of a prefix. If both formats are there, the `.json` file is the newer."""
    choices = [prefix.with_name(prefix.name + suffix) for suffix in _SUFFIXES]
    return next((x for x in choices if x.is_file()), choices[0])


def params_beside(program: PathLike) -> Path:
    """Return where a program's tensors are, if nothing else is said."""
    program = Path(program)
    usual = program.with_suffix(".pdiparams")
    if program.suffix in _SUFFIXES or usual.is_file():
        return usual
    return next((x for x in map(program.with_name, _OLD_PARAMS) if x.is_file()), program.parent)


def _only_program(folder: Path) -> Path:
    stems = {x.stem for x in folder.iterdir() if x.suffix in (".pdiparams", ".pdmodel")}
    found = _program_at(folder / (stems.pop() if len(stems) == 1 else "model"))
    return (
        folder / _OLD_PROGRAM
        if not found.is_file() and (folder / _OLD_PROGRAM).is_file()
        else found
    )


def paths(prefix: PathLike, program: str | None, params: str | None) -> tuple[Path, Path]:
    """The files of a prefix, or those of the given names in a folder."""
    if not isinstance(prefix, str | os.PathLike):
        raise invalid_argument(f"got a {type(prefix).__name__}, expected a path")
    folder, stem = os.path.split(prefix)
    first = _program_at(Path(folder, stem or "model"))
    if os.path.isdir(prefix) and (program or params or not (stem and first.is_file())):
        folder, first = os.fspath(prefix), _only_program(Path(prefix))
    if program and not (first := Path(folder, program)).is_file():
        first = _program_at(Path(folder, program.removesuffix(".pdmodel").removesuffix(".json")))
    return first, Path(folder, params) if params else params_beside(first)
