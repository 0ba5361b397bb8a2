"""Copies with a tensor's elements repeated or in another order."""

from collections.abc import Sequence

import numpy as np

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Tensor
from paddle.ops.core.axes import as_axes, as_axis, as_shape

from .arguments import Ints, flat, ints, real_axis, single, with_size
from .conventions import public, public_with

__all__ = [
    "broadcast_to",
    "expand",
    "expand_as",
    "flip",
    "repeat_interleave",
    "reverse",
    "roll",
    "rot90",
    "tile",
]
METHODS = ["repeat"]


@public_with(spreads="shape")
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


@public_with(spreads="repeat_times")
def tile(x: Tensor, repeat_times: Ints, name: str | None = None) -> Tensor:
    """The tensor repeated whole, a number of times along each of its last axes."""
    return ops.tile(x, ints(repeat_times, name))


@public_with(spreads="axis")
def flip(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """A copy with the order reversed along the axes."""
    return ops.mirror(x, as_axes(ints(axis, name), len(x.dims)))


@public
def roll(x: Tensor, shifts: Ints, axis: Ints | None = None, name: str | None = None) -> Tensor:
    """A copy with the elements moved round along the axes, or along all elements in a row."""
    return ops.roll(x, ints(shifts), None if axis is None else ints(axis) or None)


reverse = flip


@public
def rot90(x: Tensor, k: int = 1, axes: Sequence[int] = [0, 1], name: str | None = None) -> Tensor:
    """`x` after `k` quarter turns, from the first of two axes towards the second."""
    plane, turns = [as_axis(n, len(x.dims)) for n in ints(axes)], single(k) % 4
    if len(plane) != 2 or plane[0] == plane[1]:
        raise invalid_argument(f"got axes {list(axes)} of {x.ndim}, expected two that differ")
    if turns % 2 == 0:
        return flip(x, plane) if turns else x
    swapped = dict(zip(plane, plane[::-1], strict=True))
    turned = ops.transpose(x, tuple(swapped.get(n, n) for n in range(x.ndim)))
    return flip(turned, plane[turns // 2])


@public_with(spreads="repeats")
def repeat(x: Tensor, repeats: Ints) -> Tensor:
    """`tile`, under PyTorch's name."""
    return ops.tile(x, ints(repeats))


@public
def repeat_interleave(
    x: Tensor,
    repeats: int | Tensor,
    axis: int | None = None,
    name: str | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    """Each slice along an axis, or each element, repeated in place: all alike, or each its own way.

    `output_size` is the size that the axis gets. It saves a device from stopping to find out.
    """
    x, axis = (flat(x), 0) if axis is None else (x, real_axis(x, axis))
    total = None if output_size is None or output_size == -1 else as_shape(ints(output_size))[0]
    if isinstance(repeats, list | tuple | np.ndarray):
        repeats = x._tensor(repeats)
    if not isinstance(repeats, Operand):
        out = ops.repeat_interleave(x, single(repeats), axis)
        return out if total is None else with_size(out, axis, total)
    positions = ops.repeated_positions(ops.broadcast_to(repeats, (x.dims[axis],)), total)
    return ops.take(x, positions, axis)
