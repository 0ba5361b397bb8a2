"""Finds where each value lies in memory. Views cost nothing: they become strides on a buffer."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from paddle import ops
from paddle.devices.backend import Region
from paddle.devices.layout import Layout
from paddle.devices.symbolic import surely_equal

from ..graph.nodes import Graph, Node, Var
from ..graph.recorder import resolve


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
        self._broadcast: set[Var] = set()
        self._regions = {
            var: Region(var, var.spec.dtype, layout)
            for var, layout in zip(graph.inputs, layouts, strict=True)
        }
        for node in graph.nodes:
            self._add(node)
        taken: set[Any] = {*graph.inputs, *self.data}
        self.outputs = []
        for position, var in enumerate(graph.outputs):
            if position in must_own and not var.spec.weak:
                if not self._fills_its_buffer(var) or self[var].buffer in taken:
                    var = self._copy(var)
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

    def _fills_its_buffer(self, var: Var) -> bool:
        buffer: Any = self[var].buffer
        is_whole = self[var].layout.is_dense and surely_equal(var.spec.size, buffer.spec.size)
        return is_whole and buffer.constant is None and var not in self._broadcast

    def _add(self, node: Node) -> None:
        view, source = node.call.op.view, node.inputs and node.inputs[0]
        if node.call.op is ops.constant:
            self.data[node.outputs[0]] = node.call.attrs["data"].array
            return
        if not (view and source):
            self.work.append(node)
            return
        layout = view(self[source].layout, **node.call.attrs)
        if node.call.op is ops.packed:  # it is wanted in memory, even by a product
            self.copied.pop(self[source].buffer, None)
        if layout is None:  # no strides give this shape
            copy = self._copy(source)
            if node.call.op is ops.reshape:
                self.copied[copy] = self[source]
            self._add(node._replace(inputs=(copy,)))
        else:
            self._regions[node.outputs[0]] = self[source]._replace(layout=layout)
            self.views[node.outputs[0]] = node
            if node.call.op is ops.broadcast_to or source in self._broadcast:
                self._broadcast.add(node.outputs[0])

    def _copy(self, var: Var) -> Var:
        copy = Var(var.spec)
        self.work.append(Node(resolve(ops.copy, (var.spec,), {}), (var,), (copy,)))
        return copy
