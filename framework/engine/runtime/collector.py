"""Holds off Python's cycle collector."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_MANY = 10_000  # objects


@contextmanager
def collector_paused() -> Iterator[None]:
    """A block that has added much to the heap ends with a full collection. Python would otherwise
    walk those objects once for each generation, and stall some later call to do so."""
    was_enabled = gc.isenabled()
    try:
        if was_enabled:  # or else another thread might turn it on just before, and none again
            gc.disable()
        yield
        added = gc.get_count()[0]
        if was_enabled and added > _MANY and 32 * added > sys.getallocatedblocks():
            gc.collect()
    finally:
        if was_enabled:
            gc.enable()
