"""Legacy ops of neural networks."""

from typing import Any

import paddle
from paddle.nn import functional as F

from .table import legacy, saved_op


def _layout(data_format: str) -> str:
    return "NCHW" if data_format == "AnyLayout" else data_format


def _moments(x: Any, rows: Any) -> tuple[Any, Any]:
    """The mean and the variance of each of these many runs of elements."""
    runs = x.astype(x.dtype.widened).reshape([*rows, -1])
    return runs.mean(-1), runs.var(-1, unbiased=False)


@legacy("relu6")
def relu6(x: Any, threshold: float = 6) -> Any:
    return F.relu6(x) if threshold == 6 else F.hardtanh(x, 0, threshold)


@legacy("hard_swish")
def hard_swish(x: Any, threshold: float = 6, scale: float = 6, offset: float = 3) -> Any:
    is_usual = (threshold, scale, offset) == (6, 6, 3)
    return F.hardswish(x) if is_usual else x * F.hardtanh(x + offset, 0, threshold) / scale


@legacy("swish")
def swish(x: Any, beta: float = 1) -> Any:
    return F.swish(x) if beta == 1 else x * F.sigmoid(x * beta)


@legacy("mish", kernels="mish")
def mish(x: Any, threshold: float = 20) -> Any:
    return F.mish(x) if threshold == 20 else x * F.softplus(x, threshold=threshold).tanh()


@legacy("prelu", kernels="prelu")
def prelu(x: Any, alpha: Any, data_format: str = "NCHW", mode: str = "all") -> Any:
    return saved_op("prelu")(x, alpha, data_format, mode)


@legacy("lookup_table_v2")
def embedding(ids: Any, w: Any, padding_idx: int = -1) -> Any:
    return saved_op("embedding")(ids, w, padding_idx)


@legacy("lookup_table")
def embedding_of_column(ids: Any, w: Any, padding_idx: int = -1) -> Any:
    return embedding(ids.squeeze(-1), w, padding_idx)


@legacy("dropout", outputs="Out Mask")
def dropout(
    x: Any,
    dropout_prob: float = 0.5,
    is_test: bool = False,
    dropout_implementation: str = "downgrade_in_infer",
    seed: Any = 0,
    fix_seed: bool = False,
) -> Any:
    """The seed is left aside: the numbers would not be Paddle's with it either."""
    factors = saved_op("dropout")(
        paddle.ones_like(x), None, dropout_prob, is_test, dropout_implementation
    )
    return x * factors, (factors != 0).astype("uint8")


@legacy("conv2d conv3d depthwise_conv2d", kernels="conv2d")
def convolution(
    input: Any,
    filter: Any,
    strides: Any = 1,
    paddings: Any = None,
    padding_algorithm: str = "EXPLICIT",
    dilations: Any = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    fuse_relu_before_depthwise_conv: bool = False,
    is_test: bool = False,
) -> Any:
    x = F.relu(input) if fuse_relu_before_depthwise_conv else input
    paddings = paddings or [0] * (x.ndim - 2)
    options = strides, paddings, padding_algorithm, dilations, groups, _layout(data_format)
    return saved_op("conv2d")(x, filter, *options)


@legacy(
    "conv2d_transpose conv3d_transpose depthwise_conv2d_transpose",
    kernels="conv2d_transpose conv3d_transpose depthwise_conv2d_transpose",
)
def transposed_convolution(
    input: Any,
    filter: Any,
    strides: Any = 1,
    paddings: Any = None,
    output_padding: Any = (),
    output_size: Any = (),
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Any = 1,
    data_format: str = "NCHW",
    is_test: bool = False,
) -> Any:
    sizes = output_size, strides, paddings or [0] * (input.ndim - 2), output_padding
    options = padding_algorithm, groups, dilations, _layout(data_format)
    return saved_op("conv2d_transpose")(input, filter, *sizes, *options)


@legacy("pool2d pool3d", kernels="pool2d pool3d")
def pool(
    x: Any,
    ksize: Any,
    strides: Any = 1,
    paddings: Any = None,
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    pooling_type: str = "max",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
) -> Any:
    windows = ksize, strides, paddings or [0] * (x.ndim - 2), global_pooling, adaptive, ceil_mode
    options = exclusive, _layout(data_format), pooling_type, padding_algorithm
    return saved_op("pool2d")(x, *windows, *options)


