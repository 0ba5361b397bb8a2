"""A file's blocks as nested lists of ops, whose names are resolved to variables."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from paddle.devices import dtypes
from paddle.interop.model_file.building import Refused, check_depth
from paddle.ops import Spec

from .messages import contents, parsed

_TENSOR, _ARRAY = 7, 13
#: The kinds of variables that are marked as stored, but are not: feeds, fetches, readers, raw data.
_UNSTORED = (9, 10, 15, 17)
_DTYPES = {int(dtype): dtype for dtype in dtypes.ALL}
#: The slots of ops with a block that only repeat what the block reads and writes.
_IMPLIED = ("X", "Input", "Out", "Scope", "StepScopes")


@dataclass(eq=False)
class Variable:
    name: str
    #: What the file says of a tensor, with -1 for any size. It is often wrong in a loop.
    spec: Spec | None
    is_stored: bool
    is_array: bool


Slots = dict[str, list[Variable]]


def flat(slots: Slots) -> list[Variable]:
    return [x for variables in slots.values() for x in variables]


@dataclass(eq=False)
class Op:
    type: str
    inputs: Slots
    outputs: Slots
    attrs: dict[str, Any] = field(default_factory=dict)
    blocks: list[list[Op]] = field(default_factory=list)


def all_ops(block: list[Op]) -> Iterator[Op]:
    for op in block:
        yield op
        for inner in op.blocks:
            yield from all_ops(inner)


def _variable(message: Any) -> Variable:
    kind, tensor, spec = message.type.kind, message.type.dense.tensor, None
    if kind == _TENSOR and tensor.dtype in _DTYPES:
        spec = Spec([max(n, -1) for n in tensor.shape], _DTYPES[tensor.dtype])
    is_stored = message.is_stored and kind not in _UNSTORED
    if is_stored and spec is None:
        raise Refused(f"it stores {message.name!r}, which is not a dense tensor")
    return Variable(message.name, spec, is_stored, kind == _ARRAY)


class Program:
    def __init__(self, text: bytes) -> None:
        message = parsed(text)
        #: The major and the minor version of PaddlePaddle. They are 0 in a build from source.
        self.version = divmod(message.version.number // 1000, 1000)
        self.stored: dict[str, Variable] = {}
        self._unread = dict(enumerate(message.blocks))
        self.ops = self._block(0, ChainMap(), 0)

    def _block(self, number: int, outer: ChainMap[str, Variable], depth: int) -> list[Op]:
        check_depth(depth)
        if (message := self._unread.pop(number, None)) is None:
            raise ValueError(f"its block {number} is missing, or is used twice")
        scope, ops = outer.new_child(), []
        for x in map(_variable, message.variables):
            scope[x.name] = self.stored.setdefault(x.name, x) if x.is_stored else x
            if x.is_array:
                ops.append(Op("create_array", {}, {"Out": [x]}))
        return ops + [self._op(op, scope, depth) for op in message.ops]

    def _op(self, message: Any, scope: ChainMap[str, Variable], depth: int) -> Op:
        op = Op(message.type, {}, {})
        names: list[dict[str, Any]] = [
            {slot.name: slot.variables for slot in slots}
            for slots in (message.inputs, message.outputs)
        ]
        for attribute in message.attributes:
            match contents(attribute):
                case "block", number:
                    op.blocks.append(self._block(number, scope, depth + 1))
                case "variable", name:
                    names[0][attribute.name] = [name]
                case "variables", several:
                    names[0][attribute.name] = several
                case _, value:
                    op.attrs[attribute.name] = value
        for slots, own in zip((op.inputs, op.outputs), names, strict=True):
            for slot, variables in own.items():
                if variables and not (op.blocks and slot in _IMPLIED):
                    slots[slot] = [_declared(scope, name) for name in variables]
        if op.type == "write_to_array":
            op.inputs["Array"] = op.outputs["Out"]
        return op


def _declared(scope: Mapping[str, Variable], name: str) -> Variable:
    """Return the variable of a name. Pruning may leave an op with outputs that are not declared."""
    return scope.get(name) or Variable(name, None, False, False)
