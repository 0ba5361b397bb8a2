"""Calls of Paddle's ops: as a saved model has them, from `_C_ops`, and by their old types."""

import functools
import inspect
import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import paddle
from paddle.devices import DType, as_dtype
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand
from paddle.tensor.conventions import delivered

from .binding import Binding, meaning
from .functions import forced, run
from .functions.creation import held_as
from .functions.table import Function
from .schema import REQUIRED, VALUES, Schema, Slot, old_schemas, schemas

#: With fewer arguments than this, `_C_ops` has the public function in place of the op.
_PUBLIC = {"argmax": 5, "argmin": 5, "divide": 3}
#: What a sole or first result was called, if not `Out`.
_RESULTS = ("out", "y", "output", "result")


def find(name: str) -> Schema | None:
    """Return the schema of an op that can be run, or of the op whose in-place form this is."""
    schema = schemas().get(name) or schemas().get(name.removesuffix("_"))
    return schema if schema and schema.parameters is not None else None


def find_old(op_type: str) -> Schema | None:
    schema = old_schemas().get(op_type)
    return schema if schema and schema.parameters is not None else None


def _targets(schema: Schema, is_in_place: bool) -> list[str]:
    """Return for each result the name of the parameter that it is written to, or `_`."""
    names = [slot.name for slot in schema.operands]
    stems = [x.name[:-4] if x.name.endswith("_out") else "_" for x in schema.results]
    targets = [name if name in names else "_" for name in stems]
    if is_in_place:
        written = schema.writes or (names[:1] if targets[0] == "_" else [])
        targets[: len(written)] = written
    return targets


def target_of(name: str) -> int | None:
    """Return the position of the operand that the reader is to write an op's sole result to."""
    if not (name.endswith("_") and (schema := find(name))) or schema.results[0].name.endswith(
        "_out"
    ):
        return None
    names, target = [slot.name for slot in schema.operands], _targets(schema, True)[0]
    return names.index(target) if target in names else None


def literal(x: Any) -> Any:
    """Return the number or the list that a file made a tensor from, or else the tensor."""
    if isinstance(x, list):
        return list(map(literal, x))
    return getattr(x, "__dict__", {}).get("literal", x)


def record(
    schema: Schema, operands: Sequence[Any], attrs: Mapping[str, Any], wanted: Collection[int]
) -> list[Any]:
    """Record an op of a saved model. Results that are not wanted may be None."""
    if schema.name == "rms_norm" and "begin_norm_axis" in attrs:  # its name before version 3.3
        schema = schemas()["fused_rms_norm_quant"]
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
    if missing := [schema.results[n].name for n in wanted if n >= len(results)]:
        raise NotImplementedError(f"its results {missing} are not supported")
    return [
        _written(given.get(name), forced(x)) if n in wanted or not n or name != "_" else None
        for n, (name, x) in enumerate(zip(_targets(schema, False), results, strict=False))
    ]


def _written(target: Any, new: Any) -> Any:
    if new is None or new is target or not isinstance(target, Operand | list | tuple):
        return new
    delivered(new, target)
    return target


@functools.cache
def c_op(name: str) -> Function | None:
    """Return the function that `_C_ops` has under a name."""
    if not (schema := find(name)):
        return None
    names = [slot.name for slot in schema.parameters or ()]
    dtypes = [slot.name for slot in schema.of_kinds("dtype")]
    flags = [slot.name for slot in schema.of_kinds("bool")]
    targets = _targets(schema, name.endswith("_"))

    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) < _PUBLIC.get(name, 0):
            return getattr(paddle, name)(*args, **kwargs)
        given = dict(zip(names, args, strict=False))
        if len(args) > len(names) or not kwargs.keys() <= {*names} - given.keys():
            got = f"{len(args)} arguments and the keywords {list(kwargs)}"
            raise invalid_argument(f"_C_ops.{name}: got {got}, expected {names}")
        given |= kwargs
        given |= {x: as_dtype(given[x]) for x in dtypes if given.get(x) is not None}
        if wrong := [x for x in flags if isinstance(given.get(x), str | DType | list | tuple)]:
            raise invalid_type(
                f"_C_ops.{name}: got {given[wrong[0]]!r} as {wrong[0]}, expected a bool"
            )
        shown = [
            _written(given.get(target), forced(x))
            for slot, target, x in itertools.zip_longest(
                schema.results, targets, run(schema, given)
            )
            if not slot.is_hidden
        ]
        return tuple(shown) if shown[1:] else shown[0]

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

    names = [slot.name for slot in schema.results]
    usual = [slot.name for slot in schema.operands]
    order = schema.took or (usual if schema.of_kinds(*VALUES) else usual + names)

    def call(*args: Any) -> Any:
        given, attrs = flat_arguments(args)
        if len(given) > len(order):
            raise invalid_argument(
                f"_legacy_C_ops.{op_type}: got {len(given)} tensors, expected {list(order)}"
            )
        inputs = {x: y for x, y in zip(order, given.values(), strict=False) if y is not None}
        targets = {name: inputs.pop(name) for name in names if name in inputs and name not in usual}
        made = old_binding(op_type, list(inputs), attrs)(inputs)
        found = {x: _written(targets.get(x), forced(y)) for x, y in zip(names, made, strict=False)}
        results = tuple(map(found.get, schema.gave or names))
        return results if results[1:] else results[0]

    return call
