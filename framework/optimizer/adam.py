from collections.abc import Iterable, Sequence
from typing import Any

from paddle import ops

from .lr import LRScheduler
from .optimizer import Optimizer
from .state import Group, Slots, scalar


class Adam(Optimizer):
    """The method of Kingma and Ba (2015); with `amsgrad`, that of Reddi, Kale and Kumar (2018).

    Half parameters have float32 moments, and with `multi_precision` a float32 copy too.
    `lazy_mode` leaves alone the rows of a `sparse=True` embedding whose gradient is zero.
    """

    _rule, _operands = ops.adam, ("beta1", "beta2", "epsilon")
    _use_lowprecision_moment = False
    _moment1_acc_str, _moment2_acc_str, _moment2_acc_max_str = "moment1", "moment2", "moment2_max"
    _beta1_pow_acc_str, _beta2_pow_acc_str = "beta1_pow_acc", "beta2_pow_acc"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        self._defaults = {
            "beta1": beta1,
            "beta2": beta2,
            "epsilon": epsilon,
            "lazy_mode": lazy_mode,
        }
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._multi_precision, self._amsgrad = multi_precision, amsgrad

    def _slots(self, p: Any, group: Group) -> Slots:
        moment = 0, p._spec.like(dtype=None if self._use_lowprecision_moment else p.dtype.widened)
        return super()._slots(p, group) | {
            "moment1": moment,
            "moment2": moment,
            "beta1_pow_acc": scalar(p, group["beta1"]),
            "beta2_pow_acc": scalar(p, group["beta2"]),
            "moment2_max": moment if self._amsgrad else None,
        }

    def _create_accumulators(self, block: Any, parameters: Sequence[Any]) -> None:
        for p in parameters:
            self._add_moments_pows(p)

    def _add_moments_pows(self, p: Any) -> None:
        """A subclass may call `_add_accumulator` here, to give the slots other shapes or dtypes."""

    def _attrs(self, p: Any, group: Group) -> tuple[tuple[str, Any], ...]:
        return (("lazy", bool(group["lazy_mode"]) and getattr(p, "_is_sparse_table", False)),)

    def _settings(self, p: Any, group: Group) -> tuple[Any, ...]:
        return *super()._settings(p, group), None
