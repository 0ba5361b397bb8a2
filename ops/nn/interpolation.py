"""Resizing, one axis at a time.

Along an axis, resizing is a sparse matrix that is known from the sizes alone. Each output gathers
its few inputs, and the gradient gathers by the transposed matrix, so nothing is scattered. A dense
product would be simpler, but would spread one NaN or infinity over the whole image.
"""

import functools
import operator
from typing import Any, NamedTuple

import numpy as np

from ...devices import DType, dtypes
from ...devices.dtypes import int64
from ...devices.errors import invalid_argument
from ...devices.symbolic import ceildiv, computed, hint_of, pinned, surely_equal
from ..core.axes import along
from ..core.samples import Input, Sample
from ..core.sizes import Shape, is_known
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..math.arithmetic import clip, round
from ..math.conversion import convert, copy
from ..math.logic import where
from ..math.reduction import sum
from ..shape.creation import table_of
from ..shape.indexing import take
from ..shape.movement import reshape, slice, stack

METHODS = ("nearest", "linear", "cubic", "area")
#: Up to this many inputs of an output are added one by one, which fuses better than a reduction.
_UNROLLED = 8


class _Matrix(NamedTuple):
    """What resizes one axis, or with `is_transposed` takes a gradient back along it."""

    old: int
    new: int
    scale: tuple[int, int] | None
    method: str
    align: str
    antialias: bool
    is_transposed: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return (self.old, self.new) if self.is_transposed else (self.new, self.old)


def _kernel(distance: np.ndarray, method: str, sharpness: float) -> np.ndarray:
    """The triangle, or the cubic convolution kernel of Keys (1981)."""
    d, a = np.abs(distance), -sharpness
    if method == "linear":
        return np.maximum(1 - d, 0)
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a
    return np.where(d <= 1, near, np.where(d < 2, far, 0))


