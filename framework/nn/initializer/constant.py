from typing import Any

from paddle import ops
from paddle.devices import DType
from paddle.ops.core.sizes import Shape

from .initializer import Initializer


class Constant(Initializer):
    """One value throughout."""

    def __init__(self, value: float = 0.0) -> None:
        self._value = value

    def values(self, shape: Shape, dtype: DType) -> Any:
        return ops.full(self._value, shape, dtype)
