"""Scaled dot-product attention."""

from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.core.sizes import may_match
from paddle.ops.nn.attention import attention
from paddle.tensor.conventions import public


def dropping(p: float, training: bool) -> tuple[Any, Any]:
    """The `seed` and `p` of `ops.attention`."""
    if not 0 <= p <= 1:
        raise invalid_argument(f"got dropout {p}, expected a probability from 0 to 1")
    return (ops.next_key(), p) if training and p else (None, None)


@public
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    backend: str | None = None,
    scale: float | None = None,
    enable_gqa: bool = True,
    name: str | None = None,
) -> Tensor:
    """softmax(query key' * scale) value, on [batch, length, heads, size] or without the batch.

    A float mask is added to the scores, and a bool one hides where it is false. With `is_causal`,
    query i sees keys 0 to i. A query that sees nothing gives zeros.
    """
    if backend is not None:
        raise invalid_argument(f"got backend {backend!r}, expected None")
    if not enable_gqa and not may_match(query.dims[-2:-1], key.dims[-2:-1]):
        raise invalid_argument(
            f"got shapes {list(query.dims)} and {list(key.dims)}, expected as many heads in each "
            "unless enable_gqa"
        )
    rest = attn_mask, scale, *dropping(dropout_p, training), 0 if is_causal else None
    if query.ndim == 3:
        return attention(query[None], key[None], value[None], *rest)[0]
    return attention(query, key, value, *rest)
