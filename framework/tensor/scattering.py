"""Writing at the positions that an index or a mask picks."""

from collections.abc import Sequence

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, subscripts, write_in_place
from paddle.ops.core import sizes
from paddle.ops.core.sizes import can_compare
from paddle.ops.shape.scattering import require_inside

from .arguments import (
    Ints,
    Number,
    flat,
    ints,
    of_dtype,
    one_axis,
    or_dim_first,
    scalar,
    single,
    tensors,
)
from .conventions import public, public_with
from .indexing import without_column_axis
from .twins import in_place

__all__ = [
    "fill_",
    "index_add",
    "index_add_",
    "index_fill",
    "index_fill_",
    "index_put",
    "index_put_",
    "masked_fill",
    "masked_fill_",
    "masked_scatter",
    "masked_scatter_",
    "put_along_axis",
    "put_along_axis_",
    "scatter",
    "scatter_",
    "scatter_add",
    "scatter_add_",
    "scatter_nd",
    "scatter_nd_add",
    "scatter_reduce",
    "zero_",
]

_REDUCTIONS = {"sum": "add", "prod": "mul", "multiply": "mul"}


@public
def put_along_axis(
    arr: Tensor,
    indices: Tensor,
    values: Tensor | Number,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    """A copy with each value put at its index along the axis, where `take_along_axis` reads.

    `reduce` combines the values for one element: "assign" (the last counts), "add", "mul", "mean",
    "amax" or "amin". Without `broadcast`, only the corner that the indices cover takes part.
    """
    axis, values, dims = one_axis(axis, len(arr.dims)), of_dtype(arr, values), indices.dims
    if not (arr.dims or dims):
        return put_along_axis(flat(arr), flat(indices), values, axis, reduce, include_self)[0]
    if broadcast and len(dims) == arr.ndim:
        shape = (*arr.dims[:axis], dims[axis], *arr.dims[axis + 1 :])
        indices = indices if shape == dims else ops.broadcast_to(indices, shape)
    elif values.dims not in (dims, (), (1,)):
        require_inside(values.dims, dims, None)
        values = ops.reshape(ops.slice(values, tuple((0, size, None) for size in dims)), dims)
    reduce = _REDUCTIONS.get(reduce, reduce)
    return ops.put_along_axis(arr, indices, values, axis, reduce, bool(include_self))


def _scatter_along(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor | Number,
    reduce: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    return put_along_axis(input, index, src, dim, reduce or "assign", broadcast=False)


@or_dim_first(_scatter_along, value="src")
@public
def scatter(
    x: Tensor,
    index: Tensor,
    updates: Tensor,
    overwrite: bool = True,
    name: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """A copy with the rows at `index` replaced by those of `updates`.

    Of several updates to one row the last counts, or without `overwrite` their sum.
    `scatter(input, dim, index, src, reduce=None)` is PyTorch's form: `put_along_axis` without
    broadcasting.
    """
    index = without_column_axis(index)
    if index.ndim == 1 and updates.dims and can_compare(index.dims[0], updates.dims[0]):
        updates = updates[: index.dims[0]]  # Paddle leaves out spare rows
    if not overwrite:
        x = ops.scatter(x, of_dtype(x, 0), index)
    return ops.scatter(x, of_dtype(x, updates), index, accumulate=not overwrite)


@public
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """A copy with each element of `src` added at its index along an axis."""
    return put_along_axis(input, index, src, dim, "add", broadcast=False)


@public
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """`scatter_add` with a choice of "sum", "prod", "mean", "amax" or "amin"."""
    return put_along_axis(input, index, src, dim, reduce, include_self, broadcast=False)


@public
def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor, name: str | None = None) -> Tensor:
    """A copy with the updates added where `gather_nd` would read them."""
    if not index.dims:
        raise invalid_argument("got a 0-D index, expected coordinates along its last axis")
    *points, depth = index.dims
    if not sizes.may_match(updates.dims, shape := (*points, *x.dims[depth:])):
        raise invalid_argument(f"got updates of shape {list(updates.dims)}, expected {list(shape)}")
    if depth == 0:
        return x + of_dtype(x, ops.sum(updates, tuple(range(len(points)))) if points else updates)
    coordinates = (index[..., n] for n in range(depth))
    return ops.scatter(x, of_dtype(x, updates), *coordinates, accumulate=True)


@public
def scatter_nd(index: Tensor, updates: Tensor, shape: Ints, name: str | None = None) -> Tensor:
    """Zeros of a shape, with the updates added at the coordinates in `index`."""
    return scatter_nd_add(ops.broadcast_to(of_dtype(updates, 0), ints(shape)), index, updates)


def _index_add(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    alpha: Number = 1,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    return index_add(input, index, dim, source, alpha)


@or_dim_first(_index_add, value="source")
@public_with(source="value")
def index_add(
    x: Tensor,
    index: Tensor,
    axis: int,
    value: Tensor,
    alpha: Number = 1,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """A copy with `alpha` times each slice of `value` added at its index along an axis.

    The axis may come before the index, as in PyTorch.
    """
    is_plain = type(alpha) is int and alpha == 1
    return ops.index_add(x, index, value if is_plain else value * alpha, single(axis))


def _index_fill(input: Tensor, dim: int, index: Tensor, value: Tensor | Number) -> Tensor:
    return index_fill(input, index, dim, value)


@or_dim_first(_index_fill)
@public
def index_fill(
    x: Tensor, index: Tensor, axis: int, value: Tensor | Number, name: str | None = None
) -> Tensor:
    """A copy with one value in the slices at `index`. The axis may come first, as in PyTorch."""
    return ops.index_fill(x, index, scalar(value), single(axis))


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
    positions = subscripts.parse(x.dims, tuple(indices), x._tensor).indices.values()
    return ops.scatter(x, of_dtype(x, value), *positions, accumulate=bool(accumulate))


@public
def masked_fill(x: Tensor, mask: Tensor, value: Tensor | Number, name: str | None = None) -> Tensor:
    """A copy with `value` where the mask is true."""
    is_weak = type(value) in (int, float) and x.dtype.is_inexact
    return ops.where(ops.convert(mask, dtypes.bool_), value if is_weak else of_dtype(x, value), x)


@public_with(source="value")
def masked_scatter(x: Tensor, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
    """A copy with the elements of `value`, one after another, where the mask is true."""
    return ops.masked_scatter(x, mask, value)


@public
def fill_(x: Tensor, value: Tensor | Number) -> Tensor:
    """Set every element to one value."""
    return write_in_place(x, scalar(value))


@public
def zero_(x: Tensor) -> Tensor:
    """Set every element to zero."""
    return write_in_place(x, 0)


index_add_ = in_place(index_add)
index_fill_ = in_place(index_fill)
index_put_ = in_place(index_put)
masked_fill_ = in_place(masked_fill)
masked_scatter_ = in_place(masked_scatter)
put_along_axis_ = in_place(put_along_axis)
scatter_ = in_place(scatter)
scatter_add_ = in_place(scatter_add)
