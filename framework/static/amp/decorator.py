"""An optimizer that trains a recorded Program in mixed precision."""

from collections.abc import Iterable, Sequence
from typing import Any

from paddle.amp.amp_lists import checked_level, half_dtype
from paddle.amp.grad_scaler import AmpScaler
from paddle.devices import DTypeLike, PlaceLike
from paddle.devices.dtypes import bfloat16, float16
from paddle.devices.errors import precondition_not_met
from paddle.engine import Program, Scope, Value

from ..program import program_guard
from .fp16_lists import AutoMixedPrecisionLists
from .fp16_utils import cast_program

Pairs = Sequence[tuple[Any, Any]]


class OptimizerWithMixedPrecision:
    """Casts the ops that lead to the loss, scales it, and skips steps that overflow.

    Parameters stay float32 at every level, as their own master weights, and so do their gradients.
    Other attributes are those of the optimizer inside.
    """

    def __init__(
        self,
        optimizer: Any,
        amp_lists: AutoMixedPrecisionLists | None,
        level: str,
        dtype: DTypeLike,
        init_loss_scaling: float,
        use_dynamic_loss_scaling: bool,
        incr_every_n_steps: int,
        decr_every_n_nan_or_inf: int,
        incr_ratio: float,
        decr_ratio: float,
        use_amp_guard: bool | None = None,
        use_master_grad: bool = False,
        use_promote: bool = False,
    ) -> None:
        half, name = half_dtype("decorate", dtype), checked_level("decorate", level)
        self._optimizer, self._level, self._scaled_loss = optimizer, name, None
        self._casting = amp_lists, half, name, bool(use_amp_guard), use_promote
        # bfloat16 has the range of float32.
        scales = name != "O0" and (half is float16 or use_dynamic_loss_scaling)
        settings = incr_ratio, decr_ratio, incr_every_n_steps, decr_every_n_nan_or_inf
        self._scaler = AmpScaler(scales, init_loss_scaling, *settings, use_dynamic_loss_scaling)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_optimizer"), name)

    def get_loss_scaling(self) -> Any:
        """The variable that holds the scale."""
        self.get_scaled_loss()
        return self._loss_scaling

    def get_scaled_loss(self) -> Any:
        """The loss times the scale."""
        if self._scaled_loss is None:
            raise precondition_not_met("the loss has not been scaled yet; call minimize first")
        return self._scaled_loss

    def amp_init(
        self,
        place: PlaceLike,
        scope: Scope | None = None,
        test_program: Program | None = None,
        use_fp16_test: bool = False,
        rewrite_master_weight: bool = False,
    ) -> None:
        """With `use_fp16_test`, cast the test Program too. Parameters need no converting."""
        if test_program and use_fp16_test and self._level != "O0":
            cast_program(test_program, *self._casting)

    def backward(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameter_list: Iterable[Any] | None = None,
        no_grad_set: Iterable[Any] | None = None,
        callbacks: None = None,
    ) -> Pairs:
        """The first half of `minimize`: each parameter with its scaled gradient."""
        if not (isinstance(loss, Value) and isinstance(loss._recorder, Program)):
            raise precondition_not_met(
                "static.amp.decorate needs a Program's loss; in eager mode use amp.GradScaler"
            )
        with program_guard(loss._recorder, startup_program):
            if self._level != "O0":
                cast_program(loss._recorder, *self._casting, loss)
            scaled = self._scaled_loss = self._scaler.scale(loss)
            self._loss_scaling = self._scaler._scale
        return self._optimizer.backward(
            scaled, startup_program, parameter_list, no_grad_set, callbacks
        )

    def apply_gradients(self, params_grads: Pairs) -> list[Any]:
        """The second half of `minimize`: unscale, adjust the scale, and update if all is finite."""
        if not self._scaler.is_enable():
            return self._optimizer.apply_gradients(params_grads)
        pairs = [(p, grad) for p, grad in params_grads if grad is not None]
        return self._optimizer._apply(*self._scaler._record_unscaling(pairs))

    def apply_optimize(
        self, loss: Any, startup_program: Program | None, params_grads: Pairs
    ) -> list[Any]:
        """`apply_gradients`, in the Program of the loss."""
        with program_guard(loss._recorder, startup_program):
            return self.apply_gradients(params_grads)

    def minimize(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameter_list: Iterable[Any] | None = None,
        no_grad_set: Iterable[Any] | None = None,
    ) -> tuple[list[Any], Pairs]:
        """Record a training step. Gives the update ops, and the scaled gradients."""
        pairs = self.backward(loss, startup_program, parameter_list, no_grad_set)
        return self.apply_optimize(loss, startup_program, pairs), pairs


