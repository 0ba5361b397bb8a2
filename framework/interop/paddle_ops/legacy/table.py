"""The functions that an OpTest's `op_type` or a name in `_C_ops` can stand for."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import paddle
from paddle.interop.paddle_ops import pir
from paddle.ops.core.table import TABLE, find_ops

Function = Callable[..., Any]
Defined = TypeVar("Defined", bound=Function)

DEFINED: dict[str, Function] = {}
#: The names of a function's results, where it has several.
OUTPUTS: dict[Function, Sequence[str]] = {}
#: The functions of `_C_ops` that differ from the public ones.
KERNELS: dict[str, Function] = {}


def legacy(
    op_types: str, kernels: str = "", outputs: str = "", hides_rest: bool = False
) -> Callable[[Defined], Defined]:
    """Register a function whose parameters are the inputs and attributes of these op types.

    `kernels` are the names in `_C_ops` that take the same arguments in the same order. With
    `hides_rest` they give the first output alone.
    """

    def register(function: Defined) -> Defined:
        DEFINED.update(dict.fromkeys(op_types.split(), function))
        kernel = (lambda *args: function(*args)[0]) if hides_rest else function
        KERNELS.update(dict.fromkeys(kernels.split(), kernel))
        if outputs:
            OUTPUTS[function] = outputs.split()
        return function

    return register


def saved_op(name: str) -> Function:
    """The function that runs this op of Paddle's in a saved model."""
    function = pir.find(f"pd_op.{name}")
    assert function, name
    return function


def public_function(name: str) -> Function | None:
    """The public function of tensors that has this name."""
    spaces = paddle.tensor, paddle.nn.functional, paddle.linalg
    found = (getattr(space, name, None) for space in spaces)
    return next((x for x in found if hasattr(x, "__code__")), None)


def functions_for(op_type: str) -> list[Function]:
    """What can run an op type, the likeliest first. A user's own op comes before all."""
    found = find_ops([op_type])
    entries = sorted(
        (op for op in TABLE.values() if op in found), key=lambda op: op.name != op_type
    )
    functions = [
        *(op for op in entries if not op.is_built_in),
        DEFINED.get(op_type),
        public_function(op_type) if op_type not in DEFINED else None,
        *(x for op in entries for x in (public_function(op.name), op)),
        None if entries else public_function(re.sub("_v2$|2$", "", op_type)),
    ]
    return list(filter(None, functions))
