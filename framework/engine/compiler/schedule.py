"""Orders the steps.

kernel | sort | update | kernel      kernel | kernel | sort | update
"""

import heapq
from collections.abc import Collection, Sequence

from ..graph.nodes import Var
from .steps import KernelStep, Step


def schedule(steps: Sequence[Step], updates: Collection[Var]) -> list[Step]:
    """An order that keeps generated kernels together, since a run of them is one native call.

    Steps that compute `updates`, the new values of inputs, wait as long as they can. By then
    nothing else reads the old values, and nothing is left that could fail, so they may overwrite.
    """
    waiting = {step: len(step.producers) for step in steps}
    by_position = {step.position: step for step in steps}
    python: list[int] = []
    native: list[int] = []
    late: list[int] = []

    def release(step: Step) -> None:
        is_late = any(buffer in updates for buffer in step.writes)
        queue = python if isinstance(step, KernelStep) else late if is_late else native
        heapq.heappush(queue, step.position)

    for step in steps:
        if not step.producers:
            release(step)
    order, queue = [], python
    while queue := (queue if queue is not late else None) or native or python or late:
        step = by_position[heapq.heappop(queue)]
        order.append(step)
        step.producers.clear()  # so that no cycle keeps a finished plan's steps in memory
        for consumer in step.consumers:
            waiting[consumer] -= 1
            if not waiting[consumer]:
                release(consumer)
    assert len(order) == len(steps)
    return order
