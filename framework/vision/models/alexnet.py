"""AlexNet (Krizhevsky, 2014)."""

from paddle import Tensor, nn
from paddle.nn.functional import relu

from .parts import chain, dropout, uniform
from .pretrained import variant


def _conv(inputs: int, outputs: int, size: int, stride: int = 1, padding: int = 1) -> nn.Conv2D:
    start = uniform(inputs * size * size)
    return nn.Conv2D(inputs, outputs, size, stride, padding, weight_attr=start, bias_attr=start)


def _pooled(conv: nn.Conv2D) -> nn.Sequential:
    return chain(_conv=conv, relu=nn.ReLU(), _pool=nn.MaxPool2D(3, 2))


class AlexNet(nn.Layer):
    """For 224x224 images. With no classes, it gives its feature maps."""

    def __init__(self, num_classes: int = 1000) -> None:
        super().__init__()
        self.num_classes = num_classes
        self._conv1 = _pooled(_conv(3, 64, 11, stride=4, padding=2))
        self._conv2 = _pooled(_conv(64, 192, 5, padding=2))
        self._conv3 = _conv(192, 384, 3)
        self._conv4 = _conv(384, 256, 3)
        self._conv5 = _pooled(_conv(256, 256, 3))
        if num_classes > 0:
            start = uniform(256 * 6 * 6)
            self._drop1 = dropout(0.5)
            self._fc6 = nn.Linear(256 * 6 * 6, 4096, start, start)
            self._drop2 = dropout(0.5)
            self._fc7 = nn.Linear(4096, 4096, start, start)
            self._fc8 = nn.Linear(4096, num_classes, start, start)

    def forward(self, inputs: Tensor) -> Tensor:
        x = self._conv2(self._conv1(inputs))
        x = self._conv5(relu(self._conv4(relu(self._conv3(x)))))
        if self.num_classes <= 0:
            return x
        x = relu(self._fc6(self._drop1(x.flatten(1))))
        return self._fc8(relu(self._fc7(self._drop2(x))))


alexnet = variant("alexnet", AlexNet)
