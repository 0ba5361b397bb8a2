"""Ops that make, copy and convert tensors."""

import math
from typing import Any

import numpy as np

import paddle
from paddle import ops
from paddle.engine import Operand, TensorArray, contents, current_mode
from paddle.ops.core.sizes import is_known
from paddle.tensor.arguments import ints, single

from .table import define, runs


def scalar(x: Any) -> Any:
    """Return a number as it is, and a tensor of one element with no axes."""
    return ops.reshape(x, ()) if isinstance(x, Operand) else x


def count(x: Any) -> Any:
    """Return a size, which a file may give as a float."""
    return int(x) if isinstance(x, float) else single(x)


@runs("assign_value assign_value_")
def constant(values: Any, shape: Any, dtype: Any) -> Any:
    return current_mode().constant(np.array(values).astype(dtype.numpy).reshape(shape))


def held_as(value: Any, dtype: Any) -> Any:
    """Return what a dtype makes of a number. A file's double may have rounded past its limits."""
    if dtype.kind not in "iu" or not isinstance(value, int | float):
        return value
    limits = np.iinfo(dtype.numpy)
    return max(min(int(value), limits.max), limits.min)


@runs("full")
def _full(shape: Any, value: Any, dtype: Any) -> Any:
    """A few integers become a constant, which arithmetic on shapes can follow."""
    shape, value = ints(shape), held_as(value, dtype)
    is_fixed = dtype.kind in "iu" and isinstance(value, int) and is_known(*shape)
    if is_fixed and math.prod(shape) <= contents.MOST_ELEMENTS:
        return current_mode().constant(np.full(shape, value, dtype.numpy))
    return paddle.full(shape, scalar(value), dtype)


def _spelled(value: Any, text: str, dtype: Any) -> Any:
    """An old op has its number as text too, since its floats had 32 bits."""
    if not text or isinstance(value, Operand):
        return value
    return int(text) if dtype.kind in "iu" and text.lstrip("-").isdigit() else float(text)


@runs("legacy.fill_constant")
def _fill_constant(shape: Any, value: Any, dtype: Any, str_value: str) -> Any:
    return _full(shape, _spelled(value, str_value, dtype), dtype)


@runs("full_batch_size_like legacy.fill_constant_batch_size_like")
def _full_batch_size_like(
    input: Any,
    shape: Any,
    dtype: Any,
    value: Any,
    input_dim_idx: int,
    output_dim_idx: int,
    str_value: str = "",
) -> Any:
    sizes = list(shape)
    sizes[output_dim_idx] = input.dims[input_dim_idx]
    return paddle.full(sizes, _spelled(value, str_value, dtype), dtype)


@runs("arange")
def _arange(start: Any, end: Any, step: Any, dtype: Any) -> Any:
    return paddle.arange(start, end, step, dtype or getattr(start, "dtype", None))


@runs("range_v2")
def _closed_range(start: Any, end: Any, step: Any, dtype: Any) -> Any:
    length = (((end - start) / step).floor() + 1).astype("int64").reshape([])
    return (start + paddle.arange(length) * step).astype(dtype or start.dtype)


@runs("eye")
def _eye(num_rows: Any, num_columns: Any, dtype: Any) -> Any:
    rows, columns = count(num_rows), count(num_columns)
    return paddle.eye(rows, None if is_known(columns) and columns == -1 else columns, dtype)


define(
    {
        "full_int_array": lambda value, dtype: constant(value, -1, dtype),
        "full_with_tensor": _full,
        "full_like fill": lambda x, value, dtype=None: paddle.full_like(x, scalar(value), dtype),
        "assign": lambda x: x.copy() if isinstance(x, TensorArray) else ops.copy(x),
        "memcpy memcpy_d2h memcpy_h2d shadow_feed npu_identity": lambda x: ops.copy(x),
        "assign_out": lambda x: x,
        "share_data": lambda x: ops.detach(x),
        "cast": lambda x, dtype: ops.cast(x, dtype),
        "shape": lambda x: ops.cast(paddle.shape(x), paddle.int32),
        "shape64": lambda x: paddle.shape(x),
    }
)
