"""NumPy arrays that are passed to a compiled function: tensors inside, arrays to the caller."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from paddle.engine import Operand, Tensor, Unrecordable, mode, write_in_place
from paddle.tensor.sources import to_tensor


class ArrayArgument(Tensor):
    """Stands for an array: `+=` and its like write to it, unless a tensor is on the right."""


def _in_place(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        result = function(self, other)
        is_tensor = isinstance(other, Operand) and not isinstance(other, ArrayArgument)
        fits = result.dims == self.dims and result.dtype.kind_rank <= self.dtype.kind_rank
        return write_in_place(self, result) if fits and not is_tensor else result

    return method


for _name in "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor":
    setattr(ArrayArgument, f"__i{_name}__", _in_place(getattr(operator, f"__{_name}__")))


def call_with_tensors(function: Callable[[Any, Any], Any], args: Any, kwargs: Any) -> Any:
    """Pass copies of the arrays of numbers as tensors, and copy back those that are written to."""
    given = [x for x in (*args, *kwargs.values()) if type(x) is np.ndarray]
    arrays = {id(x): x for x in given if x.dtype.kind not in "USOMm" and not x.dtype.names}
    if arrays and mode.is_compiling():  # whose values could not tell of a write
        raise Unrecordable("passes a NumPy array to another compiled function")
    tensors: dict[int, Any] = {key: to_tensor(x) for key, x in arrays.items()}
    for x in tensors.values():
        if type(x) is Tensor:
            x.__class__ = ArrayArgument
            x._shared_storage()
    try:
        args = tuple(tensors.get(id(x), x) for x in args)
        return function(args, {name: tensors.get(id(x), x) for name, x in kwargs.items()})
    finally:
        for key, x in tensors.items():
            if type(x) is ArrayArgument:
                x.__class__ = Tensor  # type: ignore[assignment]
                if x.inplace_version:
                    arrays[key][...] = x.numpy()
