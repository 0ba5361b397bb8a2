"""Ops that make, combine, reduce, reshape and index tensors."""

# The `paddle` namespace imports this module in turn, so some of its types are not yet inferred.
# mypy: disable-error-code="has-type"

import functools
import operator
from typing import Any

import numpy as np

import paddle
from paddle import ops
from paddle.engine import Operand, TensorArray, contents, current_mode
from paddle.ops.core.sizes import is_known
from paddle.tensor.arguments import ints, single

from .table import Function, define, literal, same, spelled


def _constant(values: Any, shape: Any, dtype: Any) -> Any:
    array = np.array(values).astype(dtype.numpy)
    return current_mode().constant(array.reshape(shape))


def _full(shape: Any, value: Any, dtype: Any) -> Any:
    """A few integers become a constant, which arithmetic on shapes can follow."""
    if dtype.kind in "iu":
        limits = np.iinfo(dtype.numpy)  # the file has a double, which may round past them
        value = max(min(int(value), limits.max), limits.min)
    count = np.prod(shape, dtype=object)
    if dtype.kind in "iu" and count <= contents.MOST_ELEMENTS:
        x = current_mode().constant(np.full(shape, value, dtype.numpy))
    else:
        x = paddle.full(shape, value, dtype)
    return spelled(x, value) if count == 1 else x


def _full_batch_size_like(
    x: Any, shape: Any, dtype: Any, value: Any, input_dim_idx: int, output_dim_idx: int
) -> Any:
    sizes = list(shape)
    sizes[output_dim_idx] = x.dims[input_dim_idx]
    return paddle.full(sizes, value, dtype)


def _scalar(x: Any) -> Any:
    return ops.reshape(x, ()) if isinstance(x, Operand) else x


def _count(x: Any) -> Any:
    """A size, which a file may give as a float."""
    return int(x.literal) if literal(x) is not x else single(x)


def _scale(x: Any, /, scale: Any, bias: Any = 0, bias_after_scale: bool = True) -> Any:
    scale, bias = _scalar(scale), _scalar(bias)
    if not x.dtype.is_inexact:  # PaddlePaddle computes in the dtype of x
        scale, bias = (
            n.astype(x.dtype) if isinstance(n, Operand) else int(n) for n in (scale, bias)
        )
    if not isinstance(bias, Operand) and bias == 0:
        return x * scale
    return x * scale + bias if bias_after_scale else (x + bias) * scale


def _clip(x: Any, /, min: Any, max: Any) -> Any:
    bounds = map(_scalar, (min, max))
    if not x.dtype.is_inexact:
        limits = np.iinfo(x.dtype.numpy)
        bounds = (  # type: ignore[assignment]
            n if isinstance(n, Operand) else sorted([limits.min, int(n), limits.max])[1]
            for n in bounds
        )
    return paddle.clip(x, *bounds)


def _divide(x: Any, y: Any) -> Any:
    """The op rounds a quotient of integers towards zero."""
    is_whole = not (x.dtype.is_inexact or y.dtype.is_inexact)
    return paddle.divide(x, y, rounding_mode="trunc" if is_whole else None)


def _reduction(function: Function) -> Function:
    def reduce(
        x: Any,
        /,
        axis: Any = (),
        keepdim: bool = False,
        keep_dim: bool = False,
        reduce_all: bool = False,
        dtype: Any = None,
    ) -> Any:
        axes = None if reduce_all else ints(axis) or None
        return function(ops.convert(x, dtype or x.dtype), axis=axes, keepdim=keepdim or keep_dim)

    return reduce


def _position(function: Function) -> Function:
    return lambda x, /, axis, keepdims, flatten: function(x, None if flatten else axis, keepdims)


def _running(function: Function, x: Any, axis: Any, neutral: int, shift: bool, back: bool) -> Any:
    axis = single(axis) % max(x.ndim, 1)
    x = x.flip(axis) if back else x
    if shift:
        first = paddle.full([*x.dims[:axis], 1, *x.dims[axis + 1 :]], neutral, x.dtype)
        x = paddle.concat([first, x], axis)[(slice(None),) * axis + (slice(-1),)]
    return function(x, axis).flip(axis) if back else function(x, axis)


def _subscript(x: Any, axes: Any, starts: Any, ends: Any, steps: Any = None) -> tuple[Any, ...]:
    items = [slice(None)] * x.ndim
    steps = [1] * len(axes) if steps is None else ints(steps)
    for axis, start, end, step in zip(axes, ints(starts), ints(ends), steps, strict=True):
        items[axis] = slice(start, end, step)
    return tuple(items)