def _taps(
    old: int, new: int, step: float, method: str, align: str, antialias: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each output, a row of input positions and a row of their weights."""
    out = np.arange(new)[:, None]
    if method == "nearest":  # in float32, so that the same pixels are picked as by other libraries
        return (out.astype(np.float32) * np.float32(step)).astype(int), np.ones((new, 1))
    if method == "area":
        first, stop = out * old // new, ceildiv((out + 1) * old, new)
        columns = first + np.arange((stop - first).max())
        return columns, (columns < stop) / (stop - first)
    if align == "corners":
        step = (old - 1) / (new - 1) if new > 1 else 0
    elif align == "centres_or_edge" and new == 1:
        step = 0
    centres = (out + 0.5) * step - 0.5 if "centres" in align or antialias else out * step
    stretch = max(step, 1) if antialias else 1
    reach = int(np.ceil(stretch * (1 if method == "linear" else 2)))
    columns = np.floor(centres).astype(int) + np.arange(1 - reach, reach + 1)
    if not antialias:
        return columns, _kernel(columns - centres, method, 0.75)
    weights = _kernel((columns - centres) / stretch, method, 0.5) * (columns >= 0) * (columns < old)
    return columns, weights / weights.sum(1, keepdims=True)


@functools.lru_cache(maxsize=64)
def _entries(matrix: _Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Columns and weights of shape [most entries in a row, rows], filled out with zeros."""
    old, new, scale, method, align, antialias, is_transposed = matrix
    step = old / new if scale is None else 1 / (scale[0] / scale[1])
    columns, weights = _taps(old, new, step, method, align, antialias)
    cells = np.arange(new)[:, None] * old + columns.clip(0, old - 1)  # edges repeat outwards
    cells, cell_of = np.unique(cells[weights != 0], return_inverse=True)
    rows, columns = np.divmod(cells, old)[:: -1 if is_transposed else 1]
    order = np.argsort(rows, kind="stable")
    rows = rows[order]
    slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
    shape = slots.max() + 1, matrix.shape[0]
    tables = np.zeros(shape, np.int64), np.zeros(shape)
    tables[0][slots, rows] = columns[order]
    tables[1][slots, rows] = np.bincount(cell_of, weights[weights != 0])[order]
    return tables


def _table(matrix: _Matrix, slot: int | None, dtype: DType) -> np.ndarray:
    """The columns as integers, or else the weights, of one entry in each row or of all."""
    table = _entries(matrix)[dtype.is_inexact]
    return (table if slot is None else table[slot]).astype(dtype.numpy)


def _slot_count(matrix: _Matrix) -> int:
    return len(_entries(matrix)[0])


@functools.lru_cache(maxsize=1024)
def _pattern(matrix: _Matrix, slot: int | None) -> tuple[int, int, int, int, int]:
    """The start and step of even columns, and how often each column repeats, or 0 for these.
    Then whether the weights are all 1, and whether none is 0."""
    columns, weights = (x if slot is None else x[slot] for x in _entries(matrix))
    (count, size), start = matrix.shape, columns.item(0)
    step, repeats = size // count, count // size
    is_even = np.array_equal(columns, start + step * np.arange(count))
    repeats *= repeats <= _UNROLLED and np.array_equal(columns, np.arange(size).repeat(repeats))
    return start, step * is_even, repeats, int((weights == 1).all()), int(weights.all())


def _term(x: Operand, axis: int, matrix: _Matrix, slot: int | None, shape: Shape) -> Operand:
    """What one entry of each row contributes. Whole factors need no look-up."""
    start, step, repeats, is_unweighted, is_full = computed(_pattern, matrix, slot)
    if hint_of(step) and step:
        start, step = pinned(start), pinned(step)
        picked = slice(x, along(axis, x.ndim, (start, start + step * shape[0], step)))
    elif hint_of(repeats) and repeats:
        copies = stack(*[x] * pinned(repeats), axis=axis + 1)
        picked = reshape(copies, (*x.dims[:axis], *shape, *x.dims[axis + 1 :]))
    else:
        picked = take(x, table_of(Spec(shape, int64), _table, matrix, slot, int64), axis)
    if hint_of(is_unweighted) and is_unweighted:
        return picked
    factors = table_of(Spec(shape, x.dtype), _table, matrix, slot, x.dtype)
    factors = reshape(factors, shape + (1,) * (x.ndim - 1 - axis))
    product = picked * factors
    return product if surely_equal(is_full, 1) else where(factors == 0, 0, product)


def _multiply(x: Operand, axis: int, matrix: _Matrix) -> Operand:
    slots, rows = computed(_slot_count, matrix), matrix.shape[0]
    if slots > _UNROLLED:
        return sum(_term(x, axis, matrix, None, (slots, rows)), axis)
    terms = (_term(x, axis, matrix, slot, (rows,)) for slot in range(pinned(slots)))
    return functools.reduce(operator.add, terms)


def _matrices(old: Shape, shape: Shape, scales: Any, **options: Any) -> list[tuple[int, _Matrix]]:
    """Each axis that changes, with its matrix, in the order that does the least work.

    Gathering is cheapest along outer axes, so inner ones are done while the tensor is smallest.
    """
    if old == (new := shape):
        return []
    axes = [n for n in range(len(old)) if old[n] != new[n] or (scales and scales[n])]
    axes = [n for n in axes if new[n] < old[n]] + [n for n in axes[::-1] if new[n] >= old[n]]
    return [(n, _Matrix(old[n], new[n], scales and scales[n], **options)) for n in axes]


def _check(x: Spec, *, shape: Shape, method: str, **_: Any) -> None:
    if method not in METHODS or len(shape) != x.ndim:
        raise invalid_argument(
            f"got method {method!r} and shape {list(shape)}, expected one of {METHODS} and "
            f"{x.ndim} sizes"
        )
    if any(
        is_known(a, b) and a != b and min(a, b) < 1 for a, b in zip(x.shape, shape, strict=True)
    ):
        raise invalid_argument(
            f"got shape {list(x.shape)} to resize to {list(shape)}, expected positive sizes"
        )


def _gradient(g: Operand, out: Operand, x: Operand, **attrs: Any) -> Operand:
    for axis, matrix in reversed(_matrices(x.dims, **attrs)):
        g = _multiply(g, axis, matrix._replace(is_transposed=True))
    return g


def _reference(x: Any, shape: Shape, method: str, align: str = "centres") -> Any:
    is_rounded = x.dtype.kind != "f"

    def resized(line: np.ndarray, new: int) -> Any:
        old, out = len(line), np.arange(new)
        if method == "nearest":
            return line[out * old // new]
        if method == "area":
            return [line[n * old // new : int(np.ceil((n + 1) * old / new))].mean() for n in out]
        corners = np.linspace(0, old - 1, new)
        positions = corners if align == "corners" else (out + 0.5) * old / new - 0.5
        return np.interp(positions, range(old), line)

    for axis, size in enumerate(shape):
        x = np.apply_along_axis(resized, axis, x, size) if x.size else np.zeros(shape)
    return np.rint(x) if is_rounded else x


@composite(
    dtypes=dtypes.REAL,
    widens=True,
    normalize=_check,
    rule=lambda x, *, shape, **_: x.like(shape),
    gradient=_gradient,
    amp="always_black",
    samples=[
        Sample((2, 5, 3), shape=(4, 2, 7), method="nearest"),
        Sample(Input((5, 2), 0, 9), shape=(3, 19), method="linear"),
        Sample((27, 5), shape=(3, 1), method="area"),
        Sample((0, 3), shape=(0, 4), method="linear", align="corners"),
    ],
    reference=_reference,
)
def resize(
    x: Operand,
    *,
    shape: Shape,
    scales: tuple[tuple[int, int] | None, ...] | None = None,
    method: str,
    align: str = "centres",
    antialias: bool = False,
) -> Operand:
    """Resample to a shape. An axis with a fraction in `scales` is stretched by just that much.

    `align` says what meets in the old and the new grid: the outer edges of pixels that are sampled
    at their "centres", the first "samples", or the samples at both "corners". With
    "centres_or_edge", an axis that shrinks to one pixel is sampled at its first edge instead.
    """
    result = x
    if not x.dtype.is_inexact and method != "nearest":
        result = convert(x, dtypes.float32 if x.dtype.itemsize < 4 else dtypes.float64)
    options = {"method": method, "align": align, "antialias": antialias}
    for axis, matrix in _matrices(x.dims, shape, scales, **options):
        result = _multiply(result, axis, matrix)
    if result.dtype is not x.dtype:
        limits = np.iinfo(x.dtype.numpy)
        result = clip(round(result), float(limits.min), float(limits.max - (limits.max >> 52)))
    return copy(convert(result, x.dtype))
