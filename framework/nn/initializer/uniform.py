from typing import Any

from paddle import ops
from paddle.devices import DType
from paddle.devices.errors import invalid_argument
from paddle.ops.core.sizes import Shape

from .initializer import Initializer


class Uniform(Initializer):
    """Uniform from `low` to `high`."""

    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        if low > high:
            raise invalid_argument(f"Uniform: got low {low} and high {high}, expected low <= high")
        self._low, self._high = low, high

    def values(self, shape: Shape, dtype: DType) -> Any:
        return ops.uniform(ops.next_key(), self._low, self._high, shape, dtype.widened)
