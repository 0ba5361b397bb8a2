"""A graph of primitives as a function of arrays."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from paddle.devices import Device
from paddle.devices.backend import Launch
from paddle.devices.symbolic import FAMILY, NeedsValue, computed
from paddle.devices.threadsafe import cached_property

from ..graph.nodes import Call, Graph, Node, Var
from .simplify import simplify

#: The strides of each of some arrays, in bytes. One that has none is dense.
Strides = Sequence[tuple[int, ...]]

LONG = 6  # ops from which generated code repays the cost of a native call, however small they are
MANY = 16  # operands past which a plan, with a loop for each, costs more than it saves


def repays_compiling(graph: Graph, device: Device) -> bool:
    """Whether to generate code for a single eager op. Only ops, shapes and dtypes decide this."""
    calls = [node.call for node in graph.nodes if not node.call.op.view]
    if len(calls) == 1 and len(calls[0].specs) > MANY:
        return False
    work = 0
    for call in calls:
        specs = [spec for spec in (*call.specs, *call.outputs) if spec]
        sizes = call.op.work(*call.specs) if call.op.work else 0, *(spec.size for spec in specs)
        work += computed(max, sizes)
    is_whole = any(call.op.stays_whole for call in calls)  # it stands for many ops
    return is_whole or len(calls) >= LONG or work >= device.tuning.least_compiled


@dataclass(eq=False)
class Native:
    """A plan that is launches alone, and that writes every result to an input."""

    launches: Sequence[Launch]
    #: The input that each buffer is, or else its offset in the arena.
    inputs: Mapping[Any, int]
    offsets: Mapping[Any, int]
    arena_size: int


class Plan(NamedTuple):
    #: Takes the inputs' arrays and gives a tuple. Call it through `Device.run`.
    run: Callable[..., tuple]
    #: For each output, whether it is dense and shares its memory with nothing.
    owned: tuple[bool, ...]
    native: Native | None


class Function:
    """Plans a simplified graph, once for each way that its inputs lie in memory."""

    def __init__(
        self,
        graph: Graph,
        device: Device,
        native: bool,
        updates: Mapping[int, int] | None = None,
        lends: bool = False,
        is_scratch: bool = False,
    ) -> None:
        """`updates` maps outputs to the inputs that they are written to, instead of being returned.

        Those inputs must overlap no others. They stay as they are while the device has an error to
        raise, unless `is_scratch` says that nothing lasting is among them.
        `lends` lets outputs be views of inputs, of constants or of each other.
        """
        self.graph, self.device, self.native = graph, device, native
        self.updates, self.lends = updates or {}, lends
        self.fault_flag = device.fault_flag if updates and not is_scratch else None
        self.plan_for_strides = functools.lru_cache(maxsize=16)(self._make_plan)

    @cached_property
    def dense(self) -> Plan:
        """The plan for inputs that are all dense."""
        return self._make_plan(None)

    def plan_for(self, arrays: Sequence[Any]) -> Plan:
        return self.plan_for_strides(tuple([getattr(array, "strides", ()) for array in arrays]))

    def _make_plan(self, strides: Strides | None) -> Plan:
        from .plan import make_plan  # the passes, which `import paddle` can do without

        return Plan(*make_plan(self, strides))


def graph_of(call: Call) -> Graph:
    inputs = tuple(Var(spec) if spec else None for spec in call.specs)
    outputs = tuple(map(Var, call.outputs))
    return Graph([var for var in inputs if var], [Node(call, inputs, outputs)], outputs)


def compile_alone(graph: Graph, device: Device, **options: Any) -> Function:
    """The graph of one op, or of its gradient, as generated code if that pays."""
    simple = simplify(graph, device, [var.spec for var in graph.inputs])
    calls = [node.call for node in simple.nodes if not node.call.op.view]
    if FAMILY.get() and calls[1:] and any(x.is_deferred and x.op.stays_whole for x in calls):
        raise NeedsValue("a part that is planned apart could take other kernels, and other bits")
    # A copy leaves no node, but may have a transposed operand or one that is a view.
    native = repays_compiling(simple if calls else graph, device)
    return Function(simple, device, native, **options)
