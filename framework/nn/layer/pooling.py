"""Pooling layers. Those that pool to a given size are found here too."""

from typing import Any

from paddle.engine import Tensor
from paddle.tensor.arguments import Ints
from paddle.tensor.conventions import public, public_with

from .. import functional as F
from .adaptive_pooling import (
    AdaptiveAvgPool1D,
    AdaptiveAvgPool2D,
    AdaptiveAvgPool3D,
    AdaptiveMaxPool1D,
    AdaptiveMaxPool1d,
    AdaptiveMaxPool2D,
    AdaptiveMaxPool2d,
    AdaptiveMaxPool3D,
    AdaptiveMaxPool3d,
    FractionalMaxPool2D,
    FractionalMaxPool3D,
)
from .layers import Layer

__all__ = [
    "AdaptiveAvgPool1D",
    "AdaptiveAvgPool2D",
    "AdaptiveAvgPool3D",
    "AdaptiveMaxPool1D",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2D",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3D",
    "AdaptiveMaxPool3d",
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "FractionalMaxPool2D",
    "FractionalMaxPool3D",
    "LPPool1D",
    "LPPool1d",
    "LPPool2D",
    "LPPool2d",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
    "MaxUnPool1D",
    "MaxUnPool2D",
    "MaxUnPool3D",
]


class _Pool(Layer):
    #: The attribute that holds the kernel's size, whose name in Paddle differs with the rank.
    _kernel = "ksize"

    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None,
        padding: Any,
        name: str | None,
        data_format: str = "NCL",
    ) -> None:
        super().__init__()
        setattr(self, self._kernel, kernel_size)
        self.stride, self.padding, self.name, self.data_format = stride, padding, name, data_format

    @property
    def _window(self) -> tuple[Ints, Ints | None, Any]:
        return getattr(self, self._kernel), self.stride, self.padding

    def extra_repr(self) -> str:
        return "kernel_size={}, stride={}, padding={}".format(*self._window)


class MaxPool1D(_Pool):
    """`functional.max_pool1d`."""

    _kernel = "kernel_size"

    @public_with(return_indices="return_mask")
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints | str = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name)
        self.return_mask, self.ceil_mode = return_mask, ceil_mode

    def forward(self, x: Tensor) -> Any:
        return F.max_pool1d(x, *self._window, self.return_mask, self.ceil_mode)


class MaxPool2D(_Pool):
    """`functional.max_pool2d`."""

    @public_with(return_indices="return_mask")
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints | str = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name, data_format)
        self.return_mask, self.ceil_mode = return_mask, ceil_mode

    def forward(self, x: Tensor) -> Any:
        return F.max_pool2d(x, *self._window, self.return_mask, self.ceil_mode, self.data_format)


class MaxPool3D(_Pool):
    """`functional.max_pool3d`."""

    @public_with(return_indices="return_mask")
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints | str = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name, data_format)
        self.return_mask, self.ceil_mode = return_mask, ceil_mode

    def forward(self, x: Tensor) -> Any:
        return F.max_pool3d(x, *self._window, self.return_mask, self.ceil_mode, self.data_format)


class AvgPool1D(_Pool):
    """`functional.avg_pool1d`."""

    _kernel = "kernel_size"

    @public
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints | str = 0,
        exclusive: bool = True,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name)
        self.exclusive, self.ceil_mode = exclusive, ceil_mode

    def forward(self, x: Tensor) -> Tensor:
        return F.avg_pool1d(x, *self._window, self.exclusive, self.ceil_mode)


class AvgPool2D(_Pool):
    """`functional.avg_pool2d`."""

    @public
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints | str = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name, data_format)
        self.ceil_mode, self.exclusive, self.divisor = ceil_mode, exclusive, divisor_override

    def forward(self, x: Tensor) -> Tensor:
        return F.avg_pool2d(
            x, *self._window, self.ceil_mode, self.exclusive, self.divisor, self.data_format
        )


class AvgPool3D(_Pool):
    """`functional.avg_pool3d`."""

    @public
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints | str = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name, data_format)
        self.ceil_mode, self.exclusive, self.divisor = ceil_mode, exclusive, divisor_override

    def forward(self, x: Tensor) -> Tensor:
        return F.avg_pool3d(
            x, *self._window, self.ceil_mode, self.exclusive, self.divisor, self.data_format
        )


class LPPool1D(_Pool):
    """`functional.lp_pool1d`."""

    @public
    def __init__(
        self,
        norm_type: float,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints | str = 0,
        ceil_mode: bool = False,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name, data_format)
        self.norm_type, self.ceil_mode = norm_type, ceil_mode

    def forward(self, x: Tensor) -> Tensor:
        return F.lp_pool1d(x, self.norm_type, *self._window, self.ceil_mode, self.data_format)


class LPPool2D(_Pool):
    """`functional.lp_pool2d`."""

    @public
    def __init__(
        self,
        norm_type: float,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints | str = 0,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name, data_format)
        self.norm_type, self.ceil_mode = norm_type, ceil_mode

    def forward(self, x: Tensor) -> Tensor:
        return F.lp_pool2d(x, self.norm_type, *self._window, self.ceil_mode, self.data_format)


class MaxUnPool1D(_Pool):
    """`functional.max_unpool1d`."""

    @public
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        data_format: str = "NCL",
        output_size: Ints | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name, data_format)
        self.output_size = output_size

    def forward(self, x: Tensor, indices: Tensor, output_size: Ints | None = None) -> Tensor:
        size = self.output_size if output_size is None else output_size
        return F.max_unpool1d(x, indices, *self._window, self.data_format, size)


class MaxUnPool2D(_Pool):
    """`functional.max_unpool2d`."""

    @public
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        data_format: str = "NCHW",
        output_size: Ints | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name, data_format)
        self.output_size = output_size

    def forward(self, x: Tensor, indices: Tensor, output_size: Ints | None = None) -> Tensor:
        size = self.output_size if output_size is None else output_size
        return F.max_unpool2d(x, indices, *self._window, self.data_format, size)


class MaxUnPool3D(_Pool):
    """`functional.max_unpool3d`."""

    @public
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        data_format: str = "NCDHW",
        output_size: Ints | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name, data_format)
        self.output_size = output_size

    def forward(self, x: Tensor, indices: Tensor, output_size: Ints | None = None) -> Tensor:
        size = self.output_size if output_size is None else output_size
        return F.max_unpool3d(x, indices, *self._window, self.data_format, size)


LPPool1d, LPPool2d = LPPool1D, LPPool2D
