"""How many threads the pool has."""

import functools
import math
import os
import threading
from pathlib import Path

from ..errors import invalid_argument

VARIABLES = ("TWINBLADE_NUM_THREADS", "OMP_NUM_THREADS")
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))  # cgroups 2 and 1


def _container_quota() -> float:
    for names in _QUOTA_FILES:
        paths = [Path("/sys/fs/cgroup", name) for name in names]
        if all(os.access(path, os.R_OK) for path in paths):
            quota, period = " ".join(path.read_text() for path in paths).split()
            if quota.isdecimal():
                return int(quota) / int(period)
    return math.inf


@functools.cache
def thread_count() -> int:
    """What the environment asks for, or else the cores that this process may use."""
    for variable in VARIABLES:
        if value := os.environ.get(variable, "").split(",")[0].strip():
            if not value.isdecimal():
                raise invalid_argument(f"{variable}: got {value!r}, expected a number of threads")
            return max(int(value), 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, _container_quota()))


#: Set in a process whose kernels should stay on their calling threads, since others need the cores.
ALONE = threading.Event()
