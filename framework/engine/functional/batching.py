"""Runs a graph on a batch of items at once. A batched value has the batch as its first axis.

    exp(x)          exp(xs)
    sum(x, 0)       sum(xs, 1)

An op's own rule is tried first, then that of its family, then its composition, and last a loop.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.ops import Op, Sample, Spec
from paddle.ops.core.signature import spread
from paddle.ops.core.sizes import bind_sizes, evaluate
from paddle.ops.core.spec import SCALARS
from paddle.ops.core.table import composite

from ..compiler.rules import Rules
from ..graph.nodes import Call, Graph, Node, Var, interpret
from ..graph.recorder import SameSizes, expand, expansion_of, resolve
from ..tensor.modes import current_mode
from ..tensor.operand import Operand
from ..tensor.pytree import as_tuple
from ..tensor.settings import GRAD_ENABLED, setting
from ..transforms.vjp import gradient_of
from .loops import scanned


class Batched(NamedTuple):
    """A tensor that has an item for each element of the batch."""

    items: Any


#: `rule(batch, call, *operands, **attrs)` gives the batched results, or None to decline.
RULES = Rules[Callable[..., Any]]()


def _needs_gradient(x: Any) -> bool:
    return isinstance(x, Operand) and x.dtype.is_inexact and not (x.stop_gradient or x._spec.weak)


def tensor_of(x: Any) -> Any:
    return x.items if isinstance(x, Batched) else x


class Batch:
    """By `randomness`, items draw the "same" numbers or "different" ones, or it is an "error"."""

    def __init__(self, size: Any, randomness: str = "error") -> None:
        self.size, self.randomness = size, randomness

    def whole(self, x: Any) -> Any:
        """Return a tensor with the batch as its first axis. It is a view if the items share it."""
        if isinstance(x, Batched):
            return x.items
        x = x if isinstance(x, Operand) else current_mode().number(x)
        x = ops.cast(x, x.dtype) if x._spec.weak else x
        return ops.broadcast_to(x, (self.size, *x.dims))

    def run(self, graph: Graph, operands: Sequence[Any]) -> list[Any]:
        """Return a graph's results. Operands and results that differ by item are `Batched`."""
        sizes = SameSizes()

        def stopped(var: Var | None, x: Any) -> Any:
            if not (var and var.stop_gradient and _needs_gradient(tensor_of(x))):
                return x
            return Batched(ops.detach(x.items)) if isinstance(x, Batched) else ops.detach(x)

        def apply(node: Node, given: list[Any]) -> Sequence[Any]:
            attrs = {name: evaluate(x, sizes) for name, x in node.call.attrs.items()}
            try:
                results = self.apply(node.call, list(map(stopped, node.inputs, given)), attrs)
            except Exception as error:
                node.explain(error)
                raise
            for var, x in zip(node.outputs, results, strict=True) if node.call.is_dynamic else ():
                bind_sizes(var.spec.shape, x.dims, sizes)
            return results

        outputs = interpret(graph, operands, apply, lambda var: evaluate(var.constant, sizes))
        return list(map(stopped, graph.outputs, outputs))

    def apply(self, call: Call, operands: Sequence[Any], attrs: dict[str, Any]) -> Sequence[Any]:
        op, mode = call.op, current_mode()
        operands = [mode.number(x) if type(x) in SCALARS else x for x in operands]
        if op is ops.next_key and self.randomness != "same":
            return [self._keys()]
        if not any(isinstance(x, Batched) for x in operands):
            return as_tuple(mode.apply(op, tuple(operands), attrs))
        if call.is_dynamic:
            raise invalid_argument(
                f"vmap: the shape of {op.name}'s result may differ between items"
            )
        call = resolve(op, tuple(map(_item_spec, operands, call.specs)), attrs)
        with setting(GRAD_ENABLED, False) if op.gradient is False else nullcontext():
            for rule in RULES[op]:
                if (results := rule(self, call, *operands, **attrs)) is not None:
                    pairs = zip(as_tuple(results), call.outputs, strict=True)
                    return [Batched(ops.convert(x, spec.dtype)) for x, spec in pairs]
            return (
                self._composed(call, operands) if op.composition else self._looped(call, operands)
            )

    def _keys(self) -> Batched:
        if self.randomness == "error":
            raise invalid_argument(
                "vmap: the function draws random numbers, so expected the randomness 'same' or "
                "'different'"
            )
        return Batched(ops.random_bits(ops.next_key(), ops.iota((self.size,)), 63))

    def _composed(self, call: Call, operands: Sequence[Any]) -> Sequence[Any]:
        """Take a composite apart, unless it waits for its sizes or that would lose its gradient."""
        present = [x for x in operands if x is not None]
        needed = tuple(GRAD_ENABLED.get() and _needs_gradient(tensor_of(x)) for x in operands)
        if not (call.is_deferred or (callable(call.op.gradient) and any(needed))):
            return self.run(expansion_of(call), present)  # type: ignore[arg-type]
        axes = tuple(None if x is None else isinstance(x, Batched) for x in operands)
        weak = tuple(bool(spec and spec.weak) for spec in call.specs)
        how = {"op": call.op, "attrs": tuple(call.attrs.items()), "axes": axes, "weak": weak}
        return list(map(Batched, batched(*map(tensor_of, present), **how, needed=needed)))

    def _looped(self, call: Call, operands: Sequence[Any]) -> Sequence[Any]:
        if call.is_stateful:
            raise invalid_argument(
                f"vmap: {call.op.name} has an effect, which items cannot each have"
            )
        inputs: list[Any] = [
            x and Var(x, stop_gradient=x.weak or not x.dtype.is_inexact) for x in call.specs
        ]
        outputs = tuple(Var(x, stop_gradient=not x.dtype.is_inexact) for x in call.outputs)
        pairs = [(var, x) for var, x in zip(inputs, operands, strict=True) if var]
        pairs.sort(key=lambda pair: not isinstance(pair[1], Batched))
        step = Graph([var for var, _ in pairs], [Node(call, tuple(inputs), outputs)], outputs)
        sliced = sum(isinstance(x, Batched) for x in operands)
        return list(map(Batched, scanned(step, [tensor_of(x) for _, x in pairs], 0, sliced)))


