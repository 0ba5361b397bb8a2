"""The formats besides pickle, and telling what a file is from its first bytes."""

import json
import math
import re
import struct
import zlib
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

from paddle.devices import as_dtype
from paddle.devices.errors import invalid_type

from .checksums import MISMATCH
from .pickling import TENSORS, elements
from .unpickling import Refused, Source, array_from

HEAD_BYTES = 256
_FOREIGN = {
    rb"version https://git-lfs": "a Git LFS pointer; fetch the real file with `git lfs pull`",
    rb"(\xef\xbb\xbf)?\s*<[!?a-zA-Z]": "an HTML or XML page, as a failed download leaves",
    rb"PK\x03\x04": "a zip archive, such as a PyTorch checkpoint or an .npz file",
    rb"\x80.(\x95.{8})?\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19": "a PyTorch checkpoint",
    rb"\x1f\x8b|\xfd7zXZ|BZh\d|\x28\xb5\x2f\xfd": "a compressed file; unpack it first",
    rb"\x93NUMPY": "a NumPy file; read it with numpy.load",
    rb"\x89HDF": "an HDF5 file",
    rb'\s*\{\s*"': "JSON text, such as a model's program or a server's error message",
}
#: Element types by their number in Paddle's binary format.
_BINARY_TYPES = {
    **dict(enumerate(("bool", "int16", "int32", "int64", "float16", "float32", "float64"))),
    **dict(enumerate(("uint8", "int8", "uint16", "complex64", "complex128"), start=20)),
    **dict(enumerate(("float8_e4m3fn", "float8_e5m2"), start=32)),
}
_BINARY_HEAD = struct.Struct("<IQIi")  # version, levels of detail, version, size of the description
_SAFETENSORS_TYPES = {
    **{f"{kind.upper()}{8 * size}": f"<{kind}{size}" for kind in "iuf" for size in (1, 2, 4, 8)},
    **{"BOOL": "?", "BF16": "<u2", "C64": "<c8"},
    **{"F8_E4M3": "float8_e4m3fn", "F8_E5M2": "float8_e5m2"},
}
#: Files that name one of these as their "format" mean integers by U16. Paddle means bfloat16.
_HAVE_UINT16 = "pt", "tf", "flax", "mlx"
#: A protobuf field that Paddle does not know and so skips, then the type's field, then the sizes'.
_DESCRIPTION = re.compile(rb"(\x78%s)?(\x08%s(?:\x10%s)*)" % ((rb"[\x80-\xff]*[\x00-\x7f]",) * 3))


def _numpy_type(name: str) -> np.dtype:
    return as_dtype(name).numpy if name.startswith("float8") else np.dtype(name)


def refuse_foreign(head: bytes) -> None:
    for pattern, description in _FOREIGN.items():
        if re.match(pattern, head, re.DOTALL):
            raise Refused(f"it is {description}")


def is_safetensors(head: bytes) -> bool:
    return head[4:9] == b"\0\0\0\0{"


def _blanks(rest: memoryview) -> bytes:
    """Spell a checksum in spaces and tabs, with which a safetensors header then begins.

    A tool that changes the tensors drops these, where it would carry stale metadata over.
    """
    return f"{zlib.crc32(rest):032b}".replace("0", " ").replace("1", "\t").encode()


def safetensors_parts(state: Any) -> list[bytes | memoryview]:
    import safetensors.numpy

    is_flat = isinstance(state, Mapping) and all(
        isinstance(key, str) and key != "__metadata__" and isinstance(value, TENSORS | np.ndarray)
        for key, value in state.items()
    )
    if not is_flat:
        raise invalid_type("save: safetensors holds only a flat dict of tensors by name")
    arrays = {key: np.asarray(elements(value), order="C") for key, value in state.items()}
    try:
        data = memoryview(safetensors.numpy.save(arrays))
    except safetensors.SafetensorError as error:
        raise invalid_type(f"save: {error}") from None
    size, blanks = int.from_bytes(data[:8], "little"), _blanks(data[9:])
    return [(size + len(blanks)).to_bytes(8, "little") + b"{" + blanks, data[9:]]


def read_safetensors(file: BinaryIO) -> dict[str, np.ndarray]:
    import safetensors

    data = file.read()
    if re.fullmatch(rb"[ \t\r]{32}", data[9:41]) and data[9:41] != _blanks(memoryview(data)[41:]):
        raise ValueError(MISMATCH)
    try:
        entries = dict(safetensors.deserialize(data))
    except safetensors.SafetensorError as error:
        raise ValueError(str(error)) from None
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    arrays, writer = {}, (header.get("__metadata__") or {}).get("format")
    for name, entry in sorted(entries.items()):
        if entry["dtype"] not in _SAFETENSORS_TYPES:
            raise Refused(f"{name!r} has the type {entry['dtype']}, which tensors lack")
        dtype = _numpy_type(_SAFETENSORS_TYPES[entry["dtype"]])
        array = array_from(memoryview(entry["data"]), dtype, tuple(entry["shape"]))
        is_integer = entry["dtype"] == "U16" and writer in _HAVE_UINT16
        arrays[name] = array.astype(np.int32) if is_integer else array
    return arrays


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _checksum_field(checksum: int) -> bytes:
    return b"\x78" + _varint(checksum | 1 << 34)  # always six bytes


def binary_bytes(tensor: Any) -> bytes:
    """One tensor: a header, a protobuf message of its checksum, type and sizes, and its data."""
    if not isinstance(tensor, TENSORS):
        raise NotImplementedError(
            f"save: use_binary_format takes one tensor, but got a {type(tensor).__name__}"
        )
    array = elements(tensor)
    code = {as_dtype(name): n for n, name in _BINARY_TYPES.items()}.get(as_dtype(array.dtype))
    if code is None:
        raise invalid_type(f"save: use_binary_format cannot hold the dtype {array.dtype}")
    message = b"\x08" + _varint(code) + b"".join(b"\x10" + _varint(n) for n in array.shape)
    data = array.tobytes()
    message = _checksum_field(zlib.crc32(data, zlib.crc32(message))) + message
    return _BINARY_HEAD.pack(0, 0, 0, len(message)) + message + data


def read_binary(source: Source) -> np.ndarray:
    *versions, size = _BINARY_HEAD.unpack(source.read(_BINARY_HEAD.size))
    is_sound = not any(versions) and 2 <= size < 1024
    if not (is_sound and (match := _DESCRIPTION.fullmatch(source.read(size)))):
        raise ValueError("it does not begin as a checkpoint does")
    stated, message = match.groups()
    fields = re.findall(rb"[\x08\x10]([\x80-\xff]*[\x00-\x7f])", message)
    code, *shape = (sum((byte & 127) << 7 * n for n, byte in enumerate(f)) for f in fields)
    dtype = _numpy_type(_BINARY_TYPES[code])
    source.checksum = zlib.crc32(message) if stated else None
    data = source.read_block(math.prod(shape) * dtype.itemsize)
    if source.checksum is not None and stated != _checksum_field(source.checksum):
        raise ValueError(MISMATCH)
    return array_from(data, dtype, tuple(shape))
