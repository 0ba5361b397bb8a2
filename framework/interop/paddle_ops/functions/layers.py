"""Activations, convolution, pooling, normalisation and resampling."""

from typing import Any

import paddle
from paddle import ops
from paddle.nn import functional as F
from paddle.tensor.arguments import ints

from .table import define, runs

_FORMATS = {3: ("NCL", "NLC"), 4: ("NCHW", "NHWC"), 5: ("NCDHW", "NDHWC")}


def _is_last(data_format: str) -> bool:
    return data_format.endswith("C") and len(data_format) > 2


def _format(x: Any, data_format: str) -> str:
    """Files say NCHW or NHWC whatever the number of axes."""
    return _FORMATS.get(x.ndim, _FORMATS[4])[_is_last(data_format)]


def _padding(paddings: Any, algorithm: str) -> Any:
    return list(paddings) if algorithm == "EXPLICIT" else algorithm


@runs("legacy.hard_swish")
def _hard_swish(x: Any, threshold: float, scale: float, offset: float) -> Any:
    is_usual = (threshold, scale, offset) == (6, 6, 3)
    return F.hardswish(x) if is_usual else x * F.hardtanh(x + offset, 0, threshold) / scale


@runs("mish")
def _mish(x: Any, lambda_: float) -> Any:
    return F.mish(x) if lambda_ == 20 else x * F.softplus(x, threshold=lambda_).tanh()


@runs("prelu")
def _prelu(x: Any, alpha: Any, data_format: str, mode: str) -> Any:
    if mode == "element":
        return paddle.where(x > 0, x, x * alpha)
    return F.prelu(x, alpha.flatten(), _format(x, data_format))


@runs("conv2d conv3d depthwise_conv2d legacy.depthwise_conv2d")
def _convolution(
    x: Any,
    filter: Any,
    strides: Any,
    paddings: Any,
    padding_algorithm: str,
    dilations: Any,
    groups: int,
    data_format: str,
    fuse_relu_before_depthwise_conv: bool = False,
) -> Any:
    x = F.relu(x) if fuse_relu_before_depthwise_conv else x
    if padding_algorithm == "SAME":  # under which the op ignores dilations
        dilations = 1
    padding, convolve = _padding(paddings, padding_algorithm), getattr(F, f"conv{x.ndim - 2}d")
    return convolve(x, filter, None, strides, padding, dilations, groups, _format(x, data_format))


@runs("conv2d_transpose conv3d_transpose depthwise_conv2d_transpose")
def _transposed_convolution(
    x: Any,
    filter: Any,
    strides: Any,
    paddings: Any,
    output_padding: Any,
    output_size: Any,
    padding_algorithm: str,
    groups: int,
    dilations: Any,
    data_format: str,
) -> Any:
    size = ints(() if output_size is None else output_size) or None
    return getattr(F, f"conv{x.ndim - 2}d_transpose")(
        x,
        filter,
        stride=strides,
        padding=_padding(paddings, padding_algorithm),
        output_padding=0 if size else output_padding or 0,
        groups=groups,
        dilation=dilations,
        output_size=size,
        data_format=_format(x, data_format),
    )


@runs("pool2d pool3d")
def _pool(
    x: Any,
    kernel_size: Any,
    strides: Any,
    paddings: Any,
    global_pooling: bool,
    adaptive: bool,
    ceil_mode: bool,
    exclusive: bool = True,
    data_format: str = "NCHW",
    pooling_type: str = "max",
    padding_algorithm: str = "EXPLICIT",
    **options: Any,
) -> Any:
    name = f"{pooling_type}_pool{x.ndim - 2}d"
    if _is_last(data_format):
        x = paddle.moveaxis(x, -1, 1)
    if global_pooling or adaptive:
        y = getattr(F, f"adaptive_{name}")(x, 1 if global_pooling else ints(kernel_size), **options)
    else:
        options |= {"exclusive": exclusive} if pooling_type == "avg" else {}
        padding = _padding(paddings, padding_algorithm)
        y = getattr(F, name)(x, ints(kernel_size), strides, padding, ceil_mode=ceil_mode, **options)
    return paddle.moveaxis(y, 1, -1) if _is_last(data_format) else y


