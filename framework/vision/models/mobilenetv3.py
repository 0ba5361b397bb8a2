"""MobileNetV3 (Howard et al., 2019)."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from paddle import Tensor, nn

from ..ops import ConvNormActivation
from .parts import divisible
from .pretrained import with_weights


class _Block(NamedTuple):
    size: int
    hidden: int
    channels: int
    excites: bool
    activation: type[nn.Layer]
    stride: int = 1


_SMALL = (
    _Block(3, 16, 16, True, nn.ReLU, 2),
    _Block(3, 72, 24, False, nn.ReLU, 2),
    _Block(3, 88, 24, False, nn.ReLU),
    _Block(5, 96, 40, True, nn.Hardswish, 2),
    *[_Block(5, 240, 40, True, nn.Hardswish)] * 2,
    _Block(5, 120, 48, True, nn.Hardswish),
    _Block(5, 144, 48, True, nn.Hardswish),
    _Block(5, 288, 96, True, nn.Hardswish, 2),
    *[_Block(5, 576, 96, True, nn.Hardswish)] * 2,
)
_LARGE = (
    _Block(3, 16, 16, False, nn.ReLU),
    _Block(3, 64, 24, False, nn.ReLU, 2),
    _Block(3, 72, 24, False, nn.ReLU),
    _Block(5, 72, 40, True, nn.ReLU, 2),
    *[_Block(5, 120, 40, True, nn.ReLU)] * 2,
    _Block(3, 240, 80, False, nn.Hardswish, 2),
    _Block(3, 200, 80, False, nn.Hardswish),
    *[_Block(3, 184, 80, False, nn.Hardswish)] * 2,
    _Block(3, 480, 112, True, nn.Hardswish),
    _Block(3, 672, 112, True, nn.Hardswish),
    _Block(5, 672, 160, True, nn.Hardswish, 2),
    *[_Block(5, 960, 160, True, nn.Hardswish)] * 2,
)
_conv = partial(ConvNormActivation, norm_layer=partial(nn.BatchNorm2D, epsilon=1e-3, momentum=0.99))


class SqueezeExcitation(nn.Layer):
    """Scale each channel by a gate that sees the whole image."""

    def __init__(self, input_channels: int, squeeze_channels: int) -> None:
        super().__init__()
        self.avgpool = nn.AdaptiveAvgPool2D(1)
        self.fc1 = nn.Conv2D(input_channels, squeeze_channels, 1)
        self.fc2 = nn.Conv2D(squeeze_channels, input_channels, 1)
        self.activation, self.scale_activation = nn.ReLU(), nn.Hardsigmoid()

    def forward(self, x: Tensor) -> Tensor:
        return x * self.scale_activation(self.fc2(self.activation(self.fc1(self.avgpool(x)))))


class InvertedResidual(nn.Layer):
    """Widen, filter each channel, perhaps gate, and narrow again."""

    def __init__(self, inputs: int, block: _Block, scale: float) -> None:
        super().__init__()
        hidden, outputs = divisible(block.hidden * scale), divisible(block.channels * scale)
        activated = partial(_conv, activation_layer=block.activation)
        self.use_res_connect = block.stride == 1 and inputs == outputs
        if hidden != inputs:
            self.expand_conv = activated(inputs, hidden, 1)
        self.bottleneck_conv = activated(hidden, hidden, block.size, block.stride, groups=hidden)
        if block.excites:
            self.mid_se = SqueezeExcitation(hidden, divisible(hidden // 4))
        self.linear_conv = _conv(hidden, outputs, 1, activation_layer=None)

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for layer in self.children():
            y = layer(y)
        return x + y if self.use_res_connect else y


class MobileNetV3(nn.Layer):
    """What the small and the large network share."""

    def __init__(
        self, blocks: Sequence[_Block], hidden: int, scale: float, num_classes: int, with_pool: bool
    ) -> None:
        super().__init__()
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        widths = [divisible(width * scale) for width in (16, *(b.channels for b in blocks))]
        self.conv = _conv(3, widths[0], stride=2, activation_layer=nn.Hardswish)
        self.blocks = nn.Sequential(
            *(InvertedResidual(widths[n], block, scale) for n, block in enumerate(blocks))
        )
        self.lastconv = _conv(widths[-1], 6 * widths[-1], 1, activation_layer=nn.Hardswish)
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.last_channel = divisible(hidden * scale)
            self.classifier = nn.Sequential(
                *(nn.Linear(6 * widths[-1], self.last_channel), nn.Hardswish(), nn.Dropout(0.2)),
                nn.Linear(self.last_channel, num_classes),
            )

    def forward(self, x: Tensor) -> Tensor:
        x = self.lastconv(self.blocks(self.conv(x)))
        x = self.avgpool(x) if self.with_pool else x
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


class MobileNetV3Small(MobileNetV3):
    """The small network, with `scale` times the usual channels."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_SMALL, 1024, scale, num_classes, with_pool)


def mobilenet_v3_small(
    pretrained: bool = False, scale: float = 1.0, **kwargs: Any
) -> MobileNetV3Small:
    """Build a `MobileNetV3Small`."""
    model = MobileNetV3Small(scale, **kwargs)
    return with_weights(model, f"mobilenet_v3_small_x{float(scale)}", pretrained)


class MobileNetV3Large(MobileNetV3):
    """The large network, with `scale` times the usual channels."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_LARGE, 1280, scale, num_classes, with_pool)


def mobilenet_v3_large(
    pretrained: bool = False, scale: float = 1.0, **kwargs: Any
) -> MobileNetV3Large:
    """Build a `MobileNetV3Large`."""
    model = MobileNetV3Large(scale, **kwargs)
    return with_weights(model, f"mobilenet_v3_large_x{float(scale)}", pretrained)
