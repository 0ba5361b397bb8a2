"""Calls of Paddle's ops: as a saved model has them, from `_C_ops`, and by their old types."""

import functools
import inspect
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from paddle.devices import as_dtype
from paddle.devices.errors import invalid_argument
from paddle.engine import GRAD_ENABLED, Operand, as_tuple, setting, write_in_place
from paddle.tensor.conventions import is_trained_leaf

from .binding import Binding, meaning
from .functions import forced, run
from .functions.creation import held_as
from .functions.table import Function
from .schema import REQUIRED, VALUES, Schema, Slot, old_schemas, schemas

#: These end as in-place ops do, but leave their first operand alone in a saved model.
_PURE = {"batch_norm_", "sync_batch_norm_", "share_data_", "array_write_"}
#: These had one more result, in which their gradients found the operand's shape.
_WITH_SHAPE = {"reshape2", "transpose2", "squeeze2", "unsqueeze2", "flatten_contiguous_range"}
#: What a sole or first result was called, if not `Out`.
_RESULTS = ("out", "y", "output", "result")


def find(name: str) -> Schema | None:
    """Return the schema of an op that can be run, or of the op whose in-place form this is."""
    schema = schemas().get(name) or schemas().get(name.removesuffix("_"))
    return schema if schema and schema.parameters is not None else None


def find_old(op_type: str) -> Schema | None:
    schema = old_schemas().get(op_type)
    return schema if schema and schema.parameters is not None else None


def target_of(name: str) -> int | None:
    """Return the position of the operand that an in-place op of a file writes its result to."""
    return int(name == "assign_out_") if name.endswith("_") and name not in _PURE else None


def literal(x: Any) -> Any:
    """Return the number or the list that a file made a tensor from, or else the tensor."""
    if isinstance(x, list):
        return list(map(literal, x))
    return getattr(x, "__dict__", {}).get("literal", x)


def record(
    schema: Schema, operands: Sequence[Any], attrs: Mapping[str, Any], wanted: Collection[int]
) -> list[Any]:
    """Record an op of a saved model. Results that are not wanted may be None."""
    given = {x.name: attrs[x.attribute] for x in schema.parameters or () if x.attribute in attrs}
    if len(operands) > len(schema.operands):
        raise invalid_argument(f"it has {len(operands)} operands, expected {len(schema.operands)}")
    for slot, x in zip(schema.operands, operands, strict=False):
        given[slot.name] = literal(x) if slot.kind in VALUES else x
    results = run(schema, given)
    if schema.name == "full_int_array":
        results[0].literal = list(given["value"])
    elif schema.name == "full" and math.prod(given["shape"]) == 1:
        results[0].literal = held_as(given["value"], given["dtype"])
    return [forced(x) if n in wanted or not n else None for n, x in enumerate(results)]


def _written(target: Any, new: Any) -> Any:
    if target is None or new is None or new is target:
        return new
    for x, y in zip(as_tuple(target), as_tuple(new), strict=True):
        with setting(GRAD_ENABLED, GRAD_ENABLED.get() and not is_trained_leaf(x)):
            write_in_place(x, y)
    return target


def _returned(schema: Schema, given: Mapping[str, Any], is_in_place: bool) -> Any:
    """Run an op, write back what it updates, and return what `_C_ops` does."""
    results, shown = run(schema, given), []
    for n, slot in enumerate(schema.results):
        if not slot.is_hidden:
            x = forced(results[n]) if n < len(results) else None
            name = slot.name.removesuffix("_out")
            if name != slot.name and isinstance(given.get(name), Operand):
                x = _written(given[name], x)
            elif is_in_place and not n:
                x = _written(given[schema.operands[0].name], x)
            shown.append(x)
    return tuple(shown) if shown[1:] else shown[0]


@functools.cache
def c_op(name: str) -> Function | None:
    """Return the function that `_C_ops` has under a name."""
    if not (schema := find(name)):
        return None
    names = [slot.name for slot in schema.parameters or ()]
    dtypes = [slot.name for slot in schema.of_kinds("dtype")]

    def call(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip(names, args, strict=False))
        if len(args) > len(names) or not kwargs.keys() <= {*names} - given.keys():
            got = f"{len(args)} arguments and the keywords {list(kwargs)}"
            raise invalid_argument(f"_C_ops.{name}: got {got}, expected {names}")
        given |= kwargs
        given |= {x: as_dtype(given[x]) for x in dtypes if given.get(x) is not None}
        return _returned(schema, given, name != schema.name)

    call.__name__ = call.__qualname__ = name
    return call


def old_binding(
    op_type: str, inputs: Sequence[str], attrs: Mapping[str, Any], strict: bool = False
) -> Binding:
    """Match the inputs and attributes of a type that `find_old` knows. The function is `run`."""
    schema = old_schemas()[op_type]
    slots = schema.parameters or ()
    renamed = {alias: slot.name for slot in slots for alias in slot.aliases}
    defaults = {} if op_type == schema.name else schema.old_defaults
    return Binding(_runner(schema.name), inputs, attrs, renamed, defaults, strict=strict)


@functools.cache
def _runner(name: str) -> Function:
    schema, parameter = schemas()[name], inspect.Parameter

    def function(**given: Any) -> tuple[Any, ...]:
        return run(schema, given)

    def described(slot: Slot) -> inspect.Parameter:
        default = parameter.empty if slot.default is REQUIRED else slot.default
        return parameter(slot.name, parameter.KEYWORD_ONLY, default=default)

    vars(function)["__signature__"] = inspect.Signature([*map(described, schema.parameters or ())])
    return function


def result_positions(schema: Schema, outputs: Collection[str]) -> dict[str, int]:
    """Return the position among an op's results of each old output that is one of them."""
    positions = dict.fromkeys(_RESULTS, 0)
    for n, slot in enumerate(schema.results):
        positions |= dict.fromkeys(map(meaning, (slot.name, *slot.aliases)), n)
    return {name: positions[meaning(name)] for name in outputs if meaning(name) in positions}


def flat_arguments(args: Sequence[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split a call of `_legacy_C_ops`: inputs, counts of outputs, then names and values in turn."""
    count = next((n for n, x in enumerate(args) if isinstance(x, str)), len(args))
    inputs = [x for x in args[:count] if not isinstance(x, int)]
    while inputs and inputs[-1] is None:
        inputs.pop()
    if (len(args) - count) % 2:
        raise invalid_argument(f"_legacy_C_ops: got no value for the attribute {args[-1]!r}")
    attrs = dict(zip(args[count::2], args[count + 1 :: 2], strict=True))
    return {f"#{n}": x for n, x in enumerate(inputs)}, attrs


def old_op(op_type: str) -> Function | None:
    """Return the function that `_legacy_C_ops` has under a name."""
    if not (schema := find_old(op_type)):
        return None

    def call(*args: Any) -> Any:
        inputs, attrs = flat_arguments(args)
        results = [*map(forced, old_binding(op_type, list(inputs), attrs)(inputs))]
        results += [None] * (len(schema.results) - len(results) + (op_type in _WITH_SHAPE))
        return tuple(results) if results[1:] else results[0]

    return call
