from collections.abc import Callable, Iterable
from typing import Any

from paddle.regularizer import WeightDecayRegularizer

from .adam import Adam
from .lr import LRScheduler
from .optimizer import unless_zero
from .state import Group


class AdamW(Adam):
    """Adam with the weight decay of Loshchilov and Hutter (2019), which bypasses the moments.

    `apply_decay_param_fun(name)` says whether a parameter decays, and `lr_ratio(parameter)` scales
    its learning rate.
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = 0.01,
        use_lowprecision_moment: bool = False,
        lr_ratio: Callable[[Any], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: Any = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        shared = learning_rate, beta1, beta2, epsilon, parameters, weight_decay, grad_clip
        super().__init__(*shared, lazy_mode, multi_precision, amsgrad=amsgrad, name=name)
        self._use_lowprecision_moment = use_lowprecision_moment
        self._lr_ratio, self._apply_decay_param_fun = lr_ratio, apply_decay_param_fun

    def _check(self, settings: Group) -> None:
        super()._check(settings)
        if isinstance(settings["weight_decay"], WeightDecayRegularizer):
            self._number("weight_decay", settings["weight_decay"])

    def _settings(self, p: Any, group: Group) -> tuple[Any, ...]:
        factor, penalty = group.get("learning_rate"), getattr(p, "regularizer", None)
        if factor is None:
            factor = getattr(p, "learning_rate", 1)
        if self._lr_ratio:
            factor = factor * self._lr_ratio(p)
        l1, l2 = penalty.coefficients() if penalty else (None, None)
        decays = not self._apply_decay_param_fun or self._apply_decay_param_fun(p.name)
        return factor, l1, l2, unless_zero(group["weight_decay"]) if decays else None
