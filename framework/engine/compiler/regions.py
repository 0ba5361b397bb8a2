"""Finds where each value lies in memory. Views cost nothing: they become strides on a buffer.

y = transpose(x[1:]), for x of [4, 3]      y is x's buffer: shape [3, 3], strides (1, 3), offset 3
"""

import copy as copying
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any, cast

from paddle import ops
from paddle.devices.backend import Region
from paddle.devices.layout import Layout
from paddle.devices.symbolic import surely_equal

from ..graph.nodes import Graph, Node, Var
from ..graph.recorder import resolve
from .rules import Rules

#: `place(regions, node)` says where a result lies that no step has to compute.
_PLACEMENTS = Rules[Callable[..., Any]]()


class Regions:
    """A graph's work without its views. A buffer is named by the Var that fills it."""

    def __init__(self, graph: Graph, layouts: Sequence[Layout], must_own: Collection[int]) -> None:
        """`must_own` lists the outputs that may share memory with nothing else."""
        self.inputs = graph.inputs
        #: Buffers whose values are known, and so are made once instead of at every call.
        self.data: dict[Var, Any] = {}
        self.work: list[Node] = []
        #: The node that makes each view, for when a kernel wants it as an array.
        self.views: dict[Var, Node] = {}
        #: What each copy that only a reshape needs is a copy of.
        self.copied: dict[Any, Region] = {}
        #: Views that have passed through a broadcast, whose arrays NumPy makes read-only.
        self.broadcast: set[Var] = set()
        self._regions = {
            var: Region(var, var.spec.dtype, layout)
            for var, layout in zip(graph.inputs, layouts, strict=True)
        }
        for node in graph.nodes:
            self.add(node)
        taken: set[Any] = {*graph.inputs, *self.data}
        self.outputs = []
        for position, var in enumerate(graph.outputs):
            if position in must_own and not var.spec.weak:
                if not self._fills_its_buffer(var) or self[var].buffer in taken:
                    var = self.copy(var)
                taken.add(self[var].buffer)
            self.outputs.append(var)
        sharers = Counter(self[var].buffer for var in (*graph.inputs, *self.data, *self.outputs))
        #: For each output, whether it is dense and the only user of its memory.
        self.owned = tuple(
            self._fills_its_buffer(var) and sharers[self[var].buffer] == 1 for var in self.outputs
        )

    def __getitem__(self, var: Var) -> Region:
        if var not in self._regions:
            shape = var.spec.shape
            layout = (
                Layout.dense(shape) if var.constant is None else Layout(shape, (0,) * len(shape))
            )
            self._regions[var] = Region(var, var.spec.dtype, layout)
        return self._regions[var]

    def part(self, inputs: Sequence[Var], work: list[Node], outputs: list[Var]) -> "Regions":
        """Some of the work as a graph of its own, between these buffers."""
        part = copying.copy(self)
        part.inputs, part.data, part.work, part.outputs = inputs, {}, work, outputs
        return part

    def _fills_its_buffer(self, var: Var) -> bool:
        buffer: Any = self[var].buffer
        is_whole = self[var].layout.is_dense and surely_equal(var.spec.size, buffer.spec.size)
        return is_whole and buffer.constant is None and var not in self.broadcast

    def add(self, node: Node) -> None:
        (_PLACEMENTS[node.call.op] or [Regions._compute])[0](self, node)

    def _compute(self, node: Node) -> None:
        self.work.append(node)

    def copy(self, var: Var) -> Var:
        copy = Var(var.spec)
        self.work.append(Node(resolve(ops.copy, (var.spec,), {}), (var,), (copy,)))
        return copy

    def view(self, node: Node) -> Var | None:
        """Add a view. Where no strides give its shape, it is of a copy, which this gives."""
        source, view = cast(Var, node.inputs[0]), cast(Callable[..., Any], node.call.op.view)
        if (layout := view(self[source].layout, **node.call.attrs)) is None:
            self.add(node._replace(inputs=(copy := self.copy(source),)))
            return copy
        self._regions[node.outputs[0]] = self[source]._replace(layout=layout)
        self.views[node.outputs[0]] = node
        if source in self.broadcast:
            self.broadcast.add(node.outputs[0])
        return None


_PLACEMENTS.register(lambda op: op.view)(Regions.view)


@_PLACEMENTS.register(ops.constant)
def _constant(regions: Regions, node: Node) -> None:
    regions.data[node.outputs[0]] = node.call.attrs["data"].array


@_PLACEMENTS.register(ops.reshape)
def _reshape(regions: Regions, node: Any) -> None:
    if copy := regions.view(node):
        regions.copied[copy] = regions[node.inputs[0]]


@_PLACEMENTS.register(ops.packed)
def _packed(regions: Regions, node: Any) -> None:
    regions.copied.pop(regions[node.inputs[0]].buffer, None)  # it is wanted even by a matmul
    regions.view(node)


@_PLACEMENTS.register(ops.broadcast_to)
def _broadcast(regions: Regions, node: Node) -> None:
    regions.view(node)
    regions.broadcast.add(node.outputs[0])
