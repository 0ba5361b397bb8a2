"""What all schedules share."""

import numbers
from collections.abc import Mapping
from typing import Any

from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import current_mode, journal


class LRScheduler:
    """A learning rate that depends on `last_epoch`. A subclass defines `get_lr`."""

    def __init__(
        self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self._start(learning_rate, last_epoch, verbose)
        self.step()

    def _start(self, learning_rate: float, last_epoch: int, verbose: bool) -> None:
        if not isinstance(learning_rate, numbers.Real):
            raise invalid_type(
                f"{type(self).__name__}: got learning_rate {learning_rate!r}, expected a number"
            )
        self._require(learning_rate >= 0, f"learning_rate {learning_rate}", "at least 0")
        self.base_lr: float = float(learning_rate)
        self.last_lr: float = self.base_lr
        self.last_epoch: int = last_epoch
        self.verbose: bool = verbose

    def _require(self, holds: bool, got: str, expected: str) -> None:
        if not holds:
            raise invalid_argument(f"{type(self).__name__}: got {got}, expected {expected}")

    def _require_positive(self, **settings: float) -> None:
        for name, value in settings.items():
            self._require(value > 0, f"{name} {value}", "a positive number")

    def __call__(self) -> float:
        return self.last_lr

    def get_lr(self) -> float:
        """The rate at `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} defines no get_lr method")

    def step(self, epoch: int | None = None) -> None:
        """Go to the next epoch, or to the given one."""
        current_mode().defer(self._step, epoch)

    def _step(self, epoch: int | None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._announce(self.get_lr())

    def _announce(self, rate: float) -> None:
        self.last_lr = rate
        if self.verbose:
            text = f"Epoch {self.last_epoch}: {type(self).__name__} set learning rate to {self()}."
            journal.later(lambda: print(text))

    def state_keys(self) -> None:
        """Set `keys` to the attributes that are saved."""
        self.keys = ["last_epoch", "last_lr"]

    def state_dict(self) -> dict[str, Any]:
        """How far the schedule has come."""
        self.state_keys()
        return {key: getattr(self, key) for key in self.keys}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Go on from where `state_dict` was called."""
        self.state_keys()
        is_whole = state_dict.keys() >= set(self.keys)
        self._require(is_whole, f"a state with {list(state_dict)}", str(self.keys))
        for key in self.keys:
            setattr(self, key, state_dict[key])

    def set_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Another name for `set_state_dict`."""
        self.set_state_dict(state_dict)
