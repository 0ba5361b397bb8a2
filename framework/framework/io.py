"""Saving and loading checkpoints."""

import contextlib
import functools
import io
import os
import struct
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO

import paddle
from paddle.devices.errors import invalid_argument
from paddle.engine import Program
from paddle.utils.atomic import atomic_write, locked

from . import checksums, companions, formats, layout
from .objects import Permit, Refused
from .unpickling import Source, begins_pickle

Target = str | os.PathLike[str] | BinaryIO
_DAMAGE = (
    EOFError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    struct.error,
)
_pending: list[Any] = []


def _options(owner: str, given: dict[str, Any], *names: str) -> list[Any]:
    if unknown := sorted(given.keys() - set(names)):
        raise invalid_argument(f"{owner}: got the option {unknown[0]!r}, expected one of {names}")
    return [given.get(name) for name in names]


def _check_path(owner: str, path: Any) -> None:
    if not isinstance(path, str | os.PathLike):
        raise invalid_argument(
            f"{owner}: got a {type(path).__name__}, expected a path or a binary file"
        )


def _check_protocol(protocol: Any) -> None:
    if not isinstance(protocol, int) or protocol not in (2, 3, 4):
        raise invalid_argument(f"save: got protocol {protocol!r}, expected 2, 3 or 4")


def _file_name(path: Any) -> str:
    _check_path("save", path)
    if not os.path.basename(path) or os.path.isdir(path):
        raise invalid_argument(f"save: got the directory {str(path)!r}, expected a file name")
    return os.path.join(os.getcwd(), path)


def _saver(
    obj: Any, path: Any, protocol: int, configs: dict[str, Any], snapshot: bool
) -> Callable[[], None]:
    """Check everything, and give the function that writes."""
    names = "use_binary_format", "safetensors", "pickle_protocol"
    is_binary, is_safetensors, other_protocol = _options("save", configs, *names)
    _check_protocol(protocol := other_protocol or protocol)
    if not (is_file := hasattr(path, "write")):
        path = _file_name(path)
    is_pickle = not (is_binary or is_safetensors or isinstance(obj, Program))
    data: Any
    if is_pickle:
        data = layout.Flattener(protocol, snapshot).stored(obj)
    elif isinstance(obj, Program):
        data = [paddle.static.io.program_bytes(obj)]
    else:
        data = formats.safetensors_parts(obj) if is_safetensors else [formats.binary_bytes(obj)]

    def write() -> None:
        if not is_file:
            companions.settle(path)
        with contextlib.nullcontext(path) if is_file else atomic_write(path) as file:
            if is_pickle:
                checksums.PickleWriter(file, data, protocol).finish(checksums.Label())
            else:
                for part in data:
                    file.write(part)

    return write


def save(obj: Any, path: Target, protocol: int = 4, **configs: Any) -> None:
    """Write tensors, a Program or any object that pickles. A failed save leaves the old file.

    `safetensors=True` writes a flat dict in that format, and `use_binary_format=True` one tensor.
    """
    write = _saver(obj, path, protocol, configs, snapshot=False)
    _wait_for_background()
    write()


def save_together(prefix: str, objects: Mapping[str, Any], protocol: int = 4) -> None:
    """`save` objects by suffix, one being ".pdparams". The files are replaced as one."""
    _check_protocol(protocol)
    for suffix in objects:
        _file_name(prefix + suffix)
    parts = {k: layout.Flattener(protocol, snapshot=False).stored(x) for k, x in objects.items()}
    _wait_for_background()
    companions.settle(prefix + companions.PARAMETERS)
    companions.write_together(prefix, parts, protocol)


def _wait_for_background() -> None:
    for task in list(_pending):  # or an older state might land last
        task.exception()


@functools.cache
def _background() -> Any:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(1, "async_save")


def _report(task: Any) -> None:
    task.result()  # concurrent.futures logs what a callback raises, so no failure goes unseen


def async_save(
    obj: Any, path: Target, protocol: int = 4, sync_other_task: bool = False, **configs: Any
) -> None:
    """`save` a copy of the present values in the background. Saves land in order."""
    if sync_other_task:
        clear_async_save_task_queue()
    _pending.append(_background().submit(_saver(obj, path, protocol, configs, snapshot=True)))
    _pending[-1].add_done_callback(_report)


