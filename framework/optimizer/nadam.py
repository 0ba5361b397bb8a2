from collections.abc import Iterable
from typing import Any

import numpy as np

from paddle import ops
from paddle.engine import variables
from paddle.ops.optim.adam import NADAM_BASE

from .lr import LRScheduler
from .optimizer import Optimizer
from .state import COUNT, Group, Slots, State, moment, repeated, scalar, steps_from


class NAdam(Optimizer):
    """Adam with Nesterov's momentum, after Dozat (2016)."""

    _rule, _operands = ops.nadam, ("beta1", "beta2", "epsilon", "momentum_decay")
    _file_slots = "momentum_decay_pow", "beta2_pow"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.002,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: float = 1e-8,
        momentum_decay: float = 0.004,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        self._defaults = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        self._defaults["momentum_decay"] = momentum_decay
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _slots(self, p: Any, group: Group) -> Slots:
        own = {"moment1": moment(p), "moment2": moment(p), "mu_product": scalar(p, 1)}
        return super()._slots(p, group) | own | {"step": COUNT}

    def _exported(self, p: Any, state: State) -> dict[str, Any]:
        steps, beta2 = variables.read(state["step"]), variables.read(self._group_of[p]["beta2"])
        return state | {
            "momentum_decay_pow": repeated(p, NADAM_BASE**steps),
            "beta2_pow": repeated(p, beta2**steps),
            "mu_product": repeated(p, variables.read(state["mu_product"])),
        }

    def _imported(self, p: Any, saved: dict[str, Any]) -> dict[str, Any]:
        bases = {"momentum_decay_pow": NADAM_BASE}
        own = steps_from(saved, bases | {"beta2_pow": self._group_of[p]["beta2"]})
        if "mu_product" in saved:
            own["mu_product"] = np.resize(saved["mu_product"], 1)
        return saved | own
