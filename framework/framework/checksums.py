"""The checksum of a pickle, stored so that other readers do not notice it.

The pickle states its protocol twice, which says that a trailer follows its end. The trailer is a
string that is pushed and popped, so an unpickler passes over it to the next pickle of a stream.
"""

import os
import pickle
import struct
import zlib
from typing import Any, BinaryIO, NamedTuple

from .pickling import Stored
from .unpickling import Source, read_pickle

MISMATCH = "its checksum does not match"
_START = pickle.SHORT_BINBYTES + b"\x16twinblade"  # the string has 22 bytes
_HEAD, _TAIL = struct.Struct(f"<{len(_START)}s8sB"), struct.Struct("<Ic")
TRAILER_BYTES = _HEAD.size + _TAIL.size


class Label(NamedTuple):
    """Which save of several files a pickle is from, and a bit for each file that this wrote."""

    tag: bytes = bytes(8)
    members: int = 0


class PickleWriter:
    """Writes a pickle at once, and its trailer when the label is known."""

    def __init__(self, file: BinaryIO, stored: Stored, protocol: int) -> None:
        self._file, self.checksum = file, 0
        self.write(pickle.PROTO + bytes([protocol]))
        stored.dump(self, protocol)

    def write(self, data: Any) -> None:
        self.checksum = zlib.crc32(data, self.checksum)
        self._file.write(data)

    def finish(self, label: Label) -> None:
        self.write(_HEAD.pack(_START, *label))
        self._file.write(_TAIL.pack(self.checksum, pickle.POP))


def is_trailer(head: bytes) -> bool:
    return head.startswith(_START)


def read_checked(source: Source, head: bytes) -> Any:
    """Read the pickle that begins with `head`, and check its trailer if it is to have one."""
    if head[:1] != pickle.PROTO or head[:2] != head[2:4]:
        data = read_pickle(source, with_objects=True)
        if is_trailer(source.peek(len(_START))):
            raise ValueError(MISMATCH)
        return data
    source.checksum = 0
    data = read_pickle(source, with_objects=True)
    source.read(_HEAD.size)
    if _TAIL.pack(source.checksum, pickle.POP) != source.read(_TAIL.size):
        raise ValueError(MISMATCH)
    return data


def label_of(path: str) -> Label | None:
    """Return the label of a file that was saved together with others."""
    if not os.path.isfile(path) or os.path.getsize(path) < TRAILER_BYTES:
        return None
    with open(path, "rb") as file:
        file.seek(-TRAILER_BYTES, os.SEEK_END)
        start, tag, members = _HEAD.unpack(file.read(_HEAD.size))
    return Label(tag, members) if start == _START and members else None
