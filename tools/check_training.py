"""Train a CNN, a Transformer and an LSTM here and on PaddlePaddle, and compare the runs.

    python tools/check_training.py .venv-peers/bin/python

Both sides start from one file of weights and see the same batches. Each saves a checkpoint half
way, and resumes from the other's. This file runs on PaddlePaddle too.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import paddle
from paddle import nn, optimizer

STEPS, HALF_WAY, BATCH, CLASSES, WORDS, LENGTH, WIDTH = 20, 10, 16, 4, 12, 6, 32
AMP = [(dtype, level) for dtype in ("bfloat16", "float16") for level in ("O1", "O2")]
#: How far float32 results may be apart, and the share of its loss that a run under AMP may keep.
TOLERANCE, CONVERGED = 1e-3, 0.6

Batch = tuple[np.ndarray, np.ndarray]


def cnn() -> Any:
    def block(before: int, after: int) -> Any:
        convolution = nn.Conv2D(before, after, 3, padding=1, bias_attr=False)
        return nn.Sequential(convolution, nn.BatchNorm2D(after), nn.ReLU(), nn.MaxPool2D(2))

    return nn.Sequential(block(3, 8), block(8, 16), nn.Flatten(), nn.Linear(16 * 9, CLASSES))


class Transformer(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.body = nn.Transformer(WIDTH, 4, 2, 2, 2 * WIDTH, dropout=0.0, activation="gelu")
        self.head = nn.Linear(WIDTH, WORDS)

    def forward(self, tokens: Any) -> Any:
        x = self.words(tokens) + self.places(paddle.arange(LENGTH))
        mask = self.body.generate_square_subsequent_mask(LENGTH)
        return self.head(self.body(x, x, tgt_mask=mask))


class Recurrent(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH)
        self.body = nn.LSTM(WIDTH, WIDTH, num_layers=2, direction="bidirect")
        self.head = nn.Linear(2 * WIDTH, WORDS)

    def forward(self, tokens: Any) -> Any:
        return self.head(self.body(self.words(tokens))[0])


def images(step: int) -> Batch:
    """A pattern for each class, under noise."""
    patterns = np.random.default_rng(STEPS).standard_normal((CLASSES, 3, 12, 12), np.float32)
    random = np.random.default_rng(step)
    labels = random.integers(CLASSES, size=BATCH)
    return patterns[labels] + random.standard_normal((BATCH, 3, 12, 12), np.float32), labels


def sentences(step: int) -> Batch:
    """Each word's label is the next word of the vocabulary."""
    tokens = np.random.default_rng(step).integers(WORDS, size=(BATCH, LENGTH))
    return tokens, (tokens + 1) % WORDS


def momentum(parameters: Any) -> Any:
    rate = optimizer.lr.StepDecay(0.01, step_size=7, gamma=0.5)
    return optimizer.Momentum(rate, 0.9, parameters, weight_decay=1e-3)


def adamw(parameters: Any) -> Any:
    rate = optimizer.lr.LinearWarmup(optimizer.lr.CosineAnnealingDecay(3e-3, 40), 4, 1e-3, 3e-3)
    # The keys' biases have no gradient but rounding noise, which a tiny epsilon would magnify.
    clip = nn.ClipGradByGlobalNorm(1.0)
    return optimizer.AdamW(rate, epsilon=1e-5, parameters=parameters, grad_clip=clip)


def adam(parameters: Any) -> Any:
    rate = optimizer.lr.ExponentialDecay(0.02, gamma=0.98)
    return optimizer.Adam(rate, parameters=parameters, grad_clip=nn.ClipGradByNorm(1.0))


class Task(NamedTuple):
    name: str
    model: Callable[[], Any]
    optimizer: Callable[[Any], Any]
    batch: Callable[[int], Batch]

    def build(self, weights: Path) -> tuple[Any, Any]:
        """With the names that a new process would give, since Paddle finds state by them."""
        with paddle.utils.unique_name.guard():
            model = self.model()
        if model.set_state_dict(paddle.load(str(weights))) != ([], []):
            raise SystemExit(f"{weights} does not fit the {self.name}")
        return model, self.optimizer(model.parameters())


TASKS = (
    Task("CNN", cnn, momentum, images),
    Task("Transformer", Transformer, adamw, sentences),
    Task("LSTM", Recurrent, adam, sentences),
)


def eager(
    task: Task, model: Any, updater: Any, steps: range, dtype: str = "float16", level: str = "O0"
) -> list[float]:
    scaler = paddle.amp.GradScaler(level != "O0" and dtype == "float16", init_loss_scaling=1024)
    losses = []
    with paddle.utils.unique_name.guard():
        for step in steps:
            x, labels = map(paddle.to_tensor, task.batch(step))
            with paddle.amp.auto_cast(level != "O0", level=level, dtype=dtype):
                loss = nn.functional.cross_entropy(model(x), labels)
            scaler.scale(loss).backward()
            scaler.step(updater)
            scaler.update()
            updater.clear_grad()
            updater._learning_rate.step()
            losses.append(float(loss))
    return losses


