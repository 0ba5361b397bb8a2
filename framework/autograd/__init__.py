"""Gradients."""

from collections.abc import Sequence
from typing import Any

from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, as_list, draw_history, mode

from .autograd import hessian, jacobian
from .grad_mode import enable_grad, is_grad_enabled, no_grad, set_grad_enabled
from .py_layer import Function, PyLayer, PyLayerContext
from .saved_tensors_hooks import saved_tensors_hooks

__all__ = [
    "Function",
    "PyLayer",
    "PyLayerContext",
    "hessian",
    "jacobian",
    "saved_tensors_hooks",
    "backward",
    "enable_grad",
    "grad",
    "is_grad_enabled",
    "no_grad",
    "set_grad_enabled",
]

Tensors = Tensor | Sequence[Tensor]
Weights = Tensor | Sequence[Tensor | None] | None


def paired_gradients(name: str, outputs: Sequence[Any], grads: Any) -> list[Any]:
    """The gradient that each output starts with. None stands for ones."""
    grads = as_list(grads) or [None] * len(outputs)
    if len(grads) != len(outputs):
        raise invalid_argument(f"{name}: got {len(grads)} gradients for {len(outputs)} outputs")
    return grads


def backward(
    tensors: Tensors,
    grad_tensors: Weights = None,
    retain_graph: bool = False,
    *,
    dump_backward_graph_path: str | None = None,
) -> None:
    """Add the gradient of several tensors to the `grad` of each leaf."""
    outputs = as_list(tensors)
    draw_history(outputs, dump_backward_graph_path)
    mode.backward(outputs, paired_gradients("backward", outputs, grad_tensors), retain_graph)


def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Weights = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Tensors | None = None,
    *,
    dump_backward_graph_path: str | None = None,
) -> list[Any]:
    """The gradient of the outputs' sum for each input. No tensor's `grad` is changed.

    With `create_graph`, the results can be differentiated in turn.
    """
    if not only_inputs:
        raise invalid_argument("grad: got only_inputs=False; use backward() to fill leaves' grad")
    ys = as_list(outputs)
    draw_history(ys, dump_backward_graph_path)
    weights = paired_gradients("grad", ys, grad_outputs)
    retain = create_graph if retain_graph is None else retain_graph
    grads = mode.gradients(
        ys, as_list(inputs), weights, as_list(no_grad_vars), retain, create_graph
    )
    for position, found in enumerate(grads):
        if found is None and not allow_unused:
            raise invalid_argument(
                f"grad: no gradient reaches input {position}: the outputs do not use it, or it "
                "stops gradients. With allow_unused=True it gets None"
            )
    return grads
