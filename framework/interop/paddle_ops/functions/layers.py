"""Activations, convolution and pooling."""

from typing import Any

import paddle
from paddle.nn import functional as F
from paddle.ops.core.sizes import is_known
from paddle.tensor.arguments import ints

from .table import define, runs

_FORMATS = {3: ("NCL", "NLC"), 4: ("NCHW", "NHWC"), 5: ("NCDHW", "NDHWC")}


def is_last(data_format: str) -> bool:
    return data_format.endswith("C") and len(data_format) > 2


def format_for(x: Any, data_format: str) -> str:
    """Files say NCHW or NHWC whatever the number of axes."""
    return _FORMATS.get(x.ndim, _FORMATS[4])[is_last(data_format)]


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
    return F.prelu(x, alpha.flatten(), format_for(x, data_format))


@runs("conv2d conv3d depthwise_conv2d legacy.depthwise_conv2d")
@runs("depthwise_conv2d_bias depthwise_conv3d_bias")
def convolution(
    x: Any,
    filter: Any,
    strides: Any,
    paddings: Any,
    padding_algorithm: str,
    dilations: Any,
    groups: int,
    data_format: str,
    fuse_relu_before_depthwise_conv: bool = False,
    bias: Any = None,
) -> Any:
    x = F.relu(x) if fuse_relu_before_depthwise_conv else x
    if padding_algorithm == "SAME":  # under which the op ignores dilations
        dilations = 1
    padding, convolve = _padding(paddings, padding_algorithm), getattr(F, f"conv{x.ndim - 2}d")
    bias = None if bias is None else bias.flatten()
    return convolve(
        x, filter, bias, strides, padding, dilations, groups, format_for(x, data_format)
    )


@runs("conv2d_transpose conv3d_transpose depthwise_conv2d_transpose conv2d_transpose_bias")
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
    bias: Any = None,
) -> Any:
    size = ints(() if output_size is None else output_size) or None
    return getattr(F, f"conv{x.ndim - 2}d_transpose")(
        x,
        filter,
        None if bias is None else bias.flatten(),
        stride=strides,
        padding=_padding(paddings, padding_algorithm),
        output_padding=0 if size else output_padding or 0,
        groups=groups,
        dilation=dilations,
        output_size=size,
        data_format=format_for(x, data_format),
    )


@runs("im2sequence")
def _patches(x: Any, kernels: Any, strides: Any, paddings: Any) -> Any:
    return F.unfold(x, list(kernels), list(strides), list(paddings)).mT.flatten(0, 1)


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
    if is_last(data_format):
        x = paddle.moveaxis(x, -1, 1)
    if global_pooling or adaptive:
        y = getattr(F, f"adaptive_{name}")(x, 1 if global_pooling else ints(kernel_size), **options)
    else:
        options |= {"exclusive": exclusive} if pooling_type == "avg" else {}
        padding = _padding(paddings, padding_algorithm)
        y = getattr(F, name)(x, ints(kernel_size), strides, padding, ceil_mode=ceil_mode, **options)
    return paddle.moveaxis(y, 1, -1) if is_last(data_format) else y


@runs("max_pool2d_with_index max_pool3d_with_index")
def _max_pool_with_index(**arguments: Any) -> tuple[Any, Any]:
    y, positions = _pool(**arguments, return_mask=True)
    return y, positions.astype("int32")


@runs("lp_pool2d")
def _lp_pool(
    x: Any,
    kernel_size: Any,
    strides: Any,
    paddings: Any,
    ceil_mode: bool,
    data_format: str,
    global_pooling: bool,
    padding_algorithm: str,
    norm_type: float,
) -> Any:
    size, padding = ints(kernel_size), _padding(paddings, padding_algorithm)
    if global_pooling:
        size, padding = x.dims[1:3] if is_last(data_format) else x.dims[2:], 0
    return F.lp_pool2d(x, norm_type, size, strides, padding, ceil_mode, data_format)


@runs("fractional_max_pool2d fractional_max_pool3d")
def _fractional_max_pool(x: Any, output_size: Any, kernel_size: Any, random_u: float) -> Any:
    pool = getattr(F, f"fractional_max_pool{x.ndim - 2}d")
    y, mask = pool(
        x, output_size, kernel_size if any(kernel_size) else None, random_u or None, True
    )
    return y, mask.astype("int32")


@runs("unpool unpool3d")
def _unpool(
    x: Any,
    indices: Any,
    ksize: Any,
    strides: Any,
    output_size: Any,
    padding: Any = (),
    paddings: Any = (),
) -> Any:
    """A size that is not positive stands for the one that pooling would have started from."""
    size = ints(output_size)
    is_given = size and not any(is_known(n) and n <= 0 for n in size)
    unpool = getattr(F, f"max_unpool{x.ndim - 2}d")
    return unpool(
        x, indices, ksize, strides, padding or paddings, output_size=size if is_given else None
    )


define(
    {
        "legacy.relu6": lambda x, threshold: (
            F.relu6(x) if threshold == 6 else F.hardtanh(x, 0, threshold)
        ),
        "legacy.swish": lambda x, beta: F.swish(x) if beta == 1 else x * F.sigmoid(x * beta),
    }
)
