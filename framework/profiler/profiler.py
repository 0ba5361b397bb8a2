"""The Profiler, and its traces as files."""

import enum
import json
import os
import socket
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

from paddle.devices.errors import invalid_argument, precondition_not_met
from paddle.io.dataloader.dataloader_iter import Pass
from paddle.utils.atomic import atomic_write

from .events import ACTIVE, Event, Recording, TracerEventType, finished, note
from .plans import substituted
from .schedule import ProfilerState, Scheduler, make_scheduler
from .summary import SortedKeys, SummaryView, summary
from .timing import time_ops

PathLike = str | os.PathLike[str]
_RECORDING = ProfilerState.RECORD, ProfilerState.RECORD_AND_RETURN


class ProfilerTarget(enum.Enum):
    """Ops are timed on whichever device runs them."""

    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM_DEVICE = 3


class Profiler:
    """Times the ops, launches and steps of the whole process, from `start` to `stop`.

    `scheduler` gives each step's state, or is the range `(first, stop)` of steps to record.
    `on_trace_ready` gets the Profiler after each recording; by default it writes a trace to
    ./profiler_log. `timer_only` times the steps alone.
    """

    def __init__(
        self,
        *,
        targets: Iterable[ProfilerTarget] | None = None,
        scheduler: Scheduler | Sequence[int] | None = None,
        on_trace_ready: Callable[["Profiler"], None] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        timer_only: bool = False,
        emit_nvtx: bool = False,
        custom_device_types: Sequence[str] = (),
        with_flops: bool = False,
    ) -> None:
        if emit_nvtx:
            raise NotImplementedError("Profiler: emit_nvtx is not supported; export a Chrome trace")
        if isinstance(scheduler, Sequence):
            first, stop = max(scheduler[0], 0), scheduler[1]
            ready = min(first, 1)
            scheduler = make_scheduler(
                closed=first - ready, ready=ready, record=stop - first, repeat=1
            )
        self.scheduler = scheduler or (lambda step: ProfilerState.RECORD)
        is_default = on_trace_ready is None and not timer_only
        self.on_trace_ready = (
            export_chrome_tracing("profiler_log") if is_default else on_trace_ready
        )
        self.timer_only = timer_only
        self.step_num, self.current_state = 0, ProfilerState.CLOSED
        #: Those of the last recording that has ended.
        self.events: list[Event] = []
        wanted = {"shapes": record_shapes, "bytes": profile_memory, "flops": with_flops}
        self._recording = Recording({name for name, is_on in wanted.items() if is_on})
        self._running, self._timing = ExitStack(), ExitStack()
        self._plans: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        self._began = self._steps = self._samples = self._spent = self._read = self._reading = 0

    def start(self) -> None:
        if ACTIVE:
            raise precondition_not_met("Profiler.start: a Profiler is running already")
        ACTIVE.append(self._recording)
        self._running.callback(ACTIVE.clear)
        self._running.callback(self._plans.clear)
        self._running.enter_context(substituted(Pass, "__next__", self._timed_reading))
        self._begin_step()

    def stop(self) -> None:
        """End the recording. Work since the last `step` counts as one more step."""
        if self._began:
            with self._running:
                self._end_step(is_last=True)
                self._change_to(ProfilerState.CLOSED)
            if self.timer_only and self._steps:  # there is no other trace of these steps
                print(self._costs(None))

    def step(self, num_samples: int | None = None) -> None:
        """Say that a step, which took in `num_samples`, is over."""
        if not self._began:
            raise precondition_not_met("Profiler.step: the Profiler is not running")
        self._spent, self._read = self._spent + self._end_step(), self._read + self._reading
        self._steps, self._samples = self._steps + 1, self._samples + (num_samples or 0)
        self.step_num += 1
        self._begin_step()

    def step_info(self, unit: str | None = None) -> str:
        """The mean cost and speed of the steps since the last call."""
        info = self._costs(unit) if self._steps else ""
        self._steps = self._samples = self._spent = self._read = 0
        return info

    def _costs(self, unit: str | None) -> str:
        steps, samples, seconds = self._steps, self._samples, self._spent / 1e9
        reading = f" reader_cost: {self._read / 1e9 / steps:.5f} s" if self._read else ""
        speed = f"{(samples or steps) / seconds:.3f} {unit or 'samples' if samples else 'steps'}/s"
        return f"{reading} batch_cost: {seconds / steps:.5f} s ips: {speed}"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self.stop()

    def _timed_reading(self, read: Callable[[Pass], Any]) -> Callable[[Pass], Any]:
        def timed(batches: Pass) -> Any:
            start = time.perf_counter_ns()
            batch = read(batches)
            end = time.perf_counter_ns()
            self._reading += end - start
            note("DataLoader", TracerEventType.Dataloader, start, end)
            return batch

        return timed

    def _begin_step(self) -> None:
        try:
            self._change_to(self.scheduler(self.step_num))
        except BaseException:  # from the user's scheduler or handler
            self._began, self.current_state = 0, ProfilerState.CLOSED
            self._timing.close()
            self._running.close()
            raise
        self._began, self._reading = finished(), 0

    def _end_step(self, is_last: bool = False) -> int:
        start, end, events = self._began, finished(), self._recording.events
        self._began = 0
        is_idle = events[-1].kind is TracerEventType.ProfileStep if events else self.step_num > 0
        if not (is_last and is_idle):
            note(f"ProfileStep#{self.step_num}", TracerEventType.ProfileStep, start, end)
        return end - start

    def _change_to(self, state: ProfilerState) -> None:
        before, recording = self.current_state, self._recording
        self.current_state, recording.is_kept = state, False
        if state is ProfilerState.CLOSED:
            self._timing.close()
        elif before is ProfilerState.CLOSED and not self.timer_only:
            time_ops(self._timing, self._plans)
        goes_on = before is ProfilerState.RECORD and state in _RECORDING
        if recording.events and not goes_on:
            self.events, recording.events = recording.events, []
            if self.on_trace_ready:
                self.on_trace_ready(self)
        recording.is_kept = state in _RECORDING

    def summary(
        self,
        sorted_by: SortedKeys = SortedKeys.CPUTotal,
        op_detail: bool = True,
        thread_sep: bool = False,
        time_unit: str = "ms",
        views: SummaryView | Sequence[SummaryView] | None = None,
    ) -> None:
        """Print tables of the last recording. `op_detail` parts rows by shapes and by line."""
        chosen = [views] if isinstance(views, SummaryView) else views
        print(summary(self.events, sorted_by, op_detail, thread_sep, time_unit, chosen))

    def export(self, path: PathLike = "", format: str = "json") -> None:
        """Write the last recording as a Chrome trace."""
        if format != "json" or not path:
            raise invalid_argument(
                f"export: got {path!r} and {format!r}, expected a path and 'json'"
            )
        spans = [
            {"name": name, "cat": kind.name, "ph": "X", "pid": os.getpid(), "tid": thread}
            | {"ts": start / 1e3, "dur": (end - start) / 1e3, "args": details}
            for name, kind, start, end, thread, details in self.events
        ]
        with atomic_write(path) as file:
            file.write(json.dumps({"traceEvents": spans, "displayTimeUnit": "ms"}).encode())


def export_chrome_tracing(
    dir_name: PathLike, worker_name: str | None = None
) -> Callable[[Profiler], None]:
    """A function for `on_trace_ready`, which writes each recording to a new file in a folder."""

    def export(profiler: Profiler) -> None:
        worker = worker_name or f"host_{socket.gethostname()}pid_{os.getpid()}"
        profiler.export(Path(dir_name, f"{worker}_time_{time.time_ns()}.paddle_trace.json"))

    return export


def load_profiler_result(filename: PathLike) -> Profiler:
    """A Profiler that holds an exported recording, for its `events` and `summary`."""
    profiler = Profiler()
    try:
        for span in json.loads(Path(filename).read_bytes())["traceEvents"]:
            start, kind = round(span["ts"] * 1e3), TracerEventType[span["cat"]]
            end = start + round(span["dur"] * 1e3)
            profiler.events.append(Event(span["name"], kind, start, end, span["tid"], span["args"]))
    except (KeyError, TypeError, ValueError) as error:
        raise invalid_argument(f"{filename} is not a trace that Profiler.export wrote") from error
    return profiler
