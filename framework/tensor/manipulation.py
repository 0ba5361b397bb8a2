"""Changing a tensor's shape, and cutting and joining tensors.

As in Paddle, the functions of `indexing` are here too.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices import DTypeLike
from paddle.devices.errors import invalid_argument
from paddle.engine.eager.tensor import Tensor
from paddle.engine.graph.operand import Operand
from paddle.ops.axes import along, as_axes, as_axis, as_shape
from paddle.ops.shape import WHOLE
from paddle.ops.signature import naming
from paddle.ops.sizes import Shape, is_known, may_equal

from .arguments import Ints, ints, one_axis, single, tensors
from .conventions import public
from .indexing import *  # noqa: F403

__all__ = [
    "broadcast_to",
    "cast",
    "chunk",
    "concat",
    "expand",
    "expand_as",
    "flatten",
    "flip",
    "moveaxis",
    "reshape",
    "roll",
    "slice",
    "split",
    "squeeze",
    "stack",
    "strided_slice",
    "tile",
    "unbind",
    "unsqueeze",
    "unstack",
]
NOT_METHODS = ["concat", "stack"]


@public
def cast(x: Tensor, dtype: DTypeLike) -> Tensor:
    """A copy in another dtype. Floats become integers by rounding towards zero."""
    return ops.cast(x, dtype)


def _with_copied_sizes(x: Tensor, shape: Shape) -> Shape:
    """A 0 stands for the size that `x` has there. For an empty tensor it is 0 itself."""
    dims = x.dims
    if 0 in dims:  # -1 is worked out from the other sizes
        have, used = (math.prod(n for n in sizes if n not in (0, -1)) for sizes in (dims, shape))
        return tuple(have // used if size == -1 else size for size in shape)
    if 0 in shape[len(dims) :]:
        raise invalid_argument(
            f"got shape {list(shape)}, with a 0 that copies no size of {x.shape}"
        )
    return tuple(dims[n] if size == 0 else size for n, size in enumerate(shape))


@public
def reshape(x: Tensor, shape: Ints, name: str | None = None) -> Tensor:
    """The same elements in another shape, as a view where the strides allow.

    One size may be -1, to be worked out. A 0 copies the size that `x` has at that position.
    """
    if (type(shape) is list or type(shape) is tuple) and 0 not in shape:
        try:
            return ops.reshape.__call__(x, tuple(shape))
        except TypeError:
            pass  # a size may be a vector of one element
    with naming("reshape"):
        shape = ints(shape, name)
        shape = _with_copied_sizes(x, shape) if 0 in shape and isinstance(x, Operand) else shape
    return ops.reshape(x, shape)


@public
def flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    """Merge the axes from `start_axis` to `stop_axis`, as a view where the strides allow."""
    dims = x.dims
    first, last = one_axis(start_axis, len(dims)), one_axis(stop_axis, len(dims))
    if first > last:
        raise invalid_argument(f"got axes {start_axis} to {stop_axis}, expected them in order")
    return ops.reshape(x, (*dims[:first], math.prod(dims[first : last + 1]), *dims[last + 1 :]))


@public
def squeeze(x: Tensor, axis: Ints | None = None, name: str | None = None) -> Tensor:
    """A view without the given axes, where they have size 1, or without all axes of size 1.

    In a Program, an axis of unknown size is dropped only if it is named, and must then be 1.
    """
    dims = x.dims
    axes = {as_axis(n, len(dims)) for n in (() if axis is None else ints(axis, name))}
    dropped = [
        n in axes and may_equal(size, 1) if axes else size == 1 for n, size in enumerate(dims)
    ]
    return ops.reshape(x, tuple(size for size, drop in zip(dims, dropped, strict=True) if not drop))


@public
def unsqueeze(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """A view with new axes of size 1, which are inserted one after another."""
    dims = list(x.dims)
    for n in (axis,) if type(axis) is int and name is None else ints(axis, name):
        dims.insert(as_axis(n, len(dims) + 1), 1)
    return ops.reshape(x, tuple(dims))


@public
def moveaxis(x: Tensor, source: Ints, destination: Ints, name: str | None = None) -> Tensor:
    """A view with some axes in new positions, and the others in their old order."""
    ndim = len(x.dims)
    sources, targets = ([as_axis(n, ndim) for n in ints(axes)] for axes in (source, destination))
    if not len(sources) == len(targets) == len(set(sources)) == len(set(targets)):
        raise invalid_argument(
            f"got source {source} and destination {destination}, expected as many axes in each, "
            "and none twice"
        )
    placed = dict(zip(targets, sources, strict=True))
    others = (n for n in range(ndim) if n not in sources)
    return ops.transpose(x, tuple(placed[n] if n in placed else next(others) for n in range(ndim)))


@public
def strided_slice(
    x: Tensor, axes: Ints, starts: Ints, ends: Ints, strides: Ints, name: str | None = None
) -> Tensor:
    """The view `start:end:stride` along each of the axes."""
    ndim = len(x.dims)
    axes, *bounds = map(ints, (axes, starts, ends, strides))
    if any(len(each) != len(as_axes(axes, ndim)) for each in bounds):
        raise invalid_argument(
            f"got axes {list(axes)} and bounds {[list(each) for each in bounds]}, expected a "
            "start, an end and a stride for each axis"
        )
    spans = {as_axis(axis, ndim): tuple(span) for axis, *span in zip(axes, *bounds, strict=True)}
    return ops.slice(x, tuple(spans.get(n, WHOLE) for n in range(ndim)))


@public
def slice(input: Tensor, axes: Ints, starts: Ints, ends: Ints) -> Tensor:
    """The view `start:end` along each of the axes."""
    return strided_slice(input, axes, starts, ends, (1,) * len(ints(axes)))


def _real_axis(x: Tensor, axis: Any) -> int:
    if not x.dims:
        raise invalid_argument("got a 0-D tensor, expected at least one axis")
    return one_axis(axis, x.ndim)


def _with_size(x: Tensor, axis: int, size: Any) -> Tensor:
    """`x`, for which a Program checks when it runs that an axis has the size."""
    dims = x.dims
    return x if dims[axis] == size else ops.reshape(x, (*dims[:axis], size, *dims[axis + 1 :]))


def _section_sizes(size: Any, num_or_sections: Ints) -> Shape:
    if isinstance(num_or_sections, list | tuple) or getattr(num_or_sections, "shape", None):
        sections = as_shape(ints(num_or_sections), least=-1)
        if sections.count(-1) == 1:
            rest = size - sum(sections) - 1
            sections = tuple(rest if section == -1 else section for section in sections)
    else:
        (count,) = as_shape(ints(num_or_sections), least=1)
        sections = (size // count,) * count
    if not may_equal(sum(sections), size) or any(is_known(n) and n < 0 for n in sections):
        raise invalid_argument(
            f"got {num_or_sections} for an axis of size {size}, expected a number that divides it, "
            "or sizes that add up to it with one -1 at most"
        )
    return sections


@public
def split(
    x: Tensor, num_or_sections: Ints, axis: int | Tensor = 0, name: str | None = None
) -> list[Tensor]:
    """Copies of equal parts along an axis, or of parts of given sizes, one of which may be -1."""
    axis = _real_axis(x, axis)
    sections = _section_sizes(x.dims[axis], num_or_sections)
    x = _with_size(x, axis, sum(sections))
    spans = itertools.pairwise(itertools.accumulate(sections, initial=0))
    parts = (ops.slice(x, along(axis, x.ndim, (*span, None))) for span in spans)
    return [
        ops.copy(_with_size(part, axis, size)) for part, size in zip(parts, sections, strict=True)
    ]


@public
def chunk(x: Tensor, chunks: int, axis: int | Tensor = 0, name: str | None = None) -> list[Tensor]:
    """Copies of `chunks` equal parts along an axis."""
    return split(x, chunks, axis)


@public
def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    """A view for each position along an axis, without that axis."""
    axis = _real_axis(input, axis)
    return [ops.slice(input, along(axis, input.ndim, n)) for n in range(input.dims[axis])]


@public
def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    """`unbind` with copies. `num` gives the size of the axis where a Program does not know it."""
    axis = _real_axis(x, axis)
    if num is not None and not may_equal(num, x.dims[axis]):
        raise invalid_argument(f"got num {num}, expected the size {x.dims[axis]} of axis {axis}")
    return list(map(ops.copy, unbind(x if num is None else _with_size(x, axis, num), axis)))


@public
def concat(x: Sequence[Tensor], axis: int | Tensor = 0, name: str | None = None) -> Tensor:
    """Tensors joined along an axis that they have."""
    return ops.concat(*tensors(x), axis=single(axis))


@public
def stack(x: Sequence[Tensor], axis: int = 0, name: str | None = None) -> Tensor:
    """Tensors of one shape, joined along a new axis."""
    return ops.stack(*tensors(x), axis=axis)


@public
def expand(x: Tensor, shape: Ints, name: str | None = None) -> Tensor:
    """A copy that is broadcast to a shape, in which -1 keeps a size."""
    dims, shape = x.dims, ints(shape, name)
    aligned = enumerate(shape, len(dims) - len(shape))
    return ops.expand(x, tuple(dims[n] if size == -1 and n >= 0 else size for n, size in aligned))


broadcast_to = expand


@public
def expand_as(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """A copy that is broadcast to the shape of `y`."""
    return ops.expand(x, y.dims)


@public
def tile(x: Tensor, repeat_times: Ints, name: str | None = None) -> Tensor:
    """The tensor repeated whole, a number of times along each of its last axes."""
    return ops.tile(x, ints(repeat_times, name))


@public
def flip(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """A copy with the order reversed along the axes."""
    axes = as_axes(ints(axis, name), len(x.dims))
    index = tuple((None, None, -1) if n in axes else WHOLE for n in range(x.ndim))
    return ops.copy(ops.reshape(ops.slice(x, index), x.dims))


@public
def roll(x: Tensor, shifts: Ints, axis: Ints | None = None, name: str | None = None) -> Tensor:
    """A copy with the elements moved round along the axes, or along all elements in a row."""
    return ops.roll(x, ints(shifts), None if axis is None else ints(axis) or None)
