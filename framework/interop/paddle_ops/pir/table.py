"""How an op of PaddlePaddle's is matched to a function.

A function gets the op's operands in order, and those of its attributes that it has a parameter for.
PaddlePaddle passes shapes, axes and scalars as tensors. If the function has a `/`, the operands
after it come as Python values wherever the file spells those out. Several results are a tuple.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

Function = Callable[..., Any]

_FUNCTIONS: dict[str, Function] = {}
#: These end as in-place ops do, but leave their first operand alone in a saved model.
_PURE = {"pd_op.batch_norm_", "pd_op.sync_batch_norm_", "pd_op.share_data_", "pd_op.array_write_"}


def define(functions: dict[str, Function]) -> None:
    """A key may have several names. `pd_op.` is understood."""
    for names, function in functions.items():
        for name in names.split():
            _FUNCTIONS[name if "." in name else f"pd_op.{name}"] = function


def same(module: Any, names: str) -> dict[str, Function]:
    """Ops that a module has a function for, with the same name, operands and attributes."""
    return {name: getattr(module, name) for name in names.split()}


def find(name: str) -> Function | None:
    return _FUNCTIONS.get(name) or _FUNCTIONS.get(name.removesuffix("_"))


def target_of(name: str) -> int | None:
    """The position of the operand that an in-place op writes its result to."""
    if not (name.startswith("pd_op.") and name.endswith("_")) or name in _PURE:
        return None
    return int(name == "pd_op.assign_out_")


def spelled(x: Any, value: Any) -> Any:
    """Note the number or the list that a tensor was made from."""
    x.literal = value
    return x


def literal(x: Any) -> Any:
    if isinstance(x, list):
        return list(map(literal, x))
    return getattr(x, "__dict__", {}).get("literal", x)


@functools.cache
def _parameters(function: Function) -> tuple[list[str], int | None]:
    """Their names, and how many come before the `/`."""
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters], sum(
        p.kind is p.POSITIONAL_ONLY for p in parameters
    ) or None


def record(name: str, operands: Sequence[Any], attrs: dict[str, Any]) -> tuple[Any, ...]:
    function: Any = find(name)
    names, count = _parameters(function)
    settings = map(literal, operands[count:]) if count else ()
    options = {key: value for key, value in attrs.items() if key in names[len(operands) :]}
    results = function(*operands[:count], *settings, **options)
    return tuple(results) if isinstance(results, tuple) else (results,)
