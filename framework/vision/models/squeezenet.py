"""SqueezeNet (Iandola et al., 2016)."""

import paddle
from paddle import Tensor, nn
from paddle.nn.functional import relu

from .parts import chain, dropout, require_choice
from .pretrained import variant

#: The fire modules that a pooling follows, in each version.
_POOLED = {"1.0": (3, 7), "1.1": (2, 4)}


class Fire(nn.Layer):
    """Squeeze to a few channels, and expand to eight times as many with two sizes of filter."""

    def __init__(self, inputs: int, squeezed: int) -> None:
        super().__init__()
        self._conv = chain(_conv=nn.Conv2D(inputs, squeezed, 1))
        self._conv_path1 = chain(_conv=nn.Conv2D(squeezed, 4 * squeezed, 1))
        self._conv_path2 = chain(_conv=nn.Conv2D(squeezed, 4 * squeezed, 3, padding=1))

    def forward(self, x: Tensor) -> Tensor:
        x = relu(self._conv(x))
        return relu(paddle.concat([self._conv_path1(x), self._conv_path2(x)], 1))


class SqueezeNet(nn.Layer):
    """Version "1.0" or "1.1". Without the pooling, it gives a map for each class."""

    def __init__(self, version: str, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        require_choice("version", version, _POOLED)
        self.version, self.num_classes, self.with_pool = version, num_classes, with_pool
        channels, size, padding = (96, 7, 0) if version == "1.0" else (64, 3, 1)
        self._conv = nn.Conv2D(3, channels, size, 2, padding)
        self._pool = nn.MaxPool2D(3, 2)
        for n, squeezed in enumerate((16, 16, 32, 32, 48, 48, 64, 64), 1):
            self.add_sublayer(f"_conv{n}", Fire(channels, squeezed))
            channels = 8 * squeezed
        self._drop = dropout(0.5)
        if num_classes > 0:
            self._conv9 = nn.Conv2D(channels, num_classes, 1)
        self._avg_pool = nn.AdaptiveAvgPool2D(1)

    def forward(self, inputs: Tensor) -> Tensor:
        x = self._pool(relu(self._conv(inputs)))
        for n in range(1, 9):
            x = getattr(self, f"_conv{n}")(x)
            x = self._pool(x) if n in _POOLED[self.version] else x
        x = self._conv9(self._drop(x)) if self.num_classes > 0 else x
        return self._avg_pool(relu(x)).flatten(1) if self.with_pool else x


squeezenet1_0 = variant("squeezenet1_0", SqueezeNet, "1.0")
squeezenet1_1 = variant("squeezenet1_1", SqueezeNet, "1.1")
