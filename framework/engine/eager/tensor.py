"""The tensor of eager mode."""

from __future__ import annotations

import copy
import functools
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle import ops
from paddle.devices import Array, Place, as_place
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.devices.threadsafe import cached_property
from paddle.ops import Spec
from paddle.ops.core.interpreter import CURRENT

from ..tensor.names import unique_name
from ..tensor.operand import Operand, Trainable

if TYPE_CHECKING:
    from paddle.tensor._methods import TensorMethods

    from .tape import Edge
else:
    TensorMethods = object  # `paddle.tensor` attaches them


class Storage:
    """What tensors that share memory know about writes to it."""

    #: Counts all writes, so that backward can refuse a saved tensor that has changed.
    version = 0
    #: Counts the writes that gradients follow, after which each view needs a new edge.
    #: A change of shape in place counts too.
    rewrites = 0
    #: What `rewrites` was after the last of them that was a write.
    written = 0
    #: The whole of the memory. It is noted when a view is detached, and so forgets its parent.
    memory: Array = None


#: The `_view` of a tensor that may be strided or share memory, but has a history of its own.
DETACHED = (None, None, 0)


_UNSAVED = ("_leaf", "_reshaped")


class Tensor(Operand, TensorMethods):
    """An array on a device, with what is needed to differentiate it."""

    __slots__ = ("_array", "_edge", "_storage", "_view")
    _array: Array
    #: Where this tensor's gradient goes. For a view it may be out of date: see `tape.edge_of`.
    _edge: Edge | None
    #: Made when first needed.
    _storage: Storage | None
    #: None for a dense tensor that owns its memory. For a view: its parent, the prepared call or
    #: the subscript that made it, and the storage's `rewrites` at the time that `_edge` was set.
    _view: tuple[Any, Any, int] | None

    persistable = False
    #: The storage's `rewrites` when this tensor last changed its shape in place.
    _reshaped = 0

    if TYPE_CHECKING:  # `paddle.tensor.constructors` and `slicing` have them

        def __init__(self, *sizes_or_data: Any, **options: Any) -> None: ...
        def __getitem__(self, subscript: Any) -> Tensor: ...

    def _hold(self, array: Array, spec: Spec) -> None:
        self._array, self._spec = array, spec
        self._edge = self._storage = self._view = None

    def _share(self, other: Tensor) -> None:
        """Start as a tensor with no history on the memory of another."""
        self._hold(other._array, other._spec)
        self._storage, self._view = other._shared_storage(), other._view and DETACHED

    def _shared_storage(self) -> Storage:
        storage = self._storage
        if storage is None:
            storage = self._storage = Storage()
        return storage

    def _note_memory(self) -> None:
        root = self
        while root._view and root._view[0] is not None:
            root = root._view[0]
        if (storage := self._shared_storage()) is root._storage and storage.memory is None:
            storage.memory = root._array if root is not self else None

    def _note_write(self) -> None:
        if self._storage is not None:
            self._storage.version += 1

    @cached_property
    def name(self) -> str:
        return unique_name("generated_tensor")

    @property
    def place(self) -> Place:
        """The device that holds the elements."""
        return self._spec.place  # type: ignore[return-value]

    @property
    def inplace_version(self) -> int:
        """How many times this tensor's memory has been written in place."""
        return self._shared_storage().version

    @property
    def _is_view(self) -> bool:
        return self._view is not None and self._view is not DETACHED

    def is_contiguous(self) -> bool:
        """Whether the elements lie in memory in order, with no gaps."""
        return self._array.flags.c_contiguous

    def detach(self) -> Tensor:
        """A tensor that shares this one's memory, through which no gradient flows."""
        if CURRENT.get().mode.imitates:
            return ops.detach(self)
        return self._alias()

    def _alias(self) -> Tensor:
        """Detach the tensor now, whatever is being recorded."""
        if self._view:
            self._note_memory()
        detached = wrap(self._array, self._spec)
        detached._storage, detached._view = self._shared_storage(), DETACHED
        return detached

    def _host(self) -> np.ndarray:
        return (
            np.asarray(self._array) if self._spec.weak else self.place.device.to_host(self._array)
        )

    def numpy(self, set_to_1d: bool = False, /) -> np.ndarray:
        """A copy of the elements. As in Paddle 3, a 0-D tensor stays 0-D whatever the flag says."""
        return np.array(self._host(), order="C")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise invalid_argument("a Tensor converts to NumPy by copying, but got copy=False")
        return np.array(self._host(), dtype, order="C")

    def _exported(self) -> Array:
        if not self.stop_gradient:
            raise BufferError("got a tensor that requires a gradient; export its detach()")
        self.place.device.raise_pending(self._array)
        return self._array

    def __dlpack__(self, **options: Any) -> Any:
        from paddle.devices.dlpack import export  # loads ctypes

        return self.place.device.run(functools.partial(export, self._exported(), **options))

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not hasattr(type(self._array), "__cuda_array_interface__"):
            raise AttributeError(f"a tensor on {self.place} has no __cuda_array_interface__")
        return self.place.device.run(lambda: self._exported().__cuda_array_interface__)

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        return self._host().tolist()

    def item(self, *index: int) -> Any:
        """The only element, or the one at a flat position or at coordinates, as a Python number."""
        if not index and self._spec.shape and self._spec.size != 1:
            raise invalid_argument(f"got a tensor of shape {self.shape}, expected one element")
        return self._host().item(*index)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.dtype.is_inexact:
            raise invalid_type(f"got a tensor of dtype {self.dtype.label}, expected an integer")
        return operator.index(self.item())

    def __format__(self, format_spec: str) -> str:
        return format(self.item(), format_spec) if format_spec or not self.ndim else str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """The elements go as bytes, which protocol 5 can pass without a copy. The history stays."""
        data = np.ascontiguousarray(self._host()).reshape(-1).view(np.uint8)
        attributes = {name: value for name, value in vars(self).items() if name not in _UNSAVED}
        described = self.dtype.label, self.dims, self.place.label
        return _rebuild, (type(self), data, *described, self.stop_gradient), attributes

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        rebuild, (kind, data, *described), attributes = self.__reduce__()
        twin = memo[id(self)] = rebuild(kind, data.copy(), *described)
        if "name" in attributes:  # a copy is another variable, with optimizer state of its own
            attributes["name"] = unique_name(f"{self.name}_deepcopy")
        vars(twin).update(copy.deepcopy(attributes, memo))
        return twin

    def __copy__(self) -> Tensor:
        return self.__deepcopy__({})


class Parameter(Trainable, Tensor):
    """A tensor that an optimizer trains."""

    persistable = True


_new = object.__new__


def wrap(array: Array, spec: Spec) -> Tensor:
    tensor = _new(Tensor)
    tensor._array, tensor._spec = array, spec
    tensor._edge = tensor._storage = tensor._view = None
    return tensor


def _rebuild(
    kind: type[Tensor],
    data: np.ndarray,
    dtype: str,
    shape: tuple[int, ...],
    device: str,
    stop_gradient: bool,
) -> Tensor:
    spec = Spec(shape, dtype, as_place(device))
    array = np.require(data.view(spec.dtype.numpy), requirements=["A", "W"]).reshape(shape)
    tensor = _new(kind)
    tensor._hold(as_place(device).device.from_host(array), spec)
    tensor.stop_gradient = stop_gradient
    return tensor
