"""Paddle's ways of naming axes and shapes."""

from typing import Any

from ...devices.errors import invalid_argument, invalid_type
from .sizes import SIZE_TYPES, Shape, is_known


def as_axis(axis: Any, ndim: int) -> int:
    """A non-negative axis. A 0-D tensor is taken to have the one axis 0."""
    if type(axis) is not int:
        raise invalid_type(f"got axis {axis!r}, expected an integer")
    rank = max(ndim, 1)
    if not -rank <= axis < rank:
        raise invalid_argument(f"got axis {axis}, expected {-rank} to {rank - 1} for {ndim} axes")
    return axis % rank


def real_axis(axis: Any, ndim: int) -> int:
    """`as_axis`, for a tensor that must have one."""
    if not ndim:
        raise invalid_argument("got a 0-D tensor, expected at least one axis")
    return as_axis(axis, ndim)


def as_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    """Distinct non-negative axes in order. None stands for all of them."""
    if axis is None:
        return tuple(range(ndim))
    axes = sorted(as_axis(n, ndim) for n in (axis if isinstance(axis, tuple | list) else [axis]))
    if len(set(axes)) < len(axes):
        raise invalid_argument(f"got axes {list(axis)}, expected each axis once")
    return tuple(axes) if ndim else ()


def as_integers(given: Any) -> Shape:
    """One integer or several, which may be unknown sizes, as a tuple."""
    sizes = given if isinstance(given, tuple) else (given,)
    if not all(type(size) in SIZE_TYPES for size in sizes):
        raise invalid_type(f"got shape {list(sizes)}, expected integers")
    return sizes


def as_shape(shape: Any, least: int = 0) -> Shape:
    sizes = as_integers(shape)
    if any(is_known(size) and size < least for size in sizes):
        raise invalid_argument(f"got shape {list(sizes)}, expected no size below {least}")
    return sizes


def reduced_shape(shape: Shape, axis: tuple[int, ...], keepdim: bool) -> Shape:
    return tuple(
        1 if n in axis else size for n, size in enumerate(shape) if keepdim or n not in axis
    )


def along(axis: int, ndim: int, item: Any) -> tuple[Any, ...]:
    """The index for `slice` that applies `item` to one axis and keeps the others whole."""
    return tuple(item if n == axis else (None, None, None) for n in range(ndim))
