"""Views that walk memory with strides of their own, or read it as another dtype."""

from typing import Any

import numpy as np

from ...devices import Array, DType, as_dtype, dtypes
from ...devices.errors import invalid_argument
from ...devices.layout import Layout
from ..core import sizes
from ..core.axes import as_axis, as_integers, as_shape, real_axis
from ..core.promotion import Promotion, real_of
from ..core.samples import Input, Sample
from ..core.sizes import Shape, is_known, may_broadcast_to, may_equal
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.conversion import cast, conj, overwrite
from .creation import full
from .indexing import coordinates, scatter
from .movement import reshape, transpose, zeros_of
from .scattering import put_slices


def _restrided(xp: Any, x: Array, view: Any, **attrs: Any) -> Array:
    """A writable view that starts where `x` does. Layouts work in bytes as well as in elements."""
    layout = view(Layout(x.shape, x.strides), **attrs)
    return xp.lib.stride_tricks.as_strided(x, layout.shape, layout.strides)


def _without(items: tuple[Any, ...], *axes: int) -> tuple[Any, ...]:
    return tuple(item for n, item in enumerate(items) if n not in axes)


def _plane(ndim: int, offset: Any, axis1: Any, axis2: Any) -> dict[str, Any]:
    first, second = as_axis(axis1, ndim), as_axis(axis2, ndim)
    if first == second:
        raise invalid_argument(f"got axes {axis1} and {axis2} of {ndim}, expected two that differ")
    return {"offset": as_integers((offset,))[0], "axis1": first, "axis2": second}


def _diagonal_length(rows: int, columns: int, offset: int) -> int:
    return max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)


def _diagonal_shape(shape: Shape, offset: int, axis1: int, axis2: int) -> Shape:
    length = sizes.apply(_diagonal_length, shape[axis1], shape[axis2], offset)
    return (*_without(shape, axis1, axis2), length)


def _diagonal_layout(layout: Layout, *, offset: int, axis1: int, axis2: int) -> Layout:
    shape = _diagonal_shape(layout.shape, offset, axis1, axis2)
    down, across = layout.strides[axis1], layout.strides[axis2]
    skipped = offset * across if offset > 0 else -offset * down
    strides = (*_without(layout.strides, axis1, axis2), down + across)
    return Layout(shape, strides, layout.offset + (skipped if shape[-1] else 0))


def _diagonal_view(xp: Any, x: Array, offset: int, axis1: int, axis2: int) -> Array:
    if xp is np:  # several times quicker, but read-only at first
        view = x.diagonal(offset, axis1, axis2)
        view.flags.writeable = x.flags.writeable
        return view
    corner = x[(*(slice(None),) * (axis2 if offset > 0 else axis1), slice(abs(offset), None))]
    return _restrided(xp, corner, _diagonal_layout, offset=0, axis1=axis1, axis2=axis2)


