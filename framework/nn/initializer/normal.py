import math
from typing import Any

from paddle import ops
from paddle.devices import DType, dtypes
from paddle.devices.errors import invalid_argument
from paddle.ops.core.sizes import Shape

from .initializer import Initializer


class Normal(Initializer):
    """Normally distributed."""

    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        if std < 0:
            raise invalid_argument(f"Normal: got std {std}, expected at least 0")
        self._mean, self._std = mean, std

    def values(self, shape: Shape, dtype: DType) -> Any:
        return ops.normal(ops.next_key(), self._mean, self._std, shape, dtype)


class TruncatedNormal(Initializer):
    """Normally distributed, given that the value is from `a` to `b`."""

    def __init__(
        self,
        mean: float = 0.0,
        std: float = 1.0,
        a: float = -2.0,
        b: float = 2.0,
        name: str | None = None,
    ) -> None:
        if std <= 0 or a > b:
            raise invalid_argument(
                f"TruncatedNormal: got std {std}, a {a} and b {b}, expected std > 0 and a <= b"
            )
        self._mean, self._std, self._bounds = mean, std, (a, b)

    def values(self, shape: Shape, dtype: DType) -> Any:
        # Probabilities near 1 are coarse, so an interval above the mean is drawn mirrored.
        std = -self._std if self._bounds[0] > self._mean else self._std
        low, high = (math.erfc((self._mean - x) / std / math.sqrt(2)) / 2 for x in self._bounds)
        shares = ops.uniform(ops.next_key(), low, high, shape, dtypes.float64)
        return ops.clip(ops.probit(shares) * std + self._mean, *self._bounds)
