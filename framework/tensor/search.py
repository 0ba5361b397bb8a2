"""Finding, choosing and ordering elements."""

from typing import Any, NamedTuple

from paddle import ops
from paddle.devices import DTypeLike, as_dtype, dtypes
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine.eager.tensor import Tensor
from paddle.ops import Op
from paddle.ops.sizes import broadcast_shapes

from .arguments import Number, single
from .conventions import public

__all__ = [
    "argmax",
    "argmin",
    "argsort",
    "index_select",
    "masked_select",
    "nonzero",
    "sort",
    "topk",
    "where",
]


def _position(op: Op, x: Tensor, axis: Any, keepdim: bool, dtype: DTypeLike) -> Tensor:
    dtype = as_dtype(dtype)
    if dtype not in (dtypes.int32, dtypes.int64):
        raise invalid_type(f"{op.name}: got dtype {dtype.label}, expected int32 or int64")
    if axis is not None:
        return ops.convert(op(x, single(axis), keepdim), dtype)
    position = op(ops.reshape(x, (-1,)), 0)
    return ops.convert(ops.expand(position, (1,) * x.ndim) if keepdim else position, dtype)


@public
def argmax(
    x: Tensor,
    axis: int | None = None,
    keepdim: bool = False,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Tensor:
    """The position of the first largest element along an axis, or among all elements."""
    return _position(ops.argmax, x, axis, keepdim, dtype)


@public
def argmin(
    x: Tensor,
    axis: int | None = None,
    keepdim: bool = False,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Tensor:
    """The position of the first smallest element along an axis, or among all elements."""
    return _position(ops.argmin, x, axis, keepdim, dtype)


@public
def sort(
    x: Tensor,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The elements in order along an axis, with NaN as the largest. It is always stable."""
    return ops.sort(x, axis, descending)


@public
def argsort(
    x: Tensor,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The positions that `sort` takes its elements from. Equal ones always keep their order."""
    return ops.argsort(x, axis, descending)


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


@public
def topk(
    x: Tensor,
    k: int | Tensor,
    axis: int | None = None,
    largest: bool = True,
    sorted: bool = True,
    name: str | None = None,
) -> TopK:
    """The `k` largest or smallest elements along an axis, always in order, and their positions."""
    return TopK(*ops.topk(x, single(k), -1 if axis is None else axis, largest))


@public
def nonzero(x: Tensor, as_tuple: bool = False) -> Any:
    """The coordinates of the nonzero elements: a row for each, or a vector for each axis."""
    points = ops.nonzero(x)
    return tuple(ops.copy(points[:, n]) for n in range(x.ndim)) if as_tuple else points


@public
def where(
    condition: Tensor,
    x: Tensor | Number | None = None,
    y: Tensor | Number | None = None,
    name: str | None = None,
) -> Any:
    """`x` where the condition holds and `y` elsewhere. Without those, where it holds."""
    if x is None and y is None:
        return nonzero(condition, as_tuple=True)
    if x is None or y is None:
        raise invalid_argument("where: got only one of x and y, expected both or neither")
    return ops.where(condition, x, y)


@public
def masked_select(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    """A vector of the elements where the mask is true. The two broadcast together."""
    shape = broadcast_shapes(x.dims, mask.dims)
    if mask.dtype is not dtypes.bool_:
        raise invalid_type(f"got a mask of dtype {mask.dtype.label}, expected bool")
    return ops.broadcast_to(x, shape)[ops.broadcast_to(mask, shape)]


@public
def index_select(x: Tensor, index: Tensor, axis: int = 0, name: str | None = None) -> Tensor:
    """The slices along an axis at the positions in a vector."""
    if len(index.dims) > 1 and index.dims[1:] != (1,):
        raise invalid_argument(f"got an index of shape {index.shape}, expected a vector")
    return ops.take(x, index if index.ndim == 1 else ops.reshape(index, (-1,)), axis)
