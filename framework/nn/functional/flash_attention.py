"""FlashAttention's interfaces, computed with the ordinary attention op.

Tensors are [batch, length, heads, size]. Here `causal` lines the last query up with the last key.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.nn.attention import attention
from paddle.tensor.conventions import public

from .moe import moe_permute, moe_unpermute
from .ragged import Ragged, in_window, varlen_mask
from .sdpa import dropping, scaled_dot_product_attention
from .sparse_attention import sparse_attention
from .windows import per_axis

__all__ = [
    "flash_attention_v3_varlen",
    "flash_attn_qkvpacked",
    "flash_attn_varlen_qkvpacked",
    "flashmask_attention",
    "moe_permute",
    "moe_unpermute",
    "scaled_dot_product_attention",
    "sdp_kernel",
    "sparse_attention",
]

_OFFSET_STEP = (1 << 32) + 15  # keeps small seeds with small offsets apart
_BLOCK = 128


@contextlib.contextmanager
def sdp_kernel(
    enable_math: bool = False, enable_flash: bool = True, enable_mem_efficient: bool = True
) -> Iterator[None]:
    """A choice among kernels that give one result. There is only one here."""
    yield


def _select_sdp(head_dim: int) -> str:
    """Paddle's word for attention that takes any mask and repeats exactly, as ours does."""
    return "math"


def _dropping(
    p: float, training: bool, seed_offset: Tensor | None, rng_name: str
) -> tuple[Any, Any]:
    """A seed and an offset, if given, decide what drops out."""
    if not (training and p) or (seed_offset is None and not rng_name):
        return dropping(p, training)
    if seed_offset is None or not 0 < p <= 1:
        raise invalid_argument(
            f"got dropout {p} with rng_name {rng_name!r}, expected a probability and no name"
        )
    seed, offset = ops.cast(seed_offset, dtypes.int64)
    return seed + offset * _OFFSET_STEP, p


def _attend(*operands: Any, with_weights: bool, **attrs: Any) -> tuple[Tensor, Tensor | None]:
    result = attention(*operands, with_weights=with_weights, **attrs)
    return result if with_weights else (result, None)


def _diagonal(query: Tensor, key: Tensor, causal: bool) -> Any:
    return key.dims[1] - query.dims[1] if causal else None


@public
def flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Attention, and its weights if `return_softmax`."""
    rest = None, softmax_scale, *_dropping(dropout, training, fixed_seed_offset, rng_name)
    diagonal = _diagonal(query, key, causal)
    return _attend(query, key, value, *rest, diagonal=diagonal, with_weights=return_softmax)


def _unpacked(qkv: Tensor, ndim: int) -> tuple[Tensor, Tensor, Tensor]:
    if qkv.ndim != ndim or qkv.dims[-3] in (0, 1, 2):
        raise invalid_argument(
            f"got shape {list(qkv.dims)}, expected {ndim} axes: [..., groups + 2, heads, size]"
        )
    *outer, groups, heads, size = qkv.dims
    query = ops.reshape(qkv[..., :-2, :, :], (*outer, (groups - 2) * heads, size))
    return query, qkv[..., -2, :, :], qkv[..., -1, :, :]


@public
def flash_attn_qkvpacked(
    qkv: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """`flash_attention` of [batch, length, groups + 2, heads, size]: queries, key and value."""
    seeding: Any = {
        "fixed_seed_offset": fixed_seed_offset,
        "rng_name": rng_name,
        "training": training,
    }
    return flash_attention(*_unpacked(qkv, 5), dropout, causal, return_softmax, **seeding)


def _varlen(
    tensors: tuple[Tensor, ...],
    queries: Ragged,
    keys: Ragged,
    causal: bool,
    with_weights: bool,
    *rest: Any,
) -> tuple[Tensor, Tensor | None]:
    query, key, value = tensors
    mask = varlen_mask(queries, keys, -1, 0 if causal else -1)
    batch = queries.padded(query), keys.padded(key), keys.padded(value)
    out, weights = _attend(*batch, mask, *rest, with_weights=with_weights)
    return queries.packed(out, query.dims[0]), weights


@public
def flash_attn_unpadded(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Attention within each sequence of [tokens, heads, size]. `cu_seqlens` are their edges."""
    sequences = Ragged(cu_seqlens_q, max_seqlen_q), Ragged(cu_seqlens_k, max_seqlen_k)
    seeding = _dropping(dropout, training, fixed_seed_offset, rng_name)
    return _varlen((query, key, value), *sequences, causal, return_softmax, scale, *seeding)


