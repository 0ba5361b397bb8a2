"""Functions that make tensors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import DType, DTypeLike, Place, PlaceLike, as_dtype, dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine.eager.tensor import Tensor
from paddle.engine.graph.hostdata import host_array
from paddle.engine.graph.operand import Operand, current_mode
from paddle.ops import sizes
from paddle.ops.axes import as_shape
from paddle.ops.creation import diagonal_numbers
from paddle.ops.promotion import default_float, default_of
from paddle.utils.dlpack import from_cuda_array

from .arguments import (
    Ints,
    Number,
    as_leaf,
    create,
    ints,
    moved,
    scalar,
    single,
    target_place,
    tensors,
)
from .conventions import public, stored
from .twins import in_place

__all__ = [
    "arange",
    "assign",
    "clone",
    "diag",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "to_tensor",
    "tril",
    "tril_",
    "triu",
    "triu_",
    "zeros",
    "zeros_like",
]
NOT_METHODS = set(__all__) - {"clone", "tril_", "triu", "triu_", "tril", "diag"}


def _holds_tensors(data: list[Any] | tuple[Any, ...]) -> bool:
    kinds = set(map(type, data))
    if any(issubclass(kind, Operand | sizes.Size) for kind in kinds):
        return True
    return not kinds.isdisjoint((list, tuple)) and any(
        _holds_tensors(item) for item in data if type(item) in (list, tuple)
    )


def _copied(data: Any, dtype: DType | None, place: Place | None) -> Any:
    if not isinstance(data, Operand) and hasattr(data, "__cuda_array_interface__"):
        data = from_cuda_array(data)
    if isinstance(data, Operand):
        return ops.cast(moved(data, place), dtype or data.dtype)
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
    x = _copied(data, None if dtype is None else as_dtype(dtype), target_place(place))
    return as_leaf(x, not stop_gradient)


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
    """A copy of a tensor, array, list or number, or `output` with those values written to it."""
    if isinstance(x, int | float | complex):
        x = [x]
    if isinstance(x, list | tuple) and not _holds_tensors(x):
        x = np.array(x)
    return stored(_copied(x, None, None if output is None else output._spec.place), output)


@public
def clone(x: Tensor, name: str | None = None) -> Tensor:
    """A copy with memory of its own, through which gradients flow."""
    return ops.copy(x)


def _fill_value(value: Any) -> Any:
    return float(value) if isinstance(value, str) else scalar(value)


@public
def full(
    shape: Ints,
    fill_value: Number | str | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of one value. Without a dtype, real numbers get the default float dtype."""
    if dtype is None:
        kinds = {bool: dtypes.bool_, np.bool_: dtypes.bool_, complex: dtypes.complex128}
        dtype = kinds.get(type(fill_value)) or default_float()
    value, dims = _fill_value(fill_value), ints(shape)
    return create(lambda: ops.full(value, dims, dtype), device, requires_grad, pin_memory)


@public
def zeros(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of zeros."""
    dims, dtype = ints(shape), dtype or default_float()
    return create(lambda: ops.full(0, dims, dtype), device, requires_grad, pin_memory)


@public
def ones(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of ones."""
    dims, dtype = ints(shape), dtype or default_float()
    return create(lambda: ops.full(1, dims, dtype), device, requires_grad, pin_memory)


#: Zeros are a fit start for a tensor that will be overwritten, and keep a seeded run repeatable.
empty = zeros


@public
def full_like(
    x: Tensor,
    fill_value: Number | str | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of one value, with the shape of `x`, and its dtype and place unless given."""
    value = _fill_value(fill_value)
    return create(lambda: ops.full_like(x, value, dtype), device, requires_grad, pin_memory)


@public
def zeros_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Zeros with the shape of `x`, and its dtype and place unless given."""
    return create(lambda: ops.full_like(x, 0, dtype), device, requires_grad, pin_memory)


@public
def ones_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Ones with the shape of `x`, and its dtype and place unless given."""
    return create(lambda: ops.full_like(x, 1, dtype), device, requires_grad, pin_memory)


empty_like = zeros_like


def _range_length(start: float, end: float, step: float) -> int:
    if not step or not all(map(math.isfinite, (start, end, step))):
        raise invalid_argument(
            f"got start {start}, end {end} and step {step}, expected finite numbers and a step "
            "other than 0"
        )
    if float in map(type, (start, end, step)):
        return max(math.ceil((end - start) / step), 0)
    return max(-int((start - end) // step), 0)


@public
def arange(
    start: float | Tensor = 0,
    end: float | Tensor | None = None,
    step: float | Tensor = 1,
    dtype: DTypeLike | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    name: str | None = None,
) -> Tensor:
    """The numbers from `start` up to but not including `end`. One number alone is the end."""
    bounds = [single(n) for n in ((0, start, step) if end is None else (start, end, step))]
    shape = (sizes.apply(_range_length, *bounds),)
    dtype = dtype or (default_float() if float in map(type, bounds) else dtypes.int64)
    return create(
        lambda: ops.arange(bounds[0], bounds[2], shape, dtype), device, requires_grad, pin_memory
    )


@public
def linspace(
    start: float | Tensor,
    stop: float | Tensor,
    num: int | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """`num` evenly spaced numbers from `start` to `stop`, both included."""
    arguments = scalar(start), scalar(stop), (single(num),), dtype or default_float()
    return create(lambda: ops.linspace(*arguments), device, requires_grad)


@public
def eye(
    num_rows: int | Tensor,
    num_columns: int | Tensor | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A matrix with ones on its diagonal and zeros elsewhere."""
    shape = as_shape(ints([num_rows, num_rows if num_columns is None else num_columns]))
    return create(
        lambda: ops.cast(diagonal_numbers(*shape) == 0, dtype or default_float()),
        device,
        requires_grad,
        pin_memory,
    )


@public
def tril(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    """Matrices with zeros above a diagonal. A positive `diagonal` lies above the main one."""
    return ops.triangle(x, diagonal, True)


@public
def triu(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    """Matrices with zeros below a diagonal. A positive `diagonal` lies above the main one."""
    return ops.triangle(x, diagonal, False)


@public
def diag(x: Tensor, offset: int = 0, padding_value: float = 0, name: str | None = None) -> Tensor:
    """A diagonal of a matrix, or a matrix with a vector on that diagonal and padding elsewhere."""
    return ops.diag(x, offset, padding_value)


@public
def meshgrid(
    *args: Tensor | Sequence[Tensor], name: str | None = None, indexing: str = "ij"
) -> list[Tensor]:
    """Each vector spread over the grid that all of them span. "xy" swaps the first two axes."""
    vectors = tensors(args[0] if len(args) == 1 and not isinstance(args[0], Operand) else args)
    if indexing not in ("ij", "xy") or any(len(x.dims) > 1 for x in vectors):
        raise invalid_argument(
            f"got shapes {[x.shape for x in vectors]} and indexing {indexing!r}, expected vectors "
            "and 'ij' or 'xy'"
        )
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = tuple(vectors[n]._spec.size for n in axes)
    return [
        ops.expand(ops.reshape(x, (shape[axis], *(1,) * (len(shape) - 1 - axis))), shape)
        for axis, x in zip(axes, vectors, strict=True)
    ]


tril_ = in_place(tril)
triu_ = in_place(triu)
