"""Expands composites for known shapes, applies the rewrites, and drops dead and repeated work.

y = linear(x, w, None) * 1; unused = exp(x)      y = batched_matmul(x, w)
"""

import dataclasses
import functools
from collections.abc import Collection, Container, Sequence
from typing import Any

from paddle.devices import Device
from paddle.devices.symbolic import FAMILY, NeedsValue, SymInt, computed, is_symbolic, mapped
from paddle.ops import Op, Spec
from paddle.ops.core.promotion import RECORDED_FLOAT
from paddle.ops.core.signature import fingerprint
from paddle.ops.core.sizes import Symbol, evaluate

from ..graph.nodes import Call, Graph, Node, Origin, Var, prune, resized, resized_spec
from ..graph.recorder import expansion_of, resolve
from ..tensor.settings import setting
from .families import LOG
from .kernels import has_override
from .rewrites import REWRITES

Inputs = tuple[Any, ...]  # of Var, and None for an operand that was left out
#: A frozen value is at most twice as large as what it is made from, and so many bytes more.
_SLACK = 1 << 18


def bytes_of(values: Sequence[Any]) -> int:
    return sum(x.spec.size * x.spec.dtype.itemsize for x in values if x and x.constant is None)


def is_frozen(node: Node, frozen: Collection[Var]) -> bool:
    """Whether a node gives the same at every run, and at every size, and is worth keeping."""
    call, operands = node.call, [x for x in node.inputs if x and x.constant is None]
    return (
        bool(operands)
        and all(x in frozen for x in operands)
        and call.op.is_built_in
        and not (call.is_stateful or call.is_dynamic or call.is_deferred or call.op.takes_device)
        and not (call.is_symbolic or is_symbolic([x.constant for x in node.inputs if x]))
        and not any(x.spec.weak for x in node.outputs)
        and bytes_of(node.outputs) <= 2 * bytes_of(operands) + _SLACK
    )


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


def _key(call: Call, inputs: Inputs) -> Any:
    return call.op, inputs, tuple(call.attrs.items()), call.outputs, fingerprint(call.attrs)


class Simplifier:
    """A graph that is being built, which is what each rewrite is given."""

    def __init__(self, device: Device, is_whole: bool, retraced: Container[Op]) -> None:
        """`is_whole` tells a program from a single op, whose result has to be dense. Gradients will
        trace the ops that are `retraced` again, and share the values inside them."""
        self.device, self.is_whole, self.retraced = device, is_whole, retraced
        self.nodes: list[Node] = []
        #: The values that are worked out once for many runs, and `Freezing.rounds`.
        self.frozen: set[Var] = set()
        self.rounds = False
        self._seen: dict[Any, Any] = {}
        self._makers: dict[Var, Node] = {}
        self._origin: Origin | None = None
        #: How many of the nodes are stateful.
        self._effects = 0

    def apply(self, op: Op, *inputs: Any, **attrs: Any) -> Var:
        """Add a call that has one result."""
        return self.add(resolve(op, tuple([var and var.spec for var in inputs]), attrs), inputs)[0]

    def constant(self, spec: Spec, value: Any) -> Var:
        return self._seen.setdefault((spec, repr(value)), Var(spec, value))

    def made(self, op: Op, *inputs: Var, **attrs: Any) -> Var | None:
        """The result of a call, if it has been added already."""
        results = self._seen.get(_key(resolve(op, tuple(x.spec for x in inputs), attrs), inputs))
        return results and results[0]

    def maker_of(self, var: Var) -> Node | None:
        return self._makers.get(var)

    def operand_of(self, op: Op, var: Var) -> Var | None:
        """The first operand of the call that gave a value, if that was a call of this op."""
        node = self._makers.get(var)
        return node.inputs[0] if node and node.call.op is op else None

    def inline(self, graph: Graph, inputs: Sequence[Var | None]) -> list[Var]:
        """Add the nodes of a graph whose calls have the right shapes already."""
        values: dict[Any, Any] = dict(zip(graph.inputs, filter(None, inputs), strict=True))
        return self.extend(graph.nodes, graph.outputs, values)

    def extend(
        self,
        nodes: Sequence[Node],
        outputs: Sequence[Var],
        values: dict[Any, Any],
        sizes: dict[Symbol, int] | None = None,
    ) -> list[Var]:
        """`values` has what each value so far has become, and gets the new ones. With `sizes`,
        each call is checked again."""

        def read(var: Any) -> Any:
            if var is None or var in values:
                return var and values[var]
            return self.constant(var.spec, evaluate(var.constant, sizes or {}))

        origin = self._origin
        for node in nodes:
            operands, self._origin = tuple(map(read, node.inputs)), node.origin or origin
            call = node.call if sizes is None else specialize(node, operands, sizes)
            values.update(zip(node.outputs, self.add(call, operands), strict=True))
        self._origin = origin
        return [read(var) for var in outputs]

    def add(self, call: Call, inputs: Inputs) -> Sequence[Var]:
        if (results := self._seen.get(key := _key(call, inputs))) is None:
            count = self._effects
            results = self._simplified(call, inputs)
            if count == self._effects and not call.is_stateful:
                self._seen[key] = results
        return results

    def _simplified(self, call: Call, inputs: Inputs) -> Sequence[Var]:
        token = RECORDED_FLOAT.set(call.default_float)
        try:
            for rewrite in () if call.is_deferred else REWRITES[call.op]:
                if result := rewrite(self, call, *inputs):
                    return [result]
            expands = call.op.composition and not (
                call.is_deferred or has_override(call, self.device)
            )
            if expands and (expansion := expansion_of(call)):
                return self.inline(expansion, inputs)
        except Exception:
            if not (FAMILY.get() and call.op.stays_whole):
                raise
            LOG.debug("%s is planned for each set of sizes", call.op.name, exc_info=True)
            call = dataclasses.replace(call, is_deferred=True)
        finally:
            RECORDED_FLOAT.reset(token)
        return self.keep(call, inputs)

    def keep(self, call: Call, inputs: Inputs) -> Sequence[Var]:
        """Add a call as it is."""
        node = Node(call, inputs, tuple(map(Var, call.outputs)), origin=self._origin)
        self.nodes.append(node)
        self._makers[node.outputs[0]] = node
        self._effects += call.is_stateful
        if self.frozen and is_frozen(node, self.frozen):
            self.frozen.update(node.outputs)
        return node.outputs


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
    graph: Graph,
    device: Device,
    specs: Sequence[Spec],
    sizes: dict[Symbol, int] | None = None,
    frozen: Collection[int] = (),
    rounds: bool = False,
) -> Graph:
    """The same computation in primitives, for inputs of these specs. `frozen` has positions."""
    named = {x for node in graph.nodes for x in node.call.attrs.values() if type(x) is Op}
    simplifier = Simplifier(device, sizes is not None, named)
    inputs = [Var(spec) for spec in specs]
    simplifier.frozen, simplifier.rounds = {inputs[n] for n in frozen}, rounds
    outputs = simplifier.extend(*graph[1:], dict(zip(graph.inputs, inputs, strict=True)), sizes)
    return settled(Graph(inputs, prune(simplifier.nodes, outputs)[0], outputs))
