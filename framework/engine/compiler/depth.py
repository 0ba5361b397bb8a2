"""Cuts deep, narrow products into parts that run side by side, as a weight's gradient needs."""

from collections.abc import Callable

from paddle import ops
from paddle.devices.symbolic import exact_quotient, hint_of

from ..graph.nodes import Call, Var

LEAST_DEPTH = 256  # of a part


def parts_of(call: Call, least_results: int) -> int:
    """cuBLAS cuts a single product by itself. Half types would round each part."""
    (left, right), result = call.specs, call.outputs[0]
    assert left and right
    is_batch = left.ndim == 3 and left.shape[0] == right.shape[0] > 1 and right.ndim == 3
    if not (is_batch and result.size and result.dtype.kind == "f") or result.dtype.is_half:
        return 1
    depth = left.shape[-1]
    most = min(hint_of(depth) // LEAST_DEPTH, least_results // hint_of(result.size))
    return next((n for n in range(most, 3, -1) if exact_quotient(depth, n) is not None), 1)


def in_parts(apply: Callable[..., Var], left: Var, right: Var, parts: int) -> Var:
    (batch, rows, depth), columns = left.spec.shape, right.spec.shape[-1]
    left = apply(ops.reshape, left, shape=(batch, rows, parts, depth // parts))
    left = apply(ops.transpose, left, perm=(0, 2, 1, 3))
    right = apply(ops.reshape, right, shape=(batch, parts, depth // parts, columns))
    return apply(ops.sum, apply(ops.batched_matmul, left, right), axis=(1,), keepdim=False)
