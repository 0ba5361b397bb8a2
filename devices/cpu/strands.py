"""Runs of launches that do not depend on each other, as the tasks of one launch.

A thread then takes a whole run, waits for nobody on the way, and keeps its data in its own cache.
"""

import functools
import itertools
from collections.abc import Sequence

from ..backend import Launch, Region
from ..target import LONGEST_TASK
from . import jit
from .convention import CPUKernel, nested


@functools.cache
def _kernel() -> jit.Kernel:
    """Its words say where each task's list starts. An item is a number of tasks and a launch."""
    fn = CPUKernel()
    words = fn.cursor
    with fn.loop(fn.begin, fn.end) as task:
        position = fn.variable((words + words[task]).address())
        with fn.repeat() as while_:
            while_(position.get() < (words + words[task + 1]).address())
            fn.cursor = fn.pointer(position.get())
            tasks, (_, call) = fn.next_scalar(), fn.next_kernel()
            call(fn.constant(0), tasks, fn.scratch)
            position.set(fn.cursor.address())
    return fn.compile()


def _launch(strands: Sequence[Sequence[Launch]]) -> Launch:
    starts, items = [len(strands) + 1], list[int | Region]()
    for strand in strands:
        own = [word for launch in strand for word in (launch.tasks, *nested(launch))]
        starts.append(starts[-1] + len(own) + sum(type(word) is Region for word in own))
        items += own
    every = list(itertools.chain(*strands))
    cost, scratch = sum(x.cost for x in every), max(x.scratch for x in every)
    callees = {kernel for x in every for kernel in (x.kernel, *x.callees)}
    return Launch(_kernel(), starts + items, len(strands), cost, scratch, tuple(callees))


def abreast(strands: Sequence[Sequence[Launch]]) -> list[Launch]:
    longest = max(sum(launch.cost for launch in strand) for strand in strands)
    count = min(int(longest / LONGEST_TASK) + 1, *map(len, strands))
    return [
        _launch([x[len(x) * n // count : len(x) * (n + 1) // count] for x in strands])
        for n in range(count)
    ]
