"""Python that runs while a Program does: functions, printing and assertions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.autograd import PyLayer
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand, Tensor, as_list, current_mode, write_in_place
from paddle.ops.core.sizes import may_equal, symbols
from paddle.tensor.conventions import public

__all__ = ["Assert", "Print", "py_func", "static_pylayer"]

Tensors = Tensor | Sequence[Tensor]


def _tensors(given: Any, what: str) -> list[Any]:
    items = as_list(given)
    if not all(isinstance(x, Operand) for x in items):
        raise invalid_type(f"got {given!r} as {what}, expected Tensors")
    return items


def _results(function: Callable[..., Any], count: int, *arrays: Any) -> Sequence[Any]:
    made = function(*arrays)
    results = list(made) if isinstance(made, list | tuple) else [made]
    if count == 1 and len(results) != 1:  # one tensor, given as a list of its elements
        results = [made]
    if len(results) != count or any(x is None for x in results):
        raise invalid_argument(f"py_func: the function returned {made!r}, expected {count} arrays")
    return results


def _input_gradients(function: Callable[..., Any], count: int, *arrays: Any) -> Sequence[Any]:
    """The operands are the inputs, and then what the function takes. None stands for zeros."""
    made = function(*arrays[count:])
    grads = made if isinstance(made, list | tuple) else [made]
    if len(grads) != count:
        raise invalid_argument(
            f"py_func: backward_func returned {len(grads)} gradients, expected {count}"
        )
    return [np.zeros_like(x) if g is None else g for x, g in zip(arrays, grads, strict=False)]


def _with_host_gradient(
    forward: Callable[..., Any], backward: Callable[..., Any], inputs: list[Any], shown: list[bool]
) -> Any:
    class HostFunction(PyLayer):
        @staticmethod
        def forward(ctx: Any, *given: Any) -> Any:
            results = forward(*given)
            ctx.save_for_backward(*given, *results)
            return results

        @staticmethod
        def backward(ctx: Any, *grads: Any) -> Any:
            saved = ctx.saved_tensor()
            given = saved[: len(saved) - len(grads)]
            return ops.host_call(
                *given,
                *(x for x, is_shown in zip(saved, shown, strict=True) if is_shown),
                *grads,
                function=functools.partial(_input_gradients, backward, len(given)),
                results=tuple((x.dims, x.dtype) for x in given),
            )

    return HostFunction.apply(*inputs)


def py_func(
    func: Callable[..., Any],
    x: Tensors | None,
    out: Tensors | None,
    backward_func: Callable[..., Any] | None = None,
    skip_vars_in_backward_input: Tensors | None = None,
) -> Any:
    """Call `func` on NumPy arrays at each run. `out` declares its results, and becomes them.

    `backward_func` gets the inputs and results that are not skipped, and the results' gradients.
    """
    inputs, outputs = _tensors(x, "x"), _tensors(out, "out")
    skipped = set(_tensors(skip_vars_in_backward_input, "skip_vars_in_backward_input"))
    if not callable(func) or not (backward_func is None or callable(backward_func)):
        raise invalid_type(f"py_func: got {func!r} and {backward_func!r}, expected functions")
    if not skipped <= {*inputs, *outputs}:
        raise invalid_argument("py_func: got a tensor to skip that is in neither x nor out")
    if not outputs:
        ops.host_effect(*inputs, action=func)
        return out
    given = symbols(tuple(y.dims for y in inputs))
    forward = functools.partial(
        ops.host_call,
        function=functools.partial(_results, func, len(outputs)),
        results=tuple(
            (tuple(n if symbols(n) <= given else None for n in y.dims), y.dtype) for y in outputs
        ),
    )
    shown = [y not in skipped for y in inputs + outputs]
    results = (
        _with_host_gradient(forward, backward_func, inputs, shown)
        if backward_func
        else forward(*inputs)
    )
    for target, result in zip(outputs, results, strict=True):
        if target.persistable:
            write_in_place(target, result)
        else:
            current_mode().become(target, lambda _, result=result: result)  # type: ignore[misc]
    return out


def _elements(array: np.ndarray, count: int) -> str:
    return f"[{' '.join(map(str, np.ravel(array)[: count if count >= 0 else None]))}]"


class _Printer:
    def __init__(self, heading: list[str], fields: dict[str, bool], count: int, times: int) -> None:
        self.heading, self.fields, self.count, self.times = heading, fields, count, times

    def __call__(self, array: np.ndarray) -> None:
        if self.times == 0:
            return
        self.times -= 1
        facts = {"shape": list(np.shape(array)), "layout": "NCHW", "dtype": np.asarray(array).dtype}
        lines = [f"  - {name}: {fact}" for name, fact in facts.items() if self.fields[name]]
        print(*self.heading, *lines, f"  - data: {_elements(array, self.count)}", sep="\n")


@public
def Print(
    input: Tensor,
    first_n: int = -1,
    message: str | None = None,
    summarize: int = 20,
    print_tensor_name: bool = True,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_layout: bool = True,
    print_tensor_lod: bool = True,
    print_phase: str = "both",
) -> Tensor:
    """The same values. The first `first_n` runs print `summarize` of them, or of their gradient."""
    phase, (x,) = print_phase.lower(), _tensors([input], "input")
    if phase not in ("forward", "backward", "both"):
        raise invalid_argument(f"got {print_phase!r}, expected 'forward', 'backward' or 'both'")
    fields = {"shape": print_tensor_shape, "layout": print_tensor_layout}
    fields["dtype"] = print_tensor_type

    def printer(suffix: str) -> _Printer:
        heading = [f"Variable: {x.name}{suffix}"] if print_tensor_name else []
        heading += [f"  - message: {message}"] if message else []
        return _Printer(heading, fields, summarize, first_n if first_n > 0 else -1)

    if phase != "backward":
        ops.host_effect(x, action=printer(""))
    if phase == "forward" or x.stop_gradient:
        return ops.copy(x)
    return static_pylayer(ops.copy, [x], functools.partial(_shown, printer("@GRAD")))


def _shown(printer: _Printer, grad: Any) -> Any:
    ops.host_effect(grad, action=printer)
    return grad


def _check(count: int, holds: np.ndarray, *data: np.ndarray) -> None:
    if not holds:
        shown = "".join(f"\n  - data: {_elements(x, count)}" for x in data)
        raise invalid_argument(f"Assert: the condition is false{shown}")


@public
def Assert(
    cond: Tensor, data: Sequence[Tensor] | None = None, summarize: int = 20, name: str | None = None
) -> None:
    """Stop a run in which `cond` is false, showing `summarize` elements of each of `data`."""
    (holds,) = _tensors([cond], "cond")
    if holds.dtype is not dtypes.bool_ or not may_equal(holds._spec.size, 1):
        raise invalid_type(f"got the condition {holds._spec}, expected one bool")
    ops.host_effect(holds, *_tensors(data, "data"), action=functools.partial(_check, summarize))


@public
def static_pylayer(
    forward_fn: Callable[..., Any],
    inputs: Sequence[Tensor],
    backward_fn: Callable[..., Any] | None = None,
    name: str | None = None,
) -> Any:
    """`forward_fn(*inputs)`, with `backward_fn(*gradients)` as its gradient, or with none."""
    if not (callable(forward_fn) and isinstance(inputs, list | tuple)):
        raise invalid_type("expected a function and a list of its inputs")

    class Functions(PyLayer):
        @staticmethod
        def forward(ctx: Any, *given: Any) -> Any:
            results = forward_fn(*given)
            if backward_fn is None:
                ctx.mark_non_differentiable(*as_list(results))
            return results

        @staticmethod
        def backward(ctx: Any, *grads: Any) -> Any:
            assert backward_fn
            return backward_fn(*grads)

    return Functions.apply(*inputs)
