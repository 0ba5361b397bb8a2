"""The passes, in order: from a simplified graph to a Python function."""

from collections.abc import Callable, Sequence
from typing import Any

from paddle.devices.layout import Layout

from ..graph.nodes import Var
from .buffers import Buffers
from .emit import Emitter
from .function import Function, Native
from .fuse import fuse
from .lower import lower
from .regions import Regions
from .schedule import schedule
from .steps import KernelStep


def _layout(var: Var, strides: Any) -> Layout:
    spec = var.spec
    if not strides or not spec.size:
        return Layout.dense(spec.shape)
    return Layout(spec.shape, tuple(stride // spec.dtype.itemsize for stride in strides))


def make_plan(
    function: Function,
    strides: Sequence[tuple[int, ...]] | None,
    writer: Callable[..., Emitter] = Emitter,
) -> tuple[Callable[..., tuple], tuple[bool, ...], Native | None]:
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
    emitter = writer(regions, Buffers(regions, order, updates), device, backend)
    run, buffers = emitter.function(order, function.updates), emitter.buffers
    is_native = not regions.data and not any(isinstance(step, KernelStep) for step in order)
    in_place = len(buffers.overwrites) == len(graph.outputs)
    native = None
    if backend and is_native and in_place:
        inputs = {var: n for n, var in enumerate(graph.inputs)}
        inputs |= {buffer: inputs[var] for buffer, var in buffers.overwrites.items()}
        native = Native(emitter.launches, inputs, buffers.offsets, buffers.arena_size)
    return run, regions.owned, native