@public
def flash_attn_varlen_qkvpacked(
    qkv: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    varlen_padded: bool = True,
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """`flash_attn_unpadded` of one tensor. If `varlen_padded`, each sequence fills `max_seqlen`."""
    queries = Ragged(cu_seqlens_q, max_seqlen_q, is_padded=varlen_padded)
    keys = Ragged(cu_seqlens_k, max_seqlen_k, is_padded=varlen_padded)
    seeding = _dropping(dropout, training, fixed_seed_offset, rng_name)
    return _varlen(_unpacked(qkv, 4), queries, keys, causal, return_softmax, scale, *seeding)


def _log_totals(*operands: Any, **attrs: Any) -> Tensor:
    """The log of each softmax's denominator, in at least float32."""
    query, key, *rest = operands
    wide = (ops.convert(x, x.dtype.widened) for x in (query, key))
    return ops.logsumexp(ops.attention_scores(*wide, *rest, **attrs), -1)


def _descaled(x: Tensor, factors: Tensor | None) -> Tensor:
    """Times a factor for each sequence and key head."""
    if factors is None:
        return x
    return ops.convert(x * _for_each_head(factors, x.dims[2])[:, None, :, None], x.dtype)


def _for_each_head(x: Tensor, heads: Any) -> Tensor:
    """Repeat axis 1, which counts key heads."""
    return ops.take(x, ops.iota((heads,)) // (heads // x.dims[1]), 1)


@public
def flash_attention_v3_varlen(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    seqused_q: Tensor | None = None,
    seqused_k: Tensor | None = None,
    softmax_scale: float | None = None,
    causal: bool = False,
    qv: Tensor | None = None,
    q_descale: Tensor | None = None,
    k_descale: Tensor | None = None,
    v_descale: Tensor | None = None,
    window_size: tuple[int, int] = (-1, -1),
    softcap: float = 0.0,
    num_splits: int = 1,
    pack_gqa: bool | None = None,
    sm_margin: int = 0,
) -> tuple[Tensor, Tensor]:
    """`flash_attn_unpadded` with a window and a cap, and its log-sum-exp as [heads, tokens].

    `qv` is a second query, which is matched with the values. The last three arguments are hints.
    """
    queries = Ragged(cu_seqlens_q, max_seqlen_q, seqused_q)
    keys = Ragged(cu_seqlens_k, max_seqlen_k, seqused_k)
    q = _descaled(queries.padded(query), q_descale)
    k, v = _descaled(keys.padded(key), k_descale), _descaled(keys.padded(value), v_descale)
    if qv is not None:
        q, k = ops.concat(q, queries.padded(qv), axis=3), ops.concat(k, v, axis=3)
    mask = varlen_mask(queries, keys, window_size[0], 0 if causal else window_size[1])
    out = attention(q, k, v, mask, softmax_scale, cap=softcap)
    totals = ops.transpose(_log_totals(q, k, mask, softmax_scale, cap=softcap), (0, 2, 1))
    count = query.dims[0]
    return queries.packed(out, count), queries.packed(totals[..., None], count)[..., 0].T


flash_attn_varlen_func = flash_attention_v3_varlen


def _column_mask(bounds: Tensor, query: Tensor, causal: bool) -> Tensor:
    counts = (1, 2) if causal else (2, 4)
    if bounds.ndim != 4 or bounds.dims[3] not in counts:
        raise invalid_argument(
            f"got startend_row_indices of shape {list(bounds.dims)}, expected [batch, heads, keys, "
            f"{counts[0]} or {counts[1]}]"
        )
    bounds = bounds if bounds.dims[1] == 1 else _for_each_head(bounds, query.dims[2])
    rows = ops.iota((query.dims[1], 1))
    reached = [rows >= bounds[:, :, None, :, n] for n in range(bounds.dims[3])]
    if len(reached) == counts[0]:
        return ~reached[0] if causal else ~reached[0] & reached[1]
    seen = ~reached[0] | reached[1]
    return seen if causal else seen & (~reached[2] | reached[3])


@public
def flashmask_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    startend_row_indices: Tensor | None = None,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    window_size: int | tuple[int, int] | None = None,
    return_softmax_lse: bool = False,
    return_seed_offset: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
    block_mask: Tensor | None = None,
) -> Any:
    """Attention in which each key is hidden from one or two ranges of queries, or has a window.

    A key's indices are (start) or (start, end) if `causal`, and else (start, upper end) or
    (start, end, upper start, upper end). `block_mask` has a 0 for each hidden square of 128.
    """
    mask = None
    if startend_row_indices is not None:
        if window_size is not None:
            raise invalid_argument("got window_size and startend_row_indices, expected one of them")
        mask = _column_mask(startend_row_indices, query, causal)
    elif window_size is not None:
        ahead = ops.iota(key.dims[1:2]) - ops.iota((query.dims[1], 1)) - _diagonal(query, key, True)
        mask = in_window(ahead, *per_axis(window_size, 2, "window_size"))
    if block_mask is not None:
        rows, columns = (ops.iota(shape) // _BLOCK for shape in ((query.dims[1], 1), key.dims[1:2]))
        blocks = ops.gather(_for_each_head(block_mask, query.dims[2]), rows, columns, axis=2) != 0
        mask = blocks if mask is None else mask & blocks
    if return_seed_offset and fixed_seed_offset is None:
        fixed_seed_offset = ops.randint(ops.next_key(), 0, 1 << 30, (2,), dtypes.int64)
    seeding = _dropping(dropout, training, fixed_seed_offset, rng_name)
    diagonal = _diagonal(query, key, causal)
    results = [attention(query, key, value, mask, softmax_scale, *seeding, diagonal)]
    if return_softmax_lse:
        results.append(_log_totals(query, key, mask, softmax_scale, diagonal=diagonal))
    results += [fixed_seed_offset] * return_seed_offset
    return results if results[1:] else results[0]
