"""Meets the Python objects that a traced function can get hold of, before it does.

The walk follows all items of containers, but only the attributes and closure variables that have
been named. Each thing met adds checks to the guard, and is held so that changes to it can be found.
A thing whose state or effects Python hides ends the trace, so the function never gets one.

Objects are guarded by their class and content, and tensors by their specs. Replacing one by its
like needs no new trace, and the guard keeps none of them alive.
"""

import abc
import array
import collections
import contextvars
import copyreg
import dataclasses
import enum
import functools
import inspect
import types
import weakref
from builtins import id  # not the spy that takes its place, which is slow
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ..eager.tape import edge_of
from ..eager.tensor import INCIDENTAL, Tensor
from ..graph.nodes import Origin
from ..tensor.operand import Operand, Trainable
from ..variables import Sealed
from .bytecode import names_in_text
from .free_sizes import FreeSizes
from .guard import GuardWriter, Subject, shown
from .kinds import (
    COMPILED,
    FIXED,
    GETTERS,
    PARTS,
    SCALARS,
    Frozen,
    Wrapper,
    is_constant,
    is_immutable,
    value_of,
)
from .refusal import Unrecordable
from .spies import real_of
from .stores import (
    MISSING,
    Binding,
    Holder,
    attributes_of,
    base_of,
    content,
    read,
    slots_of,
)
from .trust import Author, author_of, is_compiled, is_library, is_pure

MOST_THINGS, MOST_BYTES = 200_000, 1 << 20  # in a guard; and in an array whose values it compares

_UNLISTED = frozenset({"__dict__", "__class__", "__weakref__", "__slotnames__"})


def module_of(namespace: Any) -> str:
    return namespace.__module__ if isinstance(namespace, type) else namespace.__name__


def _bits(items: Iterable[float]) -> bytes:
    """Unlike `==`, these tell 0.0 from -0.0 and find a NaN equal to itself."""
    return array.array("d", items).tobytes()


def _described(x: np.ndarray) -> tuple[Any, ...]:
    return x.shape, x.strides, x.dtype, x.tobytes()


class Found(NamedTuple):
    """A value, the guard's code for it, and the user's words for it."""

    code: str
    value: Any
    path: str


