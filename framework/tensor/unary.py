"""Functions of each element of one tensor. `math` has them too, as in Paddle."""

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_type
from paddle.engine.eager.tensor import Tensor

from .arguments import named

__all__ = [
    "abs",
    "acos",
    "asin",
    "atan",
    "ceil",
    "conj",
    "cos",
    "cosh",
    "erf",
    "exp",
    "expm1",
    "floor",
    "isfinite",
    "isinf",
    "isnan",
    "log",
    "log10",
    "log1p",
    "log2",
    "neg",
    "negative",
    "reciprocal",
    "round",
    "rsqrt",
    "sigmoid",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "tan",
    "tanh",
    "trunc",
]


def abs(x: Tensor, name: str | None = None) -> Tensor:
    """The magnitude of each element."""
    return ops.abs(x)


def neg(x: Tensor, name: str | None = None) -> Tensor:
    """Each element with its sign changed."""
    return ops.negative(x)


def sign(x: Tensor, name: str | None = None) -> Tensor:
    """-1, 0 or 1 by the sign of each element. NaN stays NaN."""
    return ops.sign(x)


def square(x: Tensor, name: str | None = None) -> Tensor:
    """The square of each element."""
    return ops.square(x)


def sqrt(x: Tensor, name: str | None = None) -> Tensor:
    """The square root of each element."""
    return ops.sqrt(x)


def rsqrt(x: Tensor, name: str | None = None) -> Tensor:
    """One over the square root of each element."""
    return ops.rsqrt(x)


def reciprocal(x: Tensor, name: str | None = None) -> Tensor:
    """One over each element."""
    return ops.reciprocal(x)


def floor(x: Tensor, name: str | None = None) -> Tensor:
    """Each element rounded down."""
    return ops.floor(x)


def ceil(x: Tensor, name: str | None = None) -> Tensor:
    """Each element rounded up."""
    return ops.ceil(x)


def trunc(input: Tensor, name: str | None = None) -> Tensor:
    """Each element rounded towards zero."""
    return ops.trunc(input)


def exp(x: Tensor, name: str | None = None) -> Tensor:
    """e to the power of each element."""
    return ops.exp(x)


def expm1(x: Tensor, name: str | None = None) -> Tensor:
    """`exp(x) - 1`, accurate near 0."""
    return ops.expm1(x)


def log(x: Tensor, name: str | None = None) -> Tensor:
    """The natural logarithm of each element."""
    return ops.log(x)


def log1p(x: Tensor, name: str | None = None) -> Tensor:
    """`log(1 + x)`, accurate near 0."""
    return ops.log1p(x)


def log2(x: Tensor, name: str | None = None) -> Tensor:
    """The logarithm to base 2 of each element."""
    return ops.log2(x)


def log10(x: Tensor, name: str | None = None) -> Tensor:
    """The logarithm to base 10 of each element."""
    return ops.log10(x)


def sin(x: Tensor, name: str | None = None) -> Tensor:
    """The sine of each angle, given in radians."""
    return ops.sin(x)


def cos(x: Tensor, name: str | None = None) -> Tensor:
    """The cosine of each angle, given in radians."""
    return ops.cos(x)


def tan(x: Tensor, name: str | None = None) -> Tensor:
    """The tangent of each angle, given in radians."""
    return ops.tan(x)


def asin(x: Tensor, name: str | None = None) -> Tensor:
    """The angle in radians that has each sine."""
    return ops.asin(x)


def acos(x: Tensor, name: str | None = None) -> Tensor:
    """The angle in radians that has each cosine."""
    return ops.acos(x)


def atan(x: Tensor, name: str | None = None) -> Tensor:
    """The angle in radians that has each tangent."""
    return ops.atan(x)


def sinh(x: Tensor, name: str | None = None) -> Tensor:
    """The hyperbolic sine of each element."""
    return ops.sinh(x)


def cosh(x: Tensor, name: str | None = None) -> Tensor:
    """The hyperbolic cosine of each element."""
    return ops.cosh(x)


def tanh(x: Tensor, name: str | None = None) -> Tensor:
    """The hyperbolic tangent of each element."""
    return ops.tanh.__call__(x)


def sigmoid(x: Tensor, name: str | None = None) -> Tensor:
    """`1 / (1 + exp(-x))` for each element."""
    return ops.sigmoid(x)


def erf(x: Tensor, name: str | None = None) -> Tensor:
    """The error function of each element."""
    return ops.erf(x)


def conj(x: Tensor, name: str | None = None) -> Tensor:
    """The complex conjugate of each element."""
    return ops.conj(x)


def isnan(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is NaN."""
    return ops.isnan(x)


def isinf(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is infinite."""
    return ops.isinf(x)


def isfinite(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is neither NaN nor infinite."""
    return ops.isfinite(x)


@named
def round(x: Tensor, decimals: int = 0, name: str | None = None) -> Tensor:
    """Each element rounded to `decimals` places. A half goes to the even neighbour."""
    if decimals == 0 or (decimals > 0 and not x.dtype.is_inexact):
        return ops.round(x)
    if x.dtype not in dtypes.FLOAT:
        raise invalid_type(f"got dtype {x.dtype.label} and decimals {decimals}, expected floats")
    wide, unit = ops.convert(x, dtypes.float64), 10.0 ** (decimals if decimals > 0 else -decimals)
    rounded = ops.round(wide * unit) / unit if decimals > 0 else ops.round(wide / unit) * unit
    return ops.convert(ops.where(ops.isinf(rounded), wide, rounded), x.dtype)


negative = neg
