"""Changing a tensor's shape or dtype."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import DType, DTypeLike, as_dtype
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Tensor, contents, memory, size_is
from paddle.ops.core.axes import as_axis, as_shape
from paddle.ops.core.signature import naming
from paddle.ops.core.sizes import Shape, apply, may_equal

from .arguments import ONLY_INT, Ints, flat, ints, of_dtype, one_axis, real_axis
from .conventions import public, public_with
from .sources import to_tensor
from .twins import rebinding

__all__ = [
    "as_complex",
    "as_real",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "cast",
    "cast_",
    "flatten",
    "flatten_",
    "moveaxis",
    "ravel",
    "reshape",
    "reshape_",
    "squeeze",
    "squeeze_",
    "tolist",
    "unflatten",
    "unsqueeze",
    "unsqueeze_",
    "view",
    "view_as",
    "view_as_complex",
    "view_as_real",
]
METHODS = ["resize_"]
NOT_METHODS = ["tolist"]  # each mode has its own


_SEQUENCES = (list, tuple)


@public
def cast(x: Tensor, dtype: DTypeLike) -> Tensor:
    """A copy in another dtype. Floats become integers by rounding towards zero."""
    return ops.cast(x, dtype)


def _with_copied_sizes(x: Tensor, shape: Shape) -> Shape:
    """A 0 stands for the size that `x` has there. For an empty tensor it is 0 itself."""
    dims = x.dims
    if 0 in dims:  # -1 is worked out from the other sizes
        have, used = (math.prod(n for n in each if n not in (0, -1)) for each in (dims, shape))
        return tuple(have // used if size == -1 else size for size in shape)
    if 0 in shape[len(dims) :]:
        raise invalid_argument(
            f"got shape {list(shape)}, with a 0 that copies no size of {x.shape}"
        )
    return tuple(dims[n] if size == 0 else size for n, size in enumerate(shape))


def _or_copied(size: int, own: int, total: int) -> int:
    return own if size == 0 and total else size


def _or_inferred(size: int, total: int, product: int) -> int:
    return total // -product if size == -1 and product else size


def _meant_sizes(x: Tensor, shape: Shape) -> Shape:
    """A size that a run reads from a tensor may turn out to be 0 or -1 too."""
    shape = _with_copied_sizes(x, shape) if 0 in shape else shape
    sizes, total = list(shape), math.prod(x.dims)
    read = [n for n, size in enumerate(shape) if contents.is_read(size)]
    for n in read:
        sizes[n] = apply(_or_copied, sizes[n], x.dims[n] if n < x.ndim else 0, total)
    product = math.prod(sizes)
    for n in read:
        sizes[n] = apply(_or_inferred, sizes[n], total, product)
    return tuple(sizes)


@public_with(spreads="shape")
def reshape(x: Tensor, shape: Ints, name: str | None = None) -> Tensor:
    """The same elements in another shape, as a view where the strides allow.

    One size may be -1, to be worked out. A 0 copies the size that `x` has at that position.
    """
    if isinstance(shape, _SEQUENCES) and ONLY_INT.issuperset(map(type, shape)) and 0 not in shape:
        return ops.reshape.__call__(x, tuple(shape))
    with naming("reshape"):
        shape = ints(shape, name)
        shape = _meant_sizes(x, shape) if isinstance(x, Operand) else shape
    return ops.reshape(x, shape)


@public
def flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    """Merge the axes from `start_axis` to `stop_axis`, as a view where the strides allow."""
    dims = x.dims
    first, last = one_axis(start_axis, len(dims)), one_axis(stop_axis, len(dims))
    if first > last:
        raise invalid_argument(f"got axes {start_axis} to {stop_axis}, expected them in order")
    return ops.reshape(x, (*dims[:first], math.prod(dims[first : last + 1]), *dims[last + 1 :]))


@public
def squeeze(x: Tensor, axis: Ints | None = None, name: str | None = None) -> Tensor:
    """A view without the given axes, where they have size 1, or without all axes of size 1.

    In a Program, an axis of unknown size is dropped only if it is named, and must then be 1.
    """
    dims = x.dims
    axes = {as_axis(n, len(dims)) for n in (() if axis is None else ints(axis, name))}
    complaint = (
        "(InvalidArgument) squeeze: a free size is 1, but an exported model has a fixed number of "
        "axes; name the axes to drop"
    )
    dropped = [
        n in axes and may_equal(size, 1) if axes else size_is(size, 1, complaint)
        for n, size in enumerate(dims)
    ]
    return ops.reshape(x, tuple(size for size, drop in zip(dims, dropped, strict=True) if not drop))


@public
def unsqueeze(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """A view with new axes of size 1, which are inserted one after another."""
    dims = list(x.dims)
    for n in (axis,) if type(axis) is int and name is None else ints(axis, name):
        dims.insert(as_axis(n, len(dims) + 1), 1)
    return ops.reshape(x, tuple(dims))


@public
def moveaxis(x: Tensor, source: Ints, destination: Ints, name: str | None = None) -> Tensor:
    """A view with some axes in new positions, and the others in their old order."""
    ndim = len(x.dims)
    given, rank = (ints(source), ints(destination)), max(ndim, 1)
    are_axes = all(type(n) is int and -rank <= n < rank for axes in given for n in axes)
    if not are_axes or len(given[0]) != len(given[1]):
        raise AssertionError(
            f"moveaxis: got source {source} and destination {destination}, expected as many axes "
            f"in each, from {-rank} to {rank - 1}"
        )
    sources, targets = ([n % rank for n in axes] for axes in given)
    if not len(sources) == len(set(sources)) == len(set(targets)):
        raise invalid_argument(
            f"got source {source} and destination {destination}, expected no axis twice"
        )
    placed = dict(zip(targets, sources, strict=True))
    others = (n for n in range(ndim) if n not in sources)
    return ops.transpose(x, tuple(placed[n] if n in placed else next(others) for n in range(ndim)))


@public
def ravel(input: Tensor) -> Tensor:
    """All the elements in a vector, which is a view where the strides allow."""
    return flat(input)


@public
def unflatten(x: Tensor, axis: int, shape: Ints, name: str | None = None) -> Tensor:
    """A view with one axis split into several. One of their sizes may be -1."""
    dims, axis, parts = x.dims, real_axis(x, axis), as_shape(ints(shape), least=-1)
    if parts.count(-1) == 1 and 0 not in parts:
        parts = tuple(dims[axis] // -math.prod(parts) if size == -1 else size for size in parts)
    if -1 in parts or not may_equal(math.prod(parts), dims[axis]):
        raise invalid_argument(
            f"got shape {list(ints(shape))} for an axis of size {dims[axis]}, expected as many "
            "elements, with one -1 at most"
        )
    return ops.reshape(x, (*dims[:axis], *parts, *dims[axis + 1 :]))


def _viewed(x: Tensor, out: Tensor) -> Tensor:
    if not (x.is_contiguous() or memory.is_view(out)):
        raise invalid_argument(
            f"got shape {list(out.dims)}, which no strides on this tensor's memory can give; use "
            "reshape, which copies"
        )
    return out


@public_with(spreads="shape_or_dtype", dtype="shape_or_dtype", shape="shape_or_dtype")
def view(x: Tensor, shape_or_dtype: Ints | DTypeLike, name: str | None = None) -> Tensor:
    """A view in another shape, or of the bytes as elements of another dtype."""
    if not isinstance(shape_or_dtype, DType | str | np.dtype | type):
        return _viewed(x, reshape(x, shape_or_dtype))
    dtype = as_dtype(shape_or_dtype)
    out = ops.reshape(x, x.dims) if dtype is x.dtype else ops.bitcast(x, dtype)
    if not memory.is_view(out):
        raise invalid_argument(
            f"got a tensor whose last axis has gaps or is not aligned for {dtype.label}; view its "
            "clone()"
        )
    return out


@public
def view_as(x: Tensor, other: Tensor, name: str | None = None) -> Tensor:
    """A view in the shape of `other`."""
    return _viewed(x, ops.reshape(x, other.dims))


@public
def as_complex(x: Tensor, name: str | None = None) -> Tensor:
    """The pairs along the last axis as complex numbers: a view where the strides allow."""
    return ops.as_complex(x)


@public
def as_real(x: Tensor, name: str | None = None) -> Tensor:
    """A view of complex numbers as (real, imaginary) pairs along a new last axis."""
    return ops.as_real(x)


@public
def view_as_complex(input: Tensor) -> Tensor:
    """`as_complex`, under PyTorch's name."""
    return ops.as_complex(input)


