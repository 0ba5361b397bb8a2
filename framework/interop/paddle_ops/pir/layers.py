"""The ops of neural networks."""

from typing import Any

import paddle
from paddle import ops
from paddle.nn import functional as F
from paddle.tensor.arguments import ints

from .table import Function, define, same

_FORMATS = {3: ("NCL", "NLC"), 4: ("NCHW", "NHWC"), 5: ("NCDHW", "NDHWC")}
_CELLS = {"LSTM": "lstm", "GRU": "gru", "RNN_TANH": "tanh", "RNN_RELU": "relu"}


def _is_last(data_format: str) -> bool:
    return data_format.endswith("C") and len(data_format) > 2


def _format(x: Any, data_format: str) -> str:
    """Files say NCHW or NHWC whatever the number of axes."""
    return _FORMATS.get(x.ndim, _FORMATS[4])[_is_last(data_format)]


def _padding(paddings: Any, algorithm: str) -> Any:
    return list(paddings) if algorithm == "EXPLICIT" else algorithm


def _convolution(
    x: Any,
    weight: Any,
    strides: Any,
    paddings: Any,
    padding_algorithm: str,
    dilations: Any,
    groups: int,
    data_format: str,
) -> Any:
    if padding_algorithm == "SAME":  # under which the op ignores dilations
        dilations = 1
    padding, convolve = _padding(paddings, padding_algorithm), getattr(F, f"conv{x.ndim - 2}d")
    return convolve(x, weight, None, strides, padding, dilations, groups, _format(x, data_format))


def _transposed_convolution(
    x: Any,
    weight: Any,
    /,
    output_size: Any,
    strides: Any,
    paddings: Any,
    output_padding: Any,
    padding_algorithm: str,
    groups: int,
    dilations: Any,
    data_format: str,
) -> Any:
    size = ints(() if output_size is None else output_size) or None
    return getattr(F, f"conv{x.ndim - 2}d_transpose")(
        x,
        weight,
        stride=strides,
        padding=_padding(paddings, padding_algorithm),
        output_padding=0 if size else output_padding or 0,
        groups=groups,
        dilation=dilations,
        output_size=size,
        data_format=_format(x, data_format),
    )


def _pool(
    x: Any,
    /,
    kernel_size: Any,
    strides: Any,
    paddings: Any,
    global_pooling: bool,
    adaptive: bool,
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    pooling_type: str = "indexed",
    padding_algorithm: str = "EXPLICIT",
) -> Any:
    name = f"{'avg' if pooling_type == 'avg' else 'max'}_pool{x.ndim - 2}d"
    options = {"return_mask": True} if pooling_type == "indexed" else {}
    if _is_last(data_format):
        x = paddle.moveaxis(x, -1, 1)
    if global_pooling or adaptive:
        y = getattr(F, f"adaptive_{name}")(x, 1 if global_pooling else ints(kernel_size), **options)
    else:
        options |= {"exclusive": exclusive} if pooling_type == "avg" else {}
        padding = _padding(paddings, padding_algorithm)
        y = getattr(F, name)(x, ints(kernel_size), strides, padding, ceil_mode=ceil_mode, **options)
    return paddle.moveaxis(y, 1, -1) if _is_last(data_format) else y


