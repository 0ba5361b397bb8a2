"""Devices, streams, events and graphs. Work runs at once, unless its stream is capturing."""

import itertools
import threading
import time
import weakref

import numpy as np

from ..double import Misuse, counts
from . import memory, runtime
from .runtime import CUDARuntimeError

_streams = weakref.WeakValueDictionary()
_pointers = itertools.count(0x7000_0000_1000, 0x100)
_captures = weakref.WeakSet()  # those in progress


class _Thread(threading.local):
    def __init__(self):
        self.current = {}  # by device
        self.entered_streams = []
        self.entered_devices = []


_thread = _Thread()


class Device:
    def __init__(self, device=None):
        self.id = runtime.getDevice() if device is None else int(device)

    def __int__(self):
        return self.id

    def __eq__(self, other):
        return isinstance(other, Device) and self.id == other.id

    def __enter__(self):
        previous = runtime.getDevice()
        self.use()
        _thread.entered_devices.append(previous)
        return self

    def __exit__(self, *_):
        runtime.setDevice(_thread.entered_devices.pop())

    def use(self):
        runtime.setDevice(self.id)
        return self

    def synchronize(self):
        for capture in list(_captures):
            if capture.device_id == self.id:
                capture.fail(900)
        counts.syncs += 1

    @property
    def compute_capability(self):
        return "{major}{minor}".format(**runtime.getDeviceProperties(self.id))

    @property
    def attributes(self):
        properties = runtime.getDeviceProperties(self.id)
        names = "multiProcessorCount maxThreadsPerBlock maxThreadsPerMultiProcessor warpSize"
        return {name[0].upper() + name[1:]: properties[name] for name in names.split()}

    @property
    def mem_info(self):
        with self:
            return runtime._MEMORY - memory._default_pool.total_bytes(), runtime._MEMORY


class _Capture:
    def __init__(self, origin):
        self.device_id, self.blocks_null_stream = origin.device_id, not origin.is_non_blocking
        self.thread = threading.current_thread()
        self.work = []
        self.blocks = set()  # each with the times that it had been freed
        self.private_pools = weakref.WeakSet()
        self.valid = True

    def fail(self, status):
        self.valid = False
        raise CUDARuntimeError(status)

    def add(self, work, blocks):
        if not self.valid:
            raise CUDARuntimeError(901)
        self.work.append(work)
        self.blocks.update((block, block.times_freed) for block in blocks)


