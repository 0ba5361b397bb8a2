"""Makes a model of a graph. Branches and loops become subgraphs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import (
    Block,
    Call,
    Graph,
    Var,
    scan,
)
from paddle.interop.lowering.sizes import FAR
from paddle.ops.core.sizes import Symbol, atom_of

from . import arrays, checks, elementwise, layers, selection  # noqa: F401 (each adds translations)
from .builder import Builder, Wire
from .table import translates


def _run_block(g: Builder, block: Block, operands: Sequence[Wire], sizes: Sequence[Any]) -> Any:
    """The results, each with its shape. `sizes` are the outer graph's."""
    shapes = (var.spec.shape for var in block.graph.outputs)
    return list(zip(g.run_block(block, operands, sizes), shapes, strict=True))


@translates("choose")
def _choose(g: Builder, call: Call, index: Wire, *operands: Wire, blocks: Any, **attrs: Any) -> Any:
    index, sizes = g.cast(index, dtypes.int64), list(map(g.size, attrs["sizes"]))
    kinds, shapes = zip(*((x.dtype, x.shape) for x in call.outputs), strict=True)

    def from_block(h: Builder, n: int) -> list[Wire]:
        if n == len(blocks) - 1:
            return [x for x, _ in _run_block(h, blocks[n], [h.size(0), *operands], sizes)]
        is_chosen, first = h("Equal", index, n), Builder(h)
        chosen = first.close([], _run_block(first, blocks[n], [h.size(0), *operands], sizes))
        second = Builder(h)
        other = second.close([], list(zip(from_block(second, n + 1), shapes, strict=True)))
        branches = {"then_branch": chosen, "else_branch": other}
        if not (first.failure or second.failure):
            return h.several("If", [is_chosen], kinds, **branches)
        first.report(chosen)
        second.report(other)
        *results, failure = h.several("If", [is_chosen], [*kinds, dtypes.int64], **branches)
        h.note_failure(failure)
        return results

    return from_block(g, 0)


def _loop_inputs(inner: Builder, state: Sequence[Any]) -> list[tuple[Wire, Any]]:
    """The iteration, the condition, and values of these specs."""
    first = [(inner.wire(dtype), ()) for dtype in (dtypes.int64, dtypes.bool_)]
    return [*first, *((inner.wire(x.dtype), x.shape) for x in state)]


def _loop(
    inner: Builder, given: list[Any], inputs: list[Any], again: Wire, outputs: list[Any]
) -> list[Wire]:
    """Close a loop's body and add its node. A failure in there ends the loop."""
    g, again = inner.outer, inner.cast(again, dtypes.bool_)
    assert g
    if failure := inner.failure:
        given = [*given[:2], g.size(0), *given[2:]]
        inputs = [*inputs[:2], (inner.wire(dtypes.int64), ()), *inputs[2:]]
        again, outputs = again & inner("Equal", failure, 0), [(failure, ()), *outputs]
    body = inner.close(inputs, [(again, ()), *outputs])
    results = g.several("Loop", given, [x.dtype for x, _ in outputs], body=body)
    if failure:
        g.note_failure(results.pop(0))
    return results


@translates("repeat")
def _repeat(
    g: Builder, call: Call, starts: Wire, *operands: Wire, body: Block, **attrs: Any
) -> Any:
    (state, constants), sizes = (
        scan.parts(operands, len(call.outputs)),
        list(map(g.size, attrs["sizes"])),
    )
    starts, inner = g.cast(starts, dtypes.bool_), Builder(g)
    inputs = _loop_inputs(inner, call.outputs)
    iteration, _, *carried = (x for x, _ in inputs)
    (again, _), *following = _run_block(inner, body, [iteration, *carried, *constants], sizes)
    return _loop(inner, [None, starts, *state], inputs, again, following)


@translates("gcd", "lcm")
def _euclid(g: Builder, call: Call, *pair: Wire) -> Wire:
    (result,) = call.outputs
    x, y = (g("Abs", g.full(n, result.shape, dtypes.int64)) for n in pair)
    inner = Builder(g)
    inputs = _loop_inputs(inner, [result.like(dtype=dtypes.int64)] * 2)
    _, _, a, b = (wire for wire, _ in inputs)
    a, b = inner("Where", b > 0, b, a), inner("Mod", a, inner("Max", b, 1))
    again = inner("ReduceSum", inner.cast(b > 0, dtypes.int64), keepdims=0) > 0
    following = [(a, result.shape), (b, result.shape)]
    divisor, _ = _loop(inner, [None, g.constant(True), x, y], inputs, again, following)
    return divisor if call.op is ops.gcd else x / g("Max", divisor, 1) * y