def _batch_norm(
    x: Any,
    mean: Any,
    variance: Any,
    scale: Any,
    bias: Any,
    is_test: bool,
    epsilon: float,
    data_format: str,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> Any:
    is_fixed = use_global_stats or (is_test and not trainable_statistics)
    if not is_fixed:  # the batch's statistics are used, and the saved ones stay
        mean, variance = ops.copy(mean.detach()), ops.copy(variance.detach())
    layout = _format(x, data_format)
    return F.batch_norm(x, mean, variance, scale, bias, not is_fixed, 0.9, epsilon, layout)


def _layer_norm(x: Any, scale: Any, bias: Any, epsilon: float, begin_norm_axis: int) -> Any:
    shape = x.dims[begin_norm_axis:]
    scale, bias = (None if y is None else ops.reshape(y, shape) for y in (scale, bias))
    return F.layer_norm(x, shape, scale, bias, epsilon)


def _dropout(x: Any, _seed: Any, /, p: Any, is_test: bool, mode: str) -> Any:
    mode = "upscale_in_train" if mode == "upscale_in_train" else "downscale_in_infer"
    return F.dropout(x, p, training=not is_test, mode=mode)


def _prelu(x: Any, alpha: Any, data_format: str, mode: str) -> Any:
    if mode == "element":
        return paddle.where(x > 0, x, x * alpha)
    return F.prelu(x, alpha.flatten(), _format(x, data_format))


def _interpolate(
    x: Any,
    /,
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
    size = next((ints(given) for given in (size_tensor, out_size) if given is not None), None)
    factor = None if size else (list(scale) or None) if scale_tensor is None else scale_tensor
    if size is None and factor is None:
        size = (out_d, out_h, out_w)[5 - x.ndim :]
    layout = _format(x, data_format)
    return F.interpolate(x, size, factor, interp_method, align_corners, align_mode, layout)


def _pad(x: Any, /, pad_value: Any, paddings: Any) -> Any:
    return F.pad(x, list(paddings), value=pad_value, pad_from_left_axis=True)


def _rnn(
    x: Any,
    states: list[Any],
    weights: list[Any],
    lengths: Any,
    _dropout_state: Any,
    is_bidirec: bool,
    num_layers: int,
    mode: str,
) -> tuple[Any, ...]:
    """`weights` has each cell's two matrices, and after all of those each cell's two biases."""
    live = None if lengths is None else ops.iota((x.dims[0], 1, 1)) < lengths[:, None]
    directions, last = 1 + is_bidirec, []
    for layer in range(num_layers):
        outputs = []
        for n in range(layer * directions, (layer + 1) * directions):
            own = *weights[2 * n :][:2], *weights[len(weights) // 2 + 2 * n :][:2]
            h, c = states[0][n], states[1][n] if mode == "LSTM" else None
            results = ops.recurrent_layer(
                x, *own, h, c, None, live, _CELLS[mode], n % directions == 1
            )
            last.append(results[: len(states)])
            outputs.append(results[len(states)])
        x = paddle.concat(outputs, -1)
        x = x if live is None else paddle.where(live, x, 0)
    return x, None, [paddle.stack(each) for each in zip(*last, strict=True)]


def _shuffle(function: Function) -> Function:
    return lambda x, data_format, upscale_factor=0, downscale_factor=0: function(
        x, upscale_factor or downscale_factor, data_format
    )


_ACTIVATIONS = """relu relu6 sigmoid silu swish mish gelu elu celu selu leaky_relu hardsigmoid
    hardswish hardshrink softshrink softplus softsign thresholded_relu maxout"""

define(
    {
        **same(F, f"{_ACTIVATIONS} softmax log_softmax grid_sample channel_shuffle unfold fold"),
        "logsigmoid": F.log_sigmoid,
        "tanh_shrink": F.tanhshrink,
        "hardtanh": lambda x, t_min, t_max: F.hardtanh(x, t_min, t_max),
        "prelu": _prelu,
        "conv2d conv3d depthwise_conv2d": _convolution,
        "conv2d_transpose conv3d_transpose depthwise_conv2d_transpose": _transposed_convolution,
        "pool2d pool3d max_pool2d_with_index max_pool3d_with_index": _pool,
        "batch_norm sync_batch_norm": _batch_norm,
        "layer_norm": _layer_norm,
        "group_norm": lambda x, scale, bias, epsilon, groups, data_format: F.group_norm(
            x, groups, epsilon, scale, bias, _format(x, data_format)
        ),
        "instance_norm": lambda x, scale, bias, epsilon: F.instance_norm(
            x, weight=scale, bias=bias, eps=epsilon
        ),
        "dropout": _dropout,
        "embedding": lambda x, weight, padding_idx: F.embedding(
            x, weight, None if padding_idx == -1 else padding_idx
        ),
        "one_hot": lambda x, /, num_classes: F.one_hot(x, num_classes),
        "sequence_mask": lambda x, /, max_len, out_dtype: F.sequence_mask(
            x, None if isinstance(max_len, int) and max_len < 0 else max_len, out_dtype
        ),
        "nearest_interp bicubic_interp": _interpolate,
        "linear_interp bilinear_interp trilinear_interp": _interpolate,
        "affine_grid": lambda x, /, shape, align_corners: F.affine_grid(x, shape, align_corners),
        "pad": _pad,
        "pad3d": lambda x, /, paddings, mode, pad_value, data_format: F.pad(
            x, list(ints(paddings)), mode, pad_value, data_format
        ),
        "pixel_shuffle": _shuffle(F.pixel_shuffle),
        "pixel_unshuffle": _shuffle(F.pixel_unshuffle),
        "rnn": _rnn,
    }
)