def _dropping(subscript: tuple[Any, ...], axes: Any) -> tuple[Any, ...]:
    """With the slices at these axes as the single positions that they start at."""
    dropped = {axis % len(subscript) for axis in axes}
    return tuple(item.start if n in dropped else item for n, item in enumerate(subscript))


def _slice(x: Any, /, starts: Any, ends: Any, axes: Any, decrease_axis: Any = ()) -> Any:
    return x[_dropping(_subscript(x, axes, starts, ends), decrease_axis)]


def _set_tensor(
    x: Any,
    value: Any,
    /,
    starts: Any,
    ends: Any,
    steps: Any,
    axes: Any,
    decrease_axes: Any,
    none_axes: Any,
) -> Any:
    x = ops.copy(x)
    part = x[_dropping(_subscript(x, axes, starts, ends, steps), decrease_axes)]
    for axis in none_axes:
        part = part.unsqueeze(axis - sum(n < axis for n in decrease_axes))
    part[...] = value
    return x


def _set_value(
    x: Any,
    /,
    starts: Any,
    ends: Any,
    steps: Any,
    axes: Any,
    decrease_axes: Any,
    none_axes: Any,
    shape: Any,
    values: Any,
) -> Any:
    value = _constant(values, shape if len(values) != 1 else (), x.dtype)
    return _set_tensor(x, value, starts, ends, steps, axes, decrease_axes, none_axes)


def _expand_as(x: Any, y: Any, target_shape: Any = ()) -> Any:
    return paddle.expand(x, target_shape if y is None else y.dims)


def _unstack(x: Any, axis: int = 0, num: int = 0) -> list[Any]:
    count = x.dims[axis] if is_known(x.dims[axis]) else num
    return [x[(slice(None),) * (axis % x.ndim) + (n,)] for n in range(count)]


def _unique(x: Any, axis: Any, is_sorted: bool = True) -> Any:
    if not is_sorted:
        raise NotImplementedError("it is supported only with is_sorted")
    return tuple(paddle.unique(x, True, True, True, axis[0] if axis else None))


def _array_to_tensor(array: TensorArray, axis: int, use_stack: bool) -> Any:
    return array.stack(axis) if use_stack else array.concat(axis)


def _array_write(array: TensorArray, x: Any, i: Any) -> TensorArray:
    return paddle.tensor.array_write(x, i, array)


_UNARY = """abs acos acosh angle asin asinh atan atanh ceil conj cos cosh digamma erf erfinv exp
    expm1 floor imag isfinite isinf isnan lgamma log log10 log1p log2 real reciprocal round rsqrt
    sign sin sinh sqrt square stanh tan tanh trunc logical_not bitwise_not numel as_complex
    as_real"""
_BINARY = """add subtract multiply maximum minimum fmax fmin floor_divide remainder atan2 heaviside
    equal not_equal less_than less_equal greater_than greater_equal equal_all logical_and logical_or
    logical_xor bitwise_and bitwise_or bitwise_xor copysign complex kron"""
_OTHERS = """add_n addmm bmm dot matmul mv lerp where inverse stack flatten transpose flip tril triu
    diag diagonal trace broadcast_tensors gather_nd index_sample index_select masked_select
    masked_fill nonzero scatter scatter_nd_add searchsorted index_put kthvalue multiplex"""
_REDUCTIONS = "sum mean max min amax amin prod all any logsumexp"

