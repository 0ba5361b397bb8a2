"""Reads from a function's bytecode what each of its lines may get hold of."""

import collections
import dis
import functools
import itertools
import re
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

_READS = "LOAD_ATTR", "LOAD_METHOD"
_RAW = "__getattribute__", "__setattr__", "__delattr__", "__reduce__", "__reduce_ex__"
_NAME_LIKE = re.compile(r"[\w.]{1,200}")
_FIELD = re.compile(r"\{[^{}]*\}")


@dataclass
class Uses:
    """The names that one line spells out."""

    #: Attributes, of objects that only the running code knows.
    attributes: set[str] = field(default_factory=set)
    #: Attributes of `self`.
    own: set[str] = field(default_factory=set)
    #: Those of the attributes that it assigns to or deletes.
    assigned: set[str] = field(default_factory=set)
    #: Variables that it shares with an outer function.
    cells: set[str] = field(default_factory=set)
    assigns_cell: bool = False
    #: Each is a global and the attributes that are read from it in turn, as in `np.linalg.norm`.
    paths: list[tuple[str, ...]] = field(default_factory=list)
    #: The level, the names taken and the module of each import.
    imports: list[tuple[int, tuple[str, ...], str]] = field(default_factory=list)
    #: The variables whose attributes it takes wholesale. None stands for any other expression.
    exposed: set[str | None] = field(default_factory=set)
    #: The same for those that it calls `type` on.
    typed: set[str | None] = field(default_factory=set)
    #: Whether it is a `with` statement, and whether it is that or part of a handler.
    ends_with_block: bool = False
    handles: bool = False


def names_in_text(text: str) -> list[str]:
    """Return the attributes that a string could name, as a dotted path or in a format's fields."""
    if _NAME_LIKE.fullmatch(text):
        return text.split(".")
    return re.findall(r"\.(\w+)", "".join(_FIELD.findall(text)))


def _named(x: dis.Instruction) -> tuple[Any, ...]:
    """Newer versions of Python have instructions that take two variables."""
    return x.argval if type(x.argval) is tuple else (x.argval,)


def _variable(x: dis.Instruction) -> str | None:
    """Return the local variable that an instruction leaves on top of the stack."""
    return _named(x)[-1] if "LOAD_FAST" in x.opname or x.opname == "LOAD_DEREF" else None


def _note(uses: Uses, before: Any, x: dis.Instruction, after: Any, first: Any) -> None:
    kind, name = x.opname, x.argval
    if kind.endswith(("_GLOBAL", "_NAME", "_GLOBALS")) and kind != "IMPORT_NAME":
        reads = itertools.takewhile(lambda y: y.opname in _READS and not y.is_jump_target, after)
        uses.paths.append((name, *(y.argval for y in reads if kind.startswith("LOAD"))))
    elif kind == "IMPORT_NAME":
        uses.imports.append((before[-2].argval, before[-1].argval or (), name))
    elif kind.endswith("_DEREF"):
        uses.cells.add(name)
        uses.assigns_cell |= not kind.startswith("LOAD")
    elif kind == "MATCH_CLASS":
        uses.attributes.update(before[-1].argval, ["__match_args__"])
        uses.exposed.update([None] if name else [])
    elif kind.endswith(("_ATTR", "_METHOD")):
        is_own = first == "self" and not x.is_jump_target and _variable(before[-1]) == "self"
        (uses.own if is_own and kind != "LOAD_SUPER_ATTR" else uses.attributes).add(name)
        uses.assigned.update(() if kind.startswith("LOAD") else [name])
        if name == "__dict__":
            uses.exposed.add(None if x.is_jump_target else _variable(before[-1]))
        elif name in _RAW:  # of `super()` or of a class, which takes the object first
            uses.exposed.update(
                filter(None, [first, _variable(after[0]) and _named(after[0])[0]])
                if first
                else [None]
            )
    elif kind == "LOAD_CONST" and isinstance(name, str):
        uses.attributes.update(names_in_text(name))
    uses.ends_with_block |= kind == "WITH_EXCEPT_START"
    uses.handles |= kind == "PUSH_EXC_INFO"


def is_returning(frame: FrameType) -> bool:
    """Return whether a frame that is being left has ended normally, and is not just yielding."""
    return dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN_")


@functools.lru_cache(maxsize=4096)
def uses_by_line(code: CodeType) -> dict[int | None, Uses]:
    """Return what each line uses. None has the instructions that belong to no line."""
    found: dict[int | None, Uses] = collections.defaultdict(Uses)
    steps = [x for x in dis.get_instructions(code) if x.opname not in ("EXTENDED_ARG", "NOP")]
    first, in_path = code.co_varnames[0] if code.co_argcount else None, 0
    if any(first in _named(x) for x in steps if "STORE_" in x.opname or "CLEAR" in x.opname):
        first = None  # it may not be the argument any more
    for n, x in enumerate(steps):
        uses = found[x.positions and x.positions.lineno]
        if in_path and x.argval not in (*_RAW, "__dict__"):
            in_path -= 1
            continue
        count, after = len(uses.paths), steps[n + 1 : n + 16]
        _note(uses, steps[max(n - 2, 0) : n], x, after, first)
        in_path = len(uses.paths[-1]) - 1 if uses.paths[count:] else 0
        if uses.paths[count:] in ([("type",)], [("vars",)]):
            takes_one = after[1:] and "CALL" in after[1].opname
            is_global = after[0].opname == "LOAD_GLOBAL"
            argument = (
                (after[0].argval if is_global else _variable(after[0])) if takes_one else None
            )
            if x.argval == "vars":
                uses.exposed.add(argument)
            elif "NULL" in x.argrepr or any(path == ("map",) for path in uses.paths):
                uses.typed.add(argument)
    for x in steps:  # before its line has run, such a variable has another value
        uses = found[x.positions and x.positions.lineno]
        for names in (uses.exposed, uses.typed) if "STORE_" in x.opname else ():
            if not names.isdisjoint(_named(x)):
                names.add(None)
    return dict(found)


@functools.lru_cache(maxsize=4096)
def names_in(code: CodeType) -> tuple[set[str], set[str]]:
    """Return the attributes and the globals that any line of a function may use."""
    lines = uses_by_line(code).values()
    paths = [path for uses in lines for path in uses.paths]
    attributes = set[str]().union(
        *(x.attributes | x.own for x in lines), *(path[1:] for path in paths)
    )
    return attributes, {path[0] for path in paths}
