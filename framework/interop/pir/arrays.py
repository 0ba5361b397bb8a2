"""Translations of the ops that make, move, pick, combine and sort elements."""

import math
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.dtypes import bool_, int64
from paddle.engine import Call
from paddle.interop.lowering.sizes import FAR, slice_edge
from paddle.ops import Spec
from paddle.ops.core.sizes import Shape, Size, atom_of, broadcast_shapes, is_known
from paddle.ops.shape.movement import WHOLE

from .builder import Builder, Wire, result, translates

#: Paddle has kernels that move these, besides those that it computes with.
_MOVED = [bool_]


@translates("cast copy afresh packed item check_numerics", keeps=dtypes.ALL)
def _same(g: Builder, call: Call, x: Wire, *_: Any, **__: Any) -> Wire:
    if call.op not in (ops.cast, ops.copy, ops.packed):
        g.note_inexact()
    return x


@translates("detach", keeps=dtypes.ALL)
def _detach(g: Builder, call: Call, x: Wire) -> Wire:
    g.note_inexact()
    return g.add("1.assign", [x], [x.spec], is_stopped=True)[0] if x.dtype.is_inexact else x


@translates("constant")
def _constant(g: Builder, call: Call, *, data: Any) -> Wire:
    return g.constant(data.array)


def count_to(g: Builder, size: Any) -> Wire:
    """Return the integers below a size, which may be a 0-D wire."""
    spec = Spec([Size.unknown("size") if isinstance(size, Wire) else size], int64)
    return g("arange", spec, 0, size, 1, int64)


@translates("iota")
def _iota(g: Builder, call: Call, *, shape: Shape) -> Wire:
    return g.reshape(count_to(g, math.prod(shape)), shape)


@translates("reshape", keeps=dtypes.ALL)
def _reshape(g: Builder, call: Call, x: Wire, *, shape: Shape) -> Wire:
    if math.prod(shape) != math.prod(x.shape):  # a run has to check every size
        return g("reshape", x.like(shape), x, shape)
    return g.reshape(x, shape)


def permuted(g: Builder, x: Wire, perm: Any) -> Wire:
    if list(perm) == sorted(perm):
        return x
    return g("transpose", x.like([x.shape[n] for n in perm]), x, perm)


@translates("transpose channels_first channels_last", keeps=_MOVED)
def _transpose(g: Builder, call: Call, x: Wire, perm: Any = None) -> Wire:
    last = len(x.shape) - 1
    if call.op is ops.channels_first:
        perm = 0, last, *range(1, last)
    elif call.op is ops.channels_last:
        perm = 0, *range(2, last + 1), 1
    return permuted(g, x, perm)


@translates("broadcast_to expand full", keeps=_MOVED)
def _broadcast(g: Builder, call: Call, x: Wire, **_: Any) -> Wire:
    return g.expand(x, result(call).shape)


@translates("tile", keeps=_MOVED)
def _tile(g: Builder, call: Call, x: Wire, *, repeats: Shape) -> Wire:
    return g("tile", result(call, x), x, repeats) if repeats else x


@translates("concat stack", keeps=_MOVED)
def _join(g: Builder, call: Call, *xs: Wire, axis: int) -> Wire:
    return g(call.op.name, result(call, xs[0]), [g.cast(x, xs[0].dtype) for x in xs], axis)


def _gathered(g: Builder, x: Wire, index: Wire, axis: int) -> Wire:
    """Paddle's op takes a vector, which may be negative. Its `gather` fails on empty tensors."""
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    flat = g.reshape(g.cast(index, int64), (math.prod(index.shape),))
    picked = g("index_select", x.like((*before, *flat.shape, *after)), x, flat, axis)
    return g.reshape(picked, (*before, *index.shape, *after))


def _forward(item: Any) -> tuple[Any, Any, Any] | None:
    """Return the start, the end and the step of a slice that is known to go forwards."""
    start, stop, step = item
    if step is not None and not (is_known(step) and step > 0):
        return None
    return 0 if start is None else start, FAR if stop is None else stop, step or 1


@translates("slice", keeps=_MOVED)
def _slice(g: Builder, call: Call, x: Wire, *, index: tuple[Any, ...]) -> Wire:
    """Paddle's slices clamp their bounds as Python's do."""
    shape = result(call).shape
    lengths = [n for n, item in zip(shape, _kept(index), strict=False) if item is not None]
    items = list(enumerate(item for item in index if item is not None))
    lengths = lengths[: sum(type(item) is tuple for _, item in items)]
    for axis, item in reversed(items):
        if type(item) is not tuple:
            x = _position(g, x, axis, item)
            continue
        part = x.like((*x.shape[:axis], length := lengths.pop(), *x.shape[axis + 1 :]))
        if item == WHOLE:
            continue
        if (bounds := _forward(item)) and bounds[2] == 1:
            x = g("slice", part, x, [axis], bounds[:1], bounds[1:2], [1])
        elif bounds:
            x = g("strided_slice", part, x, [axis], *([n] for n in bounds))
        elif item == (None, None, -1):
            x = g("flip", part, x, [axis])
        else:
            first = g.formula(slice_edge, x.shape[axis], item[0], item[2], False)
            x = _gathered(g, x, count_to(g, length) * item[2] + first, axis)
    return g.reshape(x, shape)


