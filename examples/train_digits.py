"""Train one model on handwritten digits, first in eager mode and then as a compiled Program.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak (UCI Machine Learning Repository, 1998): 1,797 images of 8x8 pixels.
"""

import time
from collections.abc import Callable

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import trange

import paddle
import paddle.nn.functional as F
from paddle import nn, static

EPOCHS, BATCH = 30, 64

#: Trains on a batch of images and labels, and gives the loss.
Step = Callable[[np.ndarray, np.ndarray], float]
#: Gives a score for each image and digit.
Predict = Callable[[np.ndarray], np.ndarray]


def build() -> tuple[nn.Layer, paddle.optimizer.Optimizer]:
    paddle.seed(0)
    model = nn.Sequential(
        nn.Linear(64, 128), nn.LayerNorm(128), nn.GELU(), nn.Dropout(0.2), nn.Linear(128, 10)
    )
    return model, paddle.optimizer.AdamW(3e-3, parameters=model.parameters())


def eager() -> tuple[Step, Predict]:
    """Each op runs as it is called."""
    model, optimizer = build()

    def step(images: np.ndarray, labels: np.ndarray) -> float:
        loss = F.cross_entropy(model(paddle.to_tensor(images)), paddle.to_tensor(labels))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss.item()

    return step, lambda images: model.eval()(paddle.to_tensor(images)).numpy()


def program() -> tuple[Step, Predict]:
    """The ops are recorded once, and the Executor compiles the whole step."""
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup):
        model, optimizer = build()
        scores = model(static.data("images", [None, 64], "float32"))
        loss = F.cross_entropy(scores, static.data("labels", [None], "int64"))
        optimizer.minimize(loss)
    inference, executor = main.clone(for_test=True), static.Executor()
    executor.run(startup)

    def step(images: np.ndarray, labels: np.ndarray) -> float:
        return executor.run(main, {"images": images, "labels": labels}, [loss])[0].item()

    return step, lambda images: executor.run(inference, {"images": images}, [scores])[0]


def train(name: str, step: Step, images: np.ndarray, labels: np.ndarray) -> float:
    """Gives the median seconds per step, which leaves out compiling."""
    random, seconds = np.random.default_rng(0), []
    for _ in (bar := trange(EPOCHS, desc=name, unit="epoch")):
        order = random.permutation(len(images))
        for rows in order[len(order) % BATCH :].reshape(-1, BATCH):
            batch, start = (images[rows], labels[rows]), time.perf_counter()
            loss = step(*batch)
            seconds.append(time.perf_counter() - start)
        bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
    return float(np.median(seconds))


def main() -> None:
    pixels, digits = load_digits(return_X_y=True)
    images, test_images, labels, test_labels = train_test_split(
        (pixels / 16).astype("float32"), digits.astype("int64"), stratify=digits, random_state=0
    )
    modes = ("eager", paddle.disable_static, eager), ("static", paddle.enable_static, program)
    for name, switch, prepare in modes:
        switch()
        step, predict = prepare()
        seconds = train(name, step, images, labels)
        accuracy = np.mean(predict(test_images).argmax(1) == test_labels)
        print(f"{name}: {accuracy:.1%} held-out accuracy, {seconds * 1e3:.3f} ms per step")


if __name__ == "__main__":
    main()
