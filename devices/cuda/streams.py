"""CuPy's streams and events, made on the current device."""

from typing import Any

import cupy

current = cupy.cuda.get_current_stream
elapsed = cupy.cuda.get_elapsed_time


def new_stream(urgent: bool) -> Any:
    return cupy.cuda.Stream(non_blocking=True, priority=-1 if urgent else 0)


def new_event(timing: bool, blocking: bool, interprocess: bool) -> Any:
    return cupy.cuda.Event(block=blocking, disable_timing=not timing, interprocess=interprocess)
