"""Named stopwatches that a job's parts share, once a program has asked for them."""

import time
from collections.abc import Iterable

import paddle
from paddle.devices.errors import precondition_not_met

from .log_util import logger


class _Timer:
    """Adds up the seconds between each `start` and `stop`, waiting for the device at both."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.reset()

    def reset(self) -> None:
        self.elapsed_, self.started_, self._since = 0.0, False, 0.0

    def _now(self, is_started: bool) -> float:
        if self.started_ != is_started:
            state = "running" if self.started_ else "stopped"
            raise precondition_not_met(f"the timer {self.name!r} is {state} already")
        paddle.device.synchronize()
        return time.perf_counter()

    def start(self) -> None:
        self._since, self.started_ = self._now(False), True

    def stop(self) -> None:
        self.elapsed_ += self._now(True) - self._since
        self.started_ = False

    def elapsed(self, reset: bool = True) -> float:
        if self.started_:
            self.stop()
            self.start()
        seconds, self.elapsed_ = self.elapsed_, 0.0 if reset else self.elapsed_
        return seconds


class Timers:
    """Calling it with a name gives that timer, which is made on first use."""

    def __init__(self) -> None:
        self.timers: dict[str, _Timer] = {}

    def __call__(self, name: str, use_event: bool = False) -> _Timer:
        return self.timers.setdefault(name, _Timer(name))

    def log(self, names: Iterable[str], normalizer: float = 1.0, reset: bool = True) -> None:
        """Log these timers' milliseconds, divided by `normalizer`."""
        times = (f"{x}: {self.timers[x].elapsed(reset) * 1000 / normalizer:.2f}" for x in names)
        logger.info("time (ms) | %s", " | ".join(times))


_shared: list[Timers] = []


def is_timer_initialized() -> bool:
    """Return whether `set_timers` has been called."""
    return bool(_shared)


def set_timers() -> None:
    """Start a new set of shared timers."""
    _shared[:] = [Timers()]


def get_timers() -> Timers:
    """Return the shared timers. Without any, raise `AssertionError`, which libraries catch."""
    if not _shared:
        raise AssertionError("get_timers: there are no timers until set_timers is called")
    return _shared[0]
