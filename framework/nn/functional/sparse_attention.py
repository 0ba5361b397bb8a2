"""Attention within a pattern that is given in compressed sparse rows."""

from paddle import ops
from paddle.devices import dtypes
from paddle.engine import Tensor
from paddle.ops.nn.attention import attention
from paddle.tensor.conventions import public
from paddle.tensor.search import searchsorted


@public
def sparse_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    sparse_csr_offset: Tensor,
    sparse_csr_columns: Tensor,
    key_padding_mask: Tensor | None = None,
    attn_mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Attention on [batch, heads, length, size]. The two masks hide where they are 0."""
    batch, heads, length, _ = query.dims
    columns = ops.checked(sparse_csr_columns, key.dims[2], "column")
    entries = ops.broadcast_to(ops.iota(columns.dims[2:]), columns.dims)
    ends = ops.cast(sparse_csr_offset[..., 1:], dtypes.int64)
    rows = searchsorted(ends, entries, right=True)  # unused entries fall in a spare last row
    hidden = ops.full(False, (batch, heads, length + 1, key.dims[2]), dtypes.bool_)
    planes = ops.iota((batch, 1, 1)), ops.iota((heads, 1))
    mask = ops.scatter(hidden, ops.cast(True, dtypes.bool_), *planes, rows, columns)[:, :, :-1]
    if key_padding_mask is not None:
        mask = mask & (key_padding_mask != 0)[:, None, None, :]
    if attn_mask is not None:
        mask = mask & (attn_mask != 0)
    swapped = (ops.transpose(x, (0, 2, 1, 3)) for x in (query, key, value))
    return ops.transpose(attention(*swapped, mask), (0, 2, 1, 3))
