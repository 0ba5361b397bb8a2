from collections.abc import Iterable
from typing import Any

from paddle import ops

from .lr import LRScheduler
from .optimizer import Optimizer
from .state import Group, Slots, moment


class Momentum(Optimizer):
    """Gradient descent with momentum. Gradients are first multiplied by `rescale_grad`."""

    _rule, _operands = ops.momentum, ("momentum",)

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        momentum: float = 0.9,
        parameters: Iterable[Any] | None = None,
        use_nesterov: bool = False,
        weight_decay: Any = None,
        grad_clip: Any = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        scale = None if rescale_grad == 1 else rescale_grad
        self._defaults = {"momentum": momentum, "use_nesterov": use_nesterov, "rescale_grad": scale}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._multi_precision = multi_precision

    def _slots(self, p: Any, group: Group) -> Slots:
        return super()._slots(p, group) | {"velocity": moment(p)}

    def _attrs(self, p: Any, group: Group) -> tuple[tuple[str, Any], ...]:
        return (("nesterov", bool(group["use_nesterov"])),)
