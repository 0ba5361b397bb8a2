from collections.abc import Iterable
from typing import Any

from paddle import ops

from .lr import LRScheduler
from .optimizer import Optimizer
from .state import Group, Slots, moment


class Adagrad(Optimizer):
    """The method of Duchi, Hazan and Singer (2011)."""

    _rule, _operands = ops.adagrad, ("epsilon",)

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        epsilon: float = 1e-6,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        first = self._number("initial_accumulator_value", initial_accumulator_value)
        self._defaults = {"epsilon": epsilon, "initial_accumulator_value": first}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _slots(self, p: Any, group: Group) -> Slots:
        return super()._slots(p, group) | {"moment": moment(p, group["initial_accumulator_value"])}