@primitive(
    dtypes=dtypes.ALL,
    normalize=lambda x, **attrs: _plane(x.ndim, **attrs),
    rule=lambda x, **attrs: x.like(_diagonal_shape(x.shape, **attrs)),
    view=_diagonal_layout,
    unview=lambda x, new, **attrs: set_diagonal(x, new, **attrs),
    gradient=lambda g, out, x, **attrs: set_diagonal(zeros_of(x), g, **attrs),
    samples=[
        Sample((3, 2, 4), offset=-1, axis1=-1, axis2=0),
        Sample((3, 4), offset=2),
        Sample((2, 3), offset=5),
    ],
    reference=np.diagonal,
)
def diagonal(xp: Any, x: Array, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The diagonal of two axes, as the last axis."""
    return _diagonal_view(xp, x, offset, axis1, axis2)


def _set_diagonal_rule(x: Spec, value: Spec, **attrs: Any) -> Spec:
    if not may_broadcast_to(value.shape, shape := _diagonal_shape(x.shape, **attrs)):
        raise invalid_argument(
            f"got values of shape {list(value.shape)} for diagonals of shape {list(shape)}"
        )
    return x


def _set_diagonal_reference(x: np.ndarray, value: np.ndarray, **attrs: Any) -> np.ndarray:
    out = x.flatten()
    out[np.arange(x.size).reshape(x.shape).diagonal(**attrs)] = value
    return out.reshape(x.shape)


@primitive(
    dtypes=dtypes.ALL,
    promotion=Promotion.COMMON,
    widens=False,
    normalize=lambda x, value, **attrs: _plane(x.ndim, **attrs),
    rule=_set_diagonal_rule,
    gradient=lambda g, out, x, value, **attrs: (
        set_diagonal(g, cast(0, g.dtype), **attrs),
        diagonal(g, **attrs),
    ),
    samples=[Sample((3, 2, 4), (3,), offset=-1, axis1=-1, axis2=0), Sample((2, 3), (), offset=5)],
    reference=_set_diagonal_reference,
)
def set_diagonal(
    xp: Any, x: Array, value: Array, *, offset: int = 0, axis1: int = 0, axis2: int = 1
) -> Array:
    """A copy of `x` with `value` in place of a diagonal."""
    out = x.copy()
    _diagonal_view(xp, out, offset, axis1, axis2)[...] = value
    return out


def _diag_embed_reference(x: np.ndarray, offset: int = 0, axis1: int = -2, axis2: int = -1) -> Any:
    matrices = np.array([np.diag(row, offset) for row in x])
    return np.moveaxis(matrices, (1, 2), (axis1, axis2))


@composite(
    dtypes=dtypes.ALL,
    normalize=lambda x, **attrs: _plane(x.ndim + 1, **attrs),
    samples=[Sample((2, 3), offset=-1, axis1=2, axis2=0), Sample((2, 0), offset=1)],
    reference=_diag_embed_reference,
)
def diag_embed(x: Operand, *, offset: int = 0, axis1: int = -2, axis2: int = -1) -> Operand:
    others, side = iter(x.dims), x.dims[-1] + sizes.apply(abs, offset)
    shape = tuple(side if n in (axis1, axis2) else next(others) for n in range(x.ndim + 1))
    return set_diagonal(full(0, shape, x.dtype), x, offset, axis1, axis2)


def _normalize_unfold(x: Spec, *, axis: Any, size: Any, step: Any) -> dict[str, Any]:
    axis, _ = real_axis(axis, x.ndim), as_integers((size, step))
    length = x.shape[axis]
    if is_known(size, step, length) and not (0 <= size <= length and step > 0):
        raise invalid_argument(
            f"got size {size} and step {step}, expected a size of 0 to {length} and a positive step"
        )
    return {"axis": axis}


def _unfolded_shape(shape: Shape, axis: int, size: int, step: int) -> Shape:
    return (*shape[:axis], (shape[axis] - size) // step + 1, *shape[axis + 1 :], size)


def _unfolded_layout(layout: Layout, *, axis: int, size: int, step: int) -> Layout:
    old = layout.strides
    strides = (*old[:axis], old[axis] * step, *old[axis + 1 :], old[axis])
    return Layout(_unfolded_shape(layout.shape, axis, size, step), strides, layout.offset)


def _strided_positions(shape: Shape, strides: Shape, offset: Any) -> Operand:
    positions = cast(offset, dtypes.int64)
    for line, stride in zip(coordinates(shape), strides, strict=True):
        positions = positions + line * stride
    return positions


def _put_windows(
    x: Operand, windows: Operand, accumulate: bool, axis: int, size: int, step: int
) -> Operand:
    positions = _strided_positions((windows.dims[axis], size), (step, 1), 0)
    slices = transpose(windows, (*range(axis + 1), x.ndim, *range(axis + 1, x.ndim)))
    return put_slices(x, positions, slices, axis, accumulate)


def _unfold_reference(x: np.ndarray, axis: int, size: int, step: int) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(x, size, axis)
    return windows.take(range(0, windows.shape[axis % x.ndim], step), axis % x.ndim)


@primitive(
    dtypes=dtypes.ALL,
    normalize=_normalize_unfold,
    rule=lambda x, **attrs: x.like(_unfolded_shape(x.shape, **attrs)),
    view=_unfolded_layout,
    unview=lambda x, new, **attrs: _put_windows(x, new, False, **attrs),
    gradient=lambda g, out, x, **attrs: _put_windows(zeros_of(x), g, True, **attrs),
    samples=[
        Sample((2, 8, 3), axis=-2, size=3, step=2),
        Sample((7,), axis=0, size=2, step=3),
        Sample((0, 2), axis=1, size=2, step=1),
    ],
    reference=_unfold_reference,
)
def windows(xp: Any, x: Array, *, axis: int, size: int, step: int) -> Array:
    """Windows that start `step` apart along an axis. Their elements make a new last axis."""
    return _restrided(xp, x, _unfolded_layout, axis=axis, size=size, step=step)


def _strided_rule(x: Spec, *, shape: Shape, strides: Shape, offset: Any) -> Spec:
    as_shape(shape), as_integers((*strides, offset))
    if x.ndim != 1 or len(shape) != len(strides):
        raise invalid_argument(
            f"got shape {list(shape)} and strides {list(strides)} for a tensor of {x.ndim} axes, "
            "expected a stride for each size, and a vector"
        )
    if is_known(x.size, offset, *shape, *strides) and 0 not in shape:
        reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
        low, high = (offset + sum(end(reach, 0) for reach in reaches) for end in (min, max))
        if low < 0 or high >= x.size:
            raise invalid_argument(
                f"got shape {list(shape)} and strides {list(strides)}, which reach elements {low} "
                f"to {high} of a memory that has {x.size}"
            )
    return x.like(shape)


def _strided_layout(layout: Layout, *, shape: Shape, strides: Shape, offset: int) -> Layout:
    (unit,), is_empty = layout.strides, 0 in shape
    pairs = zip(shape, strides, strict=True)
    steps = tuple(0 if is_empty or size == 1 else stride * unit for size, stride in pairs)
    return Layout(shape, steps, layout.offset + (0 if is_empty else offset * unit))


@primitive(
    dtypes=dtypes.ALL,
    rule=_strided_rule,
    view=_strided_layout,
    unview=lambda x, new, **attrs: scatter(x, new, _strided_positions(**attrs)),
    gradient=lambda g, out, x, **attrs: scatter(
        zeros_of(x), g, _strided_positions(**attrs), accumulate=True
    ),
    samples=[
        Sample((9,), shape=(3, 2, 4), strides=(-2, 0, 1), offset=5),
        Sample((3,), shape=(), strides=(), offset=2),
        Sample((2,), shape=(0, 3), strides=(7, 7), offset=0),
    ],
    reference=lambda x, shape, strides, offset: x[
        offset + np.tensordot(np.array(strides, int), np.indices(shape), 1)
    ],
)
def as_strided(xp: Any, x: Array, *, shape: Shape, strides: Shape, offset: int) -> Array:
    """The elements of a vector at `offset` plus each index times its stride."""
    return _restrided(xp, x[offset:], _strided_layout, shape=shape, strides=strides, offset=0)


def reinterpreted_layout(layout: Layout, old: int, new: int, ndim: int) -> Layout | None:
    """How elements of `old` bytes lie as those of `new` bytes, or None if no strides can say.

    The last axis changes its size. It is added or dropped if the result has `ndim` axes otherwise.
    """
    shape, strides, offset = layout
    if ndim > len(shape):
        shape, strides = (*shape, 1), (*strides, 1)
    if old == new:
        return layout
    steps = [step for size, step in zip(shape[:-1], strides, strict=False) if size > 1]
    has_gaps = shape[-1] > 1 and strides[-1] != 1
    if 0 not in shape and (has_gaps or any(n * old % new for n in (offset, *steps))):
        return None
    shape = (*shape[:-1], shape[-1] * old // new)
    strides = (*(step * old // new for step in strides[:-1]), 1)
    return Layout(shape[:ndim], strides[:ndim], offset * old // new)


def reinterpreted_view(x: Array, dtype: Any, ndim: int) -> Array:
    """The array that `reinterpreted_layout` describes."""
    view = (x[..., None] if ndim > x.ndim else x).view(dtype)
    return view[..., 0] if ndim < x.ndim else view


def _reinterpreted(x: Array, dtype: Any, shape: tuple[int, ...]) -> Array:
    return x.copy().reshape(-1).view(dtype).reshape(shape)


def _as_complex_rule(x: Spec) -> Spec:
    if not x.ndim or not may_equal(x.shape[-1], 2):
        raise invalid_argument(f"got shape {list(x.shape)}, expected a last axis of size 2")
    wide = x.dtype is dtypes.float64
    return x.like(x.shape[:-1], dtypes.complex128 if wide else dtypes.complex64)


@primitive(
    dtypes=(dtypes.float32, dtypes.float64),
    rule=_as_complex_rule,
    reinterprets=True,
    unview=lambda x, new: as_real(new),
    amp="neutral",
    gradient=lambda g, out, x: reshape(as_real(conj(g)), x.dims),
    samples=[Sample((3, 4, 2)), Sample((2,)), Sample((0, 2))],
    reference=lambda x: x[..., 0] + 1j * x[..., 1],
)
def as_complex(xp: Any, x: Array) -> Array:
    return _reinterpreted(x, f"c{2 * x.dtype.itemsize}", x.shape[:-1])


@primitive(
    dtypes=dtypes.COMPLEX,
    rule=lambda x: x.like((*x.shape, 2), real_of(x.dtype)),
    reinterprets=True,
    unview=lambda x, new: as_complex(new),
    gradient=lambda g, out, x: conj(as_complex(g)),
    samples=[Sample((3, 4)), Sample(()), Sample((0,))],
    reference=lambda x: np.stack([x.real, x.imag], -1),
)
def as_real(xp: Any, x: Array) -> Array:
    return _reinterpreted(x, f"f{x.dtype.itemsize // 2}", (*x.shape, 2))


def _bitcast_shape(shape: Shape, old: int, new: int) -> Shape:
    if old == new:
        return shape
    if not shape or not may_equal(shape[-1] * old % new, 0):
        raise invalid_argument(
            f"got shape {list(shape)} with elements of {old} bytes, expected a last axis that "
            f"holds whole elements of {new} bytes"
        )
    return (*shape[:-1], shape[-1] * old // new)


@primitive(
    dtypes=dtypes.ALL,
    widens=False,
    normalize=lambda x, *, dtype: {"dtype": as_dtype(dtype)},
    rule=lambda x, *, dtype: x.like(
        _bitcast_shape(x.shape, x.dtype.itemsize, dtype.itemsize), dtype
    ),
    reinterprets=True,
    unview=lambda x, new, *, dtype: overwrite(x, bitcast(new, x.dtype)),
    gradient=False,
    amp="neutral",
    samples=[
        Sample(Input(shape, dtype="float64"), dtype=dtype)
        for shape, dtype in (((2, 3), "int16"), ((), "int64"))
    ],
    reference=lambda x, dtype: np.frombuffer(x.tobytes(), dtype).reshape(
        (*x.shape[:-1], -1) if x.ndim else ()
    ),
)
def bitcast(xp: Any, x: Array, *, dtype: DType) -> Array:
    """The same bytes as elements of another dtype. As a bool, any byte but 0 is true."""
    shape = _bitcast_shape(x.shape, x.dtype.itemsize, dtype.itemsize)
    if dtype is dtypes.bool_:
        return _reinterpreted(x, np.uint8, shape) != 0
    return _reinterpreted(x, dtype.numpy, shape)
