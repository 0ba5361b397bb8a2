"""What all optimizers share: groups, clipping, penalties, the learning rate and state."""

from __future__ import annotations

import functools
import numbers
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument, invalid_type, precondition_not_met
from paddle.engine import Operand, Program, Value, current_mode, mode, variables
from paddle.ops import Op
from paddle.regularizer import WeightDecayRegularizer

from . import checkpoint
from .lr import LRScheduler
from .state import Group, Setting, Slots, State
from .subclassing import Subclassable

Pairs = Sequence[tuple[Any, Any]]

#: Parameters that one compiled call updates.
BATCH = 32
#: Each set of parameters that have gradients costs a plan. Past this many, they go one at a time.
_SETS = 16


class _Rate:
    """The learning rate, as a function that a Program can call at each run."""

    def __init__(self, source: float | LRScheduler) -> None:
        self.source = source

    def __call__(self) -> float:
        source = self.source
        return source if isinstance(source, float) else source()

    def __repr__(self) -> str:
        return "learning_rate"


class Optimizer(Subclassable):
    """Updates parameters from their gradients.

    `parameters` holds tensors, or groups: dicts with "params" and settings of their own, in which
    "learning_rate" is a factor of the optimizer's. A number as `weight_decay` is an `L2Decay`.

    A subclass names its entry of the op table, and gives that entry's state and settings. It
    puts the settings that groups may override in `_defaults`, before it calls `__init__`.
    One that names no entry, or that defines hooks of `Subclassable`, is run through those.
    """

    _rule: Op | None = None
    _rate: _Rate
    #: The settings of a group that are the rule's own operands, in its order.
    _operands: tuple[str, ...] = ()
    #: Slots that Paddle's files have, and that `_exported` works out from the others.
    _file_slots: tuple[str, ...] = ()
    _multi_precision = False
    regularization = Setting("weight_decay")
    _weight_decay, _epsilon, _beta1, _beta2 = Setting(), Setting(), Setting(), Setting()
    _momentum, _rho = Setting(), Setting()

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        parameters: Iterable[Any] | None = None,
        weight_decay: float | WeightDecayRegularizer | None = None,
        grad_clip: Callable[[Pairs], Pairs] | None = None,
        name: str | None = None,
    ) -> None:
        if learning_rate is None:
            raise invalid_argument(
                f"{type(self).__name__}: got no learning_rate, expected a number or an LRScheduler"
            )
        if not isinstance(learning_rate, LRScheduler):
            learning_rate = self._number("learning_rate", learning_rate)
        self._rate, self._grad_clip, self._name = _Rate(learning_rate), grad_clip, name
        self._sets: set[int] = set()
        self._defaults: Group = vars(self).get("_defaults", {}) | {"weight_decay": weight_decay}
        self._check(self._defaults | {"grad_clip": grad_clip})
        self._param_groups: list[Group] = []
        self._group_of: dict[Any, Group] = {}
        self._states: dict[Any, State] = {}
        self._added = {}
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
        for name in "weight_decay", "learning_rate", *self._operands:
            value = settings.get(name)
            if name == "weight_decay" and isinstance(value, WeightDecayRegularizer | None):
                continue
            if name in settings and not (isinstance(value, Operand) and value.size == 1):
                self._number(name, value, 1 if name in ("beta1", "beta2") else float("inf"))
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

    @property
    def _accumulators(self) -> dict[str, dict[str, Any]]:
        """The state by slot, and then by the parameter's name."""
        found: dict[str, dict[str, Any]] = {}
        for p, state in self._states.items():
            for slot in state.keys() - {checkpoint.MASTER}:
                found.setdefault(slot, {})[p.name] = state[slot]
        return found

    @property
    def _master_weights(self) -> dict[str, Any]:
        master = checkpoint.MASTER
        return {p.name: state[master] for p, state in self._states.items() if master in state}

    def _get_accumulator(self, name: str, param: Any) -> Any:
        return self._state(param)[name]

    _get_accumulator_master = _get_accumulator

    # The learning rate

    @property
    def _learning_rate(self) -> float | LRScheduler:
        return self._rate.source

    @_learning_rate.setter
    def _learning_rate(self, value: float | LRScheduler) -> None:
        self._rate.source = value if isinstance(value, LRScheduler) else float(value)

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
        has_master = self._rule and self._multi_precision and p.dtype.is_half
        return {checkpoint.MASTER: (0, p._spec.like(dtype=p.dtype.widened)) if has_master else None}

    def _attrs(self, p: Any, group: Group) -> tuple[tuple[str, Any], ...]:
        """The rule's attributes."""
        return ()

    def _settings(self, p: Any, group: Group) -> tuple[Any, ...]:
        """What may differ between parameters: a factor of the rate, the coefficients of the L1
        and L2 penalties, and any of the rule's settings that come after `_operands`."""
        factor = group.get("learning_rate")
        if factor is None:
            factor = getattr(p, "learning_rate", 1)
        penalty = getattr(p, "regularizer", None) or group["weight_decay"]
        if isinstance(penalty, WeightDecayRegularizer):
            return factor, *penalty.coefficients()
        return factor, None, unless_zero(penalty)

    def _exported(self, p: Any, state: State) -> dict[str, Any]:
        """A parameter's state as Paddle's files hold it."""
        return state

    def _imported(self, p: Any, saved: dict[str, Any]) -> dict[str, Any]:
        """The reverse of `_exported`, on arrays, also for files that Paddle wrote."""
        return saved

    # Updating

    def _state(self, p: Any, slots: Slots | None = None) -> State:
        old = self._states.get(p)
        if old is None or old.spec is not p._spec:  # its state follows it to another dtype or place
            slots = slots or self._slots(p, self._group_of[p])
            self._states[p] = State(p, slots, self._added_slots(p))
            for name in (old or {}).keys() & self._states[p].keys():
                variables.load(self._states[p][name], variables.read(old[name]))  # type: ignore[index]
        return self._states[p]

    def _prepare(self, group: Group, parameters: list[Any]) -> None:
        """Make the state that is missing, and note the set of parameters."""
        slots = {p: self._slots(p, group) for p in parameters if p not in self._states}

        def forget() -> None:
            for p in slots:
                del self._states[p]

        def make() -> Callable[[], None]:
            for p, own in slots.items():
                self._state(p, own)
            self._note_set(parameters)
            return forget

        firsts = (slot[0] for own in slots.values() for slot in own.values() if slot)
        if any(isinstance(x, Operand) for x in firsts):  # which only this very step may know
            make()
        else:
            variables.prepare(make)

    def _note_set(self, parameters: list[Any]) -> None:
        if len(self._sets) < _SETS * len(self._param_groups):
            self._sets.add(hash(tuple(parameters)))

    def _update(self, group: Group, pairs: Pairs, rate: Any, skip: Any = None) -> None:
        clip = group.get("grad_clip", self._grad_clip)
        pairs = clip(pairs) if clip else pairs
        if self._rule is None or self._defines_hooks:
            self._update_by_hooks(group, pairs, skip)
        else:
            self._update_by_rule(group, pairs, rate, skip, self._settings)

    def _update_by_rule(
        self, group: Group, pairs: Pairs, rate: Any, skip: Any, settings_of: Callable[..., Any]
    ) -> None:
        """Parameters that have the same settings and slots are updated together."""
        states, attrs_of = self._states, self._attrs
        alike: dict[Any, list[Any]] = defaultdict(list)
        for p, grad in pairs:
            state = states.get(p)
            if state is None:
                self._prepare(group, [p for p, _ in pairs])
            if state is None or state.spec is not p._spec:
                state = self._state(p)
            alike[settings_of(p, group), attrs_of(p, group), state.kind] += grad, *state.operands
        self._note_set([p for p, _ in pairs])
        batch = BATCH if len(self._sets) < _SETS * len(self._param_groups) else 1
        own = [as_operand(group[name]) for name in self._operands]
        update, scale = current_mode().update, as_operand(group.get("rescale_grad"))
        for ((factor, l1, l2, *more), attrs, (_, present)), operands in alike.items():
            is_plain = not isinstance(factor, Operand) and factor == 1
            first = skip, rate if is_plain else rate * factor, scale, l1, l2, *own, *more
            given = [x for x in first if x is not None]
            shared, width = tuple([x is not None for x in first]), sum(present)
            layout = {"rule": self._rule, "attrs": attrs, "shared": shared, "own": present}
            for start in range(0, len(operands), batch * width):
                part = operands[start : start + batch * width]
                update(
                    ops.update_each, given + part, layout, _targets(len(given), len(part), width)
                )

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

    def zero_grad(self, set_to_none: bool = True) -> None:
        """`clear_grad`, with PyTorch's parameter."""
        self.clear_grad(not set_to_none)

    def backward(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameters: Iterable[Any] | None = None,
        no_grad_set: Iterable[Any] | None = None,
        callbacks: None = None,
    ) -> list[tuple[Any, Any]]:
        """The first half of `minimize`: each parameter with its gradient."""
        if callbacks:
            raise invalid_argument("backward: got callbacks, expected None; use register_hook")
        if parameters is None and self._lists_parameters:
            parameters = self._group_of
        with recording(loss, startup_program):
            chosen = None if parameters is None else self._by_name(parameters)
            return mode.parameter_gradients(loss, chosen, self._by_name(no_grad_set or ()))

    def _by_name(self, items: Iterable[Any]) -> list[Any]:
        def find(name: str) -> Any:
            own = [p for p in self._group_of if p.name == name]
            return own[0] if own else mode.programs().main.var(name)

        return list(dict.fromkeys(find(x) if isinstance(x, str) else x for x in items))

    def apply_gradients(self, params_grads: Pairs) -> list[Op]:
        """The second half of `minimize`. Gives the op that was recorded for each parameter."""
        return self._apply(params_grads)

    def _apply_optimize(
        self, loss: Any, startup_program: Any, params_grads: Pairs, param_group_idx: int = 0
    ) -> list[Op]:
        """`apply_gradients`, as libraries call it. Each parameter knows its own group."""
        return self._apply(params_grads)

    def _apply(self, params_grads: Pairs, skip: Any = None) -> list[Op]:
        """Where the tensor `skip` is true, parameters and state stay as they are."""
        pairs = [(p, grad) for p, grad in params_grads if grad is not None]
        for p in _in_order_made([p for p, _ in pairs if p not in self._group_of]):
            self._add_parameter(p, self._param_groups[0])
        self._require_parameters()
        rate = ops.host_value(self._rate)
        for group in self._param_groups:
            self._update(group, [x for x in pairs if self._group_of[x[0]] is group], rate, skip)
        return [self._rule for p, _ in pairs if self._rule and isinstance(p, Value)]

    def minimize(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameters: Iterable[Any] | None = None,
        no_grad_set: Iterable[Any] | None = None,
    ) -> tuple[list[Op], list[tuple[Any, Any]]]:
        """In static mode, record the gradients of `loss` and the updates in its Program.

        In eager mode, update from the gradients that `loss.backward()` has left. Gives the update
        ops, and each parameter with its gradient.
        """
        pairs = self.backward(loss, startup_program, parameters, no_grad_set)
        is_in_branch = current_mode().outermost is not current_mode()
        with nullcontext() if is_in_branch else recording(loss, startup_program):
            updates = self.apply_gradients(pairs)
            return updates, [(p, g if g.stop_gradient else g.detach()) for p, g in pairs]

    # Saving

    def state_dict(self) -> dict[str, Any]:
        """The state of the parameters and of the schedule. Its tensors are not copies."""
        exported = {p: self._exported(p, state) for p, state in self._states.items()}
        saved = checkpoint.pack({p: exported.get(p, {}) for p in self._group_of})
        if isinstance(self._learning_rate, LRScheduler):
            saved[checkpoint.SCHEDULE] = self._learning_rate.state_dict()
        return saved

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resume. Parameters are matched by name, or if the names differ, by their order."""
        slots = {
            p: self._slots(p, group) | self._added_slots(p) for p, group in self._group_of.items()
        }
        arrays = checkpoint.unpack(state_dict, slots, self._file_slots, self._imported)
        if isinstance(self._learning_rate, LRScheduler) and checkpoint.SCHEDULE in state_dict:
            self._learning_rate.set_state_dict(state_dict[checkpoint.SCHEDULE])
        for p in [p for p in self._group_of if p in arrays or p in self._states]:
            self._state(p).load(arrays.get(p, {}), slots[p])

    load_state_dict = set_state_dict


def _in_order_made(parameters: list[Any]) -> list[Any]:
    """Saved state may be matched by order, which is thus the same in both modes."""
    program = current_mode().outermost
    if not (parameters and isinstance(program, Program)):
        return parameters
    order = {p: n for n, p in enumerate(program.state.values())}
    return sorted(parameters, key=lambda p: order.get(p, 0))


def as_operand(value: Any) -> Any:
    """A setting as an op takes it: None, a tensor or a float."""
    return value if value is None or isinstance(value, Operand) else float(value)


def unless_zero(value: Any) -> Any:
    """A coefficient as an operand, or None if its term can be left out."""
    return value if isinstance(value, Operand) else float(value) if value else None


@functools.lru_cache(maxsize=1024)
def _targets(start: int, count: int, width: int) -> list[int]:
    """The positions of the parameters and their state: all but each parameter's first."""
    return [start + n for n in range(count) if n % width]


def recording(loss: Any, startup: Program | None) -> AbstractContextManager[None]:
    """The guard of the Program that a loss belongs to, if it belongs to one."""
    if not isinstance(loss, Operand):
        raise invalid_type(f"minimize: got a {type(loss).__name__} as the loss, expected a Tensor")
    program = getattr(loss, "_recorder", None)
    if isinstance(program, Program):
        return mode.building(program, startup or mode.programs().startup)
    return nullcontext()
