"""How Paddle lays tensors out in a pickle.

A state dict holds bare arrays and a table of their names. Anywhere else a tensor is the tuple of
its name and its array. bfloat16 is stored as uint16.
"""

import copy
import dataclasses
import enum
import functools
import itertools
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from paddle.devices import current_place
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import typed_array
from paddle.ops.random.generator import GeneratorState

from .arrays import adopt, fits_tensor
from .objects import MAX_DEPTH, Name, Permit, Recipe, Refused
from .pickling import Named, PlainPair, Rehearsal, Stored, is_tensor, looks_named
from .pickling import elements as elements
from .records import ARRAY_KINDS, NAMESPACES, is_record
from .unpickling import Pair, Unfinished, checked_key

NAME_TABLE, SLICE_TABLE = "StructuredToParameterName@@", "UnpackBigParamInfor@@"
#: Protocols 2 and 3 store a state dict's larger arrays in slices.
SLICE_BYTES = (1 << 30) - 1
_COLLECTIONS = list | tuple | set | frozenset | deque
_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, bytearray, range})


def _has_fields(item: Any) -> bool:
    """Return whether an item is a dataclass with fields that are not also its entries."""
    if not dataclasses.is_dataclass(item) or isinstance(item, type):
        return False
    entries = dict(item.items()) if isinstance(item, Mapping) else {}
    fields = dataclasses.fields(item)
    return any(getattr(item, x.name, None) is not entries.get(x.name) for x in fields)


class Flattener:
    """Turns containers into plain data, and checks that the objects in them can be pickled."""

    def __init__(self, protocol: int, snapshot: bool) -> None:
        self._protocol, self._snapshot = protocol, snapshot
        self._own: Callable[[Any], Any] = copy.copy if snapshot else lambda value: value
        self._tensors = 0
        self._path: list[Any] = []
        self._rehearsal: Rehearsal | None = None
        self._copies: dict[int, Any] = {}

    def stored(self, obj: Any) -> Stored:
        data = self._state(obj) if isinstance(obj, Mapping) else self._plain(obj)
        return Stored(data, has_objects=self._rehearsal is not None)

    def _state(self, obj: Mapping[Any, Any]) -> Any:
        if SLICE_TABLE in obj or not isinstance(obj.get(NAME_TABLE, {}), dict):
            raise invalid_argument(f"save: {SLICE_TABLE!r} and {NAME_TABLE!r} are reserved keys")
        data = self._plain(obj)
        names = {key: item.name for key, item in data.items() if isinstance(item, Named)}
        is_state = all(isinstance(item, Named | dict) for item in data.values())
        if not (names and is_state and len(names) == self._tensors):
            return data
        state = {key: item.array if key in names else item for key, item in data.items()}
        state[NAME_TABLE] = names
        if self._protocol < 4:
            _slice_large(state)
        return state

    def _where(self) -> str:
        return "obj" + "".join(f"[{key!r}]" for key in self._path[:8])

    def _inside(self, key: Any, item: Any) -> Any:
        self._path.append(key)
        if len(self._path) > MAX_DEPTH:
            raise invalid_argument(
                f"save: {self._where()} holds itself or nests more than {MAX_DEPTH} deep"
            )
        plain = self._plain(item)
        self._path.pop()
        return plain

    def _key(self, key: Any) -> Any:
        before, plain = self._tensors, self._inside(key, checked_key(key))
        if self._tensors != before:
            raise invalid_type(f"save: got a tensor as a key or in a set, at {self._where()}")
        return plain

    def _plain(self, item: Any) -> Any:
        if type(item) in _ATOMS:
            return self._own(item)
        if is_tensor(item):
            self._tensors += 1
            named = Named.of(item)
            return Named(named.name, self._own(named.array))
        # Each of these may be a container too.
        if isinstance(item, enum.Enum | GeneratorState) or _has_fields(item):
            return self._object(item)
        if isinstance(item, np.str_ | np.bytes_):
            return item.item()
        if type(item) in (np.ndarray, np.memmap) or isinstance(item, np.generic):
            if item.dtype.kind in ARRAY_KINDS and item.dtype.itemsize:
                return item if isinstance(item, np.generic) else self._own(np.asarray(item))
            return self._object(item)
        if isinstance(item, Mapping):
            entries = {self._key(key): self._inside(key, value) for key, value in item.items()}
            return _mapping_like(item, entries)
        if isinstance(item, set | frozenset):
            return (set if isinstance(item, set) else frozenset)(map(self._key, item))
        if isinstance(item, list | tuple | deque):
            items = list(itertools.starmap(self._inside, enumerate(item)))
            if isinstance(item, tuple):
                return PlainPair(items) if looks_named(items) else tuple(items)
            return deque(items, item.maxlen) if isinstance(item, deque) else items
        if is_record(item):
            return item
        if type(item) in NAMESPACES.values():
            return _namespace_like(item, self._plain(vars(item)))
        return self._object(item)

    def _object(self, item: Any) -> Any:
        rehearsal = self._rehearsal = self._rehearsal or Rehearsal(self._protocol)
        rehearsal.depth, rehearsal.tensors = len(self._path), 0
        try:
            rehearsal.dump(item)
        except Refused as error:
            raise invalid_argument(f"save: {self._where()} {error}") from None
        except Exception as error:
            raise invalid_type(
                f"save: got a {type(item).__name__} at {self._where()}, which cannot be pickled: "
                f"{error}"
            ) from error
        self._tensors += rehearsal.tensors
        return copy.deepcopy(item, self._copies) if self._snapshot else item


