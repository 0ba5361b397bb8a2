from collections.abc import Iterable
from typing import Any

from paddle import ops

from .lr import LRScheduler
from .optimizer import Optimizer
from .state import Group, Slots, State, moment, repeated


class RMSProp(Optimizer):
    """Divides the gradient by its running root mean square, or if `centered`, its deviation."""

    _rule, _operands = ops.rmsprop, ("rho", "epsilon", "momentum")

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        self._defaults = {
            "rho": rho,
            "epsilon": epsilon,
            "momentum": momentum,
            "centered": centered,
        }
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _slots(self, p: Any, group: Group) -> Slots:
        return super()._slots(p, group) | {
            "momentum": moment(p),
            "mean_square": moment(p),
            "mean_grad": moment(p) if group["centered"] else None,
        }

    def _exported(self, p: Any, state: State) -> dict[str, Any]:
        return state if "mean_grad" in state else state | {"mean_grad": repeated(p, 0)}
