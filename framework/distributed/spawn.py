"""Running a function as the ranks of a job."""

import atexit
import pickle
import queue
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import cloudpickle

from paddle.devices import ranks
from paddle.devices.errors import invalid_argument

from .launch.job import Job, gpu_ids
from .launch.main import hosts_of

# The ranks import what this process does, the framework included.
_RANK = """
import sys
folder, *sys.path[:] = sys.argv[1:]
from paddle.distributed.spawn import run_rank
run_rank(folder)
"""
_OPTIONS = ("backend", "gpus", "ips", "log_dir", "start_method")


def run_rank(folder: str) -> None:
    try:
        sys.argv, function, args = pickle.loads(Path(folder, "call").read_bytes())
        result = cloudpickle.dumps(function(*args))
    except Exception:
        Path(folder, f"error.{ranks.rank()}").write_text(traceback.format_exc(), "utf-8")
        raise
    Path(folder, f"result.{ranks.rank()}").write_bytes(result)


class MultiprocessContext:
    """The ranks that `spawn` has started. Once joined, `return_queues` has each one's result."""

    def __init__(self, call: bytes, gpus: list[str], options: dict[str, Any]) -> None:
        hosts = hosts_of(options.get("ips"), None, None, None)
        self._folder = tempfile.TemporaryDirectory(prefix="twinblade-")
        Path(self._folder.name, "call").write_bytes(call)
        self.return_queues: list[queue.SimpleQueue[Any]] = [queue.SimpleQueue() for _ in gpus]
        arguments = ["-c", _RANK, self._folder.name, *sys.path]
        self._job: Job | None = Job(arguments, gpus, hosts, options.get("log_dir"))

    def join(self, timeout: float | None = None) -> bool:
        """Whether the ranks have ended within `timeout` seconds. Raises if one has failed."""
        if not (job := self._job):
            return True
        status: int | None = 1
        try:
            status = job.wait(timeout)
        finally:
            if status is not None:
                self._job = None
                job.close()
        if status is None:
            return False
        with self._folder as folder:
            if status:
                errors = sorted(Path(folder).glob("error.*"), key=lambda x: x.stat().st_mtime_ns)
                first = [f"\nOn rank {x.suffix[1:]}: {x.read_text('utf-8')}" for x in errors[:1]]
                raise RuntimeError(
                    "".join([f"spawn: the job has failed with status {status}", *first])
                )
            for path in Path(folder).glob("result.*"):
                results = self.return_queues[int(path.suffix[1:]) % len(self.return_queues)]
                results.put(pickle.loads(path.read_bytes()))
        return True


def spawn(
    func: Callable[..., Any],
    args: Iterable[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    **options: Any,
) -> MultiprocessContext:
    """Call `func(*args)` in `nprocs` new processes, by default one for each GPU.

    Without `join` this returns at once. The program then waits for the ranks when it ends, or with
    `daemon` kills them.
    """
    if unknown := sorted(options.keys() - _OPTIONS):
        raise invalid_argument(f"spawn: got {unknown}, expected some of {_OPTIONS}")
    gpus = gpu_ids(options.get("gpus"), None if nprocs == -1 else nprocs)
    context = MultiprocessContext(cloudpickle.dumps((sys.argv, func, tuple(args))), gpus, options)
    if join:
        context.join()
    elif not daemon:
        atexit.register(context.join)
    return context
