"""The schedule that follows a metric instead of the epoch."""

from typing import Any

import numpy as np

from .scheduler import LRScheduler


class ReduceOnPlateau(LRScheduler):
    """Multiplies the rate by `factor` when a metric has not improved for over `patience` epochs."""

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-8,
        verbose: bool = False,
    ) -> None:
        self.mode, self.threshold_mode = mode.lower(), threshold_mode.lower()
        self._require(self.mode in ("min", "max"), f"mode {mode!r}", "'min' or 'max'")
        got = f"threshold_mode {threshold_mode!r}"
        self._require(self.threshold_mode in ("rel", "abs"), got, "'rel' or 'abs'")
        self._require(0 <= factor < 1, f"factor {factor}", "at least 0 and below 1")
        self.factor, self.patience, self.threshold = factor, patience, threshold
        self.cooldown, self.min_lr, self.epsilon = cooldown, min_lr, epsilon
        self.cooldown_counter = self.num_bad_epochs = 0
        self.best: float | None = None
        self._start(learning_rate, 0, verbose)

    def get_lr(self) -> float:
        return self.last_lr

    def state_keys(self) -> None:
        self.keys = ["cooldown_counter", "best", "num_bad_epochs", "last_epoch", "last_lr"]

    def _improves(self, value: float) -> bool:
        if self.best is None:
            return bool(np.isfinite(value))
        best = float(np.asarray(self.best).item())  # Paddle's files may hold a tensor
        margin = self.threshold * (abs(best) if self.threshold_mode == "rel" else 1)
        return value < best - margin if self.mode == "min" else value > best + margin

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        """Take an epoch's metric: a number, or a tensor or array of one element."""
        array = np.asarray(metrics)
        self._require(array.size == 1, f"metrics of shape {list(array.shape)}", "one element")
        value = float(array.item())
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self.cooldown_counter > 0:
            self.cooldown_counter -= 1
        elif self._improves(value):
            self.best, self.num_bad_epochs = value, 0
        elif self.num_bad_epochs < self.patience:
            self.num_bad_epochs += 1
        else:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            lower = max(self.last_lr * self.factor, self.min_lr)
            if self.last_lr - lower > self.epsilon:
                self._announce(lower)
