"""Reads and writes what Python objects hold, past any methods that their classes override."""

import collections
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..eager.tensor import INCIDENTAL

MISSING: Any = object()

_BASES = collections.OrderedDict, dict, list, tuple, set, frozenset, collections.deque


def base_of(kind: type) -> Any:
    """Return the built-in container that keeps the items of a class's instances, or None."""
    return next((base for base in _BASES if issubclass(kind, base)), None)


def content(store: Any) -> Any:
    """Return a shallow copy of what a container, a cell or an array holds."""
    if isinstance(store, types.CellType):
        return [] if store == types.CellType() else [store.cell_contents]
    if isinstance(store, np.ndarray):
        return store.copy()
    base = base_of(type(store))
    return dict(base.items(store)) if issubclass(base, dict) else list(base.__iter__(store))


def differs(before: Any, after: Any) -> bool:
    """Return whether two results of `content` have other objects, or have them in another order."""
    if isinstance(before, np.ndarray):
        return before.shape != after.shape or before.tobytes() != after.tobytes()
    if isinstance(before, dict):
        before, after = ([*x, *x.values()] for x in (before, after))
    return len(before) != len(after) or any(x is not y for x, y in zip(before, after, strict=True))


def refill(store: Any, items: Any) -> None:
    """Make a container or an array hold a result of `content`."""
    if isinstance(store, np.ndarray):
        store.resize(items.shape, refcheck=False) if store.shape != items.shape else None
        store[...] = items
        return
    base = base_of(type(store))
    if base is set:  # what stays keeps its place in the order
        set.difference_update(store, set.difference(store, items))
        set.update(store, items)
        return
    base.clear(store)
    if issubclass(base, dict):
        for key, value in items.items():
            base.__setitem__(store, key, value)
    else:
        base.extend(store, items)


def read(owner: Any, key: Any) -> Any:
    """Return a dict's item, a class's attribute, a cell's value, or a descriptor's slot."""
    if isinstance(key, types.MemberDescriptorType):
        try:
            return key.__get__(owner)
        except AttributeError:
            return MISSING
    if isinstance(owner, types.CellType):
        return [*content(owner), MISSING][0]
    return (vars(owner) if isinstance(owner, type) else owner).get(key, MISSING)


def write(owner: Any, key: Any, value: Any) -> None:
    """Set what `read` gives. MISSING deletes it."""
    is_gone = value is MISSING
    if isinstance(key, types.MemberDescriptorType):
        key.__delete__(owner) if is_gone else key.__set__(owner, value)
    elif isinstance(owner, types.CellType):
        delattr(owner, "cell_contents") if is_gone else setattr(owner, "cell_contents", value)
    elif isinstance(owner, type):
        type.__delattr__(owner, key) if is_gone else type.__setattr__(owner, key, value)
    elif is_gone:
        dict.pop(owner, key, None)
    else:
        dict.__setitem__(owner, key, value)


def slots_of(kind: type) -> dict[str, Any]:
    """Return the descriptors of the `__slots__` of a class and its bases."""
    return {
        name: item
        for base in reversed(kind.__mro__)
        for name, item in vars(base).items()
        if isinstance(item, types.MemberDescriptorType) and "__slots__" in vars(base)
    }


def attributes_of(thing: Any) -> dict[str, Any] | None:
    """Return an object's `__dict__`, if it has one."""
    return object.__getattribute__(thing, "__dict__") if type(thing).__dictoffset__ else None


class Holder(NamedTuple):
    """A container or an array, with what it held when the trace met it."""

    store: Any
    before: Any
    #: For an object's `__dict__`: whether the function may be what has changed an attribute.
    #: Other threads may have changed the rest.
    counts: Callable[[str], bool] | None = None

    def now(self) -> Any:
        after = content(self.store)
        if not (self.counts and differs(self.before, after)):
            return after
        own = {key for key in self.before | after if key not in INCIDENTAL and self.counts(key)}
        kept = {key: x for key, x in self.before.items() if key not in own or key in after}
        return kept | {key: x for key, x in after.items() if key in own}

    def changes(self) -> dict[Any, Any]:
        """Return the attributes' new values, with MISSING for those that are gone."""
        after = dict.fromkeys(self.before, MISSING) | self.now()
        return {key: x for key, x in after.items() if x is not self.before.get(key, MISSING)}

    def undo(self) -> None:
        if not differs(self.before, self.now()):
            return
        if not self.counts:
            return refill(self.store, self.before)
        for key in self.changes():  # one by one, since other threads may be using the object
            write(self.store, key, self.before.get(key, MISSING))
        if [key for key in self.store if key in self.before] != list(self.before):
            refill(self.store, self.before | self.store)


class Binding(NamedTuple):
    """One global, class attribute, cell or slot, with what it held when the trace met it."""

    store: Any
    before: list[Any]
    key: Any

    def now(self) -> list[Any]:
        return [read(self.store, self.key)]

    def undo(self) -> None:
        if differs(self.before, self.now()):
            write(self.store, self.key, *self.before)
