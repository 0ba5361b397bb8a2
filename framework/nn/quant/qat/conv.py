"""The quantised `Conv2D`."""

from typing import Any

from paddle import ops
from paddle.engine import Tensor
from paddle.ops.nn.windows import given_shape

from ...functional.conv import _window
from .weighted import WeightedLayer


class QuantedConv2D(WeightedLayer):
    """A `Conv2D` whose input and weight are quantised."""

    _output_axis = 0

    def __init__(self, layer: Any, q_config: Any) -> None:
        super().__init__(layer, q_config)
        self._stride, self._dilation = tuple(layer._stride), tuple(layer._dilation)
        self._padding, self._padding_mode = layer._pairs or "SAME", layer._padding_mode
        self._groups, self._data_format, self._last = layer._groups, layer._data_format, layer._last

    def _windows(self, x: Tensor) -> tuple[Any, ...]:
        """The input with any padding but zeros, followed by the attributes of the convolution."""
        options = self._stride, self._padding, self._dilation, self._data_format
        stride, padding, dilation, last = _window(2, x, self.weight, *options)
        if self._padding_mode != "zeros":
            x = ops.pad(x, 0, given_shape(((0, 0), (0, 0), *padding), last), self._padding_mode)
            padding = (0, 0), (0, 0)
        return x, stride, padding, dilation, self._groups, last

    def _in_floats(self, x: Tensor, weight: Tensor) -> Tensor:
        x, *attrs = self._windows(x)
        return ops.conv(x, weight, self.bias, *attrs)

    def _in_integers(self, x: Tensor, weight: Tensor) -> Tensor:
        x, *attrs = self._windows(x)
        return ops.integer_conv(x, weight, *attrs)

    def _by_output(self, vector: Tensor) -> Tensor:
        return vector if self._last else ops.reshape(vector, (-1, 1, 1))
