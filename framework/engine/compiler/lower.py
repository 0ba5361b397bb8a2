"""Turns each op into loops that can be fused, into a template, or into a call of its own kernel.

y = exp(x) @ w; z = sort(y)      a loop | the matmul template | sort's kernel
"""

from collections.abc import Iterable
from typing import Any

from paddle.devices import Device
from paddle.devices.backend import Backend

from ..graph.nodes import Node
from .kernels import has_override
from .lowerings import LOWERINGS, OVERRIDING, Lowering
from .regions import Regions
from .steps import KernelStep, Loop, Step, TemplateStep


def _is_lowered(lowering: Lowering, node: Node, device: Device) -> bool:
    call, regions, supports = node.call, lowering.regions, lowering.backend.supports
    if call.is_stateful or call.is_deferred or call.returns_tuple or node.outputs[0].spec.weak:
        return False
    if not all(x.spec.size and supports(x.spec.dtype) for x in node.inputs + node.outputs if x):
        return False
    placed = [var and regions[var] for var in node.outputs + node.inputs]
    return any(rule(lowering, node, *placed) for rule in OVERRIDING[call.op]) or (
        not has_override(call, device)
        and any(rule(lowering, node, *placed) for rule in LOWERINGS[call.op])
    )


def _reads(step: Loop | Step) -> list[Any]:
    return [x.buffer for x in step.inputs] if isinstance(step, Loop) else list(step.reads)


def lower(
    regions: Regions, work: Iterable[Node | Step], device: Device, backend: Backend | None
) -> list[Loop | Step]:
    lowering = Lowering(regions, backend) if backend else None
    steps = lowering.steps if lowering else []
    for node in work:
        if isinstance(node, Step):
            steps.append(node)
        elif not (lowering and _is_lowered(lowering, node, device)):
            steps.append(KernelStep(node, (regions[var].buffer for var in node.inputs if var)))
    # A copy is not needed if every matmul that wanted it has read its source instead.
    read = {regions[var].buffer for var in regions.outputs}.union(*map(_reads, steps))
    unread = regions.copied.keys() - read
    return [
        x for x in steps if not isinstance(x, Loop | TemplateStep) or x.output.buffer not in unread
    ]
