"""Ops that resize and pad images."""

import functools
from typing import Any

import paddle
from paddle.nn import functional as F
from paddle.tensor.arguments import ints

from .layers import format_for
from .table import define, runs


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
    antialias: bool = False,
) -> Any:
    """A factor that is not positive stands for none."""
    size = next((ints(given) for given in (size_tensor, out_size) if given is not None), None)
    factors = [n for n in (scale if isinstance(scale, list | tuple) else [scale]) if n > 0]
    factors = factors * (x.ndim - 2) if len(factors) == 1 else factors
    factor = factors or None if scale_tensor is None else scale_tensor.expand([x.ndim - 2])
    factor = None if size else factor
    if size is None and factor is None:
        size = (out_d, out_h, out_w)[5 - x.ndim :]
    layout = format_for(x, data_format)
    if interp_method != "nearest":
        options = interp_method, align_corners, align_mode, layout
        return F.interpolate(x, size, factor, *options, antialias=antialias)
    y = F.interpolate(x, size, factor, data_format=layout)
    return _nearest_with_corners(x, y.dims) if align_corners else y


define(
    {
        "interp_antialias": functools.partial(_interpolate, antialias=True),
        "temporal_shift": F.temporal_shift,
        "pad": lambda x, paddings, pad_value: F.pad(
            x, list(paddings), value=pad_value, pad_from_left_axis=True
        ),
        "pad3d": lambda x, paddings, mode, pad_value, data_format: F.pad(
            x, list(ints(paddings)), mode, pad_value, data_format
        ),
    }
)
