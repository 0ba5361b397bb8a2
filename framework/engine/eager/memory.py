"""Where a tensor's elements lie, and the members of `Tensor` that deal with its memory."""

from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import PlaceLike, as_place
from paddle.devices.errors import invalid_type
from paddle.devices.layout import Layout
from paddle.devices.places import CPUPlace

from ..graph.value import Value
from ..tensor.hostdata import host_array, typed_array
from ..tensor.operand import current_mode
from ..tensor.shapes import Size
from .autograd import leaf_of
from .dispatcher import EAGER
from .tape import edge_of, is_orphan
from .tensor import DETACHED, Tensor, wrap


def is_view(x: Any) -> bool:
    return x._var in x._recorder._views if isinstance(x, Value) else x._view is not None


def _parent(x: Any) -> Any:
    if isinstance(x, Value):
        return Value(x._recorder._views[x._var].parent, x._recorder) if is_view(x) else None
    return x._view[0] if x._view and x._view[0] is not None and not is_orphan(x) else None


def _root(x: Any) -> Any:
    """The first tensor of this dtype in a chain of views."""
    while (parent := _parent(x)) is not None and parent.dtype is x.dtype:
        x = parent
    return x


def _whole(root: Any) -> Any:
    """The memory that a detached view lies in, as a tensor. Any other tensor is its own."""
    is_detached = type(root) is not Value and getattr(root, "_view", None) is DETACHED
    memory = root._shared_storage().memory if is_detached else None
    if memory is None or memory.dtype != root._array.dtype:
        return root
    whole = wrap(memory, root._spec.like(memory.shape))
    whole._storage, whole._view = root._storage, DETACHED
    return whole


def owner(x: Any) -> tuple[Any, int]:
    """The tensor that `x` is a view of, however indirectly, or else `x`; and its offset.

    Gradients reach it only if they flow through `x`.
    """
    root = _root(x)
    if (whole := _whole(root)) is not root:
        return (whole, 0) if x.stop_gradient else (root, root.offset)
    return ops.detach(root) if x.stop_gradient and not root.stop_gradient else root, 0


def can_share(array: Any) -> bool:
    """Whether kernels can read and write an array where it lies."""
    return (
        isinstance(array, np.ndarray)
        and array.flags.behaved
        and array.dtype.isnative
        and not any(stride % max(array.itemsize, 1) for stride in array.strides)
    )


def sharing(array: np.ndarray) -> Any:
    """A CPU tensor on an array's memory if it can be shared, which a Program never does."""
    if current_mode() is not EAGER or not can_share(array):
        constant = current_mode().constant(host_array(array), CPUPlace())
        if keeper := current_mode().outermost.keeper:
            keeper.share(array, constant)
        return constant
    return EAGER.constant(typed_array(array.view(np.ndarray)), CPUPlace()).detach()


class UnsetTensor(Tensor):
    """Until it is given values, it shows neither a shape nor elements. Ops see an empty vector."""

    def _is_initialized(self) -> bool:
        return self.dims != (0,) or self._reshaped > 0

    @property
    def shape(self) -> list[Any]:
        return super().shape if self._is_initialized() else Size(())

    def __repr__(self) -> str:
        return super().__repr__() if self._is_initialized() else "Tensor(Not initialized)"


def unset(empty: Any) -> Any:
    """Mark an empty vector as a tensor that waits for its values."""
    if type(empty) is Tensor:
        empty.__class__ = UnsetTensor
    return empty


class DenseTensor:
    """The elements of a tensor, with the interface of a scope's variable."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor

    def shape(self) -> list[int]:
        return list(self._tensor.dims)

    def set(self, array: Any, place: PlaceLike | None = None) -> None:
        """Give the tensor a copy of an array, with its shape and dtype."""
        where = self._tensor.place if place is None else as_place(place)
        self._tensor.data = EAGER.constant(host_array(array), where)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self._tensor.__array__(dtype, copy)

    def __repr__(self) -> str:
        return f"DenseTensor({self._tensor._spec} on {self._tensor.place})"


class MemoryMethods:
    """Added to `Tensor` below."""

    _spec: Any
    _edge: Any
    stop_gradient: Any

    def data_ptr(self: Any) -> int:
        """The address of the first element, in the memory of the tensor's device."""
        array = self._array
        interface = getattr(array, "__array_interface__", None)
        return interface["data"][0] if interface else array.data.ptr

    @property
    def offset(self: Any) -> int:
        """How many bytes the first element lies from that of the tensor which this one views."""
        return self.data_ptr() - _whole(_root(self)).data_ptr() if self._spec.size else 0

    def _is_initialized(self: Any) -> bool:
        return True

    def _is_shared_buffer_with(self: Any, other: Tensor) -> bool:
        return self._shared_storage() is other._shared_storage()

    def get_strides(self: Any) -> list[int]:
        """For each axis, how many elements apart in memory its neighbours are."""
        if self.is_contiguous():
            return list(Layout.dense(self.dims).strides)
        return [stride // self.dtype.itemsize for stride in self._array.strides]

    strides = property(get_strides)

    def stride(self: Any, dim: int | None = None) -> Any:
        """The stride of one axis, or of all."""
        return self.strides if dim is None else self.strides[dim]

    @property
    def data(self: Any) -> Tensor:
        """`detach()`. Setting it makes this tensor share another's memory and keep its history."""
        return self.detach()

    @data.setter
    def data(self: Any, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise invalid_type(f"data: got a {type(value).__name__}, expected a Tensor")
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

    def reconstruct_from_(self: Any, other: Tensor) -> None:
        """Become another handle on the memory, the history and the gradient of `other`."""
        self.data = other
        self._edge, vars(self)["_leaf"] = edge_of(other), leaf_of(other)

    def get_tensor(self: Any) -> DenseTensor:
        """The elements alone, which can be read and set unseen by gradients."""
        return DenseTensor(self)

    def detach_(self: Any) -> Tensor:
        """Cut this tensor off from its history, and return it."""
        self.stop_gradient = True
        return self


for _name, _member in vars(MemoryMethods).items():
    if not _name.startswith("__"):
        setattr(Tensor, _name, _member)
