"""Which function runs each op of the schema.

A function that is registered here gets the op's arguments by name. Any other op calls the public
function that its schema names, in order. Several results are a tuple, in which one that is rarely
wanted may be a function that makes it.
"""

import functools
import importlib
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, TypeVar

from paddle.devices.errors import invalid_argument
from paddle.engine import Operand
from paddle.interop.paddle_ops.schema import REQUIRED, Schema

Function = Callable[..., Any]
Registered = TypeVar("Registered", bound=Function)

FUNCTIONS: dict[str, Function] = {}

_NAMESPACES: tuple[str, ...] = ("nn.functional", "tensor", "linalg", "signal", "vision.ops", "text")
_NAMESPACES += ("incubate.nn.functional", "nn.quant")


def define(functions: Mapping[str, Function]) -> None:
    """Register functions. A key may name several ops."""
    for names, function in functions.items():
        FUNCTIONS.update(dict.fromkeys(names.split(), function))


def runs(names: str) -> Callable[[Registered], Registered]:
    def register(function: Registered) -> Registered:
        define({names: function})
        return function

    return register


@functools.cache
def public_function(name: str) -> Function | None:
    """Return the public function of tensors that has this name."""
    found = (getattr(importlib.import_module(f"paddle.{x}"), name, None) for x in _NAMESPACES)
    return next((x for x in found if hasattr(x, "__code__")), None)


def _is_default(x: Any, default: Any) -> bool:
    if isinstance(x, Operand):
        return False
    return bool((list(x) if isinstance(x, tuple) else x) == default)


def run(schema: Schema, given: Mapping[str, Any]) -> tuple[Any, ...]:
    """Return an op's results, of which some may have yet to be `forced`, or be missing."""
    arguments = {}
    for slot in schema.parameters or ():
        x = given.get(slot.name, slot.default)
        if not slot.is_hidden:
            arguments[slot.name] = x
        elif slot.is_fixed and not _is_default(x, slot.default):
            raise NotImplementedError(
                f"{schema.name}: got {slot.name}={x!r}, but only {slot.default!r} is supported"
            )
    if missing := [name for name, x in arguments.items() if x is REQUIRED]:
        raise invalid_argument(f"{schema.name}: got nothing for {missing}")
    if schema.name in FUNCTIONS:
        results = FUNCTIONS[schema.name](**arguments)
    else:
        function = public_function(schema.calls)
        assert function, schema.name
        results = function(*arguments.values())
        if isinstance(results, list | tuple):  # a public function may give either
            results = tuple(results) if schema.results[1:] else list(results)
    return results if isinstance(results, tuple) else (results,)


def forced(result: Any) -> Any:
    return result() if isinstance(result, FunctionType) else result
