"""The objects in a pickle: which of them may be made, and making them.

Reading a file gives only `Name`s and `Recipe`s, which do nothing. Objects are made from them once
the whole file has been read and checked, and none is made if any is refused.
"""

import dataclasses
import enum
import functools
import inspect
import itertools
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from types import MemberDescriptorType
from typing import Any

from paddle.devices.errors import invalid_type

MAX_DEPTH = 100
_VARIABLE = "TWINBLADE_ALLOWED_OBJECTS"
_ABSENT: Any = object()
#: A class that defines one of these takes part in its own pickling, or runs when it is dropped.
_HOOKS = "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__del__"
_IS_ON_HEAP = 1 << 9  # Py_TPFLAGS_HEAPTYPE, which built-in classes lack


class Refused(ValueError):
    """The file may be whole, but it holds more than plain data or is past a limit."""


class NotData(Exception):
    """A call that usually makes plain data makes an object this time."""


def _spelled(name: str) -> str:
    """Return the one spelling of a name that differs between versions of NumPy."""
    return re.sub(r"^numpy\._core\.", "numpy.core.", name)


def _is_class(value: Any, base: type = object) -> bool:
    return issubclass(type(value), type) and any(x is base for x in _bases(value))


def _bases(kind: Any) -> tuple[Any, ...]:
    return vars(type)["__mro__"].__get__(kind)


def _has_plain_metaclass(kind: Any) -> bool:
    """Return whether reading a class's attributes, or comparing it, runs none of its own code."""
    own = (x for x in _bases(type(kind)) if x not in (type, object))
    return not any(name in vars(x) for x in own for name in ("__getattribute__", "__eq__"))


@dataclass(eq=False)
class Name:
    """A class, a function or a constant that a file names."""

    module: str
    path: str

    def __post_init__(self) -> None:
        if len(self.module) + len(self.path) > 1000:
            raise ValueError("a name has more than 1000 characters")
        self.full = _spelled(f"{self.module}.{self.path}")

    @functools.cached_property
    def loaded(self) -> Any:
        """What the name means among the modules that are imported. No `__getattr__` is asked."""
        value = sys.modules.get(self.module, _ABSENT)
        for part in self.path.split("."):
            if _is_class(value, enum.Enum) and part in value._member_map_:
                value = value._member_map_[part]
            elif value is not _ABSENT:
                value = inspect.getattr_static(value, part, _ABSENT)
        return value

    def imported(self) -> Any:
        return pkgutil.resolve_name(f"{self.module}:{self.path}")


@dataclass(eq=False)
class Recipe:
    """An object as a file describes it: a call, and what is then put into the result."""

    maker: "Name | Recipe"
    arguments: tuple[Any, ...] = ()
    keywords: dict[str, Any] = field(default_factory=dict)
    #: The maker is a class, whose `__new__` alone is called.
    is_new: bool = False
    #: The object is hashed, as a part of a dict's key or a set's member.
    is_key: bool = False
    state: Any = None
    items: list[Any] = field(default_factory=list)
    entries: list[tuple[Any, Any]] = field(default_factory=list)

    def parts(self) -> list[Any]:
        return [self.arguments, self.keywords, self.state, self.items, self.entries]


def _is_standard(kind: type, method: str) -> bool:
    """Return whether a class has no such method, or that of `object` or of `dataclasses`."""
    found = inspect.getattr_static(kind, method, None)
    is_generated = inspect.isfunction(found) and found.__globals__ is vars(dataclasses)
    return is_generated or found is vars(object).get(method)


def _is_literal(value: Any) -> bool:
    """Return whether a value is small and has no object in it, whose `__eq__` might run."""
    pending = [value]
    for item in pending:
        if len(pending) > 1000 or isinstance(item, Name | Recipe):
            return False
        if isinstance(item, dict):
            pending += item.items()
        elif isinstance(item, Collection) and not isinstance(item, str | bytes):
            pending += itertools.islice(item, 1000)
    return True


def _obstacle(recipe: Recipe, kind: Any) -> str | None:
    """Return why a recipe cannot be followed without running its class's code, or None."""
    if kind is _ABSENT:
        return "not imported"
    if _is_class(kind) and not _has_plain_metaclass(kind):
        return "its metaclass would run"
    if _is_class(kind, enum.Enum):
        for name in ("__hash__", "__eq__") * recipe.is_key:
            method = inspect.getattr_static(kind, name)
            if inspect.isfunction(method) and method.__globals__ is not vars(enum):
                return f"its {name} would run"
        is_plain = len(recipe.arguments) == 1 and _is_literal(recipe.arguments)
        is_plain = is_plain and not recipe.is_new and recipe.state is None
    elif _is_class(kind) and any("__dataclass_fields__" in vars(x) for x in kind.__mro__):
        hooks = _HOOKS + ("__hash__", "__eq__") * recipe.is_key
        if hook := next((name for name in hooks if not _is_standard(kind, name)), None):
            return f"its {hook} would run"
        has_builtin_base = not all(x.__flags__ & _IS_ON_HEAP for x in kind.__mro__[:-1])
        is_plain = recipe.is_new and not recipe.arguments and not has_builtin_base
    else:
        return ""
    return None if is_plain and not (recipe.keywords or recipe.items or recipe.entries) else ""


def _member(kind: Any, value: Any) -> Any:
    """Return the member of an enum that has a value. Its own `_missing_` is not asked."""
    for member in kind._member_map_.values():
        if type(member._value_) is type(value) and member._value_ == value:
            return member
    if issubclass(kind, enum.Flag) and type(value) is int:
        return vars(enum.Flag)["_missing_"].__func__(kind, value)
    raise Refused(f"it holds a member that {kind.__qualname__} does not have")


