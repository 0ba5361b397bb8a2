"""The passes, in order: from a simplified graph to a Python function."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from paddle.devices.layout import Layout

from ..graph.nodes import Var
from .buffers import Buffers
from .emit import Emitter
from .fuse import fuse
from .lower import lower
from .regions import Regions
from .schedule import schedule

if TYPE_CHECKING:
    from .function import Function


def _layout(var: Var, strides: Any) -> Layout:
    spec = var.spec
    if not strides or not spec.size:
        return Layout.dense(spec.shape)
    return Layout(spec.shape, tuple(stride // spec.dtype.itemsize for stride in strides))


def make_plan(
    function: "Function", strides: Sequence[tuple[int, ...]] | None
) -> tuple[Callable[..., tuple], tuple[bool, ...]]:
    """`strides` has each input's, in bytes. None says that all are dense."""
    graph, device = function.graph, function.device
    layouts = [_layout(var, strides and strides[n]) for n, var in enumerate(graph.inputs)]
    must_own = function.updates if function.lends else range(len(graph.outputs))
    regions = Regions(graph, layouts, must_own)
    updates: dict[Any, Var] = {
        regions[regions.outputs[output]].buffer: graph.inputs[target]
        for output, target in function.updates.items()
    }
    backend = device.backend() if function.native else None
    order = schedule(fuse(lower(regions, device, backend)), updates)
    emitter = Emitter(regions, Buffers(regions, order, updates), device, backend)
    return emitter.function(order, function.updates), regions.owned
