"""Statistics."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import DTypeLike, dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor

from .arguments import Ints, reduced_axes, scalar, single
from .conventions import F, public, public_with
from .creation import to_tensor
from .reduction import called_by_numpy, in_dtype

__all__ = ["median", "nanmedian", "quantile", "nanquantile", "mean", "numel", "std", "var"]


@public
def mean(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The average along the axes, or of all elements. Bools and integers give floats."""
    if dtype is None:
        return ops.mean(x, reduced_axes(axis), keepdim)
    return in_dtype(ops.mean, x, dtype, reduced_axes(axis), keepdim)


@called_by_numpy
@public_with(ddof="correction")
def var(
    x: Tensor,
    axis: Ints | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
    out: Tensor | None = None,
) -> Tensor:
    """The variance along the axes. It divides by N - `correction`, or by N if not `unbiased`."""
    if unbiased is not None:
        if correction != 1:
            raise invalid_argument("got both unbiased and correction, expected one of them")
        correction = int(unbiased)
    return ops.var(x, reduced_axes(axis), keepdim, correction)


@called_by_numpy
@public_with(ddof="unbiased", correction="unbiased")
def std(
    x: Tensor,
    axis: Ints | None = None,
    unbiased: bool = True,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The standard deviation along the axes. It divides by N - `unbiased`.

    Where it is 0, so is its gradient.
    """
    return ops.std(x, reduced_axes(axis), keepdim, float(unbiased))


def _median(x: Tensor, axis: Any, keepdim: bool, mode: str, skip_nan: bool) -> Any:
    if mode not in ("avg", "min"):
        raise invalid_argument(f"got mode {mode!r}, expected 'avg' or 'min'")
    axis = reduced_axes(axis) if isinstance(axis, list | tuple | None) else single(axis)
    if mode == "min" and type(axis) is int:
        return tuple(ops.lower_median(x, axis, keepdim, skip_nan))
    return ops.median(x, axis, keepdim, skip_nan, mode == "min")


def _lower_under_aliases(function: F) -> F:
    """A call with PyTorch's keywords gets PyTorch's median, as it does in Paddle."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) < 4 and ("input" in kwargs or "dim" in kwargs):
            kwargs.setdefault("mode", "min")
        return function(*args, **kwargs)

    return call  # type: ignore[return-value]


@_lower_under_aliases
@public
def median(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    mode: str = "avg",
    name: str | None = None,
    *,
    out: Any = None,
) -> Any:
    """The average of the middle elements along the axes, in float32 at least, or NaN if any is.

    The mode "min" gives the lower one instead, and with a single axis its position too.
    """
    x = ops.convert(x, x.dtype.widened) if mode == "avg" else x
    return _median(x, axis, keepdim, mode, skip_nan=False)


@public
def nanmedian(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    mode: str = "avg",
    name: str | None = None,
) -> Any:
    """`median` of the elements that are not NaN."""
    return _median(x, axis, keepdim, mode, skip_nan=True)


def _levels(q: Any, x: Tensor) -> Any:
    """As in Paddle, a single level adds no axis to the result, even if it is in a list."""
    if isinstance(q, list | tuple | np.ndarray):
        q = to_tensor(q, dtypes.float64, x._spec.place)
    if getattr(q, "dims", None) == (0,):
        raise invalid_argument("got an empty q, expected at least one level")
    return scalar(q) if getattr(q, "dims", None) == (1,) else q


@public
def quantile(
    x: Tensor,
    q: float | Sequence[float] | Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    interpolation: str = "linear",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The value that the share `q` of the elements lie below. Several `q` make a first axis.

    Between two elements it is "linear", "lower", "higher", "midpoint" or "nearest".
    """
    return ops.quantile(x, _levels(q, x), reduced_axes(axis), keepdim, interpolation)


@public
def nanquantile(
    x: Tensor,
    q: float | Sequence[float] | Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    interpolation: str = "linear",
) -> Tensor:
    """`quantile` of the elements that are not NaN."""
    return ops.quantile(x, _levels(q, x), reduced_axes(axis), keepdim, interpolation, True)


@public
def numel(x: Tensor, name: str | None = None) -> Tensor:
    """The number of elements as a 0-D int64 tensor."""
    return to_tensor(x._spec.size, dtypes.int64, x._spec.place)