def _halves(state: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the attributes of a state that go into `__dict__`, and those that go into slots."""
    first, second = state if type(state) is tuple else (state, None)
    halves: list[Any] = [{} if half is None else half for half in (first, second)]
    if not all(isinstance(x, dict) and all(type(key) is str for key in x) for x in halves):
        raise ValueError("a state is out of place")
    return halves[0], halves[1]


def _set_fields(instance: Any, state: Any) -> None:
    """Fill a dataclass's memory directly, past any property or `__setattr__`."""
    kind = type(instance)
    if type(state) is list:  # as a frozen dataclass with slots gives it
        state = dict(zip((x.name for x in dataclasses.fields(kind)), state, strict=True))
    attributes, slots = _halves(state)
    for name, value in (attributes | slots).items():
        if type(slot := inspect.getattr_static(kind, name, None)) is MemberDescriptorType:
            slot.__set__(instance, value)
        elif kind.__dictoffset__:
            object.__getattribute__(instance, "__dict__")[name] = value
        else:
            raise Refused(f"it has the field {name[:80]!r}, which {kind.__qualname__} lacks")


def _fill(instance: Any, state: Any, items: list[Any], entries: list[tuple[Any, Any]]) -> None:
    """Finish an object as Python's unpickler does."""
    for item in items:
        instance.append(item)
    for key, value in entries:
        instance[key] = value
    if state is None:
        return
    if hasattr(instance, "__setstate__"):
        instance.__setstate__(state)
        return
    attributes, slots = _halves(state)
    if attributes:
        vars(instance).update(attributes)
    for name, value in slots.items():
        setattr(instance, name, value)


class Permit:
    """What `load` may import and call, by its option `allow` and by the environment."""

    def __init__(self, allow: Any = None) -> None:
        self._allows_all = allow is True
        if allow is None or isinstance(allow, bool):
            allow = ()
        is_many = isinstance(allow, Iterable) and not isinstance(allow, str | type)
        given = [*(allow if is_many else [allow]), *os.environ.get(_VARIABLE, "").split(",")]
        self._names = {_spelled(x.strip()) for x in given if isinstance(x, str)}
        self._values = [x for x in given if not isinstance(x, str)]
        for value in self._values:
            if not callable(value):
                raise invalid_type(
                    f"load: got a {type(value).__name__} in allow, expected classes, functions "
                    "or their full names"
                )

    def _lists(self, name: Name) -> bool:
        return self._allows_all or name.full in self._names

    def _allows(self, name: Name) -> bool:
        return self._lists(name) or any(name.loaded is value for value in self._values)

    def check(self, things: Iterable[Name | Recipe]) -> None:
        """Refuse a file with all the names in it that would have to be allowed."""
        refused: dict[str, str] = {}
        for thing in things:
            name = thing.maker if isinstance(thing, Recipe) else thing
            if isinstance(name, Recipe):
                if not self._allows_all:
                    refused["a callable"] = "the result of another call"
            elif self._allows(name):
                continue
            elif isinstance(thing, Name):
                if not _is_class(type(name.loaded), enum.Enum):
                    refused.setdefault(name.full, "")
            elif (reason := _obstacle(thing, name.loaded)) is not None:
                is_type = name.full == "numpy.dtype" and thing.arguments
                code = thing.arguments[0] if is_type else None
                refused[name.full] = f"type {code[:20]!r}" if type(code) is str else reason
        if any(name.startswith("torch.") for name in refused):
            raise Refused("it was written by PyTorch, or holds its objects")
        if refused:
            listed = [f"{x!r} ({why})" if why else repr(x) for x, why in sorted(refused.items())]
            raise Refused(
                f"it names {', '.join(listed[:20])}, and only data is loaded, with the dataclasses "
                "and enums of modules that are imported. If you trust the file, list those names "
                f"in load's option allow, or in {_VARIABLE}"
            )

    def resolve(self, name: Name) -> Any:
        """Return what a name that has passed `check` stands for."""
        return _trusted(name, name.imported) if self._lists(name) else name.loaded

    def follow(
        self, recipe: Recipe, visit: Callable[[Any], Any], keep: Callable[[Any], None]
    ) -> Any:
        """Make an object that has passed `check`. `keep` gets it before its state is visited."""
        maker, arguments = recipe.maker, visit(recipe.arguments)
        if isinstance(maker, Name) and not self._allows(maker):
            if _is_class(maker.loaded, enum.Enum):
                return _member(maker.loaded, *arguments)
            keep(instance := object.__new__(maker.loaded))
            _set_fields(instance, visit(recipe.state))
            return instance
        function, keywords = visit(maker), visit(recipe.keywords)
        if recipe.is_new:
            function, arguments = function.__new__, (function, *arguments)
        keep(instance := _trusted(maker, lambda: function(*arguments, **keywords)))
        state, items = visit(recipe.state), list(map(visit, recipe.items))
        entries = [(visit(key), visit(value)) for key, value in recipe.entries]
        _trusted(maker, lambda: _fill(instance, state, items, entries))
        return instance


def _trusted(maker: Name | Recipe, call: Callable[[], Any]) -> Any:
    """Run code that is allowed. Its errors do not mean that the file is damaged."""
    try:
        return call()
    except Exception as error:
        what = repr(maker.full) if isinstance(maker, Name) else "a callable"
        raise Refused(f"{what} gave {error!r}") from error
