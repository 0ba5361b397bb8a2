"""Discrete Fourier transforms.

`scaling` is the power of the number of points that a result is divided by: 0, 0.5 or 1.
"""

import importlib
import math
from typing import Any

import numpy as np

from ...devices import Array, DType, as_dtype, dtypes
from ...devices.cpu.threads import LIMIT, thread_count
from ..core.axes import along
from ..core.promotion import complex_of, real_of
from ..core.samples import Sample
from ..core.sizes import Shape, is_known
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..linalg.matrices import with_adjoints
from ..shape.creation import iota
from ..shape.movement import reshape, slice
from ..shape.padding import pad
from .conversion import cast, convert
from .logic import where

Axes = tuple[int, ...]
_THREADED = 1 << 15  # elements from which more threads pay


def _norm(scaling: float, inverse: bool) -> Any:
    return {0: "backward", 0.5: "ortho", 1: "forward"}[1 - scaling if inverse else scaling]


def _transform(xp: Any, name: str, x: Array, shape: Shape, axes: Axes, scaling: float) -> Array:
    """SciPy's transforms are quicker than NumPy's, and take threads."""
    arguments = x, [shape[n] for n in axes], axes, _norm(scaling, name.startswith("i"))
    if xp is not np:
        return getattr(xp.fft, name)(*arguments)
    workers = min(thread_count(), LIMIT.threads) if x.size >= _THREADED else 1
    return getattr(importlib.import_module("scipy.fft"), name)(*arguments, workers=workers)


def _with_size(shape: Shape, axis: int, size: Any) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def _fft_reference(x: Any, axes: Axes, inverse: bool = False, scaling: float = 0) -> np.ndarray:
    for axis in axes:
        steps = np.arange(size := x.shape[axis])
        waves = np.exp((2j if inverse else -2j) * np.pi * np.outer(steps, steps) / size)
        x = np.moveaxis(np.moveaxis(x, axis, -1) @ waves, -1, axis) / size**scaling
    return x


@primitive(
    dtypes=dtypes.INEXACT,
    rule=lambda x, **_: x.like(dtype=complex_of(x.dtype)),
    gradient=lambda g, out, x, **attrs: fft_c2c(g, **attrs),  # the matrix is symmetric
    samples=[
        Sample((2, 3, 4), axes=(2, 0), inverse=True, scaling=0.5),
        Sample((5,), axes=(0,)),
        Sample((0, 3), axes=(1,)),
    ],
    reference=_fft_reference,
)
def fft_c2c(xp: Any, x: Array, *, axes: Axes, inverse: bool = False, scaling: float = 0) -> Array:
    if not (x.size and axes):
        return x.astype(np.promote_types(x.dtype, np.complex64))
    return _transform(xp, "ifftn" if inverse else "fftn", x, x.shape, axes, scaling)


def _is_paired(half: Operand, axis: int, size: Any) -> Operand:
    """Which frequencies of a half spectrum stand for their negatives as well."""
    steps = iota((half.dims[axis],) + (1,) * (half.ndim - axis - 1))
    return (steps > 0) & (2 * steps != size)


@with_adjoints
def _r2c_gradient(g: Operand, out: Operand, x: Operand, *, axes: Axes, scaling: float) -> Operand:
    size = x.dims[axes[-1]]
    share = convert(where(_is_paired(g, axes[-1], size), 0.5, 1), real_of(g.dtype))
    return fft_c2r(g * share, axes, size, scaling)


@primitive(
    dtypes=dtypes.FLOAT,
    rule=lambda x, *, axes, scaling: Spec(
        _with_size(x.shape, axes[-1], x.shape[axes[-1]] // 2 + 1), complex_of(x.dtype)
    ),
    gradient=_r2c_gradient,
    samples=[
        Sample((4, 3, 2), axes=(1, 0), scaling=1),
        Sample((5,), axes=(0,)),
        Sample((0, 3), axes=(1,)),
    ],
    reference=lambda x, axes, scaling=0: np.fft.rfftn(x, axes=axes, norm=_norm(scaling, False)),
)
def fft_r2c(xp: Any, x: Array, *, axes: Axes, scaling: float = 0) -> Array:
    """The forward transform, without the negative frequencies of the last of the axes."""
    if not x.size:
        shape = _with_size(x.shape, axes[-1], x.shape[axes[-1]] // 2 + 1)
        return xp.zeros(shape, np.promote_types(x.dtype, np.complex64))
    return _transform(xp, "rfftn", x, x.shape, axes, scaling)


@with_adjoints
def _c2r_gradient(
    g: Operand, out: Operand, x: Operand, *, axes: Axes, size: int, scaling: float
) -> Operand:
    copies = convert(where(_is_paired(x, axes[-1], size), 2, 1), g.dtype)
    return fft_r2c(g, axes, scaling) * copies


@primitive(
    dtypes=dtypes.INEXACT,
    rule=lambda x, *, axes, size, scaling: Spec(
        _with_size(x.shape, axes[-1], size), real_of(x.dtype)
    ),
    gradient=_c2r_gradient,
    samples=[
        Sample((3, 3, 2), axes=(1, 0), size=4, scaling=0.5),
        Sample((3,), axes=(0,), size=5),
        Sample((0, 2), axes=(1,), size=3),
    ],
    reference=lambda x, axes, size, scaling=1: np.fft.irfftn(
        x, [*(x.shape[n] for n in axes[:-1]), size], axes, _norm(scaling, True)
    ),
)
def fft_c2r(xp: Any, x: Array, *, axes: Axes, size: int, scaling: float = 1) -> Array:
    """The inverse transform of a half spectrum. The last of the axes gets `size` points."""
    shape = _with_size(x.shape, axes[-1], size)
    if not math.prod(shape):
        return xp.zeros(shape, x.real.dtype)
    if xp is not np:  # cuFFT's result is undefined unless the unpaired frequencies are real
        x = fft_c2c.definition(xp, x, axes=axes[:-1], inverse=True, scaling=scaling)
        axes = axes[-1:]
        frequencies = xp.moveaxis(x, axes[0], 0)
        for n in {0, 0 if size % 2 else size // 2}:
            frequencies[n] = frequencies[n].real
    return _transform(xp, "irfftn", x, shape, axes, scaling)


def resized(x: Operand, axes: Axes, sizes: Shape) -> Operand:
    """Cut short, or followed by zeros, along the axes."""
    wanted = dict(zip(axes, sizes, strict=True))
    widths = tuple((0, wanted.get(n, size) - size) for n, size in enumerate(x.dims))
    if not all(is_known(high) and high <= 0 for _, high in widths):
        return pad(x, 0, widths)
    for axis, (_, high) in enumerate(widths):
        x = slice(x, along(axis, x.ndim, (None, high, None))) if high else x
    return x


@composite(
    creates=True,
    normalize=lambda spacing, *, dtype, **_: {"dtype": as_dtype(dtype)},
    samples=[
        Sample(0.5, size=5, onesided=False, dtype="float32"),
        Sample(2, size=4, onesided=True, dtype="float64"),
    ],
    reference=lambda spacing, size, onesided, dtype: (
        np.fft.rfftfreq if onesided else np.fft.fftfreq
    )(size, spacing),
)
def fftfreq(spacing: Operand, *, size: int, onesided: bool, dtype: DType) -> Operand:
    steps = iota((size // 2 + 1 if onesided else size,))
    steps = steps if onesided else where(2 * steps < size, steps, steps - size)
    span = size * reshape(convert(spacing, dtypes.float64), ())
    return cast(convert(steps, dtypes.float64) / span, dtype)
