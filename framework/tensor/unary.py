"""Functions of each element of one tensor. `math` has them too, as in Paddle."""

import math

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_type
from paddle.engine import Tensor
from paddle.ops.math.complex_numbers import on_parts

from .arguments import single
from .conventions import public
from .twins import in_place

__all__ = [
    "abs",
    "abs_",
    "acos",
    "acos_",
    "acosh",
    "acosh_",
    "asin",
    "asin_",
    "asinh",
    "asinh_",
    "atan",
    "atan_",
    "atanh",
    "atanh_",
    "ceil",
    "ceil_",
    "cos",
    "cos_",
    "cosh",
    "cosh_",
    "deg2rad",
    "erf",
    "erf_",
    "exp",
    "exp_",
    "expm1",
    "expm1_",
    "floor",
    "floor_",
    "log",
    "log10",
    "log10_",
    "log1p",
    "log1p_",
    "log2",
    "log2_",
    "log_",
    "neg",
    "neg_",
    "negative",
    "positive",
    "rad2deg",
    "reciprocal",
    "reciprocal_",
    "round",
    "round_",
    "rsqrt",
    "rsqrt_",
    "sigmoid",
    "sigmoid_",
    "sign",
    "sin",
    "sin_",
    "sinh",
    "sinh_",
    "sqrt",
    "sqrt_",
    "square",
    "square_",
    "tan",
    "tan_",
    "tanh",
    "tanh_",
    "trunc",
    "trunc_",
]


@public
def abs(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The magnitude of each element."""
    return ops.abs(x)


@public
def neg(x: Tensor, name: str | None = None) -> Tensor:
    """Each element with its sign changed."""
    return ops.negative(x)


@public
def positive(x: Tensor, name: str | None = None) -> Tensor:
    """`x` itself, as `+x` gives it."""
    if x.dtype is dtypes.bool_:
        raise invalid_type("got dtype bool, expected a number")
    return x


@public
def sign(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """-1, 0 or 1 by the sign of each element, or `x / abs(x)` if it is complex. NaN stays NaN."""
    return ops.sgn(x) if x.dtype.kind == "c" else ops.sign(x)


@public
def square(x: Tensor, name: str | None = None) -> Tensor:
    """The square of each element."""
    return ops.square(x)


@public
def sqrt(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The square root of each element."""
    return ops.sqrt(x)


@public
def rsqrt(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """One over the square root of each element."""
    return ops.rsqrt(x)


@public
def reciprocal(x: Tensor, name: str | None = None) -> Tensor:
    """One over each element."""
    return ops.reciprocal(x)


@public
def floor(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Each element rounded down."""
    return ops.floor(x)


@public
def ceil(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Each element rounded up."""
    return ops.ceil(x)


@public
def trunc(input: Tensor, name: str | None = None) -> Tensor:
    """Each element rounded towards zero."""
    return ops.trunc(input)


@public
def exp(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """e to the power of each element."""
    return ops.exp(x)


@public
def expm1(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """`exp(x) - 1`, accurate near 0."""
    return ops.expm1(x)


@public
def log(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The natural logarithm of each element."""
    return ops.log(x)


@public
def log1p(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """`log(1 + x)`, accurate near 0."""
    return ops.log1p(x)


@public
def log2(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The logarithm to base 2 of each element."""
    return ops.log2(x)


@public
def log10(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The logarithm to base 10 of each element."""
    return ops.log10(x)


@public
def sin(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The sine of each angle, given in radians."""
    return ops.sin(x)


@public
def cos(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The cosine of each angle, given in radians."""
    return ops.cos(x)


@public
def tan(x: Tensor, name: str | None = None) -> Tensor:
    """The tangent of each angle, given in radians."""
    return ops.tan(x)


@public
def asin(x: Tensor, name: str | None = None) -> Tensor:
    """The angle in radians that has each sine."""
    return ops.asin(x)


@public
def acos(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The angle in radians that has each cosine."""
    return ops.acos(x)


@public
def atan(x: Tensor, name: str | None = None) -> Tensor:
    """The angle in radians that has each tangent."""
    return ops.atan(x)


@public
def sinh(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic sine of each element."""
    return ops.sinh(x)


@public
def cosh(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic cosine of each element."""
    return ops.cosh(x)


@public
def tanh(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic tangent of each element."""
    return ops.tanh.__call__(x)


@public
def asinh(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse hyperbolic sine of each element."""
    return ops.asinh(x)


@public
def acosh(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The inverse hyperbolic cosine of each element."""
    return ops.acosh(x)


@public
def atanh(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The inverse hyperbolic tangent of each element."""
    return ops.atanh(x)


@public
def deg2rad(x: Tensor, name: str | None = None) -> Tensor:
    """Each angle in degrees, as radians."""
    return ops.multiply(x, math.pi / 180)


@public
def rad2deg(x: Tensor, name: str | None = None) -> Tensor:
    """Each angle in radians, as degrees."""
    return ops.multiply(x, 180 / math.pi)


@public
def sigmoid(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """`1 / (1 + exp(-x))` for each element."""
    return ops.sigmoid(x)


@public
def erf(x: Tensor, name: str | None = None) -> Tensor:
    """The error function of each element."""
    return ops.erf(x)


@public
def round(
    x: Tensor, decimals: int = 0, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Each element rounded to `decimals` places. A half goes to the even neighbour."""
    if decimals := single(decimals):
        return on_parts(lambda part: ops.round_decimals(part, decimals), x)
    return on_parts(ops.round, x)


negative = neg


abs_ = in_place(abs)
neg_ = in_place(neg)
square_ = in_place(square)
sqrt_ = in_place(sqrt)
rsqrt_ = in_place(rsqrt)
reciprocal_ = in_place(reciprocal)
floor_ = in_place(floor)
ceil_ = in_place(ceil)
trunc_ = in_place(trunc)
round_ = in_place(round)
exp_ = in_place(exp)
expm1_ = in_place(expm1)
log_ = in_place(log)
log1p_ = in_place(log1p)
log2_ = in_place(log2)
log10_ = in_place(log10)
sin_ = in_place(sin)
cos_ = in_place(cos)
tan_ = in_place(tan)
asin_ = in_place(asin)
acos_ = in_place(acos)
atan_ = in_place(atan)
sinh_ = in_place(sinh)
cosh_ = in_place(cosh)
tanh_ = in_place(tanh)
sigmoid_ = in_place(sigmoid)
erf_ = in_place(erf)
asinh_ = in_place(asinh)
acosh_ = in_place(acosh)
atanh_ = in_place(atanh)
