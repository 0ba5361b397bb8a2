"""A transformer's encoder layer and its parts, with the parameter names of Paddle's checkpoints."""

from typing import Any

from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.nn import Layer
from paddle.nn.initializer import Constant

from .. import functional as F
from ..functional.fused_transformer import require_one_rank

__all__ = [
    "FusedBiasDropoutResidualLayerNorm", "FusedFeedForward", "FusedMultiHeadAttention",
    "FusedTransformerEncoderLayer",
]  # fmt: skip


def _norm(layer: Layer, width: int, scale: Any, bias: Any, is_used: bool = True) -> tuple[Any, Any]:
    """Make the scale and the bias of a norm from their attributes."""
    if not is_used:
        return None, None
    return (
        layer.create_parameter([width], scale, default_initializer=Constant(1.0)),
        layer.create_parameter([width], bias, is_bias=True),
    )


class FusedBiasDropoutResidualLayerNorm(Layer):
    """Computes layer_norm(dropout(x + bias) + residual)."""

    def __init__(
        self,
        embed_dim: int,
        dropout_rate: float = 0.5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        epsilon: float = 1e-5,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.linear_bias = self.create_parameter([embed_dim], bias_attr, is_bias=True)
        self.ln_scale, self.ln_bias = _norm(self, embed_dim, weight_attr, bias_attr)
        self.embed_dim, self.dropout_rate, self._epsilon = embed_dim, dropout_rate, epsilon

    def forward(self, x: Tensor, residual: Tensor) -> Tensor:
        weights = self.linear_bias, self.ln_scale, self.ln_bias
        return F.fused_bias_dropout_residual_layer_norm(
            x, residual, *weights, self.dropout_rate, self._epsilon, self.training
        )


class FusedMultiHeadAttention(Layer):
    """Self-attention with its residual connection and its norm."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout_rate: float = 0.5,
        attn_dropout_rate: float = 0.5,
        kdim: int | None = None,
        vdim: int | None = None,
        normalize_before: bool = False,
        need_weights: bool = False,
        qkv_weight_attr: Any = None,
        qkv_bias_attr: Any = None,
        linear_weight_attr: Any = None,
        linear_bias_attr: Any = None,
        pre_ln_scale_attr: Any = None,
        pre_ln_bias_attr: Any = None,
        ln_scale_attr: Any = None,
        ln_bias_attr: Any = None,
        epsilon: float = 1e-5,
        nranks: int = 1,
        ring_id: int = -1,
        transpose_qkv_wb: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        require_one_rank(ring_id, nranks)
        if num_heads <= 0 or embed_dim % num_heads:
            raise invalid_argument(
                f"FusedMultiHeadAttention: got {num_heads} heads, expected a divisor of {embed_dim}"
            )
        if need_weights or {kdim, vdim} - {None, embed_dim}:
            raise invalid_argument(
                "FusedMultiHeadAttention: got need_weights, kdim or vdim, expected none of them; "
                "nn.MultiHeadAttention has them"
            )
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.dropout_rate, self.attn_dropout_rate = dropout_rate, attn_dropout_rate
        self.normalize_before, self._epsilon = normalize_before, epsilon
        self.transpose_qkv_wb = transpose_qkv_wb
        outputs = [3 * embed_dim] if transpose_qkv_wb else [3, num_heads, self.head_dim]
        shape = [embed_dim, *outputs] if transpose_qkv_wb else [*outputs, embed_dim]
        self.qkv_weight = self.create_parameter(shape, qkv_weight_attr)
        self.qkv_bias = self.create_parameter(outputs, qkv_bias_attr, is_bias=True)
        self.linear_weight = self.create_parameter([embed_dim, embed_dim], linear_weight_attr)
        self.linear_bias = self.create_parameter([embed_dim], linear_bias_attr, is_bias=True)
        self.pre_ln_scale, self.pre_ln_bias = _norm(
            self, embed_dim, pre_ln_scale_attr, pre_ln_bias_attr, normalize_before
        )
        self.ln_scale, self.ln_bias = _norm(
            self, embed_dim, ln_scale_attr, ln_bias_attr, not normalize_before
        )

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        attn_mask: Tensor | None = None,
        cache: Tensor | None = None,
    ) -> Any:
        """Attend from `query` to itself: as in Paddle, `key` and `value` are not read."""
        return F.fused_multi_head_attention(
            query, self.qkv_weight, self.linear_weight, self.normalize_before, self.pre_ln_scale,
            self.pre_ln_bias, self.ln_scale, self.ln_bias, self._epsilon, self.qkv_bias,
            self.linear_bias, cache, attn_mask, self.dropout_rate, self.attn_dropout_rate,
            self._epsilon, self.training, num_heads=self.num_heads,
            transpose_qkv_wb=self.transpose_qkv_wb,
        )  # fmt: skip


class FusedFeedForward(Layer):
    """Two linear layers with their residual connection and their norm."""

    def __init__(
        self,
        d_model: int,
        dim_feedforward: int,
        dropout_rate: float = 0.1,
        epsilon: float = 1e-5,
        activation: str = "relu",
        act_dropout_rate: float | None = None,
        normalize_before: bool = False,
        linear1_weight_attr: Any = None,
        linear1_bias_attr: Any = None,
        linear2_weight_attr: Any = None,
        linear2_bias_attr: Any = None,
        ln1_scale_attr: Any = None,
        ln1_bias_attr: Any = None,
        ln2_scale_attr: Any = None,
        ln2_bias_attr: Any = None,
        nranks: int = 1,
        ring_id: int = -1,
        name: str | None = None,
    ) -> None:
        super().__init__()
        require_one_rank(ring_id, nranks)
        self._dropout_rate, self._act_method, self._epsilon = dropout_rate, activation, epsilon
        self._act_dropout_rate = dropout_rate if act_dropout_rate is None else act_dropout_rate
        self._normalize_before, create = normalize_before, self.create_parameter
        self._linear1_weight = create([d_model, dim_feedforward], linear1_weight_attr)
        self._linear1_bias = create([dim_feedforward], linear1_bias_attr, is_bias=True)
        self._linear2_weight = create([dim_feedforward, d_model], linear2_weight_attr)
        self._linear2_bias = create([d_model], linear2_bias_attr, is_bias=True)
        self._ln1_scale, self._ln1_bias = _norm(
            self, d_model, ln1_scale_attr, ln1_bias_attr, normalize_before
        )
        self._ln2_scale, self._ln2_bias = _norm(
            self, d_model, ln2_scale_attr, ln2_bias_attr, not normalize_before
        )

    def forward(self, src: Tensor, cache: Any = None) -> Tensor:
        return F.fused_feedforward(
            src, self._linear1_weight, self._linear2_weight, self._linear1_bias, self._linear2_bias,
            self._ln1_scale, self._ln1_bias, self._ln2_scale, self._ln2_bias,
            self._act_dropout_rate, self._dropout_rate, self._act_method, self._epsilon,
            self._epsilon, self._normalize_before, self.training,
        )  # fmt: skip


def _pair(attr: Any) -> list[Any]:
    return list(attr) if isinstance(attr, list | tuple) else [attr, attr]


class FusedTransformerEncoderLayer(Layer):
    """Self-attention and then a feed-forward block. Each attribute may be a pair, for the two."""

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout_rate: float = 0.1,
        activation: str = "relu",
        attn_dropout_rate: float | None = None,
        act_dropout_rate: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        self._config = {k: v for k, v in locals().items() if k not in ("self", "__class__")}
        super().__init__()
        (weight1, weight2), (bias1, bias2) = _pair(weight_attr), _pair(bias_attr)
        rate = dropout_rate if attn_dropout_rate is None else attn_dropout_rate
        self.normalize_before = normalize_before
        self.fused_attn = FusedMultiHeadAttention(
            d_model, nhead, dropout_rate, rate, normalize_before=normalize_before,
            qkv_weight_attr=weight1, qkv_bias_attr=bias1, linear_weight_attr=weight1,
            linear_bias_attr=bias1, pre_ln_scale_attr=weight1, pre_ln_bias_attr=bias1,
            ln_scale_attr=weight1, ln_bias_attr=bias1,
        )  # fmt: skip
        self.ffn = FusedFeedForward(
            d_model, dim_feedforward, dropout_rate, 1e-5, activation, act_dropout_rate,
            normalize_before, weight2, bias2, weight2, bias2,
        )  # fmt: skip

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Any = None) -> Any:
        """Return the output, and with a cache of keys and values also the longer cache."""
        out = self.fused_attn(src, attn_mask=src_mask, cache=cache)
        return self.ffn(out) if cache is None else (self.ffn(out[0]), out[1])