define(
    {
        **same(paddle, f"{_UNARY} {_BINARY} {_OTHERS}"),
        **{name: _reduction(f) for name, f in same(paddle, _REDUCTIONS).items()},
        "builtin.combine": lambda *xs: list(xs),
        "builtin.split": lambda xs: tuple(xs),
        "builtin.slice": lambda xs, index: xs[index],
        # Making tensors
        "full": _full,
        "full_int_array": lambda value, dtype: spelled(_constant(value, -1, dtype), list(value)),
        "full_with_tensor": lambda value, shape, dtype: paddle.full(shape, _scalar(value), dtype),
        "full_like": lambda x, /, value, dtype: paddle.full_like(x, _scalar(value), dtype),
        "full_batch_size_like": _full_batch_size_like,
        "assign_value": lambda _=None, *, shape, dtype, values: _constant(values, shape, dtype),
        "empty": lambda shape, dtype: paddle.zeros(shape, dtype),
        "empty_like": lambda x, dtype: paddle.zeros_like(x, dtype),
        "arange": lambda start, end, step, dtype: paddle.arange(
            literal(start), literal(end), literal(step), dtype
        ),
        "linspace": lambda start, stop, count, dtype: paddle.linspace(start, stop, count, dtype),
        "eye": lambda rows, columns, dtype: paddle.eye(_count(rows), _count(columns), dtype),
        "gaussian": lambda shape, mean, std, dtype: paddle.randn(shape, dtype) * std + mean,
        "uniform": lambda shape, min, max, dtype: paddle.uniform(
            shape, dtype, literal(min), literal(max)
        ),
        "randint": lambda shape, low, high, dtype: paddle.randint(low, high, shape, dtype),
        "assign memcpy memcpy_d2h memcpy_h2d": lambda x: ops.copy(x),
        "assign_out": lambda x, _: x,
        "share_data": lambda x: ops.detach(x),
        "cast": lambda x, dtype: ops.cast(x, dtype),
        "shape shape64": paddle.shape,
        # Arithmetic
        "scale": _scale,
        "increment": lambda x, value: _scale(x, 1, value),
        "divide": _divide,
        "pow": lambda x, /, y: x**y,
        "elementwise_pow": operator.pow,
        "clip": _clip,
        "logit": lambda x, eps: paddle.logit(x, eps or None),
        "isclose": lambda x, y, /, rtol, atol, equal_nan: x.isclose(y, rtol, atol, equal_nan),
        "allclose": lambda x, y, /, rtol, atol, equal_nan: x.allclose(y, rtol, atol, equal_nan),
        "einsum": lambda xs, equation: paddle.einsum(equation, *xs),
        "p_norm": lambda x, porder, axis, keepdim, asvector: paddle.linalg.vector_norm(
            x, porder, None if asvector else axis, keepdim
        ),
        "frobenius_norm": _reduction(functools.partial(paddle.linalg.vector_norm, p=2)),
        "argmax": _position(paddle.argmax),
        "argmin": _position(paddle.argmin),
        "cumsum": lambda x, /, axis, flatten, exclusive, reverse: _running(
            paddle.cumsum, x.flatten() if flatten else x, axis, 0, exclusive, reverse
        ),
        "cumprod": lambda x, dim, exclusive=False, reverse=False: _running(
            paddle.cumprod, x, dim, 1, exclusive, reverse
        ),
        "topk": lambda x, /, k, axis, largest: tuple(paddle.topk(x, k, axis, largest)),
        "argsort": lambda x, axis, descending: (
            paddle.sort(x, axis, descending),
            paddle.argsort(x, axis, descending, stable=True),
        ),
        "unique": _unique,
        # Shapes
        "reshape": lambda x, /, shape: paddle.reshape(x, ints(shape)),
        "squeeze": lambda x, /, axis: paddle.squeeze(x, ints(axis) or None),
        "unsqueeze": lambda x, /, axis: paddle.unsqueeze(x, ints(axis)),
        "expand": lambda x, /, shape: paddle.expand(x, ints(shape)),
        "expand_as": _expand_as,
        "tile": lambda x, /, repeat_times: paddle.tile(x, ints(repeat_times)),
        "concat": lambda xs, /, axis: paddle.concat(xs, axis),
        "split": lambda x, /, sections, axis: list(paddle.split(x, list(ints(sections)), axis)),
        "split_with_num": lambda x, /, axis, num: list(paddle.split(x, num, axis)),
        "unbind unstack": _unstack,
        "roll": lambda x, /, shifts, axis: paddle.roll(x, ints(shifts), axis or None),
        "meshgrid": lambda xs: list(paddle.meshgrid(*xs)),
        "repeat_interleave repeat_interleave_with_tensor_index": lambda x, repeats, axis: (
            paddle.repeat_interleave(x, repeats, axis)
        ),
        # Indexing
        "slice": _slice,
        "strided_slice": lambda x, /, starts, ends, strides, axes: paddle.strided_slice(
            x, axes, ints(starts), ints(ends), ints(strides)
        ),
        "set_value": _set_value,
        "set_value_with_tensor": _set_tensor,
        "gather": lambda x, index, /, axis: paddle.gather(x, index, axis),
        "index_add": lambda x, index, value, axis: paddle.index_add(x, index, axis, value),
        "take_along_axis": lambda x, index, axis: paddle.take_along_axis(x, index, axis, False),
        "put_along_axis": lambda x, index, values, axis, reduce, include_self=True: (
            paddle.put_along_axis(x, index, values, axis, reduce, include_self, False)
        ),
        # Tensor arrays
        "create_array": lambda: TensorArray(),
        "array_write": _array_write,
        "array_read slice_array_dense": lambda array, i: array[i],
        "array_length": lambda array: paddle.tensor.array_length(array).reshape([1]),
        "array_to_tensor": _array_to_tensor,
    }
)
