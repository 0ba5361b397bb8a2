"""Convolution layers."""

import math
from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, PlaceLike
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.core.promotion import default_float
from paddle.ops.nn.windows import given_shape
from paddle.tensor.arguments import Ints
from paddle.tensor.conventions import public

from ..functional.conv import conv_transpose
from ..functional.data_format import is_channels_last
from ..functional.windows import padding_pairs, per_axis, same_dilation, same_padding, spatial_sizes
from ..initializer import Normal
from .layers import Layer

__all__ = [
    "Conv1D",
    "Conv1DTranspose",
    "Conv1d",
    "Conv2D",
    "Conv2DTranspose",
    "Conv2d",
    "Conv3D",
    "Conv3DTranspose",
    "Conv3d",
]

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Layer):
    """What convolutions of every rank hold. The attributes have Paddle's names."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        transposed: bool,
        dims: int,
        stride: Ints = 1,
        padding: Ints | str = 0,
        padding_mode: str = "zeros",
        output_padding: Ints = 0,
        dilation: Ints = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(dtype=dtype or default_float())
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise invalid_argument(
                f"got {in_channels} and {out_channels} channels, expected multiples of {groups}"
            )
        if padding_mode not in _PADDING_MODES:
            raise invalid_argument(
                f"got padding_mode {padding_mode!r}, expected one of {_PADDING_MODES}"
            )
        if weight_attr is False:
            raise invalid_argument("got weight_attr=False, but the weight cannot be left out")
        self._in_channels, self._out_channels, self._groups = in_channels, out_channels, groups
        self._kernel_size = list(per_axis(kernel_size, dims, "kernel_size"))
        self._stride = list(per_axis(stride, dims, "stride"))
        self._dilation = list(per_axis(dilation, dims, "dilation"))
        self._data_format, self._last = data_format, is_channels_last(data_format, dims + 2)
        self._channel_dim = dims + 1 if self._last else 1
        self._padding, self._padding_mode = padding, padding_mode
        self._pairs = padding_pairs(padding, dims, self._last)
        self.output_padding = output_padding
        self._param_attr, self._bias_attr = weight_attr, bias_attr

        first, second = (in_channels, out_channels) if transposed else (out_channels, in_channels)
        fan_in = max(in_channels * math.prod(self._kernel_size), 1)
        self.weight = self.create_parameter(
            [first, second // groups, *self._kernel_size],
            weight_attr,
            default_initializer=None if transposed else Normal(0.0, math.sqrt(2 / fan_in)),
            device=device,
        )
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True, device=device)

    @property
    def _updated_padding(self) -> list[int]:
        """The padding in use, which programs set to change a layer that is already built."""
        pairs = self._pairs or ((0, 0),) * len(self._stride)
        return [a for a, _ in pairs] if all(a == b for a, b in pairs) else list(sum(pairs, ()))

    @_updated_padding.setter
    def _updated_padding(self, padding: Any) -> None:
        self._pairs = padding_pairs(padding, len(self._stride), self._last)

    def extra_repr(self) -> str:
        ones = [1] * len(self._stride)
        options = [
            ("kernel_size", self._kernel_size, None),
            ("stride", self._stride, ones),
            ("padding", self._padding, 0),
            ("padding_mode", self._padding_mode, "zeros"),
            ("output_padding", self.output_padding, 0),
            ("dilation", self._dilation, ones),
            ("groups", self._groups, 1),
            ("data_format", self._data_format, None),
        ]
        given = (f"{name}={value}" for name, value, usual in options if value != usual)
        return ", ".join([str(self._in_channels), str(self._out_channels), *given])


class _Conv(_ConvNd):
    @public
    def forward(self, x: Tensor) -> Tensor:
        stride, dilation, last = tuple(self._stride), tuple(self._dilation), self._last
        if not (padding := self._pairs):
            sizes = spatial_sizes(x.dims, len(stride), last)
            padding = same_padding(sizes, self.weight.dims[2:], stride)
            dilation = same_dilation(dilation)
        if self._padding_mode != "zeros":
            x = ops.pad(x, 0, given_shape(((0, 0), (0, 0), *padding), last), self._padding_mode)
            padding = ((0, 0),) * len(stride)
        return ops.conv(x, self.weight, self.bias, stride, padding, dilation, self._groups, last)


class _ConvTranspose(_ConvNd):
    @public
    def forward(self, x: Tensor, output_size: Ints | None = None) -> Tensor:
        extra = self.output_padding if output_size is None else 0
        options = self._stride, self._pairs or "SAME", self._dilation, self._data_format
        rank = len(self._stride)
        return conv_transpose(
            rank, x, self.weight, self.bias, self._groups, extra, output_size, *options
        )


class Conv1D(_Conv):
    """`functional.conv1d`. `bias=False` or `bias_attr=False` leaves the bias out."""

    @public
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCL",
    ) -> None:
        window = stride, padding, padding_mode, 0, dilation, groups
        rest = weight_attr, bias_attr if bias else False, data_format, device, dtype
        super().__init__(in_channels, out_channels, kernel_size, False, 1, *window, *rest)


class Conv2D(_Conv):
    """`functional.conv2d`. `bias=False` or `bias_attr=False` leaves the bias out."""

    @public
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
    ) -> None:
        window = stride, padding, padding_mode, 0, dilation, groups
        rest = weight_attr, bias_attr if bias else False, data_format, device, dtype
        super().__init__(in_channels, out_channels, kernel_size, False, 2, *window, *rest)


class Conv3D(_Conv):
    """`functional.conv3d`. `bias=False` or `bias_attr=False` leaves the bias out."""

    @public
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCDHW",
    ) -> None:
        window = stride, padding, padding_mode, 0, dilation, groups
        rest = weight_attr, bias_attr if bias else False, data_format, device, dtype
        super().__init__(in_channels, out_channels, kernel_size, False, 3, *window, *rest)


class Conv1DTranspose(_ConvTranspose):
    """`functional.conv1d_transpose`."""

    @public
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints | str = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        dilation: Ints = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCL",
    ) -> None:
        window = stride, padding, "zeros", output_padding, dilation, groups
        rest = weight_attr, bias_attr, data_format
        super().__init__(in_channels, out_channels, kernel_size, True, 1, *window, *rest)


class Conv2DTranspose(_ConvTranspose):
    """`functional.conv2d_transpose`."""

    @public
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints | str = 0,
        output_padding: Ints = 0,
        dilation: Ints = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
    ) -> None:
        window = stride, padding, "zeros", output_padding, dilation, groups
        rest = weight_attr, bias_attr, data_format
        super().__init__(in_channels, out_channels, kernel_size, True, 2, *window, *rest)


class Conv3DTranspose(_ConvTranspose):
    """`functional.conv3d_transpose`."""

    @public
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints | str = 0,
        output_padding: Ints = 0,
        dilation: Ints = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCDHW",
    ) -> None:
        window = stride, padding, "zeros", output_padding, dilation, groups
        rest = weight_attr, bias_attr, data_format
        super().__init__(in_channels, out_channels, kernel_size, True, 3, *window, *rest)


Conv1d, Conv2d, Conv3d = Conv1D, Conv2D, Conv3D
