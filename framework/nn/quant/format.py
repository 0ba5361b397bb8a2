"""The layers that take the place of observers and quanters in a converted model.

As in Paddle, a *scale* is the magnitude that the top level stands for, and not the size of a step.
"""

import abc
import math
from typing import Any, Self

import numpy as np

from paddle import ops
from paddle.autograd import no_grad
from paddle.devices import DType, dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Tensor
from paddle.ops.core.sizes import may_equal, may_match
from paddle.ops.nn.quantized import top_level
from paddle.tensor import to_tensor

from ..layer.layers import Layer


def checked_bits(bits: Any) -> int:
    if not (isinstance(bits, int | np.integer) and 2 <= bits <= 16):
        raise invalid_argument(f"got {bits!r} as the number of bits, expected an integer, 2 to 16")
    return int(bits)


def _float32(values: Any) -> Tensor:
    given = ops.detach(values) if isinstance(values, Operand) else to_tensor(values)
    return ops.copy(ops.convert(given, dtypes.float32))


class _Levels(Layer):
    """Evenly spaced levels around 0, with one scale, one for each index along `quant_axis`, or a
    matrix of scales that has a row for each `group_size` rows."""

    _scales: Tensor

    def __init__(
        self,
        scales: Any,
        zero_point: Any = None,
        quant_axis: int | None = None,
        bit_length: int = 8,
        group_size: int = 128,
    ) -> None:
        super().__init__()
        self.register_buffer("_scales", _float32(scales))
        if zero_point is not None and _float32(zero_point).any():
            raise invalid_argument("got a zero point other than 0, expected symmetric levels")
        self.register_buffer("_zero_point", ops.full(0, self._scales.dims, dtypes.float32))
        self._quant_axis = -1 if quant_axis is None else quant_axis
        self._bit_length, self._group_size = checked_bits(bit_length), group_size

    @classmethod
    def from_quanter(cls, quanter: Any) -> Self:
        """With the levels that an observer or a quanter has found. If it has none, they are NaN."""
        scales = quanter._final_scales()
        options = quanter.quant_axis(), quanter.bit_length(), getattr(quanter, "group_size", 128)
        return cls(scales, quanter.zero_points(), *options)

    def _varies_only_along(self, axis: int | None, rank: int = 1) -> bool:
        if math.prod(self._scales.dims) == 1:
            return True
        return self._scales.ndim == 1 and self._quant_axis % rank == axis

    def _steps(self) -> Tensor:
        """The distance between levels, as a vector."""
        return ops.convert(self._scales, dtypes.float32).flatten() / top_level(self._bit_length)

    def _scales_for(self, x: Tensor) -> Tensor:
        """The scales in a shape that broadcasts to `x`'s."""
        scales, axis, size = self._scales, self._quant_axis, self._group_size
        if math.prod(scales.dims) == 1:
            return ops.reshape(scales, ())
        has_axis = scales.ndim == 1 and -x.ndim <= axis < x.ndim
        if has_axis and may_equal(x.dims[axis], scales.dims[0]):
            return ops.reshape(scales, (-1, *[1] * (x.ndim - 1 - axis % x.ndim)))
        if x.ndim == 2 and may_match(scales.dims, (-(-x.dims[0] // size), x.dims[1])):
            return ops.repeat_interleave(scales, size, 0)[: x.dims[0]]
        raise invalid_argument(
            f"{type(self).__name__}: got a tensor of shape {list(x.dims)}, which scales of shape "
            f"{list(scales.dims)} do not fit along axis {axis} or in groups of {size} rows"
        )


class LinearQuanter(_Levels):
    """Gives the number of the nearest level, in its input's dtype."""

    def forward(self, input: Tensor) -> Tensor:
        return self._levels(input, input.dtype)

    def _levels(self, x: Tensor, dtype: DType) -> Tensor:
        return ops.quantize_linear(x, self._scales_for(x), self._bit_length, dtype)


class LinearDequanter(_Levels):
    """Gives the values that the numbers of levels stand for. Integers give float32."""

    def forward(self, input: Tensor) -> Tensor:
        dtype = input.dtype if input.dtype.is_inexact else dtypes.float32
        steps = ops.convert(self._scales_for(input), dtype.widened) / top_level(self._bit_length)
        return ops.convert(ops.convert(input, dtype.widened) * steps, dtype)


class LinearQuanterDequanter(Layer):
    """Rounds its input to the nearest level. A weight that is stored rounded has no `quanter`."""

    def __init__(self, quanter: LinearQuanter | None, dequanter: LinearDequanter | None) -> None:
        super().__init__()
        self._quanter, self._dequanter = quanter, dequanter

    def forward(self, input: Tensor) -> Tensor:
        levels = input if self._quanter is None else self._quanter(input)
        return levels if self._dequanter is None else self._dequanter(levels)

    @classmethod
    def from_quanter(cls, quanter: Any) -> Self:
        """With the levels that an observer or a quanter has found."""
        return cls(LinearQuanter.from_quanter(quanter), LinearDequanter.from_quanter(quanter))


class ConvertibleQuantedLayer(Layer, metaclass=abc.ABCMeta):
    """A layer that holds quanters, and names them so that `convert` can fix their levels."""

    #: Whether `forward` can take its weights as int8. If not, they are whole numbers in floats.
    _takes_int8 = False

    def __init__(self) -> None:
        super().__init__()
        self.converted = False

    @abc.abstractmethod
    def weights_to_quanters(self) -> list[tuple[str, str]]:
        """The attribute name of each weight, with that of its quanter."""

    @abc.abstractmethod
    def activation_quanters(self) -> list[str]:
        """The attribute names of the other quanters."""

    @no_grad()
    def _convert(self, remain_weight: bool = False) -> None:
        for weight_name, name in self.weights_to_quanters():
            if (quanter := getattr(self, name, None)) is None:
                continue
            quanter.eval()(weight := getattr(self, weight_name))  # it may have changed since
            setattr(self, name, pair := LinearQuanterDequanter.from_quanter(quanter))
            if pair._quanter and not remain_weight:
                is_byte = self._takes_int8 and pair._quanter._bit_length <= 8
                levels = pair._quanter._levels(weight, dtypes.int8 if is_byte else weight.dtype)
                pair._quanter = None
                delattr(self, weight_name)  # other layers may share the parameter
                self.register_buffer(weight_name, levels)
        for name in self.activation_quanters():
            if (quanter := getattr(self, name, None)) is not None:
                setattr(self, name, LinearQuanterDequanter.from_quanter(quanter))
        self.converted = True
