"""Tensors of one value. As in Paddle, the other functions that make tensors are here too."""

from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import DTypeLike, PlaceLike, current_place, dtypes
from paddle.devices.places import CPUPlace
from paddle.engine import Operand, Tensor, from_numbers, memory, unique_name, variables
from paddle.ops.core.promotion import default_float
from paddle.ops.core.spec import SCALARS

from .arguments import Ints, Number, also_here, create, ints, scalar
from .constructors import *  # noqa: F403
from .conventions import public, public_with
from .diagonals import *  # noqa: F403
from .sequences import *  # noqa: F403
from .sources import *  # noqa: F403
from .sources import tensor as tensor

__all__ = [
    "create_tensor",
    "empty",
    "empty_like",
    "full",
    "full_like",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]
METHODS = ["new_empty", "new_full", "new_ones", "new_zeros"]
NOT_METHODS = set(__all__) - {"create_tensor"}
__getattr__ = also_here("cauchy_", "complex", "create_parameter", "geometric_", "polar")

_FILL_DTYPES = {
    **dict.fromkeys((bool, np.bool_), dtypes.bool_),
    **dict.fromkeys((complex, np.complex128), dtypes.complex128),
    np.complex64: dtypes.complex64,
}


def _fill_value(value: Any) -> Any:
    return float(value) if isinstance(value, str) else scalar(value)


def _place(x: Tensor, device: PlaceLike | None) -> PlaceLike | None:
    return x._spec.place if device is None else device


def _filled(
    value: Any,
    shape: Ints,
    dtype: DTypeLike,
    device: PlaceLike | None,
    requires_grad: bool,
    pin_memory: bool,
) -> Tensor:
    dims = ints(shape)
    is_here = device is None or device == current_place()
    if is_here and type(value) in SCALARS and not (requires_grad or pin_memory):
        return from_numbers(ops.full, dims, dtype, value)
    return create(
        lambda: ops.full(_fill_value(value), dims, dtype), device, requires_grad, pin_memory
    )


@public
def full(
    shape: Ints,
    fill_value: Number | str | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of one value. Without a dtype, real numbers get the default float dtype."""
    if dtype is None:
        is_truth = isinstance(fill_value, Operand) and fill_value._spec is SCALARS[bool]
        dtype = _FILL_DTYPES.get(bool if is_truth else type(fill_value)) or default_float()
    return _filled(fill_value, shape, dtype, device, requires_grad, pin_memory)


@public_with(spreads="shape")
def zeros(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of zeros."""
    return _filled(0, shape, dtype or default_float(), device, requires_grad, pin_memory)


@public_with(spreads="shape")
def ones(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of ones."""
    return _filled(1, shape, dtype or default_float(), device, requires_grad, pin_memory)


#: Zeros are a fit start for a tensor that will be overwritten, and keep a seeded run repeatable.
empty = zeros


@public
def fill_constant(
    shape: Ints,
    dtype: DTypeLike,
    value: Number | str | Tensor,
    force_cpu: bool = False,
    out: Tensor | None = None,
    place: PlaceLike | None = None,
    name: str | None = None,
) -> Tensor:
    """`full`, with its older order of arguments."""
    return full(shape, value, dtype, device=CPUPlace() if force_cpu else place)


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
    return _filled(
        fill_value, x.dims, dtype or x.dtype, _place(x, device), requires_grad, pin_memory
    )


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
    return _filled(0, x.dims, dtype or x.dtype, _place(x, device), requires_grad, pin_memory)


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
    return _filled(1, x.dims, dtype or x.dtype, _place(x, device), requires_grad, pin_memory)


empty_like = zeros_like


@public_with(shape="size")
def new_full(
    x: Tensor,
    size: Ints,
    fill_value: Number | Tensor,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of one value, with the dtype and place of `x` unless given."""
    return _filled(fill_value, size, dtype or x.dtype, _place(x, device), requires_grad, pin_memory)


@public_with(spreads="size", shape="size")
def new_zeros(
    x: Tensor,
    size: Ints,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Zeros, with the dtype and place of `x` unless given."""
    return _filled(0, size, dtype or x.dtype, _place(x, device), requires_grad, pin_memory)


@public_with(spreads="size", shape="size")
def new_ones(
    x: Tensor,
    size: Ints,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Ones, with the dtype and place of `x` unless given."""
    return _filled(1, size, dtype or x.dtype, _place(x, device), requires_grad, pin_memory)


new_empty = new_zeros


@public
def create_tensor(dtype: DTypeLike, name: str | None = None, persistable: bool = False) -> Tensor:
    """A tensor that is not initialized, for `assign` or `out=` to give a shape and values to."""
    x = memory.unset(zeros([0], dtype))
    x.name, x.persistable = name or x.name, persistable
    return x


@public
def create_global_var(
    shape: Ints,
    value: float,
    dtype: DTypeLike,
    persistable: bool = False,
    force_cpu: bool = False,
    name: str | None = None,
) -> Tensor:
    """A tensor that starts as `value`, and keeps what one run of a Program writes for the next."""
    spec = ops.Spec(ints(shape), dtype, CPUPlace() if force_cpu else None)
    return variables.filled(value, spec, name or unique_name("global_var"))
