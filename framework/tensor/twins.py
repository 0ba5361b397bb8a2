"""Derives a function's in-place twin: `tanh_` from `tanh`."""

import functools
import inspect
from typing import Any

from paddle import ops
from paddle.engine import GRAD_ENABLED, Operand, current_mode, mode
from paddle.ops import Op, Promotion
from paddle.ops.core.interpreter import CURRENT, PROCESS
from paddle.ops.core.signature import add_name

from .conventions import F, stored


class _Signed:
    """Shows `inspect` a function's signature without `out`, and works it out only when asked."""

    def __init__(self, function: Any) -> None:
        self.function = function

    @property
    def __signature__(self) -> inspect.Signature:
        signature = inspect.signature(self.function)
        kept = [p for p in signature.parameters.values() if p.name != "out"]
        return signature.replace(parameters=kept)

    def __call__(self) -> None: ...


def _dressed(twin: Any, function: F, doc: str) -> F:
    functools.update_wrapper(twin, function)
    twin.__name__ = twin.__qualname__ = f"{function.__name__}_"
    twin.__doc__ = f"`{function.__name__}`, {doc} its first argument, which is returned."
    twin.__wrapped__ = _Signed(function)
    return twin


def _target(function: Any, kwargs: dict[str, Any]) -> Any:
    """The first argument, where it is given by keyword."""
    first = next(iter(inspect.signature(function).parameters))
    for name in (first, "input"):
        if name in kwargs:
            return kwargs.pop(name)
    raise TypeError(f"{function.__name__}_() is missing its argument {first!r}")


def _fits_one_pass(op: Op, x: Any, others: tuple[Any, ...]) -> bool:
    """Whether the op can write straight to `x`: a float tensor that is no view of another."""
    if getattr(x, "_view", x) is not None or x._spec.dtype.kind != "f":
        return False
    if len(others) + 1 != len(op.operand_names):
        return False
    return all(type(y) is float or getattr(y, "_spec", None) is x._spec for y in others)


def in_place(function: F) -> F:
    """The twin that writes the result over the elements of its first argument."""
    op = ops.TABLE.get(function.__name__)
    is_simple = op and op.kernel and op.elementwise and not (op.attr_names or op.rule)
    one_pass = op if op and is_simple and op.promotion != Promotion.COMPARE else None
    name = f"{function.__name__}_"

    def twin(*args: Any, **kwargs: Any) -> Any:
        if CURRENT.get() is not PROCESS and mode.amp_policy():
            with mode.uncast():  # AMP would round the elements of `x`
                return twin(*args, **kwargs)
        x, *rest = args = args or (_target(function, kwargs),)
        given = (*args, *kwargs.values()) if kwargs else args
        if GRAD_ENABLED.get() and any(isinstance(y, Operand) and y.requires_grad for y in given):
            old = ops.copy(x)  # backward may read the values that are about to be overwritten
            args = (old, *(old if y is x else y for y in rest))
            kwargs = {key: old if y is x else y for key, y in kwargs.items()}
        elif one_pass and not kwargs and _fits_one_pass(one_pass, x, args[1:]):
            current_mode().update(one_pass, args, {}, (0,))
            return x
        result = function(*args, **kwargs)
        try:
            return stored(result, x)
        except (ValueError, TypeError) as error:
            add_name(error, name)
            raise

    return _dressed(twin, function, "written to")


def rebinding(function: F) -> F:
    """The twin of a function that changes shape or dtype: its first argument becomes the result."""

    def twin(*args: Any, **kwargs: Any) -> Any:
        x, *rest = args or (_target(function, kwargs),)
        if not isinstance(x, Operand):
            return function(x, *rest, **kwargs)  # which says what is wrong
        current_mode().become(x, lambda old: function(old, *rest, **kwargs))
        return x

    return _dressed(twin, function, "which changes")
