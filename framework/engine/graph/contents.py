"""The integers in a recorded tensor, as sizes: what lets `paddle.shape(x)[0] * 2` be one.

Arithmetic on shapes is followed while recording, and so is any maths on a few constants. Other
integers become unknown sizes, and the Program is then planned in two stages, before and after they
are computed.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle import ops
from paddle.ops.core.sizes import Size, apply, is_assumed, is_known, symbols

from ..tensor.modes import current_mode
from ..tensor.operand import Operand
from .nodes import Call, Node, Var, makers_of

if TYPE_CHECKING:
    from .value import Value

MOST_ELEMENTS, MOST_DEPTH = 64, 64
#: The longest chain of ops that `computed` runs. A counter then soon becomes a recorded one.
MOST_STEPS = 16

_FOLLOWED: dict[Any, Callable[..., Any]] = {
    ops.cast: lambda x, dtype: x,
    ops.copy: lambda x: x,
    ops.constant: lambda data: data.array.astype(object),
    ops.concat: lambda *xs, axis: np.concatenate(xs, axis),
    ops.add: operator.add,
    ops.subtract: operator.sub,
    ops.multiply: operator.mul,
    ops.negative: operator.neg,
    ops.floor_divide: operator.floordiv,
    ops.remainder: operator.mod,
    ops.sum: lambda x, axis, keepdim: x.sum(axis, keepdims=keepdim),
    ops.prod: lambda x, axis, keepdim: x.prod(axis, keepdims=keepdim),
}


def _is_few(var: Var) -> bool:
    return is_known(*var.spec.shape) and var.spec.size <= MOST_ELEMENTS


def _run(call: Call, operands: Sequence[Any]) -> Any:
    op = call.op
    if graph := call.expansion:
        makers = {var: node for node in graph.nodes for var in node.outputs}
        return computed(graph.outputs[0], makers, dict(zip(graph.inputs, operands, strict=False)))
    if op is ops.constant:
        return call.attrs["data"].array
    if not op.kernel or not (op.view or op.elementwise or op.reduces or op is ops.concat):
        return None
    kernel = getattr(np, op.kernel) if isinstance(op.kernel, str) else partial(op.definition, np)
    arrays = (x.astype(to.numpy) if to else x for x, to in zip(operands, call.handed, strict=True))
    try:
        with np.errstate(all="ignore"):
            return np.asarray(kernel(*arrays, **call.attrs)).astype(call.outputs[0].dtype.numpy)
    except ValueError:  # a fault for the run to report
        return None


def computed(var: Var, makers: Mapping[Var, Node], known: dict[Var, Any], depth: int = 0) -> Any:
    """Return a small array of any dtype that depends on constants alone, or else None."""
    if var in known or not _is_few(var) or depth > MOST_STEPS:
        return known.get(var)
    known[var] = None
    if var.constant is not None and is_known(var.constant):
        known[var] = np.full(var.spec.shape, var.constant, var.spec.dtype.numpy)
    elif (node := makers.get(var)) and len(node.outputs) == 1 and node.call.op.is_built_in:
        operands = [computed(x, makers, known, depth + 1) for x in node.inputs if x]
        is_fixed = not (node.call.is_stateful or node.symbols())
        if is_fixed and all(node.inputs) and all(x is not None for x in operands):
            known[var] = _run(node.call, operands)
    return known[var]


def _apply(call: Call, operands: Sequence[Any], depth: int) -> Any:
    if graph := call.expansion:
        known = dict(zip(graph.inputs, operands, strict=True))
        return follow(graph.outputs[0], makers_of(graph.nodes), known, depth)
    try:
        if call.op.view:
            return call.op.definition(np, *operands, **call.attrs)
        return _FOLLOWED[call.op](*operands, **call.attrs) if call.op in _FOLLOWED else None
    except (TypeError, IndexError, ZeroDivisionError):
        return None  # an unknown position, or a fault for the run to report


def follow(var: Var, makers: Mapping[Var, Node], known: dict[Var, Any], depth: int = 0) -> Any:
    """Return an array of integers and sizes, or None if only a run can tell.

    `known` keeps the answers.
    """
    if var not in known:
        node, found = makers.get(var), var.constant
        if var.spec.dtype.kind not in "iu" or not _is_few(var) or depth > MOST_DEPTH:
            return None
        if node and len(node.outputs) == 1:
            operands = [follow(x, makers, known, depth + 1) for x in node.inputs if x]
            if all(x is not None for x in operands):
                found = _apply(node.call, operands, depth + 1)
            if found is None and (array := computed(var, makers, {})) is not None:
                found = array.astype(object)
        known[var] = found if found is None else np.asarray(found, object)
    return known[var]


def _expression(var: Var, makers: Mapping[Var, Node], numbers: list[Any], depth: int = 0) -> Any:
    """Return a call with its operands' expressions, or a spec with a position among the numbers."""
    if not _is_few(var) or depth > MOST_STEPS or len(numbers) > MOST_ELEMENTS:
        return None
    if var.constant is not None:
        numbers.append(var.constant)
        return var.spec, len(numbers) - 1
    call, inputs, outputs, *_ = makers.get(var) or (None, (), ())
    if not (call and call.op.is_built_in and all(inputs)) or outputs[1:] or call.is_stateful:
        return None
    operands = [_expression(x, makers, numbers, depth + 1) for x in inputs if x]
    if None in operands or symbols(tuple(call.attrs.values())):
        return None
    return operands[0] if call.op.name == "item" else (call, *operands)


def _array(expression: Any, numbers: Sequence[Any]) -> Any:
    head, *rest = expression
    if type(head) is not Call:
        return np.full(head.shape, numbers[rest[0]], head.dtype.numpy)
    operands = [_array(x, numbers) for x in rest]
    return None if any(x is None for x in operands) else _run(head, operands)


def _integer(expression: Any, *numbers: Any) -> int:
    return int(_array(expression, numbers).item())


def formula(value: Operand) -> Any:
    """Return an integer or a truth that follows from a trace's free sizes alone, as a size.

    Else None.
    """
    if not (is_assumed() and value.dtype.kind in "biu" and value._spec.size == 1):
        return None
    recorder: Any = current_mode()
    numbers: list[Any] = []
    expression = _expression(recorder.current(recorder.identify(value)), recorder.makers, numbers)
    if not expression or is_known(*numbers) or not is_assumed(*numbers):
        return None
    can_run = _array(expression, [2 if type(x) is Size else x for x in numbers]) is not None
    return apply(_integer, expression, *numbers) if can_run else None


def as_sizes(value: Value) -> Any:
    """Return a recorded tensor of integers as nested lists of sizes."""
    recorder = value._recorder
    var = recorder.current(recorder.identify(value))
    found = follow(var, recorder.makers, recorder.contents)
    if found is None:
        found = recorder.contents[var] = np.empty(value.dims, object)
        for point in np.ndindex(value.dims):
            above, below, _ = ops.as_size(value[point] if point else value).dims
            found[point] = above - below
    return found.tolist()


def is_read(size: Any) -> bool:
    """Return whether `as_sizes` left a size for a run to read, which may be anything."""
    return any(symbol.name == "below" for symbol in symbols(size))
