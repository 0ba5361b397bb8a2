"""The passes, in order: from a simplified graph to a Python function."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.layout import Layout
from paddle.devices.symbolic import later

from ..graph.nodes import Graph, Node, Var
from ..graph.recorder import resolve
from .buffers import Buffers
from .emit import Emitter
from .function import Function, Native
from .fuse import fuse
from .lower import lower
from .outline import outline
from .regions import Regions
from .schedule import schedule
from .slots import fill_slots
from .steps import KernelStep


def _layout(var: Var, strides: Any) -> Layout:
    spec = var.spec
    if not strides or not spec.size:
        return Layout.dense(spec.shape)
    return Layout(spec.shape, tuple(stride // spec.dtype.itemsize for stride in strides))


def _with_skip_flag(graph: Graph, updates: Mapping[int, int]) -> Graph:
    """Add a last input, `skip`, and turn each update `new` into `where(skip, old, new)`."""
    skip, nodes, outputs = Var(ops.Spec((), dtypes.bool_)), [*graph.nodes], [*graph.outputs]
    for output, target in updates.items():
        operands = skip, graph.inputs[target], outputs[output]
        call = resolve(ops.where, tuple(var.spec for var in operands), {})
        outputs[output] = Var(call.outputs[0])
        nodes.append(Node(call, operands, (outputs[output],)))
    return Graph([*graph.inputs, skip], nodes, outputs)


def _with_flag(run: Callable[..., tuple], flag: Callable[[], Any]) -> Callable[..., tuple]:
    return lambda *arrays: run(*arrays, flag())


def make_plan(
    function: Function,
    strides: Sequence[tuple[int, ...]] | None,
    writer: Callable[..., Emitter] | None = None,
) -> tuple[Callable[..., tuple], tuple[bool, ...], Native | None]:
    """`strides` has each input's, in bytes. None says that all are dense.

    A `writer` takes the place of the emitter, and gets the steps of repeated blocks one by one.
    """
    graph, device = function.graph, function.device
    if flag := function.fault_flag:
        graph, strides = _with_skip_flag(graph, function.updates), strides and [*strides, ()]
    layouts = [_layout(var, strides and strides[n]) for n, var in enumerate(graph.inputs)]
    must_own = function.updates if function.lends else range(len(graph.outputs))
    regions = Regions(graph, layouts, must_own)
    updates: dict[Any, Var] = {
        regions[regions.outputs[output]].buffer: graph.inputs[target]
        for output, target in function.updates.items()
    }
    backend = device.backend() if function.native else None
    outlines = not (writer or flag)  # the flag's readers would be cut off from their updates
    work = outline(regions, updates, device, backend) if backend and outlines else regions.work
    steps = fuse(lower(regions, work, device, backend), graph.inputs[-1] if flag else None)
    kept = {regions[var].buffer for var in regions.outputs}
    order = schedule(fill_slots(steps, kept, updates), updates)
    emitter = (writer or Emitter)(regions, Buffers(regions, order, updates), device, backend)
    run, buffers = emitter.function(order, function.updates), emitter.buffers
    if flag:
        return later(_with_flag, run, flag), regions.owned, None
    is_native = not regions.data and not any(isinstance(step, KernelStep) for step in order)
    in_place = len(buffers.overwrites) == len(graph.outputs)
    native = None
    if backend and is_native and in_place:
        inputs = {var: n for n, var in enumerate(graph.inputs)}
        inputs |= {buffer: inputs[var] for buffer, var in buffers.overwrites.items()}
        native = Native(emitter.launches, inputs, buffers.offsets, buffers.arena_size)
    return run, regions.owned, native
