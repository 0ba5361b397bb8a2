"""How Paddle lays tensors out in a pickle.

A state dict holds bare arrays and a table of their names. Anywhere else a tensor is the tuple of
its name and its array. bfloat16 is stored as uint16.
"""

import copy
import itertools
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle.devices import current_place
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Tensor, Value, Variable, typed_array, variables

from .arrays import adopt, fits_tensor
from .records import ARRAY_KINDS, NAMESPACES, is_record
from .unpickling import MAX_DEPTH, Pair, Refused, Unfinished, checked_key

NAME_TABLE, SLICE_TABLE = "StructuredToParameterName@@", "UnpackBigParamInfor@@"
#: Protocols 2 and 3 store a state dict's larger arrays in slices.
SLICE_BYTES = (1 << 30) - 1
TENSORS = Tensor | Value | Variable
_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, bytearray, range})


def elements(tensor: Any) -> np.ndarray:
    """The values of a tensor, a Program's variable or an array, without a copy if possible."""
    if isinstance(tensor, Tensor):
        return tensor._host()
    return tensor if isinstance(tensor, np.ndarray) else variables.read(tensor)


def _is_bfloat16(array: np.ndarray) -> bool:
    return array.dtype.name == "bfloat16"


@dataclass
class _Named:
    name: str
    array: np.ndarray

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ((self.name, self.array),)


@dataclass
class _PlainPair:
    """Pickles as a tuple made from a list, which tells it from a tensor."""

    items: list[Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self.items,)


def _looks_named(item: Any) -> bool:
    return len(item) == 2 and isinstance(item[0], str) and isinstance(item[1], np.ndarray)


class Flattener:
    """Turns an object into plain data, and refuses what could not be loaded again."""

    def __init__(self, snapshot: bool) -> None:
        self._own: Callable[[Any], Any] = copy.copy if snapshot else lambda value: value
        self._tensors = 0
        self._path: list[Any] = []

    def stored(self, obj: Any, protocol: int) -> Any:
        if not isinstance(obj, Mapping):
            return self._plain(obj)
        if SLICE_TABLE in obj or not isinstance(obj.get(NAME_TABLE, {}), dict):
            raise invalid_argument(f"save: {SLICE_TABLE!r} and {NAME_TABLE!r} are reserved keys")
        data = self._plain(obj)
        names = {key: item.name for key, item in data.items() if isinstance(item, _Named)}
        is_state = all(isinstance(item, _Named | dict) for item in data.values())
        if not (names and is_state and len(names) == self._tensors):
            return data
        state = {key: item.array if key in names else item for key, item in data.items()}
        state[NAME_TABLE] = names
        if protocol < 4:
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
        if isinstance(item, TENSORS) or (type(item) is np.ndarray and _is_bfloat16(item)):
            self._tensors += 1
            array = self._own(elements(item))
            bits = array.view(np.uint16) if _is_bfloat16(array) else array
            return _Named(getattr(item, "name", "array"), bits)
        if isinstance(item, np.str_ | np.bytes_):
            return item.item()
        if type(item) in (np.ndarray, np.memmap) or isinstance(item, np.generic):
            if item.dtype.kind in ARRAY_KINDS and item.dtype.itemsize:
                return item if isinstance(item, np.generic) else self._own(np.asarray(item))
            raise invalid_type(
                f"save: got NumPy type {item.dtype} at {self._where()}, expected numbers or strings"
            )
        if isinstance(item, Mapping):
            entries = {self._key(key): self._inside(key, value) for key, value in item.items()}
            return _mapping_like(item, entries)
        if isinstance(item, set | frozenset):
            return (set if isinstance(item, set) else frozenset)(map(self._key, item))
        if isinstance(item, list | tuple | deque):
            items = list(itertools.starmap(self._inside, enumerate(item)))
            if isinstance(item, tuple):
                return _PlainPair(items) if _looks_named(items) else tuple(items)
            return deque(items, item.maxlen) if isinstance(item, deque) else items
        if is_record(item):
            return item
        if type(item) in NAMESPACES.values():
            return _namespace_like(item, self._plain(vars(item)))
        if hasattr(item, "state_dict"):
            raise invalid_argument(
                f"save: got a {type(item).__name__} at {self._where()}; save its state_dict()"
            )
        raise invalid_type(
            f"save: got a {type(item).__name__} at {self._where()}, which load could not give "
            "back; expected tensors, arrays, numbers, strings, or lists, dicts and sets of those"
        )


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


def _mapped(data: Any, convert: Callable[[Any], Any]) -> Any:
    """A copy of nested data with its leaves converted. What was shared stays shared."""
    done: dict[int, Any] = {}

    def visit(item: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise Refused(f"it nests more than {MAX_DEPTH} deep")
        if type(item) in _ATOMS:
            return item
        if id(item) not in done:
            done[id(item)] = rebuilt(item, depth + 1)
        return done[id(item)]

    def rebuilt(item: Any, depth: int) -> Any:
        if isinstance(item, dict):
            return _mapping_like(item, {visit(k, depth): visit(v, depth) for k, v in item.items()})
        if type(item) in NAMESPACES.values():
            return _namespace_like(item, rebuilt(vars(item), depth))
        is_tensor = type(item) is tuple and _looks_named(item) and fits_tensor(item[1])
        if is_tensor or not isinstance(item, list | tuple | set | frozenset | deque):
            return convert(item)
        items = [visit(part, depth) for part in item]
        if isinstance(item, deque):
            return deque(items, item.maxlen)
        return tuple(items) if isinstance(item, Pair) else type(item)(items)

    return visit(data, 0)


def restored(data: Any, return_numpy: bool, keep_name_table: bool) -> Any:
    """The object that a pickle's data stands for. In a file with no tensor, arrays are tensors."""
    has_tensors = False

    def with_tensors(leaf: Any) -> Any:
        nonlocal has_tensors
        if isinstance(leaf, Unfinished):
            raise Refused(f"it holds {leaf.name!r} itself, and only data is loaded")
        if isinstance(leaf, tuple):
            has_tensors = True
            return as_loaded(leaf[1], leaf[0], return_numpy)
        return bytes(leaf) if isinstance(leaf, memoryview) else leaf

    def from_array(leaf: Any) -> Any:
        is_numeric = isinstance(leaf, np.ndarray) and fits_tensor(leaf)
        return as_loaded(leaf, None, False) if is_numeric else leaf

    if isinstance(data, dict):
        _join_slices(data)
        names = (data.get if keep_name_table else data.pop)(NAME_TABLE, {})
        for key, item in data.items():
            if names and isinstance(item, np.ndarray):
                data[key] = names.get(key, ""), item
    result = _mapped(data, with_tensors)
    return result if has_tensors or return_numpy else _mapped(result, from_array)
