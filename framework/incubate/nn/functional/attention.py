"""Attention, and rotary embeddings of positions."""

from typing import Any

import paddle
from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.nn.functional import scaled_dot_product_attention
from paddle.tensor.conventions import public

__all__ = [
    "fused_dot_product_attention", "fused_rotary_position_embedding",
    "variable_length_memory_efficient_attention",
]  # fmt: skip


def _angles(positions: Tensor, size: int, base: float, adjacent: bool) -> Tensor:
    """Return the angle of each element of a head, at each position."""
    elements = ops.iota((size,))
    pairs = elements // 2 if adjacent else elements % (size // 2)
    return positions.astype("float64")[..., None] * base ** (pairs.astype("float64") * (-2 / size))


def _rows(table: Tensor, length: Any, positions: Tensor | None) -> Tensor:
    """Return a table's rows for the first or the given positions, as [batch, length, size]."""
    if table.ndim not in (2, 4):
        raise invalid_argument(
            f"got sin or cos of shape {table.shape}, expected [length, size] or "
            "[1, length, 1, size]"
        )
    table = table[None] if table.ndim == 2 else table.flatten(1, 2)
    return table[:, :length] if positions is None else table[0][positions]


def _rotated(x: Tensor, sin: Tensor, cos: Tensor, adjacent: bool) -> Tensor:
    wide = x.astype(x.dtype.widened)
    axis = -1 if adjacent else -2
    first, second = wide.unflatten(-1, [-1, 2] if adjacent else [2, -1]).unbind(axis)
    turned = paddle.stack([-second, first], axis).flatten(-2)
    return (wide * cos.astype(wide.dtype) + turned * sin.astype(wide.dtype)).astype(x.dtype)


@public
def fused_rotary_position_embedding(
    q: Tensor,
    k: Tensor | None = None,
    v: Tensor | None = None,
    sin: Tensor | None = None,
    cos: Tensor | None = None,
    position_ids: Tensor | None = None,
    use_neox_rotary_style: bool = True,
    time_major: bool = False,
    rotary_emb_base: float = 10000.0,
) -> tuple[Any, Any, Any]:
    """Turn pairs of elements of `q`, `k` and `v`, which are [batch, length, heads, size].

    As in Paddle, `use_neox_rotary_style` pairs neighbours; without it, the two halves of a head
    pair up. With no tables, pair i turns by `rotary_emb_base ** (-2 * i / size)` a position.
    """
    if q.ndim != 4 or q.dims[3] % 2:
        raise invalid_argument(f"got q of shape {q.shape}, expected four axes, the last one even")
    if (sin is None) != (cos is None):
        raise invalid_argument("got one of sin and cos, expected both or neither")
    length = q.dims[0 if time_major else 1]
    if sin is None or cos is None:
        positions = ops.iota((length,))[None] if position_ids is None else position_ids
        angles = _angles(positions, q.dims[3], rotary_emb_base, use_neox_rotary_style)
        tables = [angles.sin(), angles.cos()]
    else:
        tables = [_rows(table, length, position_ids) for table in (sin, cos)]
    sin, cos = ((x.transpose([1, 0, 2]) if time_major else x).unsqueeze(2) for x in tables)
    q, k, v = (x if x is None else _rotated(x, sin, cos, use_neox_rotary_style) for x in (q, k, v))  # type: ignore[assignment]
    return q, k, v


@public
def fused_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scaling_factor: float | None = None,
    training: bool = True,
    name: str | None = None,
) -> Tensor:
    """`scaled_dot_product_attention`, in which `is_causal` replaces the mask."""
    mask = None if is_causal else attn_mask
    return scaled_dot_product_attention(
        query, key, value, mask, dropout_p, is_causal, training, scale=scaling_factor
    )


@public
def variable_length_memory_efficient_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    seq_lens: Tensor,
    kv_seq_lens: Tensor,
    mask: Tensor | None = None,
    scale: float | None = None,
    causal: bool = False,
    pre_cache_length: int = 0,
) -> Tensor:
    """Attend on padded [batch, heads, length, size]. Queries past their length give zeros."""
    if pre_cache_length:
        raise invalid_argument(f"got pre_cache_length {pre_cache_length}, expected 0")
    queries, keys = query.dims[2], key.dims[2]
    is_seen = (ops.iota((queries,))[:, None] < seq_lens.reshape([-1, 1, 1, 1])) & (
        ops.iota((keys,)) < kv_seq_lens.reshape([-1, 1, 1, 1])
    )
    if mask is not None:
        is_seen = ops.where(is_seen, mask[..., :queries, :keys], -paddle.inf)
    q, k, v = (x.transpose([0, 2, 1, 3]) for x in (query, key, value))
    out = scaled_dot_product_attention(q, k, v, is_seen, is_causal=causal, scale=scale)
    return out.transpose([0, 2, 1, 3])
