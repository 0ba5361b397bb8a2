"""Functions of the parts of a float: its sign, its exponent and its special values."""

import math

from paddle import ops
from paddle.engine import Tensor
from paddle.ops.math.complex_numbers import on_parts

from .arguments import Number, scalar
from .attribute import finfo
from .conventions import public
from .twins import in_place

__all__ = [
    "copysign",
    "copysign_",
    "frac",
    "frac_",
    "frexp",
    "isfinite",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "ldexp",
    "ldexp_",
    "nan_to_num",
    "nan_to_num_",
    "nextafter",
    "signbit",
]


@public
def isnan(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is NaN."""
    return ops.isnan(x)


@public
def isinf(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is infinite."""
    return ops.isinf(x)


@public
def isfinite(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is neither NaN nor infinite."""
    return ops.isfinite(x)


@public
def isposinf(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is plus infinity."""
    return ops.isinf(x) & (x == math.inf)


@public
def isneginf(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is minus infinity."""
    return ops.isinf(x) & (x == -math.inf)


@public
def nan_to_num(
    x: Tensor,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    name: str | None = None,
) -> Tensor:
    """`x` with numbers for NaN and the infinities, which by default become its dtype's limits."""
    if not x.dtype.is_inexact:
        return ops.copy(x)
    limit = finfo(x.dtype).max
    high, low = limit if posinf is None else posinf, -limit if neginf is None else neginf
    return on_parts(lambda part: ops.nan_to_num(part, *map(scalar, (nan, high, low))), x)


@public
def signbit(x: Tensor, name: str | None = None) -> Tensor:
    """Whether the sign bit of each element is set, as it is for -0.0."""
    return ops.signbit(x)


@public
def copysign(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """The magnitudes of `x` with the signs of `y`."""
    return ops.copysign(x, y)


@public
def frac(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """What `trunc` leaves over. It has the sign of `x`."""
    return ops.frac(x)


@public
def frexp(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Mantissas of magnitude from 0.5 up to 1, and exponents, which `ldexp` puts together."""
    return ops.frexp(x)


@public
def ldexp(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """`x * 2 ** y`, even where the power alone would overflow."""
    return ops.ldexp(x, y)


@public
def nextafter(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """The float that follows each element of `x`, in the direction of `y`."""
    return ops.nextafter(x, y)


nan_to_num_ = in_place(nan_to_num)
copysign_ = in_place(copysign)
frac_ = in_place(frac)
ldexp_ = in_place(ldexp)
