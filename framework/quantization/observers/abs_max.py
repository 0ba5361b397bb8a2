"""Observers whose scale is the largest magnitude: of a tensor, of a channel or of a group."""

from typing import Any

from paddle import nn, ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, write_in_place
from paddle.nn.quant.format import checked_bits

from ..base_observer import BaseObserver
from ..factory import ObserverFactory

_OUTPUTS_SECOND = nn.Linear, nn.Conv1DTranspose, nn.Conv2DTranspose, nn.Conv3DTranspose


def magnitudes(x: Tensor) -> Tensor:
    return ops.abs(ops.convert(ops.detach(x), dtypes.float32))


def largest(x: Tensor) -> Tensor:
    """The largest magnitude, which is 0 in an empty tensor."""
    return ops.full(0, (), dtypes.float32) if 0 in x.dims else ops.max(magnitudes(x))


def weight_shape(layer: Any, owner: Any) -> tuple[int, ...]:
    if getattr(layer, "weight", None) is None:
        raise invalid_argument(
            f"{type(owner).__name__}: got a {type(layer).__name__}, expected a layer with a weight"
        )
    return tuple(layer.weight.dims)


def require_weight(x: Tensor, shape: tuple[int, ...], owner: Any) -> None:
    if tuple(x.dims) != shape:
        raise invalid_argument(
            f"{type(owner).__name__}: got a tensor of shape {list(x.dims)}, expected its layer's "
            f"weight, of shape {list(shape)}"
        )


class AbsmaxObserverLayer(BaseObserver):
    """Keeps the largest magnitude of all the tensors that it sees."""

    _max: Tensor

    def __init__(self, layer: nn.Layer, quant_bits: int = 8) -> None:
        super().__init__()
        self._quant_bits = checked_bits(quant_bits)
        self._start(())

    def _start(self, shape: tuple[int, ...]) -> None:
        """A negative maximum says that nothing has been seen."""
        self.register_buffer("_max", ops.full(-1, shape, dtypes.float32), persistable=False)

    def _measure(self, x: Tensor) -> Tensor:
        return ops.maximum(self._max, largest(x))

    def forward(self, input: Tensor) -> Tensor:
        write_in_place(self._max, self._measure(input))
        return input

    def cal_thresholds(self) -> None:
        """The maximum is the threshold already."""

    def scales(self) -> Tensor | None:
        return None if (self._max < 0).any() else ops.copy(self._max)

    def zero_points(self) -> None:
        return None

    def quant_axis(self) -> int:
        return -1

    def bit_length(self) -> int:
        return self._quant_bits


class AbsMaxChannelWiseWeightObserverLayer(AbsmaxObserverLayer):
    """Has the largest magnitude of each output channel of its layer's weight."""

    def __init__(self, layer: nn.Layer, quant_bits: int = 8) -> None:
        super().__init__(layer, quant_bits)
        self._shape, self._axis = weight_shape(layer, self), int(isinstance(layer, _OUTPUTS_SECOND))
        self._start((self._shape[self._axis],))

    def _measure(self, x: Tensor) -> Tensor:
        require_weight(x, self._shape, self)
        return ops.max(magnitudes(x), tuple(n for n in range(x.ndim) if n != self._axis))

    def quant_axis(self) -> int:
        return self._axis


class GroupWiseWeightObserverLayer(AbsmaxObserverLayer):
    """Has the largest magnitude of each `group_size` rows in each column of a matrix."""

    def __init__(self, layer: nn.Layer, quant_bits: int = 8, group_size: int = 128) -> None:
        super().__init__(layer, quant_bits)
        self._shape, self.group_size = weight_shape(layer, self), group_size
        if len(self._shape) != 2 or group_size < 1 or self._shape[0] % group_size:
            raise invalid_argument(
                f"GroupWiseWeightObserver: got a weight of shape {list(self._shape)}, expected a "
                f"matrix whose rows make groups of {group_size}"
            )
        self._start((self._shape[0] // group_size, self._shape[1]))

    def _measure(self, x: Tensor) -> Tensor:
        require_weight(x, self._shape, self)
        return ops.max(ops.reshape(magnitudes(x), (-1, self.group_size, x.dims[1])), 1)


class AbsmaxObserver(ObserverFactory):
    """One scale for a tensor: the largest magnitude that calibration meets."""

    def __init__(self, quant_bits: int = 8) -> None:
        super().__init__(quant_bits=quant_bits)

    def _get_class(self) -> type[BaseObserver]:
        return AbsmaxObserverLayer


class AbsMaxChannelWiseWeightObserver(AbsmaxObserver):
    """A scale for each output channel of a weight, which is more accurate and no slower."""

    def _get_class(self) -> type[BaseObserver]:
        return AbsMaxChannelWiseWeightObserverLayer


class GroupWiseWeightObserver(ObserverFactory):
    """A scale for each `group_size` inputs of each output of a `Linear`."""

    def __init__(self, quant_bits: int = 8, group_size: int = 128) -> None:
        super().__init__(quant_bits=quant_bits, group_size=group_size)

    def _get_class(self) -> type[BaseObserver]:
        return GroupWiseWeightObserverLayer
