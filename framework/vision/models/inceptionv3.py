"""Inception v3 (Szegedy et al., 2016)."""

import paddle
from paddle import Tensor, nn

from ..ops import ConvNormActivation as Conv
from .parts import chain, dropout, uniform
from .pretrained import variant


def _halving(inputs: int, outputs: int) -> Conv:
    return Conv(inputs, outputs, 3, stride=2, padding=0)


def _smoothing() -> nn.Layer:
    return nn.AvgPool2D(3, 1, 1, exclusive=False)


class InceptionA(nn.Layer):
    def __init__(self, inputs: int, pooled: int) -> None:
        super().__init__()
        self.branch1x1 = Conv(inputs, 64, 1)
        self.branch5x5_1, self.branch5x5_2 = Conv(inputs, 48, 1), Conv(48, 64, 5)
        self.branch3x3dbl_1 = Conv(inputs, 64, 1)
        self.branch3x3dbl_2, self.branch3x3dbl_3 = Conv(64, 96), Conv(96, 96)
        self.branch_pool, self.branch_pool_conv = _smoothing(), Conv(inputs, pooled, 1)

    def forward(self, x: Tensor) -> Tensor:
        branches = [
            self.branch1x1(x),
            self.branch5x5_2(self.branch5x5_1(x)),
            self.branch3x3dbl_3(self.branch3x3dbl_2(self.branch3x3dbl_1(x))),
            self.branch_pool_conv(self.branch_pool(x)),
        ]
        return paddle.concat(branches, 1)


class InceptionB(nn.Layer):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.branch3x3 = _halving(inputs, 384)
        self.branch3x3dbl_1 = Conv(inputs, 64, 1)
        self.branch3x3dbl_2, self.branch3x3dbl_3 = Conv(64, 96), _halving(96, 96)
        self.branch_pool = nn.MaxPool2D(3, 2)

    def forward(self, x: Tensor) -> Tensor:
        double = self.branch3x3dbl_3(self.branch3x3dbl_2(self.branch3x3dbl_1(x)))
        return paddle.concat([self.branch3x3(x), double, self.branch_pool(x)], 1)


class InceptionC(nn.Layer):
    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.branch1x1 = Conv(inputs, 192, 1)
        self.branch7x7_1 = Conv(inputs, hidden, 1)
        self.branch7x7_2 = Conv(hidden, hidden, (1, 7))
        self.branch7x7_3 = Conv(hidden, 192, (7, 1))
        self.branch7x7dbl_1 = Conv(inputs, hidden, 1)
        self.branch7x7dbl_2 = Conv(hidden, hidden, (7, 1))
        self.branch7x7dbl_3 = Conv(hidden, hidden, (1, 7))
        self.branch7x7dbl_4 = Conv(hidden, hidden, (7, 1))
        self.branch7x7dbl_5 = Conv(hidden, 192, (1, 7))
        self.branch_pool, self.branch_pool_conv = _smoothing(), Conv(inputs, 192, 1)

    def forward(self, x: Tensor) -> Tensor:
        double = self.branch7x7dbl_3(self.branch7x7dbl_2(self.branch7x7dbl_1(x)))
        branches = [
            self.branch1x1(x),
            self.branch7x7_3(self.branch7x7_2(self.branch7x7_1(x))),
            self.branch7x7dbl_5(self.branch7x7dbl_4(double)),
            self.branch_pool_conv(self.branch_pool(x)),
        ]
        return paddle.concat(branches, 1)


class InceptionD(nn.Layer):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.branch3x3_1, self.branch3x3_2 = Conv(inputs, 192, 1), _halving(192, 320)
        self.branch7x7x3_1, self.branch7x7x3_2 = Conv(inputs, 192, 1), Conv(192, 192, (1, 7))
        self.branch7x7x3_3, self.branch7x7x3_4 = Conv(192, 192, (7, 1)), _halving(192, 192)
        self.branch_pool = nn.MaxPool2D(3, 2)

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.branch3x3_2(self.branch3x3_1(x))
        wide = self.branch7x7x3_3(self.branch7x7x3_2(self.branch7x7x3_1(x)))
        return paddle.concat([narrow, self.branch7x7x3_4(wide), self.branch_pool(x)], 1)


class InceptionE(nn.Layer):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.branch1x1 = Conv(inputs, 320, 1)
        self.branch3x3_1 = Conv(inputs, 384, 1)
        self.branch3x3_2a, self.branch3x3_2b = Conv(384, 384, (1, 3)), Conv(384, 384, (3, 1))
        self.branch3x3dbl_1, self.branch3x3dbl_2 = Conv(inputs, 448, 1), Conv(448, 384)
        self.branch3x3dbl_3a, self.branch3x3dbl_3b = Conv(384, 384, (1, 3)), Conv(384, 384, (3, 1))
        self.branch_pool, self.branch_pool_conv = _smoothing(), Conv(inputs, 192, 1)

    def forward(self, x: Tensor) -> Tensor:
        single, double = self.branch3x3_1(x), self.branch3x3dbl_2(self.branch3x3dbl_1(x))
        branches = [
            self.branch1x1(x),
            *(self.branch3x3_2a(single), self.branch3x3_2b(single)),
            *(self.branch3x3dbl_3a(double), self.branch3x3dbl_3b(double)),
            self.branch_pool_conv(self.branch_pool(x)),
        ]
        return paddle.concat(branches, 1)


class InceptionV3(nn.Layer):
    """For images of about 299x299. With no classes, it gives its features."""

    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        self.inception_stem = chain(
            conv_1a_3x3=_halving(3, 32),
            conv_2a_3x3=Conv(32, 32, padding=0),
            conv_2b_3x3=Conv(32, 64),
            max_pool=nn.MaxPool2D(3, 2),
            conv_3b_1x1=Conv(64, 80, 1),
            conv_4a_3x3=Conv(80, 192, padding=0),
            last_pool=nn.MaxPool2D(3, 2),
        )
        self.inception_block_list = nn.Sequential(
            *(InceptionA(192, 32), InceptionA(256, 64), InceptionA(288, 64), InceptionB(288)),
            *(InceptionC(768, hidden) for hidden in (128, 160, 160, 192)),
            *(InceptionD(768), InceptionE(1280), InceptionE(2048)),
        )
        if with_pool:
            self.avg_pool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.dropout, self.fc = dropout(0.2), nn.Linear(2048, num_classes, uniform(2048))

    def forward(self, x: Tensor) -> Tensor:
        x = self.inception_block_list(self.inception_stem(x))
        x = self.avg_pool(x) if self.with_pool else x
        return self.fc(self.dropout(x.flatten(1))) if self.num_classes > 0 else x


inception_v3 = variant("inception_v3", InceptionV3)
