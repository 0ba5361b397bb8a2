"""Activation functions."""

from typing import Any

from paddle import ops
from paddle.devices import DTypeLike
from paddle.devices.errors import invalid_argument
from paddle.engine.eager.tensor import Tensor
from paddle.engine.graph.operand import write_in_place

__all__ = [
    "celu",
    "elu",
    "gelu",
    "glu",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "leaky_relu",
    "log_sigmoid",
    "log_softmax",
    "mish",
    "relu",
    "relu6",
    "relu_",
    "selu",
    "silu",
    "softmax",
    "softplus",
    "softsign",
    "swish",
]

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
_IS_APPROXIMATE: dict[Any, bool] = {False: False, True: True, "none": False, "tanh": True}


def relu(x: Tensor, name: str | None = None) -> Tensor:
    """max(x, 0)."""
    return ops.relu(x)


def relu_(x: Tensor, name: str | None = None) -> Tensor:
    """`relu`, in place."""
    return write_in_place(x, ops.relu(x))


def relu6(x: Tensor, name: str | None = None) -> Tensor:
    """min(max(x, 0), 6)."""
    return ops.relu6(x)


def leaky_relu(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    """x above zero, and negative_slope * x below."""
    return ops.leaky_relu(x, negative_slope)


def elu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """x above zero, and alpha * (exp(x) - 1) below."""
    return ops.elu(x, alpha)


def selu(
    x: Tensor, scale: float = SELU_SCALE, alpha: float = SELU_ALPHA, name: str | None = None
) -> Tensor:
    """scale * elu(x, alpha)."""
    return ops.selu(x, scale, alpha)


def celu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """x above zero, and alpha * (exp(x / alpha) - 1) below."""
    return ops.celu(x, alpha)


def gelu(x: Tensor, approximate: bool | str = False, name: str | None = None) -> Tensor:
    """x times the normal distribution function of x, or times its approximation by tanh."""
    if approximate not in _IS_APPROXIMATE:
        raise invalid_argument(
            f"gelu: got approximate={approximate!r}, expected one of {list(_IS_APPROXIMATE)}"
        )
    return ops.gelu(x, _IS_APPROXIMATE[approximate])


def silu(x: Tensor, inplace: bool = False, name: str | None = None) -> Tensor:
    """x * sigmoid(x)."""
    return write_in_place(x, ops.silu(ops.copy(x))) if inplace else ops.silu(x)


def swish(x: Tensor, name: str | None = None) -> Tensor:
    """Another name for `silu`."""
    return ops.silu(x)


def mish(x: Tensor, name: str | None = None) -> Tensor:
    """x * tanh(softplus(x))."""
    return ops.mish(x)


def softplus(x: Tensor, beta: float = 1, threshold: float = 20, name: str | None = None) -> Tensor:
    """log(1 + exp(beta * x)) / beta, and x itself where beta * x is above the threshold."""
    return ops.softplus(x, beta, threshold)


def softsign(x: Tensor, name: str | None = None) -> Tensor:
    """x / (1 + |x|)."""
    return ops.softsign(x)


def log_sigmoid(x: Tensor, name: str | None = None) -> Tensor:
    """log(sigmoid(x))."""
    return ops.log_sigmoid(x)


def hardtanh(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    """x, limited to the range from `min` to `max`."""
    return ops.hardtanh(x, min, max)


def hardsigmoid(
    x: Tensor, slope: float = 0.1666667, offset: float = 0.5, name: str | None = None
) -> Tensor:
    """slope * x + offset, limited to the range from 0 to 1."""
    return ops.hardsigmoid(x, slope, offset)


def hardswish(x: Tensor, name: str | None = None) -> Tensor:
    """x * relu6(x + 3) / 6."""
    return ops.hardswish(x)


def softmax(
    x: Tensor,
    axis: int = -1,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """exp(x), scaled to sum to 1 along an axis. `x` is first cast to `dtype`, if one is given."""
    result = ops.softmax(x if dtype is None else ops.cast(x, dtype), axis)
    return result if out is None else write_in_place(out, result)


def log_softmax(
    x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """The logarithm of `softmax`, without its underflow."""
    return ops.log_softmax(x if dtype is None else ops.cast(x, dtype), axis)


def glu(x: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """a * sigmoid(b), where a and b are the halves of x along an axis."""
    return ops.glu(x, axis)
