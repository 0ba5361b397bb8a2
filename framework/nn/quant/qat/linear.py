"""The quantised `Linear`."""

import math

from paddle import ops
from paddle.devices import dtypes
from paddle.engine import Tensor

from .weighted import WeightedLayer


class QuantedLinear(WeightedLayer):
    """A `Linear` whose input and weight are quantised."""

    _output_axis = 1

    def _in_floats(self, x: Tensor, weight: Tensor) -> Tensor:
        return ops.linear(x, weight, self.bias)

    def _in_integers(self, x: Tensor, weight: Tensor) -> Tensor:
        batch = x.dims[:-1]
        sums = ops.wide_matmul(ops.reshape(x, (math.prod(batch), *x.dims[-1:])), weight)
        return ops.cast(ops.reshape(sums, (*batch, weight.dims[1])), dtypes.float32)
