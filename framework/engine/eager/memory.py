"""Where a tensor's elements lie, and what shares them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import PlaceLike, as_place
from paddle.devices.places import CPUPlace

from ..graph.value import Value
from ..tensor.hostdata import host_array, typed_array
from ..tensor.modes import current_mode
from ..tensor.shapes import Size
from .dispatcher import EAGER
from .tape import is_orphan
from .tensor import DETACHED, Tensor, wrap


def is_view(x: Any) -> bool:
    return x._var in x._recorder._views if isinstance(x, Value) else x._view is not None


def _parent(x: Any) -> Any:
    if isinstance(x, Value):
        return Value(x._recorder._views[x._var].parent, x._recorder) if is_view(x) else None
    return x._view[0] if x._view and x._view[0] is not None and not is_orphan(x) else None


def _root(x: Any) -> Any:
    """Return the first tensor of this dtype in a chain of views."""
    while (parent := _parent(x)) is not None and parent.dtype is x.dtype:
        x = parent
    return x


def _whole(root: Any) -> Any:
    """Return the memory that a detached view lies in, as a tensor. Any other tensor is its own."""
    is_detached = type(root) is not Value and getattr(root, "_view", None) is DETACHED
    memory = root._shared_storage().memory if is_detached else None
    if memory is None or memory.dtype != root._array.dtype:
        return root
    whole = wrap(memory, root._spec.like(memory.shape))
    whole._storage, whole._view = root._storage, DETACHED
    return whole


def offset_of(x: Tensor) -> int:
    """Return the bytes from the start of the memory that a tensor views to its first element."""
    return x._address() - _whole(_root(x))._address() if x._spec.size else 0


def owner(x: Any) -> tuple[Any, int]:
    """Return the tensor that `x` is a view of, however indirectly, or else `x`; and its offset.

    Gradients reach it only if they flow through `x`.
    """
    root = _root(x)
    if (whole := _whole(root)) is not root:
        return (whole, 0) if x.stop_gradient else (root, root.offset)
    return ops.detach(root) if x.stop_gradient and not root.stop_gradient else root, 0


def can_share(array: Any) -> bool:
    """Return whether kernels can read and write an array where it lies."""
    return (
        isinstance(array, np.ndarray)
        and array.flags.behaved
        and array.dtype.isnative
        and not any(stride % max(array.itemsize, 1) for stride in array.strides)
    )


def sharing(array: np.ndarray) -> Any:
    """Return a CPU tensor on an array's memory if it can be shared, which a Program never does."""
    if current_mode() is not EAGER or not can_share(array):
        constant = current_mode().constant(host_array(array), CPUPlace())
        current_mode().outermost.share(array, constant)
        return constant
    return EAGER.constant(typed_array(array.view(np.ndarray)), CPUPlace()).detach()._exposed()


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

    def _share_data_with(self, other: "DenseTensor") -> "DenseTensor":
        """Make the tensor another handle on the elements of another, with their shape and dtype."""
        self._tensor.data = other._tensor
        return self

    def _set_dims(self, dims: Sequence[int]) -> None:
        self._tensor.data = ops.reshape(self._tensor.detach(), dims)

    def _clear(self) -> None:
        """Let go of the elements. Tensors that share them keep them."""
        self.set(np.empty(0, self._tensor.dtype.numpy))
        unset(self._tensor)._reshaped = 0

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self._tensor.__array__(dtype, copy)

    def __repr__(self) -> str:
        return f"DenseTensor({self._tensor._spec} on {self._tensor.place})"
