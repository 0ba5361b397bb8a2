"""`x[subscript]` in NumPy's full form, as ops.

Integers, slices, None and the ellipsis make a view. Index tensors and masks then gather from it.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_type, out_of_range
from paddle.ops.core.interpreter import CURRENT
from paddle.ops.core.signature import freeze
from paddle.ops.core.sizes import Size, broadcast_shapes, may_equal, may_match
from paddle.ops.core.spec import SCALARS
from paddle.ops.shape.movement import WHOLE

AsTensor = Callable[[Any], Any]


class Subscript(NamedTuple):
    #: For the op `slice`. It keeps whole the axes that `indices` pick from.
    basic: tuple[Any, ...]
    #: Integer tensors, by their axis in the sliced view.
    indices: dict[int, Any]
    #: Where the indices' axes go in the result: in their place if they are adjacent, else first.
    position: int


def _bound(value: Any) -> Any:
    if hasattr(value, "_spec") and may_equal(value._spec.size, 1):
        value = freeze("a bound", ops.reshape(value, ()) if value.ndim else value)
    if not (value is None or hasattr(value, "__index__")):
        raise invalid_type(f"got a {type(value).__name__} in a slice, expected an integer or None")
    return value if value is None or isinstance(value, Size) else operator.index(value)


def _holds_computed(items: Any) -> bool:
    """Return whether a list has integers alone, and some that only a run knows."""
    if set(map(type, items)) <= {int}:
        return False
    return all(getattr(x, "_spec", SCALARS.get(type(x))) is SCALARS[int] for x in items)


def _item(item: Any, as_tensor: AsTensor) -> Any:
    if item is None or item is ... or type(item) in (int, Size):
        return item
    if isinstance(item, slice):
        return _bound(item.start), _bound(item.stop), _bound(item.step)
    if isinstance(item, np.integer):
        return int(item)
    if isinstance(item, list | tuple) and _holds_computed(item):
        return ops.stack(*(ops.cast(x, dtypes.int64) for x in item))
    if isinstance(item, bool | np.bool_ | list | tuple | range | np.ndarray):
        array = np.asarray(item)
        item = as_tensor(array if array.size or array.dtype == bool else array.astype(np.int64))
    if hasattr(item, "_spec") and item._spec.weak and not item.dtype.is_inexact:
        item = ops.cast(item, item.dtype)
    if not hasattr(item, "_spec") or item.dtype.is_inexact:
        raise invalid_type(
            f"got a {getattr(item, 'dtype', type(item).__name__)} as an index, expected an "
            "integer, a slice, None, an ellipsis, or integers or bools in a list or tensor"
        )
    # An integer that can be read now makes a view. A Program gathers instead of being planned anew.
    is_integer = not item.ndim and item._spec.place and not _is_mask(item)
    return _bound(item) if is_integer and CURRENT.get().mode.outermost.can_read(item) else item


def _is_mask(item: Any) -> bool:
    return hasattr(item, "_spec") and item.dtype is dtypes.bool_


def parse(shape: tuple[Any, ...], subscript: Any, as_tensor: AsTensor) -> Subscript:
    items = [
        _item(x, as_tensor) for x in (subscript if isinstance(subscript, tuple) else [subscript])
    ]
    used = sum(x.ndim if _is_mask(x) else x is not None and x is not ... for x in items)
    ellipses = sum(x is ... for x in items)
    if used > len(shape) or ellipses > 1:
        raise out_of_range(
            f"got {used} indices and {ellipses} ellipses for a tensor of shape {list(shape)}, "
            "expected no more indices than axes and one ellipsis at most"
        )
    basic: list[Any] = []
    indices: dict[int, Any] = {}
    picking: list[tuple[int, int]] = []  # each integer or index tensor: its item and its view axis
    for number, item in enumerate(items + [...] * (not ellipses)):
        axis = sum(x is None or type(x) is tuple for x in basic)
        if item is ...:
            basic += [WHOLE] * (len(shape) - used)
            continue
        if item is not None and type(item) is not tuple:
            picking.append((number, axis))
        if not hasattr(item, "_spec"):
            basic.append(item)
        elif not _is_mask(item):
            basic.append(WHOLE)
            indices[axis] = item
        else:
            start = sum(x is not None for x in basic)
            if not may_match(item.dims, covered := shape[start : start + item.ndim]):
                raise out_of_range(
                    f"got a mask of shape {list(item.dims)}, expected {list(covered)}"
                )
            basic += [WHOLE] * item.ndim or [None]
            # The reshape makes a Program check the sizes that it does not know yet.
            points = ops.nonzero(ops.reshape(item, covered) if item.ndim else item[None])
            indices |= {axis + n: points[:, n] for n in range(points.dims[1])}
    adjacent = bool(picking) and picking[-1][0] - picking[0][0] < len(picking)
    return Subscript(tuple(basic), indices, picking[0][1] if adjacent else 0)


def _leading(view: Any, indices: dict[int, Any]) -> Any:
    """Return the view with the indexed axes first."""
    return ops.transpose(view, (*indices, *(n for n in range(view.ndim) if n not in indices)))


def _moved(rank: int, count: int, source: int, target: int) -> tuple[int, ...]:
    """Return the permutation that moves `count` adjacent axes."""
    others = [n for n in range(rank) if not source <= n < source + count]
    return (*others[:target], *range(source, source + count), *others[target:])


def read_subscript(x: Any, subscript: Any, as_tensor: AsTensor) -> Any:
    basic, indices, position = parse(x.dims, subscript, as_tensor)
    if not indices:
        return ops.slice(x, basic)
    view = x if all(item == WHOLE for item in basic) else ops.slice(x, basic)
    mode = CURRENT.get().mode
    if mode.outermost.can_pick() and not any(index.ndim for index in indices.values()):
        for axis in reversed(indices):
            view = mode.pick(view, indices[axis], axis)
        return view
    picked = ops.gather(
        view if list(indices) == [0] else _leading(view, indices), *indices.values()
    )
    if not position:
        return picked
    count = picked.ndim - view.ndim + len(indices)
    return ops.copy(ops.transpose(picked, _moved(picked.ndim, count, 0, position)))


def _with_rank(value: Any, rank: int) -> Any:
    """NumPy drops spare leading axes of size 1, and broadcasting adds missing ones."""
    dims = value.dims
    while len(dims) > rank and dims[0] == 1:
        dims = dims[1:]
    dims = (1,) * (rank - len(dims)) + dims
    return value if len(dims) == value.ndim else ops.reshape(value, dims)


def write_subscript(x: Any, subscript: Any, value: Any, as_tensor: AsTensor) -> tuple[Any, Any]:
    """Return a view of `x`, and what to write to all of it for `x[subscript] = value`."""
    value = ops.convert(value, x.dtype) if hasattr(value, "_spec") else ops.scalar_like(x, value)
    if _is_mask(subscript) and subscript.dims == x.dims and not value.ndim:
        return x, ops.where(subscript, value, x)
    basic, indices, position = parse(x.dims, subscript, as_tensor)
    view = ops.slice(x, basic)
    if not indices:
        return view, _with_rank(value, view.ndim)
    view = _leading(view, indices)
    count = len(broadcast_shapes(*(index.dims for index in indices.values())))
    value = _with_rank(value, count + view.ndim - len(indices))
    value = ops.transpose(value, _moved(value.ndim, count, position, 0))
    return view, ops.scatter(view, value, *indices.values())
