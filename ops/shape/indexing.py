"""Ops that read or write elements at positions that another tensor holds."""

import math
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument, out_of_range
from ...devices.portable import is_within, require_indices, require_range
from ..core.axes import real_axis
from ..core.promotion import Promotion
from ..core.samples import Input, Sample
from ..core.sizes import Shape, Size, broadcast_shapes, is_known, may_broadcast_to
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.conversion import cast, convert
from ..math.logic import where
from .creation import full, iota
from .movement import reshape, transpose, zeros_of

INDEX = (dtypes.int64, dtypes.int32, dtypes.int16, dtypes.int8, dtypes.uint8)


def positions(shape: tuple[int, ...], size: int, low: int | None = None) -> Input:
    """A sample of indices into an axis of the given size."""
    return Input(shape, -size if low is None else low, size - 1, "int64")


@primitive(
    operand_dtypes={"index": INDEX},
    rule=lambda index, *, size, what, ignored: index,
    samples=[
        Sample(positions((7,), 3, 0), size=3),
        Sample(Input((), 9, 9, "int32"), size=3, ignored=9),
    ],
    reference=lambda index, size, ignored=None: index,
)
def checked(xp: Any, index: Array, *, size: int, what: str = "index", ignored: Any = None) -> Array:
    """The same indices, once it is sure that each is from 0 to `size` - 1 or equals `ignored`."""
    if not (xp is np and is_within(index, 0, size)):
        kept = index if ignored is None else xp.where(index.astype(xp.int64) == ignored, 0, index)
        require_range(xp, "checked", kept, 0, size, what)
    return index.copy()


@primitive(
    operand_dtypes={"index": INDEX},
    rule=lambda index, *, size, user: Spec((0,), dtypes.bool_),
    samples=[Sample(positions((7,), 3), size=3)],
    reference=lambda index, size: np.zeros(0),
)
def index_check(xp: Any, index: Array, *, size: int, user: str = "gather") -> Array:
    """Nothing, if each index is within an axis. Generated code clamps them, and runs this too."""
    require_range(xp, user, index, -size, size)
    return xp.zeros(0, xp.bool_)


def _gathered_shape(x: Spec, indices: tuple[Spec, ...], axis: int = 0) -> Shape:
    if not 0 < len(indices) <= x.ndim - axis:
        raise out_of_range(f"got {len(indices)} indices for a tensor of shape {list(x.shape)}")
    points = broadcast_shapes(*(index.shape for index in indices))
    return x.shape[:axis] + points + x.shape[axis + len(indices) :]


def scatter_along(
    x: Operand, value: Operand, *indices: Operand, axis: int, accumulate: bool
) -> Operand:
    """A copy of `x` with `value` written, or added, where `gather` would read.

    `scatter` moves the axes after the indexed ones as rows. Where there are none, those before
    them are put in that place.
    """
    count = len(indices)
    rank = value.ndim - x.ndim + count
    if axis + count < x.ndim:
        before = coordinates(x.dims[:axis] + (1,) * rank)[:axis]
        return scatter(x, value, *before, *indices, accumulate=accumulate)

    def rotated(y: Operand, by: int) -> Operand:
        return transpose(y, (*range(by, y.ndim), *range(by)))

    x = scatter(rotated(x, axis), rotated(value, axis), *indices, accumulate=accumulate)
    return rotated(x, count)


def _gather_gradient(g: Operand, out: Operand, x: Operand, *indices: Operand, axis: int) -> Operand:
    return scatter_along(zeros_of(x), g, *indices, axis=axis, accumulate=True)


def _gather_reference(x: np.ndarray, *indices: np.ndarray, axis: int = 0) -> np.ndarray:
    if axis:
        return np.array([_gather_reference(row, *indices, axis=axis - 1) for row in x])
    points = np.broadcast(*indices, 0)
    rows = [x[point[:-1]] for point in points]
    return np.array(rows).reshape(points.shape + x.shape[len(indices) :])