class Walk:
    def __init__(self, most_items: int, sizes: FreeSizes) -> None:
        """A container with more than `most_items`, unless they are tensors, ends the trace."""
        self._most_items, self.sizes = most_items, sizes
        self.guard = GuardWriter()
        #: The user's line that is running.
        self.origin: Origin | None = None
        #: Everything met that has an identity, by its `id`.
        self.things: dict[int, Found] = {}
        self.holders: list[Holder | Binding] = []
        #: Each tensor met, with its edge, its view, its array and its spec at the time.
        self.tensors: dict[Tensor, tuple[Any, ...]] = {}
        #: The code of the functions met, which is watched whoever calls it.
        self.codes: set[types.CodeType] = set()
        #: The attributes that are followed on every object, and those that are on any.
        #: A closure variable has a space before its name.
        self.names: set[str] = set()
        self.all_names: set[str] = set()
        #: Objects with attributes; and classes, with the modules that are held as values.
        self.instances: dict[int, Any] = {}
        self.namespaces: dict[int, Any] = {}
        #: The things of which every attribute is followed, and those that no other can replace.
        self.exposed: set[int] = set()
        self.weakly_held: set[int] = set()
        #: The tensors in an optimizer's state, of which no two are ever the same.
        self.sealed: set[int] = set()
        #: The attributes that running code assigns to. It may instead assign to any, of all objects
        #: or of those that the framework defines.
        self.assigned: set[str] = set()
        self.assigns_any = self.assigns_ours = self._exposes_all = False
        self._context = contextvars.copy_context()
        #: By the name of an attribute and the `id` of its object: what to do once it is named.
        self._waiting: dict[str, dict[int, Callable[[], None]]] = collections.defaultdict(dict)
        #: The dicts of objects and modules, of which only the named items are followed.
        self.in_part: set[int] = set()
        #: By its `id`: a class, and whether it is compiled.
        self._classes: dict[int, tuple[type, bool]] = {}
        self._bound: set[tuple[int, str]] = set()
        self._pending: collections.deque[Callable[[], None]] = collections.deque()

    # The order of work

    def settle(self) -> None:
        try:
            while self._pending:
                self._pending.popleft()()
        finally:
            self._pending.clear()

    def _later(self, action: Callable[..., None], *arguments: Any) -> None:
        self._pending.append(functools.partial(action, *arguments))

    def queue(self, code: str, value: Any, path: str) -> None:
        self._later(self._meet, Found(code, value, path))

    def _when_named(self, owner: Any, name: str, action: Callable[..., None], *more: Any) -> None:
        if name in self.names:
            self._later(action, *more)
        else:
            self._waiting[name][id(owner)] = functools.partial(action, *more)

    def name(self, names: Iterable[str]) -> None:
        for name in [x for x in dict.fromkeys(names) if x not in self.names]:
            self.names.add(name)
            self.all_names.add(name)
            self._pending += self._waiting.pop(name, {}).values()
            for namespace in self.namespaces.values():
                self._later(self._look_up, namespace, name)

    def name_on(self, owner: Any, names: Iterable[str], own: type | None = None) -> None:
        for name in names:
            self.all_names.add(name)
            self._pending += filter(None, [self._waiting[name].pop(id(owner), None)])
            for kind in (own or type(owner)).__mro__:
                if id(kind) in self.namespaces:
                    self._later(self._look_up, kind, name)
                    if name in vars(kind):
                        break

    def note_assigned(self, names: Iterable[str]) -> None:
        for name in set(names) - self.assigned:
            self.assigned.add(name)
            self.name(["optimize_attr"] if name == "learning_rate" else [])  # where that is kept
            for namespace in self.namespaces.values():
                self._later(self._look_up, namespace, name)

    def _may_assign(self, kind: type, name: str) -> bool:
        is_ours = any(x.__module__.startswith("paddle.") for x in kind.__mro__)
        return self.assigns_any or (self.assigns_ours and is_ours) or name in self.assigned

    def expose(self, thing: Any) -> None:
        """Running code may use any attribute of this object."""
        if id(thing) in self.things and id(thing) not in self.exposed:
            self.exposed.add(id(thing))
            if isinstance(thing, type | types.ModuleType):
                self.name(x for x in [*vars(thing)] if not x.startswith("__"))
            else:
                self.name_on(thing, [*(attributes_of(thing) or ()), *slots_of(type(thing))])
        self.settle()

    def expose_all(self) -> None:
        """Running code may use any attribute of any of the user's objects."""
        self._exposes_all = True
        for thing in [*self.instances.values(), *self.namespaces.values()]:
            self._expose_if_users(thing)

    def _expose_if_users(self, thing: Any) -> None:
        if not is_library(module_of(thing if id(thing) in self.namespaces else type(thing))):
            self.expose(thing)

    # Writing the guard

    def subject(self, found: Found) -> Subject:
        return Subject(found.path, shown(found.value), self.origin)

    def check(self, found: Found, condition: str) -> None:
        self.guard.require(condition, self.subject(found), found.code)

    def _keep(self, found: Found) -> Found:
        """Give a thing a name in the guard."""
        if len(self.things) > MOST_THINGS:
            raise Unrecordable(f"reads more than {MOST_THINGS} Python objects")
        if not found.code.isidentifier():
            found = found._replace(code=self.guard.bind(found.code, self.subject(found)))
        self.things[id(found.value)] = found
        return found

    def _require_same(self, found: Found) -> None:
        self.weakly_held.add(id(found.value))
        self.check(found, f"{found.code} is {self.guard.constant(weakref.ref(found.value))}()")

    def unpacked(self, found: Found, code: str, items: list[Any]) -> list[Found]:
        if len(items) > MOST_THINGS:
            raise Unrecordable(f"reads {found.path}, which has more than {MOST_THINGS} items")
        names = self.guard.bind(code, self.subject(found), len(items))
        return [Found(name, items[n], f"{found.path}[{n}]") for n, name in enumerate(names)]

    # Modules and classes

    def dict_code(self, namespace: Any) -> str:
        code = self.things[id(namespace)].code
        is_constant = self.guard.is_constant(code)
        return self.guard.namespace(namespace) if is_constant else f"{code}.__dict__"

    def load(self, module: Any, name: str) -> None:
        """Libraries import some of their parts when those are first asked for."""
        is_lazy = "__getattr__" in vars(module) and is_library(module.__name__)
        if is_lazy and name not in vars(module) and name in dir(module):
            getattr(module, name)

    def _look_up(self, namespace: Any, name: str) -> None:
        store = namespace if isinstance(namespace, type) else vars(namespace)
        if store is not namespace:
            self.load(namespace, name)
        if name in _UNLISTED or (id(store), name) in self._bound:
            return
        if name in vars(namespace):
            self.bind(store, name, f"{namespace.__name__}.{name}")
        elif name in self.assigned:  # so the function may add it
            self._hold(store, name, namespace.__name__)

    def _hold(self, store: Any, name: str, path: str) -> None:
        self._bound.add((id(store), name))
        if id(store) not in self.things:
            self._keep(Found(self.guard.constant(store), store, path))
            self.in_part.add(id(store))
        self.holders.append(Binding(store, [read(store, name)], name))

    def bind(self, store: Any, name: str, path: str, is_passage: bool = False) -> None:
        """Meet a global or an attribute of a class. A module that is a passage is not opened."""
        value, key = read(store, name), self.guard.constant(name)
        if real := real_of(value):
            subject = Subject(path, name, self.origin)
            return self.guard.expect(self.guard.constant(store), name, real, subject)
        if (id(store), name) not in self._bound:
            self._hold(store, name, path)
            is_class = isinstance(store, type)
            owner = self.dict_code(store) if is_class else self.things[id(store)].code
            found = Found(f"{owner}[{key}]", value, path)
            if value is MISSING:
                self.check(found, f"{key} not in {owner}")
            elif is_constant(value) and self.guard.is_constant(owner):
                self.guard.expect(owner, name, value, self.subject(found))
            else:
                self._later(self._meet, found)
        if is_constant(value) and not is_passage:
            self.queue(self.guard.constant(value), value, path)

    def _open(self, namespace: Any) -> None:
        self.namespaces[id(namespace)] = namespace
        self.all_names.add("__getattr__")
        for name in self.names | self.assigned:
            self._later(self._look_up, namespace, name)
        if self._exposes_all:
            self._later(self._expose_if_users, namespace)

    def _meet_class(self, kind: type) -> None:
        author = author_of(kind.__module__)
        if author is Author.PURE or (author is Author.CORE and not issubclass(kind, Tensor)):
            return
        if "__del__" in vars(kind):
            raise Unrecordable(f"uses the class {kind.__name__}, which has a finalizer")
        self._open(kind)
        for name, item in vars(kind).items():  # operators are called without being named
            is_ours = author is not Author.USER and is_constant(item)
            is_method = name != "__init__" and hasattr(type(item), "__get__")
            if name.startswith("__") and is_method and not is_ours:
                self._later(self._look_up, kind, name)
        if author is Author.USER:
            self.all_names.update(_OPERATORS)
            if vars(kind).get("_is_protocol"):  # `isinstance` looks for its members
                self.name(x for x in [*vars(kind), *inspect.get_annotations(kind)] if x[0] != "_")
            if isinstance(kind, abc.ABCMeta) and abc.ABC in kind.__bases__:  # see `register`
                token = f"{self.guard.constant(abc.get_cache_token)}()"
                self.queue(token, abc.get_cache_token(), f"the subclasses of {kind.__name__}")
        *bases, _ = map(self._kind_code, [*kind.__bases__, type(kind)])
        if author is Author.USER:
            own = self.things[id(kind)]
            self.check(own, f"{own.code}.__bases__ == ({', '.join(bases)},)")

    def _is_compiled(self, kind: type) -> bool:
        if id(kind) not in self._classes:
            self._classes[id(kind)] = kind, is_compiled(kind)
        return self._classes[id(kind)][1]

    def _meet_constructor(self, kind: type) -> None:
        if not is_library(kind.__module__):
            self.name_on(None, ["__init__"], kind)

    def _kind_code(self, kind: type) -> str:
        """Meet a class that is known without being looked up. Gives the guard's name for it."""
        if id(kind) not in self.things and is_constant(kind):
            self._meet_constant(Found(self.guard.constant(kind), kind, kind.__name__))
        elif id(kind) not in self.things:
            self.weakly_held.add(id(kind))
            self._keep(Found(f"{self.guard.constant(weakref.ref(kind))}()", kind, kind.__name__))
            self._meet_class(kind)
        return self.things[id(kind)].code

    # Values

    def _meet(self, found: Found) -> None:
        code, value, _ = found
        kind, constant = type(value), self.guard.constant
        if issubclass(kind, type):  # which may be called
            self._later(self._meet_constructor, value)
        if kind is tuple and set(map(type, value)) <= {str, int} and len(value) < 64:
            same = (
                f"type(x) is tuple and [*map(type, x), x] == {constant([*map(type, value), value])}"
            )
            self.check(found, f"(x := {code}) is {constant(value)} or {same}")
        elif issubclass(kind, FIXED) or kind is object:
            self.check(found, f"{code} is {constant(value)}")
            if issubclass(kind, enum.Enum) and not is_library(kind.__module__):
                self._meet_member(found._replace(code=constant(value)))
        elif is_immutable(value):
            self._meet_value(found)
        elif is_constant(value):
            if code != constant(value):
                self.check(found, f"{code} is {constant(value)}")
            self._meet_constant(found._replace(code=constant(value)))
        elif id(value) in self.things:
            self.check(found, f"{code} is {self.things[id(value)].code}")
            if id(value) in self.in_part:
                raise Unrecordable(f"uses {found.path}, which holds an object's attributes")
        else:
            self._meet_thing(self._keep(found))

    def _meet_value(self, found: Found) -> None:
        code, value, _ = found
        known, kind = self.guard.constant(value), self.guard.constant(type(value))
        is_odd = isinstance(value, float | complex | np.inexact) and (not value or value != value)
        equal = f"repr(x) == {self.guard.constant(repr(value))}" if is_odd else f"x == {known}"
        self.check(found, f"(x := {code}) is {known} or type(x) is {kind} and {equal}")
        if type(value) is str and "{" in value:
            self._when_named(value, "format", self.name, names_in_text(value))

    def _meet_member(self, found: Found) -> None:
        """Meet a member of the user's enumeration, whose value and attributes may change."""
        if id(found.value) not in self.things:
            self._keep(found)
            self._kind_code(type(found.value))
            self._meet_attributes(found, ["__objclass__"])
            self.name_on(found.value, ["_value_"])

    def _meet_constant(self, found: Found) -> None:
        value = found.value
        is_class = isinstance(value, type)
        if isinstance(value, COMPILED) or (is_class and is_compiled(value)):
            if not is_pure(value):
                raise Unrecordable(f"uses {found.path}, whose effects cannot be followed")
            if value in GETTERS:
                self.expose_all()
        if id(value) in self.things:
            return
        self.things[id(value)] = found
        if isinstance(value, types.FunctionType):
            self.codes.add(value.__code__)
        elif isinstance(value, types.ModuleType):
            self._open(value)
        elif is_class and not is_compiled(value):
            self._meet_class(value)

    def _meet_thing(self, found: Found) -> None:
        code, value, path = found
        kind = type(value)
        if issubclass(kind, type | Frozen | Sealed):
            return self._meet_unique(found)
        if value is copyreg.dispatch_table and all(map(is_constant, value)):
            return self.check(found, f"{code} == {self.guard.constant(dict(value))}")
        if issubclass(kind, Operand) and not issubclass(kind, Tensor):
            raise Unrecordable(f"uses {path}, which belongs to a Program")
        hidden = [x for x in kind.__mro__ if x not in PARTS and self._is_compiled(x)]
        if hidden and kind not in _WALKS:
            raise Unrecordable(f"uses {path}, a {kind.__name__} whose state cannot be followed")
        if kind in GETTERS:
            self.things.setdefault(id(kind), Found(self.guard.constant(kind), kind, path))
            self.name(y for x in value.__reduce__()[1] if type(x) is str for y in x.split("."))
        if kind is not types.CellType:  # which nothing else can stand for
            self.check(found, f"type({code}) is {self._kind_code(kind)}")
        if issubclass(kind, Tensor):
            self._meet_tensor(found)
        elif issubclass(kind, Wrapper):
            self.queue(f"{code}.__wrapped__", value.__wrapped__, path)
            self._meet_attributes(found, value.own_attributes)
        elif hidden:
            _WALKS[kind](self, found)
        else:
            self._meet_object(found)

    def _meet_unique(self, found: Found) -> None:
        code, value, _ = found
        self._require_same(found)
        if isinstance(value, type):
            self._meet_class(value)
        elif isinstance(value, Sealed):
            for item in self.unpacked(found, f"{code}.values()", list(value.values())):
                if id(item.value) in self.things:
                    self._later(self._meet, item)
                else:
                    self.sealed.add(id(item.value))
                    self._meet_spec(self._keep(item))

    def _meet_object(self, found: Found) -> None:
        code, value, path = found
        kind = type(value)
        for part in (part for base in kind.__mro__ for part in PARTS.get(base, ())):
            self.queue(code + part, eval(f"x{part}", {"x": value}), path)
        if scalar := next((x for x in SCALARS if issubclass(kind, x)), None):
            text = f"{self.guard.constant(scalar.__repr__)}({code})"
            self.queue(text, scalar.__repr__(value), path)
        if base := base_of(kind):
            self._meet_items(found, base)
        if kind not in PARTS or kind is types.SimpleNamespace:
            self._meet_attributes(found)

    def _meet_items(self, found: Found, base: Any) -> None:
        code, value, path = found
        held, constant, is_exact = content(value), self.guard.constant, type(value) is base
        if len(held) > self._most_items and not isinstance(next(iter(held)), Tensor):
            raise Unrecordable(f"reads {path}, whose {len(held)} items each call would check")
        if base not in (tuple, frozenset):
            self.holders.append(Holder(value, held))
        if not held:
            return self.check(
                found, f"not {code if is_exact else f'{constant(base.__len__)}({code})'}"
            )
        groups = {code if is_exact else f"{constant(base.__iter__)}({code})": list(held)}
        if isinstance(held, dict):
            groups[f"{constant(base.values)}({code})"] = list(held.values())
        for source, items in groups.items():
            kinds = set(map(type, items))
            if kinds == {str} and isinstance(held, dict) and source == next(iter(groups)):
                self.check(found, f"[*{source}] == {constant(items)}")
                continue
            if len(items) > 16 and kinds in ({str}, {int}, {float}):
                frozen = _bits if kinds == {float} else list
                same = f"{constant(frozen)}({source}) == {constant(frozen(items))}"
                self.check(found, f"set(map(type, {source})) == {constant(kinds)} and {same}")
                continue
            for key, item in zip(held, self.unpacked(found, source, items), strict=True):
                is_keyed = isinstance(held, dict) and type(key) in (str, int)
                words = (
                    f"the keys of {path}"
                    if item.value is key
                    else f"{path}[{key!r}]"
                    if is_keyed
                    else item.path
                )
                self.queue(item.code, item.value, words if isinstance(held, dict) else item.path)

    def _meet_attributes(self, found: Found, skipped: Iterable[str] = ()) -> None:
        code, value, path = found
        kind, constant = type(value), self.guard.constant
        self.instances[id(value)] = value
        for name, slot in ({} if issubclass(kind, Tensor) else slots_of(kind)).items():
            self._when_named(value, name, self._meet_binding, found, slot, f"{path}.{name}")
        if (store := attributes_of(value)) is not None:
            is_plain = not any(
                "__getattribute__" in vars(x) for x in kind.__mro__ if not self._is_compiled(x)
            )
            getter = f"{code}.__dict__" if is_plain else f"{constant(attributes_of)}({code})"
            if id(store) in self.things and id(store) not in self.in_part:  # it may be a dict too
                self.check(found, f"{getter} is {self.things[id(store)].code}")
            else:
                own = self._keep(Found(getter, store, path)).code
                self.in_part.add(id(store))
                counts = functools.partial(self._may_assign, kind)
                self.holders.append(Holder(store, dict(store), counts))
                for name in [x for x in store if x not in skipped]:
                    item = Found(f"{own}[{constant(name)}]", store[name], f"{path}.{name}")
                    self._when_named(value, name, self._meet, item)
        # These are compared, copied or read by trusted code, which names nothing.
        is_data = dataclasses.is_dataclass(kind) or kind is types.SimpleNamespace
        is_unwatched = author_of(kind.__module__) in (Author.CORE, Author.PURE)
        if is_data or kind.__module__ == "collections" or (is_unwatched and not skipped):
            self._later(self.expose, value)
        elif self._exposes_all:
            self._later(self._expose_if_users, value)

    def _meet_binding(self, owner: Found, key: Any, path: str) -> None:
        """Meet what a slot holds, or with no key a cell."""
        value = read(owner.value, key)
        self.holders.append(Binding(owner.value, [value], key))
        is_filled = key is None and value is not MISSING
        code = f"read({owner.code}, {self.guard.constant(key)})"
        self.queue(f"{owner.code}.cell_contents" if is_filled else code, value, path)

    def _meet_spec(self, found: Found) -> None:
        code, tensor, _ = found
        edge = edge_of(tensor)
        self.tensors[tensor] = edge, tensor._view, tensor._array, tensor._spec
        has_edge = f"({code}._edge if {code}._view is None else edge_of({code}))"
        has_edge = f"{code}._edge" if id(tensor) in self.sealed else has_edge  # which is no view
        history = f"{has_edge} is {'not ' * bool(edge)}None"
        is_lasting = tensor.persistable or id(tensor) in self.sealed
        fits = not is_lasting and self.sizes.of_tensor(
            tensor, code, self.guard, self.subject(found)
        )
        fits = fits or f"{code}._spec is {self.guard.constant(tensor._spec)}"
        self.check(found, f"{fits} and {history}")

    def _meet_tensor(self, found: Found) -> None:
        code, tensor, path = found
        self._meet_spec(found)
        if isinstance(tensor, Trainable):  # whose property the core answers
            rate = Found(f"{code}.optimize_attr['learning_rate']", tensor.learning_rate, path)
            self._when_named(tensor, "learning_rate", self._meet, rate)
        self._meet_attributes(found, INCIDENTAL)

    def _meet_array(self, found: Found) -> None:
        code, value, path = found
        if value.nbytes > MOST_BYTES or value.dtype.hasobject:
            raise Unrecordable(
                f"reads {path}, a NumPy array of objects or over 1 MiB; use a Tensor"
            )
        described = self.guard.constant(_described)
        self.check(found, f"{described}({code}) == {self.guard.constant(_described(value))}")
        self.holders.append(Holder(value, content(value)))
        self._when_named(value, "base", self._meet, Found(f"{code}.base", value.base, path))

    def _meet_function(self, found: Found) -> None:
        code, function, path = found
        constant = self.guard.constant
        self.codes.add(function.__code__)
        same = f"{code}.__code__ is {constant(function.__code__)}"
        self.check(found, f"{same} and {code}.__globals__ is {constant(function.__globals__)}")
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for n, (name, cell) in enumerate(cells):
            variable = Found(f"{code}.__closure__[{n}]", cell, name)
            self._when_named(function, f" {name}", self._meet, variable)
        for part in "__defaults__", "__kwdefaults__":
            if value := getattr(function, part):
                self.queue(f"{code}.{part}", value, f"{path}.{part}")
        for name in "__name__", "__qualname__", "__doc__":
            text = Found(f"{code}.{name}", getattr(function, name), f"{path}.{name}")
            self._when_named(function, name, self._meet, text)
        self._meet_attributes(found)

    def _meet_method(self, found: Found) -> None:
        code, method, path = found
        if not is_pure(method):
            raise Unrecordable(f"uses {path}, whose effects cannot be followed")
        self.assigns_any |= method.__name__.endswith("attr__")
        self.queue(f"{code}.__name__", method.__name__, path)
        self.queue(f"{code}.__self__", method.__self__, path)

    def _meet_cell(self, found: Found) -> None:
        self._meet_binding(found, None, found.path)

    def _meet_proxy(self, found: Found) -> None:
        self.queue(f"[*{found.code}.items()]", [*found.value.items()], found.path)

    def _meet_variable(self, found: Found) -> None:
        code, variable, path = found
        self.check(found, f"{code} is {self.guard.constant(variable)}")
        value = self._context.run(value_of, variable, MISSING)
        self.queue(f"{self.guard.constant(value_of)}({code}, MISSING)", value, path)


#: The methods that Python calls without their being named.
_OPERATORS = {
    name
    for kind in (object, int, dict, list, property, functools.partial)
    for name in vars(kind)
    if name.startswith("__") and name not in _UNLISTED
} | {"__getattr__", "__missing__", "__next__", "__enter__", "__exit__", "__matmul__"}
#: The compiled classes that have a walk of their own.
_WALKS: dict[type, Callable[[Walk, Found], None]] = {
    np.ndarray: Walk._meet_array,
    types.FunctionType: Walk._meet_function,
    types.BuiltinFunctionType: Walk._meet_method,
    types.MethodWrapperType: Walk._meet_method,
    types.CellType: Walk._meet_cell,
    types.MappingProxyType: Walk._meet_proxy,
    contextvars.ContextVar: Walk._meet_variable,
}
