"""What stands in for a kernel, or for a composition that needs the values of its sizes."""

from collections.abc import Callable
from typing import Any, TypeVar

from paddle.ops import Op

Function = TypeVar("Function", bound=Callable[..., Any])

COMPOSITIONS: dict[Op, Callable[..., Any]] = {}


def composes(*ops: Op) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        COMPOSITIONS.update(dict.fromkeys(ops, function))
        return function

    return register
