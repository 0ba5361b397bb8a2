"""What is timed. Every side starts from the same weights and batch, so their results must agree."""

from typing import NamedTuple

import numpy as np

LEARNING_RATE, WEIGHT_DECAY = 1e-3, 1e-2


class Model(NamedTuple):
    """`kind` names a function of `models.py`, which says what the sizes mean."""

    kind: str
    batch: int
    sizes: tuple[int, ...]
    trains: bool = True
    amp: bool = False
    device: str = "cpu"
    dtype: str = "float32"


TRAINING = {
    "small MLP": Model("tanh", 32, (32, 32, 32, 10)),
    "MLP": Model("relu", 128, (784, 256, 256, 10)),
    "LeNet": Model("lenet", 64, (28,)),
    "ResNet": Model("resnet", 64, (32, 64, 2)),
    "Transformer": Model("transformer", 8, (64, 256, 4, 4)),
    "LSTM": Model("lstm", 32, (32, 128, 2)),
    "gating": Model("gating", 4096, (1024, 1024)),
}
PARTS = {
    "training": TRAINING,
    "inference": {
        "ResNet 224": Model("resnet", 1, (224, 64, 2), trains=False),
        "MobileNetV3": Model("mobilenet", 1, (224,), trains=False),
        "GPT-2 token": Model("decoder", 1, (127, 768, 12, 6), trains=False),
    },
    "amp": {
        f"{name}, AMP": TRAINING[name]._replace(amp=True) for name in ("ResNet", "Transformer")
    },
    # Sizes that fill a GPU.
    "large": {
        "ResNet 224": Model("resnet", 64, (224, 64, 2)),
        "ResNet 224, AMP": Model("resnet", 64, (224, 64, 2), amp=True),
        "Transformer 512": Model("transformer", 16, (512, 768, 12, 4)),
        "Transformer 512, AMP": Model("transformer", 16, (512, 768, 12, 4), amp=True),
        "LSTM 512": Model("lstm", 128, (100, 512, 2)),
        "ResNet-50": Model("resnet50", 128, (224,), amp=True),
        "BERT-base": Model("bert", 32, (512, 768, 12, 12), amp=True),
        "LLaMA": Model("llama", 16, (1024, 1024, 8, 8), amp=True),
    },
    # Sizes that fit no tile or vector, and that are far smaller or larger than usual.
    "odd": {
        "batch 1": Model("tanh", 1, (77, 50, 3)),
        "odd MLP": Model("relu", 100, (500, 333, 129, 17)),
        "wide MLP": Model("relu", 1024, (1500, 2000, 1000, 100)),
        "odd LeNet": Model("lenet", 37, (45,)),
        "odd ResNet": Model("resnet", 9, (35, 44, 1)),
        "long Transformer": Model("transformer", 2, (500, 120, 3, 2)),
        "odd LSTM": Model("lstm", 7, (101, 75, 2)),
        "narrow gating": Model("gating", 20_000, (37, 37, 37)),
    },
}

#: Statements on 8x8 tensors `x` and `y`, with `lib` the framework's module.
SMALL_OPS = {
    "add": "x + y",
    "tanh": "lib.tanh(x)",
    "sum": "x.sum()",
    "reshape": "x.reshape([4, 16])",
    "slice": "x[1:3]",
    "matmul": "x @ y",
}


class Draws:
    """The numbers of one model, and the least work that a forward pass has to do."""

    def __init__(self, model: Model) -> None:
        self.random, self.dtype = np.random.default_rng(0), model.dtype
        self.multiply_adds = self.elements = 0

    def normal(self, *shape: int, fan_in: float = 1) -> np.ndarray:
        values = self.random.standard_normal(shape, np.float32) * fan_in**-0.5
        self.elements += values.size
        return values.astype(self.dtype)

    def integers(self, count: int, *shape: int) -> np.ndarray:
        return self.random.integers(0, count, shape)
