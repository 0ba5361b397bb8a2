"""Where persistable values, such as parameters, live between the runs of Programs."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from paddle.devices import Array, Place, PlaceLike, as_place, current_place
from paddle.devices.errors import precondition_not_met
from paddle.ops import Spec

from ..tensor.hostdata import host_array


class Variable:
    """A named, dense array that nothing else shares."""

    #: Replaced whenever any variable is set, though not when a Program updates it.
    epoch = object()

    def __init__(self, name: str) -> None:
        self.name = name
        self._array: Array = None
        self._spec: Any = None

    def get_tensor(self) -> Variable:
        """A variable is its own tensor."""
        return self

    def set(self, array: Any, place: PlaceLike | None = None) -> None:
        """Hold a copy of an array."""
        where = current_place() if place is None else as_place(place)
        spec = self._spec
        is_alike = spec and type(array) is np.ndarray and array.dtype == spec.dtype.numpy
        if is_alike and (array.shape, where) == (spec.shape, spec.place):  # with no second copy
            where.device.run(self._array.__setitem__, ..., where.device.from_host(array))
            Variable.epoch = object()
        else:
            self.hold(where.device.from_host(host_array(array)), where)

    def hold(self, array: Array, place: Place) -> None:
        self._array, self._spec = array, Spec(array.shape, array.dtype, place)
        Variable.epoch = object()

    def shape(self) -> list[int]:
        return list(self._spec.shape) if self._spec else []

    _get_dims = shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self._spec is None:
            raise precondition_not_met(f"the variable {self.name!r} has no value yet")
        return np.array(self._spec.place.device.to_host(self._array), dtype)


class Scope:
    """Variables by name."""

    def __init__(self) -> None:
        self._variables: dict[str, Variable] = {}
        #: For each user of this scope, an epoch, the arrays that it found then and their `Derived`.
        self.found: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        #: The users that count on what they found staying as it is, each with those names.
        self.frozen: WeakKeyDictionary[Any, frozenset[str]] = WeakKeyDictionary()

    def note_updates(self, names: frozenset[str]) -> None:
        for user, frozen in list(self.frozen.items()):
            if not frozen.isdisjoint(names):
                self.frozen.pop(user, None)
                self.found.pop(user, None)

    def var(self, name: str) -> Variable:
        """The variable of that name, made if need be."""
        return self._variables.get(name) or self._variables.setdefault(name, Variable(name))

    def find_var(self, name: str) -> Variable | None:
        return self._variables.get(name)

    def local_var_names(self) -> list[str]:
        return list(self._variables)

    def erase(self, names: list[str]) -> None:
        for name in names:
            self._variables.pop(name, None)
        self.found.clear()


_GLOBAL = Scope()
SCOPE: ContextVar[Scope] = ContextVar("scope", default=_GLOBAL)
