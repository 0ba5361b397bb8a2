"""Counting a network's arithmetic. As in Paddle, a multiplication and its addition are one."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import paddle
from paddle import nn
from paddle.devices.errors import invalid_type

from .probe import element_count, example_inputs, probe, table, tensors_in


def _convolution(layer: Any, x: Any, y: Any) -> int:
    is_transposed = isinstance(layer, nn.Conv1DTranspose | nn.Conv2DTranspose | nn.Conv3DTranspose)
    shape = layer.weight.shape
    channels = shape[0] // layer._groups if is_transposed else shape[1]
    return element_count(y) * (channels * math.prod(shape[2:]) + (layer.bias is not None))


def _adaptive_mean(layer: Any, x: Any, y: Any) -> int:
    window = math.prod(max(a // b, 1) for a, b in zip(x.shape, y.shape, strict=True))
    return element_count(y) * (window + 1)


def _count(layer: nn.Layer, x: Any, y: Any) -> int:
    match layer:
        case nn.Linear():
            return element_count(y) * x.shape[-1]
        case nn.Conv1D() | nn.Conv2D() | nn.Conv3D():
            return _convolution(layer, x, y)
        case nn.Conv1DTranspose() | nn.Conv2DTranspose() | nn.Conv3DTranspose():
            return _convolution(layer, x, y)
        case nn.BatchNorm() | nn.BatchNorm1D() | nn.BatchNorm2D() | nn.BatchNorm3D():
            return 2 * element_count(x)
        case nn.SyncBatchNorm():
            return 2 * element_count(x)
        case nn.LeakyReLU() | nn.AvgPool1D() | nn.AvgPool2D() | nn.AvgPool3D():
            return element_count(y)
        case nn.AdaptiveAvgPool1D() | nn.AdaptiveAvgPool2D() | nn.AdaptiveAvgPool3D():
            return _adaptive_mean(layer, x, y)
    return 0


def _custom_count(hook: Callable[..., Any], layer: Any, inputs: Any, output: Any) -> int:
    layer.total_ops = paddle.zeros([1], "int64")
    try:
        hook(layer, inputs, output)
        return int(layer.total_ops)
    finally:
        del layer.total_ops


def flops(
    net: nn.Layer,
    input_size: Sequence[int],
    custom_ops: Mapping[type, Callable[..., Any]] | None = None,
    print_detail: bool = False,
) -> int:
    """The work of the linear, convolution, batch-norm, mean-pool and LeakyReLU layers.

    `custom_ops` maps other classes to a `hook(layer, inputs, output)` that adds to
    `layer.total_ops`.
    """
    if not isinstance(net, nn.Layer):
        raise invalid_type(f"flops: got a {type(net).__name__}, expected a Layer")
    rows: list[list[Any]] = []

    def visit(layer: nn.Layer, inputs: Any, output: Any) -> None:
        hook, own = (custom_ops or {}).get(type(layer)), layer.parameters(include_sublayers=False)
        x, y = next(tensors_in(inputs), None), next(tensors_in(output), None)
        if hook or ((own or not layer.sublayers()) and x is not None and y is not None):
            work = _custom_count(hook, layer, inputs, output) if hook else _count(layer, x, y)
            shapes = [None if t is None else list(t.shape) for t in (x, y)]
            rows.append([layer.full_name(), *shapes, element_count(own), work])

    probe(net, lambda: net(*example_inputs(input_size)), visit)
    total = sum(row[-1] for row in rows)
    note = f"Total Flops: {total}     Total Params: {element_count(net.parameters())}"
    header = ["Layer Name", "Input Shape", "Output Shape", "Params", "Flops"]
    print(table(header, rows, [note]) if print_detail else note)
    return total
