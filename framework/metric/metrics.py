"""Accuracy, precision, recall and the area under a curve."""

import abc
from collections.abc import Sequence
from typing import Any

import numpy as np

import paddle
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Tensor
from paddle.ops.core.sizes import may_match
from paddle.tensor.conventions import public, stored


class Metric(abc.ABC):
    """`compute` runs on a batch's outputs and labels, and `update` takes in its results."""

    def __init__(self) -> None:  # noqa: B027
        pass

    @abc.abstractmethod
    def reset(self) -> None:
        """Forget all batches."""

    @abc.abstractmethod
    def update(self, *args: Any, **kwargs: Any) -> Any:
        """Take in one batch."""

    @abc.abstractmethod
    def accumulate(self) -> Any:
        """The value, or values, over all batches since `reset`."""

    @abc.abstractmethod
    def name(self) -> Any:
        """A name for each value."""

    def compute(self, *args: Any, **kwargs: Any) -> Any:
        """The part of the work that is done in tensor ops. By default there is none."""
        return args


def _hits(scores: Any, label: Any, k: int) -> Tensor:
    """Whether each of the `k` best classes is the label: an index, or a one-hot row."""
    scores, label = (x if isinstance(x, Operand) else paddle.to_tensor(x) for x in (scores, label))
    if label.ndim < scores.ndim:
        label = label.unsqueeze(-1)
    elif label.dims[-1] != 1:
        label = label.argmax(-1, keepdim=True)
    if not may_match(label.dims[:-1], scores.dims[:-1]):
        raise invalid_argument(
            f"got labels for {list(label.dims[:-1])} samples, expected {list(scores.dims[:-1])}"
        )
    return paddle.topk(scores.detach(), k)[1] == label


@public
def accuracy(
    input: Tensor,
    label: Tensor,
    k: int = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The share of rows whose label is among the `k` best. `correct` and `total` get the counts."""
    found = _hits(input, label, k).astype("int32").sum(-1)
    counts = found.sum(), paddle.ones_like(found).sum()
    for number, target in zip(counts, (correct, total), strict=True):
        if target is not None:
            stored(number.reshape(target.dims), target)
    return counts[0].astype("float32") / counts[1].astype("float32").clip(min=1)


class Accuracy(Metric):
    """The share of samples whose label is among the best `k` classes, for each `k` in `topk`."""

    total: list[float]
    count: list[int]

    def __init__(
        self, topk: Sequence[int] = (1,), name: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.topk, self.maxk, name = topk, max(topk), name or "acc"
        self._name = [name] if self.maxk == 1 else [f"{name}_top{k}" for k in topk]
        self.reset()

    def compute(self, pred: Tensor, label: Tensor, *args: Any) -> Tensor:
        """1 where one of the best classes, best first, is the label."""
        return _hits(pred, label, min(self.maxk, pred.shape[-1])).astype("float32")

    def update(self, correct: Any, *args: Any) -> Any:
        """Take in a result of `compute`, and give that batch's accuracy."""
        hits = np.asarray(correct)
        samples = int(np.prod(hits.shape[:-1]))
        found = [hits[..., :k].sum(dtype=np.float64) for k in self.topk]
        self.total = [before + now for before, now in zip(self.total, found, strict=True)]
        self.count = [before + samples for before in self.count]
        return self._shares(found, samples)

    @staticmethod
    def _shares(found: Sequence[float], samples: int) -> Any:
        shares = [float(number) / max(samples, 1) for number in found]
        return shares[0] if len(shares) == 1 else shares

    def reset(self) -> None:
        self.total, self.count = [0.0] * len(self.topk), [0] * len(self.topk)

    def accumulate(self) -> Any:
        return self._shares(self.total, self.count[0])

    def name(self) -> list[str]:
        return self._name


def _binary(metric: Metric, preds: Any, labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's chance of being positive, and whether it is. Of two columns, the second."""
    chances, truth = np.asarray(preds, np.float64), np.asarray(labels).reshape(-1)
    if chances.shape == (truth.size, 2):
        chances = chances[:, 1]
    if chances.size != truth.size:
        raise invalid_argument(
            f"{type(metric).__name__}: got predictions of shape {list(chances.shape)}, expected "
            f"one or two numbers for each of {truth.size} labels"
        )
    return chances.reshape(-1), truth == 1


class Precision(Metric):
    """The share of predictions from 0.5 up whose label is 1."""

    def __init__(self, name: str = "precision", *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._name = name
        self.reset()

    def update(self, preds: Any, labels: Any) -> None:
        chances, truth = _binary(self, preds, labels)
        self.tp += int(np.sum((chances >= 0.5) & truth))
        self.fp += int(np.sum((chances >= 0.5) & ~truth))

    def reset(self) -> None:
        self.tp = self.fp = 0

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fp, 1)

    def name(self) -> str:
        return self._name


class Recall(Metric):
    """The share of samples with label 1 whose prediction is 0.5 or more."""

    def __init__(self, name: str = "recall", *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._name = name
        self.reset()

    def update(self, preds: Any, labels: Any) -> None:
        chances, truth = _binary(self, preds, labels)
        found = chances >= 0.5
        self.tp += int(np.sum(found & truth))
        self.fn += int(np.sum(~found & truth))

    def reset(self) -> None:
        self.tp = self.fn = 0

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fn, 1)

    def name(self) -> str:
        return self._name


class Auc(Metric):
    """The area under the "ROC" curve, or the "PR" curve's average precision, from a histogram."""

    def __init__(
        self,
        curve: str = "ROC",
        num_thresholds: int = 4095,
        name: str = "auc",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        if curve not in ("ROC", "PR"):
            raise invalid_argument(f"Auc: got curve {curve!r}, expected 'ROC' or 'PR'")
        self._curve, self._num_thresholds, self._name = curve, num_thresholds, name
        self.reset()

    def update(self, preds: Any, labels: Any) -> None:
        chances, truth = _binary(self, preds, labels)
        if not np.all((chances >= 0) & (chances <= 1)):
            raise invalid_argument("Auc: got a prediction outside 0 to 1, expected probabilities")
        bins = (chances * self._num_thresholds).astype(np.int64)
        self._stat_pos += np.bincount(bins[truth], minlength=len(self._stat_pos))
        self._stat_neg += np.bincount(bins[~truth], minlength=len(self._stat_neg))

    def reset(self) -> None:
        self._stat_pos, self._stat_neg = np.zeros((2, self._num_thresholds + 1))

    def accumulate(self) -> float:
        positive, negative = self._stat_pos[::-1], self._stat_neg[::-1]
        found, mistaken = positive.cumsum(), negative.cumsum()
        if self._curve == "PR":
            return float(positive @ (found / np.maximum(found + mistaken, 1)) / max(found[-1], 1))
        return float(negative @ (found - positive / 2) / max(found[-1] * mistaken[-1], 1))

    def name(self) -> str:
        return self._name
