"""Fills the slots of templates with the groups of loops next to them.

h = relu(x) | p = h @ w | y = tanh(p + b)      one matmul, in which h and p never leave the cache
"""

from collections.abc import Collection, Sequence
from typing import Any, TypeGuard

from paddle.devices.backend import Region
from paddle.devices.layout import collapse
from paddle.devices.symbolic import hint_of, surely_equal

from ..graph.nodes import Var
from .fuse import Group, may_reach_through_others
from .steps import Access, Step, TemplateStep, has_whole_rows

_LEAST_COLUMNS = 8  # shorter rows leave a slot's vectors mostly empty


def _whole(matrix: Region) -> Access:
    buffer: Any = matrix.buffer
    return Access(buffer, matrix.dtype, collapse([(buffer.spec.size, 1)]))


def _walks_with(group: Group, matrix: Region) -> bool:
    """Whether each step of a group is one element of a matrix, and a row of it is one of theirs."""
    whole, columns = _whole(matrix), matrix.layout.shape[-1]
    if group.columns or hint_of(columns) < _LEAST_COLUMNS:
        return False
    if not (
        surely_equal(Access.of(matrix), whole) and surely_equal(group.size, whole.buffer.spec.size)
    ):
        return False
    accesses = [x for loop in group.loops for x in (*loop.inputs, loop.output)]
    return has_whole_rows(group.breaks, columns) and all(
        surely_equal(x, whole) if x.buffer is whole.buffer else _is_in_order(x) for x in accesses
    )


def _is_in_order(access: Access) -> bool:
    """A group that strides along its rows has its own way through the cache."""
    return not access.runs or hint_of(access.runs[-1][1]) in (0, 1)


def _is_epilogue(step: TemplateStep, group: Group) -> bool:
    return (
        not step.epilogue
        and step.output.buffer in group.reads
        and _walks_with(group, step.output)
        and not may_reach_through_others(step, group)
    )


def _is_prologue(step: TemplateStep, group: Group, kept: Collection[Any]) -> bool:
    """Each task makes its own rows of the operand, so there must be enough to share out by rows."""
    first, *others = step.inputs
    rows, columns = hint_of(step.output.layout.shape[-2:])
    needed = {x for x in group.writes if x in kept or any(x is y.buffer for y in others)}
    return (
        first.buffer in group.writes
        and not (first.runs or needed)
        and len(group.consumers) == 1
        and not any(loop.is_partial for loop in group.loops)
        and rows >= max(columns, 64)
        and columns <= 320
        and not (step.epilogue and step.epilogue.reads.keys() & group.writes.keys())
        and _walks_with(group, first)
    )


def _takes_epilogue(step: Step) -> TypeGuard[TemplateStep]:
    return isinstance(step, TemplateStep) and step.template.has_epilogue


def fill_slots(
    steps: Sequence[Step], kept: Collection[Any], updates: Collection[Var]
) -> list[Step]:
    """`kept` has the buffers of results. Groups that make `updates` stay apart, to run last."""
    left = dict.fromkeys(steps)

    def take(step: TemplateStep, group: Group) -> Group:
        step.reads |= group.reads
        step.writes |= group.writes
        step.take_links(group)
        del left[group]
        return group

    for group in steps:
        if isinstance(group, Group) and not any(buffer in updates for buffer in group.writes):
            latest = sorted(filter(_takes_epilogue, group.producers), key=lambda x: -x.position)
            if step := next((x for x in latest if _is_epilogue(x, group)), None):
                step.epilogue = take(step, group)
    for step in (x for x in steps if isinstance(x, TemplateStep) and x.template.has_prologue):
        groups = (x for x in step.producers if isinstance(x, Group))
        if found := next((x for x in groups if _is_prologue(step, x, kept)), None):
            step.prologue = take(step, found)
    return list(left)
