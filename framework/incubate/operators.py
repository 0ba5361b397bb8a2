"""Reductions over segments and edges, and masked softmaxes."""

from typing import Any

import paddle
from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Tensor
from paddle.nn.functional import softmax
from paddle.ops.core.sizes import may_match
from paddle.tensor.conventions import public

_REDUCTIONS = {"sum": "sum", "mean": "mean", "max": "amax", "min": "amin"}


def _pooled(rows: Tensor, ids: Tensor, pool_type: str, count: Any = None) -> Tensor:
    """Reduce the rows that have the same id. An id that no row has gets zeros."""
    if pool_type not in _REDUCTIONS:
        raise invalid_argument(f"got {pool_type!r}, expected one of {list(_REDUCTIONS)}")
    if not rows.ndim or not may_match(ids.dims, rows.dims[:1]):
        raise invalid_argument(f"got shapes {rows.shape} and {ids.shape}, expected an id a row")
    ids = ops.validated(ids, ids >= 0, ids, f"segment_{pool_type}", "got id {}, expected 0 or more")
    if count is None:
        count = paddle.concat([ids + 1, ids.new_zeros([1])]).max()
    index = ids.reshape(ids.dims + (1,) * (rows.ndim - 1)).expand_as(rows)
    zeros = rows.new_zeros([count, *rows.dims[1:]])
    return zeros.scatter_reduce(0, index, rows, _REDUCTIONS[pool_type], include_self=False)


@public
def segment_sum(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
    """Row i is the sum of the rows whose id is i, or zeros if there are none."""
    return _pooled(data, segment_ids, "sum")


@public
def segment_mean(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
    """Row i is the mean of the rows whose id is i, or zeros if there are none."""
    return _pooled(data, segment_ids, "mean")


@public
def segment_max(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
    """Row i is the maximum of the rows whose id is i, or zeros if there are none."""
    return _pooled(data, segment_ids, "max")


@public
def segment_min(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
    """Row i is the minimum of the rows whose id is i, or zeros if there are none."""
    return _pooled(data, segment_ids, "min")


@public
def graph_send_recv(
    x: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    pool_type: str = "sum",
    out_size: int | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Send each edge's source row to its destination, and reduce what arrives there.

    The result has `out_size` rows, or as many as `x` if that is not positive.
    """
    count: Any = x.dims[0]
    if isinstance(out_size, Operand):
        count = ops.where(out_size > 0, out_size, paddle.shape(x)[0]).reshape([])
    elif out_size is not None and out_size > 0:
        count = out_size
    return _pooled(x.gather(src_index.flatten()), dst_index.flatten(), pool_type, count)


@public
def softmax_mask_fuse(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    """The softmax of `x + mask` along the last axis."""
    return softmax(x + mask.astype(x.dtype))


@public
def softmax_mask_fuse_upper_triangle(x: Tensor) -> Tensor:
    """The softmax along the last axis, in which row i of each matrix sees columns 0 to i."""
    is_seen = ops.iota(x.dims[-1:]) <= ops.iota(x.dims[-2:-1])[:, None]
    return softmax(ops.where(is_seen, x, -paddle.inf))


@public
def identity_loss(x: Tensor, reduction: str | int = "none") -> Tensor:
    """The "sum" (or 0) of a loss, its "mean" (or 1), or with "none" (or 2) a copy."""
    match str(reduction).lower():
        case "sum" | "0":
            return x.sum()
        case "mean" | "1":
            return x.mean()
        case "none" | "2":
            return x.clone()
    raise invalid_argument(f'got reduction {reduction!r}, expected "sum", "mean" or "none"')
