"""Streams, which queue a device's work, and events, which mark points in them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from paddle.devices import Place, PlaceLike
from paddle.devices.errors import invalid_argument

from .selection import device_guard, place_of

DeviceLike = PlaceLike | int | None


def _streams(place: Place) -> Any:
    if place.device.streams is None:
        raise invalid_argument(f"got {place}, expected a device that has streams, such as a GPU")
    return place.device.streams


class Event:
    """A point in a stream, which the host or another stream can wait for."""

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        self.enable_timing, self._flags = enable_timing, (enable_timing, blocking, interprocess)
        self._event: Any = None  # made when first recorded, on that stream's device

    def record(self, stream: Stream | None = None) -> None:
        """Mark the work queued so far on a stream, by default the current one."""
        stream = stream or current_stream()
        self.device, run = stream.device, stream.device.device.run
        self._event = self._event or run(_streams(stream.device).new_event, *self._flags)
        run(self._event.record, stream._stream)

    def query(self) -> bool:
        """Whether the marked work is done."""
        return not self._event or self._event.done

    def synchronize(self) -> None:
        """Wait for the marked work."""
        if self._event:
            self._event.synchronize()

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds from this event to another, once that has happened."""
        if not all(event.enable_timing and event._event for event in (self, end_event)):
            raise invalid_argument("elapsed_time: expected two recorded events with enable_timing")
        end_event.synchronize()
        return _streams(self.device).elapsed(self._event, end_event._event)


class Stream:
    """A queue of work that runs beside other streams. Priority 1 is high and 2 is normal."""

    def __init__(
        self, device: DeviceLike = None, priority: int = 2, stream_base: Any = None
    ) -> None:
        if priority not in (1, 2):
            raise invalid_argument(f"Stream: got priority {priority!r}, expected 1 or 2")
        self.device = place_of(device)
        make = _streams(self.device).new_stream
        self._stream = stream_base or self.device.device.run(make, priority == 1)

    @property
    def cuda_stream(self) -> int:
        """The stream's handle, for other libraries."""
        return self._stream.ptr

    def __eq__(self, other: object) -> bool:
        mine = self.device, self.cuda_stream
        return isinstance(other, Stream) and mine == (other.device, other.cuda_stream)

    def __hash__(self) -> int:
        return hash((self.device, self.cuda_stream))

    def record_event(self, event: Event | None = None) -> Event:
        """Mark the work queued so far."""
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Hold back later work until the event has happened. The host does not wait."""
        if event._event:
            self.device.device.run(self._stream.wait_event, event._event)

    def wait_stream(self, stream: Stream) -> None:
        """Hold back later work until another stream has done what it has been given so far."""
        self.wait_event(stream.record_event())

    def query(self) -> bool:
        """Whether all the work is done."""
        return self.device.device.run(lambda: self._stream.done)

    def synchronize(self) -> None:
        """Wait for all the work."""
        self.device.device.run(self._stream.synchronize)


def current_stream(device: DeviceLike = None) -> Stream:
    """The stream that this thread's ops on a device go to."""
    place = place_of(device)
    return Stream(place, stream_base=place.device.run(_streams(place).current))


def get_stream_from_external(data_ptr: int, device: DeviceLike = None) -> Stream:
    """The stream that has another library's handle. That library must keep it alive."""
    place = place_of(device)
    adopt = type(current_stream(place)._stream).from_external
    handle = SimpleNamespace(__cuda_stream__=lambda: (0, data_ptr))
    return Stream(place, stream_base=place.device.run(adopt, handle))


def is_current_stream_capturing() -> bool:
    """Whether this thread's ops are being captured in a CUDA graph."""
    device = place_of(None).device
    return bool(device.streams) and device.run(lambda: device.streams.current().is_capturing())


def set_stream(stream: Stream) -> Stream:
    """Send this thread's ops on the stream's device to it. Gives the stream that they went to."""
    previous = current_stream(stream.device)
    stream.device.device.run(stream._stream.use)
    return previous


@contextmanager
def stream_guard(stream: Stream | None = None) -> Iterator[None]:
    """Make a stream and its device the current ones until the block ends."""
    stream = stream or current_stream()
    previous = set_stream(stream)
    try:
        with device_guard(stream.device):
            yield
    finally:
        set_stream(previous)


StreamContext = stream_guard
