"""GPU memory. CuPy's pool holds it, and this adds the peaks that the pool does not count."""

from collections import defaultdict
from typing import Any

import cupy
import numpy as np

#: For each device, the most bytes seen "allocated" to arrays and "reserved" from the driver.
peaks: dict[int, dict[str, int]] = defaultdict(lambda: {"allocated": 0, "reserved": 0})


def usage() -> dict[str, int]:
    """The current device's bytes now. Its peaks are sampled here: at each allocation of ours."""
    pool, peak = cupy.get_default_memory_pool(), peaks[cupy.cuda.runtime.getDevice()]
    now = {"allocated": pool.used_bytes(), "reserved": pool.total_bytes()}
    for name, count in now.items():
        peak[name] = max(peak[name], count)
    return now


def empty(shape: tuple[int, ...], dtype: np.dtype) -> Any:
    array = cupy.empty(shape, dtype)
    usage()
    return array
