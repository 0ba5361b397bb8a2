"""GPU memory. CuPy's pools hold it, and this adds the peaks that they do not count."""

from collections import Counter, defaultdict
from typing import Any
from weakref import WeakKeyDictionary

import cupy
import numpy as np

#: For each device, the most bytes seen "allocated" to arrays and "reserved" from the driver.
peaks: dict[int, Counter[str]] = defaultdict(Counter)
#: The device and bytes of each live graph's own pool.
held_by_graphs: WeakKeyDictionary[Any, tuple[int, int]] = WeakKeyDictionary()


def usage() -> dict[str, int]:
    """The current device's bytes now. Its peaks are sampled here."""
    pool, device = cupy.get_default_memory_pool(), cupy.cuda.runtime.getDevice()
    held = sum(nbytes for index, nbytes in list(held_by_graphs.values()) if index == device)
    now = {"allocated": pool.used_bytes() + held, "reserved": pool.total_bytes() + held}
    peak = peaks[device]
    for name, count in now.items():
        peak[name] = max(peak[name], count)
    return now


def empty(shape: tuple[int, ...], dtype: np.dtype) -> Any:
    array = cupy.empty(shape, dtype)
    usage()
    return array
