"""Device memory: poisoned blocks of host memory, handed out and reused by pools."""

import bisect
import collections
import contextlib
import ctypes
import threading
import weakref

import numpy as np

from ..double import Misuse, counts
from . import runtime, stream

_UNIT = 512
_POISON = 0xFF
_lock = threading.RLock()
_blocks = weakref.WeakValueDictionary()
_addresses = []  # the keys of _blocks in order, and some that have gone


class _Thread(threading.local):
    def __init__(self):
        self.allocator = None
        self.hooks = {}


_thread = _Thread()


class OutOfMemoryError(MemoryError):
    def __init__(self, size, total, limit=0):
        limited = f", limit set to: {limit:,} bytes" if limit else ""
        super().__init__(
            f"Out of memory allocating {size:,} bytes (allocated so far: {total:,} bytes{limited})."
        )


class _Block:
    """One cudaMalloc. The bytes past those asked for stay poisoned, which shows an overrun."""

    def __init__(self, size, pool):
        spare = np.empty(size + 2 * _UNIT, np.uint8)
        self.bytes = spare[-spare.ctypes.data % _UNIT :][: size + _UNIT]
        self.ptr, self.size, self.asked = self.bytes.ctypes.data, size, size
        self.device_id = runtime.getDevice()
        self.pool = weakref.ref(pool)
        self.in_use = self.released = False
        self.times_freed = 0

    def register(self):
        """At each use: the collector clears the weak references to a block freed in a cycle."""
        with _lock:
            if self.ptr not in _blocks:
                _blocks[self.ptr] = self
                bisect.insort(_addresses, self.ptr)

    def check_usable(self, user):
        if not self.in_use:
            raise Misuse(f"{user} was given the address of freed memory")
        if self.device_id != runtime.getDevice():
            raise Misuse(f"{user} on device {runtime.getDevice()} was given another's memory")

    def check_guard(self, user):
        if self.bytes[self.asked :].min() != _POISON:
            self.bytes[self.asked :] = _POISON
            raise Misuse(f"{user} wrote past the end of an allocation of {self.asked} bytes")


def _blocks_at(addresses):
    """The blocks that hold these addresses. Other numbers are passed over."""
    found = []
    with _lock:
        for address in addresses:
            while at := bisect.bisect(_addresses, address):
                if block := _blocks.get(_addresses[at - 1]):
                    if address < block.ptr + block.bytes.size:
                        found.append(block)
                    break
                del _addresses[at - 1]
    return found


def _bytes_at(address, size):
    return np.frombuffer((ctypes.c_char * size).from_address(address), np.uint8)


class UnownedMemory:
    def __init__(self, ptr, size, owner, device_id=-1):
        if device_id < 0:
            blocks = _blocks_at([ptr])
            if size and not blocks:
                raise Misuse(f"{ptr:#x} is not the address of device memory")
            device_id = blocks[0].device_id if blocks else runtime.getDevice()
        self.ptr, self.size, self.device_id, self._owner = ptr, size, device_id, owner
        self._bytes = _bytes_at(ptr, size) if size else np.empty(0, np.uint8)


class PooledMemory:
    """The use of a block, which ends when the last array or pointer lets go of this."""

    def __init__(self, block, free_list):
        block.register()
        self.ptr, self.size, self.device_id = block.ptr, block.size, block.device_id
        self._block, self._free_list, self._bytes = block, free_list, block.bytes[: block.size]

    def __del__(self, lock=_lock, thread=_thread):  # globals may be gone at exit
        block, pool = self._block, self._block.pool()
        with lock:
            block.in_use = False
            block.times_freed += 1
            if pool is None:
                return
            pool._used[self.device_id] -= self.size
            pool._free[self.device_id][self._free_list].append(block)
        facts = {"mem_size": self.size, "mem_ptr": self.ptr, "pmem_id": id(self)}
        for hook in list(thread.hooks.values()):
            hook.free_preprocess(device_id=self.device_id, **facts)
            hook.free_postprocess(device_id=self.device_id, **facts)


