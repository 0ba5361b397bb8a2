"""ShuffleNet V2 (Ma et al., 2018)."""

import paddle
from paddle import Tensor, nn
from paddle.nn.functional import channel_shuffle

from ..ops import ConvNormActivation
from .parts import require_choice
from .pretrained import variant

#: The channels of the three stages and of the last convolution, at each scale.
_WIDTHS = {
    0.25: (24, 48, 96, 512),
    0.33: (32, 64, 128, 512),
    0.5: (48, 96, 192, 1024),
    1.0: (116, 232, 464, 1024),
    1.5: (176, 352, 704, 1024),
    2.0: (224, 488, 976, 2048),
}
_DEPTHS = {2: 4, 3: 8, 4: 4}
_ACTIVATIONS = {"relu": nn.ReLU, "swish": nn.Swish, None: None}


def _depthwise(channels: int, stride: int) -> nn.Layer:
    return ConvNormActivation(channels, channels, 3, stride, groups=channels, activation_layer=None)


def _pointwise(inputs: int, outputs: int, act: str | None) -> nn.Layer:
    return ConvNormActivation(inputs, outputs, 1, activation_layer=_ACTIVATIONS[act])


class InvertedResidual(nn.Layer):
    """Transform half of the channels, and mix them with the rest."""

    def __init__(self, channels: int, act: str | None) -> None:
        super().__init__()
        half = channels // 2
        self._conv_pw = _pointwise(half, half, act)
        self._conv_dw = _depthwise(half, 1)
        self._conv_linear = _pointwise(half, half, act)

    def forward(self, x: Tensor) -> Tensor:
        kept, x = paddle.chunk(x, 2, 1)
        x = self._conv_linear(self._conv_dw(self._conv_pw(x)))
        return channel_shuffle(paddle.concat([kept, x], 1), 2)


class InvertedResidualDS(nn.Layer):
    """Halve the resolution along two paths, and mix them."""

    def __init__(self, inputs: int, outputs: int, act: str | None) -> None:
        super().__init__()
        half = outputs // 2
        self._conv_dw_1 = _depthwise(inputs, 2)
        self._conv_linear_1 = _pointwise(inputs, half, act)
        self._conv_pw_2 = _pointwise(inputs, half, act)
        self._conv_dw_2 = _depthwise(half, 2)
        self._conv_linear_2 = _pointwise(half, half, act)

    def forward(self, x: Tensor) -> Tensor:
        short = self._conv_linear_1(self._conv_dw_1(x))
        long = self._conv_linear_2(self._conv_dw_2(self._conv_pw_2(x)))
        return channel_shuffle(paddle.concat([short, long], 1), 2)


class ShuffleNetV2(nn.Layer):
    """Three stages of blocks that split and shuffle their channels."""

    def __init__(
        self,
        scale: float = 1.0,
        act: str | None = "relu",
        num_classes: int = 1000,
        with_pool: bool = True,
    ) -> None:
        super().__init__()
        require_choice("scale", scale, _WIDTHS)
        require_choice("act", act, _ACTIVATIONS)
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        channels, (*widths, features) = 24, _WIDTHS[scale]
        self._conv1 = ConvNormActivation(3, channels, 3, 2, activation_layer=_ACTIVATIONS[act])
        self._max_pool = nn.MaxPool2D(3, 2, 1)
        for (stage, depth), width in zip(_DEPTHS.items(), widths, strict=True):
            self.add_sublayer(f"{stage}_1", InvertedResidualDS(channels, width, act))
            for n in range(2, depth + 1):
                self.add_sublayer(f"{stage}_{n}", InvertedResidual(width, act))
            channels = width
        self._last_conv = _pointwise(channels, features, act)
        if with_pool:
            self._pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self._fc = nn.Linear(features, num_classes)

    def forward(self, inputs: Tensor) -> Tensor:
        x = self._max_pool(self._conv1(inputs))
        for stage, depth in _DEPTHS.items():
            for n in range(1, depth + 1):
                x = getattr(self, f"{stage}_{n}")(x)
        x = self._last_conv(x)
        x = self._pool2d_avg(x) if self.with_pool else x
        return self._fc(x.flatten(1)) if self.num_classes > 0 else x


shufflenet_v2_x0_25 = variant("shufflenet_v2_x0_25", ShuffleNetV2, 0.25)
shufflenet_v2_x0_33 = variant("shufflenet_v2_x0_33", ShuffleNetV2, 0.33)
shufflenet_v2_x0_5 = variant("shufflenet_v2_x0_5", ShuffleNetV2, 0.5)
shufflenet_v2_x1_0 = variant("shufflenet_v2_x1_0", ShuffleNetV2, 1.0)
shufflenet_v2_x1_5 = variant("shufflenet_v2_x1_5", ShuffleNetV2, 1.5)
shufflenet_v2_x2_0 = variant("shufflenet_v2_x2_0", ShuffleNetV2, 2.0)
shufflenet_v2_swish = variant("shufflenet_v2_swish", ShuffleNetV2, 1.0, "swish")
