"""Bad values, such as indices out of range, that kernels find.

Waiting for each answer would stall the GPU. A kernel leaves a note in device memory instead, and
the next transfer to the host or synchronisation raises it.
"""

import threading
from collections.abc import Callable
from typing import Any

import cupy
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
  }
}
"""
_THREADS = 256

Fault = tuple[Callable[[str], Exception], str]
_lock = threading.Lock()
_codes: dict[Fault, int] = {}
#: For each device that has run a check: a fault's code, or 0, and the bad value.
_notes: dict[int, Any] = {}


def _note(fault: Fault, values: Any, *test: int) -> None:
    if not values.size:
        return
    device = cupy.cuda.runtime.getDevice()
    with _lock:
        code = _codes.setdefault(fault, len(_codes) + 1)
        if device not in _notes:
            _notes[device] = cupy.zeros(2, np.int64)
    values = cupy.ascontiguousarray(values, np.int64)
    words = [_notes[device].data.ptr, code, values.size, values.data.ptr, *test]
    run_once(_NOTE, "note_fault", -(-values.size // _THREADS), _THREADS, words)


def refuse(bad: Any, values: Any, fault: Fault) -> None:
    """See `paddle.devices.portable.refuse`."""
    bad = cupy.ascontiguousarray(bad)
    _note(fault, values, bad.data.ptr, 0, 0)


def refuse_outside(values: Any, low: int, high: int, fault: Fault) -> None:
    _note(fault, values, 0, low, high)


def raise_pending() -> None:
    """Raise what the current device has noted, once."""
    note = _notes.get(cupy.cuda.runtime.getDevice())
    code, value = (0, 0) if note is None else cupy.asnumpy(note).tolist()
    if code and note is not None:
        note.fill(0)
        error, message = list(_codes)[code - 1]
        raise error(
            f"{message.format(value)}. An earlier GPU op found this, and its result is wrong"
        )
