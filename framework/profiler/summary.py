"""Tables of where the time went."""

import enum
import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from paddle.devices.errors import invalid_argument
from paddle.engine import one_line

from .events import Event, TracerEventType


class SortedKeys(enum.Enum):
    """An op's time includes the wait for its device, so the GPU keys sort as the CPU's do."""

    CPUTotal, CPUAvg, CPUMax, CPUMin = range(4)
    GPUTotal, GPUAvg, GPUMax, GPUMin = range(4, 8)


class SummaryView(enum.Enum):
    DeviceView, OverView, ModelView, DistributedView, KernelView = range(5)
    OperatorView, MemoryView, MemoryManipulationView, UDFView = range(5, 9)


_UNITS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1.0}
_STATISTICS: list[Callable[[list[int]], float]] = [sum, lambda x: sum(x) / len(x), max, min]
_OPS = TracerEventType.Forward, TracerEventType.Backward, TracerEventType.Optimization
_EXTRAS = {"bytes": "Bytes made", "flops": "FLOPs"}
_LONGEST = 64  # characters of a name


def _own_times(events: Sequence[Event]) -> Iterator[tuple[Event, int]]:
    """Each event, with its time less that of the events directly inside it."""
    ordered = sorted(events, key=lambda x: (x.thread, x.start, -x.end))
    for _, group in itertools.groupby(ordered, lambda x: x.thread):
        own: list[list[Any]] = []
        around: list[list[Any]] = []
        for event in group:
            while around and around[-1][0].end < event.end:
                around.pop()
            own.append([event, event.end - event.start])
            if around:
                around[-1][1] -= event.end - event.start
            around.append(own[-1])
        yield from map(tuple, own)


def _laid_out(title: str, rows: list[list[str]]) -> str:
    columns = [x for x in zip(*rows, strict=True) if any(x[1:])]
    padded = [
        [(str.ljust if x[0] in ("Name", "Detail") else str.rjust)(y, max(map(len, x))) for y in x]
        for x in columns
    ]
    lines = ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]
    return "\n".join([title, lines[0], "-" * max(map(len, lines)), *lines[1:]])


def _view_of(event: Event) -> SummaryView | None:
    if event.kind is TracerEventType.Communication:
        return SummaryView.DistributedView
    if "user" in event.details:
        return SummaryView.UDFView
    if event.kind is TracerEventType.ProfileStep:
        return SummaryView.OverView
    if event.kind is TracerEventType.Kernel:
        return SummaryView.KernelView
    return SummaryView.OperatorView if event.kind in _OPS else None


_TITLES = {
    SummaryView.OverView: "Steps",
    SummaryView.ModelView: "Phases",
    SummaryView.OperatorView: "Eager ops",
    SummaryView.KernelView: "Launches of compiled code",
    SummaryView.MemoryView: "Ops that make tensors",
    SummaryView.DistributedView: "Communication",
    SummaryView.UDFView: "Your events",
}
_PHASES = {TracerEventType.ProfileStep: "Other Python", TracerEventType.Kernel: "Compiled code"}
_PHASES[TracerEventType.Optimization] = "Updates"


def summary(
    events: Sequence[Event],
    sorted_by: SortedKeys,
    op_detail: bool,
    thread_sep: bool,
    time_unit: str,
    views: Collection[SummaryView] | None,
) -> str:
    """A table for each view that has events."""
    if time_unit not in _UNITS:
        raise invalid_argument(f"summary: got the unit {time_unit!r}, expected {list(_UNITS)}")
    groups: Any = defaultdict(lambda: defaultdict(list))
    for event, own in _own_times(events):
        details, thread = event.details, str(event.thread) if thread_sep else ""
        detail = " ".join(filter(None, map(details.get, ("line", "shapes")))) if op_detail else ""
        key = (
            event.name.partition("#")[0] if _view_of(event) is SummaryView.OverView else event.name
        )
        groups[_view_of(event)][key, thread, detail].append((event, own))
        phase = _PHASES.get(event.kind, event.kind.name)
        groups[SummaryView.ModelView][phase, thread, ""].append(
            (event._replace(start=event.end - own), own)
        )
        if views and details.get("bytes"):
            groups[SummaryView.MemoryView][key, thread, detail].append((event, own))
    span = max((x.end for x in events), default=0) - min((x.start for x in events), default=0)
    tables = [
        _laid_out(f"{title} ({time_unit})", _rows(groups[view], sorted_by, _UNITS[time_unit], span))
        for view, title in _TITLES.items()
        if view in groups and (views is None or view in views)
    ]
    return "\n\n".join(tables) or "Nothing was recorded."


def _rows(groups: Any, sorted_by: SortedKeys, unit: float, span: int) -> list[list[str]]:
    def statistics(group: Any) -> list[float]:
        return [function([x.end - x.start for x, _ in group]) for function in _STATISTICS]

    head = ["Name", "Thread", "Calls", "Total", "Mean", "Max", "Min", "Own", "Share"]
    rows = [[*head, *_EXTRAS.values(), "Detail"]]
    ordered = sorted(groups.items(), key=lambda item: -statistics(item[1])[sorted_by.value % 4])
    for (name, thread, detail), group in ordered:
        times = [*statistics(group), sum(own for _, own in group)]
        extras = [sum(x.details.get(extra, 0) for x, _ in group) for extra in _EXTRAS]
        name = one_line(name if len(name) <= _LONGEST else name[: _LONGEST - 3] + "...")
        cells = [name, thread, str(len(group)), *(f"{time / unit:.3f}" for time in times)]
        cells += [f"{times[0] / max(span, 1):.1%}", *(f"{n:,}" if n else "" for n in extras)]
        rows.append([*cells, one_line(detail)])
    return rows
