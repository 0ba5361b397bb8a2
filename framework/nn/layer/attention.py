"""Multi-head attention."""

import copy
from typing import Any, NamedTuple

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.nn.param_attr import ParamAttr
from paddle.ops.nn.attention import attention
from paddle.tensor.conventions import public

from ..functional.sdpa import dropping
from .common import Linear
from .layers import Layer


def attrs_for(attr: Any, count: int) -> list[Any]:
    """An attr for each of some sublayers, from a list or from one, whose name is then numbered."""
    if isinstance(attr, list | tuple):
        if len(attr) != count:
            raise invalid_argument(f"got {len(attr)} parameter attrs, expected {count}")
        return [None if each is True else each for each in attr]
    if attr is None or isinstance(attr, bool):
        return [False if attr is False else None] * count
    attrs = [copy.copy(ParamAttr._to_attr(attr)) for _ in range(count)]
    for n, each in enumerate(attrs):
        each.name = each.name and f"{each.name}_{n}"
    return attrs


def _swapped(x: Tensor) -> Tensor:
    """Between [batch, length, heads, size] and [batch, heads, length, size]."""
    return ops.transpose(x, (0, 2, 1, 3))


class MultiHeadAttention(Layer):
    """Attention on [batch, length, features]. Caches hold [batch, heads, length, size]."""

    class Cache(NamedTuple):
        """The keys and values so far, which each call adds to."""

        k: Tensor
        v: Tensor

    class StaticCache(NamedTuple):
        """Keys and values that stand in for those of every call."""

        k: Tensor
        v: Tensor

    @public
    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        if embed_dim < 1 or num_heads < 1 or embed_dim % num_heads:
            raise AssertionError(
                f"MultiHeadAttention: got embed_dim {embed_dim}, expected a positive multiple of "
                f"{num_heads} heads"
            )
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = kdim or embed_dim, vdim or embed_dim
        self.dropout, self.need_weights = dropout, need_weights
        sizes = embed_dim, self.kdim, self.vdim, embed_dim
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = map(
            Linear, sizes, [embed_dim] * 4, attrs_for(weight_attr, 4), attrs_for(bias_attr, 4)
        )

    def _heads(self, x: Tensor) -> Tensor:
        return ops.reshape(x, (*x.dims[:-1], self.num_heads, self.head_dim))

    def compute_kv(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """The projected keys and values, as a cache holds them."""
        return _swapped(self._heads(self.k_proj(key))), _swapped(self._heads(self.v_proj(value)))

    def gen_cache(self, key: Tensor, value: Tensor | None = None, type: Any = Cache) -> Any:
        """A `StaticCache` of projections, a `Cache` of `key` and `value`, or an empty `Cache`."""
        if type is self.StaticCache:
            return self.StaticCache(*self.compute_kv(key, key if value is None else value))
        if value is not None:
            return self.Cache(key, value)
        shape = key.dims[0], self.num_heads, 0, self.head_dim
        return self.Cache(ops.full(0, shape, key.dtype), ops.full(0, shape, key.dtype))

    def _prepare_qkv(
        self, query: Tensor, key: Tensor, value: Tensor, cache: Any = None
    ) -> tuple[Any, ...]:
        """The three projections as a cache holds them, and then the new cache if there is one."""
        q = _swapped(self._heads(self.q_proj(query)))
        if cache is None:
            return q, *self.compute_kv(key, value)
        if not isinstance(cache, self.StaticCache):
            pairs = zip(cache, self.compute_kv(key, value), strict=True)
            cache = self.Cache(*(ops.concat(ops.convert(a, b.dtype), b, axis=2) for a, b in pairs))
        return q, *cache, cache

    @public
    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        attn_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        """The output, then the weights if `need_weights`, then the new cache if there is one.

        A float mask is added to the scores, and any other hides where it is 0.
        """
        key, value = query if key is None else key, query if value is None else value
        prepared = self._prepare_qkv(query, key, value, cache)
        q, k, v = map(_swapped, prepared[:3])
        seeding = dropping(self.dropout, self.training)
        result = attention(q, k, v, attn_mask, None, *seeding, None, 0, self.need_weights)
        out, *rest = result if self.need_weights else (result,)
        out = self.out_proj(ops.reshape(out, (*out.dims[:2], self.embed_dim)))
        rest += list(prepared[3:])
        return (out, *rest) if rest else out
