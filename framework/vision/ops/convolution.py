"""Deformable convolution, and the block that many image models repeat."""

from collections.abc import Callable
from typing import Any

from paddle import Tensor, nn, ops
from paddle.devices.errors import failed_check
from paddle.nn.functional.windows import per_axis
from paddle.tensor.arguments import Ints
from paddle.tensor.conventions import public


@public
def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    dilation: Ints = 1,
    deformable_groups: int = 1,
    groups: int = 1,
    mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """A convolution whose taps each move by an `offset` (y, x), and are scaled by `mask`."""
    out = ops.deformable_conv(
        *(x, offset, weight, mask),
        stride=per_axis(stride, 2, "stride"),
        padding=per_axis(padding, 2, "padding"),
        dilation=per_axis(dilation, 2, "dilation"),
        deformable_groups=deformable_groups,
        groups=groups,
    )
    return out if bias is None else out + ops.reshape(bias, (weight.dims[0], 1, 1))


class DeformConv2D(nn.Layer):
    """`deform_conv2d` with a weight and a bias of its own."""

    @public
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints = 0,
        dilation: Ints = 1,
        deformable_groups: int = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise failed_check(
                f"got {in_channels} and {out_channels} channels, expected multiples of {groups}"
            )
        if weight_attr is False:
            raise failed_check("got weight_attr=False, but the weight cannot be left out")
        self._settings = stride, padding, dilation, deformable_groups, groups
        height, width = per_axis(kernel_size, 2, "kernel_size")
        start = nn.initializer.Normal(0, (2 / (in_channels * height * width)) ** 0.5)
        self.weight = self.create_parameter(
            [out_channels, in_channels // groups, height, width],
            weight_attr,
            default_initializer=start,
        )
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        return deform_conv2d(x, offset, self.weight, self.bias, *self._settings, mask)


class ConvNormActivation(nn.Sequential):
    """A convolution, a norm and an activation. By default it pads to keep the size."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints = 3,
        stride: Ints = 1,
        padding: Ints | str | None = None,
        groups: int = 1,
        norm_layer: Callable[..., nn.Layer] | None = nn.BatchNorm2D,
        activation_layer: Callable[..., nn.Layer] | None = nn.ReLU,
        dilation: int = 1,
        bias: bool | None = None,
    ) -> None:
        if padding is None:
            padding = [
                (size - 1) // 2 * dilation for size in per_axis(kernel_size, 2, "kernel_size")
            ]
        has_bias = norm_layer is None if bias is None else bias
        conv = nn.Conv2D(
            *(in_channels, out_channels, kernel_size, stride, padding, dilation, groups),
            bias_attr=None if has_bias else False,
        )
        norm = [] if norm_layer is None else [norm_layer(out_channels)]
        super().__init__(conv, *norm, *([] if activation_layer is None else [activation_layer()]))
