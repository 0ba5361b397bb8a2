"""Ops that are one loop, whose body is the op's own kernel."""

import functools
import math

from paddle.devices.backend import Region
from paddle.devices.layout import Layout, is_one

from ...graph.nodes import Node
from ..kernels import is_fusable, on_elements
from ..steps import Access, Loop
from .table import LOWERINGS, Lowering, spread


def _in_order(lowering: Lowering, x: Region) -> Region:
    """A loop reads a transposed operand far more slowly than a template can transpose it."""
    layout = x.layout
    if len(runs := layout.runs) < 2 or is_one(runs[-1][1]):
        return x
    is_transposed = lowering.backend.transpose(layout, Layout.dense(layout.shape))
    return lowering.converted(x, x.dtype) if is_transposed else x


@LOWERINGS.register(lambda op: op.elementwise)
def _elementwise(lowering: Lowering, node: Node, result: Region, *operands: Region | None) -> bool:
    if not is_fusable(node.call):
        return False
    shape, compute = result.layout.shape, functools.partial(on_elements, node.call)
    accesses = [Access.of(spread(_in_order(lowering, x), shape)) for x in operands if x]
    lowering.steps.append(Loop(math.prod(shape), accesses, Access.of(result), compute))
    return True
