"""Reading at the positions that a tensor holds."""

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.shape.movement import WHOLE
from paddle.ops.shape.scattering import require_inside

from .arguments import flat, one_axis, or_dim_first, single
from .conventions import public

__all__ = ["gather", "gather_nd", "shard_index", "take", "take_along_axis", "take_along_dim"]


def without_column_axis(index: Tensor) -> Tensor:
    """Paddle reads a column of indices as a vector."""
    return ops.reshape(index, index.dims[:1]) if index.dims[1:] == (1,) else index


def _gather_along(input: Tensor, dim: int, index: Tensor, out: Tensor | None = None) -> Tensor:
    return take_along_axis(input, index, dim, broadcast=False)


@or_dim_first(_gather_along)
@public
def gather(
    x: Tensor,
    index: Tensor,
    axis: int | Tensor | None = None,
    name: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The slices at the positions in `index` along an axis, by default the first.

    `gather(input, dim, index)` is PyTorch's form: `take_along_axis` without broadcasting.
    """
    return ops.take(x, without_column_axis(index), 0 if axis is None else single(axis))


@public
def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    """The elements or slices at the coordinates that the last axis of `index` holds."""
    if not index.dims:
        raise invalid_argument("got a 0-D index, expected coordinates along its last axis")
    if index.dims[-1] == 0:
        return ops.expand(x, index.dims[:-1] + x.dims)
    return ops.gather(x, *(index[..., n] for n in range(index.dims[-1])))


@public
def take_along_axis(
    arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True, *, out: Tensor | None = None
) -> Tensor:
    """For each index, the element at that position along the axis.

    Along the other axes the two broadcast together, or else the result has the indices' shape.
    """
    axis = one_axis(axis, len(arr.dims))
    if not (arr.dims or indices.dims):
        return ops.gather(flat(arr), indices)
    if not broadcast:
        require_inside(arr.dims, indices.dims, axis)
        corner = (WHOLE if n == axis else (0, size, None) for n, size in enumerate(indices.dims))
        shape = (*indices.dims[:axis], arr.dims[axis], *indices.dims[axis + 1 :])
        arr = arr if shape == arr.dims else ops.reshape(ops.slice(arr, tuple(corner)), shape)
    return ops.take_along_axis(arr, indices, axis)


take_along_dim = take_along_axis


@public
def take(x: Tensor, index: Tensor, mode: str = "raise", name: str | None = None) -> Tensor:
    """The elements at positions in the flattened `x`. Others "raise", "wrap" round or "clip"."""
    if mode not in ("raise", "wrap", "clip"):
        raise invalid_argument(f"got mode {mode!r}, expected 'raise', 'wrap' or 'clip'")
    size = x._spec.size
    if mode != "raise" and size != 0 and index.dtype.kind in "iu":
        index = ops.convert(index, dtypes.int64)
        index = index % size if mode == "wrap" else ops.clip(index, 0, size - 1)
    return ops.gather(flat(x), index)


@public
def shard_index(
    input: Tensor, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1
) -> Tensor:
    """Each index counted from the start of one of equal shards, or `ignore_value` outside it."""
    return ops.shard_index(input, index_num, nshards, shard_id, ignore_value)
