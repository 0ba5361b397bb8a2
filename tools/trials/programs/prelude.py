"""The names that a script finds defined, apart from those that depend on how it is run."""

import collections
import contextlib
import copy
import dataclasses
import enum
import functools
import gc
import heapq
import io
import itertools
import math
import operator
import random
import types
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

import paddle

MODULES = (
    *(collections, contextlib, copy, dataclasses, enum, functools, heapq, io, itertools, math),
    *(operator, random, types, weakref, paddle),
)


def _held(thing: Any) -> list[Any]:
    if isinstance(thing, dict):
        return list(dict.values(thing))
    if isinstance(thing, list | tuple | collections.deque):
        return list(thing)
    is_open = type(thing).__module__ in ("script", "types")
    return list(getattr(thing, "__dict__", {}).values()) if is_open else []


def tensors(tree: Any) -> list[Any]:
    """The distinct tensors of floats in some containers and objects of the script."""
    seen, pending = {}, [tree]
    while pending:
        if id(thing := pending.pop()) not in seen:
            seen[id(thing)] = thing
            pending += reversed(_held(thing))
    return [x for x in seen.values() if isinstance(x, paddle.Tensor) and x.is_floating_point()]


def trained(tree: Any) -> list[Any]:
    return [x for x in tensors(tree) if not x.stop_gradient]


def total(tree: Any) -> Any:
    """A loss that weighs each tensor differently, and that has a second derivative."""
    return sum((x + 1).square().sum() * n for n, x in enumerate(trained(tree), 1))


def is_gone(reference: weakref.ref[Any]) -> bool:
    if reference() is not None:
        gc.collect()
    return reference() is None


def names() -> dict[str, Any]:
    """A new set of them. `hook(n)` notes in `hooked` what it is given, and doubles that."""
    hooked: dict[int, list[Any]] = {}

    def hook(n: int) -> Callable[[Any], Any]:
        notes = hooked.setdefault(len(hooked), [n])
        return lambda grad: notes.append(grad.numpy().copy()) or grad * 2

    return {
        **{x.__name__: x for x in (*MODULES, tensors, trained, total, is_gone)},
        **{"np": np, "nn": paddle.nn, "F": paddle.nn.functional, "hook": hook, "hooked": hooked},
    }
