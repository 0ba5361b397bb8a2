"""Attention. Queries, keys and values are [batch, length, heads, size].

Several query heads in a row may share one key and value head.
"""

import math
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ...devices.symbolic import ceildiv
from ..core.promotion import promote_types
from ..core.samples import Input, Sample
from ..core.sizes import may_broadcast_to, may_equal, may_match
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..linalg.matmul import batched_matmul
from ..math.arithmetic import rsqrt
from ..math.conversion import cast, convert, copy
from ..math.logic import where
from ..math.reduction import peak, sum
from ..math.transcendental import exp, tanh
from ..random import generator
from ..shape.creation import iota
from ..shape.movement import broadcast_to, concat, reshape, transpose
from .dropout import dropout

_HEADS_FIRST = (0, 2, 1, 3)
#: Long sequences go in bands of queries, which hold fewer scores at once and skip the keys that
#: causality hides. These are a band's fewest rows without and with causality. They are part of the
#: definition, and no device's choice, because they decide which weights a seed drops.
_LEAST_ROWS, _MOST_BANDS = (512, 64), 8
#: Past so many scores, a compiled step too works each band's out again, which takes a fifth longer.
_MOST_KEPT = 1 << 25


def _weights_reference(x: Any) -> Any:
    powers = np.exp(x)
    return powers / np.maximum(powers.sum(-1, keepdims=True), 1e-300)


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    amp="black",
    gradient=lambda g, out, x: out * (g - sum(g * out, -1, True)),
    samples=[Sample((3, 19)), Sample((3, 0))],
    reference=_weights_reference,
)
def attention_weights(x: Operand) -> Operand:
    """`softmax` of the last axis, except that a row which is all minus infinity gives zeros."""
    top = peak(x, (x.ndim - 1,))
    powers = exp(x - (top if isinstance(top, int) else where(top == -np.inf, 0, top)))
    total = sum(powers, -1, True)
    return powers * where(total == 0, 0, 1 / total)


def _check(query: Spec, key: Spec, value: Spec, mask: Spec | None) -> None:
    q, k, v = query.shape, key.shape, value.shape
    if not (
        len(q) == len(k) == len(v) == 4
        and may_match(k[:3], v[:3])
        and may_match(q[::3], k[::3])
        and k[2] != 0
        and may_equal(q[2] % k[2], 0)
    ):
        raise invalid_argument(
            f"got a query {list(q)}, key {list(k)} and value {list(v)}, expected [B, L, H * G, D], "
            "[B, S, H, D] and [B, S, H, E]"
        )
    if mask and not may_broadcast_to(mask.shape, scores := (q[0], q[2], q[1], k[1])):
        raise invalid_argument(
            f"got a mask of shape {list(mask.shape)}, expected it to broadcast to {list(scores)}"
        )


