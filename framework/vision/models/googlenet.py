"""GoogLeNet (Szegedy et al., 2015), with activations where Paddle's checkpoints expect them."""

import paddle
from paddle import ParamAttr, Tensor, nn
from paddle.nn.functional import relu

from .parts import chain, dropout, uniform
from .pretrained import variant


def _conv(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    return chain(_conv=nn.Conv2D(inputs, outputs, size, stride, size // 2, bias_attr=False))


def _xavier(fan_in: int) -> ParamAttr:
    return uniform(fan_in / 3)


class Inception(nn.Layer):
    """Filters of three sizes and a pooling, side by side. The larger ones reduce channels first."""

    def __init__(
        self, inputs: int, one: int, three: tuple[int, int], five: tuple[int, int], pooled: int
    ) -> None:
        super().__init__()
        self._conv1 = _conv(inputs, one, 1)
        self._conv3r, self._conv3 = _conv(inputs, three[0], 1), _conv(*three, 3)
        self._conv5r, self._conv5 = _conv(inputs, five[0], 1), _conv(*five, 5)
        self._pool, self._convprj = nn.MaxPool2D(3, 1, 1), _conv(inputs, pooled, 1)

    def forward(self, x: Tensor) -> Tensor:
        three, five = self._conv3(self._conv3r(x)), self._conv5(self._conv5r(x))
        return relu(paddle.concat([self._conv1(x), three, five, self._convprj(self._pool(x))], 1))


class GoogLeNet(nn.Layer):
    """For 224x224 images. It gives the results of the main head and of two auxiliary ones."""

    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        self._conv, self._pool = _conv(3, 64, 7, 2), nn.MaxPool2D(3, 2)
        self._conv_1, self._conv_2 = _conv(64, 64, 1), _conv(64, 192, 3)
        self._ince3a = Inception(192, 64, (96, 128), (16, 32), 32)
        self._ince3b = Inception(256, 128, (128, 192), (32, 96), 64)
        self._ince4a = Inception(480, 192, (96, 208), (16, 48), 64)
        self._ince4b = Inception(512, 160, (112, 224), (24, 64), 64)
        self._ince4c = Inception(512, 128, (128, 256), (24, 64), 64)
        self._ince4d = Inception(512, 112, (144, 288), (32, 64), 64)
        self._ince4e = Inception(528, 256, (160, 320), (32, 128), 128)
        self._ince5a = Inception(832, 256, (160, 320), (32, 128), 128)
        self._ince5b = Inception(832, 384, (192, 384), (48, 128), 128)
        if with_pool:
            self._pool_5 = nn.AdaptiveAvgPool2D(1)
            self._pool_o1, self._pool_o2 = nn.AvgPool2D(5, 3), nn.AvgPool2D(5, 3)
        if num_classes > 0:
            self._drop, self._fc_out = dropout(0.4), nn.Linear(1024, num_classes, _xavier(1024))
            self._conv_o1, self._fc_o1 = _conv(512, 128, 1), nn.Linear(1152, 1024, _xavier(2048))
            self._drop_o1, self._out1 = dropout(0.7), nn.Linear(1024, num_classes, _xavier(1024))
            self._conv_o2, self._fc_o2 = _conv(528, 128, 1), nn.Linear(1152, 1024, _xavier(2048))
            self._drop_o2, self._out2 = dropout(0.7), nn.Linear(1024, num_classes, _xavier(1024))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = self._pool(self._conv_2(self._conv_1(self._pool(self._conv(inputs)))))
        early = self._ince4a(self._pool(self._ince3b(self._ince3a(x))))
        middle = self._ince4d(self._ince4c(self._ince4b(early)))
        x = self._ince5b(self._ince5a(self._pool(self._ince4e(middle))))
        if self.with_pool:
            x, early, middle = self._pool_5(x), self._pool_o1(early), self._pool_o2(middle)
        if self.num_classes > 0:
            x = self._fc_out(self._drop(x).flatten(1))
            early = self._out1(self._drop_o1(relu(self._fc_o1(self._conv_o1(early).flatten(1)))))
            middle = self._out2(self._drop_o2(self._fc_o2(self._conv_o2(middle).flatten(1))))
        return x, early, middle


googlenet = variant("googlenet", GoogLeNet)