class Stream:
    def __init__(self, null=False, non_blocking=False, ptds=False, priority=None):
        self.ptr = 0 if null else next(_pointers)
        self.device_id = -1 if null else runtime.getDevice()
        self.is_non_blocking = non_blocking
        self.priority = max(-5, min(0, priority or 0))
        self._capture = None
        _streams.setdefault(self.ptr, self)

    def __eq__(self, other):
        return isinstance(other, Stream) and self.ptr == other.ptr

    def __hash__(self):
        return self.ptr

    def __cuda_stream__(self):
        return 0, self.ptr

    @classmethod
    def from_external(cls, obj):
        """CuPy makes a new object for the same queue. Here the object is the queue."""
        version, ptr = obj.__cuda_stream__()
        if version != 0 or not isinstance(ptr, int):
            raise TypeError(f"__cuda_stream__() must return (0, int), got {version, ptr}")
        if ptr not in _streams:
            raise Misuse(f"{ptr:#x} is not a stream")
        return _streams[ptr]

    def use(self):
        if self.device_id not in (-1, runtime.getDevice()):
            raise RuntimeError(
                f"The device that the stream is created on ({self.device_id}) does not match "
                f"with the current device ({runtime.getDevice()})"
            )
        _thread.current[runtime.getDevice()] = self
        return self

    def __enter__(self):
        _thread.entered_streams.append((runtime.getDevice(), self.use()))
        return self

    def __exit__(self, *_):
        """As in CuPy, back to the enclosing `with`: a stream chosen by use() is forgotten."""
        device, _ = _thread.entered_streams.pop()
        _thread.current[device] = dict(_thread.entered_streams).get(device, Stream.null)

    @property
    def done(self):
        if self._capture:
            self._capture.fail(900)
        return True

    def synchronize(self):
        if self.done:
            counts.syncs += 1

    def record(self, event=None):
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event):
        if event._capture in _captures:
            self._capture = event._capture
        elif self._capture and event._time is not None:
            self._capture.fail(905)

    def is_capturing(self):
        return self._capture is not None

    def begin_capture(self, mode=None):
        if not self.ptr:
            raise RuntimeError("cannot capture on the default (legacy) stream")
        if self._capture:
            raise CUDARuntimeError(401)
        self._capture = _Capture(self)
        _captures.add(self._capture)

    def end_capture(self):
        capture = self._capture
        if capture is None:
            raise CUDARuntimeError(401)
        _captures.remove(capture)
        for stream in list(_streams.values()):
            if stream._capture is capture:
                stream._capture = None
        if not capture.valid:
            raise CUDARuntimeError(901)
        counts.captures += 1
        return Graph(capture)

    def _submit(self, work, addresses=(), counters=("kernels",)):
        """Run or record `work`, which must hold no cupy.ndarray: a graph keeps none alive."""
        if self._capture:
            self._capture.add(work, memory._blocks_at(addresses))
            return
        if not self.ptr:
            for capture in list(_captures):
                if capture.blocks_null_stream and capture.device_id == runtime.getDevice():
                    capture.fail(906)
        for counter in counters:
            setattr(counts, counter, getattr(counts, counter) + 1)
        with np.errstate(all="ignore"):
            work()

    def _transfer(self, counter):
        """Note traffic with the host, which a capture forbids."""
        if self._capture:
            raise RuntimeError(
                "the current stream is capturing, so H2D and D2H transfers are disallowed"
            )
        self._submit(lambda: None, counters=[counter] if counter else [])


Stream.null = Stream(null=True)


def get_current_stream(device_id=-1):
    return _thread.current.get(runtime.getDevice() if device_id == -1 else device_id, Stream.null)


class Event:
    def __init__(self, block=False, disable_timing=False, interprocess=False):
        if interprocess and not disable_timing:
            raise ValueError("Timing must be disabled for interprocess events")
        self.ptr = next(_pointers)
        self._device_id, self._timed = runtime.getDevice(), not disable_timing
        self._time = self._capture = None

    def record(self, stream=None):
        stream = stream or get_current_stream()
        if self._device_id != (stream.device_id if stream.ptr else runtime.getDevice()):
            raise CUDARuntimeError(400)
        self._capture, self._time = stream._capture, time.perf_counter()

    @property
    def done(self):
        if self._capture in _captures:
            self._capture.fail(900)
        return True

    def synchronize(self):
        if self.done:
            counts.syncs += 1


def get_elapsed_time(start_event, end_event):
    if any(event._time is None or not event._timed for event in (start_event, end_event)):
        raise CUDARuntimeError(400)
    return (end_event._time - start_event._time) * 1000


class Graph:
    def __init__(self, capture):
        self._capture = capture

    def launch(self, stream=None):
        stream, capture = stream or get_current_stream(), self._capture
        if stream._capture:
            stream._capture.fail(900)
        if capture.device_id != (stream.device_id if stream.ptr else runtime.getDevice()):
            raise Misuse(f"a graph of device {capture.device_id} was launched on another")
        for block, times_freed in capture.blocks:
            reserved = block.pool() in capture.private_pools and not block.released
            if block.times_freed != times_freed and not reserved:
                raise Misuse(f"a graph uses {block.size} bytes that have been freed")
        stream._submit(lambda: [work() for work in capture.work], counters=["graph_launches"])

    def upload(self, stream=None):
        pass
