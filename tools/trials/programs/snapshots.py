"""Flattens all that a script can reach into facts, and compares those of two runs."""

import collections
import functools
import io
import itertools
import math
import operator
import random
import re
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

import paddle

#: What is known about each thing, by the path that first led to it.
Facts = dict[str, Any]
TOLERANCE = 2e-3  # fused kernels round differently, and a script feeds its results back
_NUMBER = re.compile(r"\s*(-?\d+\.\d*(?:e[-+]?\d+)?)\s*")
_HIDDEN = re.compile(r"_\w\w|forward|input_spec|full_graph")  # a script's own are like `_p`
_PLAIN = type(None), bool, int, float, complex, str, bytes, range, slice
_ITERATORS = type(iter([])), type(iter(range(0)))


def _is_own(thing: Any) -> bool:
    """Whether a script or one of its modules has defined a class or a function."""
    return str(getattr(thing, "__module__", "")).startswith("script")


_BARE = paddle.jit.to_static(lambda: None)


def _public(attributes: Any) -> Iterator[tuple[str, Any]]:
    """Without the attributes of Python and of `to_static`, which `functools.wraps` copies."""
    return ((f".{k}", x) for k, x in attributes.items() if not _HIDDEN.match(k))


def _items(thing: Any) -> Iterator[tuple[str, Any]]:
    """What a container holds, whatever methods its class overrides."""
    for base in collections.OrderedDict, dict:
        if isinstance(thing, base):
            yield ".keys()", tuple(base.keys(thing))
            for n, (key, x) in enumerate(base.items(thing)):
                yield f"[{key!r}]" if type(key) in _PLAIN else f".values()[{n}]", x
            return
    for base in list, tuple, collections.deque, set, frozenset:
        if isinstance(thing, base):
            items = list(base.__iter__(thing))
            items = sorted(items, key=repr) if base in (set, frozenset) else items
            yield from ((f"[{n}]", x) for n, x in enumerate(items))


def _parts(thing: Any) -> Iterator[tuple[str, Any]]:
    yield from _items(thing)
    if isinstance(thing, paddle.nn.Layer):
        tables = thing._parameters, thing._buffers, thing._sub_layers
        yield from ((f".{name}", x) for table in tables for name, x in table.items())
        yield from _public(vars(thing))
    elif isinstance(thing, paddle.optimizer.Optimizer):
        yield ".get_lr()", thing.get_lr()
        yield from ((f".state[{name}]", x) for name, x in sorted(thing.state_dict().items()))
    elif isinstance(thing, paddle.optimizer.lr.LRScheduler):
        yield ".state_dict()", thing.state_dict()
    elif isinstance(thing, types.FunctionType) and _is_own(thing):
        yield from _public(vars(thing))
        yield ".__defaults__", thing.__defaults__
        for name, cell in zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True):
            yield f".<{name}>", cell.cell_contents
    elif isinstance(thing, functools.partial):
        yield ".arguments", [*thing.args, *thing.keywords.values()]
    elif isinstance(thing, io.StringIO):
        yield ".getvalue()", thing.getvalue()
    elif isinstance(thing, random.Random):
        yield ".getstate()", hash(thing.getstate()[1])
    elif isinstance(thing, np.random.Generator):
        yield ".state", repr(thing.bit_generator.state)
    elif isinstance(thing, _ITERATORS):
        yield ".left", operator.length_hint(thing)
    elif isinstance(thing, itertools.count | BaseException):
        yield ".text", repr(thing)
    elif isinstance(thing, types.ModuleType):
        yield from _public(vars(thing)) if thing.__name__.startswith("script") else ()
    elif _is_own(thing) or isinstance(thing, types.SimpleNamespace | collections.UserDict):
        yield from _public(getattr(thing, "__dict__", {}))
        for name in getattr(type(thing), "__slots__", ()):
            yield f".{name}", getattr(thing, name, "unset")


class _Snapshot:
    def __init__(self) -> None:
        self.facts: Facts = {}
        self._seen: dict[int, tuple[str, Any]] = {}
        self._memory: dict[int, list[tuple[str, Any]]] = collections.defaultdict(list)

    def add(self, path: str, thing: Any) -> None:
        kind = type(thing)
        if kind in _PLAIN or isinstance(thing, np.generic | paddle.dtype):
            self.facts[path] = thing
        elif id(thing) in self._seen:
            self.facts[path] = f"the same object as {self._seen[id(thing)][0]}"
        elif kind.__name__ == "StaticFunction":
            # In the other run, what is set on it is set on the function itself.
            own = vars(thing).keys() - vars(_BARE).keys()
            vars(thing.__wrapped__).update((name, vars(thing)[name]) for name in own)
            self.add(path, thing.__wrapped__)
        else:
            if not isinstance(thing, tuple | frozenset):  # Python is free to share equal ones
                self._seen[id(thing)] = path, thing
            self.facts[path] = f"a {kind.__name__}"
            if isinstance(thing, paddle.Tensor):
                self._add_tensor(path, thing)
            elif isinstance(thing, np.ndarray):
                self._add_array(path, thing)
            else:
                for step, part in _parts(thing):
                    self.add(path + step, part)

    def _add_array(self, path: str, array: Any) -> None:
        self.facts[f"{path}.values"] = array.copy()
        others = self._memory[id(array if array.base is None else array.base)]
        shared = (name for name, other in others if np.shares_memory(array, other))
        self.facts[f"{path}.memory"] = f"that of {next(shared, 'nothing before it')}"
        others.append((path, array))

    def _add_tensor(self, path: str, x: Any) -> None:
        self._add_array(path, x._array)
        self.facts[f"{path}.stop_gradient"] = x.stop_gradient
        self.facts[f"{path}.is_leaf"] = x.is_leaf
        self.add(f"{path}.grad", x.grad)
        self.add(f"{path}.note", getattr(x, "note", None))


def snapshot(things: dict[str, Any]) -> Facts:
    taken = _Snapshot()
    for name, thing in things.items():
        taken.add(name, thing)
    return taken.facts


def _agree(x: Any, y: Any) -> bool:
    if type(x) is not type(y):
        return False
    if isinstance(x, np.ndarray):
        if (x.shape, x.dtype) != (y.shape, y.dtype):
            return False
        if x.tobytes() == y.tobytes():
            return True
        scale = 1 + np.abs(x[np.isfinite(x)].astype(float)).max(initial=0)
        return np.allclose(x, y, 0, TOLERANCE * scale, equal_nan=True)
    if x == y:
        return True
    if isinstance(x, float | np.floating):
        return math.isclose(x, y, rel_tol=TOLERANCE, abs_tol=TOLERANCE) or (x != x and y != y)
    if isinstance(x, str):  # printed numbers may differ in their last digits
        left, right = _NUMBER.split(x), _NUMBER.split(y)
        numbers = map(float, left[1::2]), map(float, right[1::2])
        return left[::2] == right[::2] and all(map(_agree, *numbers))
    return False


def first_difference(expected: Facts, got: Facts) -> tuple[str, Any, Any] | None:
    for path in expected | got:
        pair = expected.get(path, "absent"), got.get(path, "absent")
        if not _agree(*pair):
            return path, *pair
    return None