def _kept(index: tuple[Any, ...]) -> list[Any]:
    """Return the items of an index that are axes of its result."""
    return [item for item in index if item is None or type(item) is tuple]


def _position(g: Builder, x: Wire, axis: int, at: Any) -> Wire:
    if not is_known(at, x.shape[axis]):  # a gather checks it
        return _gathered(g, x, g.size(at), axis)
    spec = x.like(x.shape[:axis] + x.shape[axis + 1 :])
    return g("slice", spec, x, [axis], [at], [at + 1 or FAR], [1], [axis])


@translates("unconcat", keeps=_MOVED)
def _unconcat(g: Builder, call: Call, x: Wire, *, indices: Any, axis: int) -> Any:
    if any(len(spec.shape) != len(x.shape) for spec in call.outputs):
        return None
    specs = [spec.like(dtype=x.dtype) for spec in call.outputs]
    return g.parts(g("split", specs, x, [spec.shape[axis] for spec in specs], axis))


@translates("set_slice", keeps=_MOVED)
def _set_slice(g: Builder, call: Call, x: Wire, value: Wire, *, index: Any) -> Wire | None:
    items = [item for item in index if item is not None]
    known = [n for item, n in zip(items, x.shape, strict=False) if type(item) is not tuple]
    points = [item for item in items if type(item) is not tuple]
    bounds = [_forward(n) if type(n) is tuple else None for n in items]
    if not is_known(*known, *points) or bounds.count(None) != len(points) or not items:
        return None
    g.note_inexact()
    assert ops.slice.rule
    whole = tuple(n if type(n) is tuple else (n, n + 1 or None, None) for n in items)
    part, kept = (ops.slice.rule(x.spec, index=each).shape for each in (index, whole))
    value = g.reshape(g.expand(g.cast(value, x.dtype), part), kept)
    starts, ends, steps = zip(*map(_forward, whole), strict=True)
    return g("set_value_with_tensor", x.spec, x, value, starts, ends, steps, range(len(items)))


def _points(g: Builder, indices: Any) -> tuple[Shape, list[Wire]]:
    """Return the shape that indices broadcast to, and each as a vector of all its points."""
    shape = broadcast_shapes(*(index.shape for index in indices))
    count = (math.prod(shape),)
    return shape, [g.reshape(g.expand(g.cast(x, int64), shape), count) for x in indices]


@translates("gather take", keeps=_MOVED)
def _gather(g: Builder, call: Call, x: Wire, *indices: Wire, axis: int) -> Wire:
    if len(indices) == 1:
        return _gathered(g, x, indices[0], axis)
    end, (_, columns) = axis + len(indices), _points(g, indices)
    (count,), before, after = columns[0].shape, x.shape[:axis], x.shape[end:]
    x = permuted(g, x, [*range(axis, end), *range(axis), *range(end, len(x.shape))])
    rows = g("stack", Spec((count, len(columns)), int64), columns, 1)
    picked = g("gather_nd", x.like((count, *before, *after)), x, rows)
    order = [*range(1, axis + 1), 0, *range(axis + 1, len(picked.shape))]
    return g.reshape(permuted(g, picked, order), result(call).shape)


@translates("take_along_axis")
def _take_along_axis(g: Builder, call: Call, x: Wire, index: Wire, *, axis: int) -> Wire | None:
    given = call.specs[1]
    pairs = enumerate(zip(x.shape, index.shape, strict=True))
    if not given or any(a != b for n, (a, b) in pairs if n != axis):
        return None
    return g("take_along_axis", result(call, x), x, g.cast(index, int64), axis)


@translates("scatter")
def _scatter(
    g: Builder, call: Call, x: Wire, value: Wire, *indices: Wire, accumulate: bool
) -> Wire:
    (shape, columns), rest = _points(g, indices), x.shape[len(indices) :]
    values = g.reshape(g.expand(g.cast(value, x.dtype), shape + rest), columns[0].shape + rest)
    return g("index_put", x.spec, x, columns, values, accumulate)


