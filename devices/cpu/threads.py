"""How many threads the pool has."""

import functools
import math
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import invalid_argument

VARIABLES = ("TWINBLADE_NUM_THREADS", "OMP_NUM_THREADS")
_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
#: By the controller's name, which version 2 of cgroups leaves empty.
_QUOTA_FILES = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}


def _text(path: Path) -> str:
    return os.fsdecode(path.read_bytes()) if os.access(path, os.R_OK) else ""


def _quotas() -> Iterator[float]:
    """In cores, of this process's control group and those above it. A container sees only some."""
    for controllers, group in re.findall(r"^\d+:(.*?):/(.*)", _text(_OWN_GROUPS), re.MULTILINE):
        for controller in _QUOTA_FILES.keys() & controllers.split(","):
            for folder in Path(group), *Path(group).parents:
                paths = [_GROUPS / controller / folder / name for name in _QUOTA_FILES[controller]]
                if found := re.fullmatch(r"(\d+)\s+(\d+)\s*", " ".join(map(_text, paths))):
                    yield int(found[1]) / int(found[2])


@functools.cache
def thread_count() -> int:
    """What the environment asks for, or else the cores that this process may use."""
    for variable in VARIABLES:
        if value := os.environ.get(variable, "").split(",")[0].strip():
            if not value.isdecimal():
                raise invalid_argument(f"{variable}: got {value!r}, expected a number of threads")
            return max(int(value), 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min([cores or 1, *_quotas()]))


#: Set in a process whose kernels should stay on their calling threads, since others need the cores.
ALONE = threading.Event()


class _Limit(threading.local):
    #: The most threads that work on one of this thread's jobs, with itself.
    threads = 1 << 20


LIMIT = _Limit()


@contextmanager
def limited(threads: int) -> Iterator[None]:
    """Give the kernels that this thread runs in the block at most so many threads."""
    before, LIMIT.threads = LIMIT.threads, threads
    try:
        yield
    finally:
        LIMIT.threads = before
