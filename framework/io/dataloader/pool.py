"""A loader's worker processes, as the loader sees them."""

import contextlib
import math
import multiprocessing
import os
import time
import weakref
from typing import Any, NamedTuple

from .transport import Failure, SharedFile, dumps
from .worker import Job, work

_CHECK_SECONDS = 0.5


class _Worker(NamedTuple):
    process: Any
    connection: Any
    shared: SharedFile | None


def _stop(workers: list[_Worker], owner: int) -> None:
    if os.getpid() != owner:  # a forked copy of the pool
        return
    started = [worker.process for worker in workers if worker.process.pid]
    for process in started:
        process.kill()
    for process in started:
        process.join()
    for _, connection, shared in workers:
        connection.close()
        if shared:
            os.close(shared.descriptor)
    workers.clear()


class Pool:
    """Each worker answers its own tasks in order. All end when the pool is dropped."""

    def __init__(self, job: Job, use_shared_memory: bool, timeout: float) -> None:
        self._workers: list[_Worker] = []
        self._timeout = timeout
        self.kill = weakref.finalize(self, _stop, self._workers, os.getpid())
        shares = use_shared_memory and hasattr(os, "memfd_create")
        for number in range(job.workers):
            ours, theirs = multiprocessing.Pipe()
            shared = SharedFile(os.memfd_create("batches")) if shares else None
            arguments = job, number, theirs, shared
            process = multiprocessing.Process(target=work, args=arguments, daemon=True)
            self._workers.append(_Worker(process, ours, shared))
            with theirs:
                process.start()

    def send(self, number: int, message: Any) -> None:
        with contextlib.suppress(ConnectionError):  # `receive` reports a dead worker
            self._workers[number].connection.send_bytes(dumps(message))

    def receive(self, number: int) -> Any:
        """A worker's next batch, or its Failure."""
        process, connection, shared = self._workers[number]
        deadline = time.monotonic() + (self._timeout or math.inf)
        while not connection.poll(min(_CHECK_SECONDS, max(deadline - time.monotonic(), 0))):
            self._check_alive()
            if time.monotonic() >= deadline:
                raise RuntimeError(
                    f"DataLoader timed out: worker {number} gave no batch in {self._timeout} s"
                )
        try:
            answer = connection.recv()
        except (EOFError, OSError):
            process.join(_CHECK_SECONDS)
            raise self._death(number) from None
        return answer if isinstance(answer, Failure) else answer.open(shared)

    def _check_alive(self) -> None:
        for number, worker in enumerate(self._workers):
            if not worker.process.is_alive():
                raise self._death(number)

    def _death(self, number: int) -> RuntimeError:
        process = self._workers[number].process
        code = process.exitcode or 0
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        hint = "; the system may have run out of memory" if code == -9 else ""
        return RuntimeError(f"DataLoader worker {number} (pid {process.pid}) {how}{hint}")

    def close(self) -> None:
        """Let idle workers end by themselves, so that what they printed is flushed."""
        for worker in self._workers:
            with contextlib.suppress(ConnectionError):
                worker.connection.send_bytes(b"")
        for worker in self._workers:
            worker.process.join(_CHECK_SECONDS)
        self.kill()
