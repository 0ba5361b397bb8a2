"""What an optimizer keeps for each parameter, and for each group."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from paddle.devices import dtypes
from paddle.engine import EAGER, Tensor, unique_name, variables
from paddle.ops import Spec

Group = dict[str, Any]
#: A piece of a parameter's state: its first value and its spec.
Slot = tuple[Any, Spec]
#: By name, with None for one that is not in use.
Slots = dict[str, Slot | None]

COUNT: Slot = 0, Spec([1], dtypes.int64)


def moment(p: Any, first: float = 0) -> Slot:
    """A number for each element, in float32 for a half parameter."""
    return first, p._spec.like(dtype=p.dtype.widened)


def scalar(p: Any, first: Any) -> Slot:
    return first, p._spec.like([1], p.dtype.widened)


class State(variables.Sealed):
    """A parameter's state by slot name, laid out once as the last operands of the update rule."""

    def __init__(self, parameter: Any, slots: Slots, added: Slots) -> None:
        """The `added` slots are a subclass's own, which the rule does not take."""
        self.spec = parameter._spec
        for name, slot in (slots | added).items():
            if slot:
                label = unique_name(f"{parameter.name}_{name}")
                self[name] = variables.filled(slot[0], slot[1].on(self.spec.place), label)
        self.operands = parameter, *(self[name] for name, slot in slots.items() if slot)
        #: The place, and which of the rule's operands from the gradient on are there.
        self.kind = self.spec.place, (True, True, *map(bool, slots.values()))

    def load(self, arrays: Mapping[str, np.ndarray], slots: Slots) -> None:
        """What is not among the arrays starts again."""
        for name, slot in slots.items():
            if slot and name in self:
                array = arrays[name] if name in arrays else variables.read(slot[0])
                variables.load(self[name], np.broadcast_to(array, slot[1].shape))


class Setting:
    """A default as an attribute, such as `_beta1`. Groups that had the default follow a change."""

    def __init__(self, key: str = "") -> None:
        self.key = key

    def __set_name__(self, owner: type, name: str) -> None:
        self.key = self.key or name.lstrip("_")

    def __get__(self, optimizer: Any, owner: type | None = None) -> Any:
        if optimizer is None:
            return self
        settings = vars(optimizer).get("_defaults", {})
        if self.key not in settings:
            raise AttributeError(f"{type(optimizer).__name__} has no setting {self.key!r}")
        return settings[self.key]

    def __set__(self, optimizer: Any, value: Any) -> None:
        defaults = vars(optimizer).setdefault("_defaults", {})
        old, defaults[self.key] = defaults.get(self.key), value
        for group in vars(optimizer).get("_param_groups", ()):
            if group.get(self.key) is old:
                group[self.key] = value


def repeated(p: Any, value: Any) -> Tensor:
    """One number in the shape of a parameter, which is how Paddle's files hold some."""
    return EAGER.constant(np.full(p.dims, np.reshape(value, ()), p.dtype.widened.numpy))


def steps_from(saved: Mapping[str, np.ndarray], bases: Mapping[str, Any]) -> dict[str, Any]:
    """The slot "step" for a file of Paddle's, which has only powers of the `bases`."""
    if "step" in saved or not saved.keys() >= bases.keys():
        return {}
    steps = 0.0
    for name, base in bases.items():
        power, base = float(np.resize(saved[name], 1)[0]), float(base)
        if 0 < base < 1:  # a power that has underflowed still gives a lower bound
            steps = max(steps, math.log(max(power, 1e-45), base))
            if power > 1e-30:
                return {"step": np.array([round(math.log(power, base))])}
    return {"step": np.array([round(steps)])}
