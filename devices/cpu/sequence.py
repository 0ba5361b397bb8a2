"""A run of launches as one native call, or as several if it would take long."""

import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..backend import Launch, Locator
from ..symbolic import ceildiv, computed, later
from . import jit, memory, pool
from .convention import encode
from .threads import LIMIT, thread_count

CHUNK_COST = 1_500  # nanoseconds of work that are worth handing to another thread
CALL_COST = 100_000_000  # nanoseconds after which a call returns to Python, which sees Ctrl-C
#: Bytes between threads' scratch memory, so that no prefetcher runs on into a neighbour's.
_GAP = 1 << 16


def _grain(tasks: int, cost: float, threads: int) -> int:
    chunks = min(int(cost / CHUNK_COST), 8 * threads)
    return ceildiv(tasks, chunks) if chunks and threads > 1 else tasks


def _calls(
    table: np.ndarray, starts: np.ndarray, tasks: Sequence[int], costs: Sequence[float]
) -> Iterator[np.ndarray]:
    """Cut a table between its jobs, and within any that is too long by itself."""
    threads, first, spent = thread_count(), 0, 0.0
    for n, cost in enumerate(costs):
        if spent and spent + cost > CALL_COST * threads:
            yield pool.excerpt(table, starts[first], starts[n])
            first, spent = n, 0
        if cost <= CALL_COST * threads:
            spent += cost + 1
            continue
        each = cost / tasks[n]
        most, first = max(int(CALL_COST / each), 4) * threads, n + 1
        for begin in range(0, tasks[n], most):
            count = min(most, tasks[n] - begin)
            part = begin, begin + count, _grain(count, count * each, threads)
            yield pool.excerpt(table, starts[n], starts[n + 1], *part)
    yield pool.excerpt(table, starts[first], starts[-1])


class _Sequence(NamedTuple):
    tables: tuple[np.ndarray, ...]
    scratch_bytes: int
    is_shared: bool
    #: It keeps their code alive.
    kernels: Sequence[jit.Kernel]

    def run(self, arrays: tuple) -> None:
        tables, nbytes, is_shared, _ = self
        scratch = memory.borrow(nbytes)
        for table in tables:
            pool.run(LIMIT.threads, pool.state() if is_shared else 0, table, arrays, scratch)
        memory.give_back(scratch)


def _runner(
    table: np.ndarray,
    starts: np.ndarray,
    kernels: Sequence[jit.Kernel],
    tasks: Sequence[int],
    grains: Sequence[int],
    costs: Sequence[float],
    stride: int,
) -> Callable[[tuple], None]:
    threads, is_shared = thread_count(), any(map(operator.gt, tasks, grains))
    is_long = sum(costs) > CALL_COST * threads
    tables = tuple(_calls(table, starts, tasks, costs)) if is_long else (table,)
    nbytes = stride + (stride + _GAP) * (threads - 1 if is_shared else 0)
    return _Sequence(tables, nbytes, is_shared, kernels).run


def sequence(launches: Sequence[Launch], locate: Locator) -> Callable[[tuple], None]:
    kernels, arguments, tasks, costs, scratches, callees = zip(*launches, strict=True)
    grains = [computed(_grain, *work, thread_count()) for work in zip(tasks, costs, strict=True)]
    jobs = [
        pool.Job(kernel.address, 0, count, grain, encode(given, locate))
        for kernel, count, grain, given in zip(kernels, tasks, grains, arguments, strict=True)
    ]
    alive = [x for x in itertools.chain(kernels, *callees) if isinstance(x, jit.Kernel)]
    stride = computed(max, tuple(dict.fromkeys(scratches)))
    stride += -stride % memory.ALIGNMENT
    table, starts = pool.table(jobs, stride + _GAP), pool.starts_of(jobs)
    return later(_runner, table, starts, alive, tasks, grains, costs, stride)
