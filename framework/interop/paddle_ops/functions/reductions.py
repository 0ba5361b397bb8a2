"""Reductions, running totals and sorting."""

import functools
import math
from typing import Any

import paddle
from paddle import ops
from paddle.nn.clip import clip_by_norm
from paddle.ops.math.sorting import picked
from paddle.tensor.arguments import ints, single

from .table import Function, define, runs


def _reduction(function: Function) -> Function:
    def reduce(
        x: Any,
        axis: Any,
        keepdim: bool = False,
        keep_dim: bool = False,
        reduce_all: bool = False,
        dtype: Any = None,
        **options: Any,
    ) -> Any:
        axes = None if reduce_all or axis is None else ints(axis) or None
        x = ops.convert(x, dtype or x.dtype)
        y = function(x, axis=axes, keepdim=keepdim or keep_dim, **options)
        return ops.convert(y, dtype or y.dtype)

    return reduce


def _position(function: Function) -> Function:
    def position(x: Any, axis: Any, keepdims: bool, flatten: bool, dtype: Any) -> Any:
        return function(x, None if flatten else axis, keepdims, dtype)

    return position


def _extreme(function: Function) -> Function:
    def extreme(x: Any, dim: int, keepdim: bool, flatten: bool) -> tuple[Any, Any]:
        x, dim = (x.flatten(), 0) if flatten else (x, dim)
        positions = function(x, dim, True)
        both = picked(x, positions, dim), positions
        return both if keepdim else (both[0].squeeze(dim), positions.squeeze(dim))

    return extreme


def _median(function: Function) -> Function:
    def median(x: Any, axis: Any, keepdim: bool, mode: str) -> tuple[Any, Any]:
        """The positions count through the reduced axes. An average has two."""
        axes = sorted(n % x.ndim for n in ints(axis)) or list(range(x.ndim))
        kept = [n for n in range(x.ndim) if n not in axes]
        shape = [x.dims[n] if n in kept else 1 for n in (range(x.ndim) if keepdim else kept)]
        rows = x.transpose(kept + axes).reshape([*shape, math.prod(x.dims[n] for n in axes)])
        y = function(rows, -1, False, mode)

        def positions() -> Any:
            count = (rows == rows).sum(-1, keepdim=True)
            middles = paddle.concat([count - 1, count], -1).clip(0) // 2
            both = picked(paddle.argsort(rows, stable=True), middles, -1)
            return ops.where(count > 0, both, -1)

        return (y[0], y[1]) if isinstance(y, tuple) else (y, positions)

    return median


def _running(function: Function, x: Any, axis: Any, neutral: float, shift: bool, back: bool) -> Any:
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


@runs("logcumsumexp")
def _logcumsumexp(x: Any, axis: Any, flatten: bool, exclusive: bool, reverse: bool) -> Any:
    x, axis = (x.flatten(), 0) if flatten else (x, axis)
    return _running(paddle.logcumsumexp, x, axis, paddle.finfo(x.dtype).min, exclusive, reverse)


@runs("norm")
def _l2_normalize(x: Any, axis: int, epsilon: float, is_test: bool) -> Any:
    norm = (x.square().sum(axis, keepdim=True) + epsilon).sqrt()
    return x / norm, None if is_test else norm


@runs("argsort")
def _argsort(x: Any, axis: int, descending: bool) -> Any:
    positions = paddle.argsort(x, axis, descending, stable=True)
    return lambda: picked(x, positions, axis), positions


@runs("unique")
def _unique(x: Any, axis: Any, dtype: Any) -> Any:
    return tuple(paddle.unique(x, True, True, True, axis[0] if axis else None, dtype))


_REDUCTIONS = (
    "sum",
    "mean",
    "max",
    "min",
    "amax",
    "amin",
    "all",
    "any",
    "logsumexp",
    "nansum",
    "var",
)

define(
    {
        **{name: _reduction(getattr(paddle, name)) for name in _REDUCTIONS},
        "std": _reduction(lambda x, **options: paddle.sqrt(paddle.var(x, **options))),
        "variance": _reduction(functools.partial(paddle.var, correction=0)),
        "median": _median(paddle.median),
        "nanmedian": _median(paddle.nanmedian),
        "max_with_index": _extreme(paddle.argmax),
        "min_with_index": _extreme(paddle.argmin),
        "prod": lambda x, **options: _reduction(paddle.prod)(x, dtype=x.dtype, **options),
        "l1_norm": lambda x: x.abs().sum(),
        "histogram": lambda x, **options: paddle.histogram(x, **options),
        "unique_consecutive": lambda x, axis, dtype: tuple(
            paddle.unique_consecutive(x, True, True, axis[0] if axis else None, dtype)
        ),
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
