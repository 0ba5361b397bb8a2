from collections.abc import Iterable
from typing import Any

from paddle import ops

from .lr import LRScheduler
from .optimizer import Optimizer
from .state import Group, Slots, moment


class Adadelta(Optimizer):
    """The method of Zeiler (2012), whose steps the learning rate scales."""

    _rule, _operands = ops.adadelta, ("rho", "epsilon")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        epsilon: float = 1e-6,
        rho: float = 0.95,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        self._defaults = {"epsilon": epsilon, "rho": rho}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _slots(self, p: Any, group: Group) -> Slots:
        own = {"_avg_squared_grad": moment(p), "_avg_squared_update": moment(p)}
        return super()._slots(p, group) | own
