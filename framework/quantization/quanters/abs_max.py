"""Quanters whose scale follows the largest magnitude."""

import math

from paddle import nn, ops
from paddle.devices import DTypeLike, as_dtype
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, write_in_place
from paddle.nn.quant.format import checked_bits

from ..base_quanter import BaseQuanter
from ..factory import QuanterFactory
from ..observers.abs_max import AbsMaxChannelWiseWeightObserverLayer, largest

_FIRST_SCALE = 0.001


def _rounded(x: Tensor, scale: Tensor, bits: int) -> Tensor:
    """`x` at its nearest level within the scale. The gradient passes straight through."""
    return ops.overwrite(x, ops.fake_quantize(x, scale, bits))


class FakeQuanterWithAbsMaxObserverLayer(BaseQuanter):
    """Rounds to a scale that training moves towards each batch's largest magnitude."""

    _scale: Tensor
    _state: Tensor
    _accum: Tensor

    def __init__(
        self,
        layer: nn.Layer,
        name: str | None = None,
        moving_rate: float = 0.9,
        bit_length: int = 8,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__()
        if not 0 <= moving_rate <= 1:
            raise invalid_argument(f"got moving_rate={moving_rate}, expected 0 to 1")
        self._moving_rate, self._bit_length = moving_rate, checked_bits(bit_length)
        for key, start in ("_scale", _FIRST_SCALE), ("_state", 1), ("_accum", 1):
            self.register_buffer(key, ops.full(start, (1,), as_dtype(dtype)))

    def forward(self, input: Tensor) -> Tensor:
        if self.training:
            peak = largest(input)
            write_in_place(self._state, self._moving_rate * self._state + 1)
            write_in_place(self._accum, self._moving_rate * self._accum + peak)
            write_in_place(self._scale, self._accum / self._state)
        return _rounded(input, ops.reshape(self._scale, ()), self._bit_length)

    def scales(self) -> Tensor:
        return self._scale

    def _final_scales(self) -> Tensor:
        return ops.where(self._scale == _FIRST_SCALE, math.nan, self._scale)

    def zero_points(self) -> None:
        return None

    def quant_axis(self) -> int:
        return -1

    def bit_length(self) -> int:
        return self._bit_length


class FakeQuanterChannelWiseAbsMaxObserverLayer(AbsMaxChannelWiseWeightObserverLayer):
    """Rounds each output channel of a weight to its present largest magnitude."""

    def forward(self, input: Tensor) -> Tensor:
        super().forward(input)
        scale = ops.reshape(self._max, (-1, *[1] * (input.ndim - 1 - self._axis)))
        return _rounded(input, scale, self._quant_bits)


class FakeQuanterWithAbsMaxObserver(QuanterFactory):
    """One scale for a tensor: a moving average of the largest magnitudes of the batches."""

    def __init__(
        self,
        moving_rate: float = 0.9,
        bit_length: int = 8,
        dtype: DTypeLike = "float32",
        name: str | None = None,
    ) -> None:
        super().__init__(name=name, moving_rate=moving_rate, bit_length=bit_length, dtype=dtype)

    def _get_class(self) -> type[BaseQuanter]:
        return FakeQuanterWithAbsMaxObserverLayer


class FakeQuanterChannelWiseAbsMaxObserver(QuanterFactory):
    """A scale for each output channel of a weight."""

    def __init__(self, bit_length: int = 8) -> None:
        super().__init__(quant_bits=bit_length)

    def _get_class(self) -> type[BaseQuanter]:
        return FakeQuanterChannelWiseAbsMaxObserverLayer
