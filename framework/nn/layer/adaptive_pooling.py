"""Layers that pool to a given size."""

from collections.abc import Callable
from typing import Any

from paddle.engine import Tensor
from paddle.tensor.arguments import Ints
from paddle.tensor.conventions import public, public_with

from .. import functional as F
from .layers import Layer
from .members import synonym


class _SizedPool(Layer):
    """The attributes have Paddle's names, which differ with the rank."""

    output_size: Ints

    def extra_repr(self) -> str:
        size = self._output_size if hasattr(self, "_output_size") else self.output_size
        return f"output_size={size}"


class AdaptiveAvgPool1D(_SizedPool):
    """`functional.adaptive_avg_pool1d`."""

    @public
    def __init__(self, output_size: Ints, name: str | None = None) -> None:
        super().__init__()
        self.output_size, self.name = output_size, name

    def forward(self, x: Tensor) -> Tensor:
        return F.adaptive_avg_pool1d(x, self.output_size)


class AdaptiveAvgPool2D(_SizedPool):
    """`functional.adaptive_avg_pool2d`."""

    output_size = synonym("_output_size")

    @public
    def __init__(
        self, output_size: Ints, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__()
        self._output_size, self._data_format, self._name = output_size, data_format, name

    def forward(self, x: Tensor) -> Tensor:
        return F.adaptive_avg_pool2d(x, self._output_size, self._data_format)


class AdaptiveAvgPool3D(_SizedPool):
    """`functional.adaptive_avg_pool3d`."""

    output_size = synonym("_output_size")

    @public
    def __init__(
        self, output_size: Ints, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__()
        self._output_size, self._data_format, self._name = output_size, data_format, name

    def forward(self, x: Tensor) -> Tensor:
        return F.adaptive_avg_pool3d(x, self._output_size, self._data_format)


class AdaptiveMaxPool1D(_SizedPool):
    """`functional.adaptive_max_pool1d`."""

    return_indices = synonym("return_mask")

    @public_with(return_indices="return_mask")
    def __init__(
        self, output_size: Ints, return_mask: bool = False, name: str | None = None
    ) -> None:
        super().__init__()
        self.output_size, self.return_mask, self.name = output_size, return_mask, name

    def forward(self, x: Tensor) -> Any:
        return F.adaptive_max_pool1d(x, self.output_size, self.return_mask)


class _AdaptiveMaxPool(_SizedPool):
    return_indices = synonym("_return_mask")

    _function: Callable[..., Any]

    @public_with(return_indices="return_mask")
    def __init__(
        self, output_size: Ints, return_mask: bool = False, name: str | None = None
    ) -> None:
        super().__init__()
        self._output_size, self._return_mask, self._name = output_size, return_mask, name

    def forward(self, x: Tensor) -> Any:
        return self._function(x, self._output_size, self._return_mask)


class AdaptiveMaxPool2D(_AdaptiveMaxPool):
    """`functional.adaptive_max_pool2d`."""

    _function = staticmethod(F.adaptive_max_pool2d)


class AdaptiveMaxPool3D(_AdaptiveMaxPool):
    """`functional.adaptive_max_pool3d`."""

    _function = staticmethod(F.adaptive_max_pool3d)


class _FractionalMaxPool(_SizedPool):
    _function: Callable[..., Any]

    @public_with(return_indices="return_mask")
    def __init__(
        self,
        output_size: Ints,
        kernel_size: Ints | None = None,
        random_u: float | None = None,
        return_mask: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._output_size, self._kernel_size, self._random_u = output_size, kernel_size, random_u
        self._return_mask, self._name = return_mask, name

    def forward(self, x: Tensor) -> Any:
        window = self._output_size, self._kernel_size, self._random_u
        return self._function(x, *window, self._return_mask)


class FractionalMaxPool2D(_FractionalMaxPool):
    """`functional.fractional_max_pool2d`."""

    _function = staticmethod(F.fractional_max_pool2d)


class FractionalMaxPool3D(_FractionalMaxPool):
    """`functional.fractional_max_pool3d`."""

    _function = staticmethod(F.fractional_max_pool3d)


AdaptiveMaxPool1d = AdaptiveMaxPool1D
AdaptiveMaxPool2d = AdaptiveMaxPool2D
AdaptiveMaxPool3d = AdaptiveMaxPool3D
