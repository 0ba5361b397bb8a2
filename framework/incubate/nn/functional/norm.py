"""Normalisations, with the sums that come before them in a transformer."""

from paddle.engine import Tensor
from paddle.nn import functional as F
from paddle.tensor.conventions import public

from .linear import fused_dropout_add, plus, quantized

__all__ = [
    "fast_ln", "fast_rms_norm", "fused_bias_dropout_residual_layer_norm", "fused_layer_norm",
    "fused_rms_norm", "fused_rms_norm_ext",
]  # fmt: skip


def _moments(rows: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    """Return each row's mean, and one over its standard deviation."""
    rows = rows.detach().astype(rows.dtype.widened)
    return rows.mean(-1), (rows.var(-1, unbiased=False) + epsilon).rsqrt()


def normalized(x: Tensor, scale: Tensor | None, bias: Tensor | None, epsilon: float) -> Tensor:
    """Apply `layer_norm` to the last axis."""
    return F.layer_norm(x, x.dims[-1:], scale, bias, epsilon)


@public
def fast_ln(
    x: Tensor, scale: Tensor, bias: Tensor, epsilon: float = 1e-5
) -> tuple[Tensor, Tensor, Tensor]:
    """`layer_norm` of the last axis; each row's mean; and one over its standard deviation."""
    return normalized(x, scale, bias, epsilon), *_moments(x, epsilon)


@public
def fast_rms_norm(x: Tensor, scale: Tensor, epsilon: float = 1e-5) -> tuple[Tensor, Tensor]:
    """`rms_norm` of the last axis, and each row's factor."""
    return F.rms_norm(x, x.dims[-1:], scale, epsilon)


@public
def fused_rms_norm_ext(
    x: Tensor, scale: Tensor, epsilon: float = 1e-5, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """`rms_norm` of the last axis in the dtype of `scale`, and each row's factor."""
    out, factors = fast_rms_norm(x, scale, epsilon)
    return out.astype(scale.dtype), factors


@public
def fused_rms_norm(
    x: Tensor,
    norm_weight: Tensor,
    norm_bias: Tensor | None,
    epsilon: float,
    begin_norm_axis: int = 1,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> tuple[Tensor, Tensor]:
    """`rms_norm` of `x + residual + bias` from an axis on, plus `norm_bias`; and that sum.

    The first result is int8 if `quant_scale` is positive.
    """
    total = plus(plus(x, residual), bias)
    out = plus(fast_rms_norm(total.flatten(begin_norm_axis), norm_weight, epsilon)[0], norm_bias)
    if quant_scale > 0:
        out = quantized(out, quant_scale, quant_round_type, quant_max_bound, quant_min_bound)
    return out.reshape(x.dims), total


@public
def fused_layer_norm(
    x: Tensor,
    norm_weight: Tensor | None,
    norm_bias: Tensor | None,
    epsilon: float,
    residual_alpha: float = 1.0,
    begin_norm_axis: int = 1,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """`layer_norm` of `x + residual_alpha * residual + bias`; that sum; its means and factors.

    The first result is the sum itself if there is no `norm_weight` and no `norm_bias`, and is int8
    if `quant_scale` is positive.
    """
    total = plus(x if residual is None else plus(x, residual * residual_alpha), bias)
    out = total.flatten(begin_norm_axis)
    mean, factor = _moments(out, epsilon)
    if norm_weight is not None or norm_bias is not None:
        out = normalized(out, norm_weight, norm_bias, epsilon)
    if quant_scale > 0:
        out = quantized(out, quant_scale, quant_round_type, quant_max_bound, quant_min_bound)
    return out.reshape(x.dims), total, mean.flatten(), factor.flatten()


@public
def fused_bias_dropout_residual_layer_norm(
    x: Tensor,
    residual: Tensor,
    bias: Tensor | None = None,
    ln_scale: Tensor | None = None,
    ln_bias: Tensor | None = None,
    dropout_rate: float = 0.5,
    ln_epsilon: float = 1e-5,
    training: bool = True,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """layer_norm(dropout(x + bias) + residual), along the last axis."""
    total = fused_dropout_add(plus(x, bias), residual, dropout_rate, training, mode)
    return normalized(total, ln_scale, ln_bias, ln_epsilon)
