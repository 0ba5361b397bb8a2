"""Translations of the primitives that move, pick, combine and sort elements."""

import math
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices.dtypes import bool_, float64, int64
from paddle.engine import Call
from paddle.interop.lowering.sizes import FAR, slice_edge
from paddle.ops.core.sizes import Shape, broadcast_shapes, is_known
from paddle.ops.shape.movement import WHOLE

from .builder import Builder, Wire
from .table import TRANSLATIONS, translates


def shape_of(call: Call, operand: int = 0) -> Shape:
    spec = call.specs[operand]
    assert spec
    return spec.shape


@translates("cast", "copy", "detach", "conj", "real", "afresh", "packed", "item", "check_numerics")
def _same(g: Builder, call: Call, x: Wire, *_: Any, **__: Any) -> Wire:
    return x


@translates("constant")
def _constant(g: Builder, call: Call, *, data: Any) -> Wire:
    return g.constant(data.array)


@translates("iota")
def _iota(g: Builder, call: Call, *, shape: Shape) -> Wire:
    return g.reshape(g("Range", 0, math.prod(shape), 1), shape)


@translates("reshape")
def _reshape(g: Builder, call: Call, x: Wire, *, shape: Shape) -> Wire:
    if math.prod(shape) != math.prod(shape_of(call)):  # a run has to check every size
        return g("Reshape", x, shape, allowzero=1)
    return x if shape == shape_of(call) else g.reshape(x, shape)


def permuted(g: Builder, x: Wire, perm: Sequence[int]) -> Wire:
    return x if list(perm) == sorted(perm) else g("Transpose", x, perm=perm)


def channels_first(g: Builder, x: Wire, rank: int) -> Wire:
    return permuted(g, x, (0, rank - 1, *range(1, rank - 1)))


def channels_last(g: Builder, x: Wire, rank: int) -> Wire:
    return permuted(g, x, (0, *range(2, rank), 1))


TRANSLATIONS.update(
    transpose=lambda g, call, x, perm: permuted(g, x, perm),
    channels_first=lambda g, call, x: channels_first(g, x, len(shape_of(call))),
    channels_last=lambda g, call, x: channels_last(g, x, len(shape_of(call))),
    broadcast_to=lambda g, call, x, shape: x if shape == shape_of(call) else g("Expand", x, shape),
    concat=lambda g, call, *xs, axis: g("Concat", *xs, axis=axis),
    batched_matmul=lambda g, call, x, y: g("MatMul", x, y),
)


@translates("wide_matmul")
def _wide_matmul(g: Builder, call: Call, x: Wire, y: Wire) -> Wire:
    return g("MatMul", *(g.cast(z, call.outputs[0].dtype) for z in (x, y)))


@translates("slice")
def _slice(g: Builder, call: Call, x: Wire, *, index: tuple[Any, ...]) -> Wire:
    shape = shape_of(call)
    items = list(enumerate(item for item in index if item is not None))
    for axis, item in reversed(items):
        if type(item) is not tuple:
            x = g("Gather", x, g.size(item), axis=axis)
        elif item != WHOLE:
            start, stop, step = *item[:2], 1 if item[2] is None else item[2]
            if is_known(step) and step > 0:
                bounds = 0 if start is None else start, FAR if stop is None else stop
                x = g("Slice", x, bounds[:1], bounds[1:], [axis], [step])
            else:  # ONNX clamps a backward slice in another way than Python
                first = g.formula(slice_edge, shape[axis], start, step, False)
                last = g.formula(slice_edge, shape[axis], stop, step, True)
                # From 0, since onnxruntime takes a gathered range that ends at -1 for a slice.
                x = g("Gather", x, first + g("Range", 0, last - first, step), axis=axis)
    kept = [item for item in index if item is None or type(item) is tuple]
    new = [axis for axis, item in enumerate(kept) if item is None]
    return g("Unsqueeze", x, new) if new else x


@translates("gather")
def _gather(g: Builder, call: Call, x: Wire, *indices: Any, axis: int) -> Wire:
    shape, end = shape_of(call), axis + len(indices)
    if len(indices) == 1:
        return g("Gather", x, g.cast(indices[0], int64), axis=axis)
    flat: Any = None
    for index, size in zip((g.cast(y, int64) for y in indices), shape[axis:end], strict=True):
        index = g("Where", index < 0, index + size, index)
        flat = index if flat is None else flat * size + index
    merged = g.reshape(x, (*shape[:axis], math.prod(shape[axis:end]), *shape[end:]))
    return g("Gather", merged, flat, axis=axis)


