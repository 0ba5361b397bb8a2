"""Mixed precision for a Program that was recorded without it.

Every value keeps its dtype, so it can still be fetched, written to and differentiated. An op that
now gives a half result is followed by a cast to its old value, and ops that read that value cast it
down again, which loses nothing.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from paddle import ops
from paddle.devices import DType
from paddle.devices.dtypes import float32
from paddle.ops.core.promotion import RECORDED_FLOAT

from ..graph.nodes import Call, Node, Var, makers_of
from ..graph.program import Program
from ..graph.recorder import resolve
from ..tensor.settings import setting
from .amp import Policy, casts


def _cast(source: Var, target: Var, node: Node) -> Node:
    call = resolve(ops.cast, (source.spec,), {"dtype": target.spec.dtype})
    return Node(call, (source,), (target,), node.tracked, node.origin)


def _recall(node: Node, policy: Policy, halves: Collection[Var], weights: Collection[Var]) -> Call:
    """Return the call that `auto_cast` would make if the `halves` and `weights` were half."""
    call, op = node.call, node.call.op
    is_norm = bool(op.composition and op.widens)  # which follows its input, whatever its weights
    specs: list[Any] = [
        var
        and (
            var.spec.like(dtype=policy.dtype)
            if var in halves or (var in weights and not is_norm)
            else var.spec
        )
        for var in node.inputs
    ]
    for position, dtype in casts(policy, op, *specs):
        specs[position] = specs[position].like(dtype=dtype)
    floats: set[DType] = {x.dtype for x in specs if x and x.dtype.is_inexact and not x.weak}
    if tuple(specs) == call.specs or (len(floats) > 1 and not (is_norm or policy.list_of(op))):
        return call
    with setting(RECORDED_FLOAT, call.default_float):
        return resolve(op, tuple(specs), call.attrs)


def _is_castable(node: Node) -> bool:
    call = node.call
    has_code = any(callable(value) for value in call.attrs.values())  # made for the dtypes it has
    return (
        any(x.dtype is float32 and not x.weak for x in call.outputs)
        and not call.is_dynamic
        and not (has_code and call.op is not ops.scan)
        and call.op is not ops.custom_gradient
    )


def has_mixed_precision(nodes: Sequence[Node]) -> bool:
    """Return whether these were recorded under `auto_cast`, as a half product shows."""
    return any(node.call.op.amp == "white" and node.outputs[0].spec.dtype.is_half for node in nodes)


def recast(program: Program, policy: Policy, chosen: Callable[[Node], bool]) -> set[str]:
    """Apply a policy to the chosen nodes. Gives the parameters that are now read as half."""
    parameters = {program.identify(p): p.name for p in program.all_parameters()}
    weights = {var for var in parameters if policy.level == "O2" and var.spec.dtype is float32}
    halves: set[Var] = set()
    nodes: list[Node] = []
    starts, lowered = [], set()
    for node in program.nodes:
        starts.append(len(nodes))
        is_due = chosen(node) and _is_castable(node)
        call = _recall(node, policy, halves, weights) if is_due else node.call
        if call is node.call or [x.shape for x in call.outputs] != [
            x.shape for x in node.call.outputs
        ]:
            nodes.append(node)
            continue

        def twins(values: Sequence[Any], specs: Sequence[Any]) -> tuple[Any, ...]:
            return tuple(
                var if not var or var.spec is spec else Var(spec, stop_gradient=var.stop_gradient)
                for var, spec in zip(values, specs, strict=True)
            )

        inputs, outputs = twins(node.inputs, call.specs), twins(node.outputs, call.outputs)
        for old, new in zip(node.inputs, inputs, strict=True):
            if old and old is not new:
                nodes.append(_cast(old, new, node))
                lowered.add(old)
        nodes.append(node._replace(call=call, inputs=inputs, outputs=outputs))
        for old, new in zip(node.outputs, outputs, strict=True):
            if old is not new:
                nodes.append(_cast(new, old, node))
                halves.update([old] if new.spec.dtype.is_half else ())
    if program._forward:
        count, *rest = program._forward
        program._forward = [*starts, len(nodes)][count], *rest  # type: ignore[assignment]
    program.nodes = nodes
    program.makers = makers_of(nodes)
    program.known.update(program.makers)
    program.compiled.clear()
    return {name for var, name in parameters.items() if var in lowered}