def _grouped_product(x: Operand, y: Operand) -> Operand:
    """For each batch and head. The heads of `x` that share one of `y` are one tall matrix."""
    (batch, heads, rows, inner), shared = x.dims, y.dims[1]
    dtype = promote_types(x.dtype, y.dtype)
    tall = reshape(convert(x, dtype), (batch, shared, heads // shared * rows, inner))
    return reshape(batched_matmul(tall, convert(y, dtype)), (batch, heads, rows, y.dims[3]))


def _scores_reference(
    query: Any, key: Any, mask: Any = None, scale: Any = None, diagonal: Any = None, cap: float = 0
) -> Any:
    key = key.repeat(query.shape[2] // key.shape[2], 2)
    scores = np.einsum("blhd,bshd->bhls", query, key) * (scale or query.shape[3] ** -0.5)
    scores = cap * np.tanh(scores / cap) if cap else scores
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if diagonal is None:
        return scores
    return np.where(np.tri(query.shape[1], key.shape[1], diagonal, bool), scores, -np.inf)


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"mask": dtypes.BOOL + dtypes.REAL},
    widens=True,
    normalize=lambda query, key, mask, *_, **__: _check(query, key, key, mask),
    samples=[Sample((2, 3, 4, 2), (2, 5, 2, 2), Input((3, 5), dtype="float64"), 0.5, cap=2)],
    reference=_scores_reference,
)
def attention_scores(
    query: Operand,
    key: Operand,
    mask: Operand = None,
    scale: Operand = None,
    *,
    diagonal: Any = None,
    cap: float = 0,
) -> Operand:
    """Scaled products of shape [batch, heads, queries, keys], with minus infinity where hidden.

    A float mask is added, and any other hides where it is 0. Query i sees no key after
    i + `diagonal`. A `cap` squashes the products to within it.
    """
    scores = _grouped_product(transpose(query, _HEADS_FIRST), transpose(key, (0, 2, 3, 1)))
    scores = scores * (rsqrt(cast(query.dims[3], scores.dtype)) if scale is None else scale)
    if cap:
        scores = tanh(scores / cap) * cap
    if mask is not None and mask.dtype.is_inexact:
        scores = scores + convert(mask, scores.dtype)
    elif mask is not None:
        scores = where(convert(mask, dtypes.bool_), scores, -np.inf)
    if diagonal is not None:
        rows, columns = (cast(iota(s), dtypes.int32) for s in ((query.dims[1], 1), key.dims[1:2]))
        shift = min(max(diagonal, -(1 << 30)), 1 << 30) if type(diagonal) is int else diagonal
        scores = where(columns <= rows + shift, scores, -np.inf)
    return scores


def _attend(
    query: Operand,
    key: Operand,
    value: Operand,
    mask: Operand,
    scale: Operand,
    seed: Operand,
    p: Operand,
    *options: Any,
) -> tuple[Operand, Operand]:
    weights = attention_weights(attention_scores(query, key, mask, scale, *options))
    if seed is not None:
        weights = dropout(weights, seed, p)
    out = _grouped_product(weights, transpose(value, _HEADS_FIRST))
    return transpose(out, _HEADS_FIRST), weights


def _rule(query: Spec, key: Spec, value: Spec, *_: Any, with_weights: bool, **__: Any) -> Any:
    batch, length, heads, _size = query.shape
    weights = promote_types(query.dtype, key.dtype)
    dtype = promote_types(weights, value.dtype)
    if query.dtype.is_half:  # as `widens` rounds the results
        dtype, weights = (d if d is dtypes.float64 else query.dtype for d in (dtype, weights))
    out = Spec((batch, length, heads, value.shape[3]), dtype)
    return (out, Spec((batch, heads, length, key.shape[1]), weights)) if with_weights else out


def _reference(
    query: Any,
    key: Any,
    value: Any,
    mask: Any = None,
    scale: Any = None,
    seed: Any = None,
    p: float = 0,
    with_weights: bool = False,
    **options: Any,
) -> Any:
    weights = _weights_reference(_scores_reference(query, key, mask, scale, **options))
    if seed is not None:
        weights = weights * (generator.unit_reference(seed, weights.shape) >= p) / (1 - p)
    out = np.einsum("bhls,bshd->blhd", weights, value.repeat(query.shape[2] // key.shape[2], 2))
    return (out, weights) if with_weights else out


_SPECIAL = {"mask": dtypes.BOOL + dtypes.REAL, "seed": generator.KEY["key"]}


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=_SPECIAL,
    widens=True,
    recomputes=True,
    samples=[Sample((1, 3, 2, 4), (1, 5, 2, 4), (1, 5, 2, 4), None, 0.5, 7, 0.25, diagonal=2)],
    reference=_reference,
)
def attention_band(
    query: Operand,
    key: Operand,
    value: Operand,
    mask: Operand = None,
    scale: Operand = None,
    seed: Operand = None,
    p: Operand = None,
    *,
    diagonal: Any = None,
    cap: float = 0,
) -> Operand:
    """Part of a very long `attention`, whose weights are not kept for the gradient."""
    return copy(_attend(query, key, value, mask, scale, seed, p, diagonal, cap)[0])


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=_SPECIAL,
    widens=True,
    normalize=lambda query, key, value, mask, *_, **__: _check(query, key, value, mask),
    rule=_rule,
    stays_whole=True,
    amp="white",
    samples=[
        Sample(
            (2, 3, 4, 2), (2, 5, 2, 2), (2, 5, 2, 3), Input((2, 1, 3, 5), 0, 1, "bool"), diagonal=-1
        ),
        Sample((1, 3, 2, 4), (1, 5, 2, 4), (1, 5, 2, 4), None, 0.5, 7, 0.25, with_weights=True),
        Sample((2, 3, 1, 2), (2, 0, 1, 2), (2, 0, 1, 2)),
    ],
    reference=_reference,
)
def attention(
    query: Operand,
    key: Operand,
    value: Operand,
    mask: Operand = None,
    scale: Operand = None,
    seed: Operand = None,
    p: Operand = None,
    *,
    diagonal: Any = None,
    cap: float = 0,
    with_weights: bool = False,
    training: bool = True,
) -> Any:
    """The values, weighted by the softmax of `attention_scores`. With a seed, weights drop out.

    A query that sees no key gives zeros. The tape keeps no weights, and works them out again.
    """
    seed = seed if training else None
    length, count = query.dims[1], key.dims[1]
    rows = max(_LEAST_ROWS[diagonal is not None], ceildiv(length, _MOST_BANDS))
    if with_weights or length <= rows:
        out, weights = _attend(query, key, value, mask, scale, seed, p, diagonal, cap)
        return (copy(out), weights) if with_weights else copy(out)
    if mask is not None:
        mask = broadcast_to(mask, (*mask.dims[:-2], length, count))
    bands, keeps = [], math.prod(query.dims[:3]) * count <= _MOST_KEPT
    for start in range(0, length, rows):
        band, shifted = slice(start, start + rows), None if diagonal is None else diagonal + start
        seen = slice(count if shifted is None else max(shifted + rows, 0))
        tensors = query[:, band], key[:, seen], value[:, seen]
        part = None if mask is None else mask[..., band, seen]
        own_seed = None if seed is None else seed ^ start
        given = *tensors, part, scale, own_seed, p
        bands.append(
            _attend(*given, shifted, cap)[0]
            if keeps
            else attention_band(*given, diagonal=shifted, cap=cap)
        )
    return concat(*bands, axis=1)
