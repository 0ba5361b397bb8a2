"""Joining tensors."""

from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Tensor, TensorArray, control, size_is
from paddle.ops.core.axes import as_axis
from paddle.ops.core.signature import naming
from paddle.ops.core.sizes import broadcast_shapes

from .arguments import NO_TENSORS, flat, single, tensors
from .conventions import public
from .reshaping import with_axes

__all__ = [
    "block_diag",
    "broadcast_tensors",
    "cat",
    "column_stack",
    "concat",
    "concatenate",
    "dstack",
    "hstack",
    "multiplex",
    "row_stack",
    "stack",
    "vstack",
]
NOT_METHODS = ["cat", "column_stack", "concatenate", "dstack", "hstack", "row_stack", "vstack"]
_LONG_LIST = 16


def _with_an_axis(x: Tensor) -> Tensor:
    """Programs join the results of `size // 2`, to which Paddle gives one axis and we none."""
    return ops.reshape(x, (1,)) if isinstance(x, Operand) and not x.ndim else x


def _are_alike(items: Sequence[Any]) -> bool:
    spec = getattr(items[0], "_spec", None)
    return bool(spec and not spec.weak) and all(getattr(x, "_spec", None) is spec for x in items)


def items_of(x: TensorArray) -> control.Column:
    """The items of a list of unknown length, which has to have some."""
    if size_is(x.count, 0, f"(InvalidArgument) {NO_TENSORS}"):
        raise invalid_argument(NO_TENSORS)
    return x.column()


def _joined(x: Any, least: int, axis: int) -> Tensor:
    """Tensors with at least so many axes, joined along `axis`, or along the last that they have."""
    if not isinstance(x, TensorArray):
        parts = [with_axes(part, least) for part in tensors(x)]
        return ops.concat(*parts, axis=min(parts[0].ndim - 1, axis))
    items = items_of(x)
    while (ndim := items.padded.ndim - 1) < least:
        items = items.with_axis(0 if ndim < 2 else ndim)
    return items.concat(min(ndim - 1, axis))


@public
def concat(
    x: Sequence[Tensor],
    axis: int | Tensor = 0,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Tensors joined along an axis that they have. A 0-D one counts as a vector."""
    if isinstance(x, TensorArray):
        return items_of(x).concat(single(axis))
    return ops.concat(*map(_with_an_axis, tensors(x)), axis=single(axis))


@public
def stack(
    x: Sequence[Tensor], axis: int = 0, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Tensors of one shape, joined along a new axis."""
    if isinstance(x, TensorArray):
        return items_of(x).stack(axis)
    items = tensors(x)
    if len(items) <= _LONG_LIST or type(axis) is not int or not _are_alike(items):
        return ops.stack(*items, axis=axis)
    # Each length of list would be traced anew, but the composition's own calls are the same.
    with naming("stack"):
        return ops.stack.definition(*items, axis=as_axis(axis, items[0].ndim + 1))


@public
def hstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Tensors joined along their second axis, or numbers and vectors joined into one vector."""
    return _joined(x, 1, 1)


@public
def vstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Tensors joined along their first axis. A vector counts as a row."""
    return _joined(x, 2, 0)


@public
def dstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Tensors joined along their third axis, which `atleast_3d` gives them."""
    return _joined(x, 3, 2)


@public
def column_stack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Tensors joined along their second axis. A vector counts as a column."""
    if isinstance(x, TensorArray):
        return stack(x, 1) if x.column().padded.ndim == 2 else _joined(x, 2, 1)
    parts = (y if len(y.dims) > 1 else ops.reshape(y, (y._spec.size, 1)) for y in tensors(x))
    return ops.concat(*parts, axis=1)


cat = concatenate = concat
row_stack = vstack


@public
def block_diag(inputs: Sequence[Tensor], name: str | None = None) -> Tensor:
    """A matrix with the inputs corner to corner along its diagonal. A vector counts as a row."""
    if any(len(x.dims) > 2 for x in tensors(inputs)):
        shapes = [list(x.dims) for x in inputs]
        raise invalid_argument(f"got shapes {shapes}, expected two axes at most")
    return ops.block_diag(*(with_axes(x, 2) for x in inputs))


@public
def broadcast_tensors(input: Sequence[Tensor], name: str | None = None) -> list[Tensor]:
    """Copies of the tensors in the shape that they broadcast to together."""
    shape = broadcast_shapes(*(x.dims for x in tensors(input)))
    return [ops.expand(x, shape) for x in input]


@public
def multiplex(inputs: Sequence[Tensor], index: Tensor, name: str | None = None) -> Tensor:
    """A tensor whose row `i` is row `i` of `inputs[index[i]]`."""
    if not tensors(inputs)[0].dims or index.dims[1:] not in ((), (1,)):
        raise invalid_argument(
            f"got shape {list(inputs[0].dims)} and an index of shape {list(index.dims)}, expected "
            "rows, and a vector or a column"
        )
    return ops.multiplex(flat(index), *inputs)
