"""Schedules that fall, smoothly or in steps."""

import bisect
import itertools
import math
from collections.abc import Callable, Sequence

from .scheduler import LRScheduler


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
        self._require_positive(step_size=step_size)
        self.step_size, self.gamma = step_size, gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** (self.last_epoch // self.step_size)


class ExponentialDecay(LRScheduler):
    """Multiplies the rate by `gamma` in every epoch."""

    def __init__(
        self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self._require_positive(gamma=gamma)
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma**self.last_epoch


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


class MultiStepDecay(LRScheduler):
    """Multiplies the rate by `gamma` at each of the `milestones`."""

    def __init__(
        self,
        learning_rate: float,
        milestones: Sequence[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        rises = all(a < b for a, b in itertools.pairwise(milestones))
        self._require(rises, f"milestones {milestones}", "rising epochs")
        self.milestones, self.gamma = milestones, gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** bisect.bisect(self.milestones, self.last_epoch)


class PiecewiseDecay(LRScheduler):
    """Takes the next of the `values` at each of the `boundaries`."""

    def __init__(
        self,
        boundaries: Sequence[int],
        values: Sequence[float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        got = f"{len(boundaries)} boundaries and {len(values)} values"
        self._require(len(values) > len(boundaries) > 0, got, "a boundary between each two values")
        self.boundaries, self.values = boundaries, values
        super().__init__(last_epoch=last_epoch, verbose=verbose)

    def get_lr(self) -> float:
        pairs = zip(self.boundaries, self.values, strict=False)
        return next((value for end, value in pairs if self.last_epoch < end), self.values[-1])


class NaturalExpDecay(LRScheduler):
    """The first rate times `exp(-gamma * epoch)`."""

    def __init__(
        self,
        learning_rate: float,
        gamma: float,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require_positive(gamma=gamma)
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * math.exp(-self.gamma * self.last_epoch)


class InverseTimeDecay(LRScheduler):
    """The first rate divided by `1 + gamma * epoch`."""

    def __init__(
        self,
        learning_rate: float,
        gamma: float,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr / (1 + self.gamma * self.last_epoch)


class PolynomialDecay(LRScheduler):
    """Falls to `end_lr` in `decay_steps` epochs. With `cycle`, that span then grows by as many."""

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_lr: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require_positive(decay_steps=decay_steps, power=power)
        self.decay_steps, self.end_lr, self.power, self.cycle = decay_steps, end_lr, power, cycle
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        spans = max(math.ceil(self.last_epoch / self.decay_steps), 1) if self.cycle else 1
        left = max(1 - self.last_epoch / (spans * self.decay_steps), 0)
        return self.end_lr + (self.base_lr - self.end_lr) * left**self.power


class MultiplicativeDecay(LRScheduler):
    """Multiplies the rate by `lr_lambda(epoch)` in every epoch."""

    def __init__(
        self,
        learning_rate: float,
        lr_lambda: Callable[[int], float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.lr_lambda = lr_lambda
        self._reached = 0, 1.0  # an epoch, and the product of the factors up to it
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        start, product = self._reached if self._reached[0] <= self.last_epoch else (0, 1.0)
        product *= math.prod(map(self.lr_lambda, range(start + 1, self.last_epoch + 1)))
        self._reached = self.last_epoch, product
        return self.base_lr * product
