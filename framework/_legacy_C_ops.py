"""The ops of PaddlePaddle 2, whose attributes come as names and values: `argsort(x, "axis", 0)`."""

from typing import Any

from paddle.interop.paddle_ops.calls import find_old, old_op
from paddle.interop.paddle_ops.schema import old_schemas


def __getattr__(name: str) -> Any:
    if function := old_op(name):
        return function
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [name for name in old_schemas() if find_old(name)]
