"""Products, biases and activations."""

from collections.abc import Callable
from functools import partial

import paddle
from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.nn import functional as F
from paddle.tensor.conventions import public

__all__ = [
    "fused_bias_act", "fused_dropout_add", "fused_linear", "fused_linear_activation",
    "fused_matmul_bias",
]  # fmt: skip

Activation = Callable[[Tensor], Tensor]


def _geglu(x: Tensor) -> Tensor:
    gate, value = x.chunk(2, -1)
    return F.gelu(gate) * value


def _unchanged(x: Tensor) -> Tensor:
    return x


def activated(x: Tensor, name: str, **others: Activation) -> Tensor:
    """Apply the activation of that name."""
    known: dict[str, Activation] = {"gelu": F.gelu, "relu": F.relu, **others}
    if name not in known:
        raise invalid_argument(f"got activation {name!r}, expected one of {list(known)}")
    return known[name](x)


def plus(x: Tensor, term: Tensor | None) -> Tensor:
    """Add a term, if there is one, in the dtype of `x`."""
    return x if term is None else x + term.astype(x.dtype)


def quantized(x: Tensor, scale: float, round_type: int, top: float, bottom: float) -> Tensor:
    """Round `top * scale * x` to int8 within the bounds: ties go to even, or with type 1 away."""
    if round_type not in (0, 1) or not -128 <= bottom <= top <= 127:
        raise invalid_argument(
            f"got quant_round_type {round_type} and bounds {bottom} and {top}, expected 0 or 1 and "
            "bounds within int8"
        )
    x = x.astype(x.dtype.widened) * (top * scale)
    whole = x.trunc()
    rounded = whole + (2 * (x - whole)).trunc() if round_type else x.round()
    return rounded.clip(bottom, top).astype("int8")


@public
def fused_matmul_bias(
    x: Tensor,
    y: Tensor,
    bias: Tensor | None = None,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
) -> Tensor:
    """`matmul`, plus a bias."""
    return plus(paddle.matmul(x, y, transpose_x, transpose_y), bias)


@public
def fused_linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    transpose_weight: bool = False,
    name: str | None = None,
) -> Tensor:
    """`linear`, whose weight may be stored as [out, in]."""
    return F.linear(x, weight.t() if transpose_weight else weight, bias)


@public
def fused_linear_activation(
    x: Tensor,
    y: Tensor,
    bias: Tensor | None,
    trans_x: bool = False,
    trans_y: bool = False,
    activation: str | None = None,
) -> Tensor:
    """`fused_matmul_bias`, and then "relu", the tanh form of "gelu", or "none"."""
    out = fused_matmul_bias(x, y, bias, trans_x, trans_y)
    gelu = partial(F.gelu, approximate=True)
    return activated(out, activation or "none", gelu=gelu, none=_unchanged)


@public
def fused_bias_act(
    x: Tensor,
    bias: Tensor | None = None,
    dequant_scales: Tensor | None = None,
    shift: Tensor | None = None,
    smooth: Tensor | None = None,
    act_method: str = "gelu",
    compute_dtype: str = "default",
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> Tensor:
    """(activation(x * dequant_scales + bias) + shift) * smooth, as int8 if `quant_scale` > 0.

    "geglu" and "swiglu" gate the second half of the last axis with the first. An integer `x` needs
    a `compute_dtype` of "fp32", "fp16" or "bf16", which the result then has.
    """
    dtype = x.dtype
    if not dtype.is_inexact:
        named = {"fp32": paddle.float32, "fp16": paddle.float16, "bf16": paddle.bfloat16}
        if compute_dtype not in named:
            raise invalid_argument(f"got compute_dtype {compute_dtype!r}, expected {list(named)}")
        dtype = named[compute_dtype]
    x = ops.convert(x, dtype.widened)
    x = plus(x if dequant_scales is None else x * dequant_scales, bias)
    x = plus(activated(x, act_method, geglu=_geglu, swiglu=F.swiglu), shift)
    x = x if smooth is None else x * smooth
    if quant_scale > 0:
        return quantized(x, quant_scale, quant_round_type, quant_max_bound, quant_min_bound)
    return x.astype(dtype)


@public
def fused_dropout_add(
    x: Tensor,
    y: Tensor,
    p: float = 0.5,
    training: bool = True,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """dropout(x) + y."""
    return F.dropout(x, p, training=training, mode=mode) + y