@translates("gather_tree")
def _gather_tree(g: Builder, call: Call, ids: Wire, parents: Wire) -> Wire:
    """Follow each beam from the last step to the first."""
    (result,) = call.outputs
    length, *plane = result.shape
    beams = g.full(g("Range", 0, g.size(plane[1]), 1), plane, dtypes.int64)
    last, inner = g.size(length) - 1, Builder(g)
    inputs = _loop_inputs(inner, [result.like(plane, dtypes.int64)])
    iteration, goes_on, beam = (wire for wire, _ in inputs)
    parent, token = (
        inner("GatherElements", inner("Gather", x, last - iteration), beam, axis=1)
        for x in (parents, ids)
    )
    outputs = [(inner.cast(parent, dtypes.int64), plane), (token, plane)]
    _, tokens = _loop(inner, [g.size(length), g.constant(True), beams], inputs, goes_on, outputs)
    return g("Slice", g.reshape(tokens, result.shape), [-1], [-FAR], [0], [-1])


@translates("scan")
def _scan(g: Builder, call: Call, *operands: Wire, summed: int, reverse: bool, **loop: Any) -> Any:
    specs: Any = call.specs
    step, carried = scan._step_call(specs, **loop), loop["carried"]
    states, sequences, constants = scan.parts(operands, carried, loop["sliced"])
    each, whole = scan.parts(step.outputs, len(step.outputs) - summed)
    length = g.size(specs[carried].shape[0])
    zeros = [g.full(0, x.shape, x.dtype) for x in whole]
    inner, kept = Builder(g), [*each[:carried], *whole]
    inputs = _loop_inputs(inner, kept)
    (iteration, goes_on), before, totals = scan.parts([x for x, _ in inputs], 2, carried)
    position = length - 1 - iteration if reverse else iteration
    slices = [inner("Gather", x, position) for x in sequences]
    results = inner.apply(step, [*before, *slices, *constants], range(len(step.outputs)))
    stacked, terms = scan.parts(results, len(each))
    outputs = [*stacked[:carried], *map(Wire.__add__, totals, terms), *stacked]
    shapes = (x.shape for x in kept + list(each))
    given = [length, g.constant(True), *states, *zeros]
    found = _loop(inner, given, inputs, goes_on, list(zip(outputs, shapes, strict=True)))
    last, sums, stacks = scan.parts(found, carried, summed)
    # A runtime cannot tell the shape of a stack of nothing.
    stacks = [g.reshape(x, y.shape) for x, y in zip(stacks, call.outputs[carried:], strict=False)]
    if reverse:
        stacks = [g("Slice", x, [-1], [-FAR], [0], [-1]) for x in stacks]
    return [*last, *stacks, *sums]


def _needed(nodes: Sequence[onnx.NodeProto], names: set[str]) -> list[onnx.NodeProto]:
    """The nodes that some values need. `names` gets all that those read."""
    kept = []
    for node in reversed(nodes):
        if not names.isdisjoint(node.output):
            kept.append(node)
            names.update(node.input)
            for block in (x.g for x in node.attribute if x.HasField("g")):
                names.update(x.name for x in block.output)
                inner = _needed(list(block.node), names)
                del block.node[:]
                block.node.extend(inner)
    return kept[::-1]


def to_model(
    graph: Graph,
    feeds: Sequence[str],
    fetches: Sequence[str],
    weights: Mapping[str, np.ndarray],
    opset: int,
) -> tuple[onnx.ModelProto, dict[str, np.ndarray]]:
    """A model, and the initializers that it has yet to get. The inputs are feeds, then weights."""
    if opset > onnx.defs.onnx_opset_version():
        newest = onnx.defs.onnx_opset_version()
        raise invalid_argument(f"export: got opset_version {opset}, expected at most {newest}")
    g, fed = Builder(taken=[*feeds, *fetches]), graph.inputs[: len(feeds)]
    wires = [Wire(g, name, var.spec.dtype) for name, var in zip(feeds, fed, strict=True)]
    for x, var in zip(wires, fed, strict=True):
        g.note_shape(x, var.spec.shape)
    free: dict[Any, str] = {x: x.name for x in g.symbols if isinstance(x, Symbol)}

    def described(x: Wire, var: Var) -> onnx.ValueInfoProto:
        return x.info(free.get(atom_of(n), n) for n in var.spec.shape)

    held = [g.constant(array, name=name) for name, array in weights.items()]
    outputs: list[onnx.ValueInfoProto] = []
    for name, x, var in zip(fetches, g.inline(graph, wires + held), graph.outputs, strict=True):
        x = g.cast(x, var.spec.dtype)
        x = x if outputs else checks.enforced(g, x)
        g.nodes.append(helper.make_node("Identity", [x.name], [name]))
        outputs.append(described(Wire(g, name, var.spec.dtype), var))
    used, opsets = set(fetches), [helper.make_opsetid("", opset)]
    whole = helper.make_graph(
        _needed(g.nodes, used), "model", list(map(described, wires, fed)), outputs
    )
    version = helper.find_min_ir_version_for(opsets)
    model = helper.make_model(
        whole, opset_imports=opsets, ir_version=version, producer_name="twinblade"
    )
    return model, {name: array for name, array in g.arrays.items() if name in used}