@primitive(
    dtypes=dtypes.ALL,
    operand_dtypes={"indices": INDEX},
    widens=False,
    rule=lambda x, *indices, axis: x.like(_gathered_shape(x, indices, axis)),
    gradient=_gather_gradient,
    samples=[
        Sample((4, 3), positions((2, 5), 4)),
        Sample((2, 4, 3, 2), positions((2, 1), 4), positions((5,), 3), axis=1),
        Sample((4,), positions((), 4)),
        Sample((4, 3), positions((0,), 4)),
    ],
    reference=_gather_reference,
)
def gather(xp: Any, x: Array, *indices: Array, axis: int = 0) -> Array:
    """`x[indices]`: index tensors for the axes from `axis` on, broadcast together."""
    require_indices(xp, "gather", x, indices, axis)
    if indices[1:] or not x.flags.c_contiguous:
        return x[(slice(None),) * axis + indices]
    return x.take(indices[0], axis)


def _scatter_rule(x: Spec, value: Spec, *indices: Spec, accumulate: bool) -> Spec:
    shape = _gathered_shape(x, indices)
    if not may_broadcast_to(value.shape, shape):
        raise invalid_argument(f"got values of shape {list(value.shape)} to write to {list(shape)}")
    return x


def _scatter_gradient(
    g: Operand, out: Operand, x: Operand, value: Operand, *indices: Operand, accumulate: bool
) -> tuple[Operand, Operand]:
    picked = gather(g, *indices)
    if accumulate:
        return g, picked
    # Of several writes to one element, only the last has any effect.
    order = iota(broadcast_shapes(*(index.dims for index in indices)))
    written = scatter(full(0, x.dims[: len(indices)], dtypes.int64), order, *indices)
    is_last = reshape(
        gather(written, *indices) == order, order.dims + (1,) * (x.ndim - len(indices))
    )
    return scatter(g, cast(0, g.dtype), *indices), where(is_last, picked, 0)


def _scatter_reference(x: Any, value: Any, *indices: np.ndarray, accumulate: bool = False) -> Any:
    out, points = x.copy(), np.broadcast(*indices, 0)
    values = np.broadcast_to(value, points.shape + x.shape[len(indices) :])
    for position, point in zip(np.ndindex(points.shape), points, strict=True):
        out[point[:-1]] = out[point[:-1]] + values[position] if accumulate else values[position]
    return out


@primitive(
    dtypes=dtypes.ALL,
    operand_dtypes={"indices": INDEX},
    promotion=Promotion.COMMON,
    rule=_scatter_rule,
    gradient=_scatter_gradient,
    amp="neutral",
    samples=[
        Sample((4, 3), (7, 3), positions((7,), 4)),
        Sample((4, 3), (2, 7, 3), positions((2, 7), 4), accumulate=True),
        Sample((4, 3, 2), (2,), positions((2, 1), 4), positions((5,), 3), accumulate=True),
        Sample((4,), (), positions((), 4)),
        Sample((4, 3), (3,), positions((0,), 4)),
    ],
    reference=_scatter_reference,
)
def scatter(xp: Any, x: Array, value: Array, *indices: Array, accumulate: bool = False) -> Array:
    """A copy of `x` with `value` written, or added, where `gather` would read."""
    require_indices(xp, "scatter", x, indices)
    out = x.copy()
    if not accumulate:
        out[indices] = value
    elif x.ndim > 1 and x.size:  # add.at is many times faster on a flat array
        rows, rest = indices[0].astype(xp.int64), x.shape[len(indices) :]
        for index, size in zip(indices[1:], x.shape[1:], strict=False):
            rows = rows * size + index.astype(xp.int64) % size
        width, shape = math.prod(rest), rows.shape + rest
        flat = rows.reshape(-1, 1) * width + xp.arange(width)
        xp.add.at(out.reshape(-1), flat.reshape(-1), xp.broadcast_to(value, shape).reshape(-1))
    else:
        xp.add.at(out, indices, value)
    return out


@primitive(
    dtypes=dtypes.ALL,
    rule=lambda x: Spec((Size.unknown("nonzeros"), x.ndim), dtypes.int64),
    samples=[Sample(Input((3, 4), 0, 1)), Sample(Input((), 1, 1)), Sample((0, 2))],
    reference=lambda x: np.array([p for p in np.ndindex(x.shape) if x[p]], int).reshape(
        np.count_nonzero(x), x.ndim
    ),
)
def nonzero(xp: Any, x: Array) -> Array:
    """The coordinates of each nonzero element. A new unknown size in a rule depends on the data."""
    rest = xp.flatnonzero(x.astype(xp.bool_, copy=False))  # several times as fast as argwhere
    out = xp.empty((len(rest), x.ndim), xp.int64)
    for axis in reversed(range(1, x.ndim)):
        above = rest // x.shape[axis]
        rest -= above * x.shape[axis]
        out[:, axis], rest = rest, above
    out[:, :1] = rest[:, None]
    return out


