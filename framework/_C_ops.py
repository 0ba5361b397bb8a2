"""Paddle's ops, by their own names and with their arguments in order, in either mode.

A name that ends in `_` writes its result to the first operand.
"""

from typing import Any

from paddle.interop.paddle_ops.calls import c_op, find
from paddle.interop.paddle_ops.schema import schemas


def __getattr__(name: str) -> Any:
    if function := c_op(name):
        return function
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [name for name in schemas() if find(name) and name.isidentifier()]
