"""The tensor of eager mode.

`paddle/tensor/methods.py` is the one place that adds to it: the public functions as methods, the
constructor and `repr`. Stored pickles name this module's `Tensor`, `Parameter` and `_rebuild`.
"""

from __future__ import annotations

import copy
import functools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle import ops
from paddle.devices import Array, Place, as_place
from paddle.devices.errors import invalid_argument, invalid_type, precondition_not_met
from paddle.devices.layout import Layout
from paddle.devices.threadsafe import cached_property
from paddle.ops import Spec
from paddle.ops.core.interpreter import CURRENT
from paddle.ops.shape.movement import WHOLE

from ..tensor.modes import Tape
from ..tensor.names import unique_name
from ..tensor.operand import Operand, Trainable
from .pending import settle

if TYPE_CHECKING:
    from paddle.tensor._methods import TensorMethods

else:
    TensorMethods = object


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
    #: An object that stands for the present elements, or None if nobody has asked for one.
    stamp: object = None
    #: Whether another library has the memory's address, and so may write to it unseen.
    is_exposed = False

    def stamped(self) -> object:
        """Return an object that stays the `stamp` until the elements may have changed."""
        if self.is_exposed:
            return object()
        self.stamp = stamp = self.stamp or object()
        return stamp


#: The `_view` of a tensor that may be strided or share memory, but has a history of its own.
DETACHED = (None, None, 0)


#: The attributes that a tensor makes for itself, which a copy does not take.
INCIDENTAL = frozenset({"_leaf", "_reshaped"})

_PLAIN = frozenset({int, type(None)})
_current, _new, _slice = CURRENT.get, object.__new__, ops.slice.entry()


