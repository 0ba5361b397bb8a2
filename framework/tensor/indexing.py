"""Reading and writing at the positions in a tensor. `manipulation` has these too, as in Paddle."""

from collections.abc import Sequence

from paddle import ops
from paddle.devices.dtypes import bool_
from paddle.devices.errors import invalid_argument
from paddle.engine.eager.tensor import Tensor
from paddle.engine.graph.operand import Operand, write_in_place
from paddle.engine.graph.subscripts import parse
from paddle.ops.shape import WHOLE
from paddle.ops.sizes import is_known

from .arguments import Number, one_axis, scalar, single, tensors
from .conventions import public
from .twins import in_place

__all__ = [
    "fill_",
    "gather",
    "gather_nd",
    "index_put",
    "index_put_",
    "masked_fill",
    "masked_fill_",
    "scatter",
    "scatter_",
    "take_along_axis",
    "zero_",
]


def _without_column_axis(index: Tensor) -> Tensor:
    """Paddle reads a column of indices as a vector."""
    return ops.reshape(index, index.dims[:1]) if index.dims[1:] == (1,) else index


def _like(x: Tensor, value: Tensor | Number) -> Tensor:
    return ops.convert(value, x.dtype) if isinstance(value, Operand) else ops.scalar_like(x, value)


@public
def gather(
    x: Tensor, index: Tensor, axis: int | Tensor | None = None, name: str | None = None
) -> Tensor:
    """The slices at the positions in `index` along an axis, by default the first."""
    return ops.take(x, _without_column_axis(index), 0 if axis is None else single(axis))


@public
def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    """The elements or slices at the coordinates that the last axis of `index` holds."""
    if not index.dims:
        raise invalid_argument("got a 0-D index, expected coordinates along its last axis")
    if index.dims[-1] == 0:
        return ops.expand(x, index.dims[:-1] + x.dims)
    return ops.gather(x, *(index[..., n] for n in range(index.dims[-1])))


@public
def take_along_axis(arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True) -> Tensor:
    """For each index, the element at that position along the axis.

    Along the other axes the two broadcast together, or else the result has the indices' shape.
    """
    axis = one_axis(axis, len(arr.dims))
    if not broadcast and len(indices.dims) == arr.ndim:
        pairs = [
            pair for n, pair in enumerate(zip(indices.dims, arr.dims, strict=True)) if n != axis
        ]
        if any(is_known(wanted, size) and wanted > size for wanted, size in pairs):
            raise invalid_argument(
                f"got indices of shape {indices.shape}, expected no more than {arr.shape} along "
                f"each axis but {axis}"
            )
        corner = (WHOLE if n == axis else (0, size, None) for n, size in enumerate(indices.dims))
        arr = ops.slice(arr, tuple(corner))
    return ops.take_along_axis(arr, indices, axis)


@public
def scatter(
    x: Tensor, index: Tensor, updates: Tensor, overwrite: bool = True, name: str | None = None
) -> Tensor:
    """A copy with the rows at `index` replaced by those of `updates`.

    Of several updates to one row the last counts, or without `overwrite` their sum.
    """
    index = _without_column_axis(index)
    if index.ndim == 1 and updates.dims and is_known(index.dims[0], updates.dims[0]):
        updates = updates[: index.dims[0]]  # Paddle leaves out spare rows
    if not overwrite:
        x = ops.scatter(x, _like(x, 0), index)
    return ops.scatter(x, _like(x, updates), index, accumulate=not overwrite)


@public
def index_put(
    x: Tensor,
    indices: Sequence[Tensor],
    value: Tensor | Number,
    accumulate: bool = False,
    name: str | None = None,
) -> Tensor:
    """A copy with `value` written or added at `x[indices]`, for index tensors and masks."""
    if not all(index.dims or index.dtype.kind != "b" for index in tensors(indices)):
        raise invalid_argument("got a 0-D mask, expected masks with at least one axis")
    positions = parse(x.dims, tuple(indices), x._tensor).indices.values()
    return ops.scatter(x, _like(x, value), *positions, accumulate=bool(accumulate))


@public
def masked_fill(x: Tensor, mask: Tensor, value: Tensor | Number, name: str | None = None) -> Tensor:
    """A copy with `value` where the mask is true."""
    is_weak = type(value) in (int, float) and x.dtype.is_inexact
    return ops.where(ops.convert(mask, bool_), value if is_weak else _like(x, value), x)


scatter_ = in_place(scatter)
index_put_ = in_place(index_put)
masked_fill_ = in_place(masked_fill)


@public
def fill_(x: Tensor, value: Tensor | Number) -> Tensor:
    """Set every element to one value."""
    return write_in_place(x, scalar(value))


@public
def zero_(x: Tensor) -> Tensor:
    """Set every element to zero."""
    return write_in_place(x, 0)
