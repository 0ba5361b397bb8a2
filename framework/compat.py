"""Functions whose parameters and results are PyTorch's, where `paddle`'s own differ."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import paddle
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Tensor
from paddle.tensor.conventions import public

__all__ = [
    "equal", "max", "median", "min", "nanmedian", "seed", "slogdet", "sort", "split", "unique",
]  # fmt: skip


class Picked(NamedTuple):
    """Elements, and their positions along an axis."""

    values: Tensor
    indices: Tensor


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


@public
def equal(input: Tensor, other: Tensor) -> bool:
    """Whether two tensors have one shape and the same elements."""
    return input.shape == other.shape and bool((input == other).all())


def _extreme(x: Tensor, dim: int, keepdim: bool, find: Callable[..., Tensor]) -> Picked:
    """The gradient goes to the one element that the position names."""
    if not x.ndim:
        return Picked(x.clone(), find(x, dim))
    indices = find(x, dim, True)
    found = Picked(x.take_along_axis(indices, dim), indices)
    return found if keepdim else Picked(*(part.squeeze(dim) for part in found))


@public
def max(
    input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None, out: Any = None
) -> Any:
    """The largest element; or those along `dim`, with positions; or the larger of two tensors."""
    if isinstance(dim, Operand) or other is not None:
        return paddle.maximum(input, dim if other is None else other)
    return input.amax() if dim is None else _extreme(input, dim, keepdim, paddle.argmax)


@public
def min(
    input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None, out: Any = None
) -> Any:
    """The smallest element; or those along `dim`, with positions; or the smaller of two tensors."""
    if isinstance(dim, Operand) or other is not None:
        return paddle.minimum(input, dim if other is None else other)
    return input.amin() if dim is None else _extreme(input, dim, keepdim, paddle.argmin)


@public
def median(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    """The lower of the middle elements, and along `dim` its position too."""
    found = paddle.median(input, dim, keepdim, "min")
    return found if dim is None else Picked(*found)


@public
def nanmedian(
    input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Any = None
) -> Any:
    """`median` of the elements that are not NaN."""
    found = paddle.nanmedian(input, dim, keepdim, "min")
    return found if dim is None else Picked(*found)


def seed() -> int:
    """Seed the generator from the operating system, and return that seed."""
    paddle.seed(chosen := secrets.randbits(63))
    return chosen


@public
def slogdet(x: Tensor, out: Any = None) -> SlogdetResult:
    """The determinant's sign, and the logarithm of its absolute value."""
    sign, logarithm = paddle.linalg.slogdet(x).unbind()
    return SlogdetResult(sign, logarithm.real() if x.is_complex() else logarithm)


@public
def sort(
    input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False, out: Any = None
) -> Picked:
    """The elements in order along `dim`, and where they were."""
    indices = input.argsort(dim, descending, stable)
    return Picked(input.take_along_axis(indices, dim) if input.ndim else input.clone(), indices)


@public
def split(
    tensor: Tensor, split_size_or_sections: int | Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    """Parts of the given sizes, or of one size, for which the last part may be shorter."""
    sizes = split_size_or_sections
    if not isinstance(sizes, Sequence):
        if sizes <= 0:
            raise invalid_argument(f"got a split size of {sizes}, expected a positive one")
        count, rest = divmod(tensor.dims[dim], int(sizes))
        sizes = [sizes] * count + [rest] * (rest > 0 or not count)
    return tuple(paddle.split(tensor, list(sizes), dim))


@public
def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """`paddle.unique`, with PyTorch's order of parameters."""
    return paddle.unique(input, False, return_inverse, return_counts, dim)
