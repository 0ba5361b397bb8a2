"""The Python state that a traced function reads: a guard for it, and a record of its changes.

The walk starts from the arguments and from the globals that running code names. It follows all
items of containers, but only the attributes that some running code names. Each thing met adds
lines to the guard, a generated function that gives the call's tensors if all else is as it was.
Tensors are guarded by their specs alone, so replacing one needs no new trace.
"""

import array
import collections
import dataclasses
import enum
import functools
import io
import logging
import pathlib
import re
import sys
import threading
import types
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from paddle.devices import DType, Place
from paddle.ops import Op, Spec

from ..eager.tape import edge_of
from ..eager.tensor import Tensor
from ..graph.operand import Trainable
from ..variables import Sealed
from .refusal import Unrecordable

MOST_THINGS, MOST_BYTES = 200_000, 1 << 20  # in a guard; and in an array whose values it compares

_VALUES = (int, float, complex, str, bytes, range, np.generic, np.dtype, pathlib.PurePath)
_FLOATS = float, complex, np.inexact
_FIXED = (
    *(type(None), bool, type(...), type(NotImplemented), enum.Enum, DType, Op, Spec, np.ufunc),
    *(re.Pattern, logging.Logger, type(threading.Lock()), type(threading.RLock()), type(np.sum)),
    *(types.CodeType, types.MemberDescriptorType, types.GetSetDescriptorType, types.UnionType),
    *(types.WrapperDescriptorType, types.MethodDescriptorType, types.GenericAlias),
)
_SEQUENCES = list, tuple, set, frozenset, collections.deque
#: What there is to follow in objects that keep it outside their attributes.
_PARTS: dict[type, tuple[str, ...]] = {
    types.MethodType: (".__func__", ".__self__"),
    functools.partial: (".func", ".args", ".keywords"),
    property: (".fget", ".fset"),
    staticmethod: (".__func__",),
    classmethod: (".__func__",),
    slice: (".start", ".stop", ".step"),
    weakref.ref: ("()",),
}
#: Attributes of tensors that are made on first use, and that no result depends on.
_INCIDENTAL = frozenset({"name", "_leaf", "_reshaped", "optimize_attr"})
#: What optimizers read of a parameter, and the code that finds it.
_SETTINGS = {
    "regularizer": ".regularizer",
    "need_clip": ".need_clip",
    "learning_rate": ".optimize_attr['learning_rate']",
}
MISSING: Any = object()


def is_library(module: str | None) -> bool:
    """Whether a module's own globals and classes can be trusted not to change a result."""
    package = (module or "").partition(".")[0]
    return package in ("paddle", "numpy") or package in sys.stdlib_module_names


def is_immutable(value: Any) -> bool:
    return isinstance(value, (*_VALUES, *_FIXED, Place))


def _float_bits(items: Iterable[float]) -> bytes:
    """Unlike `==`, these tell 0.0 from -0.0."""
    return array.array("d", items).tobytes()


class Holder(NamedTuple):
    """Something that the function could change, with what it held when it was met."""

    number: int
    #: A dict, which may be an object's attributes, or a list, a set, a deque or a cell.
    store: Any
    before: Any


def content(store: Any) -> Any:
    if isinstance(store, Mapping):
        return dict(store)
    if isinstance(store, types.CellType):
        return [] if store == types.CellType() else [store.cell_contents]
    return store.copy() if isinstance(store, np.ndarray) else list(store)


def refill(store: Any, items: Any) -> None:
    if isinstance(store, types.CellType):
        store.cell_contents = items[0] if items else None
    elif isinstance(store, np.ndarray):
        store[...] = items
    else:
        store.clear()
        getattr(store, "extend" if hasattr(store, "extend") else "update")(items)


def differs(before: Any, after: Any) -> bool:
    if isinstance(before, np.ndarray):
        return before.tobytes() != after.tobytes()
    if isinstance(before, dict):
        before, after = ([*x, *x.values()] for x in (before, after))
    return len(before) != len(after) or any(x is not y for x, y in zip(before, after, strict=True))


