"""Recording gradients in a Program."""

from collections.abc import Collection, Sequence
from typing import Any

from paddle.autograd import paired_gradients
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Value, as_list, mode

from .program import recording_program

Values = Operand | Sequence[Operand]


def _named(name: str, items: Any) -> list[Any]:
    program = recording_program(name)
    return [program.var(x) if isinstance(x, str) else x for x in as_list(items)]


def append_backward(
    loss: Operand,
    parameter_list: Sequence[Value | str] | None = None,
    no_grad_set: Collection[Value | str] | None = None,
    callbacks: None = None,
    checkpoints: Sequence[Value] | None = None,
    distop_context: None = None,
) -> list[tuple[Value, Value]]:
    """Record the gradient of `loss`, and pair each trainable parameter with its own.

    `checkpoints` is a hint, which changes no result: the compiler chooses what to keep.
    """
    if callbacks or distop_context:
        raise NotImplementedError("append_backward: callbacks and distop_context are not supported")
    if not isinstance(loss, Value):
        raise invalid_argument(f"append_backward: got a {type(loss).__name__}, expected a Value")
    parameters = None if parameter_list is None else _named("append_backward", parameter_list)
    return mode.parameter_gradients(loss, parameters, _named("append_backward", no_grad_set))


def gradients(
    targets: Values,
    inputs: Values,
    target_gradients: Operand | Sequence[Operand | None] | None = None,
    no_grad_set: Collection[Value | str] | None = None,
) -> list[Value | None]:
    """Record the gradient of the targets' sum for each input; None where none reaches it."""
    outputs = as_list(targets)
    weights = paired_gradients("gradients", outputs, target_gradients)
    return mode.gradients(outputs, as_list(inputs), weights, _named("gradients", no_grad_set))
