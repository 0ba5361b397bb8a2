from . import driver, memory, nvrtc, pinned_memory, runtime, stream
from .memory import (
    MemoryHook,
    MemoryPointer,
    MemoryPool,
    UnownedMemory,
    alloc,
    get_allocator,
    set_allocator,
    using_allocator,
)
from .stream import Device, Event, Graph, Stream, get_current_stream, get_elapsed_time

get_device_id = runtime.getDevice


def is_available():
    try:
        return runtime.getDeviceCount() > 0
    except runtime.CUDARuntimeError:
        return False
