"""Bad values, such as indices out of range, that kernels find.

Waiting for each answer would stall the GPU. A kernel leaves a note in device memory instead, and
the next transfer to the host or synchronisation raises it.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any

import cupy
import numpy as np

from .kernels import OPTIONS, starter

_NOTE = """
struct Words { long long w[5]; };

// Threads that race here all have the same fault, and any one's value will do.
extern "C" __global__ void note_fault(const Words a) {
  const long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  long long* note = (long long*)a.w[0];
  if (at < a.w[1] && ((const bool*)a.w[2])[at] && (note[0] == 0 || note[0] == a.w[4])) {
    note[0] = a.w[4];
    note[1] = ((const long long*)a.w[3])[at];
  }
}
"""
_THREADS = 256

Fault = tuple[Callable[[str], Exception], str]
_lock = threading.Lock()
_codes: dict[Fault, int] = {}
#: For each device that has run a check: a fault's code, or 0, and the bad value.
_notes: dict[int, Any] = {}


@functools.cache
def _kernel() -> Any:
    return cupy.RawKernel(_NOTE, "note_fault", options=OPTIONS)


def refuse(bad: Any, values: Any, error: Callable[[str], Exception], message: str) -> None:
    """See `paddle.devices.portable.refuse`."""
    if not bad.size:
        return
    device = cupy.cuda.runtime.getDevice()
    with _lock:
        code = _codes.setdefault((error, message), len(_codes) + 1)
        if device not in _notes:
            _notes[device] = cupy.zeros(2, np.int64)
    bad, values = cupy.ascontiguousarray(bad), cupy.ascontiguousarray(values, np.int64)
    words = [_notes[device].data.ptr, bad.size, bad.data.ptr, values.data.ptr, code]
    starter(_kernel(), -(-bad.size // _THREADS), _THREADS)(np.array(words, np.int64))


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
