"""ResNet (He et al., 2016), ResNeXt (Xie et al., 2017) and wide ResNets."""

from collections.abc import Callable

from paddle import Tensor, nn
from paddle.devices.errors import failed_check

from .parts import require_choice
from .pretrained import variant

_DEPTHS = {
    18: (2, 2, 2, 2),
    34: (3, 4, 6, 3),
    50: (3, 4, 6, 3),
    101: (3, 4, 23, 3),
    152: (3, 8, 36, 3),
}


def _conv(
    inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1, groups: int = 1
) -> nn.Conv2D:
    padding = size // 2 * dilation
    return nn.Conv2D(inputs, outputs, size, stride, padding, dilation, groups, bias_attr=False)


class BasicBlock(nn.Layer):
    """Two 3x3 convolutions beside a shortcut."""

    expansion = 1

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Layer | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Callable[..., nn.Layer] | None = None,
    ) -> None:
        super().__init__()
        if (groups, base_width) != (1, 64):
            raise failed_check("BasicBlock has no groups or width; use BottleneckBlock")
        norm = norm_layer or nn.BatchNorm2D
        self.conv1, self.bn1 = _conv(inplanes, planes, 3, stride, dilation), norm(planes)
        self.relu = nn.ReLU()
        self.conv2, self.bn2 = _conv(planes, planes, 3, dilation=dilation), norm(planes)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        return self.relu(y + (x if self.downsample is None else self.downsample(x)))


class BottleneckBlock(nn.Layer):
    """A narrow 3x3 convolution between two 1x1 ones, beside a shortcut."""

    expansion = 4

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Layer | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Callable[..., nn.Layer] | None = None,
    ) -> None:
        super().__init__()
        norm = norm_layer or nn.BatchNorm2D
        width, outputs = planes * base_width // 64 * groups, planes * self.expansion
        self.conv1, self.bn1 = _conv(inplanes, width, 1), norm(width)
        self.conv2, self.bn2 = _conv(width, width, 3, stride, dilation, groups), norm(width)
        self.conv3, self.bn3 = _conv(width, outputs, 1), norm(outputs)
        self.relu = nn.ReLU()
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        y = self.relu(self.bn1(self.conv1(x)))
        y = self.bn3(self.conv3(self.relu(self.bn2(self.conv2(y)))))
        return self.relu(y + (x if self.downsample is None else self.downsample(x)))


class ResNet(nn.Layer):
    """Four stages of residual blocks. With no classes, it gives its features."""

    def __init__(
        self,
        block: type[BasicBlock | BottleneckBlock],
        depth: int = 50,
        width: int = 64,
        num_classes: int = 1000,
        with_pool: bool = True,
        groups: int = 1,
    ) -> None:
        super().__init__()
        require_choice("depth", depth, _DEPTHS)
        self.num_classes, self.with_pool = num_classes, with_pool
        self.groups, self.base_width, self.inplanes = groups, width, 64
        self.conv1, self.bn1, self.relu = _conv(3, 64, 7, 2), nn.BatchNorm2D(64), nn.ReLU()
        self.maxpool = nn.MaxPool2D(3, 2, 1)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            self._make_layer(block, 64 << stage, count, 2 if stage else 1)
            for stage, count in enumerate(_DEPTHS[depth])
        )
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((1, 1))
        if num_classes > 0:
            self.fc = nn.Linear(self.inplanes, num_classes)

    def _make_layer(
        self, block: type[BasicBlock | BottleneckBlock], planes: int, blocks: int, stride: int = 1
    ) -> nn.Sequential:
        inputs, outputs, shortcut = self.inplanes, planes * block.expansion, None
        if stride != 1 or inputs != outputs:
            shortcut = nn.Sequential(_conv(inputs, outputs, 1, stride), nn.BatchNorm2D(outputs))
        self.inplanes = outputs
        return nn.Sequential(
            block(inputs, planes, stride, shortcut, self.groups, self.base_width),
            *(
                block(outputs, planes, 1, None, self.groups, self.base_width)
                for _ in range(blocks - 1)
            ),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        x = self.avgpool(x) if self.with_pool else x
        return self.fc(x.flatten(1)) if self.num_classes > 0 else x


resnet18 = variant("resnet18", ResNet, BasicBlock, 18)
resnet34 = variant("resnet34", ResNet, BasicBlock, 34)
resnet50 = variant("resnet50", ResNet, BottleneckBlock, 50)
resnet101 = variant("resnet101", ResNet, BottleneckBlock, 101)
resnet152 = variant("resnet152", ResNet, BottleneckBlock, 152)
resnext50_32x4d = variant("resnext50_32x4d", ResNet, BottleneckBlock, 50, width=4, groups=32)
resnext50_64x4d = variant("resnext50_64x4d", ResNet, BottleneckBlock, 50, width=4, groups=64)
resnext101_32x4d = variant("resnext101_32x4d", ResNet, BottleneckBlock, 101, width=4, groups=32)
resnext101_64x4d = variant("resnext101_64x4d", ResNet, BottleneckBlock, 101, width=4, groups=64)
resnext152_32x4d = variant("resnext152_32x4d", ResNet, BottleneckBlock, 152, width=4, groups=32)
resnext152_64x4d = variant("resnext152_64x4d", ResNet, BottleneckBlock, 152, width=4, groups=64)
wide_resnet50_2 = variant("wide_resnet50_2", ResNet, BottleneckBlock, 50, width=128)
wide_resnet101_2 = variant("wide_resnet101_2", ResNet, BottleneckBlock, 101, width=128)
