"""What is timed. Every side starts from the same weights and batch, so their losses must agree."""

import itertools
from typing import NamedTuple

import numpy as np

LEARNING_RATE, WEIGHT_DECAY = 1e-3, 1e-2


class Model(NamedTuple):
    """A perceptron with this activation, or with "gating" a chain of normalised, gated blocks.

    A gating block is x + gelu(layer_norm(x)) * sigmoid(x * scale + shift), and its loss is the
    mean square. A perceptron's loss is the cross entropy. All train with AdamW.
    """

    kind: str
    batch: int
    widths: tuple[int, ...]
    device: str = "cpu"
    dtype: str = "float32"

    def data(self) -> tuple[np.ndarray, np.ndarray]:
        random = np.random.default_rng(0)
        inputs = random.standard_normal((self.batch, self.widths[0])).astype(self.dtype)
        return inputs, random.integers(0, self.widths[-1], self.batch)

    def weights(self) -> list[list[np.ndarray]]:
        """For each layer: [weight (in, out), bias], or [norm weight, norm bias, scale, shift]."""
        random = np.random.default_rng(1)

        def draw(*shape: int) -> np.ndarray:
            return (random.standard_normal(shape) * shape[0] ** -0.5).astype(self.dtype)

        if self.kind == "gating":
            return [[1 + draw(n), draw(n), 1 + draw(n), draw(n)] for n in self.widths]
        return [[draw(n, m), draw(m)] for n, m in itertools.pairwise(self.widths)]


MODELS = {
    "small MLP": Model("tanh", 32, (32, 32, 32, 10)),
    "MLP": Model("relu", 128, (784, 256, 256, 10)),
    "gating": Model("gating", 4096, (1024, 1024)),
}
#: Sizes that nothing was tuned for.
ODD_MODELS = {
    "batch 1": Model("tanh", 1, (77, 50, 3)),
    "odd MLP": Model("relu", 100, (500, 333, 129, 17)),
    "wide MLP": Model("relu", 1024, (1500, 2000, 1000, 100)),
    "narrow gating": Model("gating", 20_000, (37, 37, 37)),
    "wide gating": Model("gating", 50, (30_001,)),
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
