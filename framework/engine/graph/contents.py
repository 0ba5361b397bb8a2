"""The integers in a recorded tensor, as sizes: what lets `paddle.shape(x)[0] * 2` be one.

Arithmetic on shapes is followed while recording. Other integers become unknown sizes, and the
Program is then planned in two stages, before and after they are computed.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.ops.sizes import is_known, symbols

from .nodes import Call, Node, Var, makers_of

MOST_ELEMENTS, MOST_DEPTH = 64, 64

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


def _is_few_integers(var: Var) -> bool:
    spec = var.spec
    return spec.dtype.kind in "iu" and is_known(*spec.shape) and spec.size <= MOST_ELEMENTS


def _apply(call: Call, operands: Sequence[Any], depth: int) -> Any:
    if graph := call.expansion:
        known = dict(zip(graph.inputs, operands, strict=True))
        return follow(graph.outputs[0], makers_of(graph.nodes), known, depth)
    try:
        if call.op.view:
            return call.op.definition(np, *operands, **call.attrs)
        return _FOLLOWED[call.op](*operands, **call.attrs) if call.op in _FOLLOWED else None
    except (TypeError, ZeroDivisionError):  # an unknown position, or a fault for the run to report
        return None


def follow(var: Var, makers: Mapping[Var, Node], known: dict[Var, Any], depth: int = 0) -> Any:
    """An array of integers and sizes, or None if only a run can tell. `known` keeps the answers."""
    if var not in known:
        node, found = makers.get(var), var.constant
        if not _is_few_integers(var) or depth > MOST_DEPTH:
            return None
        if node and len(node.outputs) == 1:
            operands = [follow(x, makers, known, depth + 1) for x in node.inputs if x]
            if all(x is not None for x in operands):
                found = _apply(node.call, operands, depth + 1)
        known[var] = found if found is None else np.asarray(found, object)
    return known[var]


def as_sizes(value: Any) -> Any:
    """A recorded tensor of integers as nested lists of sizes."""
    recorder = value._recorder
    var = recorder.current(recorder.identify(value))
    found = follow(var, recorder.makers, recorder.contents)
    if found is None:
        found = recorder.contents[var] = np.empty(value.dims, object)
        for point in np.ndindex(value.dims):
            above, below, _ = ops.as_size(value[point]).dims
            found[point] = above - below
    return found.tolist()


def is_read(size: Any) -> bool:
    """Whether `as_sizes` left a size for a run to read from a tensor, which may hold anything."""
    return any(symbol.name == "below" for symbol in symbols(size))
