"""Holds off Python's cycle collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    try:
        if was_enabled:  # or else another thread might turn it on just before, and none again
            gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()
