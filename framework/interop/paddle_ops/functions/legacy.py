"""The ops that only PaddlePaddle 2 has, or that meant something else there."""

import math
from typing import Any

import paddle
from paddle import ops
from paddle.engine import TensorArray, Value, contents, control, current_mode
from paddle.nn import functional as F
from paddle.ops.core.sizes import apply, is_known
from paddle.tensor.arguments import ints

from .creation import constant
from .indexing import set_tensor
from .table import FUNCTIONS, Function, define, runs


def _first_given(*lists: Any) -> Any:
    return next((values for values in lists if len(values)), ())


@runs("legacy.assign_value")
def _assign_value(shape: Any, dtype: Any, **lists: Any) -> Any:
    """There was a list of values for each dtype."""
    return constant(_first_given(*lists.values()), shape, dtype)


@runs("legacy.range")
def _range(start: Any, end: Any, step: Any, dtype: Any) -> Any:
    """The bounds give the dtype. Those that a file made from numbers give a known length too."""
    first, last, stride = (getattr(x, "literal", x) for x in (start, end, step))
    return paddle.arange(first, last, stride, dtype or start.dtype)


@runs("legacy.set_value")
def _set_value(x: Any, value: Any, shape: Any, **rest: Any) -> Any:
    values = _first_given(*(rest.pop(name) for name in list(rest) if name.endswith("values")))
    if value is None:
        value = constant(values, shape if len(values) != 1 else (), x.dtype)
    return set_tensor(x, value, **rest | {"steps": rest["steps"] if ints(rest["steps"]) else None})


def _ends_to_the_front(x: Any, axes: Any, ends: Any, steps: Any, is_clipped: bool) -> list[Any]:
    """Return Python's ends for slices in which, going backwards, -1 lies before the first element.

    With `is_clipped`, any other end that lies before it stops short of it.
    """
    found = list(ints(ends))
    for n, (axis, step) in enumerate(zip(axes, ints(steps), strict=False)):
        if not (is_known(step) and step > 0):
            size, end = x.dims[axis], found[n]
            is_backwards = apply(min, apply(max, -step, 0), 1)
            is_minus_one = apply(max, 1 - apply(abs, end + 1), 0)
            clipped = apply(max, end, -size) if is_clipped else end
            found[n] = end + is_backwards * (clipped - size * is_minus_one - end)
    return found


@runs("legacy.set_value_before_3")
def _earlier_set_value(x: Any, axes: Any, ends: Any, steps: Any, **rest: Any) -> Any:
    ends = _ends_to_the_front(x, axes, ends, steps, False)
    return _set_value(x, axes=axes, ends=ends, steps=steps, **rest)


@runs("legacy.strided_slice_before_3")
def _earlier_strided_slice(x: Any, axes: Any, ends: Any, strides: Any, **rest: Any) -> Any:
    ends = _ends_to_the_front(x, axes, ends, strides, True)
    return FUNCTIONS["strided_slice"](x, axes, ends=ends, strides=strides, **rest)


@runs("legacy.slice")
def _slice(x: Any, axes: Any, starts: Any, ends: Any, decrease_axis: Any) -> Any:
    if not isinstance(x, TensorArray):
        return FUNCTIONS["slice"](x, axes, starts, ends, decrease_axis)
    (start,), (end,) = ints(starts), ints(ends)
    return x[start] if decrease_axis else x[start:end]


@runs("legacy.flatten legacy.flatten2")
def _as_matrix(x: Any, axis: int) -> Any:
    return ops.reshape(x, (math.prod(x.dims[:axis]), math.prod(x.dims[axis:])))


@runs("legacy.expand_as")
def _tile_like(x: Any, target: Any) -> Any:
    return paddle.tile(x, [new // old for new, old in zip(target.dims, x.dims, strict=True)])


@runs("legacy.pad2d")
def _pad2d(x: Any, paddings: Any, mode: str, pad_value: float, data_format: str) -> Any:
    top, bottom, left, right = ints(paddings)
    mode = "replicate" if mode == "edge" else mode
    return F.pad(x, [left, right, top, bottom], mode, pad_value, data_format)


@runs("legacy.nearest_interp legacy.linear_interp legacy.bilinear_interp")
@runs("legacy.trilinear_interp legacy.bicubic_interp")
def _interpolate(**given: Any) -> Any:
    """A factor only gives the new size here. The step between samples follows from the sizes."""
    interpolate = FUNCTIONS["bilinear_interp"]
    dims = interpolate(**given).dims
    size = dims[1:-1] if given["data_format"].endswith("C") else dims[2:]
    return interpolate(**given | {"size_tensor": size})


@runs("legacy.multiclass_nms")
def _multiclass_nms(**given: Any) -> Any:
    """With no boxes to keep, the result is [[-1]]."""
    rows = FUNCTIONS["multiclass_nms3"](**given, rois_num=None)[0]
    is_empty = paddle.shape(rows)[0] == 0
    return control.select(is_empty, [lambda: rows, lambda: paddle.full([1, 1], -1, rows.dtype)])


def _as_size(x: Any) -> Any:
    """Return the size that a recorded tensor of one element is known to hold, or else None."""
    if not isinstance(x, Value) or x._spec.size != 1:
        return None
    recorder: Any = current_mode()
    found = contents.follow(
        recorder.current(recorder.identify(x)), recorder.makers, recorder.contents
    )
    return None if found is None else found.item()


def _closeness(function: Function) -> Function:
    def compare(x: Any, y: Any, rtol: Any, atol: Any, equal_nan: bool) -> Any:
        """The tolerances were text, since a float of an op had 32 bits."""
        tolerances = (float(n) if isinstance(n, str) else n for n in (rtol, atol))
        return function(x, y, *tolerances, equal_nan)

    return compare


@runs("legacy.round_before_3")
def _round_away_from_zero(x: Any) -> Any:
    whole = paddle.trunc(x)
    return paddle.where((x - whole).abs() == 0.5, whole + paddle.sign(x), paddle.round(x))


@runs("legacy.write_to_array")
def _write_to_array(x: Any, i: Any, array: TensorArray) -> TensorArray:
    """Other variables may hold the array as it was, so this gives a new one."""
    array, position = array.copy(), _as_size(i)
    if position is not None and position == array.count:
        array.append(x)
    else:
        array.write(i, x)
    return array


@runs("legacy.tensor_array_to_tensor")
def _array_to_tensor(x: TensorArray, axis: int, use_stack: bool) -> Any:
    return x.stack(axis) if use_stack else x.concat(axis)


define(
    {
        "legacy.expand": lambda x, expand_times: paddle.tile(x, ints(expand_times)),
        "legacy.fill_zeros_like": lambda x: paddle.zeros_like(x),
        "legacy.tril_triu": lambda x, diagonal, lower: (paddle.tril if lower else paddle.triu)(
            x, diagonal
        ),
        "legacy.isclose": _closeness(paddle.isclose),
        "legacy.allclose": _closeness(paddle.allclose),
        "legacy.isfinite": lambda x: paddle.isfinite(x).all().reshape([1]),
        "legacy.isinf": lambda x: paddle.isinf(x).any().reshape([1]),
        "legacy.isnan": lambda x: paddle.isnan(x).any().reshape([1]),
        "legacy.one_hot": lambda x, **rest: FUNCTIONS["legacy.one_hot_v2"](x.squeeze(-1), **rest),
        "legacy.read_from_array": lambda x, i: x[i],
        "legacy.lod_array_length": lambda x: FUNCTIONS["array_length"](x),
    }
)
