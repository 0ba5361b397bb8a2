"""Cuts deep, narrow matmuls into parts that run side by side, as a weight's gradient needs.

[B, M, K] @ [B, K, N]      sum([B, P, M, K / P] @ [B, P, K / P, N], axis=1)
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from paddle import ops
from paddle.devices.symbolic import exact_quotient, hint_of

from ...graph.nodes import Call, Var
from .table import REWRITES

if TYPE_CHECKING:
    from ..simplify import Simplifier

LEAST_DEPTH = 256  # of a part


@REWRITES.register(ops.batched_matmul)
def _split_k(graph: Simplifier, call: Call, left: Var, right: Var) -> Var | None:
    """cuBLAS cuts a single matmul by itself. Half types would round each part."""
    result, wanted = call.outputs[0], graph.device.tuning.split_k_results
    if not wanted or result.ndim != 3 or result.dtype.kind != "f" or result.dtype.is_half:
        return None
    (batch, rows, depth), columns = left.spec.shape, right.spec.shape[-1]
    if not (batch > 1 and result.size):
        return None
    most = min(hint_of(depth) // LEAST_DEPTH, wanted // hint_of(result.size))
    parts = next((n for n in range(most, 3, -1) if exact_quotient(depth, n) is not None), None)
    if not parts:
        return None
    apply = graph.apply
    left = apply(ops.reshape, left, shape=(batch, rows, parts, depth // parts))
    left = apply(ops.transpose, left, perm=(0, 2, 1, 3))
    right = apply(ops.reshape, right, shape=(batch, parts, depth // parts, columns))
    return apply(ops.sum, apply(ops.batched_matmul, left, right), axis=(1,), keepdim=False)
