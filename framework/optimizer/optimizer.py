"""What all optimizers share: groups, clipping, penalties, the learning rate and state."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from paddle import ops, static
from paddle.devices.errors import invalid_argument, invalid_type, precondition_not_met
from paddle.engine import mode, variables
from paddle.engine.graph.names import unique_name
from paddle.engine.graph.operand import Operand, current_mode
from paddle.ops import Op, Spec
from paddle.regularizer import WeightDecayRegularizer

from . import checkpoint
from .lr import LRScheduler

Group = dict[str, Any]
Pairs = Sequence[tuple[Any, Any]]
#: For each piece of a parameter's state: its first value and spec, or None if it is not in use.
Slots = dict[str, tuple[float, Spec] | None]


class _Rate:
    """The learning rate, as a function that a Program can call at each run."""

    def __init__(self, source: float | LRScheduler) -> None:
        self.source = source

    def __call__(self) -> float:
        source = self.source
        return source if isinstance(source, float) else source()

    def __repr__(self) -> str:
        return "learning_rate"


class State(dict[str, Any]):
    """A parameter's state by slot name, laid out once as the last operands of the update rule."""

    def __init__(self, parameter: Any, slots: Slots) -> None:
        self.operands = [parameter]
        for name, slot in slots.items():
            if slot:
                spec = slot[1].on(parameter._spec.place)
                self[name] = variables.filled(
                    slot[0], spec, unique_name(f"{parameter.name}_{name}")
                )
            self.operands.append(self.get(name))
        self.present = [n for n, x in enumerate(self.operands) if x is not None]


