"""Reading and replacing regular parts of a tensor."""

import math
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, current_mode, memory
from paddle.ops.core import sizes
from paddle.ops.core.axes import along, as_axes, as_axis, as_shape
from paddle.ops.core.sizes import can_compare, may_equal
from paddle.ops.shape.movement import WHOLE

from .arguments import Ints, flat, ints, of_dtype, real_axis, single, with_size
from .conventions import public, public_with

__all__ = [
    "as_strided",
    "crop",
    "narrow",
    "select_scatter",
    "slice",
    "slice_scatter",
    "strided_slice",
    "unfold",
]
METHODS = ["set_"]
NOT_METHODS = ["crop"]


def _index(ndim: int, axes: Ints, starts: Ints, ends: Ints, strides: Ints) -> tuple[Any, ...]:
    axes, *bounds = map(ints, (axes, starts, ends, strides))
    if any(len(each) != len(as_axes(axes, ndim)) for each in bounds):
        raise invalid_argument(
            f"got axes {list(axes)} and bounds {[list(each) for each in bounds]}, expected a "
            "start, an end and a stride for each axis"
        )
    spans = {as_axis(axis, ndim): tuple(span) for axis, *span in zip(axes, *bounds, strict=True)}
    return tuple(spans.get(n, WHOLE) for n in range(ndim))


@public
def strided_slice(
    x: Tensor, axes: Ints, starts: Ints, ends: Ints, strides: Ints, name: str | None = None
) -> Tensor:
    """The view `start:end:stride` along each of the axes."""
    return ops.slice(x, _index(len(x.dims), axes, starts, ends, strides))


@public
def slice(input: Tensor, axes: Ints, starts: Ints, ends: Ints) -> Tensor:
    """The view `start:end` along each of the axes."""
    return strided_slice(input, axes, starts, ends, (1,) * len(ints(axes)))


@public
def slice_scatter(
    x: Tensor,
    value: Tensor,
    axes: Ints,
    starts: Ints,
    ends: Ints,
    strides: Ints,
    name: str | None = None,
) -> Tensor:
    """A copy with `value` in place of a `strided_slice`."""
    return ops.set_slice(x, of_dtype(x, value), _index(len(x.dims), axes, starts, ends, strides))


@public_with(src="values")
def select_scatter(
    x: Tensor, values: Tensor, axis: int, index: int, name: str | None = None
) -> Tensor:
    """A copy with `values` in place of the slice at one position along an axis."""
    return ops.set_slice(x, of_dtype(x, values), along(real_axis(x, axis), x.ndim, single(index)))


def _span_start(size: int, start: int) -> int:
    """A start that is out of range leaves no elements, which a Program refuses when it runs."""
    return start if start >= 0 else start + size if start >= -size else size


def _narrowed(x: Tensor, axis: int, start: Any, length: Any) -> Tensor:
    size, (length,) = x.dims[axis], as_shape((length,))
    first = sizes.apply(_span_start, size, start)
    if can_compare(first, length, size) and first + length > size:
        raise invalid_argument(
            f"got {length} elements from position {start}, expected them within an axis of {size}"
        )
    return with_size(ops.slice(x, along(axis, x.ndim, (first, first + length, None))), axis, length)


@public
def narrow(input: Tensor, dim: int, start: int | Tensor, length: int) -> Tensor:
    """A view of `length` positions from `start` along an axis."""
    return _narrowed(input, real_axis(input, dim), single(start), single(length))


@public
def crop(
    x: Tensor, shape: Ints | None = None, offsets: Ints | None = None, name: str | None = None
) -> Tensor:
    """A copy of the box of a shape that starts at `offsets`. A size of -1 reaches to the end."""
    ndim = len(x.dims)
    lengths = (-1,) * ndim if shape is None else as_shape(ints(shape), least=-1)
    starts = (0,) * ndim if offsets is None else as_shape(ints(offsets))
    if not len(lengths) == len(starts) == ndim:
        raise invalid_argument(
            f"got shape {list(lengths)} and offsets {list(starts)}, expected {ndim} of each"
        )
    if any(can_compare(start) and start < 0 for start in starts):
        raise invalid_argument(f"got offsets {list(starts)}, expected none below 0")
    for axis, (start, length) in enumerate(zip(starts, lengths, strict=True)):
        x = _narrowed(x, axis, start, sizes.apply(_crop_length, x.dims[axis], start, length))
    return ops.copy(x)


def _crop_length(size: int, start: int, length: int) -> int:
    return size - start if length == -1 else length


@public_with(dimension="axis")
def unfold(x: Tensor, axis: int, size: int, step: int, name: str | None = None) -> Tensor:
    """A view of windows that start `step` apart along an axis, each along a new last axis."""
    if not x.dims:
        return unfold(flat(x), axis, size, step)[0]
    return ops.windows(x, single(axis), single(size), single(step))


@public
def as_strided(
    x: Tensor, shape: Ints, stride: Ints, offset: int = 0, name: str | None = None
) -> Tensor:
    """A view of the memory that `x` lies in, with strides in elements and an offset in bytes."""
    (whole, start), offset, itemsize = memory.owner(x), single(offset), x.dtype.itemsize
    if not may_equal(offset % itemsize, 0):
        raise invalid_argument(f"got offset {offset}, expected bytes: a multiple of {itemsize}")
    if not whole.is_contiguous():
        raise invalid_argument("got a detached tensor with gaps in its memory; use contiguous()")
    return ops.as_strided(flat(whole), ints(shape), ints(stride), (offset - start) // itemsize)


@public
def set_(
    x: Tensor,
    source: Tensor | None = None,
    shape: Ints | None = None,
    stride: Ints | None = None,
    offset: int = 0,
    name: str | None = None,
) -> Tensor:
    """Turn `x` into a view of `source`, as `as_strided` describes it, or into an empty vector."""

    def view(old: Tensor) -> Tensor:
        if source is None:
            return ops.expand(of_dtype(old, 0), (0,))
        viewed = old if source is x else source
        if shape is None and stride is None and not offset:
            return ops.slice(viewed, (WHOLE,) * len(viewed.dims))
        dims = viewed.dims if shape is None else ints(shape)
        dense = [math.prod(dims[n + 1 :]) for n in range(len(dims))]
        return as_strided(viewed, dims, dense if stride is None else stride, offset)

    if source is not None and source.dtype is not x.dtype:
        raise invalid_argument(f"got a source of {source.dtype.label}, expected {x.dtype.label}")
    current_mode().become(x, view)
    return x
