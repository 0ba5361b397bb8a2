"""Collectives on NumPy arrays, through MPI.

MPI moves bytes, and each element is reduced by one rank, in the order of the ranks. So all ranks
get the same bits, in every dtype. Calls never block inside MPI, where they would spin.
"""

import atexit
import collections
import itertools
import os
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from ..device import QUIET
from ..dtypes import as_dtype
from ..errors import invalid_argument, precondition_not_met
from . import memory

try:
    import mpi4py
except ImportError as error:
    error.add_note("Several processes need MPI: install Twinblade with its extra 'distributed'")
    raise

mpi4py.rc.finalize = False  # `Job.leave` does it
from mpi4py import MPI  # noqa: E402

TIMEOUT = 1800.0  # seconds that a rank waits for others, by default
_BUSY, _BUSY_MOVING, _LONGEST_NAP = 2e-4, 0.5, 2e-3  # seconds
_LABEL, _DATA, _FAREWELL = range(3)  # tags
_LONGEST_MESSAGE = 1 << 30  # bytes; Open MPI takes counts and displacements as C ints
_COMBINE = {"sum": np.add, "avg": np.add, "max": np.maximum, "min": np.minimum, "prod": np.multiply}


def _bytes(x: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(x).reshape(-1).view(np.uint8)


def _messages(x: np.ndarray) -> list[np.ndarray]:
    """Cut an array into runs of bytes that MPI can count. Those of a dense array are views."""
    data = _bytes(x)
    return [data[n : n + _LONGEST_MESSAGE] for n in range(0, data.size, _LONGEST_MESSAGE)]


def _split(x: np.ndarray, counts: Sequence[int]) -> list[np.ndarray]:
    ends = itertools.accumulate(counts)
    return [x[end - count : end] for count, end in zip(counts, ends, strict=True)]


def _poll(is_done: Callable[[], Any], busy: float, check: Callable[[float], None]) -> None:
    start = time.monotonic()
    while not is_done():
        if (waited := time.monotonic() - start) < busy:
            os.sched_yield()
        else:
            check(waited)
            time.sleep(min(waited / 16, _LONGEST_NAP))


class Job:
    """This process's tie to all others. A rank that fails or leaves never makes them hang."""

    def __init__(self, rank: int, size: int) -> None:
        if (MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size) != (rank, size):
            raise precondition_not_met(
                f"the environment names rank {rank} of {size}, but MPI has rank "
                f"{MPI.COMM_WORLD.rank} of {MPI.COMM_WORLD.size}. Start the job with "
                "python -m paddle.distributed.launch, or the launcher of the MPI that mpi4py loads"
            )
        self.world, self.rank, self.size = MPI.COMM_WORLD.Dup(), rank, size
        self.teams: dict[tuple[int, ...], Communicator] = {}
        #: The calls so far of each team, and between each ("send", source, target).
        self.calls: collections.Counter[Any] = collections.Counter()
        #: The same, for each rank that has reached the end of its program.
        self._left: dict[int, Any] = {}
        #: The requests of each send that may be under way. They keep their arrays alive.
        self._sending: list[list[Any]] = []
        self._worker = ThreadPoolExecutor(1, "collectives")
        self._latest: Future[Any] | None = None
        self._background = threading.local()
        self._report, sys.excepthook = sys.excepthook, self._abort
        self._process = os.getpid()
        atexit.register(self.leave)

    def _abort(self, *error: Any) -> None:
        if os.getpid() != self._process:
            return self._report(*error)
        print(f"Rank {self.rank} has failed:", file=sys.stderr)
        self._report(*error)
        sys.stdout.flush()
        sys.stderr.flush()
        self.world.Abort(1)

    def _hear_farewells(self) -> bool:
        status = MPI.Status()
        while message := self.world.improbe(tag=_FAREWELL, status=status):
            self._left[status.source] = message.recv()
        return len(self._left) == self.size - 1

    def leave(self) -> None:
        """Tell the others how many calls this rank has made, and sleep until they end too."""
        if os.getpid() != self._process:
            return
        sys.stdout.flush()
        others = set(range(self.size)) - {self.rank}
        requests = [self.world.isend(self.calls, other, _FAREWELL) for other in others]
        _poll(lambda: self._hear_farewells() and MPI.Request.Testall(requests), 0, lambda _: None)
        MPI.Finalize()

    def in_background(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        def run() -> Any:
            self._background.is_on = True
            return function(*arguments)

        self._latest = self._worker.submit(run)
        return self._latest

    def begin(self, channel: Any) -> None:
        """Count a call. It comes after those that run in the background."""
        if self._latest and not hasattr(self._background, "is_on"):
            wait([self._latest])
            self._latest = None
        self.calls[channel] += 1

    def wait(
        self, requests: list[Any], channel: Any, peers: Sequence[int], timeout: float, busy: float
    ) -> None:
        def check(waited: float) -> None:
            self._hear_farewells()
            for peer in self._left.keys() & peers:
                if self._left[peer][channel] < self.calls[channel]:
                    raise precondition_not_met(
                        f"rank {peer} has ended while rank {self.rank} waits for it. Every rank "
                        "must make the same calls, and so train on as many batches"
                    )
            if waited > timeout:
                raise TimeoutError(f"rank {self.rank} has waited {timeout:g} s for {list(peers)}")

        _poll(lambda: MPI.Request.Testall(requests), busy, check)

    def send(self, x: np.ndarray, target: int, waits: bool) -> None:
        self.begin(channel := ("send", self.rank, target))
        self._sending = [x for x in self._sending if not MPI.Request.Testall(x)]
        requests = [self.world.Isend(np.array([_code(x.dtype), x.size]), target, _LABEL)]
        requests += [self.world.Isend(data, target, _DATA) for data in _messages(x.copy())]
        self._sending.append(requests)
        if waits:
            self.wait(requests, channel, [target], TIMEOUT, _BUSY)

    def receive(self, shape: tuple[int, ...], dtype: np.dtype, source: int) -> np.ndarray:
        self.begin(channel := ("send", source, self.rank))
        label, result = np.empty(2, np.int64), memory.empty(shape, dtype)
        self.wait([self.world.Irecv(label, source, _LABEL)], channel, [source], TIMEOUT, _BUSY)
        if label.tolist() != [_code(dtype), result.size]:
            raise invalid_argument(
                f"rank {source} has sent {label[1]} elements, expected {result.size} of {dtype}"
            )
        requests = [self.world.Irecv(data, source, _DATA) for data in _messages(result)]
        self.wait(requests, channel, [source], TIMEOUT, _BUSY_MOVING)
        return result


def _code(what: Any) -> int:
    return zlib.crc32(str(what).encode())


class Communicator:
    """One team's collectives. Each gives a new array."""

    def __init__(self, job: Job, team: tuple[int, ...]) -> None:
        self.job, self.team, self.timeout = job, team, TIMEOUT
        self.position, self.in_background = team.index(job.rank), job.in_background
        self._mpi = job.world.Create_group(job.world.group.Incl(team))

    def _wait(self, requests: list[Any], busy: float = _BUSY_MOVING) -> None:
        self.job.wait(requests, self.team, self.team, self.timeout, busy)

    def _exchange(self, sent: Iterable[np.ndarray], received: Iterable[np.ndarray]) -> None:
        """Send each other rank its array, and fill the dense one for it with what it sends."""
        requests = []
        for move, arrays in (self._mpi.Irecv, received), (self._mpi.Isend, sent):
            peers = list(enumerate(arrays))
            # Each rank starts with the next one, so that they do not all crowd the first.
            for peer, x in peers[self.position + 1 :] + peers[: self.position]:
                requests += [move(data, peer, _DATA) for data in _messages(x)]
        self._wait(requests)

    def agree(self, call: str, sent: Any = 0, received: Any = 0) -> None:
        """Wait for all ranks, and check that they make this call, with counts that fit."""
        self.job.begin(self.team)
        mine, theirs, expected = np.full((3, len(self.team), 2), _code(call), np.int64)
        mine[:, 1], expected[:, 1] = sent, received
        self._wait([self._mpi.Ialltoall(mine, theirs)], _BUSY)
        if (wrong := np.flatnonzero((theirs != expected).any(1))).size:
            raise invalid_argument(
                f"rank {self.job.rank} calls {call}, but rank {self.team[wrong[0]]} makes another "
                "call, or has other sizes or another dtype"
            )

    def all_reduce(self, x: np.ndarray, reduction: str) -> np.ndarray:
        self.agree(f"all_reduce ({reduction}) on {x.dtype}{list(x.shape)}")
        count = len(self.team)
        shares = [(x.size + n) // count for n in range(count)]
        result = memory.empty(x.shape, x.dtype)
        sources, totals = _split(x.reshape(-1), shares), _split(result.reshape(-1), shares)
        total = totals[self.position]
        parts = list(memory.empty((count, total.size), x.dtype))
        self._exchange(sources, parts)
        parts[self.position] = sources[self.position]
        QUIET.copy().run(_reduce, parts, reduction, total)
        self._exchange([total] * count, totals)
        return result

    def broadcast(self, x: np.ndarray, source: int) -> np.ndarray:
        self.agree(f"broadcast from {self.team[source]} on {x.dtype}{list(x.shape)}")
        result = np.array(x, order="C")
        self._wait([self._mpi.Ibcast(data, source) for data in _messages(result)])
        return result

    def all_gather(self, x: np.ndarray) -> np.ndarray:
        self.agree(f"all_gather on {x.dtype}{list(x.shape)}")
        count, result = len(self.team), memory.empty((len(self.team), *x.shape), x.dtype)
        result[self.position] = x
        rows = _split(result, [1] * count)
        self._exchange([rows[self.position]] * count, rows)
        return result

    def all_to_all(self, x: np.ndarray, sent: Sequence[int], received: Sequence[int]) -> np.ndarray:
        """`sent` and `received` count the rows for and from each rank."""
        self.agree(f"all_to_all on rows of {x.dtype}{list(x.shape[1:])}", sent, received)
        result = memory.empty((sum(received), *x.shape[1:]), x.dtype)
        sources, targets = _split(x, sent), _split(result, received)
        targets[self.position][...] = sources[self.position]
        self._exchange(sources, targets)
        return result

    def exchange_bytes(self, parts: Sequence[bytes]) -> list[bytes]:
        """Give each rank its part, and take one from each, of any length."""
        sent, ones = [len(part) for part in parts], [1] * len(parts)
        received = self.all_to_all(np.array(sent), ones, ones).tolist()
        joined = self.all_to_all(np.frombuffer(b"".join(parts), np.uint8), sent, received)
        return [part.tobytes() for part in _split(joined, received)]


def _reduce(parts: list[np.ndarray], reduction: str, out: np.ndarray) -> None:
    """Half types are reduced in float32, and rounded once."""
    wide = as_dtype(out.dtype).widened.numpy
    total, so_far = out if wide == out.dtype else np.empty(out.shape, wide), parts[0]
    for part in parts[1:]:
        so_far = _COMBINE[reduction](so_far, part, out=total, dtype=wide)
    if reduction == "avg":
        total /= len(parts)
    if total is not out:
        out[...] = total


_jobs: list[Job] = []


def of(team: tuple[int, ...], rank: int, size: int) -> Communicator:
    """All of a team's ranks must make their first call for it together."""
    if not _jobs:
        _jobs.append(Job(rank, size))
    (job,) = _jobs
    if team not in job.teams:
        job.teams[team] = Communicator(job, team)
    return job.teams[team]
