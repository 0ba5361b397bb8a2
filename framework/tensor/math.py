"""Arithmetic. Programs also import many other functions of tensors from here, as Paddle allows."""

import functools
import sys
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import GRAD_ENABLED, Operand, Tensor, TensorArray, setting
from paddle.ops.core import sizes
from paddle.ops.core.sizes import may_match

from .arguments import Number, ints, scalar, surely, tensors
from .conventions import is_trained_leaf, public, public_with
from .joining import items_of
from .twins import in_place

__all__ = [
    "add",
    "add_",
    "add_n",
    "atan2",
    "broadcast_shape",
    "broadcast_shapes",
    "clamp",
    "clamp_",
    "clip",
    "clip_",
    "div",
    "div_",
    "divide",
    "divide_",
    "floor_divide",
    "floor_divide_",
    "floor_mod",
    "floor_mod_",
    "fmax",
    "fmin",
    "heaviside",
    "hypot",
    "hypot_",
    "increment",
    "lerp",
    "lerp_",
    "logaddexp",
    "maximum",
    "minimum",
    "mm",
    "mod",
    "mod_",
    "mul",
    "mul_",
    "multiply",
    "multiply_",
    "outer",
    "pow",
    "pow_",
    "remainder",
    "remainder_",
    "scale",
    "scale_",
    "sub",
    "sub_",
    "subtract",
    "subtract_",
    "true_divide",
]


def __getattr__(name: str) -> Any:
    package = sys.modules[__package__]
    if name not in getattr(package, "__all__", ()):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(package, name)


@public
def add(
    x: Tensor,
    y: Tensor | Number,
    name: str | None = None,
    *,
    alpha: Number = 1,
    out: Tensor | None = None,
) -> Tensor:
    """`x + alpha * y`, for tensors that broadcast together."""
    if type(alpha) is int and alpha == 1:
        return ops.add.__call__(x, y)
    return ops.add_scaled(x, y, _in_kind_of(x, alpha))


@public
def subtract(
    x: Tensor,
    y: Tensor | Number,
    name: str | None = None,
    *,
    alpha: Number = 1,
    out: Tensor | None = None,
) -> Tensor:
    """`x - alpha * y`, element by element."""
    if type(alpha) is int and alpha == 1:
        return ops.subtract.__call__(x, y)
    return ops.add_scaled(x, y, -_in_kind_of(x, alpha))