@functools.lru_cache(maxsize=1024)
def _resized(spec: Spec, shape: tuple[int, ...]) -> Spec:
    return Spec(shape, spec.dtype, spec.place)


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

    if TYPE_CHECKING:

        def __init__(self, *sizes_or_data: Any, **options: Any) -> None: ...

    def _hold(self, array: Array, spec: Spec) -> None:
        if hasattr(self, "_spec"):
            settle(self)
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

    def _prepare_write(self) -> None:
        settle(self)

    def _note_write(self) -> None:
        if (storage := self._storage) is not None:
            storage.version += 1
            storage.stamp = None

    def _exposed(self) -> Tensor:
        settle(self)
        storage = self._shared_storage()
        storage.is_exposed, storage.stamp = True, None
        return self

    @cached_property
    def name(self) -> str:
        return unique_name("generated_tensor")

    @property
    def place(self) -> Place:
        """The device that holds the elements."""
        return self._spec.place  # type: ignore[return-value]

    # Memory and views

    def data_ptr(self) -> int:
        """Return the address of the first element, in the memory of the tensor's device."""
        return self._exposed()._address()

    def _address(self) -> int:
        array = self._array
        interface = getattr(array, "__array_interface__", None)
        return interface["data"][0] if interface else array.data.ptr

    @property
    def offset(self) -> int:
        """How many bytes the first element lies from that of the tensor which this one views."""
        return offset_of(self)

    def _is_initialized(self) -> bool:
        return True

    def _is_shared_buffer_with(self, other: Tensor) -> bool:
        return self._shared_storage() is other._shared_storage()

    def get_strides(self) -> list[int]:
        """Return, for each axis, how many elements apart in memory its neighbours are."""
        if self.is_contiguous():
            return list(Layout.dense(self.dims).strides)
        return [stride // self.dtype.itemsize for stride in self._array.strides]

    strides = property(get_strides)

    def stride(self, dim: int | None = None) -> Any:
        """Return the stride of one axis, or of all."""
        return self.strides if dim is None else self.strides[dim]

    @property
    def data(self) -> Tensor:
        """`detach()`. Setting it makes this tensor share another's memory and keep its history."""
        return self.detach()

    @data.setter
    def data(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise invalid_type(f"data: got a {type(value).__name__}, expected a Tensor")
        settle(self)
        edge = edge_of(self)
        if value._spec is not self._spec:  # its gradients so far no longer fit
            self.clear_gradient(False)
            edge = edge if self.is_leaf else None
        storage = value._shared_storage()
        if value._array is not self._array:
            storage.rewrites += 1
            self._view, self._reshaped = DETACHED, storage.rewrites
        self._array, self._spec, self._storage, self._edge = (
            value._array,
            value._spec,
            storage,
            edge,
        )

    def reconstruct_from_(self, other: Tensor) -> None:
        """Become another handle on the memory, the history and the gradient of `other`."""
        self.data = other
        self._edge, vars(self)["_leaf"] = edge_of(other), leaf_of(other)

    def get_tensor(self) -> DenseTensor:
        """Return the elements alone, which can be read and set unseen by gradients."""
        return DenseTensor(self)

    def detach_(self) -> Tensor:
        """Cut this tensor off from its history, and return it."""
        self.stop_gradient = True
        return self

    @property
    def inplace_version(self) -> int:
        """How many times this tensor's memory has been written in place."""
        return self._shared_storage().version

    @property
    def _is_view(self) -> bool:
        return self._view is not None and self._view is not DETACHED

    def is_contiguous(self) -> bool:
        """Return whether the elements lie in memory in order, with no gaps."""
        return self._array.flags.c_contiguous

    def detach(self) -> Tensor:
        """Return a tensor that shares this one's memory, through which no gradient flows."""
        return _current().mode.detach(self)

    def _alias(self) -> Tensor:
        """Detach the tensor now, whatever is being recorded."""
        if self._view:
            self._note_memory()
        detached = wrap(self._array, self._spec)
        detached._storage, detached._view = self._shared_storage(), DETACHED
        return detached

    def __getitem__(self, subscript: Any) -> Tensor:
        """Index as NumPy does.

        Integers and slices rarely repeat, so they make a view without preparing a call.
        """
        items = subscript if type(subscript) is tuple else (subscript,)
        index: tuple[Any, ...] = ()
        for item in items:
            if type(item) is slice:
                start, stop, step = item = item.start, item.stop, item.step
                if (
                    type(start) not in _PLAIN
                    or type(stop) not in _PLAIN
                    or type(step) not in _PLAIN
                ):
                    return super().__getitem__(subscript)
            elif type(item) is not int:
                return super().__getitem__(subscript)
            index += (item,)
        if _current().prepared is not _shortcuts or self._edge is not None:
            rest = len(self._spec.shape) - len(index)
            if rest < 0:
                return super().__getitem__(subscript)
            return _slice(self, index + (WHOLE,) * rest)
        try:  # the ellipsis keeps a single element an array
            array = self._array[subscript if type(subscript) is slice else items + (...,)]
        except (IndexError, ValueError):
            array = None
        if array is None:  # the op has the better message
            return super().__getitem__(subscript)
        out = _new(Tensor)
        out._array = array
        out._spec = _resized(self._spec, array.shape)
        out._edge = None
        storage = out._storage = self._storage
        if storage is None:
            storage = out._storage = self._storage = Storage()
        # If this tensor is a view whose edge is out of date, so is the new one's.
        out._view = self, subscript, storage.rewrites if self._view is None else self._view[2]
        return out

    # Gradients

    @property
    def stop_gradient(self) -> bool:
        """Whether gradients stop here. Setting it to False on such a tensor makes it a leaf."""
        return edge_of(self) is None

    @stop_gradient.setter
    def stop_gradient(self, value: bool) -> None:
        if bool(value) != self.stop_gradient:
            settle(self)
            self._edge = None if value else (leaf_of(self), 0)
            if self._view:
                self._note_memory()
                self._view = DETACHED

    @property
    def is_leaf(self) -> bool:
        """Whether the tensor came from no op that gradients flow through."""
        edge = edge_of(self)
        return edge is None or isinstance(edge[0], Leaf)

    @property
    def grad_fn(self) -> GradNode | None:
        """The last step of this tensor's history, or None if it stops gradients."""
        edge = edge_of(self)
        return GradNode(edge[0]) if edge else None

    @property
    def grad(self) -> Tensor | None:
        """The sum of what `backward` has found for this leaf since it was last cleared."""
        return current_tape().grad_of(self)

    @grad.setter
    def grad(self, value: Tensor | None) -> None:
        current_tape().set_grad(self, value)

    def backward(
        self,
        grad_tensor: Tensor | None = None,
        retain_graph: bool = False,
        *,
        dump_backward_graph_path: str | None = None,
    ) -> None:
        """Add this tensor's gradient, weighted by `grad_tensor` if given, to leaves' `grad`."""
        draw_history([self], dump_backward_graph_path)
        current_tape().backward([self], [grad_tensor], retain_graph)

    def clear_gradient(self, set_to_zero: bool = True) -> None:
        """Set `grad` to zeros, or to None."""
        current_tape().clear_grad(self, bool(set_to_zero))

    clear_grad = clear_gradient

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> HookHandle:
        """Call `hook` with this tensor's gradient. What it returns, unless None, replaces that."""
        edge = edge_of(self)
        if edge is None:
            raise precondition_not_met("register_hook: got a tensor that stops gradients")
        step, result = edge
        step.hooks = step.hooks or {}
        return HookHandle(step.hooks.setdefault(result, {}), hook)

    def retain_grads(self) -> None:
        """Keep the last pass's gradient of the present values in `grad`, though not a leaf."""
        if not self.is_leaf:
            self.register_hook(retainer(leaf_of(self)))

    # Reading the elements

    def _host(self) -> np.ndarray:
        return (
            np.asarray(self._array) if self._spec.weak else self.place.device.to_host(self._array)
        )

    def numpy(self, set_to_1d: bool = False, /) -> np.ndarray:
        """Return a copy of the elements.

        As in Paddle 3, a 0-D tensor stays 0-D whatever the flag says.
        """
        return np.array(self._host(), order="C")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise invalid_argument("a Tensor converts to NumPy by copying, but got copy=False")
        return np.array(self._host(), dtype, order="C")

    def _exported(self) -> Array:
        if not self.stop_gradient:
            raise BufferError("got a tensor that requires a gradient; export its detach()")
        self.place.device.raise_pending(self._array)
        return self._exposed()._array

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
        """Return the elements as nested lists of Python numbers."""
        return self._host().tolist()

    def item(self, *index: int) -> Any:
        """Return as a number the only element, or the one at a flat position or coordinates."""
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

    # Copies

    def __reduce__(self) -> tuple[Any, ...]:
        """The elements go as bytes, which protocol 5 can pass without a copy. The history stays."""
        data = np.ascontiguousarray(self._host()).reshape(-1).view(np.uint8)
        if self.persistable:  # so that no copy shares the memory of a frozen weight
            data.flags.writeable = False
        attributes = {name: value for name, value in vars(self).items() if name not in INCIDENTAL}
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

    @classmethod
    def from_tensor(cls, tensor: Tensor, **attributes: Any) -> Parameter:
        """Return a parameter on a tensor's memory, with attributes such as `trainable`."""
        parameter = _new(cls)
        parameter._share(tensor)
        for name, value in ({"trainable": True} | attributes).items():
            setattr(parameter, name, value)
        return parameter


def current_tape() -> Tape:
    """Return what has the gradients of eager tensors, which a Program leaves to eager mode."""
    return _current().mode.tape or EAGER.tape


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


# These make tensors, so they can be imported only now.
from .autograd import HookHandle, draw_history, leaf_of, retainer  # noqa: E402
from .dispatcher import EAGER  # noqa: E402
from .history import GradNode  # noqa: E402
from .memory import DenseTensor, offset_of  # noqa: E402
from .tape import Edge, Leaf, edge_of  # noqa: E402

_shortcuts = EAGER.prepared
