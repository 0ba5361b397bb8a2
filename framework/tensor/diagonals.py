"""The diagonals and triangles of matrices."""

from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, as_dtype
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, write_in_place
from paddle.ops.core import sizes
from paddle.ops.core.axes import as_shape
from paddle.ops.core.sizes import may_equal

from .arguments import Number, flat, ints, moved, of_dtype, scalar, single
from .conventions import public, public_with
from .twins import in_place

__all__ = [
    "diag",
    "diag_embed",
    "diagflat",
    "diagonal",
    "diagonal_scatter",
    "tril",
    "tril_",
    "tril_indices",
    "triu",
    "triu_",
    "triu_indices",
]
METHODS = ["fill_diagonal_", "fill_diagonal_tensor", "fill_diagonal_tensor_"]
NOT_METHODS = ["tril_indices", "triu_indices"]


@public
def tril(
    x: Tensor, diagonal: int = 0, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Matrices with zeros above a diagonal. A positive `diagonal` lies above the main one."""
    return ops.triangle(x, single(diagonal), True)


@public
def triu(
    x: Tensor, diagonal: int = 0, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Matrices with zeros below a diagonal. A positive `diagonal` lies above the main one."""
    return ops.triangle(x, single(diagonal), False)


@public_with(diagonal="offset")
def diag(x: Tensor, offset: int = 0, padding_value: float = 0, name: str | None = None) -> Tensor:
    """A diagonal of a matrix, or a matrix with a vector on that diagonal and padding elsewhere."""
    return ops.diag(x, single(offset), padding_value)


@public
def diagflat(x: Tensor, offset: int = 0, name: str | None = None) -> Tensor:
    """A matrix with all the elements of `x` along a diagonal."""
    return ops.diag(flat(x), single(offset))


@public
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Matrices along `dim1` and `dim2`, with the last axis of `input` on a diagonal."""
    return ops.diag_embed(input, single(offset), single(dim1), single(dim2))


@public
def diagonal(
    x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """A view of a diagonal of two axes, which becomes the last axis."""
    return ops.diagonal(x, single(offset), single(axis1), single(axis2))


@public_with(src="y")
def diagonal_scatter(
    x: Tensor, y: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """A copy with `y` in place of a `diagonal`."""
    return ops.set_diagonal(x, of_dtype(x, y), single(offset), single(axis1), single(axis2))


@public
def fill_diagonal_tensor(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    """`diagonal_scatter`, with other names for the axes."""
    return ops.set_diagonal(x, of_dtype(x, y), single(offset), single(dim1), single(dim2))


@public
def fill_diagonal_tensor_(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    """`fill_diagonal_tensor`, written to its first argument, which is returned."""
    write_in_place(ops.diagonal(x, single(offset), single(dim1), single(dim2)), y)
    return x


@public_with(fill_value="value")
def fill_diagonal_(
    x: Tensor, value: Number, offset: int = 0, wrap: bool = False, name: str | None = None
) -> Tensor:
    """Set the elements whose indices are all equal, but for `offset` on the last.

    With `wrap`, the diagonal of a tall matrix starts again after each gap of one row.
    """
    dims, offset = x.dims, single(offset)
    if len(dims) < 2 or (len(dims) > 2 and not all(may_equal(n, dims[0]) for n in dims)):
        raise invalid_argument(f"got shape {list(dims)}, expected a matrix or axes of one size")
    if wrap and x.ndim == 2:
        rows = ops.iota((dims[0], 1)) % (dims[1] + 1)
        mask = moved(rows + offset == ops.iota(dims[1:]), x._spec.place)
        return write_in_place(x, ops.where(mask, of_dtype(x, value), x))
    starts = [sizes.apply(max, n, 0) for n in (*(-offset,) * (x.ndim - 1), offset)]
    line = ops.slice(x, tuple((start, None, None) for start in starts))
    while line.ndim > 1:
        line = ops.diagonal(line)
    write_in_place(line, scalar(value))
    return x


def _triangle_indices(row: Any, col: Any, offset: Any, dtype: DTypeLike, lower: bool) -> Tensor:
    height, width = as_shape(ints([row, row if col is None else col]))
    edges = ops.clip(ops.iota((height,)) + single(offset) + int(lower), 0, width)
    counts, stops = (edges, edges) if lower else (width - edges, width)
    rows = ops.repeated_positions(counts)
    columns = ops.iota(rows.dims) - ops.take(ops.cumsum(counts, 0) - stops, rows)
    return ops.convert(ops.stack(rows, columns), as_dtype(dtype))


@public
def tril_indices(row: int, col: int | None, offset: int = 0, dtype: DTypeLike = "int64") -> Tensor:
    """The rows and, below them, the columns of the elements that `tril` keeps."""
    return _triangle_indices(row, col, offset, dtype, True)


@public
def triu_indices(
    row: int, col: int | None = None, offset: int = 0, dtype: DTypeLike = "int64"
) -> Tensor:
    """The rows and, below them, the columns of the elements that `triu` keeps."""
    return _triangle_indices(row, col, offset, dtype, False)


tril_ = in_place(tril)
triu_ = in_place(triu)
