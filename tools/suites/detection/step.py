"""Runs one of PaddleDetection's scripts on an untrained model: `step.py NOTES SCRIPT ARGS...`.

The losses, the norm of each gradient and the model's outputs go into the file `NOTES`. First
weights give results that vanish, overflow or tie, so the first call makes them more like trained.
"""

import pickle
import runpy
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from random import seed
from typing import Any

import numpy as np
from ppdet.data.reader import BatchCompose, BatchCompose_SSOD, Compose, Compose_SSOD
from ppdet.engine import Tracker

import paddle
from paddle import nn

NORMS = nn.BatchNorm, nn.BatchNorm1D, nn.BatchNorm2D, nn.SyncBatchNorm
call, backward, topk = nn.Layer.__call__, paddle.Tensor.backward, paddle.topk
notes: dict[str, dict[str, np.ndarray]] = {"loss": {}, "gradient": {}, "output": {}}
#: The layers that are running, the outermost ones that have run, and the norms that have.
stack: list[Any] = []
models: list[Any] = []
calibrated: set[int] = set()
reading = threading.RLock()


def arrays(name: str, tree: Any) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(tree, dict | list | tuple):
        for key, x in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from arrays(f"{name}.{key}", x)
    elif isinstance(tree, paddle.Tensor | np.ndarray) and (array := np.array(tree)).dtype != object:
        yield name, array


def break_ties(model: Any) -> None:
    """Give small random values to the weights that start as zeros."""
    random = np.random.default_rng(0)
    for name, x in model.named_parameters():
        if x.ndim > 1 and not x.numpy().any():
            # Large offsets magnify rounding in each deformable convolution.
            spread = 5e-4 if "conv_offset" in name else 0.02
            x.set_value(random.normal(0, spread, x.shape).astype("float32"))


def calibrate(norm: Any, x: np.ndarray) -> None:
    """Give a batch norm the statistics of its first input."""
    channels = x.swapaxes(0, 1).reshape(x.shape[1], -1).astype("float64")
    variance = channels.var(1)
    norm._mean.set_value(channels.mean(1).astype("float32"))
    norm._variance.set_value((variance + 0.1 * np.square(channels).mean() + 1e-6).astype("float32"))


def topk_by_position(x: Any, k: Any, axis: int = -1, largest: bool = True, **options: Any) -> Any:
    """Break exact ties by position. Paddle breaks them in no stated order."""
    axis = -1 if axis is None else axis
    steps = np.arange(x.shape[axis]).reshape([-1] + [1] * (x.ndim - 1 - axis % x.ndim))
    tilt = paddle.to_tensor(steps * (-1e-12 if largest else 1e-12))
    _, positions = topk(x.astype("float64") + tilt, k, axis, largest, **options)
    return paddle.take_along_axis(x, positions, axis, broadcast=False), positions


def seeded(transform: Any) -> Any:
    """Seed each call, since Paddle reads in threads, which race for the global generators."""

    def apply(self: Any, sample: Any) -> Any:
        with reading:
            seed(0)
            np.random.seed(0)
            return transform(self, sample)

    return apply


def watched_call(self: Any, *args: Any, **kwargs: Any) -> Any:
    if not stack and self not in models:
        models.append(self)
        break_ties(self)
    if isinstance(self, NORMS) and id(self) not in calibrated:
        calibrated.add(id(self))
        calibrate(self, args[0].numpy())
    stack.append(self)
    try:
        results = call(self, *args, **kwargs)
    finally:
        stack.pop()
    if not stack:
        kind = notes["loss" if self.training else "output"]
        kind.update(arrays(str(len(kind)), results))
    return results


def watched_backward(self: Any, *args: Any, **kwargs: Any) -> None:
    backward(self, *args, **kwargs)
    for name, x in (pair for model in models for pair in model.named_parameters()):
        if x.grad is not None:
            notes["gradient"][name] = np.linalg.norm(x.grad.numpy())


if __name__ == "__main__":
    nn.Layer.__call__, paddle.Tensor.backward = watched_call, watched_backward
    paddle.topk = paddle.Tensor.topk = topk_by_position
    for kind in (Compose, BatchCompose, Compose_SSOD, BatchCompose_SSOD):
        kind.__call__ = seeded(kind.__call__)
    Tracker.load_weights_jde = Tracker.load_weights_sde = lambda *_: None
    vars(np).update(float=float, bool=bool)  # NumPy has dropped them, and some readers use them
    path, sys.argv = Path(sys.argv[1]), sys.argv[2:]
    runpy.run_path(sys.argv[0], run_name="__main__")
    path.write_bytes(pickle.dumps(notes))
