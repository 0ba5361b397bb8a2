"""Finding, choosing and ordering elements."""

import math
from typing import Any, NamedTuple

from paddle import ops
from paddle.devices import DTypeLike, dtypes
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand, Tensor
from paddle.ops import Op
from paddle.ops.core.sizes import broadcast_shapes, may_equal, may_match
from paddle.ops.random.generator import Generator

from .arguments import Number, single
from .conventions import public, public_with
from .reduction import as_positions
from .twins import in_place

__all__ = [
    "argwhere",
    "bucketize",
    "index_sample",
    "kthvalue",
    "mode",
    "msort",
    "searchsorted",
    "top_p_sampling",
    "where_",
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
    if axis is not None:
        return as_positions(op(x, single(axis), keepdim), dtype)
    position = op(ops.reshape(x, (-1,)), 0)
    return as_positions(ops.expand(position, (1,) * x.ndim) if keepdim else position, dtype)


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


@public
def msort(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The elements in order along the first axis."""
    return ops.sort(input, 0)


@public
def kthvalue(
    x: Tensor, k: int, axis: int | None = None, keepdim: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The `k`-th smallest element along an axis, counting from 1, and its position."""
    return ops.kthvalue(x, single(k), -1 if axis is None else single(axis), keepdim)


@public
def mode(
    x: Tensor, axis: int = -1, keepdim: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The smallest of the most frequent elements along an axis, and its last position."""
    return ops.mode(x, single(axis), keepdim)


@public
def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor | Number,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    side: str | None = None,
    sorter: Tensor | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Where each value belongs in a sorted vector or row: before its equals, or to their `right`.

    `sorter` has the positions that put an unsorted sequence in order.
    """
    if side not in (None, "left", "right") or (right and side == "left"):
        raise invalid_argument(
            f"got side {side!r} and right={right}, expected 'left' or 'right', and no conflict"
        )
    if sorter is not None:
        if not may_match(sorter.dims, sorted_sequence.dims):
            raise invalid_argument(
                f"got a sorter of shape {sorter.shape}, expected {sorted_sequence.shape}"
            )
        sorted_sequence = ops.take_along_axis(sorted_sequence, sorter, -1)
    found = ops.searchsorted(sorted_sequence, values, bool(right) or side == "right")
    return ops.cast(found, dtypes.int32) if out_int32 else found


@public_with(boundaries="sorted_sequence")
def bucketize(
    x: Tensor,
    sorted_sequence: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`searchsorted` of each element of `x` in a vector of boundaries."""
    if sorted_sequence.ndim != 1:
        raise invalid_argument(
            f"got boundaries of shape {sorted_sequence.shape}, expected a vector"
        )
    return searchsorted(sorted_sequence, x, out_int32, right)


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
    *,
    out: Tensor | None = None,
) -> TopK:
    """The `k` largest or smallest elements along an axis, always in order, and their positions."""
    return TopK(*ops.topk(x, single(k), -1 if axis is None else axis, largest))


def _column(values: Any, x: Tensor, name: str) -> Tensor:
    if values.ndim > 2 or not ((size := math.prod(values.dims)) == 1 or may_equal(size, x.dims[0])):
        raise invalid_argument(f"got {name} of shape {values.shape}, expected a value for each row")
    return ops.reshape(values, (size, 1))


@public
def top_p_sampling(
    x: Tensor,
    ps: Tensor,
    threshold: Tensor | None = None,
    topp_seed: Tensor | None = None,
    seed: int = -1,
    k: int = 0,
    mode: str = "truncated",
    return_top: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """A probability and its position for each row, drawn from the likeliest that add up to `ps`.

    Those below `threshold` are left out. In the mode "truncated", the last one counts only as far
    as `ps`. `topp_seed` has a seed for each row. `return_top` adds the results of `topk`.
    """
    if x.ndim != 2:
        raise invalid_argument(f"got shape {x.shape}, expected rows of probabilities")
    if mode not in ("truncated", "non-truncated"):
        raise invalid_argument(f"got mode {mode!r}, expected 'truncated' or 'non-truncated'")
    if topp_seed is None:
        key = ops.next_key() if seed < 0 else Generator(seed).next_key()
        draws = ops.uniform(key, 0.0, 1.0, (x.dims[0], 1), dtypes.float64)
    else:
        keys = ops.convert(_column(topp_seed, x, "topp_seed"), dtypes.int64)
        draws = ops.cast(ops.random_bits(keys, 0, 53), dtypes.float64) * 2.0**-53
    least = 0.0 if threshold is None else _column(threshold, x, "threshold")
    chosen = ops.top_p_sampling(draws, x, _column(ps, x, "ps"), least, mode == "truncated")
    return (*chosen, *ops.topk(x, k)) if return_top else chosen


@public
def argwhere(input: Tensor) -> Tensor:
    """The coordinates of the nonzero elements, with a row for each."""
    return ops.nonzero(input)


@public
def nonzero(
    x: Tensor,
    as_tuple: bool = False,
    *,
    out: Tensor | None = None,
) -> Any:
    """The coordinates of the nonzero elements: a row for each, or a vector for each axis."""
    points = ops.nonzero(x)
    return tuple(ops.copy(points[:, n]) for n in range(x.ndim)) if as_tuple else points


@public
def where(
    condition: Tensor,
    x: Tensor | Number | None = None,
    y: Tensor | Number | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Any:
    """`x` where the condition holds and `y` elsewhere. Without those, where it holds."""
    if x is None and y is None:
        return nonzero(condition, as_tuple=True)
    if x is None or y is None:
        raise invalid_argument("where: got only one of x and y, expected both or neither")
    return ops.where(condition, x, y)


def _keep_where(x: Tensor, condition: Tensor, y: Tensor) -> Tensor:
    return ops.where(condition, x, y)


_keep_where_ = in_place(_keep_where)


@public
def where_(
    condition: Tensor,
    x: Tensor | None = None,
    y: Tensor | Number | None = None,
    name: str | None = None,
) -> Tensor:
    """Write `y` to `x` where the condition does not hold, and return `x`."""
    if not isinstance(x, Operand) or y is None:
        raise invalid_argument("got no Tensor to write to or nothing to write, expected x and y")
    return _keep_where_(x, condition, y)  # type: ignore[arg-type]


@public
def index_sample(x: Tensor, index: Tensor) -> Tensor:
    """From each row of a matrix, the elements at the positions in that row of `index`."""
    if not (x.ndim == index.ndim == 2 and may_equal(x.dims[0], index.dims[0])):
        raise invalid_argument(
            f"got shapes {x.shape} and {index.shape}, expected matrices with as many rows"
        )
    return ops.take_along_axis(x, ops.checked(index, x.dims[1]), 1)


@public
def masked_select(
    x: Tensor,
    mask: Tensor,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """A vector of the elements where the mask is true. The two broadcast together."""
    shape = broadcast_shapes(x.dims, mask.dims)
    if mask.dtype is not dtypes.bool_:
        raise invalid_type(f"got a mask of dtype {mask.dtype.label}, expected bool")
    return ops.broadcast_to(x, shape)[ops.broadcast_to(mask, shape)]


@public
def index_select(
    x: Tensor,
    index: Tensor,
    axis: int = 0,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The slices along an axis at the positions in a vector."""
    if len(index.dims) > 1 and index.dims[1:] != (1,):
        raise invalid_argument(f"got an index of shape {index.shape}, expected a vector")
    return ops.take(x, index if index.ndim == 1 else ops.reshape(index, (-1,)), axis)
