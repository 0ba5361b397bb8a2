"""MobileNet (Howard et al., 2017)."""

from typing import Any

from paddle import Tensor, nn

from ..ops import ConvNormActivation
from .parts import chain
from .pretrained import with_weights

#: Each block's name, channels and stride.
_BLOCKS = (
    *(("2_1", 64, 1), ("2_2", 128, 2), ("3_1", 128, 1), ("3_2", 256, 2)),
    *(("4_1", 256, 1), ("4_2", 512, 2), *((f"5_{n}", 512, 1) for n in range(1, 6))),
    *(("5_6", 1024, 2), ("6", 1024, 1)),
)


class MobileNetV1(nn.Layer):
    """Depthwise separable convolutions, with `scale` times the usual channels."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        channels = int(32 * scale)
        self.conv1 = ConvNormActivation(3, channels, stride=2)
        for name, width, stride in _BLOCKS:
            block = chain(
                _depthwise_conv=ConvNormActivation(channels, channels, 3, stride, groups=channels),
                _pointwise_conv=ConvNormActivation(channels, channels := int(width * scale), 1),
            )
            self.add_sublayer(f"conv{name}", block)
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.fc = nn.Linear(channels, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        for name, _, _ in _BLOCKS:
            x = getattr(self, f"conv{name}")(x)
        x = self.pool2d_avg(x) if self.with_pool else x
        return self.fc(x.flatten(1)) if self.num_classes > 0 else x


def mobilenet_v1(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV1:
    """Build a `MobileNetV1`."""
    return with_weights(MobileNetV1(scale, **kwargs), f"mobilenet_v1_x{float(scale)}", pretrained)