@legacy("max_pool2d_with_index max_pool3d_with_index", outputs="Out Mask")
def max_pool_with_index(
    x: Any,
    ksize: Any,
    strides: Any = 1,
    paddings: Any = None,
    global_pooling: bool = False,
    adaptive: bool = False,
    ceil_mode: bool = False,
) -> Any:
    windows = ksize, strides, paddings or [0] * (x.ndim - 2), global_pooling, adaptive, ceil_mode
    out, mask = saved_op("max_pool2d_with_index")(x, *windows)
    return out, mask.astype("int32")


def _nearest_with_corners(x: Any, shape: Any) -> Any:
    """The first and the last positions stay as they are, which `F.interpolate` does not offer."""
    for axis, (old, new) in enumerate(zip(x.dims, shape, strict=True)):
        positions = paddle.linspace(0, paddle.full([], old - 1, "float64"), new, "float64")
        x = x.index_select((positions + 0.5).astype("int64"), axis)
    return x


_INTERPOLATIONS = [
    f"{way}_interp" for way in ("nearest", "linear", "bilinear", "trilinear", "bicubic")
]


@legacy(" ".join(f"{name} {name}_v2" for name in _INTERPOLATIONS), " ".join(_INTERPOLATIONS))
def interpolate(
    x: Any,
    out_size: Any = None,
    size_tensor: Any = None,
    scale_tensor: Any = None,
    data_layout: str = "NCHW",
    out_d: int = 0,
    out_h: int = 0,
    out_w: int = 0,
    scale: Any = (),
    interp_method: str = "bilinear",
    align_corners: bool = True,
    align_mode: int = 1,
) -> Any:
    """A factor that is not positive stands for none."""
    factors = [n for n in (scale if isinstance(scale, list | tuple) else [scale]) if n > 0]
    sizes = out_size, size_tensor, scale_tensor, _layout(data_layout), out_d, out_h, out_w, factors
    if interp_method != "nearest":
        return saved_op("nearest_interp")(x, *sizes, interp_method, align_corners, align_mode)
    y = saved_op("nearest_interp")(x, *sizes, interp_method, False, 0)
    return _nearest_with_corners(x, y.dims) if align_corners else y


@legacy("layer_norm", kernels="layer_norm", outputs="Y Mean Variance", hides_rest=True)
def layer_norm(
    x: Any, scale: Any = None, bias: Any = None, epsilon: float = 1e-5, begin_norm_axis: int = 1
) -> Any:
    y = saved_op("layer_norm")(x, scale, bias, epsilon, begin_norm_axis)
    return y, *_moments(x, x.dims[:begin_norm_axis])


@legacy("group_norm", kernels="group_norm", outputs="Y Mean Variance", hides_rest=True)
def group_norm(
    x: Any,
    scale: Any = None,
    bias: Any = None,
    epsilon: float = 1e-5,
    groups: int = 1,
    data_layout: str = "NCHW",
) -> Any:
    y = saved_op("group_norm")(x, scale, bias, epsilon, groups, data_layout)
    channels_first = paddle.moveaxis(x, -1, 1) if data_layout.endswith("C") else x
    return y, *_moments(channels_first, (x.dims[0], groups))


@legacy("instance_norm", "instance_norm", outputs="Y SavedMean SavedVariance", hides_rest=True)
def instance_norm(x: Any, scale: Any = None, bias: Any = None, epsilon: float = 1e-5) -> Any:
    """`SavedVariance` is the reciprocal of the standard deviation."""
    mean, variance = _moments(x, [x.dims[0] * x.dims[1]])
    return saved_op("instance_norm")(x, scale, bias, epsilon), mean, (variance + epsilon).rsqrt()


@legacy("batch_norm", outputs="Y MeanOut VarianceOut SavedMean SavedVariance")
def batch_norm(
    x: Any,
    mean: Any,
    variance: Any,
    scale: Any = None,
    bias: Any = None,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_layout: str = "NCHW",
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
) -> Any:
    """`SavedVariance` is the reciprocal of the standard deviation."""
    mean, variance = mean.detach().clone(), variance.detach().clone()
    channels_first = paddle.moveaxis(x, -1, 1) if data_layout.endswith("C") else x
    training = not use_global_stats and (not is_test or trainable_statistics)
    y = F.batch_norm(channels_first, mean, variance, scale, bias, training, momentum, epsilon)
    seen = _moments(channels_first.swapaxes(0, 1), mean.dims) if training else (mean, variance)
    y = paddle.moveaxis(y, 1, -1) if data_layout.endswith("C") else y
    return y, mean, variance, seen[0], (seen[1] + epsilon).rsqrt()
