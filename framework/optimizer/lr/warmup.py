"""Schedules that begin by rising."""

import math
from collections.abc import Mapping
from typing import Any

from .scheduler import LRScheduler


class LinearWarmup(LRScheduler):
    """Goes from `start_lr` towards `end_lr`, and then follows a rate or another schedule."""

    _INNER = "LinearWarmup_LR"

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require(warmup_steps >= 0, f"warmup_steps {warmup_steps}", "at least 0")
        self.learning_rate, self.warmup_steps = learning_rate, warmup_steps
        self.start_lr, self.end_lr = start_lr, end_lr
        super().__init__(start_lr, last_epoch, verbose)

    def get_lr(self) -> float:
        if self.last_epoch < self.warmup_steps:
            share = self.last_epoch / self.warmup_steps
            return self.start_lr + (self.end_lr - self.start_lr) * share
        if not isinstance(self.learning_rate, LRScheduler):
            return self.learning_rate
        self.learning_rate.step(self.last_epoch - self.warmup_steps)
        return self.learning_rate()

    def state_dict(self) -> dict[str, Any]:
        state = super().state_dict()
        if isinstance(self.learning_rate, LRScheduler):
            state[self._INNER] = self.learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        super().set_state_dict(state_dict)
        if isinstance(self.learning_rate, LRScheduler):
            self.learning_rate.set_state_dict(state_dict.get(self._INNER, {}))


class NoamDecay(LRScheduler):
    """Rises for `warmup_steps`, then falls as the inverse root: Vaswani and others (2017)."""

    def __init__(
        self,
        d_model: int,
        warmup_steps: int,
        learning_rate: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require_positive(d_model=d_model, warmup_steps=warmup_steps)
        self.d_model, self.warmup_steps = d_model, warmup_steps
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        height = self.last_epoch / max(self.last_epoch, self.warmup_steps) ** 1.5
        return self.base_lr * height / math.sqrt(self.d_model)


class LinearLR(LRScheduler):
    """The rate times a factor that goes from `start_factor` to `end_factor` in `total_steps`."""

    def __init__(
        self,
        learning_rate: float,
        total_steps: int,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require_positive(total_steps=total_steps)
        self._require(0 < start_factor <= 1, f"start_factor {start_factor}", "above 0, up to 1")
        self._require(0 <= end_factor <= 1, f"end_factor {end_factor}", "0 to 1")
        self.total_steps, self.start_factor, self.end_factor = total_steps, start_factor, end_factor
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        share = min(self.last_epoch / self.total_steps, 1)
        return self.base_lr * (self.start_factor + (self.end_factor - self.start_factor) * share)
