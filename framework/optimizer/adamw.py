from collections.abc import Callable, Iterable
from typing import Any

from .adam import Adam
from .lr import LRScheduler
from .optimizer import Group


class AdamW(Adam):
    """Adam with the weight decay of Loshchilov and Hutter (2019), which bypasses the moments.

    `apply_decay_param_fun(name)` says whether a parameter decays, and `lr_ratio(parameter)` scales
    its learning rate.
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Iterable[Any] | None = None,
        weight_decay: float = 0.01,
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
        self._number("weight_decay", settings["weight_decay"] or 0)

    def _settings(self, p: Any, group: Group, rate: Any) -> tuple[Any, ...]:
        penalty, decay = getattr(p, "regularizer", None), group["weight_decay"]
        l1, l2 = penalty.coefficients() if penalty else (None, None)
        if self._lr_ratio:
            rate = rate * self._lr_ratio(p)
        decays = decay and (not self._apply_decay_param_fun or self._apply_decay_param_fun(p.name))
        return rate, l1, l2, float(decay) if decays else None