def static(task: Task, weights: Path, **amp: str) -> list[float]:
    arrays = paddle.load(str(weights), return_numpy=True)
    paddle.enable_static()
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup), paddle.utils.unique_name.guard():
        x, labels = (
            paddle.static.data(name, [None, *array.shape[1:]], array.dtype.name)
            for name, array in zip(("x", "labels"), task.batch(0), strict=True)
        )
        model, updater = task.model(), task.optimizer(None)
        loss = nn.functional.cross_entropy(model(x), labels)
        (paddle.static.amp.decorate(updater, **amp) if amp else updater).minimize(loss)
    executor, losses = paddle.static.Executor(paddle.CPUPlace()), []
    with paddle.static.scope_guard(scope := paddle.static.Scope()):
        executor.run(startup)
        state = model.state_dict()
        for key, array in arrays.items():
            scope.find_var(state[key].name).get_tensor().set(array, paddle.CPUPlace())
        for step in range(STEPS):
            feed = dict(zip(("x", "labels"), task.batch(step), strict=True))
            losses.append(float(executor.run(main, feed, [loss])[0]))
            updater._learning_rate.step()
    paddle.disable_static()
    return losses


def train(task: Task, folder: Path, side: str) -> dict[str, list[float]]:
    """The uninterrupted runs. The eager one saves its state half way and at the end."""
    start = folder / "start.pdparams"
    if not start.exists():
        paddle.seed(0)
        paddle.save(task.model().state_dict(), str(start))
    model, updater = task.build(start)
    losses = eager(task, model, updater, range(HALF_WAY))
    paddle.save(model.state_dict(), str(folder / f"{side}.pdparams"))
    paddle.save(updater.state_dict(), str(folder / f"{side}.pdopt"))
    losses += eager(task, model, updater, range(HALF_WAY, STEPS))
    paddle.save(model.state_dict(), str(folder / f"{side} end.pdparams"))
    return {f"{side} eager": losses, f"{side} static": static(task, start)}


def resume(task: Task, folder: Path, side: str, source: str) -> dict[str, list[float]]:
    model, updater = task.build(folder / f"{source}.pdparams")
    updater.set_state_dict(paddle.load(str(folder / f"{source}.pdopt")))
    return {f"{side} from {source}": eager(task, model, updater, range(HALF_WAY, STEPS))}


def mixed(task: Task, folder: Path) -> Iterator[tuple[str, list[float]]]:
    for dtype, level in AMP:
        start = folder / "start.pdparams"
        model, updater = paddle.amp.decorate(*task.build(start), level=level, dtype=dtype)
        yield f"{dtype} {level} eager", eager(task, model, updater, range(STEPS), dtype, level)
        yield f"{dtype} {level} static", static(task, start, dtype=dtype, level=level)


def apart(first: Any, second: Any) -> float:
    return float(np.max(np.abs(np.subtract(first, second))))


def files_apart(folder: Path, ending: str) -> float:
    """The largest difference between the two sides' arrays, or infinity if their keys differ."""
    ours, theirs = (
        paddle.load(str(folder / f"{side}{ending}"), return_numpy=True) for side in ("us", "Paddle")
    )
    if ours.keys() != theirs.keys():
        return np.inf
    return np.max([apart(x, theirs[key]) for key, x in ours.items() if isinstance(x, np.ndarray)])


def checks(task: Task, folder: Path, runs: Any) -> Iterator[tuple[str, float, float]]:
    """Each row's title, with this task's figure and its limit."""
    for mode in "eager", "static":
        yield f"loss, {mode}", apart(runs[f"us {mode}"], runs[f"Paddle {mode}"]), TOLERANCE
    yield "final weights", files_apart(folder, " end.pdparams"), TOLERANCE
    yield "optimizer state half way", files_apart(folder, ".pdopt"), TOLERANCE
    for side, source in ("us", "us"), ("us", "Paddle"), ("Paddle", "us"):
        error = apart(runs[f"{side} from {source}"], runs[f"{source} eager"][HALF_WAY:])
        yield f"loss, resumed by {side} from {source}", error, 0 if side == source else TOLERANCE
    for title, losses in [("float32", runs["us eager"]), *mixed(task, folder)]:
        yield f"last / first loss, {title}", losses[-1] / losses[0], CONVERGED


def on_paddle(python: str, root: Path, stage: str) -> dict[str, Any]:
    """Run a stage in PaddlePaddle's interpreter. Its chatter is shown only if it fails."""
    command = [python, __file__, python, "--stage", stage, str(root)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"PaddlePaddle failed to {stage}:\n{done.stderr}")
    return json.loads((root / f"{stage}.json").read_text())


def compare(python: str, root: Path) -> bool:
    for task in TASKS:
        (root / task.name).mkdir()
    runs = on_paddle(python, root, "train")
    for task in TASKS:
        runs[task.name] |= train(task, root / task.name, "us")
        for source in "us", "Paddle":
            runs[task.name] |= resume(task, root / task.name, "us", source)
    resumed = on_paddle(python, root, "resume")
    columns = [checks(t, root / t.name, runs[t.name] | resumed[t.name]) for t in TASKS]
    print(f"{'':40}", *(f"{task.name:>12}" for task in TASKS), f"{'limit':>8}")
    passed = True
    for row in zip(*columns, strict=True):
        (title, *_), figures, (limit, *_) = zip(*row, strict=True)
        is_good = all(figure <= limit for figure in figures)
        passed &= is_good
        print(
            f"{title:40}", *(f"{x:12.2g}" for x in figures), f"{limit:8}", "" if is_good else "FAIL"
        )
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", help="an interpreter that has PaddlePaddle")
    parser.add_argument("--stage", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.stage:
        with tempfile.TemporaryDirectory() as folder:
            sys.exit(not compare(arguments.python, Path(folder)))
    stage, root = arguments.stage[0], Path(arguments.stage[1])
    run, sides = (train, ["Paddle"]) if stage == "train" else (resume, ["Paddle", "us"])
    results = {task.name: run(task, root / task.name, *sides) for task in TASKS}
    (root / f"{stage}.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main()
