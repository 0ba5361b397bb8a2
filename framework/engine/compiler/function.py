"""A graph of primitives as a function of arrays."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from paddle.devices import Device
from paddle.devices.layout import Layout

from ..graph.nodes import Graph, Var
from .buffers import Buffers
from .emit import Emitter
from .fuse import fuse
from .lower import lower
from .regions import Regions
from .schedule import schedule

LARGE = 1 << 15  # elements from which generated code repays the cost of a native call
LONG = 6  # so does this number of ops


def repays_compiling(graph: Graph) -> bool:
    """Whether to generate code for a single eager op. Only ops, shapes and dtypes decide this."""
    calls = [node.call for node in graph.nodes if not node.call.op.view]
    work = 0
    for call in calls:
        specs = [spec for spec in (*call.specs, *call.outputs) if spec]
        work += max(
            call.op.work(*call.specs) if call.op.work else 0, *(spec.size for spec in specs)
        )
    return len(calls) >= LONG or work >= LARGE


class Plan(NamedTuple):
    #: Takes the inputs' arrays and gives a tuple. It may warn, so callers run it in `QUIET`.
    run: Callable[..., tuple]
    #: For each output, whether it is dense and shares its memory with nothing.
    owned: tuple[bool, ...]


class Function:
    """Plans a simplified graph, once for each way that its inputs lie in memory."""

    def __init__(
        self,
        graph: Graph,
        device: Device,
        native: bool,
        updates: Mapping[int, int] | None = None,
        in_place: bool = True,
        lends: bool = False,
    ) -> None:
        """`updates` maps outputs to the inputs that they are written to, instead of being returned.

        `in_place` lets kernels write them directly, which needs inputs that do not overlap.
        `lends` lets outputs be views of inputs, of constants or of each other.
        """
        self.graph, self.device, self.native = graph, device, native
        self.updates, self.in_place, self.lends = updates or {}, in_place, lends
        self._plan = functools.lru_cache(maxsize=16)(self._make_plan)

    @functools.cached_property
    def dense(self) -> Plan:
        """The plan for inputs that are all dense."""
        return self._make_plan(None)

    def plan_for(self, arrays: Sequence[Any]) -> Plan:
        return self._plan(tuple([getattr(array, "strides", ()) for array in arrays]))

    def _make_plan(self, strides: Sequence[tuple[int, ...]] | None) -> Plan:
        graph = self.graph
        layouts = [_layout(var, strides and strides[n]) for n, var in enumerate(graph.inputs)]
        regions = Regions(graph, layouts, self.updates if self.lends else range(len(graph.outputs)))
        updates: dict[Any, Var] = {
            regions[regions.outputs[output]].buffer: graph.inputs[target]
            for output, target in self.updates.items()
            if self.in_place
        }
        backend = self.device.backend() if self.native else None
        order = schedule(fuse(lower(regions, self.device, backend)), updates)
        emitter = Emitter(regions, Buffers(regions, order, updates), self.device, backend)
        return Plan(emitter.function(order, self.updates), regions.owned)


def _layout(var: Var, strides: Any) -> Layout:
    spec = var.spec
    if not strides or not spec.size:
        return Layout.dense(spec.shape)
    return Layout(spec.shape, tuple(stride // spec.dtype.itemsize for stride in strides))
