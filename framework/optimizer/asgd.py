from collections.abc import Iterable
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices.errors import invalid_argument

from .lr import LRScheduler
from .optimizer import Optimizer
from .state import COUNT, Group, Slots, moment


class ASGD(Optimizer):
    """Follows the mean of the last `batch_num` gradients: Schmidt, Le Roux and Bach (2017)."""

    _rule = ops.asgd

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        batch_num: int = 1,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if not isinstance(batch_num, int | np.integer) or batch_num < 1:
            raise invalid_argument(f"ASGD: got batch_num {batch_num!r}, expected at least 1")
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._n, self._multi_precision = batch_num, multi_precision

    def _slots(self, p: Any, group: Group) -> Slots:
        past = 0, p._spec.like([self._n, *p.dims], p.dtype.widened)
        return super()._slots(p, group) | {"d": moment(p), "y": past, "m": COUNT}
