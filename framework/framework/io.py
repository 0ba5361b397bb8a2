"""Saving and loading checkpoints."""

import contextlib
import functools
import io
import os
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import Any, BinaryIO

import paddle
from paddle.devices.errors import invalid_argument
from paddle.engine.graph.program import Program

from . import formats, layout
from .atomic import Drafts, atomic_write
from .unpickling import Refused, Source, read_pickle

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


def _saver(
    obj: Any, path: Any, protocol: int, configs: dict[str, Any], snapshot: bool
) -> Callable[..., None]:
    """Check everything, and give the function that writes. It may be told how to open a path."""
    names = "use_binary_format", "safetensors", "pickle_protocol"
    is_binary, is_safetensors, other_protocol = _options("save", configs, *names)
    protocol = other_protocol or protocol
    if not isinstance(protocol, int) or protocol not in (2, 3, 4):
        raise invalid_argument(f"save: got protocol {protocol!r}, expected 2, 3 or 4")
    if not (is_file := hasattr(path, "write")):
        _check_path("save", path)
        if not os.path.basename(path) or os.path.isdir(path):
            raise invalid_argument(f"save: got the directory {str(path)!r}, expected a file name")
        path = os.path.join(os.getcwd(), path)
    is_pickle = not (is_binary or is_safetensors or isinstance(obj, Program))
    if is_pickle:
        data = layout.Flattener(snapshot).stored(obj, protocol)
    elif isinstance(obj, Program):
        data = paddle.static.io.program_bytes(obj)
    else:
        data = formats.safetensors_bytes(obj) if is_safetensors else formats.binary_bytes(obj)

    def write(opened: Callable[[Any], Any] = atomic_write) -> None:
        with contextlib.nullcontext(path) if is_file else opened(path) as file:
            if is_pickle:
                layout.write_pickle(data, file, protocol)
            else:
                file.write(data)

    return write


def save(obj: Any, path: Target, protocol: int = 4, **configs: Any) -> None:
    """Write a state dict, a tensor, nested data or a Program. A failed save leaves the old file.

    `safetensors=True` writes a flat dict in that format, and `use_binary_format=True` one tensor.
    """
    write = _saver(obj, path, protocol, configs, snapshot=False)
    _wait_for_background()
    write()


def save_together(objects: Mapping[str, Any], protocol: int = 4) -> None:
    """`save` each object at its path. No file is replaced until all are on the disk."""
    writers = [_saver(obj, path, protocol, {}, snapshot=False) for path, obj in objects.items()]
    _wait_for_background()
    with Drafts() as drafts:
        for write in writers:
            write(drafts.write)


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
    if not os.path.exists(path):
        near = [f"{path}{end}" for end in (".pdparams", ".pdopt") if os.path.exists(f"{path}{end}")]
        raise Refused("it does not exist" + (f", but {near[0]!r} does" if near else ""))
    with open(path, "rb") as file:
        yield file


def _read(file: Any, return_numpy: bool, keep_name_table: bool) -> Any:
    if not (hasattr(file, "readinto") and file.seekable()):
        file = io.BytesIO(file.read())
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
    if head.startswith(b"\x80"):
        return layout.restored(read_pickle(source), return_numpy, keep_name_table)
    return layout.as_loaded(formats.read_binary(source), None, return_numpy)


def load(path: Target, **configs: Any) -> Any:
    """Read what `save` wrote, in any of its formats. It builds data only and runs no code.

    `return_numpy=True` gives arrays for tensors, and `keep_name_table=True` keeps that entry.
    """
    names = "return_numpy", "keep_name_table", "safetensors"
    return_numpy, keep_name_table, _ = _options("load", configs, *names)
    if not hasattr(path, "read"):
        _check_path("load", path)
    name = str(path if isinstance(path, str | os.PathLike) else getattr(path, "name", "the buffer"))
    try:
        with _opened(path) as file:
            return _read(file, return_numpy, keep_name_table)
    except Refused as error:
        raise invalid_argument(f"load: cannot read {name!r}: {error}") from None
    except _DAMAGE as error:
        raise invalid_argument(f"load: {name!r} is damaged ({str(error)[:200]})") from error