def _decorate_by_level(
    optimizer: Any,
    amp_lists: AutoMixedPrecisionLists | None = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    master_weight: bool | None = None,
    master_grad: bool = False,
    init_loss_scaling: float = 2**16,
    incr_every_n_steps: int = 2000,
    decr_every_n_nan_or_inf: int = 1,
    incr_ratio: float = 2.0,
    decr_ratio: float = 0.5,
    use_dynamic_loss_scaling: bool | None = None,
    use_amp_guard: bool = False,
    use_promote: bool = False,
) -> OptimizerWithMixedPrecision:
    if use_dynamic_loss_scaling is None:
        use_dynamic_loss_scaling = half_dtype("decorate", dtype) is float16
    if level == "O2" and master_weight is not False:  # for parameters that were made half
        optimizer._multi_precision = True
    is_dynamic = bool(use_dynamic_loss_scaling)
    return OptimizerWithMixedPrecision(
        optimizer,
        amp_lists,
        level,
        dtype,
        init_loss_scaling,
        is_dynamic,
        incr_every_n_steps,
        decr_every_n_nan_or_inf,
        incr_ratio,
        decr_ratio,
        use_amp_guard,
        master_grad,
        use_promote,
    )


def _decorate_by_flags(
    optimizer: Any,
    amp_lists: AutoMixedPrecisionLists | None = None,
    init_loss_scaling: float = 2**15,
    incr_every_n_steps: int = 1000,
    decr_every_n_nan_or_inf: int = 2,
    incr_ratio: float = 2.0,
    decr_ratio: float = 0.8,
    use_dynamic_loss_scaling: bool = True,
    use_pure_fp16: bool = False,
    use_fp16_guard: bool | None = None,
    use_bf16: bool = False,
    use_promote: bool = False,
) -> OptimizerWithMixedPrecision:
    level, dtype = "O2" if use_pure_fp16 else "O1", bfloat16 if use_bf16 else float16
    guard = use_pure_fp16 and use_fp16_guard is not False
    is_dynamic = use_dynamic_loss_scaling and not use_bf16
    return OptimizerWithMixedPrecision(
        optimizer,
        amp_lists,
        level,
        dtype,
        init_loss_scaling,
        is_dynamic,
        incr_every_n_steps,
        decr_every_n_nan_or_inf,
        incr_ratio,
        decr_ratio,
        guard,
        use_promote=use_promote,
    )


_BY_LEVEL = {"level", "dtype", "master_weight", "master_grad", "use_amp_guard"}


def decorate(*args: Any, **kwargs: Any) -> OptimizerWithMixedPrecision:
    """Wrap an optimizer for mixed precision, in either of Paddle's two forms.

    `decorate(optimizer, amp_lists, level, dtype, ...)` is chosen by giving a level or a dtype.
    The other form is `decorate(optimizer, amp_lists, init_loss_scaling, ..., use_pure_fp16, ...)`.
    """
    is_by_level = kwargs.keys() & _BY_LEVEL or (len(args) > 2 and isinstance(args[2], str))
    return (_decorate_by_level if is_by_level else _decorate_by_flags)(*args, **kwargs)
