"""Writing pickles that Paddle reads, whatever objects the tensors are in."""

import pickle
from dataclasses import dataclass
from types import FunctionType, SimpleNamespace
from typing import Any, ClassVar

import numpy as np

import paddle
from paddle.devices import DType
from paddle.engine import Tensor, Value, Variable, variables
from paddle.ops.random.generator import GeneratorState

from .objects import MAX_DEPTH, Refused
from .records import GENERATOR_STATE

TENSORS = Tensor | Value | Variable
#: How Paddle stores the types that NumPy lacks.
_BITS = {"bfloat16": np.uint16, "float8_e4m3fn": np.int8, "float8_e5m2": np.int8}


def elements(tensor: Any) -> np.ndarray:
    """The values of a tensor, a Program's variable or an array, without a copy if possible."""
    if isinstance(tensor, Tensor):
        return tensor._host()
    return tensor if isinstance(tensor, np.ndarray) else variables.read(tensor)


def is_tensor(item: Any) -> bool:
    """Return whether an item is stored as a tensor, as an array of a type that NumPy lacks is."""
    return isinstance(item, TENSORS) or (type(item) is np.ndarray and item.dtype.name in _BITS)


def looks_named(item: Any) -> bool:
    return len(item) == 2 and isinstance(item[0], str) and isinstance(item[1], np.ndarray)


@dataclass
class Named:
    """A tensor, which pickles as the tuple of its name and its array."""

    name: str
    array: np.ndarray

    @classmethod
    def of(cls, tensor: Any) -> "Named":
        array = elements(tensor)
        bits = array.view(_BITS[array.dtype.name]) if array.dtype.name in _BITS else array
        return cls(getattr(tensor, "name", "array"), bits)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ((self.name, self.array),)


@dataclass
class PlainPair:
    """Pickles as a tuple made from a list, which tells it from a tensor."""

    items: list[Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self.items,)


_Pickler: Any = pickle._Pickler  # the one in C can only write names that it can look up
_BUILT_IN = bool, float, bytes, bytearray, str, tuple, list, dict, set, frozenset, type


class ObjectPickler(_Pickler):
    """Pickles any object, with Paddle's own forms for the tensors, dtypes and states in it."""

    fast: bool
    #: Importing dill adds its own functions to the base class's table.
    dispatch: ClassVar[dict[type, Any]] = {
        **{kind: getattr(_Pickler, f"save_{kind.__name__}") for kind in _BUILT_IN},
        type(None): _Pickler.save_none,
        int: _Pickler.save_long,
        FunctionType: _Pickler.save_global,
    }

    def save(self, item: Any, save_persistent_id: bool = True) -> None:
        if id(item) in self.memo:
            super().save(item)
        elif is_tensor(item):
            self.save_tensor(item)
        elif type(item) is Named or (type(item) is np.ndarray and not item.dtype.hasobject):
            self.save_elements(item)
        elif type(item) is tuple and looks_named(item) and not self.fast:
            super().save(PlainPair(list(item)))
        elif type(item) is DType:  # Paddle's versions number dtypes differently
            self.save_name(f"paddle.{item.label}")
        elif type(item) is GeneratorState:
            self.save_name(GENERATOR_STATE)
            self.write(pickle.EMPTY_TUPLE + pickle.NEWOBJ)
            super().save((-1, *item))  # -1 is the CPU
            self.write(pickle.BUILD)
        else:
            super().save(item)

    def save_name(self, name: str) -> None:
        module, _, attribute = name.rpartition(".")
        self.write(pickle.GLOBAL + f"{module}\n{attribute}\n".encode())

    def save_tensor(self, tensor: Any) -> None:
        self.save_elements(Named.of(tensor), tensor)

    def save_elements(self, item: Any, owner: Any = None) -> None:
        """Leave an array's bytes out of the memo, which would keep that copy until the end."""
        was_fast = self.fast
        self.fast = True
        super().save(item)
        self.fast = was_fast
        self.memoize(item if owner is None else owner)


class Rehearsal(ObjectPickler):
    """Finds out whether objects can be saved, and writes nothing."""

    def __init__(self, protocol: int) -> None:
        super().__init__(SimpleNamespace(write=len), protocol)
        self.depth = self.tensors = 0

    def save(self, item: Any, save_persistent_id: bool = True) -> None:
        if isinstance(item, paddle.nn.Layer | paddle.optimizer.Optimizer):
            raise Refused(f"is or holds a {type(item).__name__}; save its state_dict()")
        if isinstance(item, dict | set | frozenset) and any(map(is_tensor, item)):
            raise Refused("has a tensor as a key or in a set")
        if self.depth > MAX_DEPTH:
            raise Refused(f"nests more than {MAX_DEPTH} deep")
        self.depth += 1
        super().save(item)
        self.depth -= 1

    def save_tensor(self, tensor: Any) -> None:
        self.tensors += 1

    def save_elements(self, item: Any, owner: Any = None) -> None:
        pass


@dataclass
class Stored:
    """What a checkpoint's pickle holds."""

    data: Any
    has_objects: bool

    def dump(self, file: Any, protocol: int) -> None:
        if self.has_objects:
            ObjectPickler(file, protocol).dump(self.data)
        else:
            pickler = pickle.Pickler(file, protocol)
            pickler.fast = True  # a memo would keep a copy of every array until the end
            pickler.dump(self.data)
