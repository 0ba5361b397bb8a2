"""Dropout layers, which drop only while they are training."""

from collections.abc import Callable, Sequence
from typing import Any

from paddle.engine import Tensor

from .. import functional as F
from .layers import Layer


class Dropout(Layer):
    """`functional.dropout`."""

    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        axis: int | Sequence[int] | None = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.p, self.inplace, self.axis, self.mode, self.name = p, inplace, axis, mode, name

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.axis, self.training, self.inplace, self.mode)

    def extra_repr(self) -> str:
        return f"p={self.p}, axis={self.axis}, mode={self.mode}, inplace={self.inplace}"


class _ChannelDropout(Layer):
    _function: Callable[..., Any]

    def __init__(self, p: float, data_format: str, name: str | None) -> None:
        super().__init__()
        self.p, self.data_format, self.name = p, data_format, name

    def forward(self, input: Tensor) -> Tensor:
        return self._function(input, self.p, self.training, self.data_format)

    def extra_repr(self) -> str:
        return f"p={self.p}, data_format={self.data_format}"


class Dropout2D(_ChannelDropout):
    """`functional.dropout2d`."""

    _function = staticmethod(F.dropout2d)

    def __init__(self, p: float = 0.5, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(p, data_format, name)


class Dropout3D(_ChannelDropout):
    """`functional.dropout3d`."""

    _function = staticmethod(F.dropout3d)

    def __init__(self, p: float = 0.5, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(p, data_format, name)


class _AlphaDropout(Layer):
    _function: Callable[..., Any]

    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__()
        self.p, self.name = p, name

    def forward(self, input: Tensor) -> Tensor:
        return self._function(input, self.p, self.training)

    def extra_repr(self) -> str:
        return f"p={self.p}"


class AlphaDropout(_AlphaDropout):
    """`functional.alpha_dropout`."""

    _function = staticmethod(F.alpha_dropout)


class FeatureAlphaDropout(_AlphaDropout):
    """`functional.feature_alpha_dropout`."""

    _function = staticmethod(F.feature_alpha_dropout)
