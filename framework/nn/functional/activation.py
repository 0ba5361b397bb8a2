"""Activation functions."""

from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, as_dtype
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, write_in_place
from paddle.tensor.arguments import surely
from paddle.tensor.conventions import public, public_with
from paddle.tensor.twins import in_place

from .data_format import is_channels_last

__all__ = [
    "celu",
    "elu",
    "elu_",
    "gelu",
    "glu",
    "gumbel_softmax",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "leaky_relu",
    "leaky_relu_",
    "log_sigmoid",
    "log_softmax",
    "logsigmoid",
    "maxout",
    "mish",
    "prelu",
    "relu",
    "relu6",
    "relu_",
    "rrelu",
    "selu",
    "silu",
    "softmax",
    "softmax_",
    "softplus",
    "softshrink",
    "softsign",
    "swiglu",
    "swish",
    "tanhshrink",
    "thresholded_relu",
    "thresholded_relu_",
]

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
_IS_APPROXIMATE: dict[Any, bool] = {False: False, True: True, "none": False, "tanh": True}


@public
def relu(x: Tensor, name: str | None = None) -> Tensor:
    """max(x, 0)."""
    return ops.relu(x)


@public
def relu6(x: Tensor, name: str | None = None) -> Tensor:
    """min(max(x, 0), 6)."""
    return ops.relu6(x)


@public
def leaky_relu(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    """x above zero, and negative_slope * x below."""
    return ops.leaky_relu(x, negative_slope)


@public
def elu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """x above zero, and alpha * (exp(x) - 1) below."""
    return ops.elu(x, alpha)


@public
def selu(
    x: Tensor, scale: float = SELU_SCALE, alpha: float = SELU_ALPHA, name: str | None = None
) -> Tensor:
    """scale * elu(x, alpha)."""
    return ops.selu(x, scale, alpha)


@public
def celu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """x above zero, and alpha * (exp(x / alpha) - 1) below."""
    return ops.celu(x, alpha)


@public
def gelu(x: Tensor, approximate: bool | str = False, name: str | None = None) -> Tensor:
    """x times the normal distribution function of x, or times its approximation by tanh."""
    if approximate not in _IS_APPROXIMATE:
        raise invalid_argument(
            f"got approximate={approximate!r}, expected one of {list(_IS_APPROXIMATE)}"
        )
    return ops.gelu(x, _IS_APPROXIMATE[approximate])


@public
def silu(x: Tensor, inplace: bool = False, name: str | None = None) -> Tensor:
    """x * sigmoid(x)."""
    return write_in_place(x, ops.silu(ops.copy(x))) if inplace else ops.silu(x)


@public
def swish(x: Tensor, name: str | None = None) -> Tensor:
    """Another name for `silu`."""
    return ops.silu(x)


@public
def mish(x: Tensor, name: str | None = None) -> Tensor:
    """x * tanh(softplus(x))."""
    return ops.mish(x)


@public
def softplus(x: Tensor, beta: float = 1, threshold: float = 20, name: str | None = None) -> Tensor:
    """log(1 + exp(beta * x)) / beta, and x itself where beta * x is above the threshold."""
    return ops.softplus(x, beta, threshold)


@public
def softsign(x: Tensor, name: str | None = None) -> Tensor:
    """x / (1 + |x|)."""
    return ops.softsign(x)


@public
def log_sigmoid(x: Tensor, name: str | None = None) -> Tensor:
    """log(sigmoid(x))."""
    return ops.log_sigmoid(x)


@public
def hardtanh(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    """x, limited to the range from `min` to `max`."""
    return ops.hardtanh(x, min, max)


@public
def hardsigmoid(
    x: Tensor, slope: float = 0.1666667, offset: float = 0.5, name: str | None = None
) -> Tensor:
    """slope * x + offset, limited to the range from 0 to 1."""
    return ops.hardsigmoid(x, slope, offset)


@public
def hardswish(x: Tensor, name: str | None = None) -> Tensor:
    """x * relu6(x + 3) / 6."""
    return ops.hardswish(x)


@public
def softmax(
    x: Tensor,
    axis: int = -1,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """exp(x), scaled to sum to 1 along an axis. `x` is first cast to `dtype`, if one is given."""
    return ops.softmax(x if dtype is None else ops.cast(x, dtype), axis)


@public
def log_softmax(
    x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """The logarithm of `softmax`, without its underflow."""
    return ops.log_softmax(x if dtype is None else ops.cast(x, dtype), axis)


@public
def glu(x: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """a * sigmoid(b), where a and b are the halves of x along an axis."""
    return ops.glu(x, axis)


@public_with(lambd="threshold")
def hardshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """0 within the threshold of zero, and x elsewhere."""
    return ops.hardshrink(x, threshold)


@public_with(lambd="threshold")
def softshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """x, moved towards zero by at most the threshold."""
    return ops.softshrink(x, threshold)


@public
def tanhshrink(x: Tensor, name: str | None = None) -> Tensor:
    """x - tanh(x)."""
    return ops.tanhshrink(x)


@public
def thresholded_relu(
    x: Tensor, threshold: float = 1.0, value: float = 0.0, name: str | None = None
) -> Tensor:
    """x above the threshold, and `value` elsewhere."""
    return ops.thresholded_relu(x, threshold, value)


@public
def prelu(x: Tensor, weight: Tensor, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """x above zero, and weight * x below. There is one weight, or one for each channel."""
    return ops.prelu(x, weight, -1 if is_channels_last(data_format) else 1)


@public
def rrelu(
    x: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = True,
    name: str | None = None,
) -> Tensor:
    """`leaky_relu` with a random slope for each element while training, and else their mean."""
    if not 0 <= lower <= upper <= 1:
        raise invalid_argument(
            f"got lower {lower} and upper {upper}, expected 0 <= lower <= upper <= 1"
        )
    if training:
        return ops.rrelu(x, ops.next_key(), lower, upper)
    return ops.leaky_relu(x, (lower + upper) / 2)


@public
def maxout(x: Tensor, groups: int, axis: int = 1, name: str | None = None) -> Tensor:
    """The largest of each `groups` neighbouring channels."""
    return ops.maxout(x, groups, axis)


@public
def swiglu(x: Tensor, y: Tensor | None = None, name: str | None = None) -> Tensor:
    """silu(x) * y. Without `y`, they are the halves of x along its last axis."""
    return ops.swiglu(x, y)


@public_with(logits="x", tau="temperature")
def gumbel_softmax(
    x: Tensor, temperature: float = 1.0, hard: bool = False, axis: int = -1, name: str | None = None
) -> Tensor:
    """A differentiable sample from the distribution softmax(x). `hard` makes it one-hot."""
    if surely(lambda x: (x <= 0) | (x != x), temperature):
        raise invalid_argument(f"got temperature {temperature}, expected a positive number")
    return ops.gumbel_softmax(x, ops.next_key(), temperature, hard, axis)


@public
def softmax_(
    x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """`softmax`, written to `x`, which is returned. With another `dtype`, `x` is left alone."""
    is_own_dtype = dtype is None or as_dtype(dtype) is x.dtype
    return _softmax_in_place(x, axis) if is_own_dtype else softmax(x, axis, dtype)


_softmax_in_place = in_place(softmax)
logsigmoid = log_sigmoid
relu_ = in_place(relu)
elu_ = in_place(elu)
hardtanh_ = in_place(hardtanh)
leaky_relu_ = in_place(leaky_relu)
thresholded_relu_ = in_place(thresholded_relu)
