"""Builds the stack of interpreters, and answers the few questions that depend on the mode.

A stack is a mode, with `AutoCast` above it if AMP is on. `set_static` chooses the mode for the
whole process. The context managers change the stack of the thread or task that is inside them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from paddle.devices.errors import precondition_not_met
from paddle.ops import Op
from paddle.ops.core.interpreter import CURRENT, PROCESS, Interpreter, Process

from .eager import autograd
from .eager.dispatcher import EAGER, Around
from .eager.tensor import Tensor, current_tape
from .graph.program import Program
from .graph.recorder import Recorder
from .runtime import branching, scan  # noqa: F401 (each adds ops)
from .tensor.modes import Mode, current_mode
from .tensor.settings import setting
from .transforms.amp import AutoCast, Policy
from .transforms.vjp import recorded_gradients


class Programs(NamedTuple):
    main: Program
    #: Gives the main Program's parameters their first values.
    startup: Program


_default_programs = Programs(Program(), Program())
_PROGRAMS: ContextVar[Programs | None] = ContextVar("programs", default=None)


def programs() -> Programs:
    return _PROGRAMS.get() or _default_programs


class _Switched(Interpreter):
    """Follows the process's switch, but in static mode to the Programs of the present context."""

    @property
    def mode(self) -> Mode:
        return EAGER if PROCESS.mode is EAGER else programs().main

    def apply(self, op: Op, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        with only(self.mode):
            return op(*operands, **attrs)


def amp_policy() -> Policy | None:
    top = CURRENT.get()
    return top.policy if isinstance(top, AutoCast) else None


def bottom() -> Interpreter:
    top = CURRENT.get()
    return top.below if isinstance(top, AutoCast) else top


def _stack(below: Interpreter, policy: Policy | None) -> Interpreter:
    return AutoCast(policy, below) if policy else below


def put_at_bottom(interpreter: Interpreter) -> None:
    """Change the present context's stack for good. AMP stays as it is."""
    CURRENT.set(_stack(interpreter, amp_policy()))


def using(mode: Mode) -> AbstractContextManager[None]:
    """Put a mode at the bottom of the stack until the block ends. AMP stays as it is."""
    return setting(CURRENT, _stack(mode, amp_policy()))


def only(mode: Mode) -> AbstractContextManager[None]:
    """Make a mode the whole stack until the block ends."""
    return setting(CURRENT, mode)


def eagerly() -> AbstractContextManager[None]:
    """Run ops at once and uncast until the block ends, whatever is being recorded around it."""
    return only(EAGER)


@contextmanager
def building(main: Program, startup: Program) -> Iterator[None]:
    """Record in these Programs until the block ends."""
    with setting(_PROGRAMS, Programs(main, startup)), using(main):
        yield


def casting(policy: Policy | None) -> AbstractContextManager[None]:
    """Cast operands by a policy, or by none, until the block ends."""
    return setting(CURRENT, _stack(bottom(), policy))


def uncast() -> AbstractContextManager[None]:
    """Turn AMP off until the block ends."""
    return casting(None)


def set_static(static: bool) -> None:
    """Switch the process's mode. It holds inside the caller's present block too."""
    PROCESS.switch(_default_programs.main if static else EAGER)
    if not isinstance(bottom(), Process):
        put_at_bottom(_Switched())


set_static(False)


def divert(role: str, around: Around | None) -> None:
    """Send every eager op call through a function, or with None stop doing so."""
    EAGER.observe(role, around)


def is_eager() -> bool:
    """Return whether ops run at once."""
    return current_mode() is EAGER


def is_tracing() -> bool:
    """Return whether eager code is being recorded, for `to_static` or for a file."""
    mode = current_mode()
    return isinstance(mode, Recorder) and mode.imitates is not None


def is_compiling() -> bool:
    """Return whether eager code is being recorded for `to_static`."""
    return is_tracing() and current_mode().outermost.tape is not None


def backward(outputs: Sequence[Tensor], grads: Sequence[Any], retain_graph: bool) -> None:
    """Add the outputs' gradient, weighted by `grads`, to the `grad` of each leaf."""
    autograd.require_tensors(outputs)
    current_tape().backward(outputs, grads, retain_graph)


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
    if tape := recorder.outermost.tape:
        return tape.gradients(outputs, inputs, grads, blocked, retain_graph, create_graph)
    return recorded_gradients(recorder, outputs, inputs, grads, blocked, create_graph)


def parameter_gradients(
    loss: Any, parameters: Sequence[Any] | None, blocked: Sequence[Any] = ()
) -> list[tuple[Any, Any]]:
    """Return each trainable parameter that has a gradient, with it.

    Eager mode reads what `loss.backward()` left. Static mode records the gradients, by default
    for all of the Program's parameters, the last first.
    """
    program = current_mode()
    has_leaves = program.tape is not None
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
    """Return what averages a replicated parameter's gradient over processes, or None."""
    reducer = autograd.reducer_of(parameter)
    return reducer.averaging if reducer else vars(parameter).get("_averaging")
