"""What runs in a worker process."""

import contextlib
import itertools
import os
import pickle
import queue
import random
import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from paddle.devices import set_current_place
from paddle.devices.cpu.threads import ALONE
from paddle.engine import eagerly, mode
from paddle.ops.random.generator import GENERATOR

from .fetcher import Fetcher
from .transport import Failure, SharedFile, pack


@dataclass(frozen=True)
class WorkerInfo:
    """A worker's number, how many there are, its copy of the dataset, and its seed."""

    id: int
    num_workers: int
    dataset: Any
    seed: int = 0


_info: WorkerInfo | None = None


def get_worker_info() -> Any:
    """In a loader's worker, its `id`, `num_workers`, `dataset` and `seed`. Elsewhere None."""
    return _info


class Epoch(NamedTuple):
    """Tells a worker that a pass begins."""

    key: int


class Task(NamedTuple):
    indices: Any


@dataclass
class Job:
    """What all of a loader's workers need. A forked worker has it without a copy."""

    fetcher: Fetcher
    init: Callable[[int], Any] | None
    workers: int
    slots: int

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        return _unpickled_job, (cloudpickle.dumps(vars(self)),)


def _unpickled_job(pickled: bytes) -> Job:
    _keep_to_the_cpu()
    return Job(**pickle.loads(pickled))


def _keep_to_the_cpu() -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    set_current_place("cpu")


def _begin(job: Job, info: WorkerInfo, epoch: Epoch, is_first: bool) -> None:
    global _info
    job.fetcher.restart()
    if job.init and not is_first:  # the streams that it may have seeded go on
        return
    states = np.random.SeedSequence([epoch.key, info.id]).generate_state(6).tolist()
    _info = replace(info, seed=states[0])
    ALONE.set()
    np.random.seed(states[:2])
    random.seed(states[2] << 32 | states[3])
    GENERATOR.manual_seed(states[4] << 31 | states[5])
    if job.init:
        job.init(info.id)


def _listen(connection: Any, inbox: queue.SimpleQueue[bytes]) -> None:
    """Keep the pipe drained, so that the loader never blocks, and end with the parent."""
    from multiprocessing import parent_process
    from multiprocessing.connection import wait

    parent, sentinel = os.getppid(), parent_process().sentinel  # type: ignore[union-attr]
    with contextlib.suppress(EOFError, OSError):
        while os.getppid() == parent and sentinel not in (ready := wait([connection, sentinel], 1)):
            if ready:
                inbox.put(connection.recv_bytes())
    os._exit(0)


def _reply(connection: Any, outbox: queue.SimpleQueue[Any]) -> None:
    with contextlib.suppress(OSError):
        while True:
            connection.send(outbox.get())


def work(job: Job, number: int, connection: Any, shared: SharedFile | None) -> None:
    """Answer each task with a parcel or a failure, until an empty message comes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the loader ends its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _keep_to_the_cpu()
    mode.set_static(False)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(connection, inbox), daemon=True).start()
    threading.Thread(target=_reply, args=(connection, outbox), daemon=True).start()
    info, slots = WorkerInfo(number, job.workers, job.fetcher.dataset), itertools.count()
    is_first, broken = True, None
    with eagerly():
        for message in map(pickle.loads, iter(inbox.get, b"")):
            try:
                if isinstance(message, Epoch):
                    _begin(job, info, message, is_first)
                    is_first = False
                else:
                    slot = next(slots) % job.slots
                    outbox.put(broken or pack(job.fetcher(message.indices), shared, slot))
            except Exception as error:
                if isinstance(message, Epoch):
                    broken = Failure(error, number)
                else:
                    outbox.put(Failure(error, number))
