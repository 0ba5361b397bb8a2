"""Fused linear layers and normalisation, as the ops that they fuse."""

from typing import Any

import paddle
from paddle.engine import as_tuple
from paddle.incubate.nn import functional as fused
from paddle.incubate.nn.functional.linear import activated, plus
from paddle.nn import functional as F

from .layers import convolution
from .norms import group_norm, layer_norm
from .random import dropped
from .table import define, runs


def _activated(x: Any, name: str, alpha: float = 0) -> Any:
    if name in ("", "identity"):
        return x
    others: Any = {"sigmoid": F.sigmoid, "tanh": F.tanh, "swish": F.silu, "silu": F.silu}
    return activated(x, name, **others, leaky_relu=lambda x: F.leaky_relu(x, alpha))


@runs("fc gemm_epilogue")
def _fully_connected(x: Any, w: Any, bias: Any, in_num_col_dims: int, activation_type: str) -> Any:
    y = F.linear(x.flatten(in_num_col_dims), w, None if bias is None else bias.flatten())
    return _activated(y, activation_type)


@runs("fused_conv2d_add_act")
def _convolution(residual_data: Any, activation: str, fuse_alpha: float, **rest: Any) -> Any:
    return _activated(plus(convolution(**rest), residual_data), activation, fuse_alpha), []


@runs("fusion_transpose_flatten_concat")
def _joined_heads(x: Any, trans_axis: Any, flatten_axis: int, concat_axis: int) -> Any:
    parts = (y.transpose(trans_axis).flatten(flatten_axis).flatten(0, -2) for y in x)
    return paddle.concat(list(parts), concat_axis)


@runs("fused_embedding_eltwise_layernorm")
def _embeddings(ids: Any, embs: Any, bias: Any, scale: Any, epsilon: float) -> Any:
    rows = [F.embedding(x.reshape(x.dims[:2]), y) for x, y in zip(ids, embs, strict=True)]
    return layer_norm(paddle.add_n(rows), scale, bias, epsilon, -1)[0]


@runs("fused_fc_elementwise_layernorm")
def _fc_layer_norm(
    x: Any,
    w: Any,
    y: Any,
    bias0: Any,
    bias1: Any,
    x_num_col_dims: int,
    activation_type: str,
    **norm: Any,
) -> Any:
    total = _fully_connected(x, w, bias0, x_num_col_dims, activation_type) + y
    return layer_norm(total, bias=bias1, **norm)


@runs("fused_bias_dropout_residual_layer_norm")
def _dropout_layer_norm(
    x: Any,
    residual: Any,
    bias: Any,
    ln_scale: Any,
    ln_bias: Any,
    dropout_rate: float,
    is_test: bool,
    dropout_fix_seed: bool,
    dropout_seed: int,
    dropout_implementation: str,
    ln_epsilon: float,
) -> Any:
    options = dropout_rate, is_test, dropout_implementation, dropout_seed, dropout_fix_seed
    total = dropped(plus(x, bias), *options)[0] + residual
    return layer_norm(total, ln_scale, ln_bias, ln_epsilon, -1)[0]


@runs("add_group_norm_silu")
def _add_group_norm(x: Any, residual: Any, activation: str, **norm: Any) -> Any:
    y, *statistics = group_norm(total := plus(x, residual), **norm)
    return _activated(y, activation), total, *statistics


def _dropout_mode(first: str, second: str) -> str:
    if first != second:
        raise NotImplementedError(f"got the dropouts {first!r} and {second!r}, expected one kind")
    return first if first == "upscale_in_train" else "downscale_in_infer"


def _renamed(given: dict[str, Any], **names: str) -> dict[str, Any]:
    return {names.get(name, name): x for name, x in given.items()}


@runs("fused_attention")
def _attention_block(
    is_test: bool, attn_dropout_implementation: str, dropout_implementation: str, **rest: Any
) -> tuple[Any, ...]:
    rest = _renamed(rest, ln_scale="pre_ln_scale", ln_bias="pre_ln_bias", epsilon="pre_ln_epsilon")
    rest = _renamed(rest, ln_scale_2="ln_scale", ln_bias_2="ln_bias", src_mask="attn_mask")
    rest = _renamed(rest, out_linear_weight="linear_weight", out_linear_bias="linear_bias")
    mode = _dropout_mode(attn_dropout_implementation, dropout_implementation)
    y, *cache = as_tuple(fused.fused_multi_head_attention(**rest, training=not is_test, mode=mode))
    return *[None] * 18, *(cache or [None]), y


@runs("fused_feedforward")
def _feedforward_block(
    is_test: bool, dropout1_implementation: str, dropout2_implementation: str, **rest: Any
) -> Any:
    rest = _renamed(rest, dropout1_prob="dropout1_rate", dropout2_prob="dropout2_rate")
    mode = _dropout_mode(dropout1_implementation, dropout2_implementation)
    rest = _renamed(rest, act_method="activation")
    return fused.fused_feedforward(**rest, training=not is_test, mode=mode)


define(
    {
        "fused_gemm_epilogue": fused.fused_linear_activation,
        "fused_dropout_add": lambda x, y, **options: dropped(x, **options)[0] + y,
        "skip_layernorm": lambda x, y, **norm: layer_norm(x + y, **norm)[0],
        "fused_bias_residual_layernorm": fused.fused_layer_norm,
        "fused_rms_norm_quant": fused.fused_rms_norm,
    }
)
