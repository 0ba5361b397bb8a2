"""Pooling over windows of a given size. Adaptive and fractional pooling are found here too."""

import functools
import math
from typing import Any, NamedTuple

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.core.sizes import Shape, apply, can_compare
from paddle.ops.nn.average_pooling import extended
from paddle.ops.nn.windows import Padding
from paddle.tensor.arguments import Ints, ints
from paddle.tensor.conventions import public, public_with

from .adaptive_pooling import (
    adaptive_avg_pool1d,
    adaptive_avg_pool2d,
    adaptive_avg_pool3d,
    adaptive_max_pool1d,
    adaptive_max_pool2d,
    adaptive_max_pool3d,
    fractional_max_pool2d,
    fractional_max_pool3d,
)
from .windows import layout, padding_pairs, per_axis, same_padding, spatial_sizes

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "lp_pool1d",
    "lp_pool2d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]


class _Window(NamedTuple):
    kernel: Shape
    stride: Shape
    padding: Padding
    #: How far the last window reaches past the padding, and the padding with that.
    overhang: Shape
    whole: Padding
    last: bool


def _overhang(size: int, kernel: int, stride: int, before: int, after: int, ceil: bool) -> int:
    """A last window may be cut short if it is the only one, or if `ceil` and it sees an element."""
    missing = kernel - (before + size + after)
    if stride < 1 or missing >= stride:
        return 0
    if missing > 0:
        return missing
    return missing % stride if ceil and missing % stride + after < kernel else 0


@functools.lru_cache(1024)
def _checked_window(
    rank: int, shape: Shape, kernel: Any, stride: Any, padding: Any, ceil: bool, data_format: str
) -> _Window:
    sizes, last = layout(shape, rank, data_format)
    kernel = per_axis(kernel, rank, "kernel_size")
    stride = kernel if stride is None else per_axis(stride, rank, "stride")
    pairs = padding_pairs(padding, rank, last) or same_padding(sizes, kernel, stride)
    axes = zip(sizes, kernel, stride, pairs, strict=True)
    # Windows of one element or of a whole axis fit, whatever its size.
    overhang: Shape = tuple(
        0 if pair == (0, 0) and (k == n or k == s == 1) else apply(_overhang, n, k, s, *pair, ceil)
        for n, k, s, pair in axes
    )
    return _Window(kernel, stride, pairs, overhang, extended(pairs, overhang), last)


_HASHABLE = frozenset({int, bool, str, type(None)})


def _window(rank: int, x: Tensor, kernel: Any, stride: Any, padding: Any, *rest: Any) -> _Window:
    """The rest is `ceil_mode` and the data format."""
    given = kernel, stride, padding
    if not _HASHABLE.issuperset(map(type, given)):
        kernel, stride, padding = (n if type(n) in _HASHABLE else ints(n) for n in given)
    return _checked_window(rank, x.dims, kernel, stride, padding, *rest)


def _max_pool(x: Tensor, window: _Window, return_mask: bool) -> Any:
    attrs = window.kernel, window.stride, window.whole, (1,) * len(window.kernel), window.last
    largest = ops.max_pool(x, *attrs)
    return (largest, ops.max_pool_positions(x, *attrs)) if return_mask else largest


def _avg_pool(x: Tensor, window: _Window, exclusive: bool, divisor: float | None) -> Tensor:
    if divisor is not None and divisor <= 0:
        raise invalid_argument(f"got divisor_override {divisor}, expected a positive number")
    return ops.avg_pool(x, *window[:4], exclusive, divisor, window.last)


def _lp_pool(x: Tensor, window: _Window, p: float) -> Tensor:
    if p == math.inf:
        return _max_pool(x, window, False)
    if p == 0 or not math.isfinite(p):
        raise invalid_argument(f"got norm_type {p}, expected infinity or a number other than 0")
    return ops.lp_pool(x, p, window.kernel, window.stride, window.whole, window.last)


