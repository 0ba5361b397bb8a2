"""Sorts Python's values by how a guard can tell that one is still the same."""

import collections
import contextvars
import enum
import functools
import operator
import pathlib
import re
import sys
import threading
import types
import typing
import weakref
from typing import Any

import numpy as np

from paddle.devices import Device, DType, Place
from paddle.ops import Op, Spec
from paddle.ops.core.interpreter import Interpreter
from paddle.ops.random.generator import Generator

from .trust import Author, author_of_code, is_compiled, is_library


class Wrapper:
    """Something of ours that a trace sees through, to its `__wrapped__`."""

    __wrapped__: Any
    #: Those that no traced code reads. The user may add others.
    own_attributes: tuple[str, ...]


class Frozen:
    """Something of ours that never changes, so that a trace need only know which one it is."""


SCALARS = int, float, complex, str, bytes
#: Compared by equality.
_VALUES = (*SCALARS, range, np.generic, np.dtype, pathlib.PurePath, Place)
#: Compared by identity.
FIXED = (
    *(type(None), bool, type(...), type(NotImplemented), enum.Enum, DType, Op, Spec, re.Pattern),
    *(types.CodeType, types.MemberDescriptorType, types.GetSetDescriptorType, types.UnionType),
    *(types.GenericAlias, type(vars(collections.namedtuple("Pair", "x"))["x"]), np.finfo, np.iinfo),
    *map(type, (sys.version_info, sys.float_info)),
)
#: The watcher refuses those of their methods that change them or tell their state.
_SINGLETONS = Interpreter, Device, Generator
COMPILED = (
    *(types.BuiltinFunctionType, types.MethodDescriptorType, types.WrapperDescriptorType),
    *(types.MethodWrapperType, types.ClassMethodDescriptorType, np.ufunc),
)
_CACHED, _DISPATCHED = type(functools.cache(abs)), type(np.sum)
#: The framework keeps settings, caches and locks in these, and no result of a call.
INTERNAL = contextvars.ContextVar, _CACHED, type(threading.Lock()), type(threading.RLock())
GETTERS = operator.attrgetter, operator.methodcaller
_DESCRIPTORS: dict[type, tuple[str, ...]] = {
    property: ("fget", "fset", "fdel"),
    functools.cached_property: ("func",),
    **dict.fromkeys([staticmethod, classmethod], ("__func__",)),
}
#: The compiled classes that hide nothing, with the code for what their objects hold besides items
#: and a `__dict__`.
PARTS: dict[Any, tuple[str, ...]] = {
    **dict.fromkeys([object, dict, list, tuple, set, frozenset, *SCALARS], ()),
    **dict.fromkeys([collections.OrderedDict, types.SimpleNamespace, typing.Generic], ()),
    **{kind: tuple(f".{x}" for x in parts) for kind, parts in _DESCRIPTORS.items()},
    **dict.fromkeys([*GETTERS, operator.itemgetter], (".__reduce__()[1]",)),
    collections.defaultdict: (".default_factory",),
    collections.deque: (".maxlen",),
    types.MethodType: (".__func__", ".__self__"),
    functools.partial: (".func", ".args", ".keywords"),
    slice: (".start", ".stop", ".step"),
    weakref.ref: ("()",),
}


def is_immutable(value: Any) -> bool:
    kind = type(value)
    is_subclass = issubclass(kind, SCALARS) and not is_library(kind.__module__)
    return issubclass(kind, FIXED) or (issubclass(kind, _VALUES) and not is_subclass)


def _author(function: Any) -> Author:
    return author_of_code(function.__code__, function.__globals__)


def is_constant(value: Any) -> bool:
    """Return whether it is a library's own, which a guard may keep and compare by identity."""
    kind = type(value)
    if kind is types.FunctionType:
        is_bare = set(value.__code__.co_freevars) <= {"__class__"}
        return _author(value) is Author.CORE or (is_bare and _author(value) is not Author.USER)
    if kind in (_CACHED, _DISPATCHED):
        inner = value.__wrapped__
        if type(inner) is not types.FunctionType:
            return kind is _DISPATCHED
        return kind is _DISPATCHED or _author(inner) not in (Author.USER, Author.LIBRARY)
    if issubclass(kind, COMPILED):
        return isinstance(getattr(value, "__self__", None), types.ModuleType | type | None)
    if base := next((x for x in _DESCRIPTORS if issubclass(kind, x)), None):
        parts = (getattr(value, name) for name in _DESCRIPTORS[base])
        return is_library(kind.__module__) and all(x is None or is_constant(x) for x in parts)
    if issubclass(kind, type):
        return is_library(value.__module__) or is_compiled(value)
    return issubclass(kind, (*_SINGLETONS, types.ModuleType)) or kind.__module__ == "typing"


def changed_since(settings: contextvars.Context) -> str | None:
    """Return the name of a context variable that has changed since a copy of the context."""
    for variable, value in contextvars.copy_context().items():
        before = settings.run(value_of, variable, variable)
        if value is not before and not (type(value) is tuple and value == before):
            return variable.name
    return None


def value_of(variable: contextvars.ContextVar[Any], otherwise: Any) -> Any:
    """Return what a context variable holds now, which may be its default."""
    try:
        return variable.get()
    except LookupError:
        return otherwise
