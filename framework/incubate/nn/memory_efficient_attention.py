"""Attention with the parameters of xFormers."""

from paddle.engine import Tensor
from paddle.nn.functional import scaled_dot_product_attention
from paddle.tensor.conventions import public


@public
def memory_efficient_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_bias: Tensor | None = None,
    p: float = 0.0,
    scale: float | None = None,
    training: bool = True,
) -> Tensor:
    """Attend on [batch, length, heads, size]. `attn_bias` is added to the scores."""
    return scaled_dot_product_attention(
        query, key, value, attn_bias, p, training=training, scale=scale
    )
