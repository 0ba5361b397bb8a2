"""Ops that move elements without changing them. Many are views."""

import builtins
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument, invalid_type, out_of_range
from ...devices.layout import Layout, slice_span
from ..core import sizes
from ..core.axes import along, as_axis, as_shape
from ..core.promotion import Promotion
from ..core.samples import Sample
from ..core.sizes import Shape, is_known, may_broadcast_to, may_equal
from ..core.spec import Spec
from ..core.table import TABLE, Op, Operand, composite, primitive, register_op
from ..math.conversion import cast, copy

WHOLE = (None, None, None)


def _normalize_reshape(x: Spec, *, shape: Any) -> dict[str, Any]:
    shape = given = as_shape(shape, least=-1)
    if shape.count(-1) == 1 and 0 not in shape:
        rest = math.prod(size for size in shape if size != -1)
        shape = tuple(x.size // rest if size == -1 else size for size in shape)
    if -1 in shape or not may_equal(math.prod(shape), x.size):
        raise invalid_argument(
            f"got shape {list(given)} for a tensor of shape {list(x.shape)}, expected the same "
            "number of elements, with one -1 at most"
        )
    return {"shape": shape}


@primitive(
    dtypes=dtypes.ALL,
    normalize=_normalize_reshape,
    rule=lambda x, *, shape: x.like(shape),
    view=Layout.reshape,
    unview=lambda x, new, *, shape: reshape(new, x.dims),
    gradient=lambda g, out, x, *, shape: reshape(g, x.dims),
    samples=[
        Sample((2, 3, 4), shape=(4, -1)),
        Sample((), shape=(1, 1)),
        Sample((0, 3), shape=(3, 0)),
    ],
    reference=lambda x, shape: np.resize(x, np.empty(x.shape).reshape(shape).shape),
)
def reshape(xp: Any, x: Array, *, shape: Shape) -> Array:
    return x.reshape(shape)


def flat(x: Operand) -> Operand:
    return reshape(x, (math.prod(x.dims),))


def _normalize_transpose(x: Spec, *, perm: Any) -> dict[str, Any]:
    axes = tuple(as_axis(axis, x.ndim) for axis in as_shape(perm, least=-x.ndim))
    if sorted(axes) != list(range(x.ndim)):
        raise invalid_argument(f"got perm {list(axes)}, expected each of {x.ndim} axes once")
    return {"perm": axes}


def _inverse(perm: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(perm.index, range(len(perm))))


@primitive(
    dtypes=dtypes.ALL,
    normalize=_normalize_transpose,
    rule=lambda x, *, perm: x.like(x.shape[axis] for axis in perm),
    view=Layout.transpose,
    unview=lambda x, new, *, perm: transpose(new, _inverse(perm)),
    gradient=lambda g, out, x, *, perm: transpose(g, _inverse(perm)),
    samples=[Sample((2, 3, 4), perm=(2, 0, -2)), Sample((), perm=()), Sample((0, 3), perm=(1, 0))],
    reference=lambda x, perm: np.moveaxis(x, perm, range(x.ndim)),
)
def transpose(xp: Any, x: Array, *, perm: tuple[int, ...]) -> Array:
    return x.transpose(perm)


def swap_last_axes(x: Operand) -> Operand:
    return transpose(x, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


def _reordering(name: str, inverse: str, perm: Callable[[int], tuple[int, ...]]) -> Op:
    """A transposition that the compiler knows by name; see `engine/compiler/channels.py`."""
    return register_op(
        name,
        kernel=lambda xp, x: x.transpose(perm(x.ndim)),
        dtypes=dtypes.ALL,
        rule=lambda x: x.like(x.shape[axis] for axis in perm(x.ndim)),
        view=lambda layout: layout.transpose(perm(len(layout.shape))),
        unview=lambda x, new: TABLE[inverse](new),
        gradient=lambda g, out, x: TABLE[inverse](g),
        samples=[Sample((2, 3, 4, 5))],
        reference=lambda x: np.moveaxis(x, *((-1, 1) if "first" in name else (1, -1))),
    )


channels_first = _reordering(
    "channels_first", "channels_last", lambda n: (0, n - 1, *range(1, n - 1))
)
channels_last = _reordering("channels_last", "channels_first", lambda n: (0, *range(2, n), 1))


def _normalize_broadcast(x: Spec, *, shape: Any) -> dict[str, Any]:
    shape = as_shape(shape)
    if not may_broadcast_to(x.shape, shape):
        raise invalid_argument(
            f"got shape {list(x.shape)}, which does not broadcast to {list(shape)}"
        )
    return {"shape": shape}


_BROADCASTS = [Sample((3, 1), shape=(2, 3, 4)), Sample((), shape=()), Sample((1, 2), shape=(0, 2))]


@primitive(
    dtypes=dtypes.ALL,
    normalize=_normalize_broadcast,
    rule=lambda x, *, shape: x.like(shape),
    view=Layout.broadcast_to,
    gradient=lambda g, out, x, *, shape: g,
    samples=_BROADCASTS,
    reference=lambda x, shape: x + np.zeros(shape, x.dtype),
)
def broadcast_to(xp: Any, x: Array, *, shape: Shape) -> Array:
    """A view that cannot be written to. `expand` is the form that users get."""
    return xp.broadcast_to(x, shape)


def _slice_length(size: int, start: int | None, stop: int | None, step: int | None) -> int:
    return slice_span(size, start, stop, step)[1]


def _sliced_shape(shape: Shape, index: tuple[Any, ...]) -> Shape:
    if sum(item is not None for item in index) != len(shape):
        raise invalid_argument(f"got index {index}, expected an item for each of {len(shape)} axes")
    axes, result = iter(enumerate(shape)), []
    for item in index:
        axis, size = (0, 1) if item is None else next(axes)
        parts = item if type(item) is tuple else (item,)
        if not all(part is None or type(part) in sizes.SIZE_TYPES for part in parts):
            raise invalid_type(f"got {item!r} for axis {axis}, expected integers")
        if item is None or item == WHOLE:
            result.append(size)
        elif type(item) is tuple:
            if item[2] == 0:
                raise invalid_argument(f"got a step of 0 for axis {axis}, expected any other")
            result.append(sizes.apply(_slice_length, size, *item))
        elif is_known(item, size) and not -size <= item < size:
            raise out_of_range(f"got index {item} for axis {axis}, which has {size} elements")
    return tuple(result)


def as_subscript(index: tuple[Any, ...]) -> tuple[Any, ...]:
    """The trailing ellipsis keeps a single element an array, and so a view."""
    return (*(builtins.slice(*item) if type(item) is tuple else item for item in index), ...)


def _positions(x: np.ndarray, index: tuple[Any, ...]) -> np.ndarray:
    layout = Layout.dense(x.shape).slice(index)
    points = np.ndindex(layout.shape)
    offsets = [layout.offset + int(np.dot(point, layout.strides)) for point in points]
    return np.array(offsets, int).reshape(layout.shape)


def zeros_of(x: Operand) -> Operand:
    """Zeros of a tensor's shape and dtype, as a view that takes no memory."""
    return broadcast_to(cast(0, x.dtype), x.dims)


@primitive(
    dtypes=dtypes.ALL,
    rule=lambda x, *, index: x.like(_sliced_shape(x.shape, index)),
    view=Layout.slice,
    unview=lambda x, new, *, index: set_slice(x, new, index),
    gradient=lambda g, out, x, *, index: set_slice(zeros_of(x), g, index),
    samples=[
        Sample((4, 5, 6), index=((1, None, 2), -1, None, (None, 1, -2))),
        Sample((3,), index=(1,)),
        Sample((), index=(None,)),
        Sample((3, 2), index=((2, 1, None), WHOLE)),
    ],
    reference=lambda x, index: x.ravel()[_positions(x, index)],
)
def slice(xp: Any, x: Array, *, index: tuple[Any, ...]) -> Array:
    """`index` has an integer or (start, stop, step) for each axis, and None for each new one."""
    return x[as_subscript(index)]


def _set_slice_rule(x: Spec, value: Spec, *, index: tuple[Any, ...]) -> Spec:
    _normalize_broadcast(value, shape=_sliced_shape(x.shape, index))
    return x


def _set_slice_reference(x: np.ndarray, value: np.ndarray, index: tuple[Any, ...]) -> np.ndarray:
    out, positions = x.flatten(), _positions(x, index)
    out[positions] = value
    return out.reshape(x.shape)


@primitive(
    dtypes=dtypes.ALL,
    promotion=Promotion.COMMON,
    widens=False,
    rule=_set_slice_rule,
    gradient=lambda g, out, x, value, *, index: (
        set_slice(g, cast(0, g.dtype), index),
        slice(g, index),
    ),
    amp="neutral",
    samples=[
        Sample((4, 5, 6), (3,), index=((1, None, 2), -1, (None, None, -2))),
        Sample((), (), index=()),
        Sample((3, 2), (0, 2), index=((2, 1, None), WHOLE)),
    ],
    reference=_set_slice_reference,
)
def set_slice(xp: Any, x: Array, value: Array, *, index: tuple[Any, ...]) -> Array:
    """A copy of `x` with `value` in place of a slice."""
    out = x.copy()
    out[as_subscript(index)] = value
    return out


@composite(
    dtypes=dtypes.ALL,
    samples=[Sample((4, 3), (3,), view=slice, attrs=(("index", (1, WHOLE)),))],
    reference=lambda x, new, view, attrs: _set_slice_reference(x, new, **dict(attrs)),
)
def write_back(
    x: Operand, new: Operand, *, view: Op, attrs: tuple[tuple[str, Any], ...]
) -> Operand:
    """What `x` becomes when `new` is written to a view of it."""
    if view.unview is None:
        raise invalid_argument(f"cannot write to the result of {view.name}, whose elements overlap")
    return view.unview(x, new, **dict(attrs))


@composite(
    dtypes=dtypes.ALL,
    samples=_BROADCASTS,
    reference=lambda x, shape: np.broadcast_to(x, shape),
)
def expand(x: Operand, *, shape: Shape) -> Operand:
    return copy(broadcast_to(x, shape))


def _normalize_concat(*xs: Spec, axis: Any) -> dict[str, Any]:
    axis, first = as_axis(axis, xs[0].ndim), xs[0].shape
    for x in xs:
        others = [shape[:axis] + shape[axis + 1 :] for shape in (first, x.shape)]
        if not x.ndim or x.ndim != len(first) or not sizes.may_match(*others):
            raise invalid_argument(
                f"got shapes {list(first)} and {list(x.shape)}, expected shapes that have axis "
                f"{axis} and differ in no other"
            )
    return {"axis": axis}


def _concat_rule(*xs: Spec, axis: int) -> Spec:
    columns = enumerate(zip(*(x.shape for x in xs), strict=True))
    return xs[0].like(
        sum(ns) if n == axis else next(filter(is_known, ns), ns[0]) for n, ns in columns
    )


def concat_indices(shapes: list[Shape], axis: int) -> list[tuple[Any, ...]]:
    """The slice of a concatenation that each part fills."""
    edges = itertools.accumulate((shape[axis] for shape in shapes), initial=0)
    return [along(axis, len(shapes[0]), (*span, None)) for span in itertools.pairwise(edges)]


@primitive(
    dtypes=dtypes.ALL,
    promotion=Promotion.COMMON,
    widens=False,
    normalize=_normalize_concat,
    rule=_concat_rule,
    gradient=lambda g, out, *xs, axis: [
        slice(g, i) for i in concat_indices([x.dims for x in xs], axis)
    ],
    samples=[Sample((2, 3), (2, 0), (2, 19), axis=-1), Sample((1, 3), (2, 3)), Sample((0,), (0,))],
    reference=lambda *xs, axis=0: np.hstack(xs) if axis else np.r_[xs],
)
def concat(xp: Any, *xs: Array, axis: int = 0) -> Array:
    return xp.concatenate(xs, axis)


@composite(
    dtypes=dtypes.ALL,
    gradient=lambda g, out, x, *, indices, axis: concat(*g, axis=axis),
    amp="neutral",
    samples=[Sample((2, 5), indices=concat_indices([(2, 3), (2, 0), (2, 2)], 1), axis=1)],
    reference=lambda x, **_: tuple(np.split(x, [3, 3], 1)),
)
def unconcat(x: Operand, *, indices: tuple[Any, ...], axis: int) -> tuple[Operand, ...]:
    """Copies of the slices that make up `x`, in order along the axis.

    Sliced one by one, each would get a gradient as large as `x`.
    """
    return tuple(copy(slice(x, index)) for index in indices)


@primitive(
    dtypes=dtypes.ALL,
    promotion=Promotion.COMMON,
    widens=False,
    rule=lambda *parts, shape, indices: parts[0].like(shape),
    gradient=lambda g, out, *parts, shape, indices: [slice(g, index) for index in indices],
    samples=[Sample((2, 3), (), shape=(2, 5), indices=[(WHOLE, (n, None, 2)) for n in (0, 1)])],
    reference=lambda x, gap, **_: np.insert(x, [1, 2], gap, 1),
)
def assemble(xp: Any, *parts: Array, shape: Shape, indices: tuple[Any, ...]) -> Array:
    """A tensor from parts, broadcast to slices that cover it and do not overlap."""
    out = xp.zeros(shape, parts[0].dtype)
    for part, index in zip(parts, indices, strict=True):
        out[as_subscript(index)] = part
    return out


def _normalize_stack(*xs: Spec, axis: Any) -> dict[str, Any]:
    if not xs or not all(sizes.may_match(x.shape, xs[0].shape) for x in xs):
        raise invalid_argument(f"got shapes {[list(x.shape) for x in xs]}, expected equal ones")
    return {"axis": as_axis(axis, xs[0].ndim + 1)}


@composite(
    dtypes=dtypes.ALL,
    normalize=_normalize_stack,
    samples=[Sample((2, 3), (2, 3), axis=-1), Sample((), (), ()), Sample((0,), (0,), axis=1)],
    reference=lambda *xs, axis=0: np.stack(xs, axis),
)
def stack(*xs: Operand, axis: int = 0) -> Operand:
    return concat(*(reshape(x, (*x.dims[:axis], 1, *x.dims[axis:])) for x in xs), axis=axis)


@composite(
    dtypes=dtypes.ALL,
    normalize=lambda x, *, repeats: {"repeats": as_shape(repeats)},
    samples=[
        Sample((2, 3), repeats=(2, 1, 2)),
        Sample((), repeats=()),
        Sample((2, 3), repeats=(0,)),
    ],
    reference=lambda x, repeats: np.tile(x, repeats),
)
def tile(x: Operand, *, repeats: Shape) -> Operand:
    rank = max(x.ndim, len(repeats))
    counts, shape = ((1,) * (rank - len(sizes_)) + sizes_ for sizes_ in (repeats, x.dims))
    pairs = list(zip(counts, shape, strict=True))
    spaced = reshape(x, tuple(n for size in shape for n in (1, size)))
    return reshape(expand(spaced, tuple(itertools.chain(*pairs))), tuple(map(math.prod, pairs)))
