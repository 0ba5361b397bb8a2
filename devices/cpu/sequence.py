"""A run of launches as one native call, or as several if it would take long."""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from ..backend import Launch, Locator
from ..symbolic import ceildiv, computed, later
from . import jit, memory, pool
from .convention import encode
from .threads import thread_count

CHUNK_COST = 1_500  # nanoseconds of work that are worth handing to another thread
CALL_COST = 100_000_000  # nanoseconds after which a call returns to Python, which sees Ctrl-C
#: Bytes between threads' scratch memory, so that no prefetcher runs on into a neighbour's.
_GAP = 1 << 16


def _grain(tasks: int, cost: float, threads: int) -> int:
    chunks = min(int(cost / CHUNK_COST), 8 * threads)
    return ceildiv(tasks, chunks) if chunks and threads > 1 else tasks


def _calls(jobs: Iterable[pool.Job], costs: Sequence[float]) -> Iterator[list[pool.Job]]:
    call: list[pool.Job] = []
    threads, spent = thread_count(), 0.0
    for job, cost in zip(jobs, costs, strict=True):
        task_cost = max(cost, 1) / job.end
        most = max(int(CALL_COST / task_cost), 4) * threads
        for begin in range(0, job.end, most):
            if spent > CALL_COST * threads / 2:
                yield call
                call, spent = [], 0
            count = min(most, job.end - begin)
            grain = _grain(count, count * task_cost, threads)
            call.append(job._replace(begin=begin, end=begin + count, grain=grain))
            spent += count * task_cost
    yield call


def _runner(
    table: np.ndarray,
    kernels: Sequence[jit.Kernel],
    tasks: Sequence[int],
    grains: Sequence[int],
    costs: Sequence[float],
    stride: int,
) -> Callable[[tuple], None]:
    tables, threads, shared = [table], thread_count(), any(map(operator.gt, tasks, grains))
    if sum(costs) > CALL_COST * threads / 2:
        tables = [pool.table(jobs, stride + _GAP) for jobs in _calls(pool.jobs_in(table), costs)]
    nbytes = stride + (stride + _GAP) * (threads - 1 if shared else 0)

    def run(arrays: tuple) -> None:
        scratch = memory.borrow(nbytes)
        for table in tables:
            pool.run(pool.state() if shared else 0, table, arrays, scratch)
        memory.give_back(scratch)

    run.kernels = kernels  # type: ignore[attr-defined]
    return run


def sequence(launches: Sequence[Launch], locate: Locator) -> Callable[[tuple], None]:
    kernels, arguments, tasks, costs, scratches, callees = zip(*launches, strict=True)
    grains = [computed(_grain, *work, thread_count()) for work in zip(tasks, costs, strict=True)]
    jobs = (
        pool.Job(kernel.address, 0, count, grain, encode(given, locate))
        for kernel, count, grain, given in zip(kernels, tasks, grains, arguments, strict=True)
    )
    alive = [x for x in itertools.chain(kernels, *callees) if isinstance(x, jit.Kernel)]
    stride = computed(max, tuple(dict.fromkeys(scratches)))
    stride += -stride % memory.ALIGNMENT
    return later(_runner, pool.table(jobs, stride + _GAP), alive, tasks, grains, costs, stride)