@runs("max_pool2d_with_index max_pool3d_with_index")
def _max_pool_with_index(**arguments: Any) -> tuple[Any, Any]:
    y, positions = _pool(**arguments, return_mask=True)
    return y, positions.astype("int32")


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
    return paddle.moveaxis(x, -1, 1) if _is_last(data_format) else x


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
    layout = _format(x, data_format)
    y = F.batch_norm(x, mean, variance, scale, bias, not is_fixed, momentum, epsilon, layout)
    if is_fixed:
        return y, mean, variance, mean, lambda: (variance + epsilon).rsqrt()
    by_channel = _channels_first(x, data_format).swapaxes(0, 1)
    return y, mean, variance, *_statistics(by_channel, mean.dims, epsilon)


@runs("layer_norm")
def _layer_norm(x: Any, scale: Any, bias: Any, epsilon: float, begin_norm_axis: int) -> Any:
    rows, shape = x.dims[:begin_norm_axis], x.dims[begin_norm_axis:]
    scale, bias = (None if y is None else ops.reshape(y, shape) for y in (scale, bias))
    return F.layer_norm(x, shape, scale, bias, epsilon), *_statistics(x, rows)


@runs("group_norm")
def _group_norm(
    x: Any, scale: Any, bias: Any, epsilon: float, groups: int, data_format: str
) -> Any:
    y = F.group_norm(x, groups, epsilon, scale, bias, _format(x, data_format))
    return y, *_statistics(_channels_first(x, data_format), (x.dims[0], groups))


@runs("instance_norm")
def _instance_norm(x: Any, scale: Any, bias: Any, epsilon: float) -> Any:
    y = F.instance_norm(x, weight=scale, bias=bias, eps=epsilon)
    return y, *_statistics(x, [x.dims[0] * x.dims[1]], epsilon)


@runs("dropout")
def _dropout(x: Any, p: Any, is_test: bool, mode: str) -> Any:
    """Seeds are left aside: the numbers would not be Paddle's with them either."""
    mode = "upscale_in_train" if mode == "upscale_in_train" else "downscale_in_infer"
    if is_test:
        return F.dropout(x, p, training=False, mode=mode), lambda: paddle.ones_like(x, "uint8")
    factors = F.dropout(paddle.ones_like(x), p, mode=mode)
    return x * factors, lambda: (factors != 0).astype("uint8")


def _nearest_with_corners(x: Any, shape: Any) -> Any:
    """Keep the first and the last positions as they are, which `F.interpolate` does not offer."""
    for axis, (old, new) in enumerate(zip(x.dims, shape, strict=True)):
        positions = paddle.linspace(0, paddle.full([], old - 1, "float64"), new, "float64")
        x = x.index_select((positions + 0.5).astype("int64"), axis)
    return x


@runs("nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp")
def _interpolate(
    x: Any,
    out_size: Any,
    size_tensor: Any,
    scale_tensor: Any,
    data_format: str,
    out_d: int,
    out_h: int,
    out_w: int,
    scale: Any,
    interp_method: str,
    align_corners: bool,
    align_mode: int,
) -> Any:
    """A factor that is not positive stands for none."""
    size = next((ints(given) for given in (size_tensor, out_size) if given is not None), None)
    factors = [n for n in (scale if isinstance(scale, list | tuple) else [scale]) if n > 0]
    factor = None if size else factors or None if scale_tensor is None else scale_tensor
    if size is None and factor is None:
        size = (out_d, out_h, out_w)[5 - x.ndim :]
    layout = _format(x, data_format)
    if interp_method != "nearest":
        return F.interpolate(x, size, factor, interp_method, align_corners, align_mode, layout)
    y = F.interpolate(x, size, factor, data_format=layout)
    return _nearest_with_corners(x, y.dims) if align_corners else y


define(
    {
        "legacy.relu6": lambda x, threshold: (
            F.relu6(x) if threshold == 6 else F.hardtanh(x, 0, threshold)
        ),
        "legacy.swish": lambda x, beta: F.swish(x) if beta == 1 else x * F.sigmoid(x * beta),
        "pad": lambda x, paddings, pad_value: F.pad(
            x, list(paddings), value=pad_value, pad_from_left_axis=True
        ),
        "pad3d": lambda x, paddings, mode, pad_value, data_format: F.pad(
            x, list(ints(paddings)), mode, pad_value, data_format
        ),
    }
)
