"""Ops of arithmetic, reductions, running totals and transforms."""

import functools
from typing import Any

import numpy as np

import paddle
from paddle import fft, ops
from paddle.engine import Operand
from paddle.nn.clip import clip_by_norm
from paddle.ops.math.sorting import picked
from paddle.tensor.arguments import ints, single

from .creation import scalar
from .table import Function, define, runs


@runs("scale")
def _scale(x: Any, scale: Any, bias: Any, bias_after_scale: bool = True) -> Any:
    scale, bias = scalar(scale), scalar(bias)
    if not x.dtype.is_inexact:  # PaddlePaddle computes in the dtype of x
        scale, bias = (
            n.astype(x.dtype) if isinstance(n, Operand) else int(n) for n in (scale, bias)
        )
    if not isinstance(bias, Operand) and bias == 0:
        return x * scale
    return x * scale + bias if bias_after_scale else (x + bias) * scale


@runs("clip")
def _clip(x: Any, min: Any, max: Any) -> Any:
    bounds = [scalar(min), scalar(max)]
    if not x.dtype.is_inexact:
        limits = np.iinfo(x.dtype.numpy)
        bounds = [
            n if isinstance(n, Operand) else sorted([limits.min, int(n), limits.max])[1]
            for n in bounds
        ]
    return paddle.clip(x, *bounds)


@runs("divide")
def _divide(x: Any, y: Any) -> Any:
    """The op rounds a quotient of integers towards zero."""
    is_whole = not (x.dtype.is_inexact or y.dtype.is_inexact)
    return paddle.divide(x, y, rounding_mode="trunc" if is_whole else None)


@runs("legacy.sum")
def _add_n(x: Any) -> Any:
    """One tensor in place of a list means today's `sum`."""
    return paddle.add_n(x) if isinstance(x, list | tuple) else paddle.sum(x)


@runs("legacy.matmul")
def _scaled_matmul(x: Any, y: Any, transpose_x: bool, transpose_y: bool, alpha: float) -> Any:
    product = paddle.matmul(x, y, transpose_x, transpose_y)
    return product if alpha == 1 else product * alpha


@runs("legacy.mul")
def _flattened_matmul(x: Any, y: Any, x_num_col_dims: int, y_num_col_dims: int) -> Any:
    """Each operand is a matrix whose rows span its first `num_col_dims` axes."""
    y = y.reshape([*x.dims[x_num_col_dims:], *y.dims[y_num_col_dims:]])
    return paddle.tensordot(x, y, x.ndim - x_num_col_dims)


def _reduction(function: Function) -> Function:
    def reduce(
        x: Any,
        axis: Any,
        keepdim: bool = False,
        keep_dim: bool = False,
        reduce_all: bool = False,
        dtype: Any = None,
    ) -> Any:
        axes = None if reduce_all or axis is None else ints(axis) or None
        y = function(ops.convert(x, dtype or x.dtype), axis=axes, keepdim=keepdim or keep_dim)
        return ops.convert(y, dtype or y.dtype)

    return reduce


def _position(function: Function) -> Function:
    def position(x: Any, axis: Any, keepdims: bool, flatten: bool, dtype: Any) -> Any:
        return function(x, None if flatten else axis, keepdims, dtype)

    return position


def _running(function: Function, x: Any, axis: Any, neutral: int, shift: bool, back: bool) -> Any:
    axis = single(axis) % max(x.ndim, 1)
    x = x.flip(axis) if back else x
    if shift:
        first = paddle.full([*x.dims[:axis], 1, *x.dims[axis + 1 :]], neutral, x.dtype)
        x = paddle.concat([first, x], axis)[(slice(None),) * axis + (slice(-1),)]
    y = ops.convert(function(x, axis), x.dtype)
    return y.flip(axis) if back else y


@runs("cumsum")
def _cumsum(x: Any, axis: Any, flatten: bool, exclusive: bool, reverse: bool) -> Any:
    x, axis = (x.flatten(), 0) if flatten else (x, axis)
    return _running(paddle.cumsum, x, axis, 0, exclusive, reverse)


@runs("norm")
def _l2_normalize(x: Any, axis: int, epsilon: float, is_test: bool) -> Any:
    norm = (x.square().sum(axis, keepdim=True) + epsilon).sqrt()
    return x / norm, None if is_test else norm


@runs("argsort")
def _argsort(x: Any, axis: int, descending: bool) -> Any:
    positions = paddle.argsort(x, axis, descending, stable=True)
    return lambda: picked(x, positions, axis), positions


@runs("unique")
def _unique(x: Any, axis: Any, dtype: Any, is_sorted: bool) -> Any:
    if not is_sorted:
        raise NotImplementedError("unique: it is supported only with is_sorted")
    return tuple(paddle.unique(x, True, True, True, axis[0] if axis else None, dtype))


@runs("fft_c2c")
def _fft_c2c(x: Any, axes: Any, normalization: str, forward: bool) -> Any:
    return (fft.fftn if forward else fft.ifftn)(x, None, list(axes), normalization)


@runs("fft_r2c")
def _fft_r2c(x: Any, axes: Any, normalization: str, forward: bool, onesided: bool) -> Any:
    if not onesided:
        return _fft_c2c(x, axes, normalization, forward)
    return (fft.rfftn if forward else fft.ihfftn)(x, None, list(axes), normalization)


@runs("fft_c2r")
def _fft_c2r(x: Any, axes: Any, normalization: str, forward: bool, last_dim_size: int) -> Any:
    sizes = [*(x.dims[n] for n in axes[:-1]), last_dim_size] if last_dim_size else None
    return (fft.hfftn if forward else fft.irfftn)(x, sizes, list(axes), normalization)


_REDUCTIONS = ("sum", "mean", "max", "min", "amax", "amin", "prod", "all", "any", "logsumexp")

define(
    {
        **{name: _reduction(getattr(paddle, name)) for name in _REDUCTIONS},
        "increment": lambda x, value: _scale(x, 1, value),
        "pow": lambda x, y: x ** scalar(y),
        "logit": lambda x, eps: paddle.logit(x, eps or None),
        "einsum": lambda x, equation: paddle.einsum(equation, *x),
        "p_norm": lambda x, porder, axis, keepdim, asvector: paddle.linalg.vector_norm(
            x, porder, None if asvector else axis, keepdim
        ),
        "frobenius_norm": _reduction(functools.partial(paddle.linalg.vector_norm, p=2)),
        "squared_l2_norm": lambda x: ops.squared_l2_norm(x).astype(x.dtype).reshape([1]),
        "clip_by_norm": clip_by_norm,
        "argmax": _position(paddle.argmax),
        "argmin": _position(paddle.argmin),
        "cumprod": lambda x, dim, exclusive, reverse: _running(
            paddle.cumprod, x, dim, 1, exclusive, reverse
        ),
    }
)
