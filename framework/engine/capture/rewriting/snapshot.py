"""Notices any change to the Python objects that some functions can reach."""

import gc
import itertools
import logging
import operator
import types
from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from ...graph.value import Value
from ...tensor.modes import Mode
from ...tensor.operand import Operand
from ..bytecode import names_in
from ..control.tensor_array import TensorArray
from ..kinds import is_immutable
from ..stores import content
from ..trust import is_library


class Unwatched:
    """Something that takes care of its own changes."""


def _names(code: types.CodeType, kind: int) -> set[str]:
    inner = (_names(x, kind) for x in code.co_consts if isinstance(x, types.CodeType))
    return set(names_in(code)[kind]).union(*inner)


def named_by(code: types.CodeType, namespace: dict[str, Any]) -> list[Any]:
    """Return the globals that the user's code names, and what it names in the user's modules."""
    if is_library(namespace.get("__name__")):
        return []
    found = list(map(namespace.get, sorted(_names(code, 1))))
    modules = set()
    for x in found:  # which grows
        if isinstance(x, types.ModuleType) and not is_library(x.__name__) and x not in modules:
            modules.add(x)
            found += map(vars(x).get, sorted(_names(code, 0)))
    return found


def _parts(x: Any) -> list[Any]:
    if isinstance(x, types.FunctionType):
        if is_library(x.__globals__.get("__name__")):
            return [*(x.__closure__ or ())]
        named = named_by(x.__code__, x.__globals__)
        return [*(x.__closure__ or ()), x.__defaults__, vars(x), *named]
    if isinstance(x, type):
        return [] if is_library(x.__module__) else [*vars(x).values(), *x.__bases__]
    if isinstance(x, dict):
        return [*x, *dict.values(x)]
    if isinstance(x, types.CellType):
        return content(x)
    if isinstance(x, types.ModuleType | types.FrameType | Operand | TensorArray):
        return []
    getattr(x, "__dict__", None)  # which is made on first use, and then holds the attributes
    return gc.get_referents(x)


def _position(x: Any) -> Any:
    """Return what can change in an object although its parts stay."""
    if isinstance(x, Operand):
        own = vars(x) if type(x) is Value else {}
        return x.stop_gradient, [(key, id(own[key])) for key in own if not key.startswith("_")]
    if isinstance(x, np.ndarray | bytearray):
        return hash(x.tobytes() if isinstance(x, np.ndarray) else bytes(x))
    if isinstance(x, types.GeneratorType):
        return x.gi_frame and x.gi_frame.f_lasti
    if isinstance(x, itertools.count):
        return repr(x)
    return hasattr(type(x), "__next__") and operator.length_hint(x)


def reachable(
    roots: Iterable[Any], skipped: Container[int] = (), aside: Any = ()
) -> dict[int, tuple[Any, list[Any]]]:
    """By its id, each thing that can change, with its parts. Classes `aside` end a path."""
    things: dict[int, tuple[Any, list[Any]]] = {}
    pending = list(roots)
    while pending:
        x = pending.pop()
        is_aside = issubclass(type(x), (aside, Mode, logging.Handler))
        if not (id(x) in things or id(x) in skipped or is_aside or is_immutable(x)):
            things[id(x)] = x, (parts := _parts(x))
            pending += parts
    return things


class Snapshot:
    def __init__(self, roots: Iterable[Any], exempt: Iterable[Any]) -> None:
        found = reachable(roots, set(map(id, exempt)), Unwatched)
        self.things = {key: (x, parts, _position(x)) for key, (x, parts) in found.items()}

    def changed(self) -> Any:
        """Return the class of something that is not as it was, if there is any."""
        for x, parts, position in self.things.values():
            if list(map(id, _parts(x))) != list(map(id, parts)) or _position(x) != position:
                return type(x)
        return None
