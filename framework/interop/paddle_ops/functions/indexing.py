"""Ops that reshape, cut and index tensors."""

from typing import Any

import paddle
from paddle import ops
from paddle.ops.core.sizes import is_known
from paddle.tensor.arguments import ints

from .creation import constant
from .table import define, runs


def _subscript(x: Any, axes: Any, starts: Any, ends: Any, steps: Any = None) -> tuple[Any, ...]:
    items = [slice(None)] * x.ndim
    steps = [1] * len(axes) if steps is None else ints(steps)
    for axis, start, end, step in zip(axes, ints(starts), ints(ends), steps, strict=True):
        items[axis] = slice(start, end, step)
    return tuple(items)


def _dropping(subscript: tuple[Any, ...], axes: Any) -> tuple[Any, ...]:
    """Replace the slices at these axes with the single positions that they start at."""
    dropped = {axis % len(subscript) for axis in axes}
    return tuple(item.start if n in dropped else item for n, item in enumerate(subscript))


@runs("slice")
def _slice(x: Any, axes: Any, starts: Any, ends: Any, decrease_axis: Any) -> Any:
    return x[_dropping(_subscript(x, axes, starts, ends), decrease_axis)]


@runs("strided_slice legacy.strided_slice")
def _strided_slice(
    x: Any, axes: Any, starts: Any, ends: Any, strides: Any, decrease_axis: Any = ()
) -> Any:
    part = paddle.strided_slice(x, axes, ints(starts), ints(ends), ints(strides))
    return part.squeeze(decrease_axis) if decrease_axis else part


@runs("set_value_with_tensor")
def set_tensor(x: Any, values: Any, decrease_axes: Any, none_axes: Any, **bounds: Any) -> Any:
    x = ops.copy(x)
    part = x[_dropping(_subscript(x, **bounds), decrease_axes)]
    for axis in none_axes:
        part = part.unsqueeze(axis - sum(n < axis for n in decrease_axes))
    part[...] = values
    return x


@runs("set_value")
def _set_value(x: Any, shape: Any, values: Any, **where: Any) -> Any:
    return set_tensor(x, constant(values, shape if len(values) != 1 else (), x.dtype), **where)


@runs("unbind unstack")
def _unstack(x: Any, axis: int, num: int = 0) -> list[Any]:
    count = x.dims[axis] if is_known(x.dims[axis]) else num
    return [x[(slice(None),) * (axis % x.ndim) + (n,)] for n in range(count)]


@runs("split split_with_num legacy.split")
def _split(x: Any, axis: Any, sections: Any = (), num: int = 0) -> list[Any]:
    return list(paddle.split(x, num or list(ints(sections)), axis))


define(
    {
        "reshape": lambda x, shape: paddle.reshape(x, ints(shape)),
        "squeeze": lambda x, axis: paddle.squeeze(x, ints(axis) or None),
        "unsqueeze": lambda x, axis: paddle.unsqueeze(x, ints(axis)),
        "expand": lambda x, shape: paddle.expand(x, ints(shape)),
        "expand_as": lambda x, y, target_shape: paddle.expand(
            x, target_shape if y is None else y.dims
        ),
        "tile": lambda x, repeat_times: paddle.tile(x, ints(repeat_times)),
        "roll": lambda x, shifts, axis: paddle.roll(x, ints(shifts), axis or None),
        "meshgrid": lambda x: list(paddle.meshgrid(*x)),
        "index_add": lambda x, index, add_value, axis: paddle.index_add(x, index, axis, add_value),
        "take_along_axis": lambda x, index, axis: paddle.take_along_axis(x, index, axis, False),
        "put_along_axis": lambda x, index, values, axis, reduce, include_self: (
            paddle.put_along_axis(x, index, values, axis, reduce, include_self, False)
        ),
    }
)
