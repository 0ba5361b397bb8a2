"""Ops of attention. Their tensors are [batch, length, heads, size] unless they say otherwise."""

import math
from typing import Any

import paddle
from paddle import ops
from paddle.nn import functional as F
from paddle.nn.functional.flash_attention import flash_attn_unpadded

from .table import define, runs


@runs("flash_attn")
def _flash_attention(
    q: Any,
    k: Any,
    v: Any,
    attn_mask: Any,
    dropout: float,
    causal: bool,
    return_softmax: bool,
    is_test: bool,
) -> tuple[Any, ...]:
    """A causal mask lets the last query see the last key."""
    if causal and k.dims[1] != q.dims[1]:
        later = ops.iota(k.dims[1:2]) > ops.iota((q.dims[1], 1)) + (k.dims[1] - q.dims[1])
        mask = paddle.zeros([], q.dtype) if attn_mask is None else attn_mask
        attn_mask, causal = ops.where(later, -math.inf, mask), False

    def scores() -> Any:
        keys = k.repeat_interleave(q.dims[2] // k.dims[2], 2)
        wide = (x.astype(x.dtype.widened) for x in (q, keys))
        found = paddle.einsum("bqhd,bkhd->bhqk", *wide) / math.sqrt(q.dims[3])
        found = found if attn_mask is None else found + attn_mask.astype(found.dtype)
        later = ops.iota(k.dims[1:2]) > ops.iota((q.dims[1], 1))
        return ops.where(later, -math.inf, found) if causal else found

    y = F.scaled_dot_product_attention(q, k, v, attn_mask, dropout, causal, not is_test)
    weights = F.softmax(scores()).astype(q.dtype) if return_softmax else None
    return y, weights, lambda: scores().logsumexp(-1)


@runs("flash_attn_qkvpacked")
def _packed(qkv: Any, **options: Any) -> tuple[Any, ...]:
    """The last two of axis 2 are the keys and the values, and the others groups of queries."""
    q = qkv[:, :, :-2].swapaxes(2, 3).flatten(2, 3)
    return _flash_attention(q, qkv[:, :, -2], qkv[:, :, -1], **options)


@runs("flash_attn_unpadded")
def _unpadded(q: Any, k: Any, v: Any, is_test: bool, **rest: Any) -> Any:
    return flash_attn_unpadded(q, k, v, **rest, training=not is_test)[0]


@runs("memory_efficient_attention")
def _memory_efficient(
    query: Any,
    key: Any,
    value: Any,
    bias: Any,
    causal: bool,
    dropout_p: float,
    scale: float,
    is_test: bool,
) -> Any:
    given = query, key, value, bias, dropout_p, causal, not is_test
    return F.scaled_dot_product_attention(*given, scale=None if scale < 0 else scale)


@runs("self_dp_attention")
def _self_attention(x: Any, alpha: float, mask: Any = None) -> Any:
    """`x` is [batch, length, 3, heads, size]."""
    q, k, v = x.unbind(2)
    return F.scaled_dot_product_attention(q, k, v, mask, scale=alpha)


@runs("multihead_matmul")
def _multihead(x: Any, w: Any, bias: Any, bias_qk: Any, alpha: float, head_number: int) -> Any:
    qkv = F.linear(x, w.flatten(1), bias.flatten()).reshape([0, 0, 3, head_number, -1])
    return _self_attention(qkv, alpha, bias_qk).flatten(2)


define(
    {
        "fused_softmax_mask": paddle.incubate.softmax_mask_fuse,
        "fused_softmax_mask_upper_triangle": paddle.incubate.softmax_mask_fuse_upper_triangle,
    }
)
