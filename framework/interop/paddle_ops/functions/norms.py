"""Ops that normalise."""

from typing import Any

import paddle
from paddle import ops
from paddle.nn import functional as F

from .layers import format_for, is_last
from .table import runs


def _statistics(x: Any, rows: Any, epsilon: float | None = None) -> tuple[Any, Any]:
    """Return functions for the mean and the variance of each of these many runs of elements.

    With `epsilon`, the second gives the reciprocal of the standard deviation.
    """

    def runs_of() -> Any:
        return x.astype(x.dtype.widened).reshape([*rows, -1])

    def spread() -> Any:
        variance = runs_of().var(-1, unbiased=False)
        return variance if epsilon is None else (variance + epsilon).rsqrt()

    return lambda: runs_of().mean(-1), spread


def _channels_first(x: Any, data_format: str) -> Any:
    return paddle.moveaxis(x, -1, 1) if is_last(data_format) else x


@runs("batch_norm sync_batch_norm")
def _batch_norm(
    x: Any,
    mean: Any,
    variance: Any,
    scale: Any,
    bias: Any,
    is_test: bool,
    momentum: float,
    epsilon: float,
    data_format: str,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> tuple[Any, ...]:
    is_fixed = use_global_stats or (is_test and not trainable_statistics)
    if not is_fixed:
        mean, variance = ops.copy(mean.detach()), ops.copy(variance.detach())
    layout = format_for(x, data_format)
    y = F.batch_norm(x, mean, variance, scale, bias, not is_fixed, momentum, epsilon, layout)
    if is_fixed:
        return y, mean, variance, mean, lambda: (variance + epsilon).rsqrt()
    by_channel = _channels_first(x, data_format).swapaxes(0, 1)
    return y, mean, variance, *_statistics(by_channel, mean.dims, epsilon)


@runs("layer_norm")
def layer_norm(x: Any, scale: Any, bias: Any, epsilon: float, begin_norm_axis: int) -> Any:
    rows, shape = x.dims[:begin_norm_axis], x.dims[begin_norm_axis:]
    scale, bias = (None if y is None else ops.reshape(y, shape) for y in (scale, bias))
    return F.layer_norm(x, shape, scale, bias, epsilon), *_statistics(x, rows)


@runs("group_norm")
def group_norm(x: Any, scale: Any, bias: Any, epsilon: float, groups: int, data_format: str) -> Any:
    y = F.group_norm(x, groups, epsilon, scale, bias, format_for(x, data_format))
    return y, *_statistics(_channels_first(x, data_format), (x.dims[0], groups))


@runs("instance_norm")
def _instance_norm(x: Any, scale: Any, bias: Any, epsilon: float) -> Any:
    y = F.instance_norm(x, weight=scale, bias=bias, eps=epsilon)
    return y, *_statistics(x, [x.dims[0] * x.dims[1]], epsilon)


@runs("rms_norm")
def _rms_norm(x: Any, scale: Any, normalized_shape: Any, epsilon: float) -> Any:
    shape = tuple(normalized_shape) or x.dims[-1:]

    def factors() -> Any:
        squares = x.astype(x.dtype.widened).square().flatten(-len(shape))
        return (squares.mean(-1) + epsilon).rsqrt()

    return F.rms_norm(x, shape, scale, epsilon)[0], factors


@runs("lrn")
def _local_response_norm(
    x: Any, n: int, k: float, alpha: float, beta: float, data_format: str
) -> Any:
    """Unlike in `F.local_response_norm`, `alpha` weighs the sum of squares and not their mean."""
    axis = -1 if is_last(data_format) else 1
    squares = F.pad(
        paddle.moveaxis(x * x, axis, -1), [(n - 1) // 2, n // 2] + [0] * 6, pad_from_left_axis=False
    )
    divisor = k + alpha * paddle.moveaxis(squares.unfold(-1, n, 1).sum(-1), -1, axis)
    return x * divisor**-beta, divisor


@runs("spectral_norm")
def _spectral_norm(weight: Any, u: Any, v: Any, dim: int, power_iters: int, eps: float) -> Any:
    matrix = paddle.moveaxis(weight, dim, 0).flatten(1)
    fixed, u, v = matrix.detach(), u.flatten().detach(), v.flatten().detach()
    for _ in range(power_iters):
        v = (v := u @ fixed) / (v.norm() + eps)
        u = (u := fixed @ v) / (u.norm() + eps)
    return weight / (u @ matrix @ v)


@runs("affine_channel")
def _affine_channel(x: Any, scale: Any, bias: Any, data_layout: str) -> Any:
    shape = [-1] + [1] * (0 if is_last(data_layout) else x.ndim - 2)
    return x * scale.reshape(shape) + bias.reshape(shape)
