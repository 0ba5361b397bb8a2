from collections.abc import Iterable
from typing import Any

from paddle import ops

from .lr import LRScheduler
from .optimizer import Optimizer
from .state import Group, Slots, moment, scalar


class Adamax(Optimizer):
    """Adam with the largest recent gradient in place of the root mean square."""

    _rule, _operands = ops.adamax, ("beta1", "beta2", "epsilon")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        self._defaults = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _slots(self, p: Any, group: Group) -> Slots:
        own = {"moment": moment(p), "inf_norm": moment(p)}
        return super()._slots(p, group) | own | {"beta1_pow_acc": scalar(p, group["beta1"])}
