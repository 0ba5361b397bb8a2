"""What observers and quanters have in common."""

import abc
import math
from typing import Any

from paddle.nn import Layer


class BaseQuanter(Layer, metaclass=abc.ABCMeta):
    """A layer that a tensor passes through, and that finds the levels to round it to."""

    def __init__(self) -> None:
        super().__init__()

    @abc.abstractmethod
    def forward(self, input: Any) -> Any:
        """The tensor that the model goes on with."""

    @abc.abstractmethod
    def scales(self) -> Any:
        """The magnitudes that the top level stands for, or None if they are not known yet."""

    @abc.abstractmethod
    def zero_points(self) -> Any:
        """None or zeros: the levels are symmetric."""

    @abc.abstractmethod
    def quant_axis(self) -> int | None:
        """The axis along which a vector of scales lies."""

    @abc.abstractmethod
    def bit_length(self) -> int:
        """The number of bits in a level's number, with its sign."""

    def _final_scales(self) -> Any:
        """The scales of the converted model. Without data they are NaN, which its results show."""
        scales = self.scales()
        return math.nan if scales is None else scales
