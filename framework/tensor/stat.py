"""Statistics."""

from paddle import ops
from paddle.devices import DTypeLike, dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine.eager.tensor import Tensor

from .arguments import Ints, reduced_axes
from .conventions import public
from .creation import to_tensor
from .reduction import in_dtype

__all__ = ["mean", "numel", "std", "var"]


@public
def mean(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """The average along the axes, or of all elements. Bools and integers give floats."""
    if dtype is None:
        return ops.mean(x, reduced_axes(axis), keepdim)
    return in_dtype(ops.mean, x, dtype, reduced_axes(axis), keepdim)


@public
def var(
    x: Tensor,
    axis: Ints | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
) -> Tensor:
    """The variance along the axes. It divides by N - `correction`, or by N if not `unbiased`."""
    if unbiased is not None:
        if correction != 1:
            raise invalid_argument("var: got both unbiased and correction, expected one of them")
        correction = int(unbiased)
    return ops.var(x, reduced_axes(axis), keepdim, correction)


@public
def std(
    x: Tensor,
    axis: Ints | None = None,
    unbiased: bool = True,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The standard deviation along the axes. Where it is 0, so is its gradient."""
    return ops.std(x, reduced_axes(axis), keepdim, int(unbiased))


@public
def numel(x: Tensor, name: str | None = None) -> Tensor:
    """The number of elements as a 0-D int64 tensor."""
    return to_tensor(x._spec.size, dtypes.int64, x._spec.place)
