"""Seeing what happens: where the time goes, and what the compiler made of a Program."""

from .drawing import Drawing, draw
from .events import RecordEvent, TracerEventType, in_profiler_mode
from .explanation import Explanation, explain
from .profiler import Profiler, ProfilerTarget, export_chrome_tracing, load_profiler_result
from .schedule import ProfilerState, make_scheduler
from .summary import SortedKeys, SummaryView

__all__ = [
    "Drawing", "Explanation", "Profiler", "ProfilerState", "ProfilerTarget", "RecordEvent",
    "SortedKeys", "SummaryView", "TracerEventType", "draw", "explain", "export_chrome_tracing",
    "in_profiler_mode", "load_profiler_result", "make_scheduler",
]  # fmt: skip