def _mapping_like(model: Any, entries: dict[Any, Any]) -> Any:
    if isinstance(model, defaultdict) and model.default_factory in (list, dict, set, int, float):
        return defaultdict(model.default_factory, entries)
    return type(model)(entries) if type(model) in (OrderedDict, Counter) else entries


def _namespace_like(model: Any, attributes: dict[str, Any]) -> Any:
    namespace = type(model)()
    vars(namespace).update(attributes)
    return namespace


def _slice_large(state: dict[Any, Any]) -> None:
    table = {}
    for key in state[NAME_TABLE]:
        if state[key].nbytes > SLICE_BYTES:
            array = state.pop(key)
            flat, step = array.reshape(-1), SLICE_BYTES // array.itemsize
            starts = enumerate(range(0, flat.size, step))
            slices = {f"{key}@@.{n}": flat[start : start + step] for n, start in starts}
            state.update(slices)
            table[key] = {"OriginShape": array.shape, "slices": list(slices)}
    if table:
        state[SLICE_TABLE] = table


def _join_slices(state: dict[Any, Any]) -> None:
    seen = set()
    for key, entry in state.pop(SLICE_TABLE, {}).items():
        slices = [state.pop(checked_key(name)) for name in entry["slices"]]
        for part in slices:
            if type(part) is not np.ndarray or id(part) in seen or part.dtype != slices[0].dtype:
                raise ValueError("the slices of a large array do not fit together")
            seen.add(id(part))
        state[key] = np.concatenate(slices).reshape(entry["OriginShape"])


def as_loaded(array: np.ndarray, name: str | None, return_numpy: bool) -> Any:
    """The stored elements of a tensor as `load` gives them."""
    if return_numpy:
        return typed_array(array)
    tensor = adopt(array, current_place())
    if name:
        tensor.name = name
    return tensor


def _is_stored_tensor(item: Any) -> bool:
    return type(item) is tuple and looks_named(item) and fits_tensor(item[1])


