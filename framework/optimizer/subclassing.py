"""Paddle's hooks for an optimizer whose update is written with tensors."""

from collections.abc import Callable, Sequence
from typing import Any

from paddle import ops
from paddle.autograd import no_grad
from paddle.devices import DTypeLike, as_dtype
from paddle.devices.errors import precondition_not_met
from paddle.engine import mode

from .state import Group, Slots


class Subclassable:
    """A subclass defines `_append_optimize_op`, and perhaps the other two hooks that take a block.

    The block is the default Program, but ops find their own. In a subclass of a built-in
    optimizer, `super()._append_optimize_op` applies that optimizer's rule.
    """

    _rate: Callable[[], float]
    _group_of: dict[Any, Group]
    _added: dict[Any, Slots]
    _rule: ops.Op | None
    _settings: Callable[..., tuple[Any, ...]]
    _update_by_rule: Callable[..., None]

    @property
    def _defines_hooks(self) -> bool:
        own = type(self)
        return (
            own._append_optimize_op is not Subclassable._append_optimize_op
            or own._finish_update is not Subclassable._finish_update
        )

    def _create_accumulators(self, block: Any, parameters: Sequence[Any]) -> None:
        """Call `_add_accumulator` for each piece of these parameters' state."""

    def _append_optimize_op(self, block: Any, param_and_grad: tuple[Any, Any]) -> None:
        """Update a parameter in place. Its gradient is clipped, and has the penalties."""
        if self._rule is None:
            raise NotImplementedError(f"{type(self).__name__} defines no _append_optimize_op")
        group = self._group_of[param_and_grad[0]] | {"rescale_grad": None}
        rate = ops.host_value(self._rate)
        self._update_by_rule(group, [param_and_grad], rate, None, self._settings_without_penalties)

    def _settings_without_penalties(self, p: Any, group: Group) -> tuple[Any, ...]:
        factor, _, _, *more = self._settings(p, group)
        return factor, None, None, *more

    def _finish_update(self, block: Any, parameters_and_grads: Sequence[Any]) -> None:
        """Runs after a group's updates."""

    def _add_accumulator(
        self,
        name: str,
        param: Any,
        dtype: DTypeLike | None = None,
        fill_value: float = 0.0,
        shape: Sequence[int] | None = None,
        type: Any = None,
        device: str | None = None,
    ) -> None:
        """Add a piece of state, or replace one of the rule's. It is always beside its parameter."""
        spec = param._spec.like(shape, None if dtype is None else as_dtype(dtype))
        self._added[param][name] = fill_value, spec

    def _added_slots(self, p: Any) -> Slots:
        self._added[p] = {}
        self._create_accumulators(mode.programs().main, [p])
        return self._added.pop(p)

    def _is_dtype_fp16_or_bf16(self, dtype: DTypeLike) -> bool:
        return as_dtype(dtype).is_half

    def _get_auxiliary_var(self, key: str) -> Any:
        return vars(self).get("_auxiliary_vars", {}).get(key)

    def _set_auxiliary_var(self, key: str, val: Any) -> None:
        vars(self).setdefault("_auxiliary_vars", {})[key] = val

    def _global_learning_rate(self) -> Any:
        return ops.cast(ops.host_value(self._rate), as_dtype("float32"))

    def _create_param_lr(self, param_and_grad: tuple[Any, Any]) -> Any:
        p = param_and_grad[0]
        return self._global_learning_rate() * self._settings(p, self._group_of[p])[0]

    def _update_by_hooks(self, group: Group, pairs: Sequence[tuple[Any, Any]], skip: Any) -> None:
        if skip is not None:
            raise precondition_not_met(
                f"{type(self).__name__}: a recorded _append_optimize_op cannot skip a step, as "
                "loss scaling needs; use bfloat16"
            )
        scale, block = group.get("rescale_grad"), mode.programs().main
        with no_grad():
            for p, grad in pairs:
                _, l1, l2, *_ = self._settings(p, group)
                grad = grad * scale if scale else grad
                penalties = (l1 * p.sign() if l1 else 0) + (l2 * p if l2 else 0)
                self._append_optimize_op(block, (p, grad + penalties))
            self._finish_update(block, pairs)
