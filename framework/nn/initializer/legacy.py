"""Paddle's older initializers, which choose between two distributions by an argument."""

import math
from typing import Any

from paddle.devices import DType
from paddle.ops.core.sizes import Shape
from paddle.tensor.random import gaussian, uniform

from .kaiming import _Kaiming
from .xavier import _Xavier


class _Either:
    _uniform: bool
    _seed: int

    def values(self, shape: Shape, dtype: DType) -> Any:
        std = self._std(shape)  # type: ignore[attr-defined]
        if self._uniform:
            return uniform(shape, dtype, -math.sqrt(3) * std, math.sqrt(3) * std, self._seed)
        return gaussian(shape, 0.0, std, self._seed, dtype)


class MSRAInitializer(_Either, _Kaiming):
    """`KaimingUniform`, or without `uniform`, `KaimingNormal`."""

    def __init__(
        self,
        uniform: bool = True,
        fan_in: float | None = None,
        seed: int = 0,
        negative_slope: float = 0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        super().__init__(fan_in, negative_slope, nonlinearity, mode)
        self._uniform, self._seed = uniform, seed


class XavierInitializer(_Either, _Xavier):
    """`XavierUniform`, or without `uniform`, `XavierNormal`."""

    def __init__(
        self,
        uniform: bool = True,
        fan_in: float | None = None,
        fan_out: float | None = None,
        seed: int = 0,
        gain: float = 1.0,
    ) -> None:
        super().__init__(fan_in, fan_out, gain)
        self._uniform, self._seed = uniform, seed
