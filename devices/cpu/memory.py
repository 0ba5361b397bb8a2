"""Aligned memory that is reused: faulting in fresh pages costs more than most kernels do."""

import functools
import math
from collections import deque

import numpy as np

ALIGNMENT = 64
SMALL = 1 << 16  # malloc reuses smaller blocks well by itself
IDLE_BLOCKS, IDLE_BYTES = 128, 1 << 28
_COUNTED = 1 << 19  # the number of blocks alone bounds those up to this size

# Each deque operation is atomic, and a lock could deadlock: a lease may end inside any allocation.
_idle: deque["_Block"] = deque(maxlen=IDLE_BLOCKS)
_arenas: list[np.ndarray] = []
#: For each size of large block that has been freed, whether it was asked for again afterwards.
#: Only such blocks are kept: others, such as replaced first weights, would just lie idle.
_recurs: dict[int, bool] = {}


class _Block:
    __slots__ = ("array", "interface", "nbytes")

    def __init__(self, nbytes: int) -> None:
        self.nbytes = nbytes
        self.array = _aligned(nbytes)
        self.interface = self.array.__array_interface__


class _Lease:
    """The base of every array on a block. It ends when the last of them does."""

    __slots__ = ("__array_interface__", "__del__")

    def __init__(self, block: _Block) -> None:
        # Python drops a Ctrl-C that strikes in a finalizer's bytecode, so most blocks run none.
        end = _idle.appendleft if block.nbytes <= _COUNTED else _keep
        self.__array_interface__, self.__del__ = block.interface, functools.partial(end, block)


def _keep(
    block: _Block, idle: deque[_Block] = _idle, recurs: dict = _recurs, limit: int = IDLE_BYTES
) -> None:
    if recurs.setdefault(block.nbytes, False) and block.nbytes <= limit:
        idle.appendleft(block)
        excess = sum([block.nbytes for block in idle.copy()]) - limit
        while excess > 0 and idle:
            excess -= idle.pop().nbytes


def _aligned(nbytes: int) -> np.ndarray:
    array = np.empty(nbytes + ALIGNMENT, np.uint8)
    start = -array.ctypes.data % ALIGNMENT
    return array[start : start + nbytes]


def _take(nbytes: int) -> _Block:
    """The latest idle block of this size, which may still be in cache. Failing that, one that is
    up to twice as large will do, since fresh pages cost more where sizes keep changing."""
    idle = _idle.copy()
    for most in nbytes, 2 * nbytes:
        for block in idle:
            if nbytes <= block.nbytes <= most:
                try:
                    _idle.remove(block)
                except (ValueError, IndexError):  # another thread was faster
                    continue
                return block
    if nbytes in _recurs:
        _recurs[nbytes] = True
    return _Block(nbytes)


def empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    nbytes = math.prod(shape) * dtype.itemsize
    if nbytes < SMALL:
        return np.empty(shape, dtype)
    step = 1 << (nbytes.bit_length() - 4)  # near sizes share blocks, wasting an eighth at most
    return np.ndarray(shape, dtype, np.asarray(_Lease(_take(nbytes + -nbytes % step))))


def borrow(nbytes: int) -> np.ndarray:
    """An arena that no other running call has. One that is too small gives way to one with room to
    spare, which takes no memory until it is used."""
    try:
        if len(arena := _arenas.pop()) >= nbytes:
            return arena
        spare = min(nbytes, IDLE_BYTES)
    except IndexError:
        spare = 0
    if nbytes > IDLE_BYTES // 16:  # a compiled step takes over from the eager code that left them
        _idle.clear()
    return _aligned(nbytes + spare)


give_back = _arenas.append


def empty_cache() -> None:
    _idle.clear()
    _arenas.clear()
