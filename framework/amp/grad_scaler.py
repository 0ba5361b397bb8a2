"""Scaling the loss, so that small gradients do not vanish in float16."""

import enum
import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument, invalid_type, precondition_not_met
from paddle.devices.threadsafe import cached_property
from paddle.engine import Operand, Value, current_mode, mode, unique_name, variables
from paddle.ops import Spec

_BATCH = 32  # gradients that one compiled call unscales
_SETTINGS = "incr_ratio", "decr_ratio", "incr_every_n_steps", "decr_every_n_nan_or_inf"


class OptimizerState(enum.Enum):
    """How far an optimizer has come since the scaler's last `update`."""

    INIT = 0
    UNSCALED = 1
    STEPPED = 2


def _above(name: str, value: Any, least: float, below: float = float("inf")) -> Any:
    if not least < value < below:
        raise invalid_argument(
            f"GradScaler: got {name} {value}, expected more than {least} and less than {below}"
        )
    return value


class AmpScaler:
    """Multiplies the loss by a scale, and divides the gradients by it before an optimizer's step.

    A step whose gradients are not all finite is skipped. With dynamic scaling, a run of skipped
    steps lowers the scale, and a run of good ones raises it.
    """

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 2.0**15,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 1000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        self._enable = bool(enable)
        self._use_dynamic_loss_scaling = bool(enable and use_dynamic_loss_scaling)
        self.set_init_loss_scaling(init_loss_scaling if enable else 1.0)
        self.set_incr_ratio(incr_ratio)
        self.set_decr_ratio(decr_ratio)
        self.set_incr_every_n_steps(incr_every_n_steps)
        self.set_decr_every_n_nan_or_inf(decr_every_n_nan_or_inf)
        #: For each optimizer since the last update: how far it has come, and if it overflowed.
        self._progress: dict[Any, tuple[OptimizerState, Any]] = {}
        #: Whether the last step was skipped. Training libraries read it under Paddle's spelling.
        self._cache_founf_inf = False

    @cached_property
    def _variables(self) -> list[Any]:
        """The scale, and the lengths of the present runs of good and of bad steps."""
        number, count = Spec([1], dtypes.float32), Spec([1], dtypes.int64)
        firsts = (self._init_loss_scaling, number, "loss_scaling"), (0, count, "num_good_steps")
        return [
            variables.filled(first, spec, unique_name(name))
            for first, spec, name in (*firsts, (0, count, "num_bad_steps"))
        ]

    @property
    def _scale(self) -> Any:
        return self._variables[0]

    def _scale_beside(self, x: Any) -> Any:
        for variable in self._variables:
            variables.converted(variable, variable.dtype, x._spec.place)
        return self._scale

    def scale(self, var: Any) -> Any:
        """The loss times the scale, in at least float32."""
        if not isinstance(var, Operand):
            raise invalid_type(f"scale: got a {type(var).__name__}, expected a Tensor")
        if not self._enable:
            return var
        with mode.uncast():  # the copy is for backward, should `update` come before it
            factor = ops.reshape(ops.copy(self._scale_beside(var)), ())
            return ops.convert(var, var.dtype.widened) * factor

    def _unscale(self, optimizer: Any) -> None:
        if not self._enable:
            return
        if optimizer in self._progress:
            is_stepped = self._progress[optimizer][0] is OptimizerState.STEPPED
            raise precondition_not_met(
                f"unscale_: {'step' if is_stepped else 'unscale_'}() has already been called for "
                "this optimizer since the last update()"
            )
        grads = [g for _, g in mode.parameter_gradients(None, optimizer._parameter_list)]
        scale = self._scale_beside(grads[0]) if grads else self._scale
        found = ops.full_like(scale, False, dtype=dtypes.bool_)
        for start in range(0, len(grads), _BATCH):
            part = grads[start : start + _BATCH]
            current_mode().update(ops.unscale, (scale, *part), {}, range(1, len(part) + 1))
            current_mode().update(ops.found_inf, (found, *part), {}, (0,))
        self._progress[optimizer] = OptimizerState.UNSCALED, found

    def _overflows(self, optimizer: Any) -> bool:
        """Unscale, if that is still to do, and count the optimizer's step as taken."""
        if optimizer not in self._progress:
            self._unscale(optimizer)
        state, found = self._progress[optimizer]
        if state is OptimizerState.STEPPED:
            raise precondition_not_met("step() has already been called since the last update()")
        self._progress[optimizer] = OptimizerState.STEPPED, found
        self._cache_founf_inf = bool(found)
        return self._cache_founf_inf

    def _adjust(self, found: Any) -> None:
        if self._use_dynamic_loss_scaling:
            settings = [getattr(self, f"_{name}") for name in _SETTINGS]
            operands = found, *self._variables, *settings
            current_mode().update(ops.update_loss_scaling, operands, {}, (1, 2, 3))

    def _update(self) -> None:
        flags = [found for _, found in self._progress.values()]
        self._progress.clear()
        if flags:
            self._adjust(functools.reduce(operator.or_, flags))

    def _record_unscaling(self, pairs: Sequence[tuple[Any, Any]]) -> tuple[list[Any], Any]:
        """The pairs with true gradients, and whether any overflowed. The scale then follows."""
        with mode.uncast():
            unset = ops.full(False, [1], dtypes.bool_)
            wide = [ops.convert(grad, grad.dtype.widened) for _, grad in pairs]
            grads = ops.unscale(self._scale, *wide) if wide else ()
            found = ops.found_inf(unset, *grads)
            self._adjust(found)
        return [(p, grad) for (p, _), grad in zip(pairs, grads, strict=True)], found

    def minimize(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """`optimizer.minimize` for the scaled loss, unless it overflows, and then `update`."""
        if not self._enable:
            return optimizer.minimize(*args, **kwargs)
        loss = args[0] if args else kwargs.get("loss")
        if isinstance(loss, Value) and not current_mode().tape:
            from paddle.optimizer.optimizer import recording

            scaled = optimizer.backward(*args, **kwargs)
            with recording(loss, args[1] if args[1:] else kwargs.get("startup_program")):
                pairs, found = self._record_unscaling(scaled)
                return optimizer._apply(pairs, found), pairs
        result = (None, None) if self._overflows(optimizer) else optimizer.minimize(*args, **kwargs)
        self._update()
        return result

    def is_enable(self) -> bool:
        """Whether the loss is scaled at all."""
        return self._enable

    def is_use_dynamic_loss_scaling(self) -> bool:
        """Whether the scale follows the overflows."""
        return self._use_dynamic_loss_scaling

    def get_init_loss_scaling(self) -> float:
        """The scale that was last set or loaded."""
        return self._init_loss_scaling

    def set_init_loss_scaling(self, new_init_loss_scaling: float) -> None:
        """Go on from this scale."""
        self._init_loss_scaling = float(_above("init_loss_scaling", new_init_loss_scaling, 0))
        if "_variables" in vars(self):
            variables.load(self._scale, np.array([new_init_loss_scaling]))

    def get_incr_ratio(self) -> float:
        """What raises the scale."""
        return self._incr_ratio

    def set_incr_ratio(self, new_incr_ratio: float) -> None:
        """Set what raises the scale."""
        self._incr_ratio = float(_above("incr_ratio", new_incr_ratio, 1))

    def get_decr_ratio(self) -> float:
        """What lowers the scale."""
        return self._decr_ratio

    def set_decr_ratio(self, new_decr_ratio: float) -> None:
        """Set what lowers the scale."""
        self._decr_ratio = float(_above("decr_ratio", new_decr_ratio, 0, 1))

    def get_incr_every_n_steps(self) -> int:
        """How many good steps in a row raise the scale."""
        return self._incr_every_n_steps

    def set_incr_every_n_steps(self, new_incr_every_n_steps: int) -> None:
        """Set how many good steps in a row raise the scale."""
        self._incr_every_n_steps = int(_above("incr_every_n_steps", new_incr_every_n_steps, 0))

    def get_decr_every_n_nan_or_inf(self) -> int:
        """How many skipped steps in a row lower the scale."""
        return self._decr_every_n_nan_or_inf

    def set_decr_every_n_nan_or_inf(self, new_decr_every_n_nan_or_inf: int) -> None:
        """Set how many skipped steps in a row lower the scale."""
        steps = _above("decr_every_n_nan_or_inf", new_decr_every_n_nan_or_inf, 0)
        self._decr_every_n_nan_or_inf = int(steps)

    def state_dict(self) -> dict[str, Any]:
        """The scale, the settings and the counts. It is empty if the scaler is not enabled."""
        if not self._enable:
            return {}
        scale, good, bad = map(variables.read, self._variables)
        return {
            "scale": scale,
            **{name: getattr(self, f"_{name}") for name in _SETTINGS},
            "incr_count": good.item(),
            "decr_count": bad.item(),
            "use_dynamic_loss_scaling": self._use_dynamic_loss_scaling,
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resume."""
        if not self._enable:
            return
        held = "scale", "incr_count", "decr_count"
        if missing := sorted({*held, *_SETTINGS, "use_dynamic_loss_scaling"} - state_dict.keys()):
            raise precondition_not_met(
                f"load_state_dict: got a state without {missing}, expected an enabled scaler's"
            )
        self.set_init_loss_scaling(variables.read(state_dict["scale"]).item())
        for name in _SETTINGS:
            getattr(self, f"set_{name}")(state_dict[name])
        for name, variable in zip(held, self._variables, strict=True):
            variables.load(variable, variables.read(state_dict[name]).reshape(1))
        self._use_dynamic_loss_scaling = bool(state_dict["use_dynamic_loss_scaling"])

    set_state_dict = load_state_dict


class GradScaler(AmpScaler):
    """An `AmpScaler` that has the parts of `minimize` as methods: `unscale_`, `step`, `update`."""

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 2.0**16,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        settings = incr_ratio, decr_ratio, incr_every_n_steps, decr_every_n_nan_or_inf
        super().__init__(enable, init_loss_scaling, *settings, use_dynamic_loss_scaling)

    def unscale_(self, optimizer: Any) -> None:
        """Divide the gradients by the scale now, to look at them or clip them before `step`."""
        self._unscale(optimizer)

    def step(self, optimizer: Any) -> None:
        """`optimizer.step()` with the true gradients, unless one is not finite."""
        if not (self._enable and self._overflows(optimizer)):
            optimizer.step()
        if not self._use_dynamic_loss_scaling:  # so there is no need to call `update`
            self._progress.pop(optimizer, None)

    def update(self) -> None:
        """Adjust the scale, once all optimizers have stepped."""
        self._update()
