from collections.abc import Iterable
from typing import Any

from paddle import ops
from paddle.engine import variables

from .lr import LRScheduler
from .optimizer import Optimizer
from .state import COUNT, Group, Slots, State, moment, repeated, steps_from


class RAdam(Optimizer):
    """The rectified Adam of Liu and others (2020)."""

    _rule, _operands = ops.radam, ("beta1", "beta2", "epsilon")
    _file_slots = "beta1_pow", "beta2_pow", "rho"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: float = 1e-8,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        self._defaults = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _slots(self, p: Any, group: Group) -> Slots:
        own = {"moment1": moment(p), "moment2": moment(p), "step": COUNT}
        return super()._slots(p, group) | own

    def _exported(self, p: Any, state: State) -> dict[str, Any]:
        steps, group = variables.read(state["step"]), self._group_of[p]
        power1, power2 = (variables.read(group[beta]) ** steps for beta in ("beta1", "beta2"))
        return state | {
            "beta1_pow": repeated(p, power1),
            "beta2_pow": repeated(p, power2),
            "rho": repeated(p, steps * power2 / (1 - power2) if steps else 1),
        }

    def _imported(self, p: Any, saved: dict[str, Any]) -> dict[str, Any]:
        bases = {f"{beta}_pow": self._group_of[p][beta] for beta in ("beta1", "beta2")}
        return saved | steps_from(saved, bases)
