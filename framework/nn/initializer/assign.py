import math
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import DType
from paddle.devices.errors import invalid_argument
from paddle.engine import Value, current_mode, host_array, variables
from paddle.ops.core.sizes import Shape

from .initializer import Initializer


class Assign(Initializer):
    """The elements of an array, a list or a tensor, as they are now."""

    def __init__(self, value: Any, name: str | None = None) -> None:
        self._value = variables.lasting(value) if isinstance(value, Value) else np.array(value)

    def values(self, shape: Shape, dtype: DType) -> Any:
        value = self._value
        if value.size != math.prod(shape):
            raise invalid_argument(
                f"Assign: got values of shape {list(value.shape)}, expected {list(shape)}"
            )
        if isinstance(value, np.ndarray):
            value = current_mode().constant(host_array(value, dtype))
        return ops.reshape(value, shape)
