"""The mode switch: the only code that knows which mode is on.

`set_static` chooses for the whole process. A `scope` overrides that choice, or adds AMP, for the
thread or task that is inside it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from paddle import ops
from paddle.devices.errors import invalid_argument, precondition_not_met
from paddle.ops import Op, Spec
from paddle.ops.core.interpreter import CURRENT, PROCESS, Interpreter
from paddle.ops.core.spec import SCALARS

from .eager import autograd
from .eager.dispatcher import EAGER, Eager
from .eager.tensor import Parameter, Tensor
from .graph.nodes import Var
from .graph.program import Program
from .graph.recorder import compose, resolve
from .graph.value import ParameterValue, Value
from .runtime import branching, scan  # noqa: F401 (each adds ops)
from .tensor.operand import Mode, accept, current_mode
from .tensor.settings import GRAD_ENABLED, setting
from .transforms.amp import Policy
from .transforms.vjp import differentiate


class Programs(NamedTuple):
    main: Program
    #: Gives the main Program's parameters their first values.
    startup: Program


_default_programs = Programs(Program(), Program())


class _Scope(Interpreter):
    def __init__(self, fixed: Mode | None, programs: Programs | None, amp: Policy | None) -> None:
        self.fixed, self.programs, self.amp = fixed, programs, amp
        self.prepared = fixed.prepared if fixed and not amp else {}

    @property
    def mode(self) -> Mode:
        if self.fixed:
            return self.fixed
        return self.programs.main if self.programs and PROCESS.mode is not EAGER else PROCESS.mode

    def apply(self, op: Op, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        amp = self.amp
        if amp and amp.looks_inside(op):
            accepted, frozen = accept(op, operands, attrs)
            specs = (getattr(x, "_spec", None) or SCALARS.get(type(x)) for x in accepted)
            call = resolve(op, tuple(spec and spec.on(None) for spec in specs), frozen)
            if not amp.casts_in(call):
                amp = None
            elif op.gradient is None and not call.is_deferred:  # as the plain function would run
                return compose(op, accepted, call.attrs)
        token = CURRENT.set(self.mode)
        try:
            return op(*amp.cast(op, operands) if amp else operands, **attrs)
        finally:
            CURRENT.reset(token)


def _settings() -> dict[str, Any]:
    now = CURRENT.get()
    if isinstance(now, _Scope):
        return {"fixed": now.fixed, "programs": now.programs, "amp": now.amp}
    return {"fixed": None if now is PROCESS else now, "programs": None, "amp": None}


def scope(**changes: Any) -> AbstractContextManager[None]:
    """Change the `fixed` mode, the `programs` or the `amp` policy until the block ends."""
    return setting(CURRENT, _Scope(**_settings() | changes))


def eagerly() -> AbstractContextManager[None]:
    """Run ops at once and uncast until the block ends, whatever is being recorded around it."""
    return scope(fixed=EAGER, amp=None)


def set_static(static: bool) -> None:
    """Switch the process's mode. It holds inside the caller's present scope too."""
    mode = _default_programs.main if static else EAGER
    vars(PROCESS).update(mode=mode, prepared=mode.prepared, apply=mode.apply)
    if isinstance(CURRENT.get(), _Scope):
        CURRENT.set(_Scope(**_settings() | {"fixed": None}))


set_static(False)


#: By role, functions `around(apply, op, operands, attrs)` that every eager call goes through.
_diversions: dict[str, Callable[..., Any]] = {}


def divert(role: str, around: Callable[..., Any] | None) -> None:
    """Send eager op calls through a function, past their shortcuts, or with None stop doing so."""
    _diversions.pop(role, None)
    if around:
        _diversions[role] = around
    vars(EAGER).pop("apply", None)
    if _diversions:
        apply: Callable[..., Any] = _spare_eager().apply
        for each in _diversions.values():
            apply = functools.partial(each, apply)
        vars(EAGER)["apply"] = apply
        EAGER.prepared.clear()
    vars(PROCESS)["apply"] = PROCESS.mode.apply


@functools.cache
def _spare_eager() -> Eager:
    """Runs diverted calls, so that their shortcuts are not where ops look for them."""
    return Eager()


def is_inspected() -> bool:
    """Whether a debugging tool wants to see every eager op, such as the check for NaN."""
    return "watchers" in _diversions


def is_eager() -> bool:
    return current_mode() is EAGER


def amp_policy() -> Policy | None:
    return _settings()["amp"]


def programs() -> Programs:
    return _settings()["programs"] or _default_programs


def create_variable(
    make: Callable[[], Any],
    spec: Spec,
    name: str,
    parameter: bool = False,
    trainable: bool = False,
    is_new: bool = False,
) -> Any:
    """A tensor that lasts, such as a parameter, with the values of `make()`.

    In static mode `make` is recorded in the startup Program, and the scope keeps the values.
    `is_new` says that nothing else holds what it gives, which then needs no copy unless a view.
    """
    main = current_mode().outermost
    maker = programs().startup if isinstance(main, Program) else EAGER
    with scope(fixed=maker, amp=None), setting(GRAD_ENABLED, False):
        first = make()
        is_own = is_new and getattr(first, "_view", None) is None
        first = (ops.convert if is_own else ops.cast)(first, spec.dtype)
    if first.dims != spec.shape:
        raise invalid_argument(
            f"got first values of shape {first.shape} for {name!r}, expected {spec}"
        )
    variable: Any
    if isinstance(main, Program) and isinstance(maker, Program):
        variable = (ParameterValue if parameter else Value)(Var(spec), main)
    else:
        variable = object.__new__(Parameter if parameter else Tensor)
        variable._hold(first._array, first._spec)
    variable.name, variable.persistable, variable.stop_gradient = name, True, not trainable
    if isinstance(main, Program) and isinstance(maker, Program):
        main.identify(variable)
        maker.initialize(variable, first)
    return variable


def gradients(
    outputs: Sequence[Any],
    inputs: Sequence[Any],
    grads: Sequence[Any],
    blocked: Sequence[Any] = (),
    retain_graph: bool = False,
    create_graph: bool = False,
) -> list[Any]:
    """Compute or record the gradients of the inputs. One that the outputs do not use gets None."""
    recorder: Any = current_mode()
    if recorder is EAGER:
        found: list[Any]
        found = autograd.run_backward(outputs, grads, inputs, retain_graph, create_graph, blocked)
        return list(map(differentiable, found)) if create_graph else found
    if keeper := recorder.outermost.keeper:
        return keeper.gradients(outputs, inputs, retain_graph, grads, blocked, create_graph)
    return recorded_gradients(recorder, outputs, inputs, grads, blocked, create_graph)


def recorded_gradients(
    recorder: Any,
    outputs: Sequence[Any],
    inputs: Sequence[Any],
    grads: Sequence[Any],
    blocked: Sequence[Any] = (),
    create_graph: bool = False,
) -> list[Any]:
    with setting(CURRENT, recorder), setting(GRAD_ENABLED, True):
        seeds = [
            (
                y,
                ops.full_like(y, 1)
                if grad is None
                else ops.reshape(ops.convert(grad, y.dtype), y.dims),
            )
            for y, grad in zip(outputs, grads, strict=True)
        ]
        found = differentiate(recorder, seeds, inputs, blocked)
        if create_graph or not recorder.imitates:
            return list(map(differentiable, found))
        with setting(GRAD_ENABLED, False):  # behind a detached view, the history would be kept
            return [x if x is None else ops.copy(x) for x in found]


def differentiable(grad: Any) -> Any:
    """A gradient that is to be differentiated again. Even a constant one does not stop that."""
    if grad is None or not grad.stop_gradient:
        return grad
    start = grad.detach()
    start.stop_gradient = False
    with setting(GRAD_ENABLED, True):
        return ops.copy(start)  # no leaf, so that it can be changed in place like the others


def parameter_gradients(
    loss: Any, parameters: Sequence[Any] | None, blocked: Sequence[Any] = ()
) -> list[tuple[Any, Any]]:
    """Each trainable parameter that has a gradient, with it.

    Eager mode reads what `loss.backward()` left. Static mode records the gradients, by default
    for all of the Program's parameters, the last first.
    """
    program = current_mode()
    has_leaves = program is EAGER or program.keeper
    if loss is None and not has_leaves:
        raise precondition_not_met("step() needs eager mode; in static mode call minimize(loss)")
    if isinstance(main := program.outermost, Program):
        main.begin_training()
        parameters = main.all_parameters() if parameters is None else parameters
    stopped = set(blocked)
    trained = [p for p in parameters or () if not p.stop_gradient and p not in stopped]
    grads = [p.grad for p in trained] if has_leaves else gradients([loss], trained, [None], blocked)
    pairs = {p: grad for p, grad in zip(trained, grads, strict=True) if grad is not None}
    if not has_leaves:  # where there are leaves, `backward` has averaged over processes
        for averaging in dict.fromkeys(filter(None, map(averaging_of, pairs))):
            pairs |= averaging({p: g for p, g in pairs.items() if averaging_of(p) == averaging})
    return list(pairs.items())


def averaging_of(parameter: Any) -> Any:
    """The function that averages a replicated parameter's gradient over processes, or None."""
    reducer = autograd.reducer_of(parameter)
    return reducer.averaging if reducer else vars(parameter).get("_averaging")
