"""The two halves of a transformer's layer, each with its residual connection and its norm."""

from typing import Any

import paddle
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.nn import functional as F
from paddle.tensor.conventions import public

from .linear import activated, fused_linear
from .norm import normalized

__all__ = ["fused_feedforward", "fused_multi_head_attention"]


def require_one_rank(ring_id: int, nranks: int = 1) -> None:
    """Refuse the arguments that ask for tensor parallelism."""
    if (ring_id, nranks) != (-1, 1):
        raise NotImplementedError(
            f"got ring_id {ring_id} and nranks {nranks}, expected -1 and 1: Twinblade has no "
            "tensor parallelism"
        )


@public
def fused_feedforward(
    x: Tensor,
    linear1_weight: Tensor,
    linear2_weight: Tensor,
    linear1_bias: Tensor | None = None,
    linear2_bias: Tensor | None = None,
    ln1_scale: Tensor | None = None,
    ln1_bias: Tensor | None = None,
    ln2_scale: Tensor | None = None,
    ln2_bias: Tensor | None = None,
    dropout1_rate: float = 0.5,
    dropout2_rate: float = 0.5,
    activation: str = "relu",
    ln1_epsilon: float = 1e-5,
    ln2_epsilon: float = 1e-5,
    pre_layer_norm: bool = False,
    training: bool = True,
    mode: str = "upscale_in_train",
    ring_id: int = -1,
    add_residual: bool = True,
    name: str | None = None,
) -> Tensor:
    """Two linear layers with dropout. The first norm comes before them, or else the second last."""
    require_one_rank(ring_id)
    out = normalized(x, ln1_scale, ln1_bias, ln1_epsilon) if pre_layer_norm else x
    out = activated(F.linear(out, linear1_weight, linear1_bias), activation)
    out = F.dropout(out, dropout1_rate, training=training, mode=mode)
    out = F.linear(out, linear2_weight, linear2_bias)
    out = F.dropout(out, dropout2_rate, training=training, mode=mode)
    out = x + out if add_residual else out
    return out if pre_layer_norm else normalized(out, ln2_scale, ln2_bias, ln2_epsilon)


@public
def fused_multi_head_attention(
    x: Tensor,
    qkv_weight: Tensor,
    linear_weight: Tensor,
    pre_layer_norm: bool = False,
    pre_ln_scale: Tensor | None = None,
    pre_ln_bias: Tensor | None = None,
    ln_scale: Tensor | None = None,
    ln_bias: Tensor | None = None,
    pre_ln_epsilon: float = 1e-5,
    qkv_bias: Tensor | None = None,
    linear_bias: Tensor | None = None,
    cache_kv: Tensor | None = None,
    attn_mask: Tensor | None = None,
    dropout_rate: float = 0.5,
    attn_dropout_rate: float = 0.5,
    ln_epsilon: float = 1e-5,
    training: bool = True,
    mode: str = "upscale_in_train",
    ring_id: int = -1,
    add_residual: bool = True,
    num_heads: int = -1,
    transpose_qkv_wb: bool = False,
    name: str | None = None,
) -> Any:
    """Self-attention on [batch, length, width], with one norm before it or after.

    `qkv_weight` is [3, heads, size, width], or with `transpose_qkv_wb` [width, 3 * width]. Given a
    `cache_kv` of [2, batch, heads, earlier length, size], it also returns the longer cache.
    """
    require_one_rank(ring_id)
    if x.ndim != 3 or qkv_weight.ndim != (2 if transpose_qkv_wb else 4):
        raise invalid_argument(
            f"got shapes {x.shape} and {qkv_weight.shape}, expected three axes, and four or with "
            "transpose_qkv_wb two"
        )
    if not transpose_qkv_wb:
        num_heads, qkv_weight = qkv_weight.dims[1], qkv_weight.flatten(0, 2)
    elif num_heads <= 0:
        raise invalid_argument(f"got num_heads {num_heads}, expected a count with transpose_qkv_wb")
    out = normalized(x, pre_ln_scale, pre_ln_bias, pre_ln_epsilon) if pre_layer_norm else x
    bias = None if qkv_bias is None else qkv_bias.flatten()
    qkv = fused_linear(out, qkv_weight, bias, not transpose_qkv_wb).unflatten(2, [3, num_heads, -1])
    query, key, value = qkv.unbind(2)
    if cache_kv is not None:
        cache_kv = paddle.concat([cache_kv, qkv[:, :, 1:].transpose([2, 0, 3, 1, 4])], 3)
        key, value = cache_kv.transpose([0, 1, 3, 2, 4]).unbind(0)
    if attn_mask is not None and not attn_mask.dtype.is_inexact:
        attn_mask = attn_mask.astype("bool")
    out = F.scaled_dot_product_attention(
        query, key, value, attn_mask, attn_dropout_rate, training=training
    )
    if mode == "downscale_in_infer":
        out = out * (1 - attn_dropout_rate)
    out = F.linear(out.flatten(2), linear_weight, linear_bias)
    out = F.dropout(out, dropout_rate, training=training, mode=mode)
    out = x + out if add_residual else out
    out = out if pre_layer_norm else normalized(out, ln_scale, ln_bias, ln_epsilon)
    return out if cache_kv is None else (out, cache_kv)