@primitive(
    operand_dtypes={"number": INDEX},
    rule=lambda number: Spec((Size.unknown("above"), Size.unknown("below"), 0), dtypes.bool_),
    samples=[Sample(Input((), n, n, "int64")) for n in (3, 0, -2)],
    reference=lambda number: np.ones((max(number, 0), max(-number, 0), 0)),
)
def as_size(xp: Any, number: Array) -> Array:
    """An empty tensor whose first size minus its second is a 0-D integer, which makes it a size."""
    return xp.zeros((max(n := int(number), 0), max(-n, 0), 0), xp.bool_)


def normalize_real_axis(x: Spec, *_: Any, axis: Any, **__: Any) -> dict[str, Any]:
    return {"axis": real_axis(axis, x.ndim)}


def coordinates(shape: Shape) -> list[Operand]:
    """Each element's position along each axis, as tensors that broadcast to the shape."""
    return [iota((size, *(1,) * (len(shape) - 1 - n))) for n, size in enumerate(shape)]


@composite(
    dtypes=dtypes.ALL,
    operand_dtypes={"index": INDEX},
    normalize=normalize_real_axis,
    samples=[
        Sample((2, 4, 3), positions((5, 2), 4), axis=-2),
        Sample((4,), positions((), 4)),
        Sample((4, 0), positions((2,), 4)),
    ],
    reference=lambda x, index, axis=0: np.take(x, index, axis),
)
def take(x: Operand, index: Operand, *, axis: int = 0) -> Operand:
    return gather(x, index, axis=axis)


@composite(
    dtypes=dtypes.ALL,
    operand_dtypes={"index": INDEX},
    normalize=normalize_real_axis,
    samples=[
        Sample((2, 4, 3), positions((2, 5, 1), 4), axis=1),
        Sample((0, 4), positions((0, 1), 4), axis=-1),
    ],
    reference=lambda x, index, axis: np.take_along_axis(x, index, axis),
)
def take_along_axis(x: Operand, index: Operand, *, axis: int) -> Operand:
    if index.ndim != x.ndim:
        raise invalid_argument(
            f"got shapes {list(x.dims)} and {list(index.dims)}, expected as many axes in each"
        )
    grid = coordinates(x.dims)
    return gather(x, *grid[:axis], index, *grid[axis + 1 :])


@composite(
    operand_dtypes={"index": INDEX},
    samples=[Sample(positions(shape, 4, 0), classes=4) for shape in ((2, 3), (), (0,))],
    reference=lambda index, classes: np.eye(classes)[index],
)
def one_hot(index: Operand, *, classes: int) -> Operand:
    index = reshape(checked(index, classes), (*index.dims, 1))
    return convert(index == iota((classes,)), dtypes.float32)


def _normalize_embedding(index: Spec, table: Spec, *, padding_idx: int | None) -> None:
    if table.ndim != 2:
        raise invalid_argument(f"got a table of shape {list(table.shape)}, expected two axes")
    rows = table.shape[0]
    if padding_idx is not None and is_known(rows, padding_idx) and not -rows <= padding_idx < rows:
        raise invalid_argument(f"got padding_idx {padding_idx}, expected {-rows} to {rows - 1}")


@composite(
    dtypes=dtypes.INEXACT,
    operand_dtypes={"index": INDEX},
    normalize=_normalize_embedding,
    amp="always_black",
    samples=[
        Sample(positions((2, 7), 4, 0), (4, 3), padding_idx=-3),
        Sample(positions((), 4, 0), (4, 3)),
        Sample(positions((0,), 4, 0), (4, 3)),
    ],
    reference=lambda index, table, padding_idx=None: (
        np.eye(len(table))[index] @ table * (index != len(table) + (padding_idx or 0))[..., None]
    ),
)
def embedding(index: Operand, table: Operand, *, padding_idx: int | None = None) -> Operand:
    rows = gather(table, checked(index, table.dims[0]))
    if padding_idx is None:
        return rows
    padding = padding_idx + table.dims[0] if padding_idx < 0 else padding_idx
    return where(reshape(index == padding, (*index.dims, 1)), 0, rows)
