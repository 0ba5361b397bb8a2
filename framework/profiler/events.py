"""Spans of time, and the recording that they go to."""

import enum
import threading
from collections.abc import Mapping
from contextlib import ContextDecorator
from dataclasses import dataclass, field
from time import perf_counter_ns
from typing import Any, NamedTuple, Self

from paddle.devices import current_place


class TracerEventType(enum.Enum):
    Operator = 0
    Dataloader = 1
    ProfileStep = 2
    Kernel = 4
    UserDefined = 7
    Forward = 9
    Backward = 10
    Optimization = 11
    Communication = 12
    PythonOp = 13
    PythonUserDefined = 14
    #: Making the plan that times each launch of a compiled graph.
    Planning = 32


class Event(NamedTuple):
    name: str
    kind: TracerEventType
    #: In nanoseconds.
    start: int
    end: int
    thread: int
    #: Some of "shapes", "line", "bytes" and "flops". A RecordEvent has "user".
    details: Mapping[str, Any]


@dataclass
class Recording:
    #: Which of the details that take time to work out are wanted.
    wanted: set[str]
    events: list[Event] = field(default_factory=list)
    is_kept: bool = False


#: The recording of the Profiler that is running, if there is one.
ACTIVE: list[Recording] = []


def in_profiler_mode() -> bool:
    """Whether a Profiler is recording."""
    return any(recording.is_kept for recording in ACTIVE)


def finished() -> int:
    """The time, once the work that has been queued on the device is done."""
    current_place().device.synchronize()
    return perf_counter_ns()


def note(name: str, kind: TracerEventType, start: int, end: int, **details: Any) -> None:
    for recording in ACTIVE:
        if recording.is_kept:
            recording.events.append(Event(name, kind, start, end, threading.get_ident(), details))


class RecordEvent(ContextDecorator):
    """A span with a name of your own: a `with` block, a decorator, or `begin()` to `end()`."""

    def __init__(
        self, name: str, event_type: TracerEventType = TracerEventType.PythonUserDefined
    ) -> None:
        self.name, self.event_type = name, event_type
        self._starts: list[int | None] = []

    def _recreate_cm(self) -> Self:
        """Each call of a decorated function has its own, since threads may share the function."""
        return type(self)(self.name, self.event_type)

    def begin(self) -> None:
        self._starts.append(finished() if in_profiler_mode() else None)

    def end(self) -> None:
        if self._starts and (start := self._starts.pop()):
            note(str(self.name), self.event_type, start, finished(), user=True)

    def __enter__(self) -> Self:
        self.begin()
        return self

    def __exit__(self, *_: Any) -> None:
        self.end()
