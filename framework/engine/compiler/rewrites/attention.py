"""Keeps attention whole where the back end has a template for it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from paddle import ops

from ...graph.nodes import Call, Var
from ...graph.recorder import resolve
from ..kernels import has_override
from .table import REWRITES

if TYPE_CHECKING:
    from ..simplify import Simplifier


@REWRITES.register(ops.attention)
def _kept_whole(graph: Simplifier, call: Call, *operands: Any) -> Var | None:
    """Not where its gradient would then have to make the weights again."""
    *tensors, mask, scale, seed, _ = operands
    drops_out, dtype = seed and call.attrs["training"], call.outputs[0].dtype
    if (
        drops_out
        or call.returns_tuple
        or call.op in graph.retraced
        or has_override(call, graph.device)
    ):
        return None
    specs, backend = [x.spec for x in (*tensors, mask, scale) if x], graph.device.backend()
    if not (backend and all(x.size and backend.supports(x.dtype) for x in specs)):
        return None
    if any(x.spec.dtype is not dtype for x in tensors) or (scale and scale.spec.shape):
        return None
    if scale and not (scale.spec.weak or scale.spec.dtype is dtype):
        return None
    if not backend.attention(tensors[0].spec.shape[1], dtype.widened):
        return None
    kept = (*operands[:5], None, None)
    return graph.keep(resolve(call.op, tuple(x and x.spec for x in kept), call.attrs), kept)[0]
