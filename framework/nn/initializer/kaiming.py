"""The scaling of He, Zhang, Ren and Sun (2015): a variance of gain ** 2 / fan."""

import math
from typing import Any

from paddle.devices import DType
from paddle.devices.errors import invalid_argument
from paddle.ops.core.sizes import Shape

from .initializer import Initializer, calculate_gain, fans
from .normal import Normal
from .uniform import Uniform

_MODES = ("fan_in", "fan_out")


class _Kaiming(Initializer):
    def __init__(
        self,
        fan_in: float | None = None,
        negative_slope: float = 0.0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        if mode not in _MODES or (mode == "fan_out" and fan_in is not None):
            raise invalid_argument(
                f"{type(self).__name__}: got mode {mode!r} and fan_in {fan_in}, expected "
                "'fan_in', or 'fan_out' with no fan_in"
            )
        self._fan_in, self._mode = fan_in, mode
        self._gain = calculate_gain(nonlinearity, negative_slope)

    def _std(self, shape: Shape) -> float:
        return self._gain / math.sqrt(self._fan_in or fans(shape)[_MODES.index(self._mode)] or 1)


class KaimingNormal(_Kaiming):
    """Normal, with the variance that suits a rectifier."""

    def values(self, shape: Shape, dtype: DType) -> Any:
        return Normal(0.0, self._std(shape)).values(shape, dtype)


class KaimingUniform(_Kaiming):
    """Uniform, with the variance that suits a rectifier."""

    def values(self, shape: Shape, dtype: DType) -> Any:
        limit = math.sqrt(3) * self._std(shape)
        return Uniform(-limit, limit).values(shape, dtype)
