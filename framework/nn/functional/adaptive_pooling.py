"""Pooling to a given size. None in `output_size` keeps the size of an axis."""

import math
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.core.sizes import Shape
from paddle.ops.nn.adaptive_pooling import even_kernel
from paddle.tensor.arguments import Ints
from paddle.tensor.conventions import public, public_with

from .windows import layout, per_axis, spatial_sizes


def _output_size(sizes: Shape, wanted: Any) -> Shape:
    if isinstance(wanted, list | tuple) and len(wanted) == len(sizes):
        wanted = [old if new is None else new for old, new in zip(sizes, wanted, strict=True)]
    return per_axis(wanted, len(sizes), "output_size")


def _average(rank: int, x: Tensor, output_size: Any, data_format: str) -> Tensor:
    sizes, last = layout(x.dims, rank, data_format)
    return ops.adaptive_avg_pool(x, _output_size(sizes, output_size), last)


def _picked(x: Tensor, positions: Tensor, return_mask: bool) -> Any:
    flat, at = (ops.reshape(y, (*y.dims[:2], math.prod(y.dims[2:]))) for y in (x, positions))
    largest = ops.reshape(ops.take_along_axis(flat, at, 2), positions.dims)
    return (largest, positions) if return_mask else largest


def _maximum(rank: int, x: Tensor, output_size: Any, return_mask: bool) -> Any:
    sizes = spatial_sizes(x.dims, rank, False)
    size = _output_size(sizes, output_size)
    if not return_mask and (kernel := even_kernel(sizes, size)):
        return ops.max_pool(x, kernel, kernel, ((0, 0),) * rank, (1,) * rank)
    return _picked(x, ops.adaptive_max_positions(x, size), return_mask)


def _fractional(
    rank: int, x: Tensor, output_size: Any, kernel: Any, u: Any, return_mask: bool
) -> Any:
    size = _output_size(spatial_sizes(x.dims, rank, False), output_size)
    if not u:
        u = ops.uniform(ops.next_key(), 0.0, 1.0, (), dtypes.float64)
    elif not 0 < u < 1:
        raise invalid_argument(f"got random_u {u}, expected a number between 0 and 1")
    kernel = None if kernel is None else per_axis(kernel, rank, "kernel_size")
    return _picked(x, ops.fractional_max_positions(x, u, size, kernel), return_mask)


@public
def adaptive_avg_pool1d(x: Tensor, output_size: Ints, name: str | None = None) -> Tensor:
    """The means of windows that cover sequences evenly."""
    return _average(1, x, output_size, "NCL")


@public
def adaptive_avg_pool2d(
    x: Tensor, output_size: Ints, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """The means of windows that cover images evenly."""
    return _average(2, x, output_size, data_format)


@public
def adaptive_avg_pool3d(
    x: Tensor, output_size: Ints, data_format: str = "NCDHW", name: str | None = None
) -> Tensor:
    """The means of windows that cover volumes evenly."""
    return _average(3, x, output_size, data_format)


@public_with(return_indices="return_mask")
def adaptive_max_pool1d(
    x: Tensor, output_size: Ints, return_mask: bool = False, name: str | None = None
) -> Any:
    """The maxima of windows that cover sequences evenly, and with `return_mask` their positions."""
    return _maximum(1, x, output_size, return_mask)


@public_with(return_indices="return_mask")
def adaptive_max_pool2d(
    x: Tensor, output_size: Ints, return_mask: bool = False, name: str | None = None
) -> Any:
    """The maxima of windows that cover images evenly, and with `return_mask` their positions."""
    return _maximum(2, x, output_size, return_mask)


@public_with(return_indices="return_mask")
def adaptive_max_pool3d(
    x: Tensor, output_size: Ints, return_mask: bool = False, name: str | None = None
) -> Any:
    """The maxima of windows that cover volumes evenly, and with `return_mask` their positions."""
    return _maximum(3, x, output_size, return_mask)


@public_with(return_indices="return_mask")
def fractional_max_pool2d(
    x: Tensor,
    output_size: Ints,
    kernel_size: Ints | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    """The maxima of windows that `random_u` places. Without `kernel_size` they do not overlap."""
    return _fractional(2, x, output_size, kernel_size, random_u, return_mask)


@public_with(return_indices="return_mask")
def fractional_max_pool3d(
    x: Tensor,
    output_size: Ints,
    kernel_size: Ints | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    """The maxima of windows that `random_u` places. Without `kernel_size` they do not overlap."""
    return _fractional(3, x, output_size, kernel_size, random_u, return_mask)