def _survey(data: Any) -> tuple[bool, list[Name | Recipe]]:
    """Return whether a pickle's data has tensors, and the objects that it describes."""
    has_tensors, pending, seen = False, [data], {}
    things: list[Name | Recipe] = []
    while pending:
        if type(item := pending.pop()) in _ATOMS or id(item) in seen:
            continue
        seen[id(item)] = item
        if _is_stored_tensor(item):
            has_tensors = True
        elif isinstance(item, dict):
            pending += (*item, *item.values())
        elif isinstance(item, _COLLECTIONS):
            pending += item
        elif type(item) in NAMESPACES.values():
            pending.append(vars(item))
        elif isinstance(item, Name):
            things.append(item)
        elif isinstance(item, Recipe):
            things.append(item)
            pending += item.parts() + [item.maker] * isinstance(item.maker, Recipe)
        elif isinstance(item, Unfinished):
            raise ValueError(f"{item.name!r} has no state")
    return has_tensors, things


class _Restorer:
    """Copies a pickle's data with its tensors and objects made. What was shared stays shared."""

    def __init__(self, permit: Permit, return_numpy: bool, converts_arrays: bool) -> None:
        self._permit, self._return_numpy = permit, return_numpy
        self._converts_arrays = converts_arrays
        self._done: dict[int, Any] = {}
        self._depth = self._objects_open = 0
        #: For each container that is being filled, how many objects it is inside.
        self._open: dict[int, int] = {}

    def visit(self, item: Any) -> Any:
        # Only a cycle that passes through an object is let in.
        if self._depth > MAX_DEPTH or self._open.get(id(item)) == self._objects_open:
            raise Refused(f"it nests more than {MAX_DEPTH} deep")
        if type(item) in _ATOMS:
            return item
        if id(item) not in self._done:
            self._depth += 1
            self._done[id(item)] = self._rebuilt(item)
            self._depth -= 1
        return self._done[id(item)]

    def _rebuilt(self, item: Any) -> Any:
        if _is_stored_tensor(item):
            return as_loaded(item[1], item[0], self._return_numpy)
        if isinstance(item, np.ndarray) and self._converts_arrays and not self._objects_open:
            return as_loaded(item, None, False) if fits_tensor(item) else item
        if isinstance(item, dict | list | deque) or type(item) in NAMESPACES.values():
            return self._filled(item)
        if isinstance(item, _COLLECTIONS) and type(item) is not GeneratorState:
            return (tuple if isinstance(item, Pair) else type(item))(map(self.visit, item))
        if isinstance(item, Name):
            return self._permit.resolve(item)
        if isinstance(item, Recipe):
            self._objects_open += 1
            keep = functools.partial(self._done.__setitem__, id(item))
            made = self._permit.follow(item, self.visit, keep)
            self._objects_open -= 1
            return made
        return bytes(item) if isinstance(item, memoryview) else item

    def _filled(self, item: Any) -> Any:
        """Copy a mutable container. The copy exists first, since an object in it may hold it."""
        self._open[id(item)] = self._objects_open
        result: Any
        if isinstance(item, list | deque):
            result = deque(maxlen=item.maxlen) if isinstance(item, deque) else []
            self._done[id(item)] = result
            result.extend(map(self.visit, item))
        else:
            is_dict = isinstance(item, dict)
            result = self._done[id(item)] = _mapping_like(item, {}) if is_dict else type(item)()
            entries, target = (item, result) if is_dict else (vars(item), vars(result))
            for key, value in entries.items():
                target[self.visit(key)] = self.visit(value)
        del self._open[id(item)]
        return result


def restored(data: Any, permit: Permit, return_numpy: bool, keep_name_table: bool) -> Any:
    """The object that a pickle's data stands for. In a file with no tensor, arrays are tensors."""
    if isinstance(data, dict):
        _join_slices(data)
        names = (data.get if keep_name_table else data.pop)(NAME_TABLE, {})
        for key, item in data.items():
            if names and isinstance(item, np.ndarray):
                data[key] = names.get(key, ""), item
    has_tensors, things = _survey(data)
    permit.check(things)
    return _Restorer(permit, return_numpy, not (has_tensors or return_numpy)).visit(data)
