"""A pytest plug-in under which generated code that leaves a buffer, even by a byte, crashes.

Each native call runs on copies of its arrays that touch a forbidden page: once below, once above.
"""

import ctypes
import functools
import mmap
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from paddle.devices.cpu import memory
from paddle.devices.cpu.backend import CPUBackend
from paddle.devices.symbolic import later
from paddle.engine.compiler import outline
from paddle.engine.compiler.buffers import Buffers

_protect = ctypes.CDLL(None).mprotect
_protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


def fenced(nbytes: int, is_above: bool = True) -> np.ndarray:
    """Bytes that end, or else begin, at a page that cannot be read or written."""
    page = mmap.PAGESIZE
    room = nbytes + -nbytes % page
    block = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for start in 0, page + room:
        assert not _protect(block.ctypes.data + start, page, 0)
    return block[page + (room - nbytes) * is_above :][:nbytes]


def _run_fenced(run: Callable[[tuple], None], arrays: tuple) -> None:
    spans = [
        np.frombuffer((ctypes.c_char * (high - low)).from_address(low), np.uint8)
        for low, high in map(byte_bounds, arrays)
    ]
    starts = [x.ctypes.data - span.ctypes.data for x, span in zip(arrays, spans, strict=True)]
    for is_above in False, True:
        copies = [fenced(len(span), is_above) for span in spans]
        for copy, span in zip(copies, spans, strict=True):
            copy[:] = span
        run(tuple(copy[start:] for copy, start in zip(copies, starts, strict=True)))
    changed = [n for n, span in enumerate(spans) if not np.array_equal(span, copies[n])]
    for n in changed:
        assert arrays[n].flags.writeable, "a kernel wrote to a read-only array"
        spans[n][:] = copies[n]


def pytest_configure() -> None:
    sequence, fill_arena = CPUBackend.sequence, Buffers._fill_arena

    def fenced_sequence(*arguments: Any) -> Callable[[tuple], None]:
        return later(functools.partial, _run_fenced, sequence(*arguments))

    def one_array_each(buffers: Buffers, order: Any) -> Any:
        if not buffers.overwrites:  # the body of a scan needs its arena
            buffers.arrays |= buffers.stored
        return fill_arena(buffers, order)

    CPUBackend.sequence, Buffers._fill_arena = staticmethod(fenced_sequence), one_array_each
    outline.Buffers = type("Routine", (Buffers,), {"_fill_arena": fill_arena})  # as a routine does
    memory.borrow, memory.give_back = fenced, lambda arena: None
    CPUBackend.borrow, CPUBackend.give_back = map(staticmethod, (fenced, memory.give_back))
