"""The models that exports are checked on. This file runs on PaddlePaddle too."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import paddle


class Case(NamedTuple):
    make: Callable[[], Any]
    #: Each input's shape, without the batch size in front.
    shapes: tuple[tuple[int, ...], ...]

    def build(self) -> Any:
        paddle.seed(0)
        model = self.make()
        model.eval()
        return model

    def input_spec(self) -> list[Any]:
        return [
            paddle.static.InputSpec([None, *shape], "float32", f"x{n}")
            for n, shape in enumerate(self.shapes)
        ]

    def inputs(self, batch: int) -> list[np.ndarray]:
        generator = np.random.default_rng(batch)
        return [generator.standard_normal((batch, *shape), np.float32) for shape in self.shapes]


class Recurrent(paddle.nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = paddle.nn.LSTM(16, 32, num_layers=2, direction="bidirect")
        self.head = paddle.nn.Linear(64, 10)

    def forward(self, x: Any) -> Any:
        outputs, (hidden, _) = self.lstm(x)
        return self.head(outputs[:, -1]), hidden


def _vision(name: str, side: int = 64, channels: int = 3, **options: Any) -> Case:
    def make() -> Any:
        return getattr(paddle.vision.models, name)(num_classes=10, **options)

    return Case(make, ((channels, side, side),))


MODELS = {
    "lenet": _vision("LeNet", 28, channels=1),
    "alexnet": _vision("alexnet", 224),
    "vgg": _vision("vgg11", 32, batch_norm=True),
    "resnet": _vision("resnet18"),
    "resnext": _vision("resnext50_32x4d", 32),
    "mobilenet_v1": _vision("mobilenet_v1", scale=0.25),
    "mobilenet_v2": _vision("mobilenet_v2", scale=0.5),
    "mobilenet_v3": _vision("mobilenet_v3_small"),
    "densenet": _vision("densenet121", 32),
    "googlenet": _vision("googlenet", 224),
    "inception_v3": _vision("inception_v3", 96),
    "shufflenet_v2": _vision("shufflenet_v2_x0_25"),
    "squeezenet": _vision("squeezenet1_1"),
    "transformer": Case(lambda: paddle.nn.Transformer(32, 4, 2, 2, 64), ((7, 32), (5, 32))),
    "lstm": Case(Recurrent, ((6, 16),)),
}
