"""Schedules that rise and fall."""

import itertools
import math
from collections.abc import Callable

from .scheduler import LRScheduler


def _cosine(start: float, end: float, share: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * share)) / 2


def _linear(start: float, end: float, share: float) -> float:
    return start + (end - start) * share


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
        self._require_positive(T_max=T_max)
        self.T_max, self.eta_min = T_max, float(eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.last_epoch / self.T_max)


class CosineAnnealingWarmRestarts(LRScheduler):
    """Falls to `eta_min` in `T_0` epochs, then starts again and takes `T_mult` times as long."""

    def __init__(
        self,
        learning_rate: float,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        for name, value in ("T_0", T_0), ("T_mult", T_mult):
            self._require(value >= 1 and value % 1 == 0, f"{name} {value}", "a positive integer")
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        self._require(self.last_epoch >= 0, f"epoch {self.last_epoch}", "at least 0")
        self.T_cur = self.last_epoch % self.T_0 if self.T_mult == 1 else self.last_epoch
        self.T_i = self.T_0
        while self.T_cur >= self.T_i:
            self.T_cur, self.T_i = self.T_cur - self.T_i, self.T_i * self.T_mult
        return _cosine(self.base_lr, self.eta_min, self.T_cur / self.T_i)


class OneCycleLR(LRScheduler):
    """Rises to the maximum in `phase_pct` of the steps, then falls to `end_learning_rate`.

    It starts at the maximum over `divide_factor`, and with `three_phase` goes back there first.
    """

    def __init__(
        self,
        max_learning_rate: float,
        total_steps: int,
        divide_factor: float = 25.0,
        end_learning_rate: float = 0.0001,
        phase_pct: float = 0.3,
        anneal_strategy: str = "cos",
        three_phase: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require_positive(total_steps=total_steps, divide_factor=divide_factor)
        self._require(
            end_learning_rate >= 0, f"end_learning_rate {end_learning_rate}", "at least 0"
        )
        fits = 0 <= phase_pct < 0.5 if three_phase else 0 <= phase_pct <= 1
        self._require(fits, f"phase_pct {phase_pct}", "0 to 1, or below 0.5 with three_phase")
        curves = {"cos": _cosine, "linear": _linear}
        got = f"anneal_strategy {anneal_strategy!r}"
        self._require(anneal_strategy in curves, got, "'cos' or 'linear'")
        self.total_steps, self.anneal_func = total_steps, curves[anneal_strategy]
        first, peak = max_learning_rate / divide_factor, phase_pct * total_steps - 1
        back = [(2 * peak, first)] if three_phase else []
        #: The step and the rate at which each phase begins or ends.
        self._corners = [(0, first), (peak, max_learning_rate), *back]
        self._corners.append((total_steps - 1, end_learning_rate))
        super().__init__(first, last_epoch, verbose)

    def get_lr(self) -> float:
        now = self.last_epoch
        self._require(now <= self.total_steps, f"step {now}", f"at most {self.total_steps}")
        phases = list(itertools.pairwise(self._corners))
        (begin, start), (end, stop) = next((x for x in phases if now <= x[1][0]), phases[-1])
        rate = self.anneal_func(start, stop, (now - begin) / (end - begin) if end > begin else 1)
        return max(rate, min(start, stop))  # a line that goes on past the last step could cross 0


class CyclicLR(LRScheduler):
    """Goes up and down between two rates in straight lines.

    The height halves with each cycle in mode "triangular2", and falls by `exp_gamma` with each step
    in "exp_range". Or else `scale_fn` scales it, given the "cycle" or the "iterations".
    """

    def __init__(
        self,
        base_learning_rate: float,
        max_learning_rate: float,
        step_size_up: int,
        step_size_down: int | None = None,
        mode: str = "triangular",
        exp_gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        down = step_size_up if step_size_down is None else step_size_down
        got = f"step sizes {step_size_up} and {down}"
        self._require(step_size_up > 0 and down > 0, got, "positive numbers")
        self._require(
            max_learning_rate >= 0, f"max_learning_rate {max_learning_rate}", "at least 0"
        )
        modes, units = ("triangular", "triangular2", "exp_range"), ("cycle", "iterations")
        self._require(mode in modes or scale_fn is not None, f"mode {mode!r}", f"one of {modes}")
        self._require(scale_mode in units, f"scale_mode {scale_mode!r}", f"one of {units}")
        self.step_size_up, self.cycle_size = step_size_up, step_size_up + down
        self.max_lr, self.mode, self.gamma = max_learning_rate, mode, exp_gamma
        self.scale_fn, self.scale_mode = scale_fn, scale_mode
        super().__init__(base_learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        done, position = divmod(self.last_epoch, self.cycle_size)
        falling = (self.cycle_size - position) / (self.cycle_size - self.step_size_up)
        height = min(position / self.step_size_up, falling)
        if self.scale_fn:
            height *= self.scale_fn(done + 1 if self.scale_mode == "cycle" else self.last_epoch)
        elif self.mode != "triangular":
            height *= 0.5**done if self.mode == "triangular2" else self.gamma**self.last_epoch
        return _linear(self.base_lr, self.max_lr, height)
