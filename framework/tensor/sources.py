"""Tensors from users' data."""

import os
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import DType, DTypeLike, Place, PlaceLike, as_dtype, dtypes
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import (
    GRAD_ENABLED,
    Operand,
    Tensor,
    TensorArray,
    Trainable,
    current_mode,
    host_array,
    memory,
    setting,
)
from paddle.ops.core import sizes
from paddle.ops.core.promotion import default_of
from paddle.utils.dlpack import from_cuda_array

from .arguments import as_leaf, moved, target_place
from .conventions import delivered, is_trained_leaf, public, stored

__all__ = ["MmapStorage", "as_tensor", "asarray", "assign", "clone", "from_numpy", "to_tensor"]
NOT_METHODS = set(__all__) - {"clone"}


_NUMBERS = frozenset({bool, int, float, complex})
_PLAIN = _NUMBERS | {np.ndarray}


def _holds_tensors(data: list[Any] | tuple[Any, ...]) -> bool:
    if _PLAIN.issuperset(map(type, data)):
        return False
    kinds = set(map(type, data))
    if any(issubclass(kind, Operand | sizes.Size) for kind in kinds):
        return True
    return not kinds.isdisjoint((list, tuple)) and any(
        _holds_tensors(item) for item in data if type(item) in (list, tuple)
    )


def _copied(data: Any, dtype: DType | None, place: Place | None) -> Any:
    if type(data) is list and _NUMBERS.issuperset(map(type, data)):
        return current_mode().constant(host_array(data, dtype), place)
    if not isinstance(data, Operand) and hasattr(data, "__cuda_array_interface__"):
        data = from_cuda_array(data)
    if isinstance(data, Operand):
        own = default_of(data.dtype) if data._spec.weak else data.dtype
        return ops.cast(moved(data, place), dtype or own)
    if isinstance(data, TensorArray):
        stacked = data.stack(0)
        own = default_of(stacked.dtype) if data.column().is_numbers else stacked.dtype
        return ops.cast(stacked, dtype or own)
    if isinstance(data, sizes.Size):
        return ops.cast(data, dtype or dtypes.int64)
    if isinstance(data, list | tuple) and _holds_tensors(data):
        return ops.stack(*(_copied(item, dtype, place) for item in data))
    array = host_array(data, dtype)
    if dtype is None and isinstance(data, list | tuple) and array.dtype.kind in "fc":
        array = host_array(array, default_of(as_dtype(array.dtype)))
    return current_mode().constant(array, place)


@public
def to_tensor(
    data: Any,
    dtype: DTypeLike | None = None,
    place: PlaceLike | None = None,
    stop_gradient: bool = True,
) -> Tensor:
    """A new tensor with a copy of a number, an array, a tensor or nested lists of those.

    Arrays and tensors keep their dtype. Python floats, and NumPy's in a list, get the default.
    """
    dtype = None if dtype is None else as_dtype(dtype)
    if place is None and type(data) in _PLAIN:
        x = current_mode().constant(host_array(data, dtype))
        return x if stop_gradient else as_leaf(x, True)
    return as_leaf(_copied(data, dtype, target_place(place)), not stop_gradient)


@public
def tensor(
    data: Any,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`to_tensor` with PyTorch's arguments. Calling the module `paddle.tensor` calls this."""
    return to_tensor(data, dtype, target_place(device, pin_memory), not requires_grad)


@public
def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """A copy of a tensor, array, list or number, or `output` with those values written to it.

    An output of another shape takes their shape and dtype, unless it is a parameter or a view.
    """
    if isinstance(x, int | float | complex):
        x = [x]
    if isinstance(x, list | tuple) and not _holds_tensors(x):
        x = np.array(x)
    values = _copied(x, None, None if output is None else output._spec.place)
    if isinstance(output, Tensor) and is_trained_leaf(output) and values.stop_gradient:
        with setting(GRAD_ENABLED, False):  # It gets new values, and stays a leaf.
            return stored(values, output)
    if output is None or sizes.may_match(output.dims, values.dims) or isinstance(output, Trainable):
        return stored(values, output)
    return delivered(values, output)


@public
def clone(x: Tensor, name: str | None = None) -> Tensor:
    """A copy with memory of its own, through which gradients flow."""
    return ops.copy(x)


as_tensor = tensor


@public
def from_numpy(ndarray: np.ndarray) -> Tensor:
    """A tensor on the CPU that shares an array's memory. Read-only memory is copied."""
    if not isinstance(ndarray, np.ndarray):
        raise invalid_type(f"got a {type(ndarray).__name__}, expected a NumPy array")
    return memory.sharing(ndarray)


@public
def asarray(
    obj: Any,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    copy: bool | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """`to_tensor`. With `copy=False` it shares a tensor's or an array's memory, or else raises."""
    if copy is None or copy:
        return tensor(obj, dtype, device, requires_grad)
    x = memory.sharing(obj) if memory.can_share(obj) else obj
    if isinstance(x, Operand) and x.to(device=device, dtype=dtype) is x:
        return as_leaf(x.detach(), requires_grad)
    raise invalid_argument(f"got copy=False, but this {type(obj).__name__} would have to be copied")


class MmapStorage:
    """The first `nbytes` of a file, mapped into memory. Writes to its tensors stay in memory."""

    def __init__(self, filename: str | os.PathLike[str], nbytes: int) -> None:
        if not 0 < nbytes <= (size := os.path.getsize(filename)):
            raise invalid_argument(f"MmapStorage: got {nbytes} bytes, expected 1 to {size}")
        self._bytes = np.memmap(filename, np.uint8, "c", shape=(nbytes,))

    def get_slice(
        self, dtype: DTypeLike = "uint8", start: int = 0, stop: int = -1, step: int = 1
    ) -> Tensor:
        """Every `step`th of `stop - start` elements from the byte `start`. -1 takes them all."""
        kind = as_dtype(dtype).numpy
        most = (len(self._bytes) - start) // kind.itemsize
        count = most if stop == -1 else stop - start
        if start < 0 or not 0 <= count <= most:
            raise invalid_argument(
                f"get_slice: got {count} elements of {kind} from byte {start}, expected them "
                f"within {len(self._bytes)} bytes"
            )
        return memory.sharing(self._bytes[start : start + count * kind.itemsize].view(kind)[::step])