def clear_async_save_task_queue() -> None:
    """Wait for the saves in the background, and raise the error of the first that failed."""
    errors = [_pending.pop(0).exception() for _ in list(_pending)]
    if any(errors):
        raise next(filter(None, errors))


def _forget_background() -> None:
    _pending.clear()
    _background.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_background)


@contextlib.contextmanager
def _opened(path: Any) -> Iterator[Any]:
    if hasattr(path, "read"):
        if isinstance(path, io.TextIOBase):
            raise Refused("it is open as text, expected mode 'rb'")
        yield path
        return
    if os.path.isdir(path):
        raise Refused(f"it is a directory, with the files {sorted(os.listdir(path))[:8]}")
    if (other := companions.current(os.fspath(path))) != os.fspath(path):
        with contextlib.suppress(FileNotFoundError), open(other, "rb") as file:  # or it has moved
            yield file
            return
    if not os.path.exists(path):
        near = [f"{path}{end}" for end in (".pdparams", ".pdopt") if os.path.exists(f"{path}{end}")]
        raise Refused("it does not exist" + (f", but {near[0]!r} does" if near else ""))
    with open(path, "rb") as file:
        yield file


def _read(file: Any, permit: Permit, return_numpy: bool, keep_name_table: bool) -> Any:
    if not (hasattr(file, "readinto") and file.seekable()):
        file = io.BytesIO(file.read())
    start, head = file.tell(), file.read(formats.HEAD_BYTES)
    if start and checksums.is_trailer(head):  # another reader took the pickle before it
        file.seek(start + checksums.TRAILER_BYTES)
        start, head = file.tell(), file.read(formats.HEAD_BYTES)
    if not head:
        raise Refused("it is at its end; seek(0) first") if start else EOFError("it is empty")
    source = Source(file, file.seek(0, os.SEEK_END) - start)
    file.seek(start)
    if formats.is_safetensors(head):
        arrays = formats.read_safetensors(file)
        return {key: layout.as_loaded(x, None, return_numpy) for key, x in arrays.items()}
    if head.startswith(b'{"base_code":'):
        return paddle.static.deserialize_program(file.read())
    formats.refuse_foreign(head)
    if begins_pickle(head):
        data = checksums.read_checked(source, head)
        return layout.restored(data, permit, return_numpy, keep_name_table)
    return layout.as_loaded(formats.read_binary(source), None, return_numpy)


def load(path: Target, **configs: Any) -> Any:
    """Read what `save` wrote, in any of its formats. It runs no code that the file names.

    `return_numpy=True` gives arrays for tensors, and `keep_name_table=True` keeps that entry.
    Dataclasses and enums are rebuilt if their modules are imported. Other objects are refused,
    unless `allow` lists their classes, functions or full names, or is True to trust the file.
    """
    names = "return_numpy", "keep_name_table", "allow", "safetensors"
    return_numpy, keep_name_table, allow, _ = _options("load", configs, *names)
    permit = Permit(allow)
    if not hasattr(path, "read"):
        _check_path("load", path)
    name = str(path if isinstance(path, str | os.PathLike) else getattr(path, "name", "the buffer"))
    try:
        with _opened(path) as file:
            return _read(file, permit, return_numpy, keep_name_table)
    except Refused as error:
        raise invalid_argument(f"load: cannot read {name!r}: {error}") from error.__cause__
    except _DAMAGE as error:
        raise invalid_argument(f"load: {name!r} is damaged ({str(error)[:200]})") from error


def load_together(prefix: str, suffixes: Sequence[str]) -> dict[str, Any]:
    """Load a prefix's ".pdparams" and those of `suffixes` that exist, as arrays, by suffix."""
    first = prefix + companions.PARAMETERS
    with locked(first, writes=False):
        states = {companions.PARAMETERS: load(first, return_numpy=True)}
        label = checksums.label_of(first)
        for suffix in suffixes:
            if not os.path.exists(path := companions.current(prefix + suffix)):
                continue
            state, own = load(path, return_numpy=True), checksums.label_of(path)
            if not (label and own) or own == label:
                states[suffix] = state
            elif label.members & companions.member_bit(suffix):
                raise invalid_argument(
                    f"load: {path!r} and {first!r} are from different saves; move the former "
                    "away to load the parameters alone"
                )
            else:
                warnings.warn(f"Skip loading {path}: it is from an earlier save", stacklevel=3)
    return states
