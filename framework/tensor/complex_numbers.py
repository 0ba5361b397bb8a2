"""Functions that build complex numbers and take them apart."""

from paddle import ops
from paddle.devices import dtypes
from paddle.engine import Tensor

from .conventions import public

__all__ = [
    "angle",
    "complex",
    "conj",
    "isreal",
    "polar",
    "sgn",
]
NOT_METHODS = ["complex"]


@public
def complex(
    real: Tensor, imag: Tensor, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The complex numbers that have these real and imaginary parts."""
    return ops.complex(real, imag)


@public
def polar(
    abs: Tensor, angle: Tensor, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The complex numbers that have these magnitudes, and these angles in radians."""
    return ops.polar(abs, angle)


@public
def conj(x: Tensor, name: str | None = None) -> Tensor:
    """The complex conjugate of each element."""
    return ops.conj(x)


@public
def angle(x: Tensor, name: str | None = None) -> Tensor:
    """The angle of each element in the complex plane, in radians."""
    return ops.angle(x)


@public
def sgn(x: Tensor, name: str | None = None) -> Tensor:
    """Each element over its magnitude, and 0 for 0."""
    return ops.sgn(x)


@public
def isreal(x: Tensor, name: str | None = None) -> Tensor:
    """Whether the imaginary part of each element is 0."""
    return ops.imag(x) == 0 if x.dtype.kind == "c" else ops.full_like(x, True, dtypes.bool_)
