"""The methods that read a tensor's elements, for values that only a run knows."""

from typing import Any

from paddle import ops
from paddle.ops.core.sizes import is_known

from ..control.columns import Column, Table
from ..control.tensor_array import TensorArray
from ..refusal import Unrecordable
from .operators import as_number, weak

MOST_NUMBERS = 64  # that `tolist` reads one by one


def item(x: Any, *at: Any) -> Any:
    """Do what `Tensor.item` does."""
    return as_number(x[at] if at[1:] else x.flatten()[at] if at else x)


def tolist(x: Any) -> Any:
    """Do what `Tensor.tolist` does."""
    if not x.ndim:
        return as_number(x)
    if is_known(*x.dims) and x._spec.size <= MOST_NUMBERS:
        return [tolist(x[n]) for n in range(x.dims[0])]
    if x.ndim > 1:
        raise Unrecordable(f"makes nested lists of a tensor of {x._spec}")
    dtype = weak(as_number(ops.full(0, (), x.dtype))).dtype
    return TensorArray(Table(..., (Column(ops.cast(ops.detach(x), dtype), {}, True),)))
