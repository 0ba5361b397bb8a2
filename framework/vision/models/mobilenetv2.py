"""MobileNetV2 (Sandler et al., 2018)."""

from functools import partial
from typing import Any

from paddle import Tensor, nn

from ..ops import ConvNormActivation
from .parts import divisible
from .pretrained import with_weights

#: Each stage's expansion, channels, number of blocks and stride.
_STAGES = (
    *((1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2)),
    *((6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)),
)
_conv = partial(ConvNormActivation, activation_layer=nn.ReLU6)


class InvertedResidual(nn.Layer):
    """Widen, filter each channel, and narrow again."""

    def __init__(self, inp: int, oup: int, stride: int, expand_ratio: float) -> None:
        super().__init__()
        hidden = round(inp * expand_ratio)
        self.use_res_connect = stride == 1 and inp == oup
        self.conv = nn.Sequential(
            *([_conv(inp, hidden, 1)] if expand_ratio != 1 else []),
            _conv(hidden, hidden, 3, stride, groups=hidden),
            nn.Conv2D(hidden, oup, 1, bias_attr=False),
            nn.BatchNorm2D(oup),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.conv(x) if self.use_res_connect else self.conv(x)


class MobileNetV2(nn.Layer):
    """Inverted residual blocks, with `scale` times the usual channels."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        channels, self.last_channel = divisible(32 * scale), divisible(1280 * max(1, scale))
        layers: list[nn.Layer] = [_conv(3, channels, stride=2)]
        for expansion, width, count, first_stride in _STAGES:
            for stride in [first_stride] + [1] * (count - 1):
                inputs, channels = channels, divisible(width * scale)
                layers.append(InvertedResidual(inputs, channels, stride, expansion))
        self.features = nn.Sequential(*layers, _conv(channels, self.last_channel, 1))
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(
                nn.Dropout(0.2), nn.Linear(self.last_channel, num_classes)
            )

    def forward(self, x: Tensor) -> Tensor:
        x = self.features(x)
        x = self.pool2d_avg(x) if self.with_pool else x
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


def mobilenet_v2(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV2:
    """Build a `MobileNetV2`."""
    return with_weights(MobileNetV2(scale, **kwargs), f"mobilenet_v2_x{float(scale)}", pretrained)
