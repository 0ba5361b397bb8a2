"""Tensor arrays: lists in eager mode, and lists whose length a run decides in a Program."""

from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, dtypes
from paddle.devices.errors import invalid_type, out_of_range
from paddle.engine import Operand, Tensor, TensorArray, mode

from .conventions import public

__all__ = NOT_METHODS = ["array_length", "array_read", "array_write", "create_array"]


@public
def create_array(dtype: DTypeLike, initialized_list: Sequence[Tensor] | None = None) -> Any:
    """A tensor array with these items."""
    items = list(initialized_list or ())
    if not all(isinstance(x, Operand) for x in items):
        raise invalid_type(f"got {initialized_list!r}, expected a list of Tensors")
    if mode.is_eager():
        return items
    return TensorArray.of(items)


@public
def array_write(x: Tensor, i: Tensor, array: Any = None) -> Any:
    """The array, with `x` as its item `i`. If `i` is its length, it grows."""
    array = create_array(x.dtype) if array is None else array
    if isinstance(array, list):
        if not 0 <= int(i) <= len(array):
            raise out_of_range(f"got index {int(i)}, expected 0 to {len(array)}")
        array[int(i) : int(i) + 1] = [x]
    else:
        array.write(i, x)
    return array


@public
def array_read(array: Any, i: Tensor) -> Tensor:
    """The item `i` of a tensor array."""
    return array[i]


@public
def array_length(array: Any) -> Any:
    """The number of items: an integer for a list, and otherwise a 0-D tensor."""
    return len(array) if isinstance(array, list) else ops.cast(array.count, dtypes.int64)
