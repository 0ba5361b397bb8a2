"""Ops that lay values out along a line or a diagonal, or move them round."""

import math
from typing import Any

import numpy as np

from ..devices import DType, dtypes
from ..devices.errors import invalid_argument
from . import sizes
from .axes import along, as_axis, as_shape
from .conversion import cast, convert, copy
from .creation import full, iota, normalize_creation
from .indexing import gather, scatter
from .logic import where
from .samples import Sample
from .shape import concat, reshape, slice
from .sizes import Shape
from .spec import Spec
from .table import Operand, composite


def _steps(count: int) -> int:
    return max(count - 1, 1)


@composite(
    creates=True,
    normalize=normalize_creation,
    samples=[Sample(-1, 2.5, shape=(count,), dtype="float32") for count in (19, 1, 0)],
    reference=lambda start, stop, shape, dtype: np.linspace(start, stop, *shape),
)
def linspace(start: Operand, stop: Operand, *, shape: Shape, dtype: DType) -> Operand:
    wide = dtypes.complex128 if dtype.kind == "c" else dtypes.float64
    first, last = convert(start, wide), convert(stop, wide)
    positions, steps = iota(shape), sizes.apply(_steps, shape[0])
    values = cast(first + positions * (last - first) / steps, dtype)
    return where(positions == steps, cast(stop, dtype), values)


def _diagonal_length(rows: int, columns: int, offset: int) -> int:
    return max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)


@composite(
    dtypes=dtypes.ALL,
    legacy_names=["diag_v2"],
    samples=[
        *(Sample(shape, offset=n) for shape in ((3,), (3, 4)) for n in (0, 2, -4)),
        Sample((0,)),
    ],
    reference=lambda x, offset=0: np.diag(x, offset),
)
def diag(x: Operand, *, offset: int = 0, padding: float = 0) -> Operand:
    if x.ndim not in (1, 2):
        raise invalid_argument(f"got shape {list(x.dims)}, expected one axis or two")
    steps = iota(x.dims if x.ndim == 1 else (sizes.apply(_diagonal_length, *x.dims, offset),))
    rows, columns = steps + max(-offset, 0), steps + max(offset, 0)
    if x.ndim == 2:
        return gather(x, rows, columns)
    return scatter(full(padding, (x.dims[0] + abs(offset),) * 2, x.dtype), x, rows, columns)


def _normalize_roll(x: Spec, *, shifts: Any, axis: Any) -> dict[str, Any]:
    shifts = as_shape(shifts, least=-(2**63))
    axes = axis if isinstance(axis, tuple) else (axis,)
    if len(shifts) != len(axes):
        raise invalid_argument(
            f"got shifts {list(shifts)} and axis {axis}, expected a shift per axis"
        )
    return {
        "shifts": shifts,
        "axis": axis if axis is None else tuple(as_axis(n, x.ndim) for n in axes),
    }


def _cut(size: int, shift: int) -> int:
    return -shift % max(size, 1)


@composite(
    dtypes=dtypes.ALL,
    normalize=_normalize_roll,
    samples=[
        Sample((3, 4), shifts=(1, -6), axis=(0, -1)),
        *(Sample(shape, shifts=5) for shape in ((3, 4), (), (0, 2))),
    ],
    reference=lambda x, shifts, axis=None: np.roll(x, shifts, axis),
)
def roll(x: Operand, *, shifts: Any, axis: Any = None) -> Operand:
    out = reshape(x, (math.prod(x.dims),)) if axis is None or not x.ndim else copy(x)
    for shift, n in zip(shifts, (0,) if axis is None else axis, strict=True):
        cut = sizes.apply(_cut, out.dims[n], shift)
        spans = (cut, None, None), (None, cut, None)
        out = concat(*(slice(out, along(n, out.ndim, span)) for span in spans), axis=n)
    return reshape(out, x.dims)