@translates("scatter")
def _scatter(g: Builder, call: Call, x: Wire, value: Any, *indices: Any, accumulate: bool) -> Wire:
    points = broadcast_shapes(*(shape_of(call, 2 + n) for n in range(len(indices))))
    columns = [g("Unsqueeze", g.full(index, points, int64), [-1]) for index in indices]
    values = g.full(value, points + shape_of(call)[len(indices) :], x.dtype)
    how = "add" if accumulate else "none"
    return g("ScatterND", x, g("Concat", *columns, axis=-1), values, reduction=how)


@translates("nonzero")
def _nonzero(g: Builder, call: Call, x: Wire) -> Wire:
    found = g("Transpose", g("NonZero", g.cast(g.reshape(x, shape_of(call) or (1,)), bool_)))
    return found if shape_of(call) else g("Slice", found, [0], [0], [1])


@translates("as_size")
def _as_size(g: Builder, call: Call, number: Wire) -> Wire:
    number = g.cast(number, int64)
    return g.full(False, [g("Max", number, 0), g("Max", -number, 0), 0], bool_)


@translates("sum", "prod", "max", "min")
def _reduce(g: Builder, call: Call, x: Wire, *, axis: Any, keepdim: bool) -> Wire:
    if not (axis and shape_of(call)):
        return x
    return g(f"Reduce{call.op.name.capitalize()}", x, axis, keepdims=keepdim)


def _as_rows(g: Builder, call: Call, x: Wire) -> Wire:
    return x if shape_of(call) else g.reshape(x, (1,))


def _as_given(g: Builder, call: Call, x: Wire) -> Wire:
    return x if shape_of(call) else g.reshape(x, ())


@translates("argmax", "argmin")
def _extreme_position(g: Builder, call: Call, x: Wire, *, axis: int, keepdim: bool) -> Wire:
    kind = "ArgMax" if call.op is ops.argmax else "ArgMin"
    return _as_given(g, call, g(kind, _as_rows(g, call, x), axis=axis, keepdims=keepdim))


@translates("cumsum")
def _cumsum(g: Builder, call: Call, x: Wire, *, axis: int) -> Wire:
    x = g.cast(x, float64) if x.dtype.kind == "f" else x
    return _as_given(g, call, g("CumSum", _as_rows(g, call, x), g.size(axis)))


@translates("sort", "argsort", "top_positions")
def _sort(g: Builder, call: Call, x: Wire, *, axis: int, **how: Any) -> Wire:
    count = how.get("k", (shape_of(call) or (1,))[axis])
    largest, inputs = (
        how.get("descending", how.get("largest")),
        [_as_rows(g, call, x), g.sizes([count])],
    )
    found = g.several("TopK", inputs, [x.dtype, int64], axis=axis, largest=bool(largest))
    return _as_given(g, call, found[call.op is not ops.sort])


@translates("searchsorted")
def _searchsorted(g: Builder, call: Call, sequence: Wire, values: Wire, *, right: bool) -> Wire:
    values = g("Unsqueeze", values, [-1])
    sequence = g("Unsqueeze", sequence, [-2]) if shape_of(call)[1:] else sequence
    before = g.cast(sequence <= values if right else sequence < values, int64)
    return g("ReduceSum", before, [len(shape_of(call, 1))], keepdims=0)


@translates("repeated_positions")
def _repeated_positions(g: Builder, call: Call, counts: Wire, *, total: Any) -> Wire:
    """Marks where each run ends, and counts the marks so far."""
    counts, first = g.cast(counts, int64), g.size(0)
    total, ends = g("ReduceSum", counts, keepdims=0), g("CumSum", counts, first)
    ones = g.full(1, shape_of(call), int64)
    marks = g("ScatterElements", g.full(0, [total + 1], int64), ends, ones, reduction="add")
    return g("Slice", g("CumSum", marks, first), [0], [-1])


@translates("bincount")
def _bincount(g: Builder, call: Call, x: Wire, *, minlength: int) -> Wire:
    x = g.cast(x, int64)
    size = g("ReduceMax", g("Concat", x + 1, [minlength], axis=0), keepdims=0)
    ones = g.full(1, shape_of(call), int64)
    return g("ScatterElements", g.full(0, [size], int64), x, ones, reduction="add")
