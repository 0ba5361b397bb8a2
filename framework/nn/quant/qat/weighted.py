"""What quantised linear layers and convolutions share."""

import abc
import math
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.linalg.matmul import MOST_BYTE_TERMS

from ..format import ConvertibleQuantedLayer


class WeightedLayer(ConvertibleQuantedLayer):
    """Passes its input and its weight through quanters. Once converted, it multiplies in int8 if
    both fit in bytes, and if each sum has a single scale."""

    _takes_int8 = True
    #: The axis of the weight that has an index for each output.
    _output_axis: int

    def __init__(self, layer: Any, q_config: Any) -> None:
        super().__init__()
        if "weight" not in layer._parameters:
            raise invalid_argument(
                f"the weight of {layer.full_name()} is computed, expected a parameter: remove its "
                "normalisation, or leave the layer out of the config"
            )
        self.weight, self.bias = layer.weight, layer.bias
        self.weight_quanter = q_config.weight and q_config.weight._instance(layer)
        self.activation_quanter = q_config.activation and q_config.activation._instance(layer)
        self._forward_pre_hooks = layer._forward_pre_hooks
        self._forward_post_hooks = layer._forward_post_hooks
        self._is_integer = False

    def weights_to_quanters(self) -> list[tuple[str, str]]:
        return [("weight", "weight_quanter")]

    def activation_quanters(self) -> list[str]:
        return ["activation_quanter"]

    @abc.abstractmethod
    def _in_floats(self, x: Tensor, weight: Tensor) -> Tensor:
        """The layer's result."""

    @abc.abstractmethod
    def _in_integers(self, x: Tensor, weight: Tensor) -> Tensor:
        """The sums of the products of int8 tensors, as float32."""

    def _by_output(self, vector: Tensor) -> Tensor:
        """A number for each output, in a shape that broadcasts to the result's."""
        return vector

    def _convert(self, remain_weight: bool = False) -> None:
        super()._convert(remain_weight)
        if self.weight_quanter is None or self.activation_quanter is None:
            return
        inputs, weights = self.activation_quanter._dequanter, self.weight_quanter._dequanter
        terms = [n for axis, n in enumerate(self.weight.dims) if axis != self._output_axis]
        self._is_integer = (
            max(inputs._bit_length, weights._bit_length) <= 8
            and inputs._varies_only_along(None)
            and weights._varies_only_along(self._output_axis, self.weight.ndim)
            and math.prod(terms) <= MOST_BYTE_TERMS
        )

    def forward(self, input: Tensor) -> Tensor:
        inputs, weights, weight = self.activation_quanter, self.weight_quanter, self.weight
        if not self._is_integer:
            weight = weight if weights is None else weights(weight)
            weight = ops.convert(weight, input.dtype) if self.converted else weight
            return self._in_floats(input if inputs is None else inputs(input), weight)
        if weights._quanter is not None:
            weight = weights._quanter._levels(weight, dtypes.int8)
        sums = self._in_integers(inputs._quanter._levels(input, dtypes.int8), weight)
        result = sums * self._by_output(inputs._dequanter._steps() * weights._dequanter._steps())
        if self.bias is not None:
            result = result + self._by_output(ops.convert(self.bias, dtypes.float32))
        return ops.convert(result, input.dtype)
