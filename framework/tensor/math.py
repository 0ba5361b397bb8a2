"""Arithmetic. As in Paddle, the functions of `unary` and `reduction` are here too."""

import functools
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine.eager.tensor import Tensor
from paddle.engine.graph.operand import Operand
from paddle.ops.sizes import broadcast_shapes, may_match

from .arguments import Number, ints, scalar, tensors
from .conventions import public
from .reduction import *  # noqa: F403
from .twins import in_place
from .unary import *  # noqa: F403

__all__ = [
    "add",
    "add_",
    "add_n",
    "atan2",
    "broadcast_shape",
    "clip",
    "clip_",
    "divide",
    "divide_",
    "floor_divide",
    "floor_divide_",
    "floor_mod",
    "floor_mod_",
    "logaddexp",
    "maximum",
    "minimum",
    "mm",
    "mod",
    "mod_",
    "multiply",
    "multiply_",
    "outer",
    "pow",
    "pow_",
    "remainder",
    "remainder_",
    "scale",
    "scale_",
    "subtract",
    "subtract_",
]
NOT_METHODS = ["broadcast_shape"]


@public
def add(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """The sum of two tensors that broadcast together."""
    return ops.add.__call__(x, y)


@public
def subtract(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """`x` minus `y`, element by element."""
    return ops.subtract.__call__(x, y)


@public
def multiply(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """The product of two tensors, element by element."""
    return ops.multiply.__call__(x, y)


@public
def divide(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """`x` over `y`, element by element. Integers give floats."""
    return ops.divide.__call__(x, y)


@public
def floor_divide(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """`x` over `y`, rounded towards minus infinity."""
    return ops.floor_divide(x, y)


@public
def remainder(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """What `floor_divide` leaves over. It has the sign of `y`."""
    return ops.remainder(x, y)


@public
def pow(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """`x` to the power of `y`, element by element."""
    return ops.power(x, y)


@public
def maximum(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """The larger of each pair of elements. NaN wins."""
    return ops.maximum(x, y)


@public
def minimum(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """The smaller of each pair of elements. NaN wins."""
    return ops.minimum(x, y)


@public
def atan2(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """The angle in radians whose tangent is `x / y`, in the quadrant that their signs give."""
    return ops.atan2(x, y)


@public
def logaddexp(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """`log(exp(x) + exp(y))`, without overflow."""
    return ops.logaddexp(x, y)


mod = floor_mod = remainder

_ACTIVATIONS = ("gelu", "relu", "sigmoid", "silu", "softmax", "tanh")


def _for_integers(number: Any) -> Any:
    return int(number) if isinstance(number, float) and number.is_integer() else number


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
    if not x.dtype.is_inexact:
        scale, bias = _for_integers(scale), _for_integers(bias)
    out = ops.scale(x, scalar(scale), bias, bias_after_scale)
    out = out if x.dtype.is_inexact else ops.convert(out, x.dtype)
    return out if act is None else ops.TABLE[act](out)


@public
def clip(
    x: Tensor,
    min: float | Tensor | None = None,
    max: float | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Each element raised to `min` or lowered to `max`, where it lies beyond them."""
    if isinstance(min, int | float) and isinstance(max, int | float) and min > max:
        raise invalid_argument(f"clip: got min {min} and max {max}, expected min <= max")
    return ops.clip(x, min, max)


@public
def add_n(inputs: Tensor | Sequence[Tensor], name: str | None = None) -> Tensor:
    """The sum of a list of tensors of one shape."""
    first, *others = [inputs] if isinstance(inputs, Operand) else tensors(inputs)
    for x in others:
        if not may_match(x.dims, first.dims):
            raise invalid_argument(f"got shapes {first.shape} and {x.shape}, expected equal ones")
    return functools.reduce(ops.add, others, first) if others else ops.copy(first)


@public
def mm(input: Tensor, mat2: Tensor, name: str | None = None) -> Tensor:
    """The matrix product, as `matmul` gives it."""
    return ops.matmul(input, mat2)


@public
def outer(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The matrix of each element of `x` times each element of `y`."""
    return ops.multiply(ops.reshape(x, (-1, 1)), ops.reshape(y, (1, -1)))


@public
def broadcast_shape(x_shape: Sequence[int], y_shape: Sequence[int]) -> list[int]:
    """The shape of an elementwise result for operands of these shapes."""
    return list(broadcast_shapes(ints(x_shape), ints(y_shape)))


add_ = in_place(add)
subtract_ = in_place(subtract)
multiply_ = in_place(multiply)
divide_ = in_place(divide)
floor_divide_ = in_place(floor_divide)
remainder_ = in_place(remainder)
pow_ = in_place(pow)
scale_ = in_place(scale)
clip_ = in_place(clip)
mod_ = floor_mod_ = remainder_
