"""How batches and exceptions cross from a worker to the loader."""

import contextlib
import os
import pickle
import traceback
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from paddle.devices.cpu import memory

_SLOT_BYTES = 1 << 36  # the file is sparse, so only what is written takes memory


def dumps(value: Any) -> bytes:
    """Pickle by name where that works, so that classes keep their identity."""
    try:
        return pickle.dumps(value, 5)
    except (pickle.PicklingError, AttributeError):
        import cloudpickle

        return cloudpickle.dumps(value, 5)


class SharedFile:
    """Memory that two processes share, with a slot for each batch under way.

    It has no name, so it ends with its last process and takes no room in /dev/shm.
    """

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def __reduce__(self) -> tuple[Any, ...]:
        from multiprocessing.reduction import DupFd

        return _reopened, (DupFd(self.descriptor),)

    def write(self, buffer: memoryview, offset: int) -> None:
        done = 0
        while done < len(buffer):
            done += os.pwrite(self.descriptor, buffer[done:], offset + done)

    def read(self, size: int, offset: int) -> np.ndarray:
        buffer, done = memory.empty((size,), np.dtype(np.uint8)), 0
        while done < size:
            done += os.preadv(self.descriptor, [buffer[done:].data], offset + done)
        return buffer


def _reopened(duplicate: Any) -> SharedFile:
    return SharedFile(duplicate.detach())


class Parcel(NamedTuple):
    """A pickle, and the size and offset in the shared file of each large array in it."""

    pickled: bytes
    extents: list[tuple[int, int]]

    def open(self, shared: Any) -> Any:
        return pickle.loads(self.pickled, buffers=[shared.read(*at) for at in self.extents])


def pack(batch: Any, shared: SharedFile | None, slot: int) -> Parcel:
    extents: list[tuple[int, int]] = []

    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        data = buffer.raw()
        offset = sum(extents[-1]) if extents else slot * _SLOT_BYTES
        fits = offset + len(data) <= (slot + 1) * _SLOT_BYTES
        if shared is None or len(data) < 4096 or not fits:
            return True
        shared.write(data, offset)
        extents.append((len(data), offset))
        return False

    try:
        return Parcel(pickle.dumps(batch, 5, buffer_callback=stays_in_pickle), extents)
    except (OSError, pickle.PicklingError, AttributeError):  # no room, or a local class
        return Parcel(dumps(batch), [])


class WorkerTraceback(Exception):
    """Shows where a worker raised the exception that follows."""


def _copied(value: Any) -> bytes | None:
    """The pickle of a value, if it can be read back."""
    with contextlib.suppress(Exception):
        pickled = pickle.dumps(value)
        copy = pickle.loads(pickled)
        if not isinstance(value, BaseException) or str(copy) == str(value):
            return pickled
    return None


def _descendants(kind: type[BaseException]) -> Iterator[type[BaseException]]:
    yield kind
    for child in kind.__subclasses__():
        yield from _descendants(child)


class Failure:
    """An exception on its way. One that pickle cannot copy is rebuilt from its parts."""

    def __init__(self, error: BaseException, worker: int) -> None:
        self.trace = f"in worker {worker}\n{''.join(traceback.format_exception(error))}"
        self.pickled = _copied(error)
        self.lineage = [
            (kind.__module__, kind.__qualname__, id(kind)) for kind in type(error).mro()
        ]
        self.args = [arg if _copied(arg) else repr(arg) for arg in error.args]
        self.attributes = {name: value for name, value in vars(error).items() if _copied(value)}

    def _kind(self) -> type[BaseException]:
        known: dict[Any, type[BaseException]] = {}
        for kind in _descendants(BaseException):
            name = kind.__module__, kind.__qualname__
            known[name] = known[*name, id(kind)] = kind  # ids agree after a fork
        return next(known.get(key, known[key[:2]]) for key in self.lineage if key[:2] in known)

    def rebuilt(self) -> BaseException:
        if self.pickled:
            error = pickle.loads(self.pickled)
        else:
            kind = self._kind()
            error = kind.__new__(kind, *self.args)
            error.args = tuple(self.args)
            vars(error).update(self.attributes)
        error.__cause__ = WorkerTraceback(self.trace)
        return error
