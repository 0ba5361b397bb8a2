"""Callbacks that act on the run: saving, changing the learning rate and stopping."""

import math
import os
import warnings
from typing import Any

import numpy as np

from paddle.devices.errors import invalid_argument
from paddle.optimizer import lr

from .base import Callback, Logs


class ModelCheckpoint(Callback):
    """Saves in `save_dir` every `save_freq` epochs, by the epoch's number, and as "final"."""

    def __init__(self, save_freq: int = 1, save_dir: str | None = None) -> None:
        self.save_freq, self.save_dir = save_freq, save_dir

    def _save(self, name: str) -> None:
        if self.save_dir:
            self.model._checkpoint(os.path.join(self.save_dir, name))

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if epoch % self.save_freq == 0:
            self._save(str(epoch))

    def on_train_end(self, logs: Logs = None) -> None:
        self._save("final")


def _schedule(model: Any) -> lr.LRScheduler | None:
    rate = model._optimizer and model._optimizer._learning_rate
    return rate if isinstance(rate, lr.LRScheduler) else None


class LRScheduler(Callback):
    """Steps the optimizer's schedule after each batch, or after each epoch."""

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        if by_step and by_epoch:
            raise invalid_argument("LRScheduler: got both by_step and by_epoch, expected one")
        self.by_step, self.by_epoch = by_step, by_epoch

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        if self.by_step and (schedule := _schedule(self.model)):
            schedule.step()

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if self.by_epoch and (schedule := _schedule(self.model)):
            schedule.step()


class _Monitor(Callback):
    """Follows one value of the evaluations. In mode "auto", a loss should fall."""

    def __init__(self, monitor: str, mode: str, min_delta: float, patience: int) -> None:
        super().__init__()
        if mode not in ("auto", "min", "max"):
            warnings.warn(f"got mode {mode!r}, expected auto, min or max; using auto", stacklevel=3)
        scores = ("acc", "auc", "precision", "recall")
        rises = mode == "max" or (mode != "min" and any(word in monitor for word in scores))
        self.monitor, self.min_delta, self.patience = monitor, abs(min_delta), patience
        self._sign = 1 if rises else -1
        self._restart()

    def _restart(self, baseline: float | None = None) -> None:
        self.best_value = -self._sign * math.inf if baseline is None else baseline
        self.wait_epoch = 0

    def _improved(self, logs: Logs) -> bool | None:
        """Whether this evaluation is the best so far, or None if it lacks the value."""
        if self.monitor not in (logs or {}):
            warnings.warn(
                f"{type(self).__name__}: {self.monitor!r} is not among {list(logs or {})}",
                stacklevel=2,
            )
            return None
        value = float(np.ravel(logs[self.monitor])[0])
        improved = self._sign * (value - self.best_value) > self.min_delta
        self.best_value = value if improved else self.best_value
        self.wait_epoch = 0 if improved else self.wait_epoch + 1
        return improved


class EarlyStopping(_Monitor):
    """Stops after `patience` evaluations with no gain. Saves "best_model" in fit's `save_dir`."""

    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
    ) -> None:
        super().__init__(monitor, mode, min_delta, patience)
        self.verbose, self.baseline, self.save_best_model = verbose, baseline, save_best_model
        self.stopped_epoch = 0

    def on_train_begin(self, logs: Logs = None) -> None:
        self._restart(self.baseline)

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self.stopped_epoch = epoch

    def on_eval_end(self, logs: Logs = None) -> None:
        improved, folder = self._improved(logs), self.params.get("save_dir")
        if improved and self.save_best_model and folder:
            self.model._checkpoint(os.path.join(folder, "best_model"))
        if improved is False and self.wait_epoch >= self.patience:
            self.model.stop_training = True
            if self.verbose:
                print(f"Stopping early: the best {self.monitor} was {self.best_value:.4g}")


class ReduceLROnPlateau(_Monitor):
    """Multiplies a fixed learning rate by `factor` after `patience` evaluations with no gain."""

    def __init__(
        self,
        monitor: str = "loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 1,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        if factor >= 1:
            raise invalid_argument(f"ReduceLROnPlateau: got factor {factor}, expected less than 1")
        super().__init__(monitor, mode, min_delta, patience)
        self.factor, self.verbose, self.cooldown, self.min_lr = factor, verbose, cooldown, min_lr
        self.cooldown_counter = 0

    def on_train_begin(self, logs: Logs = None) -> None:
        self._restart()
        self.cooldown_counter = 0

    def on_eval_end(self, logs: Logs = None) -> None:
        if _schedule(self.model):
            warnings.warn("ReduceLROnPlateau: the learning rate has a schedule", stacklevel=2)
            return
        improved = self._improved(logs)
        if self.cooldown_counter:
            self.cooldown_counter, self.wait_epoch = self.cooldown_counter - 1, 0
        elif improved is False and self.wait_epoch >= self.patience:
            optimizer = self.model._optimizer
            if optimizer.get_lr() > self.min_lr:
                optimizer.set_lr(max(optimizer.get_lr() * self.factor, float(self.min_lr)))
                self.cooldown_counter, self.wait_epoch = self.cooldown, 0
                if self.verbose:
                    print(f"Reducing the learning rate to {optimizer.get_lr():.4g}")
