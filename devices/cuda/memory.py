"""GPU memory. CuPy's pools hold it, and this adds the peaks that they do not count."""

import weakref
from collections import defaultdict
from typing import Any

import cupy
import numpy as np

#: For each device, the most bytes seen allocated to arrays, and reserved from the driver.
peaks: dict[int, list[int]] = defaultdict(lambda: [0, 0])
#: For each device, the bytes in the pool of each live graph.
_held: dict[int, list[int]] = defaultdict(list)
_POOL = cupy.get_default_memory_pool()


def count_while_alive(graph: Any, nbytes: int) -> None:
    held = _held[cupy.cuda.runtime.getDevice()]
    held.append(nbytes)
    weakref.finalize(graph, held.remove, nbytes)


def sample() -> tuple[int, int]:
    """The current device's allocated and reserved bytes, which its peaks take note of."""
    device = cupy.cuda.runtime.getDevice()
    held, peak = sum(_held[device]), peaks[device]
    allocated, reserved = _POOL.used_bytes() + held, _POOL.total_bytes() + held
    if allocated > peak[0] or reserved > peak[1]:
        peak[:] = max(allocated, peak[0]), max(reserved, peak[1])
    return allocated, reserved


def empty(shape: tuple[int, ...], dtype: np.dtype) -> Any:
    array = cupy.ndarray(shape, dtype)
    sample()
    return array
