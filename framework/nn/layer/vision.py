"""Layers that rearrange images."""

from paddle.engine import Tensor
from paddle.ops.core.signature import freeze, naming
from paddle.ops.nn.shuffles import check_factor

from .. import functional as F
from ..functional.data_format import is_channels_last
from .layers import Layer

__all__ = ["ChannelShuffle", "PixelShuffle", "PixelUnshuffle"]


def _check(layer: Layer, factor: int, data_format: str) -> None:
    with naming(type(layer).__name__):
        check_factor(freeze("factor", factor))
        is_channels_last(data_format, 4)


class PixelShuffle(Layer):
    """`functional.pixel_shuffle`."""

    def __init__(
        self, upscale_factor: int, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__()
        _check(self, upscale_factor, data_format)
        self._upscale_factor, self._data_format, self._name = upscale_factor, data_format, name

    def forward(self, x: Tensor) -> Tensor:
        return F.pixel_shuffle(x, self._upscale_factor, self._data_format)

    def extra_repr(self) -> str:
        return f"upscale_factor={self._upscale_factor}, data_format={self._data_format}"


class PixelUnshuffle(Layer):
    """`functional.pixel_unshuffle`."""

    def __init__(
        self, downscale_factor: int, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__()
        _check(self, downscale_factor, data_format)
        self._downscale_factor, self._data_format, self._name = downscale_factor, data_format, name

    def forward(self, x: Tensor) -> Tensor:
        return F.pixel_unshuffle(x, self._downscale_factor, self._data_format)

    def extra_repr(self) -> str:
        return f"downscale_factor={self._downscale_factor}, data_format={self._data_format}"


class ChannelShuffle(Layer):
    """`functional.channel_shuffle`."""

    def __init__(self, groups: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__()
        _check(self, groups, data_format)
        self._groups, self._data_format, self._name = groups, data_format, name

    def forward(self, x: Tensor) -> Tensor:
        return F.channel_shuffle(x, self._groups, self._data_format)

    def extra_repr(self) -> str:
        return f"groups={self._groups}, data_format={self._data_format}"
