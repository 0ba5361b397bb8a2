"""Decides where each buffer lives: in an array of its own, in the arena, or over an input.

h = x @ w; y = h @ v; w = w - g      h in the arena, y in an array, and the new w over the old
"""

from collections.abc import Mapping, Sequence
from typing import Any

from paddle.devices.layout import collapse
from paddle.devices.symbolic import surely_equal

from ..graph.nodes import Var
from .arena import Lifetime, pack
from .fuse import Group
from .regions import Regions
from .steps import Access, KernelStep, RoutineStep, Step


class Buffers:
    def __init__(self, regions: Regions, order: Sequence[Step], updates: Mapping[Var, Var]) -> None:
        """`updates` maps buffers to the inputs that they may be written over."""
        self.results: set[Any] = {regions[var].buffer for var in regions.outputs}
        self.last_read: dict[Var, int] = {}
        #: Buffers that are arrays, because Python sees them.
        self.arrays: set[Var] = {*self.results, *regions.inputs, *regions.data}
        for index, step in enumerate(order):
            for buffer in step.reads:
                if buffer not in step.writes:
                    self.last_read[buffer] = index
            if isinstance(step, KernelStep):
                self.arrays.update(step.reads, step.writes)
        #: Buffers that exist in memory. The others stay in registers.
        self.stored = self.arrays | set(self.last_read)
        self.stored.update(
            b for step in order for b, loop in step.writes.items() if not loop or loop.is_partial
        )

        fallible = max(
            (n for n, step in enumerate(order) if isinstance(step, KernelStep)), default=-1
        )
        self.overwrites = {
            buffer: updates[buffer]
            for index, step in enumerate(order)
            for buffer in step.writes
            if buffer in updates
            and index > fallible
            and self.last_read.get(updates[buffer], -1) <= index
            and regions[updates[buffer]].layout.is_dense
            and (
                (fallible < 0 and updates[buffer] not in self.last_read)
                or is_safe_in_place(step, buffer, updates[buffer])
            )
        }
        self.offsets, self.arena_size = self._fill_arena(order)

    def _fill_arena(self, order: Sequence[Step]) -> tuple[dict[Var, int], int]:
        lifetimes: dict[Var, Lifetime] = {}
        for index, step in enumerate(order):
            for buffer in step.writes:
                if buffer in self.stored and buffer not in self.arrays:
                    first = lifetimes[buffer].first if buffer in lifetimes else index
                    last = max(self.last_read.get(buffer, index), index)
                    nbytes = buffer.spec.size * buffer.spec.dtype.itemsize
                    lifetimes[buffer] = Lifetime(first, last, nbytes)
        offsets, size = pack(list(lifetimes.values()))
        return dict(zip(lifetimes, offsets, strict=True)), size


def is_safe_in_place(step: Step, buffer: Var, old: Var) -> bool:
    """Whether a step reads each old element only just before it writes the new one."""
    if isinstance(step, RoutineStep):
        return buffer in step.in_place
    if not isinstance(step, Group) or step.writes[buffer].is_partial:
        return False
    if old not in step.reads:
        return True
    dense = collapse([(step.size, 1)])
    return (
        not step.across
        and surely_equal(step.writes[buffer].size, step.size)
        and all(surely_equal(x, Access(old, x.dtype, dense)) for _, x in step.reads[old])
    )
