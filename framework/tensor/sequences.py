"""Evenly spaced numbers, and the grids and tables that vectors span."""

import builtins
import math
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, PlaceLike, dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Tensor, from_numbers, write_in_place
from paddle.ops.control.guards import guarded
from paddle.ops.core import sizes
from paddle.ops.core.axes import as_shape
from paddle.ops.core.promotion import default_float

from .arguments import create, flat, ints, moved, scalar, single, tensors
from .conventions import public, public_with

__all__ = [
    "arange",
    "cartesian_prod",
    "combinations",
    "eye",
    "linspace",
    "logspace",
    "meshgrid",
    "range",
    "vander",
]
NOT_METHODS = set(__all__) - {"combinations", "vander"}


def _bounds(start: Any, end: Any, step: Any) -> list[Any]:
    return [
        n if type(n) is float else single(n)
        for n in ((0, start, step) if end is None else (start, end, step))
    ]


def _range_length(start: float, end: float, step: float) -> int:
    if not step or not all(map(math.isfinite, (start, end, step))):
        raise invalid_argument(
            f"got start {start}, end {end} and step {step}, expected finite numbers and a step "
            "other than 0"
        )
    if float in map(type, (start, end, step)):
        return max(math.ceil((end - start) / step), 0)
    return max(-int((start - end) // step), 0)


def _between_tensors(start: Any, end: Any, step: Any, dtype: DTypeLike | None) -> Tensor:
    """`arange` with a float tensor among its bounds, which a Program cannot make a size of."""
    start, end, step = (
        ops.cast(scalar(n), dtypes.float64) if isinstance(n, Operand) else n
        for n in (start, end, step)
    )
    steps = (end - start) / step
    message = "arange: expected finite numbers and a step other than 0"
    count = guarded(ops.maximum(ops.ceil(steps), 0), ~ops.isfinite(steps + step), message)
    return ops.arange(start, step, ints(ops.cast(count, dtypes.int64)), dtype or default_float())


@public
def arange(
    start: float | Tensor = 0,
    end: float | Tensor | None = None,
    step: float | Tensor = 1,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    name: str | None = None,
) -> Tensor:
    """The numbers from `start` up to but not including `end`. One number alone is the end."""
    if any(isinstance(n, Operand) and n.dtype.kind == "f" for n in (start, end, step)):
        first, last = (0, start) if end is None else (start, end)
        return create(
            lambda: _between_tensors(first, last, step, dtype), device, requires_grad, pin_memory
        )
    bounds = _bounds(start, end, step)
    shape = (sizes.apply(_range_length, *bounds),)
    dtype = dtype or (default_float() if float in map(type, bounds) else dtypes.int64)
    return create(
        lambda: from_numbers(ops.arange, shape, dtype, bounds[0], bounds[2]),
        device,
        requires_grad,
        pin_memory,
    )


def _closed_range_length(start: float, end: float, step: float) -> int:
    count = _range_length(start, end, step)
    return count + math.isclose(count, (end - start) / step, rel_tol=1e-12)


@public
def range(
    start: float | Tensor = 0,
    end: float | Tensor | None = None,
    step: float | Tensor = 1,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """`arange` with the end included, and in the default float dtype unless one is given."""
    bounds = _bounds(start, end, step)
    shape, dtype = (sizes.apply(_closed_range_length, *bounds),), dtype or default_float()
    return create(lambda: ops.arange(bounds[0], bounds[2], shape, dtype), device, requires_grad)


@public_with(end="stop", steps="num")
def linspace(
    start: float | Tensor,
    stop: float | Tensor,
    num: int | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """`num` evenly spaced numbers from `start` to `stop`, both included."""
    arguments = scalar(start), scalar(stop), (single(num),), dtype or default_float()
    return create(lambda: ops.linspace(*arguments), device, requires_grad)


@public_with(end="stop", steps="num")
def logspace(
    start: float | Tensor,
    stop: float | Tensor,
    num: int | Tensor,
    base: float | Tensor = 10.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """`base` to the power of each of `num` evenly spaced numbers from `start` to `stop`."""
    arguments = scalar(start), scalar(stop), scalar(base), (single(num),), dtype or default_float()
    return create(lambda: ops.logspace(*arguments), None)


@public_with(n="num_rows", m="num_columns")
def eye(
    num_rows: int | Tensor,
    num_columns: int | Tensor | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A matrix with ones on its diagonal and zeros elsewhere."""
    shape = as_shape(ints([num_rows, num_rows if num_columns is None else num_columns]))

    def identity() -> Tensor:
        matrix = ops.full(0, shape, dtype or default_float())
        write_in_place(ops.diagonal(matrix), 1)
        return matrix

    return create(identity, device, requires_grad, pin_memory)


@public
def meshgrid(
    *args: Tensor | Sequence[Tensor], name: str | None = None, indexing: str | None = "ij"
) -> list[Tensor]:
    """Each vector spread over the grid that all of them span. "xy" swaps the first two axes."""
    vectors = tensors(args[0] if len(args) == 1 and not isinstance(args[0], Operand) else args)
    if indexing not in ("ij", "xy", None) or any(len(x.dims) > 1 for x in vectors):
        raise invalid_argument(
            f"got shapes {[x.shape for x in vectors]} and indexing {indexing!r}, expected vectors "
            "and 'ij' or 'xy'"
        )
    axes = list(builtins.range(len(vectors)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = tuple(vectors[n]._spec.size for n in axes)
    return [
        ops.expand(ops.reshape(x, (shape[axis], *(1,) * (len(shape) - 1 - axis))), shape)
        for axis, x in zip(axes, vectors, strict=True)
    ]


def _vector(x: Tensor) -> Tensor:
    if len(x.dims) != 1:
        raise invalid_argument(f"got shape {list(x.dims)}, expected a vector")
    return x


@public
def cartesian_prod(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """A row for each way to take one element from each vector. One vector alone is copied."""
    columns = [flat(grid) for grid in meshgrid(*map(_vector, tensors(x)))]
    return ops.stack(*columns, axis=1) if columns[1:] else columns[0]


@public
def combinations(
    x: Tensor, r: int = 2, with_replacement: bool = False, name: str | None = None
) -> Tensor:
    """A row for each way to choose `r` elements of a vector, in order."""
    (size,), (r,) = _vector(x).dims, as_shape(ints(r))
    if r == 0:
        return ops.copy(x[:0])
    index = ops.combination_positions(size, r, bool(with_replacement))
    return ops.gather(x, moved(index, x._spec.place))


@public_with(N="n")
def vander(
    x: Tensor, n: int | None = None, increasing: bool = False, name: str | None = None
) -> Tensor:
    """A matrix whose `n` columns are the powers of a vector, from the highest down to 0."""
    return ops.vander(_vector(x), x.dims[0] if n is None else single(n), bool(increasing))
