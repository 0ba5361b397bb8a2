from collections.abc import Callable, Iterable
from typing import Any

from paddle import ops

from .lr import LRScheduler
from .optimizer import Optimizer, unless_zero
from .state import Group, Slots, moment, scalar


class Lamb(Optimizer):
    """The layer-wise adaptive method of You and others (2020).

    A step is scaled to the norm of its parameter if that decays, or else if `always_adapt`.
    """

    _rule, _operands = ops.lamb, ("beta1", "beta2", "epsilon")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-6,
        parameters: Iterable[Any] | None = None,
        grad_clip: Any = None,
        exclude_from_weight_decay_fn: Callable[[Any], bool] | None = None,
        multi_precision: bool = False,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        self._defaults = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        self._defaults["lamb_weight_decay"] = self._number("lamb_weight_decay", lamb_weight_decay)
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._exclude_from_weight_decay_fn = exclude_from_weight_decay_fn
        self._multi_precision, self.always_adapt = multi_precision, always_adapt

    def _slots(self, p: Any, group: Group) -> Slots:
        return super()._slots(p, group) | {
            "moment1": moment(p),
            "moment2": moment(p),
            "beta1_pow_acc": scalar(p, group["beta1"]),
            "beta2_pow_acc": scalar(p, group["beta2"]),
        }

    def _attrs(self, p: Any, group: Group) -> tuple[tuple[str, Any], ...]:
        return (("always_adapt", bool(self.always_adapt)),)

    def _settings(self, p: Any, group: Group) -> tuple[Any, ...]:
        excludes = self._exclude_from_weight_decay_fn
        decay = None if excludes and excludes(p) else unless_zero(group["lamb_weight_decay"])
        return *super()._settings(p, group), decay