def _item_spec(x: Any, recorded: Spec | None) -> Spec | None:
    """Return the spec of one item. A Python number that differs by item is a tensor by now."""
    if recorded is None or recorded.weak:
        return recorded
    return x.items._spec.like(x.items.dims[1:]) if isinstance(x, Batched) else x._spec.on(None)


def _item_call(specs: Sequence[Spec], op: Op, attrs: Any, axes: Any, weak: Any) -> tuple[Any, Call]:
    """Return the size of the batch, and the call for one item."""
    every = spread(specs, tuple(axis is not None for axis in axes))
    items = [
        Spec(spec.shape[1:], spec.dtype, weak=is_weak) if axis else spec
        for spec, axis, is_weak in zip(every, axes, weak, strict=True)
    ]
    return every[axes.index(True)].shape[0], resolve(op, tuple(items), dict(attrs))


def _rule(*specs: Spec, needed: Any, **how: Any) -> tuple[Spec, ...]:
    size, call = _item_call(specs, **how)
    return tuple(spec.like((size, *spec.shape)) for spec in call.outputs)


def _gradient(
    g: Any, out: Any, *values: Any, op: Op, attrs: Any, axes: Any, weak: Any, needed: Any
) -> list[Any]:
    """Batch the gradient of one item. An operand that the items share gets the sum of theirs."""
    present = tuple(axis is not None for axis in axes)
    g = [x if x.dtype.is_inexact else None for x in g]
    tensors = [*spread(values, present), *out, *g]
    flags = (*axes, *(None if x is None else True for x in (*out, *g)))
    inner = {
        "op": op,
        "attrs": attrs,
        "present": tuple(x is not None for x in flags),
        "needed": needed,
    }
    given = [x for x in tensors if x is not None]
    found = iter(
        batched(
            *given,
            op=gradient_of,
            attrs=tuple(inner.items()),
            axes=tuple(x for x in flags if x is not None),
            weak=(*itertools.compress(weak, present), *[False] * (len(given) - len(values))),
            needed=tuple(map(_needs_gradient, given)),
        )
    )
    pairs = itertools.compress(zip(axes, needed, strict=True), present)
    return [
        (next(found) if axis else ops.sum(next(found), 0)) if need else None for axis, need in pairs
    ]


def _reference(*arrays: Any, op: Op, attrs: Any, **_: Any) -> tuple[Any, ...]:
    assert op.reference
    return (np.stack([op.reference(*items, **dict(attrs)) for items in zip(*arrays, strict=True)]),)


@composite(
    dtypes=dtypes.ALL,
    rule=_rule,
    gradient=_gradient,
    samples=[Sample((2, 3), op=ops.relu, attrs=(), axes=(True,), weak=(False,), needed=(True,))],
    tested_dtypes=dtypes.FLOAT[2:],
    reference=_reference,
)
def batched(*values: Any, op: Op, attrs: Any, axes: Any, weak: Any, needed: Any) -> tuple[Any, ...]:
    """A composite on each item of a batch, with that composite's own gradient.

    For each operand, `axes` is None if it is left out, and else whether it is batched. `weak` says
    whether its items are Python numbers, and `needed` whether it gets a gradient.
    """
    size, call = _item_call([x._spec.on(None) for x in values], op, attrs, axes, weak)
    batch, flags = Batch(size), [axis for axis in axes if axis is not None]
    operands = [
        Batched(x) if is_batched else x for x, is_batched in zip(values, flags, strict=True)
    ]
    # An export takes this op apart while its sizes are still unknown.
    graph: Any = expansion_of(call) or expand(op, call.specs, call.attrs)[0]
    results = batch.run(graph, operands)
    return tuple(ops.copy(batch.whole(x)) for x in results)


batched.is_built_in = True
