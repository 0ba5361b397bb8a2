"""Groups loops that can run as one, so that values pass between them in registers.

A group walks a grid of rows and columns. Its loops each have one step for every element or, in a
group that reduces, one for every row.

    m = max(x, -1) | d = x - m | e = exp(d)      one group, in which m and d are never stored
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable

from paddle.devices.layout import collapse, is_one
from paddle.devices.symbolic import exact_quotient, hint_of, surely_equal

from ..graph.nodes import Var
from .steps import ROW_LIMIT, Access, KernelStep, Loop, Reduction, Step, has_whole_rows

MOST_LOOPS = 256  # in a group; longer kernels run out of registers and compile slowly
MOST_VISITS = 128  # in a search for a cycle, which keeps fusion linear in the graph's size
SHARED_READ = 1 << 12  # elements from which reading an input once is a reason to fuse


def in_order(breaks: Iterable[int]) -> list[int]:
    """From the innermost. Of two that are equal for now, a divisor of the other comes first."""
    ordered = sorted(breaks, key=hint_of)
    for n in range(1, len(ordered)):
        while n and exact_quotient(ordered[n - 1], ordered[n]) is not None:
            ordered[n - 1], ordered[n], n = ordered[n], ordered[n - 1], n - 1
    return ordered


def _is_chain(breaks: Iterable[int]) -> bool:
    """Whether one set of nested loops can change strides at all of these step counts."""
    pairs = itertools.pairwise(in_order(breaks))
    return all(exact_quotient(outer, inner) is not None for inner, outer in pairs)


class Group(Step):
    def __init__(self, loop: Loop) -> None:
        super().__init__((access.buffer for access in loop.inputs), [loop.output.buffer])
        #: Each loop with its position in the graph, which is an order that they can run in.
        self.loops = {loop: 0}
        self.size = loop.size
        reduction = loop.reduction
        self.columns = reduction.columns if reduction else 0
        self.across = reduction if reduction and reduction.tile else None
        self.down = reduction if reduction and reduction.block else None
        self.has_row_loops = False
        accesses = loop.inputs if reduction else [*loop.inputs, loop.output]
        self.breaks = set().union(*(access.breaks() for access in accesses))
        for buffer in self.reads:
            self.reads[buffer] = [
                (loop, access) for access in loop.inputs if access.buffer is buffer
            ]
        self.writes[loop.output.buffer] = loop
        if loop.overwrites:
            self.reads[loop.output.buffer] = [(loop, loop.output)]

    def can_take(self, other: Group) -> bool:
        """Whether the loops of a group no larger than this one fit its grid."""
        scale, columns = exact_quotient(self.size, other.size), self.columns or other.columns
        if (
            scale is None
            or (other.columns and not surely_equal(other.columns, columns))
            or len(self.loops) + len(other.loops) > MOST_LOOPS
        ):
            return False
        is_per_row = not other.columns and surely_equal(scale, self.columns)
        if not (is_one(scale) or (is_per_row and scale <= ROW_LIMIT)):
            return False
        if self.down and other.down and not surely_equal(_blocks(self.down), _blocks(other.down)):
            return False
        breaks = self.breaks | {steps * scale for steps in other.breaks}
        if not _is_chain(breaks) or (columns and not has_whole_rows(breaks, columns)):
            return False
        return all(
            self._can_pass(producer.writes[buffer], loop, access, columns)
            for producer, consumer in ((self, other), (other, self))
            for buffer in producer.writes.keys() & consumer.reads.keys()
            for loop, access in consumer.reads[buffer]
        )

    def _can_pass(self, producer: Loop, consumer: Loop, access: Access, columns: int) -> bool:
        """Whether a loop reads, at each step, just what another has computed at that step."""
        if producer.is_partial or not surely_equal(access.offset, 0) or access.is_indirect:
            return False
        times = 1 if surely_equal(producer.size, self.size) and not producer.reduction else columns
        expected = collapse([(self.size // times, 1), (times, 0)])
        return surely_equal(access.repeated(self.size // consumer.size).runs, expected)

    def take(self, other: Group) -> None:
        scale = self.size // other.size
        self.loops |= other.loops
        self.breaks |= {steps * scale for steps in other.breaks}
        self.columns, self.across = self.columns or other.columns, self.across or other.across
        self.down = self.down or other.down
        self.has_row_loops |= other.has_row_loops or not is_one(scale)
        self.writes |= other.writes
        for buffer, accesses in other.reads.items():
            self.reads.setdefault(buffer, []).extend(accesses)
        self.take_links(other)


def _blocks(reduction: Reduction) -> tuple[int, int]:
    return reduction.block, reduction.segment


def may_reach_through_others(start: Step, goal: Step) -> bool:
    pending = [step for step in start.consumers if step is not goal]
    seen = set(pending)
    while pending and len(seen) < MOST_VISITS and goal not in seen:
        fresh = [step for step in pending.pop().consumers if step not in seen]
        seen.update(fresh)
        pending += fresh
    return goal in seen or bool(pending)


def fuse(items: Iterable[Loop | Step], flag: Var | None = None) -> list[Step]:
    """The steps to run, each linked to those that it must follow.

    `flag` is an input that any call of an op's own kernel may set, so its readers follow those.
    """
    steps: dict[Step, None] = {}
    merged: dict[Step, Step] = {}
    writers: dict[Var, list[Step]] = defaultdict(list)
    readers: dict[Var, list[Step]] = defaultdict(list)
    last_stateful: Step | None = None

    def find(step: Step) -> Step:
        while step in merged:
            step = merged[step]
        return step

    def try_merge(step: Group, other: Step) -> Group:
        if other is step or not isinstance(other, Group):
            return step
        small, large = sorted((step, other), key=lambda x: (hint_of(x.size), len(x.loops)))
        if not large.can_take(small):
            return step
        if may_reach_through_others(step, other) or may_reach_through_others(other, step):
            return step
        large.take(small)
        merged[small] = large
        del steps[small]
        return large

    for position, item in enumerate(items):
        step = Group(item) if isinstance(item, Loop) else item
        step.position, steps[step] = position, None
        reads, writes = list(step.reads), list(step.writes)
        for buffer in reads:
            for writer in writers[buffer]:
                step.follow(find(writer))
        if flag and isinstance(step, KernelStep) and flag not in reads:
            writers[flag].append(step)
        if isinstance(step, KernelStep) and step.node.call.is_stateful:
            if last_stateful:
                step.follow(last_stateful)
            last_stateful = step
        if isinstance(step, Group):
            step.loops = dict.fromkeys(step.loops, position)
            candidates = sorted(step.producers, key=lambda producer: -producer.position)
            for buffer in reads:
                # Reading once saves bandwidth for a large buffer, and a launch for a single number.
                pays = hint_of(step.size) >= SHARED_READ or (
                    is_one(step.size) and not buffer.spec.weak
                )
                if pays and surely_equal(buffer.spec.size, step.size):
                    candidates += readers[buffer][:-3:-1]
            for candidate in candidates:
                step = try_merge(step, find(candidate))
        for buffer in reads:
            readers[buffer].append(step)
        for buffer in writes:
            writers[buffer].append(step)
    return list(steps)
