"""The ops of quantised models. Gradients pass straight through those that also dequantise."""

import functools
from typing import Any

import paddle
from paddle import ops
from paddle.ops.nn.quantized import round_half_away, top_level

from .table import Function, define, runs


def _along(x: Any, values: Any, axis: int) -> Any:
    """Shape one value, or one for each index along an axis, to broadcast to `x`."""
    trailing = x.ndim - 1 - axis if axis >= 0 else 0
    return values.astype(x.dtype).reshape([-1, *[1] * trailing][: x.ndim])


def _largest(x: Any, axis: int = -1) -> Any:
    """Return the largest magnitude, in a vector, or that at each index along an axis."""
    rows = x.reshape([1, -1]) if axis < 0 else x.moveaxis(axis, 0).reshape([x.dims[axis], -1])
    return rows.detach().abs().max(1)


def _levels(x: Any, scale: Any, top: int, round_type: int) -> Any:
    """Ties go to even levels if `round_type` is 0, and then there is one more below."""
    steps = x * (top / ops.where(scale > 1e-30, scale, scale + 1e-6))
    if round_type == 0:
        return steps.round().clip(-top - 1, top)
    return round_half_away(steps.clip(-top, top))


def _quantized(x: Any, scale: Any, bit_length: int, round_type: int, restores: bool) -> Any:
    top = top_level(bit_length)
    levels = _levels(x.detach(), scale, top, round_type)
    return ops.overwrite(x, levels * scale / top) if restores else levels


def _by_largest(x: Any, quant_axis: int = -1, **options: Any) -> tuple[Any, Any]:
    scale = _largest(x, quant_axis)
    return _quantized(x, _along(x, scale, quant_axis), **options), scale


@runs("moving_average_abs_max_scale")
def _observe(x: Any, in_accum: Any, in_state: Any, moving_rate: float, is_test: bool) -> Any:
    """The scale is a decayed total of the largest magnitudes over a decayed count."""
    if is_test:
        return ops.copy(x), None, in_state, in_accum
    state, total = in_state * moving_rate + 1, in_accum * moving_rate + _largest(x)
    return ops.copy(x), total / state, state, total


def _by_average(
    x: Any,
    in_scale: Any,
    in_accum: Any = None,
    in_state: Any = None,
    moving_rate: float = 0,
    is_test: bool = True,
    **options: Any,
) -> tuple[Any, ...]:
    _, scale, *state = _observe(x, in_accum, in_state, moving_rate, is_test)
    scale = in_scale if is_test else scale
    return _quantized(x, _along(x, scale, -1), **options), scale, *state


def _linear(
    quantizes: bool,
    x: Any,
    scale: Any,
    quant_axis: int,
    bit_length: int,
    qmin: int,
    qmax: int,
    round_type: int,
    is_test: bool,
    only_observer: bool,
) -> Any:
    """A model of PaddlePaddle 2 has no `qmax`, so the number of bits gives it."""
    if quantizes and not is_test:
        raise NotImplementedError("quantize_linear: it is supported only with is_test")
    if qmin != -qmax - 1:
        raise NotImplementedError(f"got levels from {qmin} to {qmax}, expected signed integers")
    x = x if x.dtype.is_inexact else x.astype(scale.dtype)
    if only_observer:
        return ops.copy(x)
    top, scale = top_level(bit_length) if qmax == 127 else qmax, _along(x, scale, quant_axis)
    return _levels(x, scale, top, round_type) if quantizes else x * scale / top


@runs("fake_channel_wise_dequantize_max_abs")
def _dequantize_channels(
    x: Any, scales: Any, quant_bits: Any, quant_axis: int, x_num_col_dims: int
) -> Any:
    """With two scales, `x` is a layer's output: they are those of its weight and of its input."""
    axis = x_num_col_dims if len(scales) == 2 or x_num_col_dims > 1 else quant_axis
    for scale, bits in zip(scales, quant_bits, strict=False):
        x = x * _along(x, scale, axis) / top_level(bits)
    return x


_FAKES: dict[str, Function] = {
    "quantize": _by_largest,
    "quantize_dequantize": _by_largest,
    "channel_wise_quantize": _by_largest,
    "channel_wise_quantize_dequantize": _by_largest,
    "quantize_moving_average": _by_average,
    "quantize_dequantize_moving_average": _by_average,
    "quantize_range": lambda **given: _by_average(**given)[:2],
}

define(
    {
        "quantize_linear": functools.partial(_linear, True),
        "dequantize_linear": functools.partial(_linear, False),
        **{
            f"fake_{name}_abs_max": functools.partial(function, restores="dequantize" in name)
            for name, function in _FAKES.items()
        },
        "fake_dequantize_max_abs dequantize_abs_max": lambda x, scale, max_range: (
            x.astype(scale.dtype) * scale.reshape([]) / max_range
        ),
        "dequantize_log": lambda x, dict: (
            dict[x.astype("int64") % 128] * (1 - 2 * (x < 0).astype(dict.dtype))
        ),
        "weight_dequantize": lambda x, scale, algo, group_size: paddle.nn.quant.weight_dequantize(
            x, scale, algo, scale.dtype, group_size
        ),
    }
)
