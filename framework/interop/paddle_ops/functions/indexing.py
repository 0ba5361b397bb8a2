"""Ops that reshape, cut and index tensors."""

from typing import Any

import paddle
from paddle import ops
from paddle.ops.core.sizes import apply, is_known
from paddle.tensor.arguments import ints, single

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
    sizes = list(ints(sections))
    if not is_known(*sizes) and not any(is_known(n) and n < 0 for n in sizes):
        rest = x.dims[single(axis)] - sum(sizes)  # any of them may turn out to be -1
        sizes = [n - apply(min, n, 0) * rest for n in sizes]
    return list(paddle.split(x, num or sizes, axis))


def _addresses(x: Any, index: Any, dims: Any, strides: Any, sizes: Any, steps: Any, at: int) -> Any:
    """Return the positions in flattened `x` of a strided view, moved along by the indices.

    The view's `strides` count elements. The indices' `steps`, and the start `at`, count bytes.
    """
    positions = paddle.full(dims, at // x.dtype.itemsize, "int64")
    for axis, (size, stride) in enumerate(zip(dims, strides, strict=True)):
        positions = positions + ops.iota((size, *[1] * (len(dims) - 1 - axis))) * stride
    for each, size, step in zip(index, sizes, steps, strict=False):
        each = ops.checked(ops.where(each < 0, each + size, each), size)
        positions = positions + each.astype("int64") * (step // x.dtype.itemsize)
    return positions


@runs("index_elementwise_get")
def _elementwise_get(x: Any, **layout: Any) -> Any:
    return x.flatten()[_addresses(x, *layout.values())]


@runs("index_elementwise_put index_elementwise_put_with_tensor")
def _elementwise_put(x: Any, value: Any, **layout: Any) -> Any:
    flat = ops.copy(x.flatten())
    flat[_addresses(x, *layout.values())] = value
    return flat.reshape(x.dims)


def _columns(x: Any, start_index: int, length: int) -> list[Any]:
    return [each[:, start_index:][:, : None if length < 0 else length] for each in x]


def _message(x: Any, y: Any, message_op: str) -> Any:
    """Combine the rows of each edge, which broadcast to each other."""
    ndim = max(x.ndim, y.ndim)
    x, y = (z.reshape([z.dims[0], *[1] * (ndim - z.ndim), *z.dims[1:]]) for z in (x, y))
    return {"ADD": paddle.add, "MUL": paddle.multiply}[message_op](x, y)


@runs("send_u_recv send_ue_recv")
def _send(
    x: Any,
    src_index: Any,
    dst_index: Any,
    reduce_op: str,
    out_size: Any,
    y: Any = None,
    message_op: str = "",
) -> Any:
    rows = x[src_index] if y is None else _message(x[src_index], y, message_op)
    size = single(out_size)
    size = x.dims[0] if is_known(size) and size <= 0 else size
    edges, count = ops.iota(rows.dims[:1]), paddle.full([], size, "int64")
    return paddle.incubate.graph_send_recv(rows, edges, dst_index, reduce_op.lower(), count)


define(
    {
        "segment_pool": lambda x, segment_ids, pooltype: getattr(
            paddle.incubate, f"segment_{pooltype.lower()}"
        )(x, segment_ids),
        "send_uv": lambda x, y, src_index, dst_index, message_op: _message(
            x[src_index], y[dst_index], message_op
        ),
        "view_slice": lambda x, begin_idx, end_idx: x[begin_idx:end_idx],
        "tensor_unfold": paddle.unfold,
        "index_select_strided": lambda x, index, axis: x[
            (slice(None),) * (axis % x.ndim) + (index,)
        ],
        "reverse": lambda x, axis: x.flip(ints(axis)),
        "crop": lambda x, shape, offsets: paddle.crop(
            x, ints(shape) or None, ints(offsets) or None
        ),
        "fill_diagonal": lambda x, **options: ops.copy(x).fill_diagonal_(**options),
        "partial_concat": lambda **columns: paddle.concat(_columns(**columns), 1),
        "partial_sum": lambda **columns: paddle.add_n(_columns(**columns)),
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
