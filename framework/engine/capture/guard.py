"""Writes the function that tells whether Python's state is still the one that a trace saw."""

import functools
import gc
import operator
import reprlib
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from paddle.devices.threadsafe import cached_property

from ..eager.tape import edge_of
from ..graph.nodes import Origin
from ..tensor.operand import Operand
from .outlining import outlined
from .stores import MISSING, read

LONG = 4000  # lines from which a guard is outlined


def shown(value: Any) -> str:
    """Return a value in a few words. None of the user's code runs for it."""
    kind = type(value)
    if value is MISSING:
        return "undefined"
    if issubclass(kind, Operand):
        return f"a tensor of {value._spec}" + " that needs a gradient" * (not value.stop_gradient)
    if issubclass(kind, FunctionType | type | ModuleType):
        return value.__name__
    if kind in (list, tuple, dict, set):
        return f"a {kind.__name__} of {len(value)}"
    is_plain = kind.__module__ in ("builtins", "numpy") and kind.__hash__ is not None
    return reprlib.repr(value) if is_plain else f"a {kind.__name__}"


class Subject(NamedTuple):
    """What a check is about, for the message that says why a function was traced again."""

    path: str
    was: str
    origin: Origin | None

    def describe(self, *now: Any) -> str:
        is_told = now and (text := shown(*now)) != self.was
        return f"`{self.path}` " + (f"was {self.was} and is {text}" if is_told else "has changed")


class _Line(NamedTuple):
    """An assignment, or a condition with the code for the value that it is about."""

    code: str
    subject: Subject
    now: str | None = None


def _define(constants: dict[str, Any], source: str) -> Any:
    exec(compile(source, "<guard>", "exec"), constants)
    return constants.pop("check")


def _function(body: Iterable[str], failure: str, constants: dict[str, Any]) -> Any:
    lines = ["def check(arguments):", " try:", *(f"  {line}" for line in body)]
    lines += [" except Exception as error:", f"  return {failure}"]
    return _define(dict(constants), "\n".join(lines))


class Guard:
    def __init__(self, lines: list[_Line], results: str, constants: dict[str, Any]) -> None:
        self._lines, self._results, self._constants = lines, results, constants

    @cached_property
    def check(self) -> Any:
        """Takes the arguments. Gives a tuple of things, or None if the state is another."""
        body = [x.code if x.now is None else f"if not ({x.code}): return" for x in self._lines]
        last, constants = f"return ({self._results})", dict(self._constants)
        if len(body) < LONG:
            return _function([*body, last], "", constants)
        define = functools.partial(_define, dict(constants))
        return _function(outlined(body, last, constants, define), "", constants)

    def explain(self, arguments: Any) -> tuple[str, Origin | None]:
        """Return what has changed, and the user's line that reads it."""
        body = (
            x.code if x.now is None else f"if not ({x.code}): return [{n}, {x.now}]"
            for n, x in enumerate(self._lines)
        )
        check = _function(body, "[error.__traceback__.tb_lineno - 3]", self._constants)
        position, *now = check(arguments) or [0]
        subject = self._lines[position].subject
        return subject.describe(*now), subject.origin


class GuardWriter:
    def __init__(self) -> None:
        self._lines: list[_Line] = []
        self._constants: dict[str, Any] = {"MISSING": MISSING, "edge_of": edge_of, "read": read}
        self._names: dict[int, str] = {}
        #: For each namespace, the values that some of its names must have.
        self._expected: dict[str, dict[str, tuple[Any, Subject]]] = {}

    def constant(self, value: Any) -> str:
        """Return the guard's name for a value. Nothing of the user's is written into its text."""
        name = self._names.setdefault(id(value), f"c{len(self._constants)}")
        self._constants[name] = value
        return name

    def is_constant(self, code: str) -> bool:
        return code in self._constants

    def namespace(self, owner: Any) -> str:
        """Return the guard's name for the `__dict__` of a module or a class that is a constant."""
        store = vars(owner)  # of a class, a proxy that is slower to read than the dict behind it
        return self.constant(store if type(store) is dict else gc.get_referents(store)[0])

    def bind(self, code: str, subject: Subject, count: int | None = None) -> Any:
        """Name the value of some code, or name each of so many items."""
        stem = f"v{len(self._lines)}"
        names = [f"{stem}_{n}" for n in range(count or 0)]
        target = stem if count is None else f"[{', '.join(names)}]"
        self._lines.append(_Line(f"{target} = {code}", subject))
        return stem if count is None else names

    def require(self, condition: str, subject: Subject, now: str = "") -> None:
        """`now` is code for the value that the subject has."""
        self._lines.append(_Line(condition, subject, now))

    def expect(self, namespace: str, name: str, value: Any, subject: Subject) -> None:
        """Require a library's function, class or module. Those of a namespace share one check."""
        self._expected.setdefault(namespace, {})[name] = value, subject

    def finish(self, results: Iterable[str]) -> Guard:
        for namespace, items in self._expected.items():
            getter, (values, subjects) = (
                operator.itemgetter(*items),
                zip(*items.values(), strict=True),
            )
            if len(values) < 4:
                for name, (value, subject) in items.items():
                    code = f"{namespace}[{self.constant(name)}]"
                    self.require(f"{code} is {self.constant(value)}", subject, code)
                continue
            paths = " or ".join(dict.fromkeys(x.path for x in subjects[:4]))
            same = f"{self.constant(getter)}({namespace}) == {self.constant(values)}"
            self.require(same, subjects[0]._replace(path=paths))
        return Guard(self._lines, "".join(f"{x}, " for x in results), self._constants)
