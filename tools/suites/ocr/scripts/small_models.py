"""Makes a detector, a recognizer and an angle classifier that read the generated pages.

    python small_models.py FOLDER

FOLDER holds samples.npz, and gets a folder for each exported model. The `paddleocr` package
defines no networks, so these are a few layers each, and learn in seconds.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

import paddle
import paddle.nn.functional as F
from paddle import Tensor, nn

BATCH = 16


class Detector(nn.Layer):
    """Marks the middle of each row of dark strokes, and joins the letters of a row."""

    def __init__(self) -> None:
        super().__init__()
        self.darkness = nn.Conv2D(3, 1, 1, weight_attr=nn.initializer.Constant(-1 / 3))

    def forward(self, x: Tensor) -> Tensor:
        ink = F.max_pool2d(self.darkness(x), [5, 25], 1, [2, 12])
        return F.sigmoid(-8 * F.max_pool2d(-ink, [3, 17], 1, [1, 8]))


class Columns(nn.Sequential):
    """Gives scores for each four columns of a strip that is 48 pixels high."""

    def __init__(self, classes: int) -> None:
        layers = [nn.AvgPool2D(2)]
        for inputs, outputs, *window in (
            (3, 16, 3, 2, 1),
            (16, 32, 3, [2, 1], 1),
            (32, 96, [6, 5], 1, [0, 2]),
        ):
            layers += [nn.Conv2D(inputs, outputs, *window), nn.BatchNorm2D(outputs), nn.ReLU()]
        super().__init__(*layers, nn.Conv2D(96, classes, 1))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).squeeze(2).transpose([0, 2, 1])


class Reader(nn.Layer):
    def __init__(self, classes: int, whole: bool) -> None:
        super().__init__()
        self.columns, self.whole = Columns(classes), whole

    def scores(self, x: Tensor) -> Tensor:
        return self.columns(x).mean(1) if self.whole else self.columns(x)

    def forward(self, x: Tensor) -> Tensor:
        return F.softmax(self.scores(x))


def fit(model: Reader, steps: int, count: int, loss: Callable[[np.ndarray], Tensor]) -> Reader:
    rate = paddle.optimizer.lr.CosineAnnealingDecay(0.01, steps)
    optimizer = paddle.optimizer.Adam(rate, parameters=model.parameters())
    for rows in np.random.default_rng(0).integers(count, size=(steps, BATCH)):
        loss(rows).backward()
        optimizer.step()
        optimizer.clear_grad()
        rate.step()
    return model


def main(folder: Path) -> None:
    paddle.seed(0)
    images, labels, classes = np.load(folder / "samples.npz").values()
    recognizer, classifier = Reader(int(classes), whole=False), Reader(2, whole=True)

    def strips(pixels: np.ndarray) -> Tensor:
        return paddle.to_tensor(pixels.transpose(0, 3, 1, 2).astype("float32") / 127.5 - 1)

    def misreading(rows: np.ndarray) -> Tensor:
        scores = recognizer.scores(strips(images[rows])).transpose([1, 0, 2])
        lengths = paddle.to_tensor(np.count_nonzero(labels[rows], axis=1))
        columns = paddle.full([BATCH], len(scores), "int64")
        return F.ctc_loss(scores, paddle.to_tensor(labels[rows]), columns, lengths)

    def misturning(rows: np.ndarray) -> Tensor:
        pixels = np.stack([np.rot90(images[n], 2 * (n % 2)) for n in rows])
        return F.cross_entropy(classifier.scores(strips(pixels)), paddle.to_tensor(rows % 2))

    for name, model, height in (
        ("detection", Detector(), None),
        ("recognition", fit(recognizer, 400, len(images), misreading), 48),
        ("angles", fit(classifier, 100, len(images), misturning), 48),
    ):
        model.eval()
        spec = paddle.static.InputSpec([None, 3, height, None], name="x")
        paddle.jit.save(model, str(folder / name / "inference"), [spec])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
