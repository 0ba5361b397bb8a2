"""Runs of launches that do not depend on each other, as the tasks of one launch.

A thread then takes a whole run, waits for nobody on the way, and keeps its data in its own cache.
"""

import copy
import functools
import itertools
from collections.abc import Sequence

from ..backend import Launch, Region
from . import jit
from .convention import KernelFunction
from .threads import LONGEST_TASK


@functools.cache
def _kernel() -> jit.Kernel:
    """Its words say where each task's list starts. An item starts with kernel, tasks and length."""
    fn = KernelFunction()
    arguments, arrays, *_ = fn.parameters
    words = fn.pointer(arguments)
    with fn.loop(fn.begin, fn.end) as task:
        position = fn.variable(words[task])
        with fn.repeat() as while_:
            while_(position.get() < words[task + 1])
            item = words + position.get()
            fn.call(item[0], (item + 3).address(), arrays, 0, item[1], fn.scratch)
            position.set(position.get() + item[2])
    return jit.Kernel(fn.source())


def _length(launch: Launch) -> int:
    return 3 + len(launch.arguments) + sum(type(x) is Region for x in launch.arguments)


def _launch(strands: Sequence[Sequence[Launch]]) -> Launch:
    starts, items = [len(strands) + 1], list[int | Region]()
    for strand in strands:
        lengths = list(map(_length, strand))
        starts.append(starts[-1] + sum(lengths))
        for launch, length in zip(strand, lengths, strict=True):
            items += launch.kernel.address, launch.tasks, length, *launch.arguments
    every = list(itertools.chain(*strands))
    cost, scratch = sum(x.cost for x in every), max(x.scratch for x in every)
    kernel = copy.copy(_kernel())
    kernel.callees = {launch.kernel for launch in every}
    return Launch(kernel, starts + items, len(strands), cost, scratch)


def abreast(strands: Sequence[Sequence[Launch]]) -> list[Launch]:
    longest = max(sum(launch.cost for launch in strand) for strand in strands)
    count = min(int(longest / LONGEST_TASK) + 1, *map(len, strands))
    return [
        _launch([x[len(x) * n // count : len(x) * (n + 1) // count] for x in strands])
        for n in range(count)
    ]
