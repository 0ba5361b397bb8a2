"""Tensors from NumPy arrays that nothing else uses, whatever the mode."""

from typing import Any

import numpy as np

from paddle.devices import Place, as_dtype
from paddle.devices.dtypes import DTypeLike
from paddle.devices.places import CPUPlace
from paddle.engine import Tensor, typed_array, wrap
from paddle.ops import Spec


def fits_tensor(array: np.ndarray) -> bool:
    try:
        as_dtype(array.dtype)
    except TypeError:
        return False
    return True


def adopt(array: np.ndarray, place: Place) -> Tensor:
    """A tensor that takes over an array's memory if it can."""
    dense = typed_array(np.require(array, requirements=["C", "A", "W", "E"]))
    return wrap(place.device.from_host(dense), Spec(dense.shape, dense.dtype, place))


def frombuffer(buffer: Any, dtype: DTypeLike, count: int = -1, offset: int = 0) -> Tensor:
    """Return a vector on the CPU of `count` elements from the byte `offset`, or of them all."""
    return adopt(np.frombuffer(buffer, as_dtype(dtype).numpy, count, offset), CPUPlace())
