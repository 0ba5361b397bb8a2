"""The schema of Paddle's ops. The text files beside this one declare each op once:

    topk(x, k: number = 1, axis: i32 = -1, ~sorted: bool = True) -> out, indices; was top_k_v2

A declaration may name several ops, and goes on over indented lines. Parameters are in the order of
`_C_ops`, with the names that saved models give their attributes. One with no kind is a tensor.

| Mark | Means |
| --- | --- |
| `name\\|Other` | The op had another name for it in PaddlePaddle 2. |
| `~parameter` | It cannot change a result, so the op's function does not get it. |
| `!parameter` | Only its default is supported, so the op's function does not get it. |
| `-> ~result` | `_C_ops` does not return it. With no arrow, the one result is `out`. |
| `-> x_out` | `_C_ops` writes it to the parameter `x`. |
| `legacy.name` | Only PaddlePaddle 2 has this op, or it meant something else there. |
| `legacy.name_before_3` | What that type meant in PaddlePaddle 2's files, and no longer does. |
| `; was a b` | Its other types in PaddlePaddle 2. A `*` stands for its name. |
| `; with axis = [0]` | A default that differs under those types. |
| `; writes _ y` | The parameters to which its in-place form writes results, if not the first. |
| `; took y x` | The order of its tensors in `_legacy_C_ops`, and of results that are passed in. |
| `; gave b a` | The order of its results there. `_` stands for one that has no value. |
| `; calls f` | The public function that takes its arguments in order, if that has another name. |
| `; entries a b` | Our own ops that its names stand for in AMP lists, besides one of its name. |

An op with no parentheses is known by name alone.
"""

import ast
import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from importlib import resources
from typing import Any, NamedTuple

from paddle.devices import as_dtype
from paddle.ops.core.table import Op, find_ops

REQUIRED: Any = object()

#: A saved model has these as operands, though `ints` and `number` may be given as Python values.
TENSORS, VALUES = ("tensor", "tensors"), ("ints", "number")

_LISTS = ("was", "entries", "took", "gave", "writes")
_PARAMETER = re.compile(r"([~!]?)([\w|]+)(?:: (\w+))?(?: = (\[.*?\]|[^,]+))?")
_DECLARATION = re.compile(r"([\w. ]+?)(?:\((.*)\))?(?: -> (.*))?")


class Slot(NamedTuple):
    """A parameter or a result."""

    name: str
    aliases: tuple[str, ...]
    kind: str
    default: Any
    is_hidden: bool
    #: Whether only its default is supported.
    is_fixed: bool = False

    @property
    def attribute(self) -> str:
        """Return its name in a file, which may be a keyword of Python's."""
        return self.name.removesuffix("_")


class Schema(NamedTuple):
    name: str
    #: None if only the name is known.
    parameters: tuple[Slot, ...] | None
    results: tuple[Slot, ...]
    old_types: tuple[str, ...]
    old_defaults: Mapping[str, Any]
    calls: str
    entries: tuple[str, ...]
    took: tuple[str, ...] = ()
    gave: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()

    def of_kinds(self, *kinds: str) -> list[Slot]:
        return [slot for slot in self.parameters or () if slot.kind in kinds]

    @property
    def operands(self) -> list[Slot]:
        """Return the parameters that a saved model has as operands, in its order."""
        return self.of_kinds(*TENSORS) + self.of_kinds(*VALUES)

    @property
    def attributes(self) -> list[Slot]:
        return [slot for slot in self.parameters or () if slot.kind not in TENSORS + VALUES]


def _slots(text: str) -> tuple[Slot, ...]:
    slots = []
    for mark, names, kind, default in _PARAMETER.findall(text):
        name, *aliases = names.split("|")
        value = ast.literal_eval(default) if default else REQUIRED
        value = as_dtype(value) if kind == "dtype" and isinstance(value, str) else value
        slots.append(Slot(name, tuple(aliases), kind or "tensor", value, bool(mark), mark == "!"))
    return tuple(slots)


def _declared(line: str) -> Iterator[Schema]:
    head, *rest = line.split("; ")
    clauses = dict(clause.split(" ", 1) for clause in rest)
    match = _DECLARATION.fullmatch(head)
    assert match and clauses.keys() <= {"with", "calls", *_LISTS}, line
    parameters = None if match[2] is None else _slots(match[2])
    results = _slots(match[3] or "out")
    defaults = {slot.name: slot.default for slot in _slots(clauses.get("with", ""))}
    for name in match[1].split():
        bare = name.removeprefix("legacy.")
        old, *lists = (tuple(clauses.get(x, "").replace("*", bare).split()) for x in _LISTS)
        calls = clauses.get("calls", bare)
        yield Schema(name, parameters, results, (bare, *old), defaults, calls, *lists)


@functools.cache
def schemas() -> dict[str, Schema]:
    """Return every op by its name, which has no `pd_op.` in front."""
    found: dict[str, Schema] = {}
    files = (x for x in resources.files(__name__).iterdir() if x.name.endswith(".txt"))
    for file in sorted(files, key=lambda x: x.name):
        text = re.sub(r"\n +", " ", re.sub(r"(?m)^#.*", "", file.read_text("utf-8")))
        for schema in (x for line in text.splitlines() if line for x in _declared(line)):
            assert found.setdefault(schema.name, schema) is schema, schema.name
    return found


@functools.cache
def old_schemas() -> dict[str, Schema]:
    """Return the ops by their types in PaddlePaddle 2."""
    ordered = sorted(schemas().values(), key=lambda x: x.name.startswith("legacy."))
    return {name: schema for schema in ordered for name in schema.old_types}


@functools.cache
def _names_by_entry() -> dict[str, tuple[str, ...]]:
    names: dict[str, tuple[str, ...]] = {}
    for schema in schemas().values():
        for entry in (schema.old_types[0], *schema.entries):
            names[entry] = (*names.get(entry, ()), *schema.old_types)
    return names


def names_of(op: Op) -> tuple[str, ...]:
    """Return the names that one of our ops goes by: its own, and then Paddle's."""
    return tuple(dict.fromkeys((op.name, *op.legacy_names, *_names_by_entry().get(op.name, ()))))


def ops_named(names: Iterable[str]) -> set[Op]:
    """Return our ops that go by any of these names."""
    wanted = set(names)
    ours = (name for name, own in _names_by_entry().items() if not wanted.isdisjoint(own))
    return find_ops([*wanted, *ours]) if wanted else set()
