"""The scaling of Glorot and Bengio (2010): a variance of 2 * gain ** 2 / (fan_in + fan_out)."""

import math
from typing import Any

from paddle.devices import DType
from paddle.ops.core.sizes import Shape

from .initializer import Initializer, fans
from .normal import Normal
from .uniform import Uniform


class _Xavier(Initializer):
    def __init__(
        self,
        fan_in: float | None = None,
        fan_out: float | None = None,
        gain: float = 1.0,
        name: str | None = None,
    ) -> None:
        self._fan_in, self._fan_out, self._gain = fan_in, fan_out, gain

    def _std(self, shape: Shape) -> float:
        fan_in, fan_out = fans(shape)
        fan_in = fan_in if self._fan_in is None else self._fan_in
        fan_out = fan_out if self._fan_out is None else self._fan_out
        return self._gain * math.sqrt(2 / (fan_in + fan_out or 1))


class XavierNormal(_Xavier):
    """Normal, with the variance that suits a weight's inputs and outputs."""

    def values(self, shape: Shape, dtype: DType) -> Any:
        return Normal(0.0, self._std(shape)).values(shape, dtype)


class XavierUniform(_Xavier):
    """Uniform, with the variance that suits a weight's inputs and outputs."""

    def values(self, shape: Shape, dtype: DType) -> Any:
        limit = math.sqrt(3) * self._std(shape)
        return Uniform(-limit, limit).values(shape, dtype)