class Optimizer:
    """Updates parameters from their gradients.

    `parameters` holds tensors, or groups: dicts with "params" and settings of their own, in which
    "learning_rate" is a factor of the optimizer's. A number as `weight_decay` is an `L2Decay`.

    A subclass names its entry of the op table, and gives that entry's state and settings.
    """

    _rule: Op
    _multi_precision = False

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        parameters: Iterable[Any] | None = None,
        weight_decay: float | WeightDecayRegularizer | None = None,
        grad_clip: Callable[[Pairs], Pairs] | None = None,
        name: str | None = None,
        **defaults: Any,
    ) -> None:
        if not isinstance(learning_rate, LRScheduler):
            learning_rate = self._number("learning_rate", learning_rate)
        self._rate, self._grad_clip = _Rate(learning_rate), grad_clip
        self._defaults: Group = {"weight_decay": weight_decay, **defaults}
        self._check(self._defaults | {"grad_clip": grad_clip})
        self._param_groups: list[Group] = []
        self._group_of: dict[Any, Group] = {}
        self._states: dict[Any, State] = {}
        self._lists_parameters = parameters is not None
        if isinstance(parameters, Operand | Mapping):
            raise invalid_type(
                f"{type(self).__name__}: got a {type(parameters).__name__} as parameters, "
                "expected a list of Tensors or of groups"
            )
        items = [] if parameters is None else list(parameters)
        for group in items if items and isinstance(items[0], Mapping) else [{"params": items}]:
            self._add_param_group(group)

    def _number(self, name: str, value: Any, below: float = float("inf")) -> float:
        if not isinstance(value, numbers.Real):
            raise invalid_type(f"{type(self).__name__}: got {name} {value!r}, expected a number")
        if not 0 <= float(value) < below:
            raise invalid_argument(
                f"{type(self).__name__}: got {name} {value}, expected at least 0 and below {below}"
            )
        return float(value)

    def _check(self, settings: Group) -> None:
        """Refuse wrong settings of the optimizer or of a group."""
        if not isinstance(settings["weight_decay"], WeightDecayRegularizer | None):
            self._number("weight_decay", settings["weight_decay"])
        if not ((clip := settings.get("grad_clip")) is None or callable(clip)):
            raise invalid_type(
                f"{type(self).__name__}: got grad_clip {clip!r}, expected one of nn.ClipGradBy..."
            )

    def _add_param_group(self, group: Mapping[str, Any]) -> None:
        params = group["params"]
        own = self._defaults | dict(group)
        self._check(own)
        own["params"] = []
        for p in [params] if isinstance(params, Operand) else params:
            self._add_parameter(p, own)
        self._param_groups.append(own)

    def _add_parameter(self, p: Any, group: Group) -> None:
        if not isinstance(p, Operand):
            raise invalid_type(
                f"{type(self).__name__}: got a {type(p).__name__} as a parameter, expected a Tensor"
            )
        if p not in self._group_of:  # a weight that two layers share is still updated once
            self._group_of[p] = group
            group["params"].append(p)
        elif self._group_of[p] is not group:
            raise invalid_argument(f"{type(self).__name__}: got {p.name!r} in two groups")

    @property
    def _parameter_list(self) -> list[Any]:
        return list(self._group_of)

    # The learning rate

    @property
    def _learning_rate(self) -> float | LRScheduler:
        return self._rate.source

    def get_lr(self) -> float:
        """The present learning rate."""
        return float(self._rate())

    def set_lr(self, value: float) -> None:
        """Change the learning rate, also for Programs that have been recorded."""
        if isinstance(self._rate.source, LRScheduler):
            raise precondition_not_met("set_lr: the learning rate follows an LRScheduler")
        self._rate.source = self._number("learning_rate", value)

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        """Follow a schedule from now on."""
        if not isinstance(scheduler, LRScheduler):
            raise invalid_type(f"set_lr_scheduler: got {scheduler!r}, expected an LRScheduler")
        self._rate.source = scheduler

    # What a subclass defines

    def _slots(self, p: Any, group: Group) -> Slots:
        """The rule's operands after the parameter."""
        has_master = self._multi_precision and p.dtype.is_half
        return {checkpoint.MASTER: (0, p._spec.like(dtype=p.dtype.widened)) if has_master else None}

    def _attrs(self, group: Group) -> dict[str, Any]:
        """The rule's attributes."""
        return {}

    def _settings(self, p: Any, group: Group, rate: Any) -> tuple[Any, ...]:
        """The rule's operands between the gradient and the parameter."""
        penalty = getattr(p, "regularizer", None) or group["weight_decay"]
        if isinstance(penalty, WeightDecayRegularizer):
            return rate, *penalty.coefficients()
        return rate, None, float(penalty) if penalty else None

    # Updating

    def _state(self, p: Any) -> State:
        if p not in self._states:
            self._states[p] = State(p, self._slots(p, self._group_of[p]))
        return self._states[p]

    def _update(self, group: Group, pairs: Pairs, rate: Any) -> None:
        clip = group.get("grad_clip", self._grad_clip)
        update, rule, attrs = current_mode().update, self._rule, self._attrs(group)
        states, group_factor = self._states, group.get("learning_rate")
        for p, grad in clip(pairs) if clip else pairs:
            state = states[p] if p in states else self._state(p)
            factor = getattr(p, "learning_rate", 1) if group_factor is None else group_factor
            first = grad, *self._settings(p, group, rate if factor == 1 else rate * factor)
            update(rule, (*first, *state.operands), attrs, [len(first) + n for n in state.present])

    def step(self) -> None:
        """Update each parameter that `backward` has given a gradient."""
        self._require_parameters()
        rate = ops.host_value(self._rate)
        for group in self._param_groups:
            self._update(group, mode.parameter_gradients(None, group["params"]), rate)

    def _require_parameters(self) -> None:
        if not self._group_of:
            raise precondition_not_met(
                f"{type(self).__name__}: got no parameters to update; pass "
                "parameters=model.parameters(), or in static mode minimize a loss that uses some"
            )

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Set the parameters' gradients to zeros, or to None."""
        for p in self._group_of:
            p.clear_gradient(set_to_zero)

    clear_gradients = clear_grad

    def backward(
        self,
        loss: Any,
        startup_program: static.Program | None = None,
        parameters: Iterable[Any] | None = None,
        no_grad_set: Iterable[Any] | None = None,
    ) -> list[tuple[Any, Any]]:
        """The first half of `minimize`: each parameter with its gradient."""
        if parameters is None and self._lists_parameters:
            parameters = self._group_of
        with _recording(loss, startup_program):
            chosen = None if parameters is None else self._by_name(parameters)
            return mode.parameter_gradients(loss, chosen, self._by_name(no_grad_set or ()))

    def _by_name(self, items: Iterable[Any]) -> list[Any]:
        def find(name: str) -> Any:
            own = [p for p in self._group_of if p.name == name]
            return own[0] if own else static.default_main_program().var(name)

        return list(dict.fromkeys(find(x) if isinstance(x, str) else x for x in items))

    def apply_gradients(self, params_grads: Pairs) -> list[Op]:
        """The second half of `minimize`. Gives the op that was applied to each parameter."""
        pairs = [(p, grad) for p, grad in params_grads if grad is not None]
        for p, _ in pairs:
            if p not in self._group_of:
                self._add_parameter(p, self._param_groups[0])
        self._require_parameters()
        rate = ops.host_value(self._rate)
        for group in self._param_groups:
            self._update(group, [x for x in pairs if self._group_of[x[0]] is group], rate)
        return [self._rule] * len(pairs)

    def minimize(
        self,
        loss: Any,
        startup_program: static.Program | None = None,
        parameters: Iterable[Any] | None = None,
        no_grad_set: Iterable[Any] | None = None,
    ) -> tuple[list[Op], list[tuple[Any, Any]]]:
        """In static mode, record the gradients of `loss` and the updates in its Program.

        In eager mode, update from the gradients that `loss.backward()` has left. Gives the update
        ops, and each parameter with its gradient.
        """
        pairs = self.backward(loss, startup_program, parameters, no_grad_set)
        with _recording(loss, startup_program):
            return self.apply_gradients(pairs), pairs

    # Saving

    def state_dict(self) -> dict[str, Any]:
        """The state of the parameters and of the schedule. Its tensors are not copies."""
        saved = checkpoint.pack({p: self._states.get(p, {}) for p in self._group_of})
        if isinstance(self._learning_rate, LRScheduler):
            saved[checkpoint.SCHEDULE] = self._learning_rate.state_dict()
        return saved

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resume. Parameters are matched by name, or if the names differ, by their order."""
        slots = {p: self._slots(p, group) for p, group in self._group_of.items()}
        arrays = checkpoint.unpack(state_dict, slots)
        if isinstance(self._learning_rate, LRScheduler) and checkpoint.SCHEDULE in state_dict:
            self._learning_rate.set_state_dict(state_dict[checkpoint.SCHEDULE])
        for p in [p for p in self._group_of if p in arrays or p in self._states]:
            state, saved = self._state(p), arrays.get(p, {})
            for name, slot in slots[p].items():
                if slot and name in state:  # what was not saved starts again
                    array = saved[name] if name in saved else np.full(slot[1].shape, slot[0])
                    variables.load(state[name], array)

    load_state_dict = set_state_dict


def _recording(loss: Any, startup: static.Program | None) -> AbstractContextManager[None]:
    """The guard of the Program that a loss belongs to, if it belongs to one."""
    if not isinstance(loss, Operand):
        raise invalid_type(f"minimize: got a {type(loss).__name__} as the loss, expected a Tensor")
    is_recorded = isinstance(loss, static.Variable)
    return static.program_guard(loss._recorder, startup) if is_recorded else nullcontext()