@public
def multiply(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The product of two tensors, element by element."""
    return ops.multiply.__call__(x, y)


@public
def divide(
    x: Tensor,
    y: Tensor | Number,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    rounding_mode: str | None = None,
) -> Tensor:
    """`x` over `y`, element by element. Integers give floats, unless the result is rounded."""
    if rounding_mode is None:
        return ops.divide.__call__(x, y)
    if rounding_mode not in ("trunc", "floor"):
        raise invalid_argument(
            f"got rounding_mode {rounding_mode!r}, expected None, 'trunc' or 'floor'"
        )
    return (ops.trunc_divide if rounding_mode == "trunc" else ops.floor_divide)(x, y)


@public
def true_divide(input: Tensor, other: Tensor | Number, *, out: Tensor | None = None) -> Tensor:
    """`divide`, with no rounding."""
    return ops.divide(input, other)


@public
def floor_divide(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`x` over `y`, rounded towards minus infinity."""
    return ops.floor_divide(x, y)


@public
def remainder(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """What `floor_divide` leaves over. It has the sign of `y`."""
    return ops.remainder(x, y)


@public
def pow(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`x` to the power of `y`, element by element."""
    return ops.power(x, y)


@public
def maximum(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The larger of each pair of elements. NaN wins."""
    return ops.maximum(x, y)


@public
def minimum(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The smaller of each pair of elements. NaN wins."""
    return ops.minimum(x, y)


@public
def fmax(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """The larger of each pair of elements. NaN loses."""
    return ops.fmax(x, y)


@public
def fmin(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """The smaller of each pair of elements. NaN loses."""
    return ops.fmin(x, y)


@public
def heaviside(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """0 where `x` is negative, 1 where it is positive, and `y` where it is 0."""
    return ops.heaviside(x, y)


@public_with(end="y")
def lerp(x: Tensor, y: Tensor, weight: Tensor | float, name: str | None = None) -> Tensor:
    """`x + weight * (y - x)`, exact at both ends."""
    return ops.lerp(x, y, weight)


@public
def hypot(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """`sqrt(x * x + y * y)`, even where the squares would overflow."""
    return ops.hypot(x, y)


@public
def atan2(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """The angle in radians whose tangent is `x / y`, in the quadrant that their signs give."""
    return ops.atan2(x, y)


@public
def logaddexp(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """`log(exp(x) + exp(y))`, without overflow."""
    return ops.logaddexp(x, y)


_ACTIVATIONS = ("gelu", "relu", "sigmoid", "silu", "softmax", "tanh")


def _in_kind_of(x: Tensor, number: Any) -> Any:
    """A whole number leaves integers as they are, even if it is written as a float."""
    is_whole = isinstance(number, float) and number.is_integer() and -(2**63) < number < 2**63
    return int(number) if is_whole and not x.dtype.is_inexact else number


@public
def scale(
    x: Tensor,
    scale: float | Tensor = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """`x * scale + bias`, or `(x + bias) * scale`, in the dtype of `x`; then the activation."""
    if act is not None and act not in _ACTIVATIONS:
        raise invalid_argument(f"got act {act!r}, expected None or one of {_ACTIVATIONS}")
    if x.dtype.is_inexact:
        out = ops.scale(x, scalar(scale), bias, bias_after_scale)
    else:
        numbers = [scalar(_in_kind_of(x, number)) for number in (scale, bias)]
        is_exact = not any(
            isinstance(n, float) or getattr(n, "dtype", 0) in dtypes.FLOAT for n in numbers
        )
        wide = x if is_exact else ops.convert(x, dtypes.float64)
        out = ops.convert(ops.scale(wide, *numbers, bias_after_scale), x.dtype)
    return out if act is None else ops.TABLE[act](out)


@public
def clip(
    x: Tensor,
    min: float | Tensor | None = None,
    max: float | Tensor | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Each element raised to `min` or lowered to `max`, where it lies beyond them."""
    if surely(lambda low, high: low > high, min, max):
        raise invalid_argument(f"clip: got min {min} and max {max}, expected min <= max")
    return ops.clip(x, _bound(min), _bound(max))


def _bound(value: Any) -> Any:
    """A vector of one element stands for a number."""
    return scalar(value) if isinstance(value, Operand) and value.dims == (1,) else value


@public
def increment(x: Tensor, value: float = 1.0, name: str | None = None) -> Tensor:
    """Add `value` to a tensor of one element in place, and return the tensor."""
    if 0 not in x.dims and not may_match((x.size,), (1,)):
        raise invalid_argument(f"got shape {x.shape}, expected one element")
    with setting(GRAD_ENABLED, GRAD_ENABLED.get() and not is_trained_leaf(x)):
        return add_(x, value if x.dtype.is_inexact else int(value))


@public
def add_n(inputs: Tensor | Sequence[Tensor], name: str | None = None) -> Tensor:
    """The sum of a list of tensors of one shape. A 0-D tensor counts as any of one element."""
    if isinstance(inputs, TensorArray):
        stacked = items_of(inputs).stack(0)
        return ops.convert(ops.sum(stacked, 0), stacked.dtype)
    first, *others = [inputs] if isinstance(inputs, Operand) else tensors(inputs)
    widest = max((first, *others), key=lambda x: x.ndim)
    for x in (first, *others):
        if not may_match(x.dims or (1,) * widest.ndim, widest.dims):
            raise invalid_argument(f"got shapes {widest.shape} and {x.shape}, expected equal ones")
    return functools.reduce(ops.add, others, first) if others else ops.copy(first)


@public
def mm(input: Tensor, mat2: Tensor, name: str | None = None) -> Tensor:
    """The matrix product, as `matmul` gives it."""
    return ops.matmul(input, mat2)


@public
def outer(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The matrix of each element of `x` times each element of `y`."""
    return ops.multiply(ops.reshape(x, (-1, 1)), ops.reshape(y, (1, -1)))


@public
def broadcast_shape(x_shape: Sequence[int], y_shape: Sequence[int]) -> list[int]:
    """The shape of an elementwise result for operands of these shapes."""
    return broadcast_shapes(x_shape, y_shape)


@public
def broadcast_shapes(*shapes: Sequence[int]) -> list[int]:
    """The shape that any number of shapes broadcast to. -1 stands for an unknown size."""
    given = [ints(shape) for shape in shapes]
    if any(isinstance(size, int) and size < -1 for shape in given for size in shape):
        raise invalid_argument(f"got shapes {[*map(list, given)]}, expected sizes of -1 or more")
    result = list(sizes.broadcast_shapes(*(tuple(1 if n == -1 else n for n in s) for s in given)))
    for shape in given:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            result[axis] = size if result[axis] == 1 else result[axis]
    return result


add_ = in_place(add)
subtract_ = in_place(subtract)
multiply_ = in_place(multiply)
divide_ = in_place(divide)
floor_divide_ = in_place(floor_divide)
remainder_ = in_place(remainder)
pow_ = in_place(pow)
scale_ = in_place(scale)
clip_ = in_place(clip)
hypot_ = in_place(hypot)
lerp_ = in_place(lerp)

sub = subtract
sub_ = subtract_
mul = multiply
mul_ = multiply_
div = divide
div_ = divide_
mod = floor_mod = remainder
mod_ = floor_mod_ = remainder_
clamp = clip
clamp_ = clip_
