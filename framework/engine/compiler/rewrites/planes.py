"""Convolves an image where it lies, if it is an eager op's and so has its channels first.

Putting the channels last and back again costs more than a thin convolution itself.

    conv(x, weight)      batched_matmul(weight, x), for filters of one element
    conv(x, weight)      as it is, for a filter on each channel; see `kernels/planes.py`
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from paddle import ops
from paddle.devices.symbolic import estimate
from paddle.ops.core.table import Operand
from paddle.ops.nn.convolution import alike, with_bias
from paddle.ops.nn.windows import FEW_TAPS, sliding

from ...graph.nodes import Call, Var
from ..kernels import has_override
from .table import REWRITES, Setting, in_ops

if TYPE_CHECKING:
    from ..simplify import Simplifier

#: Below these, too many of a vector's lanes would be idle.
_LEAST_PIXELS, _LEAST_COLUMNS = 128, 12


def _is_pointwise(setting: Setting, x: Operand, kernel: Any, **attrs: Any) -> bool:
    if not (setting.is_alone and setting.backend and setting.backend.planes(x.dtype)):
        return False
    windows = zip(kernel, attrs["stride"], attrs["padding"], strict=True)
    is_plain = all(window == (1, 1, (0, 0)) for window in windows)
    if not is_plain or attrs["last"] or attrs["groups"] != 1:
        return False
    return estimate(math.prod(x.dims[2:]) - _LEAST_PIXELS) >= 0


def _as_matrices(x: Operand) -> Operand:
    return ops.reshape(x, (*x.dims[:2], math.prod(x.dims[2:])))


def _mixed(x: Operand, weight: Operand, bias: Operand, is_transposed: bool) -> Operand:
    x, weight = alike(x, weight)
    product = ops.matmul(ops.reshape(weight, weight.dims[:2]), _as_matrices(x), is_transposed)
    return with_bias(ops.reshape(product, product.dims[:2] + x.dims[2:]), bias, x.dtype, False)


@in_ops(ops.conv)
def _pointwise(setting: Setting, x: Operand, weight: Operand, bias: Operand, **attrs: Any) -> Any:
    if not _is_pointwise(setting, x, weight.dims[2:], **attrs):
        return None
    return _mixed(x, weight, bias, False)


@in_ops(ops.conv_transposed)
def _pointwise_back(setting: Setting, x: Operand, weight: Operand, bias: Any, **attrs: Any) -> Any:
    if not _is_pointwise(setting, x, weight.dims[2:], **attrs):
        return None
    return _mixed(x, weight, bias, True)


@in_ops(ops.conv_weight)
def _pointwise_weight(setting: Setting, x: Operand, g: Operand, **attrs: Any) -> Any:
    """Each image has a product of its own, which must be small beside the image."""
    if x.dtype.is_half or not _is_pointwise(setting, x, **attrs):
        return None
    if estimate(math.prod(x.dims[2:]) - min(x.dims[1], g.dims[1])) < 0:
        return None
    x, g = map(_as_matrices, alike(x, g))
    total = ops.sum(ops.matmul(g, x, False, True), 0)
    return ops.reshape(total, total.dims + attrs["kernel"])


@REWRITES.register(ops.conv, ops.conv_transposed, ops.conv_weight)
def _depthwise(graph: Simplifier, call: Call, x: Var, other: Var, *bias: Any) -> Var | None:
    backend, (result,), attrs = graph.device.backend(), call.outputs, call.attrs
    if graph.is_whole or attrs["last"] or result.ndim != 4 or has_override(call, graph.device):
        return None
    if not (backend and backend.planes(result.dtype) and x.spec.dtype is other.spec.dtype):
        return None
    (groups, inputs, *kernel), channels = (other.spec if bias else result).shape, x.spec.shape[1]
    if (groups, inputs, attrs["groups"]) != (channels, 1, channels) or math.prod(kernel) > FEW_TAPS:
        return None
    window = {name: attrs[name] for name in ("stride", "dilation", "padding")}
    axes = sliding(attrs.get("size", x.spec.shape[2:]), tuple(kernel), **window)
    if not all(0 <= axis.before < axis.reach and axis.stride <= 4 for axis in axes):
        return None
    if not (x.spec.size and result.size) or estimate(axes[1].steps - _LEAST_COLUMNS) < 0:
        return None
    if not any(bias):
        return graph.keep(call, (x, other, *bias))[0]
    shift = graph.apply(ops.reshape, bias[0], shape=(channels, 1, 1))
    total = graph.apply(ops.add, graph.apply(call.op, x, other, None, **attrs), shift)
    return graph.apply(ops.cast, total, dtype=result.dtype)
