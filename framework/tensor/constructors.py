"""`Tensor(...)`, and the constructors that are named after a dtype."""

from collections.abc import Callable
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import DType, DTypeLike, Place, PlaceLike, dtypes
from paddle.devices.errors import invalid_type
from paddle.engine import EAGER, Tensor, mode
from paddle.ops.core.promotion import default_float
from paddle.ops.core.signature import naming

from .arguments import create, ints
from .conventions import public
from .sources import asarray, to_tensor

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "ShortTensor",
]
NOT_METHODS = __all__


def _made(arguments: tuple[Any, ...], dtype: DTypeLike | None, place: PlaceLike | None) -> Tensor:
    """Zeros where the arguments are sizes, and otherwise the one that there is as a tensor."""
    if all(isinstance(size, int | np.integer) for size in arguments):
        shape = ints(arguments or 0)
        return create(lambda: ops.full(0, shape, dtype or default_float()), place)
    if len(arguments) > 1:
        raise invalid_type(f"got {len(arguments)} arguments, expected sizes or one with the data")
    (data,) = arguments
    if isinstance(data, Tensor):
        return data.detach().to(place, dtype)
    return to_tensor(data, dtype or (None if hasattr(data, "dtype") else default_float()), place)


def initialize(
    self: Tensor,
    *arguments: Any,
    value: Any = None,
    dtype: DTypeLike | None = None,
    place: PlaceLike | None = None,
    device: PlaceLike | None = None,
    persistable: bool = False,
    zero_copy: bool = False,
    name: str | None = None,
    stop_gradient: bool = True,
) -> None:
    """Zeros of the sizes given, or the data. Lists get the default float dtype.

    A dtype and a place may follow the data. A tensor's memory is shared unless they change it, and
    so is an array's with `zero_copy`.
    """
    if arguments and isinstance(arguments[-1], Place):
        arguments, place = arguments[:-1], arguments[-1]
    if arguments[1:] and isinstance(arguments[-1], DType | str | np.dtype | type):
        arguments, dtype = arguments[:-1], arguments[-1]
    arguments += () if value is None else (value,)
    with naming("Tensor"), mode.using(EAGER):
        if zero_copy:
            made = asarray(*arguments, dtype=dtype, device=place or device, copy=False)
        else:
            made = _made(arguments, dtype, place or device)
    self._hold(made._array, made._spec)
    self._view, self._storage, self.stop_gradient = made._view, made._storage, stop_gradient
    if name:
        self.name = name
    if persistable:
        self.persistable = True


def _constructor(name: str, dtype: DType) -> Callable[..., Tensor]:
    def construct(*arguments: Any, device: PlaceLike | None = None) -> Tensor:
        return _made(arguments, dtype, device)

    construct.__name__ = construct.__qualname__ = name
    construct.__doc__ = f"A {dtype.label} tensor: zeros of the sizes given, or a copy of the data."
    return public(construct)


BFloat16Tensor = _constructor("BFloat16Tensor", dtypes.bfloat16)
BoolTensor = _constructor("BoolTensor", dtypes.bool_)
ByteTensor = _constructor("ByteTensor", dtypes.uint8)
CharTensor = _constructor("CharTensor", dtypes.int8)
DoubleTensor = _constructor("DoubleTensor", dtypes.float64)
FloatTensor = _constructor("FloatTensor", dtypes.float32)
HalfTensor = _constructor("HalfTensor", dtypes.float16)
IntTensor = _constructor("IntTensor", dtypes.int32)
LongTensor = _constructor("LongTensor", dtypes.int64)
ShortTensor = _constructor("ShortTensor", dtypes.int16)
