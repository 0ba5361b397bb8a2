from collections.abc import Iterable
from typing import Any

from paddle import ops

from .lr import LRScheduler
from .optimizer import Group, Optimizer, Slots


class Adam(Optimizer):
    """The method of Kingma and Ba (2015); with `amsgrad`, that of Reddi, Kale and Kumar (2018).

    Half parameters have float32 moments, and with `multi_precision` a float32 copy too.
    """

    _rule = ops.adam
    _use_lowprecision_moment = False

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        settings = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "lazy_mode": lazy_mode}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)
        self._multi_precision, self._amsgrad = multi_precision, amsgrad

    def _check(self, settings: Group) -> None:
        super()._check(settings)
        for name in "beta1", "beta2":
            self._number(name, settings[name], below=1)
        self._number("epsilon", settings["epsilon"])
        if settings["lazy_mode"]:
            raise NotImplementedError("lazy_mode needs sparse gradients, and all are dense")

    def _slots(self, p: Any, group: Group) -> Slots:
        moment = 0, p._spec.like(dtype=None if self._use_lowprecision_moment else p.dtype.widened)
        scalar = p._spec.like([1], p.dtype.widened)
        return super()._slots(p, group) | {
            "moment1": moment,
            "moment2": moment,
            "beta1_pow_acc": (group["beta1"], scalar),
            "beta2_pow_acc": (group["beta2"], scalar),
            "moment2_max": moment if self._amsgrad else None,
        }

    def _attrs(self, group: Group) -> dict[str, Any]:
        return {name: float(group[name]) for name in ("beta1", "beta2", "epsilon")}

    def _settings(self, p: Any, group: Group, rate: Any) -> tuple[Any, ...]:
        return *super()._settings(p, group, rate), None
