"""Expands composites for known shapes, folds constants, and drops dead and repeated work."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices import Device
from paddle.devices.device import QUIET
from paddle.devices.dtypes import float32
from paddle.devices.layout import Layout
from paddle.devices.symbolic import (
    FAMILY,
    NeedsValue,
    SymInt,
    computed,
    is_symbolic,
    mapped,
    surely_equal,
)
from paddle.ops import Op, Spec
from paddle.ops.core.promotion import RECORDED_FLOAT
from paddle.ops.core.signature import fingerprint
from paddle.ops.core.sizes import Symbol, evaluate

from ..graph.nodes import Call, Graph, Node, Origin, Var, prune, resized, resized_spec
from ..graph.recorder import resolve
from ..tensor.settings import setting
from .channels import Channels, is_convolution_of_channels_first, is_reordered
from .depth import in_parts, parts_of
from .families import LOG
from .kernels import fold, has_override

Inputs = tuple[Any, ...]  # of Var, and None for an operand that was left out


def _gives(call: Call, shapes: Sequence[Any], attrs: dict[str, Any], results: Any) -> bool:
    """Whether a recorded call has results of these shapes, for operands of those."""
    specs = [x.like(n) if x and x.shape else x for x, n in zip(call.specs, shapes, strict=True)]
    with setting(RECORDED_FLOAT, call.default_float):
        outputs = resolve(call.op, tuple(specs), attrs).outputs
    return [(x.shape, x.dtype) for x in outputs] == list(results)


def _unexpanded(call: Call, specs: Any, attrs: dict[str, Any], sizes: dict[Symbol, int]) -> Call:
    """A call that needs its real sizes, as one step of a plan for a family of them."""
    outputs = tuple(x.like(evaluate(x.shape, sizes)) if x.shape else x for x in call.outputs)
    results = tuple((x.shape, x.dtype) for x in outputs)
    if not computed(_gives, call, tuple(x and x.shape for x in specs), attrs, results):
        raise NeedsValue(f"{call.op.name} has other results than were recorded")
    return dataclasses.replace(call.like(specs, attrs, outputs), is_deferred=True)


def specialize(node: Node, inputs: Inputs, sizes: dict[Symbol, int]) -> Call:
    """A recorded call, checked again now that its shapes are known."""
    call, specs = node.call, tuple(var and var.spec for var in inputs)
    attrs = {name: evaluate(value, sizes) for name, value in call.attrs.items()}
    try:
        with setting(RECORDED_FLOAT, call.default_float):
            return resolve(call.op, specs, attrs)
    except Exception as error:
        if FAMILY.get() and (call.op.composition or not (call.op.is_built_in or call.op.view)):
            LOG.debug("%s is planned for each set of sizes", call.op.name, exc_info=True)
            return _unexpanded(call, specs, attrs, sizes)
        node.explain(error)
        raise


def _unchanged_operand(call: Call, inputs: Inputs) -> Var | None:
    """The operand that a call's result equals, if there is one."""
    op, spec = call.op, call.outputs[0]
    if op in (ops.multiply, ops.divide) and spec.dtype.kind != "c":
        pairs = [inputs, inputs[::-1]] if op is ops.multiply else [inputs]
        return next((x for x, y in pairs if surely_equal(y.constant, 1) and x.spec is spec), None)
    if not inputs or not inputs[0] or inputs[0].spec is not spec:
        return None
    if op.view and op not in (ops.afresh, ops.packed):
        layout = Layout.dense(spec.shape)
        viewed = op.view(layout, **call.attrs)
        return inputs[0] if surely_equal((viewed.runs, viewed.offset), (layout.runs, 0)) else None
    return inputs[0] if op in (ops.copy, ops.cast) else None


