"""The Python state that a traced function can get hold of: a guard for it, and its changes.

The state grows as the function runs. It begins with the arguments, and takes in the globals, the
closure variables and the attributes that running lines name. A name is looked up on every object
met, unless it is a global's path through modules or an attribute of a method's `self`.
"""

import collections
import functools
import itertools
import types
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..eager.dispatcher import EAGER
from ..eager.tensor import Tensor
from .free_sizes import FreeSizes
from .guard import Guard, Subject
from .kinds import INTERNAL, is_constant
from .stores import MISSING, attributes_of, base_of, differs
from .trust import is_library
from .walk import Found, Walk, module_of

#: The framework's modules keep the ones that they have imported.
_IMPORTED = types.ModuleType, type, types.BuiltinFunctionType


class Made(NamedTuple):
    """Stands for any object of a class that the function has made itself."""

    kind: type


class State(Walk):
    def __init__(self, most_items: int, sizes: FreeSizes) -> None:
        super().__init__(most_items, sizes)
        #: Whether the function has asked how a value lies in memory.
        self.assumes_dense = False
        #: Whether the user's code may have asked or set if a tensor has a gradient.
        self.asks_for_flags = False
        #: Whether it assigns to a closure variable.
        self.assigns_cells = False
        #: The weak tensors that stand for arguments which are free floats.
        self.floats: list[Any] = []
        self._made: dict[int, Made] = {}
        #: The classes of the containers and cells that the function has changed.
        self._changed: set[type] = set()

    def follow(self, code: str, value: Any, path: str) -> None:
        """Guard a value, and all that the names so far lead to from it."""
        self.queue(code, value, path)
        self.settle()

    def follow_arguments(self, function: Any, args: Any, kwargs: Any, names: list[str]) -> Any:
        """Gives the arguments to trace with. `names` are those of the first parameters."""
        whole, constant = Found("arguments", (), "the arguments"), self.guard.constant
        own, given, keyed = self.guard.bind("arguments", self.subject(whole), 3)
        self.check(whole, f"[*{keyed}] == {constant([*kwargs])}" if kwargs else f"not {keyed}")
        found = self.unpacked(whole, given, list(args))
        named = enumerate(zip(found, [*names, *["an argument"] * len(args)], strict=False))
        args = tuple([self._argument(n, item._replace(path=name)) for n, (item, name) in named])
        kwargs = {
            name: self._argument(name, Found(f"{keyed}[{constant(name)}]", value, name))
            for name, value in kwargs.items()
        }
        self.follow(own, function, "self" if isinstance(function, types.MethodType) else "function")
        return function, args, kwargs

    def _argument(self, place: int | str, found: Found) -> Any:
        code, value, path = found
        if self.sizes.is_free_float(value, place):  # it is followed as a tensor
            self.check(found, f"type({code}) is float")
            code = f"{self.guard.constant(EAGER.number)}({code})"
            self.floats.append(number := EAGER.number(value))
            self.queue(code, number, path)
            return number
        given = self.sizes.of_integer(value, place, code, self.guard, self.subject(found))
        if given is value:
            self.queue(code, value, path)
        return given

    def note_names(self, names: Iterable[str], owner: Any = None) -> None:
        """Running code may use attributes of these names, on an object or else on any."""
        if id(owner) in self.instances:
            self.name_on(owner, names)
        elif isinstance(owner, Made):
            self.name_on(None, names, owner.kind)
        else:
            self.name(names)
        self.settle()

    def owner_for(self, thing: Any) -> Any:
        """Return what to give `note_names` for the attributes of an object."""
        if id(thing) in self.instances:
            return thing
        is_made = id(thing) not in self.things and id(kind := type(thing)) in self.namespaces
        return self._made.setdefault(id(kind), Made(kind)) if is_made else None

    def note_path(self, namespace: dict[str, Any], path: tuple[str, ...], is_ours: bool) -> None:
        """Running code uses a global, and then some attributes in turn."""
        for n, name in enumerate(path):
            value, words = namespace.get(name, MISSING), ".".join(path[: n + 1])
            if is_ours and isinstance(value, INTERNAL):
                return
            is_passage = type(value) is types.ModuleType and n + 1 < len(path)
            if not (is_ours and n == 0 and isinstance(value, _IMPORTED) and is_constant(value)):
                self.bind(namespace, name, words, is_passage)
            elif not is_passage:
                self.queue(self.guard.constant(value), value, words)
            if not is_passage:
                return self.note_names(path[n + 1 :])
            self.load(value, path[n + 1])
            namespace = vars(value)

    def require(self, thing: Any, condition: str) -> None:
        """Guard a fact about a thing that has been met, which is `{}` in the condition."""
        code, _, path = self.things[id(thing)]
        self.guard.require(condition.format(code), Subject(path, "", self.origin))

    def pin(self, thing: Any) -> None:
        """Let no other object stand in for this one."""
        if id(thing) in self.things:
            self.require(thing, f"id({{}}) == {id(thing)}")

    def pin_all(self) -> None:
        """Pin each object but tensors, where the program holds something of the user's."""
        for thing in [x.value for x in self.things.values()]:
            is_object = id(thing) in self.instances and id(thing) not in map(id, self.tensors)
            if is_object or isinstance(thing, types.CellType):
                self.pin(thing)

    def undo(self) -> None:
        """Take back what the trace has done to Python objects and to tensors' flags."""
        changed = [x for x in self.holders if differs(x.before, x.now())]
        self._changed = {type(x.store) for x in changed}
        for holder in changed:
            holder.undo()
        for x, fields in self.tensors.items():
            x._edge, x._view, x._array, x._spec = fields

    def finish(self, things: Iterable[Any]) -> Guard:
        """Return the guard, after `undo`.

        It gives the counterparts of these things, and then the values of the free sizes.
        """
        self._require_absent()
        self._require_distinct()
        if free := [*self.sizes.codes.values()]:
            holds = f"{self.guard.constant(self.sizes.check())}({', '.join(free)})"
            self.guard.require(holds, Subject("how its sizes compare", "", None))
        return self.guard.finish([*(self.things[id(x)].code for x in things), *free])

    def _require_absent(self) -> None:
        """Require that an attribute which was found missing neither appears nor hides another."""
        names, constant = frozenset(self.all_names), self.guard.constant
        absent = functools.cache(lambda keys: constant(names - keys))
        for thing in self.instances.values():
            if (store := attributes_of(thing)) is None or id(store) not in self.things:
                continue
            code = self.things[id(store)].code
            if id(thing) in self.exposed:
                self.require(thing, f"[*{code}] == {constant([*store])}")
            else:
                is_empty = "" if store else f"not {code} or "
                self.require(thing, f"{is_empty}{absent(frozenset(store))}.isdisjoint({code})")
        for thing in self.namespaces.values():
            code, keys = self.dict_code(thing), [*vars(thing)]
            is_same, own = f"len(x := {code}) == {len(keys)}", frozenset([*keys, "__slotnames__"])
            if is_library(module_of(thing)):
                self.require(thing, is_same)
            elif id(thing) in self.exposed:
                self.require(thing, f"{code}.keys() <= {constant(own)}")
            else:  # a new name comes last, which is the quick way to see that there is none
                is_same += f" and next(reversed(x)) is {constant(keys[-1])}"
                self.require(thing, f"{is_same} or {absent(own)}.isdisjoint(x)")

    def _may_be_shared(self, found: Found) -> bool:
        """Return whether no code could tell if a thing were also another, or it cannot be."""
        code, thing, path = found
        if (kind := type(thing)) is types.CellType:
            return not self.assigns_cells
        if kind in (tuple, frozenset, types.MethodType) or self.guard.is_constant(code):
            return True
        is_private = kind is base_of(kind) and "._" in path  # as a layer's tables of hooks are
        is_idle = is_private and not thing and kind not in self._changed
        return is_idle or any(id(thing) in x for x in (self.weakly_held, self.sealed, self.in_part))

    def _require_distinct(self) -> None:
        """Require that what were two objects are not one."""
        groups = collections.defaultdict(list)
        for code, thing, _ in itertools.filterfalse(self._may_be_shared, self.things.values()):
            kind = type(thing)
            groups[kind].append(code if kind.__hash__ is object.__hash__ else f"id({code})")
        for kind, codes in groups.items():
            subject = Subject(f"which {kind.__name__} objects are the same", "", None)
            if kind is Tensor and self.sealed:
                sealed = self.guard.constant(self.sealed)
                self.guard.require(" and ".join(f"id({x}) not in {sealed}" for x in codes), subject)
            if codes[1:]:
                self.guard.require(f"len({{{', '.join(codes)}}}) == {len(codes)}", subject)
