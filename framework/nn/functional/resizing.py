"""Resizing sequences, images and volumes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Tensor
from paddle.ops.core import sizes
from paddle.tensor.arguments import Ints, ints, single
from paddle.tensor.conventions import public

from .data_format import is_channels_last

__all__ = ["interpolate", "upsample"]

Scales = float | Sequence[Any] | Tensor

#: Each mode's method along one axis, and the ranks that it is for.
_MODES = {
    "nearest": ("nearest", (3, 4, 5)),
    "linear": ("linear", (3,)),
    "bilinear": ("linear", (4,)),
    "trilinear": ("linear", (5,)),
    "bicubic": ("cubic", (4,)),
    "area": ("area", (3, 4, 5)),
}
# A Program can plan only by integers, so a scale in a tensor is read as a count of these parts.
_PARTS = 2**32


def _per_axis(value: Any, count: int, what: str) -> list[Any]:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if not (isinstance(value, Sequence) or (isinstance(value, Operand) and value.ndim)):
        return [value] * count
    if len(value) != count:
        raise invalid_argument(f"got {len(value)} values as {what}, expected {count}")
    return list(value)


def _whole(size: Any) -> Any:
    if isinstance(size, Operand):
        return single(ops.convert(size, dtypes.int64))
    return int(size) if isinstance(size, float | np.floating) else ints(size)[0]


def _fraction(scale: Any) -> tuple[Any, int]:
    if isinstance(scale, Operand):
        return _whole(ops.round(ops.convert(scale, dtypes.float64) * _PARTS)), _PARTS
    if type(scale) is sizes.Size:
        return scale, 1
    if not 0 < scale < math.inf:
        raise invalid_argument(f"got scale_factor {scale}, expected a positive number")
    return float(scale).as_integer_ratio()


def _scaled(size: int, numerator: int, denominator: int) -> int:
    if denominator == 1:
        return size * numerator
    exact = size * (numerator / denominator)
    return int(np.float32(exact) if denominator == _PARTS else exact)  # a float32 0.7 is below 0.7


@public
def interpolate(
    x: Tensor,
    size: Ints | None = None,
    scale_factor: Scales | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resize the spatial axes to a `size`, or by a `scale_factor`.

    The old and new pixels cover the same area, unless `align_corners` makes their outermost centres
    meet or, in the linear modes, `align_mode=1` makes their first ones meet. `antialias` widens the
    filter when shrinking. `recompute_scale_factor` stretches by the ratio of the rounded sizes.
    """
    method, ranks = _MODES.get(mode := str(mode).lower(), (None, ()))
    if x.ndim not in ranks:
        fitting = [key for key, (_, ranks) in _MODES.items() if x.ndim in ranks]
        expected = f"one of {fitting}" if fitting else "3, 4 or 5 axes"
        raise invalid_argument(f"got mode {mode!r} for shape {list(x.shape)}, expected {expected}")
    if (size is None) == (scale_factor is None) or (size is not None and recompute_scale_factor):
        raise invalid_argument("expected either a size, or a scale_factor that may be recomputed")
    if (align_corners and mode == "nearest") or align_mode not in (0, 1):
        raise invalid_argument(
            f"got align_corners {align_corners} and align_mode {align_mode} in mode {mode!r}, "
            "expected an align_mode of 0 or 1, and no align_corners in mode 'nearest'"
        )
    if antialias and mode not in ("bilinear", "bicubic"):
        raise invalid_argument(f"got antialias in mode {mode!r}, expected 'bilinear' or 'bicubic'")

    spatial = slice(1, -1) if is_channels_last(data_format, x.ndim) else slice(2, None)
    shape: list[Any] = list(x.dims)
    scales: list[Any] = [None] * x.ndim
    if size is not None:
        shape[spatial] = map(_whole, _per_axis(size, x.ndim - 2, "size"))
    else:
        fractions = list(map(_fraction, _per_axis(scale_factor, x.ndim - 2, "scale_factor")))
        pairs = zip(x.dims[spatial], fractions, strict=True)
        shape[spatial] = [sizes.apply(_scaled, old, *fraction) for old, fraction in pairs]
        if not recompute_scale_factor:
            scales[spatial] = [None if a == b else (a, b) for a, b in fractions]
    from_first = align_mode == 1 and method == "linear"
    align = "corners" if align_corners else "samples" if from_first else "centres"
    if align == "centres" and mode in ("bilinear", "bicubic") and not antialias:
        align = "centres_or_edge"  # weights that were trained in Paddle expect it
    return ops.resize(x, tuple(shape), tuple(scales), method, align, bool(antialias))


@public
def upsample(
    x: Tensor,
    size: Ints | None = None,
    scale_factor: Scales | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """`interpolate`, by its older name."""
    return interpolate(x, size, scale_factor, mode, align_corners, align_mode, data_format)
