"""Distinct elements and membership. NaN equals nothing, so each one is distinct."""

import itertools
from typing import Any

from paddle import ops
from paddle.devices import DTypeLike
from paddle.engine import Tensor

from .arguments import one_axis
from .conventions import public, public_with
from .reduction import as_positions

__all__ = ["isin", "unique", "unique_consecutive"]


def _distinct(
    x: Tensor, axis: Any, consecutive: bool, wanted: tuple[bool, ...], dtype: DTypeLike
) -> Any:
    axis = None if axis is None else one_axis(axis, x.ndim)
    if axis is None or not x.ndim:
        x, axis = ops.reshape(x, (-1,)), 0
    others = [n for n in range(x.ndim) if n != axis]
    values, *details = ops.unique(ops.transpose(x, (axis, *others)), consecutive, any(wanted))
    if axis:
        values = ops.copy(ops.transpose(values, (*range(1, axis + 1), 0, *others[axis:])))
    asked = [as_positions(detail, dtype) for detail in itertools.compress(details, wanted)]
    return (values, *asked) if asked else values


@public
def unique(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    sorted: bool = True,
    name: str | None = None,
) -> Any:
    """The distinct elements, or the distinct slices along an axis, always in order.

    On request, vectors in `dtype` follow: where each is first found, which of them each element
    of `x` is, and how often each occurs.
    """
    return _distinct(x, axis, False, (return_index, return_inverse, return_counts), dtype)


@public
def unique_consecutive(
    x: Tensor,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Any:
    """Like `unique`, but it keeps the order, and drops only what repeats its neighbour."""
    return _distinct(x, axis, True, (False, return_inverse, return_counts), dtype)


@public_with(elements="x", test_elements="test_x")
def isin(
    x: Tensor,
    test_x: Tensor,
    assume_unique: bool = False,
    invert: bool = False,
    name: str | None = None,
) -> Tensor:
    """Whether each element of `x` is among those of `test_x`, or with `invert`, is not."""
    found = ops.isin(x, test_x)
    return ops.logical_not(found) if invert else found
