"""Which steps are recorded."""

import enum
from collections.abc import Callable

from paddle.devices.errors import invalid_argument


class ProfilerState(enum.Enum):
    CLOSED = 0
    #: Runs as when recording, to warm up, and keeps nothing.
    READY = 1
    RECORD = 2
    #: The last step of a trace.
    RECORD_AND_RETURN = 3


Scheduler = Callable[[int], ProfilerState]


def make_scheduler(
    *, closed: int, ready: int, record: int, repeat: int = 0, skip_first: int = 0
) -> Scheduler:
    """After `skip_first` steps, go through the three states `repeat` times, or with 0 for ever."""
    if min(closed, ready, record - 1, repeat, skip_first) < 0:
        raise invalid_argument(
            f"make_scheduler: got {closed=}, {ready=}, {record=}, {repeat=} and {skip_first=}, "
            "expected no negative number, and at least one step to record"
        )
    period = closed + ready + record

    def state_at(step: int) -> ProfilerState:
        turn, position = divmod(step - skip_first, period)
        if turn < 0 or 0 < repeat <= turn or position < closed:
            return ProfilerState.CLOSED
        if position < closed + ready:
            return ProfilerState.READY
        return ProfilerState.RECORD if position < period - 1 else ProfilerState.RECORD_AND_RETURN

    return state_at
