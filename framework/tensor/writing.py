"""The rules for writing a result into a tensor that exists already."""

import functools
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import mode
from paddle.engine.graph.operand import Operand, current_mode, write_in_place
from paddle.engine.graph.state import GRAD_ENABLED
from paddle.ops import Op, Promotion
from paddle.ops.interpreter import CURRENT, PROCESS
from paddle.ops.sizes import may_match

from .arguments import F, named

_KIND_RANK = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


def stored(result: Any, target: Any) -> Any:
    """`target` with the elements of `result`, or `result` itself where there is no target."""
    if target is None:
        return result
    if not may_match(target.dims, result.dims):
        raise invalid_argument(
            f"got values of shape {result.shape}, expected the shape {target.shape} of the tensor "
            "that they are written to"
        )
    if _KIND_RANK[result.dtype.kind] > _KIND_RANK[target.dtype.kind]:
        raise invalid_type(
            f"got values of dtype {result.dtype.label}, which a tensor of dtype "
            f"{target.dtype.label} cannot hold"
        )
    return write_in_place(target, result)


def _fits_one_pass(op: Op, x: Any, others: tuple[Any, ...]) -> bool:
    """Whether the op can write straight to `x`: a float tensor that is no view of another."""
    if getattr(x, "_view", x) is not None or x.dtype.kind != "f":
        return False
    return len(others) + 1 == len(op.operand_names) and all(
        type(y) is float or getattr(y, "_spec", None) is x._spec for y in others
    )


def in_place(function: F) -> F:
    """The twin of a function that writes the result to its first argument, and returns that."""
    op = ops.TABLE.get(function.__name__)
    one_pass = (
        op if op and op.kernel and op.elementwise and op.promotion != Promotion.COMPARE else None
    )

    @functools.wraps(function)
    def twin(x: Any, *args: Any, **kwargs: Any) -> Any:
        if CURRENT.get() is not PROCESS and mode.amp_policy():
            with mode.scope(amp=None):  # AMP would round the elements of `x`
                return twin(x, *args, **kwargs)
        given = x, *args, *kwargs.values()
        if GRAD_ENABLED.get() and any(isinstance(y, Operand) and y.requires_grad for y in given):
            old = ops.copy(x)  # backward may read the values that are about to be overwritten
            args = tuple(old if y is x else y for y in args)
            kwargs = {name: old if y is x else y for name, y in kwargs.items()}
            return stored(function(old, *args, **kwargs), x)
        if one_pass and not kwargs and _fits_one_pass(one_pass, x, args):
            current_mode().update(one_pass, given, {}, (0,))
            return x
        return stored(function(x, *args, **kwargs), x)

    twin.__name__ = twin.__qualname__ = f"{function.__name__}_"
    twin.__module__ = "paddle.tensor.inplace"
    twin.__doc__ = f"`{function.__name__}`, written to its first argument, which is returned."
    return named(twin)  # type: ignore[return-value]
