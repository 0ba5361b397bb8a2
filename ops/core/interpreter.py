"""The stack of interpreters that op calls go through. The engine builds it; ops know no modes."""

import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any


class Interpreter:
    """Runs or records op calls, or adjusts them and hands them to the interpreter below it."""

    def __init__(self) -> None:
        #: Shortcuts past `apply`, by `call_key`. Each takes the operands alone.
        self.prepared: dict[tuple[Any, ...], Callable[..., Any]] = {}

    @property
    def mode(self) -> Any:
        """The interpreter at the bottom of the stack, which finally runs or records."""
        raise NotImplementedError

    def apply(self, op: Any, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        raise NotImplementedError


class Process(Interpreter):
    """Stands for the mode that the whole process has been switched to."""

    mode: Any = None

    def switch(self, mode: Interpreter) -> None:
        self.mode, self.prepared = mode, mode.prepared

    def apply(self, op: Any, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        return self.mode.apply(op, operands, attrs)


PROCESS = Process()
#: The top of the stack, for each thread and task.
CURRENT: ContextVar[Interpreter] = ContextVar("interpreter", default=PROCESS)


def call_key(op: Any, operands: Sequence[Any], attrs: dict[str, Any]) -> tuple[Any, ...]:
    """What a call is prepared for. It holds the attributes' types since 1 == 1.0 == True."""
    specs = [getattr(x, "_spec", type(x)) for x in operands]
    return (op, *specs, *attrs.values(), *map(type, attrs.values()))


# `call_key`, written out for one parameter list. This is the whole cost of dispatch in eager mode.
_ENTRY = """
def make(_op, _current, _getattr=getattr, _type=type):
    def entry({parameters}):
        try:
            _run = _current().prepared[_op, {key}]
        except (KeyError, TypeError):
            pass
        else:
            return _run({operands})
        return _current().apply(_op, ({operands}), {{{attrs}}})
    return entry
"""


@functools.cache
def _entry_maker(operands: tuple[str, ...], attrs: tuple[str, ...]) -> Callable[..., Any]:
    def spec(name: str) -> str:
        if name.startswith("*"):
            return f"*[{spec('_x')} for _x in {name[1:]}]"
        return f"_getattr({name}, '_spec', None) or _type({name})"

    source = _ENTRY.format(
        parameters=", ".join(operands + attrs),
        key=", ".join([*map(spec, operands), *attrs, *(f"_type({name})" for name in attrs)]),
        operands="".join(f"{name}, " for name in operands),
        attrs=", ".join(f"{name!r}: {name}" for name in attrs),
    )
    namespace: dict[str, Any] = {}
    exec(compile(source, "<op entry>", "exec"), namespace)
    return namespace["make"]


def make_entry(op: Any, operands: tuple[str, ...], attrs: tuple[str, ...]) -> Any:
    """The function that calling an op runs. A name that starts with * takes several operands."""
    return _entry_maker(operands, attrs)(op, CURRENT.get)