def _max_unpool(
    rank: int,
    x: Tensor,
    indices: Tensor,
    kernel: Any,
    stride: Any,
    padding: Any,
    data_format: str,
    output_size: Any,
) -> Tensor:
    sizes, last = layout(x.dims, rank, data_format)
    kernel = per_axis(kernel, rank, "kernel_size")
    stride = kernel if stride is None else per_axis(stride, rank, "stride")
    axes = zip(sizes, kernel, stride, per_axis(padding, rank, "padding"), strict=True)
    size = usual = tuple((n - 1) * s + k - 2 * p for n, k, s, p in axes)
    if output_size is not None:
        size = ints(output_size)
        size = spatial_sizes(size, rank, last) if len(size) == rank + 2 else size
        size = per_axis(size, rank, "output_size")
    if any(
        can_compare(a, b) and abs(a - b) >= s for a, b, s in zip(size, usual, stride, strict=True)
    ):
        raise invalid_argument(
            f"got output_size {list(size)}, expected one within a stride of {list(usual)}"
        )
    return ops.max_unpool(x, indices, size, last)


@public_with(return_indices="return_mask")
def max_pool1d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints | str = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Any:
    """Each window's maximum, and with `return_mask` its position within its channel."""
    window = _window(1, x, kernel_size, stride, padding, ceil_mode, "NCL")
    return _max_pool(x, window, return_mask)


@public_with(return_indices="return_mask")
def max_pool2d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints | str = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Any:
    """Each window's maximum, and with `return_mask` its position within its channel."""
    window = _window(2, x, kernel_size, stride, padding, ceil_mode, data_format)
    return _max_pool(x, window, return_mask)


@public_with(return_indices="return_mask")
def max_pool3d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints | str = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Any:
    """Each window's maximum, and with `return_mask` its position within its channel."""
    window = _window(3, x, kernel_size, stride, padding, ceil_mode, data_format)
    return _max_pool(x, window, return_mask)


@public
def avg_pool1d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints | str = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Tensor:
    """Each window's mean, in which padding counts unless `exclusive`."""
    window = _window(1, x, kernel_size, stride, padding, ceil_mode, "NCL")
    return _avg_pool(x, window, exclusive, None)


@public
def avg_pool2d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints | str = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Each window's mean, in which padding counts unless `exclusive`."""
    window = _window(2, x, kernel_size, stride, padding, ceil_mode, data_format)
    return _avg_pool(x, window, exclusive, divisor_override)


@public
def avg_pool3d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints | str = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """Each window's mean, in which padding counts unless `exclusive`."""
    window = _window(3, x, kernel_size, stride, padding, ceil_mode, data_format)
    return _avg_pool(x, window, exclusive, divisor_override)


@public
def lp_pool1d(
    x: Tensor,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints | str = 0,
    ceil_mode: bool = False,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """sum(x ** p) ** (1 / p) of each window, for p = `norm_type`. Infinity gives the maximum."""
    window = _window(1, x, kernel_size, stride, padding, ceil_mode, data_format)
    return _lp_pool(x, window, norm_type)


@public
def lp_pool2d(
    x: Tensor,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints | str = 0,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """sum(x ** p) ** (1 / p) of each window, for p = `norm_type`. Infinity gives the maximum."""
    window = _window(2, x, kernel_size, stride, padding, ceil_mode, data_format)
    return _lp_pool(x, window, norm_type)


@public
def max_unpool1d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    data_format: str = "NCL",
    output_size: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """Put the maxima of `max_pool1d` back where they were, among zeros."""
    return _max_unpool(1, x, indices, kernel_size, stride, padding, data_format, output_size)


@public
def max_unpool2d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    data_format: str = "NCHW",
    output_size: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """Put the maxima of `max_pool2d` back where they were, among zeros."""
    return _max_unpool(2, x, indices, kernel_size, stride, padding, data_format, output_size)


@public
def max_unpool3d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    data_format: str = "NCDHW",
    output_size: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """Put the maxima of `max_pool3d` back where they were, among zeros."""
    return _max_unpool(3, x, indices, kernel_size, stride, padding, data_format, output_size)