@public
def view_as_real(input: Tensor) -> Tensor:
    """`as_real`, under PyTorch's name."""
    return ops.as_real(input)


def with_axes(x: Any, least: int) -> Tensor:
    """`x` with at least so many axes. The first two are added in front, and the third behind."""
    dims = (1,) * (min(least, 2) - len(x.dims)) + x.dims
    return x if x.ndim >= least else ops.reshape(x, dims + (1,) * (least - len(dims)))


def _each_with_axes(inputs: Sequence[Any], least: int) -> Any:
    if len(inputs) == 1 and isinstance(first := inputs[0], list | tuple):
        inputs = first if first and all(hasattr(x, "ndim") for x in first) else inputs
    found = [with_axes(x if isinstance(x, Operand) else to_tensor(x), least) for x in inputs]
    return found[0] if len(found) == 1 else found


@public
def atleast_1d(*inputs: Any, name: str | None = None) -> Tensor | list[Tensor]:
    """Each input as a tensor with one axis or more. Several inputs give a list."""
    return _each_with_axes(inputs, 1)


@public
def atleast_2d(*inputs: Any, name: str | None = None) -> Tensor | list[Tensor]:
    """Each input as a tensor with two axes or more. A vector becomes a row."""
    return _each_with_axes(inputs, 2)


@public
def atleast_3d(*inputs: Any, name: str | None = None) -> Tensor | list[Tensor]:
    """Each input as a tensor with three axes or more. A matrix gets a new last axis."""
    return _each_with_axes(inputs, 3)


@public
def tolist(x: Tensor) -> Any:
    """The elements as nested lists of Python numbers."""
    return x.tolist()


@public_with(spreads="shape")
def resize(x: Tensor, shape: Ints, fill_zero: bool = False, name: str | None = None) -> Tensor:
    """The first elements in a shape of any size. New ones are 0, with or without `fill_zero`."""
    shape = as_shape(ints(shape))
    kept = flat(x)[: math.prod(shape)]
    if (missing := math.prod(shape) - kept.dims[0]) != 0:
        kept = ops.concat(kept, ops.expand(of_dtype(x, 0), (missing,)))
    return ops.reshape(kept, shape)


cast_ = rebinding(cast)
flatten_ = rebinding(flatten)
reshape_ = rebinding(reshape)
resize_ = rebinding(resize)
squeeze_ = rebinding(squeeze)
unsqueeze_ = rebinding(unsqueeze)
