"""Optimizers that average parameters over steps."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Program, current_mode, variables, write_in_place
from paddle.optimizer import LBFGS, Optimizer
from paddle.optimizer.optimizer import Pairs

__all__ = ["LBFGS", "LookAhead", "ModelAverage"]


class LookAhead(Optimizer):
    """The method of Zhang, Lucas, Hinton and Ba (2019).

    After every `k` steps of the inner optimizer, slow weights move the share `alpha` of the way to
    the parameters, and replace them. As in Paddle, they start as the first step's result.
    """

    def __init__(
        self, inner_optimizer: Optimizer, alpha: float = 0.5, k: int = 5, name: str | None = None
    ) -> None:
        if not isinstance(inner_optimizer, Optimizer):
            raise invalid_type(f"LookAhead: got {inner_optimizer!r}, expected an Optimizer")
        if not (0 <= alpha <= 1 and isinstance(k, int) and k > 0):
            raise invalid_argument(
                f"LookAhead: got alpha {alpha} and k {k}, expected 0 <= alpha <= 1 and a count"
            )
        super().__init__(alpha, inner_optimizer._parameter_list or None, name=name)
        self.inner_optimizer, self.alpha, self.k = inner_optimizer, alpha, k

    def _create_accumulators(self, block: Any, parameters: Sequence[Any]) -> None:
        for p in parameters:
            self._add_accumulator("slow", p, p.dtype.widened)
            self._add_accumulator("step", p, "int64", shape=[])

    def _imported(self, p: Any, saved: dict[str, Any]) -> dict[str, Any]:
        return {"step": np.array(self.k)} | saved  # Paddle's files have no count

    def _append_optimize_op(self, block: Any, param_and_grad: tuple[Any, Any]) -> None:
        p = param_and_grad[0]
        state = self._state(p)
        fast = self.inner_optimizer._master_weights.get(p.name, p)
        step = write_in_place(state["step"], state["step"] + 1)
        slow, is_due = ops.where(step == 1, fast, state["slow"]), step % self.k == 0
        write_in_place(state["slow"], ops.where(is_due, slow + self.alpha * (fast - slow), slow))
        for weights in {p, fast}:
            write_in_place(weights, ops.where(is_due, state["slow"], weights))

    def step(self) -> None:
        """Take a step of the inner optimizer, and update the slow weights."""
        self.inner_optimizer.step()
        super().step()

    def _apply(self, params_grads: Pairs, skip: Any = None) -> list[ops.Op]:
        updates = self.inner_optimizer._apply(params_grads, skip)
        super()._apply(params_grads, skip)
        return updates


class ModelAverage(Optimizer):
    """Keeps each parameter's mean over the present window of steps and the one before.

    A window has the share `average_window_rate` of all steps so far, within the two bounds. Call
    `step` after the real optimizer's. In static mode, making one records that step.
    """

    _file_slots = ("sum_2", "restore")

    def __init__(
        self,
        average_window_rate: float,
        parameters: Iterable[Any] | None = None,
        min_average_window: int = 10000,
        max_average_window: int = 10000,
        name: str | None = None,
    ) -> None:
        super().__init__(0.0, parameters, name=name)
        self.average_window = self._number("average_window_rate", average_window_rate)
        self.min_average_window, self.max_average_window = min_average_window, max_average_window
        self._trained: dict[Any, np.ndarray] = {}
        if isinstance(program := current_mode(), Program):
            program.begin_training()
            chosen = self._parameter_list or program.all_parameters()
            self._apply([(p, p) for p in chosen if getattr(p, "do_model_average", True)])

    def _create_accumulators(self, block: Any, parameters: Sequence[Any]) -> None:
        for p in parameters:
            for name in "sum_1", "sum_3":  # of the present window, and of the one before
                self._add_accumulator(name, p, p.dtype.widened)
            for name in "num_accumulates", "old_num_accumulates", "num_updates":
                self._add_accumulator(name, p, "int64", shape=[1])

    def _imported(self, p: Any, saved: dict[str, Any]) -> dict[str, Any]:
        return saved | {"sum_1": saved["sum_1"] + saved.get("sum_2", 0)}

    def _append_optimize_op(self, block: Any, param_and_grad: tuple[Any, Any]) -> None:
        state = self._state(p := param_and_grad[0])
        updates = write_in_place(state["num_updates"], state["num_updates"] + 1)
        window = (updates.astype("float64") * self.average_window).astype("int64")
        count = state["num_accumulates"] + 1
        is_full = count >= window.clip(max=self.max_average_window).clip(self.min_average_window)
        for present, before, value in [
            ("sum_1", "sum_3", state["sum_1"] + p),
            ("num_accumulates", "old_num_accumulates", count),
        ]:
            write_in_place(state[before], ops.where(is_full[0], value, state[before]))
            write_in_place(state[present], ops.where(is_full[0], 0, value))

    @contextmanager
    def apply(self, executor: Any = None, need_restore: bool = True) -> Iterator[None]:
        """Give the parameters their means, until the block ends or until `restore`."""
        for p, state in self._states.items():
            held = {name: variables.read(x) for name, x in state.items()}
            if count := (held["num_accumulates"] + held["old_num_accumulates"]).item():
                self._trained.setdefault(p, variables.read(p))
                variables.load(p, (held["sum_1"] + held["sum_3"]) / count)
        try:
            yield
        finally:
            if need_restore:
                self.restore()

    def restore(self, executor: Any = None) -> None:
        """Give the parameters the values that they had before `apply`."""
        while self._trained:
            variables.load(*self._trained.popitem())