class State:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._constants: dict[str, Any] = {"MISSING": MISSING, "edge_of": edge_of}
        #: Everything met that has an identity, and the guard's name for each.
        self.things: list[Any] = []
        self._variables: list[str] = []
        self.numbers: dict[int, int] = {}
        self.holders: list[Holder] = []
        #: Each tensor met, with its edge, its view, its array and its spec at the time.
        self.tensors: dict[Tensor, tuple[Any, ...]] = {}
        self._names: set[str] = set()
        #: For each attribute not yet named, the code that reads it, and its value.
        self._unread: dict[str, list[tuple[str, Any]]] = collections.defaultdict(list)
        self._globals: set[tuple[int, str]] = set()
        self._pending: collections.deque[tuple[str, Any]] = collections.deque()

    def constant(self, value: Any) -> str:
        """The guard's name for a value. Nothing of the user's is written into its text."""
        name = f"c{len(self._constants)}"
        self._constants[name] = value
        return name

    def require(self, condition: str) -> None:
        self._lines.append(f"if not ({condition}): return")

    def variable(self, thing: Any) -> str:
        return self._variables[self.numbers[id(thing)]]

    def guard(self, numbers: Iterable[int]) -> Callable[[tuple[Any, ...]], Any]:
        """A function of the arguments that gives these things, or None if the state differs."""
        results = [self._variables[number] for number in numbers]
        lines = [*self._lines, f"return ({''.join(f'{result}, ' for result in results)})"]
        source = ["def guard(arguments):", " try:", *("  " + line for line in lines)]
        source += [" except (AttributeError, LookupError, TypeError, ValueError):", "  return"]
        namespace = dict(self._constants)
        exec(compile("\n".join(source), "<guard>", "exec"), namespace)
        return namespace.pop("guard")

    def follow(self, code: str, value: Any) -> None:
        self._pending.append((code, value))
        self._settle()

    def _settle(self) -> None:
        while self._pending:
            self._meet(*self._pending.popleft())

    def note_names(self, names: Iterable[str]) -> None:
        """Running code may read attributes of these names, on any object."""
        self._name(names)
        self._settle()

    def _name(self, names: Iterable[str]) -> None:
        for name in set(names) - self._names:
            self._names.add(name)
            self._pending += self._unread.pop(name, ())

    def note_globals(self, namespace: dict[str, Any], names: Iterable[str]) -> None:
        for name in names:
            if (id(namespace), name) not in self._globals:
                self._globals.add((id(namespace), name))
                if id(namespace) not in self.numbers:
                    self._number(self.constant(namespace), namespace)
                    self._hold(namespace)
                code = f"{self.variable(namespace)}.get({self.constant(name)}, MISSING)"
                self.follow(code, namespace.get(name, MISSING))

    def now(self, holder: Holder) -> Any:
        """What something holds. Other threads may have changed globals that no code here names."""
        after = content(holder.store)
        if not (isinstance(holder.store, dict) and "__builtins__" in after):
            return after
        named = self._names | {name for key, name in self._globals if key == id(holder.store)}
        merged = holder.before | {name: after.get(name, MISSING) for name in named}
        return {name: value for name, value in merged.items() if value is not MISSING}

    def is_named(self, name: str) -> bool:
        return name in self._names

    def _number(self, code: str, value: Any) -> str:
        if len(self.things) > MOST_THINGS:
            raise Unrecordable(f"reads more than {MOST_THINGS} Python objects")
        self.numbers[id(value)] = len(self.things)
        self.things.append(value)
        name = code if code.isidentifier() else f"v{len(self.things)}"
        self._variables.append(name)
        if name != code:
            self._lines.append(f"{name} = {code}")
        return name

    def _hold(self, store: Any, owner: Any = None) -> None:
        number = self.numbers[id(store if owner is None else owner)]
        self.holders.append(Holder(number, store, content(store)))

    def _meet(self, code: str, value: Any) -> None:
        kind = type(value)
        if isinstance(value, (*_VALUES, Place)) and not isinstance(value, _FIXED):
            known, same_kind = self.constant(value), f"type(x) is {self.constant(kind)}"
            is_zero = isinstance(value, _FLOATS) and value == 0
            same_sign = f" and repr(x) == repr({known})" if is_zero else ""
            self.require(f"(x := {code}) is {known} or {same_kind} and x == {known}{same_sign}")
        elif isinstance(value, _FIXED) or kind is object:
            self.require(f"{code} is {self.constant(value)}")
        elif id(value) in self.numbers:
            if code not in self._constants or self.variable(value) not in self._constants:
                self.require(f"{code} is {self.variable(value)}")
        elif issubclass(kind, Tensor):
            self._meet_tensor(self._number(code, value), value)
        elif issubclass(kind, Sealed):
            name = self._number(code, value)
            self.require(f"{name} is {self.constant(weakref.ref(value))}()")
            self._meet_items(f"{name}.values()", list(value.values()))
        else:
            name = self._number(code, value)
            is_data = dataclasses.is_dataclass(kind) or kind is types.SimpleNamespace
            if is_data or isinstance(value, (dict, *_SEQUENCES, *_PARTS, *_BY_CONTENT)):
                self.require(f"type({name}) is {self.constant(kind)}")
                # They are compared, copied and converted without a name being spelled out.
                self._name(getattr(value, "__dict__", ()) if is_data else ())
            elif name not in self._constants:
                self.require(f"{name} is {self.constant(value)}")
            self._meet_inside(name, value)

    def _meet_tensor(self, name: str, tensor: Tensor) -> None:
        edge = edge_of(tensor)
        self.tensors[tensor] = edge, tensor._view, tensor._array, tensor._spec
        has_edge = f"({name}._edge if {name}._view is None else edge_of({name}))"
        history = f"{has_edge} is {'not ' * bool(edge)}None"
        self.require(f"{name}._spec is {self.constant(tensor._spec)} and {history}")
        settings = _SETTINGS if isinstance(tensor, Trainable) else {}
        for setting, path in settings.items():
            self._attribute(setting, name + path, getattr(tensor, setting))
        for attribute in vars(tensor).keys() - _INCIDENTAL.union(settings):
            code = f"getattr({name}, {self.constant(attribute)})"
            self._attribute(attribute, code, getattr(tensor, attribute))

    def _attribute(self, attribute: str, code: str, value: Any) -> None:
        if attribute in self._names:
            self._pending.append((code, value))
        else:
            self._unread[attribute].append((code, value))

    def _meet_items(self, code: str, items: list[Any]) -> None:
        kinds = set(map(type, items))
        if not items:
            self.require(f"not {code}")
        elif len(items) > 16 and kinds in ({str}, {int}, {float}):
            frozen = _float_bits if kinds == {float} else list
            self.require(f"set(map(type, {code})) == {self.constant(kinds)}")
            self.require(f"{self.constant(frozen)}({code}) == {self.constant(frozen(items))}")
        elif len(items) > MOST_THINGS:
            raise Unrecordable(f"reads a container of more than {MOST_THINGS} items")
        else:
            names = [f"i{len(self._lines)}_{n}" for n in range(len(items))]
            self._lines.append(f"{', '.join(names)}, = {code}")
            self._pending.extend(zip(names, items, strict=True))

    def _meet_inside(self, name: str, value: Any) -> None:
        kind = type(value)
        if isinstance(value, np.ndarray):
            if value.nbytes > MOST_BYTES or value.dtype.hasobject:
                raise Unrecordable("reads a large NumPy array, which may change; make it a Tensor")
            described = self.constant((value.shape, value.dtype, value.tobytes()))
            self.require(f"({name}.shape, {name}.dtype, {name}.tobytes()) == {described}")
            self._hold(value)
        elif isinstance(value, types.CellType):
            self._hold(value)
            self._pending += [(f"{name}.cell_contents", x) for x in content(value)]
        elif isinstance(value, dict):
            self._hold(value)
            self._meet_items(name, list(value))
            if value:
                self._meet_items(f"{name}.values()", list(value.values()))
        elif isinstance(value, _SEQUENCES):
            if not isinstance(value, tuple | frozenset):
                self._hold(value)
            self._meet_items(name, list(value))
        elif isinstance(value, types.FunctionType):
            self._meet_function(name, value)
        elif isinstance(value, types.BuiltinFunctionType):
            self._pending.append((f"{name}.__self__", value.__self__))
        elif hasattr(kind, "dygraph_function"):  # a function that is compiled by itself too
            self._pending.append((f"{name}.__wrapped__", value.__wrapped__))
        elif kind in _PARTS:
            self._pending += [
                (name + part, eval(f"x{part}", {"x": value})) for part in _PARTS[kind]
            ]
        elif isinstance(value, type | types.ModuleType):
            self._meet_namespace(name, value)
        else:
            self._meet_object(name, value)
        if isinstance(value, (dict, *_SEQUENCES)) and not is_library(kind.__module__):
            self._meet_object(name, value)

    def _meet_function(self, name: str, function: Any) -> None:
        self.require(f"{name}.__code__ is {self.constant(function.__code__)}")
        if function.__globals__.get("__package__") == "paddle.tensor" or not (
            function.__closure__
            or function.__defaults__
            or function.__kwdefaults__
            or vars(function)
        ):
            return
        if is_library(function.__globals__.get("__name__")):
            if "__wrapped__" in vars(function):
                self._pending.append((f"{name}.__wrapped__", function.__wrapped__))
            return
        for n, cell in enumerate(function.__closure__ or ()):  # the code says how many there are
            if id(cell) in self.numbers:
                self._pending.append((f"{name}.__closure__[{n}]", cell))
            else:
                self._meet_inside(self._number(f"{name}.__closure__[{n}]", cell), cell)
        for part in "__defaults__", "__kwdefaults__", "__dict__":
            self._pending.append((f"{name}.{part}", getattr(function, part)))

    def _meet_namespace(self, name: str, value: Any) -> None:
        is_class = isinstance(value, type)
        if is_library(value.__module__ if is_class else value.__name__):
            return
        # A new name may hide another. Copying an instance adds a harmless one to its class.
        count = len(vars(value).keys() - {"__slotnames__"})
        self.require(f"len(x := {name}.__dict__) - ('__slotnames__' in x) == {count}")
        for attribute, item in vars(value).items():
            if not attribute.startswith("__") or isinstance(item, types.FunctionType):
                code = f"{name}.__dict__[{self.constant(attribute)}]"
                self._attribute(attribute, code, item)
        if is_class:
            self._hold(vars(value), value)
            self._pending += [(self.constant(base), base) for base in value.__bases__]
        elif id(vars(value)) not in self.numbers:
            self._number(f"{name}.__dict__", vars(value))
            self._hold(vars(value))

    def _meet_object(self, name: str, value: Any) -> None:
        kind = type(value)
        slots = [
            attribute
            for base in kind.__mro__
            for attribute, item in vars(base).items()
            if isinstance(item, types.MemberDescriptorType) and "__slots__" in vars(base)
        ]
        is_opaque = not (slots or hasattr(value, "__dict__") or isinstance(value, tuple))
        if is_opaque or hasattr(kind, "__next__") or isinstance(value, _STATEFUL):
            raise Unrecordable(f"uses a {kind.__name__}, whose state cannot be followed")
        self._pending.append((self.constant(kind), kind))
        for attribute in slots:
            code = f"getattr({name}, {self.constant(attribute)}, MISSING)"
            self._attribute(attribute, code, getattr(value, attribute, MISSING))
        if slots:
            self._hold(Slots(value, slots), value)
        if hasattr(value, "__dict__") and id(store := vars(value)) not in self.numbers:
            own = self._number(f"{name}.__dict__", store)
            self.require(f"len({own}) == {len(store)}")
            self._hold(store)
            for attribute, item in store.items():
                self._attribute(attribute, f"{own}[{self.constant(attribute)}]", item)


_BY_CONTENT = np.ndarray, types.FunctionType, types.CellType
_STATEFUL = io.IOBase, threading.local, type(functools.cache(abs))


class Slots(Mapping[str, Any]):
    """An object's slots, as a mapping."""

    def __init__(self, owner: Any, names: list[str]) -> None:
        self.owner, self.names = owner, names

    def __getitem__(self, name: str) -> Any:
        return getattr(self.owner, name, MISSING)

    def __iter__(self) -> Any:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)