@translates("nonzero", keeps=_MOVED)
def _nonzero(g: Builder, call: Call, x: Wire) -> Wire:
    count = result(call).shape[0]
    found = g("nonzero", Spec((count, len(x.shape) or 1), int64), g.reshape(x, x.shape or (1,)))
    return found if x.shape else g("slice", result(call), found, [1], [0], [0], [1])


@translates("as_size")
def _as_size(g: Builder, call: Call, number: Wire) -> Wire:
    """Its two sizes are wires already, so nothing has to read them from the empty tensor."""
    g.note_inexact()
    sizes = g.record(lambda n: (ops.maximum(n, 0), ops.maximum(-n, 0)), g.cast(number, int64))
    g.symbols.update(zip(map(atom_of, result(call).shape), sizes, strict=False))  # type: ignore[arg-type]
    return g("full_with_tensor", result(call), g.cast(False, bool_), [*sizes, 0], bool_)


@translates("sum prod max min mean")
@translates("any all", keeps=[bool_])
def _reduce(g: Builder, call: Call, x: Wire, *, axis: Any, keepdim: bool) -> Wire | None:
    name = call.op.name
    if name == "mean" and not x.dtype.is_inexact:
        return None
    x = g.cast(x, bool_) if name in ("any", "all") else x
    options = {"dtype": x.dtype} if name == "sum" else {}
    return g(name, result(call, x), x, axis, keepdim=keepdim, **options) if axis and x.shape else x


@translates("argmax argmin")
def _extreme_position(g: Builder, call: Call, x: Wire, *, axis: int, keepdim: bool) -> Wire:
    return g(call.op.name, result(call), x, axis, keepdim) if x.shape else g.cast(0, int64)


@translates("cumsum cumprod")
def _running(g: Builder, call: Call, x: Wire, *, axis: int) -> Wire:
    return g(call.op.name, x.spec, x, axis) if x.shape else x


@translates("cummax cummin")
def _running_extreme(g: Builder, call: Call, x: Wire, *, axis: int) -> Any:
    if not x.shape:
        return x, g.cast(0, int64)
    return g.several(call.op.name, [x.spec, x.like(dtype=int64)], x, axis)


@translates("sort argsort")
def _sort(g: Builder, call: Call, x: Wire, *, axis: int, descending: bool) -> Wire:
    found = g.several("argsort", [x.spec, x.like(dtype=int64)], x, axis, descending, True)
    return found[call.op is ops.argsort]


@translates("topk top_positions")
def _topk(g: Builder, call: Call, x: Wire, *, k: Any, axis: int, largest: bool) -> Any:
    """Paddle's `topk` orders equal elements in no set way, so a stable sort is cut short."""
    g.note_inexact()
    if not x.shape:
        return [x, g.cast(0, int64)][call.op is ops.top_positions :]
    found = g.several("argsort", [x.spec, x.like(dtype=int64)], x, axis, largest, True)
    firsts = [g("slice", result(call, y), y, [axis], [0], [k], [1]) for y in found]
    return firsts[call.op is ops.top_positions :]


@translates("searchsorted")
def _searchsorted(g: Builder, call: Call, sequence: Wire, values: Wire, *, right: bool) -> Wire:
    values = g.reshape(g.cast(values, sequence.dtype), values.shape or (1,))
    found = g("searchsorted", values.like(dtype=int64), sequence, values, False, right)
    return g.reshape(found, result(call).shape)


@translates("repeated_positions")
def _repeated_positions(g: Builder, call: Call, counts: Wire, *, total: Any) -> Wire:
    ends, count = g.record(lambda n: (ops.cumsum(n, 0), ops.sum(n)), g.cast(counts, int64))
    return g("searchsorted", result(call), ends, count_to(g, count), False, True)


@translates("bincount")
def _bincount(g: Builder, call: Call, x: Wire, *, minlength: int) -> Wire:
    return g("bincount", result(call), g.cast(x, int64), None, minlength)


@translates("batched_matmul wide_matmul matmul")
def _matmul(g: Builder, call: Call, x: Wire, y: Wire, **transposes: bool) -> Wire:
    if call.op is ops.wide_matmul:
        g.note_inexact()
    return g("matmul", result(call, x), x, g.cast(y, x.dtype), **transposes)


@translates("linear")
def _linear(g: Builder, call: Call, x: Wire, weight: Wire, bias: Wire | None) -> Wire | None:
    spec = result(call, x)
    if len(weight.shape) != 2 or spec.shape[:-1] != x.shape[:-1] or weight.dtype is not x.dtype:
        return None
    product = g("matmul", x.like((*x.shape[:-1], weight.shape[1])), x, weight)
    return g("add", spec, product, g.cast(bias, x.dtype)) if bias else product