class Simplifier:
    def __init__(self, device: Device, is_whole: bool = True) -> None:
        """`is_whole` tells a program from a single op, whose result has to be dense."""
        self.device, self.is_whole = device, is_whole
        self.nodes: list[Node] = []
        self._seen: dict[Any, Any] = {}
        #: The half value that each float32 one is an exact copy of.
        self._widened: dict[Var, Var] = {}
        self._channels, self._origin = Channels(self._apply), None

    def _apply(self, op: Op, *inputs: Any, **attrs: Any) -> Var:
        call = resolve(op, tuple(var and var.spec for var in inputs), attrs)
        return self.add(call, inputs, self._origin)[0]

    def _with_channels_last(self, call: Call, inputs: Inputs, origin: Any) -> Var | None:
        convolves = self.is_whole and is_convolution_of_channels_first(call)
        if not convolves and self._channels.under.keys().isdisjoint(inputs):
            return None
        self._origin = origin
        with setting(RECORDED_FLOAT, call.default_float):
            return (self._channels.convolve if convolves else self._channels.rewrite)(call, inputs)

    def _cut_in_depth(self, call: Call, inputs: Inputs, origin: Any) -> Var | None:
        if call.op is not ops.batched_matmul:
            return None
        self._origin, parts = origin, parts_of(call, self.device.least_products)
        return in_parts(self._apply, inputs[0], inputs[1], parts) if parts > 1 else None

    def constant(self, spec: Spec, value: Any) -> Var:
        return self._seen.setdefault((spec, repr(value)), Var(spec, value))

    def inline(
        self,
        graph: Graph,
        inputs: Sequence[Var],
        sizes: dict[Symbol, int] | None,
        origin: Origin | None,
    ) -> list[Var]:
        """Add a graph's nodes. Without `sizes`, its calls already have the right shapes."""
        values: dict[Var | None, Any] = {None: None, **dict(zip(graph.inputs, inputs, strict=True))}
        return self.extend(graph.nodes, graph.outputs, values, sizes, origin)

    def extend(
        self,
        nodes: Sequence[Node],
        outputs: Sequence[Var],
        values: dict[Var | None, Any],
        sizes: dict[Symbol, int] | None,
        origin: Origin | None,
    ) -> list[Var]:
        """`values` has what each value so far has become, and gets the new ones."""

        def read(var: Any) -> Any:
            if var in values:
                return values[var]
            return self.constant(var.spec, evaluate(var.constant, sizes or {}))

        for node in nodes:
            operands = tuple(map(read, node.inputs))
            call = node.call if sizes is None else specialize(node, operands, sizes)
            results = self.add(call, operands, node.origin or origin)
            values.update(zip(node.outputs, results, strict=True))
        return [read(var) for var in outputs]

    def add(self, call: Call, inputs: Inputs, origin: Origin | None) -> Sequence[Var]:
        if call.op is ops.broadcast_to and surely_equal(call.outputs[0].size, inputs[0].spec.size):
            call = resolve(ops.reshape, call.specs, call.attrs)  # whose result can be written to
        if call.op is ops.batched_matmul and inputs[0].spec.shape[-1] == 1:
            call = resolve(ops.multiply, call.specs, {})  # an outer product, which can be fused
        op = call.op
        key = op, inputs, tuple(call.attrs.items()), call.outputs, fingerprint(call.attrs)
        if key not in self._seen or call.is_stateful:
            if call.expansion and not has_override(call, self.device):
                present = [var for var in inputs if var]
                results = self.inline(call.expansion, present, None, origin)
                if any(node.call.is_stateful for node in call.expansion.nodes):
                    return results
            elif known := (
                self._known_result(call, inputs)
                or self._with_channels_last(call, inputs, origin)
                or self._cut_in_depth(call, inputs, origin)
            ):
                results = [known]
            else:
                results = [Var(spec) for spec in call.outputs]
                self.nodes.append(Node(call, inputs, tuple(results), origin=origin))
                if (
                    op is ops.cast
                    and inputs[0].spec.dtype.is_half
                    and results[0].spec.dtype is float32
                ):
                    self._widened[results[0]] = inputs[0]
                if op is ops.channels_first and is_reordered(results[0]):
                    self._channels.under[results[0]] = inputs[0]
            self._seen[key] = results
        return self._seen[key]

    def _known_result(self, call: Call, inputs: Inputs) -> Var | None:
        op, spec = call.op, call.outputs[0]
        if not op.is_built_in or op.composition:
            return None
        if unchanged := _unchanged_operand(call, inputs):
            return unchanged
        if op is ops.cast and (half := self._widened.get(inputs[0])) and half.spec is spec:
            return half
        if not (op.view or op.elementwise) or any(var.constant is None for var in inputs):
            return None
        numbers = [var.constant for var in inputs]
        if not op.view and is_symbolic(numbers):
            return None
        try:
            return self.constant(
                spec, numbers[0] if op.view else QUIET.copy().run(fold, call, numbers)
            )
        except ValueError:  # such as a division by zero, which the kernel reports when it runs
            return None


def settled(graph: Graph) -> Graph:
    """Where sizes were found to be equal, one formula for each. The later passes count on that."""
    if not (family := FAMILY.get()):
        return graph
    family.learns = False
    if not family.solved:
        return graph

    def formula(size: SymInt) -> Any:
        return family.integer(size.terms)

    used = (var for node in graph.nodes for var in node.inputs + node.outputs if var)
    for var in {*graph.inputs, *used, *graph.outputs}:
        var.spec, var.constant = resized_spec(var.spec, formula), mapped(formula, var.constant)
    call = functools.cache(lambda old: resized(old, formula) if old.is_symbolic else old)
    return graph._replace(nodes=[node._replace(call=call(node.call)) for node in graph.nodes])


def simplify(
    graph: Graph, device: Device, specs: Sequence[Spec], sizes: dict[Symbol, int] | None = None
) -> Graph:
    """The same computation in primitives, for inputs of these specs."""
    simplifier = Simplifier(device, sizes is not None)
    inputs = [Var(spec) for spec in specs]
    outputs = simplifier.inline(graph, inputs, sizes, None)
    return settled(Graph(inputs, prune(simplifier.nodes, outputs)[0], outputs))
