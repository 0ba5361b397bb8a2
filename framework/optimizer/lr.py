"""Learning-rate schedules. Call `step()` after each epoch, or after each batch."""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any

from paddle.devices.errors import invalid_argument, invalid_type


class LRScheduler:
    """A learning rate that depends on `last_epoch`. A subclass defines `get_lr`."""

    def __init__(
        self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        if not isinstance(learning_rate, numbers.Real):
            raise invalid_type(
                f"{type(self).__name__}: got learning_rate {learning_rate!r}, expected a number"
            )
        self._require(learning_rate >= 0, f"learning_rate {learning_rate}", "at least 0")
        self.base_lr: float = float(learning_rate)
        self.last_lr: float = self.base_lr
        self.last_epoch: int = last_epoch
        self.verbose: bool = verbose
        self.step()

    def _require(self, holds: bool, got: str, expected: str) -> None:
        if not holds:
            raise invalid_argument(f"{type(self).__name__}: got {got}, expected {expected}")

    def __call__(self) -> float:
        return self.last_lr

    def get_lr(self) -> float:
        """The rate at `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} defines no get_lr method")

    def step(self, epoch: int | None = None) -> None:
        """Go to the next epoch, or to the given one."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self.last_lr = self.get_lr()
        if self.verbose:
            print(f"Epoch {self.last_epoch}: {type(self).__name__} set learning rate to {self()}.")

    def state_keys(self) -> None:
        """Set `keys` to the attributes that are saved."""
        self.keys = ["last_epoch", "last_lr"]

    def state_dict(self) -> dict[str, Any]:
        """How far the schedule has come."""
        self.state_keys()
        return {key: getattr(self, key) for key in self.keys}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Go on from where `state_dict` was called."""
        self.state_keys()
        is_whole = state_dict.keys() >= set(self.keys)
        self._require(is_whole, f"a state with {list(state_dict)}", str(self.keys))
        for key in self.keys:
            setattr(self, key, state_dict[key])

    def set_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Another name for `set_state_dict`."""
        self.set_state_dict(state_dict)


class StepDecay(LRScheduler):
    """Multiplies the rate by `gamma` once in every `step_size` epochs."""

    def __init__(
        self,
        learning_rate: float,
        step_size: int,
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require(step_size > 0, f"step_size {step_size}", "a positive number")
        self.step_size, self.gamma = step_size, gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** (self.last_epoch // self.step_size)


class ExponentialDecay(LRScheduler):
    """Multiplies the rate by `gamma` in every epoch."""

    def __init__(
        self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self._require(gamma > 0, f"gamma {gamma}", "a positive number")
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma**self.last_epoch


class CosineAnnealingDecay(LRScheduler):
    """Falls to `eta_min` along half a cosine wave of `T_max` epochs, and then rises again."""

    def __init__(
        self,
        learning_rate: float,
        T_max: int,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require(T_max > 0, f"T_max {T_max}", "a positive number")
        self.T_max, self.eta_min = T_max, float(eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        height = (1 + math.cos(math.pi * self.last_epoch / self.T_max)) / 2
        return self.eta_min + (self.base_lr - self.eta_min) * height


class LambdaDecay(LRScheduler):
    """The first rate times `lr_lambda(epoch)`."""

    def __init__(
        self,
        learning_rate: float,
        lr_lambda: Callable[[int], float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.last_epoch)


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
