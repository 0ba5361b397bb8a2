"""What a tensor or a dtype is like."""

from typing import NamedTuple

import numpy as np

from paddle import ops
from paddle.devices import DTypeLike, as_dtype, dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor

from .conventions import public
from .sources import to_tensor

__all__ = [
    "finfo",
    "iinfo",
    "imag",
    "is_complex",
    "is_floating_point",
    "is_integer",
    "rank",
    "real",
    "shape",
]
NOT_METHODS = ["finfo", "iinfo", "shape"]


@public
def shape(input: Tensor) -> Tensor:
    """The sizes of the axes as an int64 tensor. A Program gives the real ones when it runs."""
    return to_tensor(input.dims, dtypes.int64, input._spec.place)


@public
def rank(input: Tensor) -> Tensor:
    """The number of axes as a 0-D int32 tensor."""
    return to_tensor(len(input.dims), dtypes.int32, input._spec.place)


@public
def is_complex(x: Tensor) -> bool:
    """Whether a tensor holds complex numbers."""
    return x._spec.dtype in dtypes.COMPLEX


@public
def is_floating_point(x: Tensor) -> bool:
    """Whether a tensor holds real floating-point numbers."""
    return x._spec.dtype in dtypes.FLOAT


@public
def is_integer(x: Tensor) -> bool:
    """Whether a tensor holds integers. Bools do not count."""
    return x._spec.dtype in dtypes.INTEGER


@public
def real(x: Tensor, name: str | None = None) -> Tensor:
    """The real part of each element, which for a complex tensor is a view."""
    return ops.as_real(x)[..., 0] if x.dtype.kind == "c" else ops.real(x)


@public
def imag(x: Tensor, name: str | None = None) -> Tensor:
    """A view of the imaginary parts of a complex tensor."""
    return ops.as_real(x)[..., 1]


class FloatInfo(NamedTuple):
    min: float
    max: float
    eps: float
    resolution: float
    smallest_normal: float
    tiny: float
    bits: int
    dtype: str


class IntegerInfo(NamedTuple):
    min: int
    max: int
    bits: int
    dtype: str


@public
def finfo(dtype: DTypeLike) -> FloatInfo:
    """The range and precision of a float dtype, or of the parts of a complex one."""
    dtype = as_dtype(dtype)
    if not dtype.is_inexact:
        raise invalid_argument(f"got dtype {dtype.label}, expected a float or complex dtype")
    info = dtype.finfo
    low, high, eps, tiny = map(float, (info.min, info.max, info.eps, info.tiny))
    return FloatInfo(low, high, eps, 10.0**-info.precision, tiny, tiny, info.bits, info.dtype.name)


@public
def iinfo(dtype: DTypeLike) -> IntegerInfo:
    """The range of an integer dtype."""
    dtype = as_dtype(dtype)
    if dtype not in dtypes.INTEGER:
        raise invalid_argument(f"got dtype {dtype.label}, expected an integer dtype")
    info = np.iinfo(dtype.numpy)
    return IntegerInfo(info.min, info.max, info.bits, dtype.label)
