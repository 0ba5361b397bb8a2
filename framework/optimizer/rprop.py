from collections.abc import Iterable
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument

from .lr import LRScheduler
from .optimizer import Optimizer
from .state import Group, Slots, moment


class Rprop(Optimizer):
    """The method of Riedmiller and Braun (1993), for whole batches.

    Each element has a rate of its own, which starts as `learning_rate` and is multiplied by one of
    `etas` as its gradient changes or keeps its sign.
    """

    _rule = ops.rprop

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        learning_rate_range: tuple[float, float] = (1e-5, 50),
        parameters: Iterable[Any] | None = None,
        etas: tuple[float, float] = (0.5, 1.2),
        grad_clip: Any = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        self._defaults = {"learning_rate_range": learning_rate_range, "etas": etas}
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._multi_precision = multi_precision

    def _check(self, settings: Group) -> None:
        super()._check(settings)
        (least, most), (down, up) = settings["learning_rate_range"], settings["etas"]
        if not 0 < least <= self.get_lr() <= most:
            raise invalid_argument(
                f"Rprop: got learning_rate {self.get_lr()}, expected one in the positive "
                f"learning_rate_range {least} to {most}"
            )
        if not 0 < down < 1 < up:
            raise invalid_argument(f"Rprop: got etas {down, up}, expected 0 < first < 1 < second")

    def _slots(self, p: Any, group: Group) -> Slots:
        rates = moment(p, self.get_lr() * self._settings(p, group)[0])
        return super()._slots(p, group) | {"prevs": moment(p), "learning_rates": rates}

    def _settings(self, p: Any, group: Group) -> tuple[Any, ...]:
        own = map(float, (*group["learning_rate_range"], *group["etas"]))
        return *super()._settings(p, group), *own
