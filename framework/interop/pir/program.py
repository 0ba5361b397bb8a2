"""A whole program: its tensors, feeds, ops, updates and fetches."""

import collections
import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from paddle.engine import Graph, Trainable, replay, wants_gradient
from paddle.interop.lowering.exporter import Unsupported
from paddle.interop.lowering.exporter import traced as recorded
from paddle.interop.lowering.sizes import FAR
from paddle.interop.traced import Traced, described_shape
from paddle.ops import Spec
from paddle.ops.core.promotion import default_float
from paddle.ops.core.sizes import is_known

from .builder import Builder, Inexact, Wire
from .encoding import Json, attribute, write_type

_EFFECTS = {"p", "1.data", "1.fetch", "1.assert", "1.assign_out_", "2.yield"}


class Portable(NamedTuple):
    program: Json
    #: Whether reading it gives a Program that does all that the original does, and as quickly.
    is_exact: bool


def declaration(name: str, x: Any, value: Json) -> Json:
    """Return the op that stands for a tensor of the `.pdiparams` file."""
    flags = [1, int(x.stop_gradient), int(not x.stop_gradient)]
    attrs = [0, int(isinstance(x, Trainable)), 1, name]
    return {"#": "p", "A": attrs, "DA": [], "O": value, "OA": flags, "QA": []}


def _blocks(op: Json) -> Iterator[Json]:
    return (block for region in op.get("regions", ()) for block in region["blocks"])


def _has_effect(op: Json) -> bool:
    inner = (x for block in _blocks(op) for x in block["ops"][:-1])
    return op["#"] in _EFFECTS or any(map(_has_effect, inner))


def _prune(block: Json, used: set[int]) -> None:
    """Drop the ops that nothing needs. `used` gets the values that the others read."""
    kept = []
    for op in reversed(block["ops"]):
        if _has_effect(op) or any(value["%"] in used for value in op["O"]):
            kept.append(op)
            used.update(x["%"] for x in op.get("I", ()))
            for inner in _blocks(op):
                _prune(inner, used)
    block["ops"] = kept[::-1]


def _described(traced: Traced) -> list[Spec]:
    """Return the specs of the graph's inputs, with the sizes that an InputSpec has fixed."""
    specs = [var.spec.like() for var in traced.graph.inputs]
    for n, feed in enumerate(traced.program.feeds.values()):
        pairs = zip(described_shape(feed), specs[n].shape, strict=True)
        specs[n] = specs[n].like([size if fixed == -1 else fixed for fixed, size in pairs])
    return specs


def _feed(g: Builder, name: str, spec: Spec, described: Spec) -> Wire:
    """Our reader takes any size where `free_shape` has -1, though the InputSpec had a number."""
    shapes = [[n if is_known(n) else -1 for n in x.shape] for x in (described, spec)]
    attrs = {
        "name": attribute("str", name),
        "shape": attribute("shape", shapes[0]),
        "dtype": attribute("dtype", spec.dtype),
        "place": attribute("place", None),
    }
    attrs |= {"free_shape": attribute("i64s", shapes[1])} if spec is not described else {}
    (x,) = g.add("1.data", [], [described], attrs)
    x.spec = spec
    g.note_shape(x, spec.shape)
    return x


def _stops_gradients(graph: Graph) -> bool:
    return any(
        var.stop_gradient and var.spec.dtype.is_inexact
        for node in graph.nodes
        if any(x and wants_gradient(x) for x in node.inputs)
        for var in node.outputs
    )


def _distinct(g: Builder, x: Wire, number: int) -> Wire:
    """Copy by an op like no other. The predictor merges equal ops, and then loses their fetches."""
    rows = g.reshape(x, x.shape or (1,))
    whole = g("slice", rows.spec, rows, [0], [0], [FAR + number], [1])
    return g("assign", x.spec, g.reshape(whole, x.shape))


def _written(g: Builder, traced: Traced, graph: Graph, tensors: Mapping[str, Any]) -> Json:
    held = {name: g.wire(Spec(x.dims, x.dtype)) for name, x in tensors.items()}
    for name, x in held.items():
        g.ops.append(declaration(name, tensors[name], {"%": x.number, "TT": write_type(x.spec)}))
    given = zip(traced.program.feeds, graph.inputs, _described(traced), strict=False)
    feeds = {name: _feed(g, name, var.spec.like(), described) for name, var, described in given}
    results = g.inline(graph, [*feeds.values(), *map(held.get, traced.tensors)])
    results = [g.cast(x, var.spec.dtype) for x, var in zip(results, graph.outputs, strict=True)]
    targets = [*map(held.get, traced.updates), *map(feeds.get, traced.overwritten)]
    kinds = collections.Counter((x.dtype, len(x.shape)) for x in results)
    for n, x in enumerate(results):
        if kinds[x.dtype, len(x.shape)] > 1:
            results[n] = _distinct(g, x, n)
        elif x in (*held.values(), *feeds.values()):
            results[n] = g("assign", x.spec, x)
    for x, target in zip(results[len(traced.fetches) :], targets, strict=True):
        g.note_inexact()
        g("assign_out_", x.spec, x, target)
    for n, (name, x) in enumerate(zip(traced.fetches, results, strict=False)):
        g.add(
            "1.fetch", [x], [x.spec], {"name": attribute("str", name), "col": attribute("i32", n)}
        )
        g.ops[-1]["OA"].append({"N": "persistable", "AT": attribute("bools", [True])})
    region = g.block()
    _prune(region["blocks"][0], set())
    default = graph.nodes[0].call.default_float if graph.nodes else default_float()
    return {"regions": [region], "default_float": default.label}


def portable(traced: Traced, tensors: Mapping[str, Any]) -> Portable:
    """Write a Program in Paddle's ops, or raise `Unsupported`. It declares all of `tensors`."""
    graph, specs = traced.graph, _described(traced)
    with contextlib.suppress(Inexact, Unsupported):
        if not _stops_gradients(graph):
            return Portable(_written(Builder(is_exact=True), traced, graph, tensors), True)
    if specs != [var.spec.like() for var in graph.inputs]:
        graph = recorded(lambda *xs: replay(traced.graph, xs, resizes=True), specs)
    return Portable(_written(Builder(), traced, graph, tensors), False)
