"""Bad values, such as indices out of range, that kernels find.

Waiting for each answer would stall the GPU. A kernel leaves a note in device memory instead. While
it is there, updates in place change nothing, and whatever takes values off the device raises it.
"""

import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import cupy
import cupyx
import numpy as np

from .kernels import run_once

_NOTE = """
typedef long long word;
struct Words { word note, code, size, values, bad, low, high; };

// With no mask, a value is bad if it is out of range. Threads that race here all have the same
// fault, and any one's value will do.
extern "C" __global__ void note_fault(const Words a) {
  const word at = (word)blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= a.size) return;
  word* note = (word*)a.note;
  const word value = ((const word*)a.values)[at];
  const bool is_bad = a.bad ? ((const bool*)a.bad)[at] : value < a.low || value >= a.high;
  if (is_bad && (note[0] == 0 || note[0] == a.code)) {
    note[0] = a.code;
    note[1] = value;
    *(bool*)(note + 2) = true;
  }
}
"""
_THREADS = 256

Fault = tuple[Callable[[str], Exception], str]
_lock = threading.Lock()
_codes: dict[Fault, int] = {}


def error_of(words: np.ndarray) -> Exception:
    """The error that a copy of a note stands for."""
    kind, message = list(_codes)[words[0] - 1]
    error: Any = kind(
        f"{message.format(words[1])}. An earlier GPU op found this. Updates in place since then "
        "were skipped; discard the tensors and gradients that were computed since"
    )
    error.is_late = True  # so running the present call again would not raise it
    return error


class _Note:
    """One device's note, and the threads that must hear of a fault in it."""

    def __init__(self) -> None:
        #: A fault's code or 0, the bad value, and the flag.
        self.words = cupy.zeros(3, np.int64)
        self.flag = self.words[2:].view(np.bool_)[:1].reshape(())
        #: Threads with work that a fault would affect, and the streams of their unread checks.
        self.exposed: WeakKeyDictionary[threading.Thread, set[int]] = WeakKeyDictionary()
        #: The fault that each thread has yet to raise.
        self.owed: WeakKeyDictionary[threading.Thread, np.ndarray] = WeakKeyDictionary()

    def expose(self, checks: bool) -> None:
        """The thread is about to queue a check, or else an update."""
        thread = threading.current_thread()
        with _lock:
            streams = self.exposed.setdefault(thread, set())
            if checks:
                streams.add(cupy.cuda.get_current_stream().ptr)
        self.raise_owed()

    def raise_owed(self) -> None:
        if self.owed and (words := self.owed.pop(threading.current_thread(), None)) is not None:
            raise error_of(words)

    def read(self) -> None:
        thread, stream = threading.current_thread(), cupy.cuda.get_current_stream()
        words = cupy.asnumpy(self.words)
        with _lock:
            if words[0]:
                # Updates that wait in any stream must see the note, and later ones must not.
                cupy.cuda.Device().synchronize()
                self.words.fill(0)
                stream.synchronize()
                self.owed.update(dict.fromkeys([thread, *self.exposed], words))
                self.exposed.clear()
            elif streams := self.exposed.pop(thread, set()) - {stream.ptr}:
                self.exposed[thread] = streams
        self.raise_owed()


_notes: dict[int, _Note] = {}


def _own_note() -> _Note:
    device = cupy.cuda.runtime.getDevice()
    return _notes.get(device) or _notes.setdefault(device, _Note())


def expect(checks: bool) -> None:
    """Say that a graph, which may have checks or updates, is about to run on the current stream."""
    _own_note().expose(checks)


def captured_checks(stream: Any) -> bool:
    """Whether a stream that was captured has checks. They have not run, and are forgotten."""
    with _lock:
        streams = _own_note().exposed.get(threading.current_thread(), set())
        found = stream.ptr in streams
        streams.discard(stream.ptr)
    return found


def flag() -> Any:
    """See `Device.fault_flag`."""
    note = _own_note()
    note.expose(checks=False)
    return note.flag


def _check(fault: Fault, values: Any, *test: int) -> None:
    if not values.size:
        return
    with _lock:
        code = _codes.setdefault(fault, len(_codes) + 1)
    note = _own_note()
    note.expose(checks=True)
    values = cupy.ascontiguousarray(values, np.int64)
    words = [note.words.data.ptr, code, values.size, values.data.ptr, *test]
    run_once(_NOTE, "note_fault", -(-values.size // _THREADS), _THREADS, words)


def refuse(bad: Any, values: Any, fault: Fault) -> None:
    """See `paddle.devices.portable.refuse`."""
    bad = cupy.ascontiguousarray(bad)
    _check(fault, values, bad.data.ptr, 0, 0)


def refuse_outside(values: Any, low: int, high: int, fault: Fault) -> None:
    _check(fault, values, 0, low, high)


def raise_pending() -> None:
    """Raise what the current device has noted, once in each thread that it may affect."""
    if note := _notes.get(cupy.cuda.runtime.getDevice()):
        note.read()


def raise_unread() -> None:
    """As `raise_pending`, but it waits for the device only if some check has not been read."""
    if note := _notes.get(cupy.cuda.runtime.getDevice()):
        with _lock:
            is_unread = any(note.exposed.values())
        if is_unread:
            note.read()
        note.raise_owed()


def copy_note() -> np.ndarray:
    """Queue a copy of the note to pinned memory, to go with values that nothing waits for."""
    note, words = _own_note(), cupyx.empty_pinned(3, np.int64)
    note.raise_owed()
    words[:] = 0
    return cupy.asnumpy(note.words, out=words, blocking=False)
