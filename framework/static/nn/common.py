"""Layers as functions. Each call makes new parameters, unless an attribute names existing ones."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import paddle
from paddle.devices import DTypeLike
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.tensor.conventions import public

from ..moving_average import ExponentialMovingAverage as ExponentialMovingAverage
from .convolution import conv2d, conv2d_transpose, conv3d, conv3d_transpose, deform_conv2d
from .host import py_func as py_func
from .parts import Parameters, activated, as_many, channels_of, known_size

__all__ = [
    "batch_norm",
    "bilinear_tensor_product",
    "conv2d",
    "conv2d_transpose",
    "conv3d",
    "conv3d_transpose",
    "deform_conv2d",
    "embedding",
    "fc",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "prelu",
    "row_conv",
    "spectral_norm",
]


@public
def fc(
    x: Tensor | Sequence[Tensor],
    size: int,
    num_flatten_dims: int = 1,
    weight_attr: Any = None,
    bias_attr: Any = None,
    activation: str | None = None,
    name: str | None = None,
) -> Tensor:
    """A linear map of the axes from `num_flatten_dims` on. Those of several inputs are added."""
    inputs = as_many(x, 1)
    attrs, first = as_many(weight_attr, len(inputs)), num_flatten_dims
    features = [known_size(each, slice(first, None)) for each in inputs]
    if not inputs or len(attrs) != len(inputs) or any(y.ndim <= first for y in inputs):
        raise invalid_argument(
            f"got shapes {[y.shape for y in inputs]} and {len(attrs)} weight attributes, expected "
            f"an attribute for each input, and more than {first} axes"
        )
    make = Parameters(name or "fc", inputs[0].dtype)
    weights = [make.weight([n, size], attr) for n, attr in zip(features, attrs, strict=True)]
    biases = [make.bias([size], bias_attr), *[None] * (len(inputs) - 1)]
    flat = [y.reshape([*y.dims[:first], n]) for y, n in zip(inputs, features, strict=True)]
    terms = map(paddle.nn.functional.linear, flat, weights, biases)
    return activated(functools.reduce(operator.add, terms), activation)


@public
def embedding(
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: Any = None,
    dtype: DTypeLike = "float32",
) -> Tensor:
    """Rows of a new table of shape `size`. The row `padding_idx` reads as zeros."""
    table = Parameters("embedding", dtype).weight(size, param_attr)
    return paddle.nn.functional.embedding(input, table, padding_idx, sparse=is_sparse)


@public
def batch_norm(
    input: Tensor,
    act: str | None = None,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    param_attr: Any = None,
    bias_attr: Any = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
) -> Tensor:
    """Batch normalisation with a new scale, shift and running moments, then an activation."""
    channels = channels_of(input, data_layout)
    make = Parameters(name or "batch_norm", input.dtype.widened)
    affine = make.affine(channels, param_attr, bias_attr)
    moments = []
    for own, start in ((moving_mean_name, 0.0), (moving_variance_name, 1.0)):
        attr = paddle.ParamAttr(own, paddle.nn.initializer.Constant(start), trainable=False)
        moments.append(make.weight([channels], attr))
        moments[-1].do_model_average = do_model_average_for_mean_and_var
    (mean, variance), (weight, bias) = moments, affine
    training = not (is_test or use_global_stats)
    result = paddle.nn.functional.batch_norm(
        input, mean, variance, weight, bias, training, momentum, epsilon, data_layout
    )
    return activated(result, act)


@public
def group_norm(
    input: Tensor,
    groups: int,
    epsilon: float = 1e-5,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    data_layout: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Group normalisation with a new scale and shift, then an activation."""
    channels, make = channels_of(input, data_layout), Parameters(name or "group_norm", input.dtype)
    affine = make.affine(channels, param_attr, bias_attr)
    result = paddle.nn.functional.group_norm(input, groups, epsilon, *affine, data_layout)
    return activated(result, act)


@public
def instance_norm(
    input: Tensor,
    epsilon: float = 1e-5,
    param_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
) -> Tensor:
    """Instance normalisation with a new scale and shift."""
    channels, make = known_size(input, 1), Parameters(name or "instance_norm", input.dtype)
    weight, bias = make.affine(channels, param_attr, bias_attr)
    return paddle.nn.functional.instance_norm(input, weight=weight, bias=bias, eps=epsilon)


@public
def layer_norm(
    input: Tensor,
    scale: bool = True,
    shift: bool = True,
    begin_norm_axis: int = 1,
    epsilon: float = 1e-5,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Normalise the axes from `begin_norm_axis` on, with a new scale and shift."""
    axes = slice(begin_norm_axis, None)
    size, make = known_size(input, axes), Parameters(name or "layer_norm", input.dtype)
    affine = make.affine(size, param_attr if scale else False, bias_attr if shift else False)
    result = paddle.nn.functional.layer_norm(input, input.dims[axes], *affine, epsilon)
    return activated(result, act)


@public
def spectral_norm(
    weight: Tensor, dim: int = 0, power_iters: int = 1, eps: float = 1e-12, name: str | None = None
) -> Tensor:
    """A weight divided by an estimate of its largest singular value."""
    known_size(weight, slice(None))
    return paddle.nn.SpectralNorm(weight.shape, dim, power_iters, eps, weight.dtype)(weight)


@public
def prelu(
    x: Tensor, mode: str, param_attr: Any = None, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """`leaky_relu` with one learned slope for "all", or for each "channel" or "element"."""
    if mode not in ("all", "channel", "element"):
        raise invalid_argument(f"got mode {mode!r}, expected 'all', 'channel' or 'element'")
    make = Parameters(name or "prelu", x.dtype)
    if mode == "element":
        flat = x.reshape([x.dims[0], known_size(x, slice(1, None))])
        slopes = make.weight([1, *x.dims[1:]], param_attr, 0.25)
        return paddle.nn.functional.prelu(flat, slopes.flatten()).reshape(x.dims)
    shape = [1] * (x.ndim if mode == "channel" else 1)
    if mode == "channel":
        shape[1 if data_format.startswith("NC") else -1] = channels_of(x, data_format)
    slopes = make.weight(shape, param_attr, 0.25)
    return paddle.nn.functional.prelu(x, slopes.flatten(), data_format)


@public
def bilinear_tensor_product(
    x: Tensor,
    y: Tensor,
    size: int,
    act: str | None = None,
    name: str | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
) -> Tensor:
    """For each row, `x W y` with each of `size` new matrices `W`."""
    shape = [size, known_size(x, 1), known_size(y, 1)]
    make = Parameters(name or "bilinear_tensor_product", x.dtype)
    weight, bias = make.weight(shape, param_attr), make.bias([1, size], bias_attr)
    return activated(paddle.nn.functional.bilinear(x, y, weight, bias), act)


@public
def row_conv(
    input: Tensor, future_context_size: int, param_attr: Any = None, act: str | None = None
) -> Tensor:
    """For shape [..., time, features]: each feature's weighted sum of this and later steps."""
    features, steps = known_size(input, -1), input.dims[-2]
    weight = Parameters("row_conv", input.dtype).weight(
        [future_context_size + 1, features], param_attr
    )
    end = paddle.zeros([*input.dims[:-2], future_context_size, features], input.dtype)
    padded = paddle.concat([input, end], -2)
    terms = (padded[..., n : n + steps, :] * row for n, row in enumerate(weight))
    return activated(functools.reduce(operator.add, terms), act)
