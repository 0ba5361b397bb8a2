"""Pooling layers. Those that pool to a given size are found here too."""

from typing import Any

from paddle.engine.eager.tensor import Tensor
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
    """The attributes have Paddle's names, which differ with the rank."""

    kernel_size: Ints
    stride: Ints | None
    padding: Any

    def extra_repr(self) -> str:
        kernel = self.ksize if hasattr(self, "ksize") else self.kernel_size
        return f"kernel_size={kernel}, stride={self.stride}, padding={self.padding}"


class MaxPool1D(_Pool):
    """`functional.max_pool1d`."""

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
        super().__init__()
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding
        self.return_mask, self.ceil_mode, self.name = return_mask, ceil_mode, name

    def forward(self, x: Tensor) -> Any:
        window = self.kernel_size, self.stride, self.padding
        return F.max_pool1d(x, *window, self.return_mask, self.ceil_mode)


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
        super().__init__()
        self.ksize, self.stride, self.padding = kernel_size, stride, padding
        self.return_mask, self.ceil_mode, self.data_format = return_mask, ceil_mode, data_format
        self.name = name

    def forward(self, x: Tensor) -> Any:
        window = self.ksize, self.stride, self.padding
        return F.max_pool2d(x, *window, self.return_mask, self.ceil_mode, self.data_format)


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
        super().__init__()
        self.ksize, self.stride, self.padding = kernel_size, stride, padding
        self.return_mask, self.ceil_mode, self.data_format = return_mask, ceil_mode, data_format
        self.name = name

    def forward(self, x: Tensor) -> Any:
        window = self.ksize, self.stride, self.padding
        return F.max_pool3d(x, *window, self.return_mask, self.ceil_mode, self.data_format)


class AvgPool1D(_Pool):
    """`functional.avg_pool1d`."""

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
        super().__init__()
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding
        self.exclusive, self.ceil_mode, self.name = exclusive, ceil_mode, name

    def forward(self, x: Tensor) -> Tensor:
        window = self.kernel_size, self.stride, self.padding
        return F.avg_pool1d(x, *window, self.exclusive, self.ceil_mode)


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
        super().__init__()
        self.ksize, self.stride, self.padding = kernel_size, stride, padding
        self.ceil_mode, self.exclusive, self.divisor = ceil_mode, exclusive, divisor_override
        self.data_format, self.name = data_format, name

    def forward(self, x: Tensor) -> Tensor:
        window = self.ksize, self.stride, self.padding
        return F.avg_pool2d(
            x, *window, self.ceil_mode, self.exclusive, self.divisor, self.data_format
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
        super().__init__()
        self.ksize, self.stride, self.padding = kernel_size, stride, padding
        self.ceil_mode, self.exclusive, self.divisor = ceil_mode, exclusive, divisor_override
        self.data_format, self.name = data_format, name

    def forward(self, x: Tensor) -> Tensor:
        window = self.ksize, self.stride, self.padding
        return F.avg_pool3d(
            x, *window, self.ceil_mode, self.exclusive, self.divisor, self.data_format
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
        super().__init__()
        self.norm_type, self.ksize, self.stride = norm_type, kernel_size, stride
        self.padding, self.ceil_mode, self.data_format = padding, ceil_mode, data_format
        self.name = name

    def forward(self, x: Tensor) -> Tensor:
        window = self.norm_type, self.ksize, self.stride, self.padding
        return F.lp_pool1d(x, *window, self.ceil_mode, self.data_format)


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
        super().__init__()
        self.norm_type, self.ksize, self.stride = norm_type, kernel_size, stride
        self.padding, self.ceil_mode, self.data_format = padding, ceil_mode, data_format
        self.name = name

    def forward(self, x: Tensor) -> Tensor:
        window = self.norm_type, self.ksize, self.stride, self.padding
        return F.lp_pool2d(x, *window, self.ceil_mode, self.data_format)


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
        super().__init__()
        self.ksize, self.stride, self.padding = kernel_size, stride, padding
        self.data_format, self.output_size, self.name = data_format, output_size, name

    def forward(self, x: Tensor, indices: Tensor) -> Tensor:
        window = self.ksize, self.stride, self.padding
        return F.max_unpool1d(x, indices, *window, self.data_format, self.output_size)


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
        super().__init__()
        self.ksize, self.stride, self.padding = kernel_size, stride, padding
        self.data_format, self.output_size, self.name = data_format, output_size, name

    def forward(self, x: Tensor, indices: Tensor) -> Tensor:
        window = self.ksize, self.stride, self.padding
        return F.max_unpool2d(x, indices, *window, self.data_format, self.output_size)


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
        super().__init__()
        self.ksize, self.stride, self.padding = kernel_size, stride, padding
        self.data_format, self.output_size, self.name = data_format, output_size, name

    def forward(self, x: Tensor, indices: Tensor) -> Tensor:
        window = self.ksize, self.stride, self.padding
        return F.max_unpool3d(x, indices, *window, self.data_format, self.output_size)


LPPool1d, LPPool2d = LPPool1D, LPPool2D