class MemoryPointer:
    def __init__(self, mem, offset):
        self.mem, self.ptr, self.device_id = mem, mem.ptr + offset, mem.device_id

    @property
    def device(self):
        return stream.Device(self.device_id)

    def __int__(self):
        return self.ptr

    def __add__(self, offset):
        return MemoryPointer(self.mem, self.ptr - self.mem.ptr + offset)


class MemoryPool:
    """As in CuPy, each method speaks of the current device, and free blocks are kept by stream."""

    def __init__(self):
        self._used, self._total, self._limit = (collections.Counter() for _ in range(3))
        self._free = collections.defaultdict(lambda: collections.defaultdict(list))

    def malloc(self, size):
        runtime.getDeviceCount()
        rounded = -(-size // _UNIT) * _UNIT
        facts = {"device_id": runtime.getDevice(), "size": size, "mem_size": rounded}
        hooks = list(_thread.hooks.values())
        for hook in hooks:
            hook.malloc_preprocess(**facts)
        mem = None
        try:
            mem = self._take(size, rounded) if size else UnownedMemory(0, 0, None)
        finally:  # hooks hear of a failed allocation too, with a null address
            for hook in hooks:
                hook.malloc_postprocess(
                    **facts, mem_ptr=mem.ptr if mem else 0, pmem_id=id(mem) if mem else 0
                )
        return MemoryPointer(mem, 0)

    def _take(self, size, rounded):
        device, current = runtime.getDevice(), stream.get_current_stream()
        free_list = current.ptr, rounded
        with _lock:
            if free := self._free[device][free_list]:
                block = free.pop()
            else:
                room = self._limit[device] or runtime._MEMORY
                if self._total[device] + rounded > room:
                    self.free_all_blocks()
                if self._total[device] + rounded > room:
                    raise OutOfMemoryError(rounded, self._total[device], self._limit[device])
                block = _Block(rounded, self)
                self._total[device] += rounded
            self._used[device] += rounded
            block.in_use, block.asked = True, size
        block.bytes[:] = _POISON
        counts.allocations += 1
        if current._capture and self is not _default_pool:
            current._capture.private_pools.add(self)
        return PooledMemory(block, free_list)

    def free_all_blocks(self, stream=None):
        device = runtime.getDevice()
        with _lock:
            for (ptr, size), free in list(self._free[device].items()):
                while free and (stream is None or stream.ptr == ptr):
                    free.pop().released = True
                    self._total[device] -= size

    def used_bytes(self):
        return self._used[runtime.getDevice()]

    def total_bytes(self):
        return self._total[runtime.getDevice()]

    def free_bytes(self):
        return self.total_bytes() - self.used_bytes()

    def set_limit(self, size=None, fraction=None):
        if (size is None) == (fraction is None):
            raise ValueError("size or fraction must be specified, and not both")
        self._limit[runtime.getDevice()] = int(fraction * runtime._MEMORY) if size is None else size

    def get_limit(self):
        return self._limit[runtime.getDevice()]


class MemoryHook:
    """Hears the pools from the thread that entered it, and from no other."""

    name = "MemoryHook"

    def __enter__(self):
        if self.name in _thread.hooks:
            raise KeyError(f"memory hook {self.name} already exists")
        _thread.hooks[self.name] = self
        return self

    def __exit__(self, *_):
        del _thread.hooks[self.name]

    def malloc_preprocess(self, **facts):
        pass

    malloc_postprocess = free_preprocess = free_postprocess = malloc_preprocess


_default_pool = MemoryPool()
_allocator = _default_pool.malloc


def get_allocator():
    return _thread.allocator or _allocator


def set_allocator(allocator):
    global _allocator
    if _thread.allocator:
        raise ValueError("Can't change the global allocator inside `using_allocator`")
    _allocator = allocator


@contextlib.contextmanager
def using_allocator(allocator):
    previous, _thread.allocator = _thread.allocator, allocator
    try:
        yield
    finally:
        _thread.allocator = previous


def alloc(size):
    return get_allocator()(size)
