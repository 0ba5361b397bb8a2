"""Random tensors. `paddle.seed` fixes them, in both modes and on every device."""

from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, PlaceLike, as_dtype, dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine.eager.tensor import Tensor
from paddle.engine.graph.operand import Operand, write_in_place
from paddle.ops.promotion import common_dtype, default_float
from paddle.ops.random import Generator
from paddle.ops.sizes import broadcast_shapes

from .arguments import Ints, create, ints, scalar, single
from .attribute import iinfo
from .conventions import public

__all__ = [
    "bernoulli",
    "normal",
    "normal_",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "randperm",
    "standard_normal",
    "uniform",
    "uniform_",
]
NOT_METHODS = set(__all__) - {"normal_", "uniform_"}


def _uniform(shape: Any, dtype: DTypeLike | None, low: Any, high: Any, seed: int = 0) -> Tensor:
    if isinstance(low, int | float) and isinstance(high, int | float) and low > high:
        raise invalid_argument(f"got min {low} and max {high}, expected min <= max")
    key = Generator(seed).next_key() if seed else ops.next_key()
    return ops.uniform(key, scalar(low), scalar(high), ints(shape), dtype or default_float())


def _normal(shape: Any, dtype: DTypeLike | None, mean: Any = 0.0, std: Any = 1.0) -> Tensor:
    if isinstance(std, int | float) and std < 0:
        raise invalid_argument(f"got std {std}, expected 0 or more")
    return ops.normal(ops.next_key(), mean, std, ints(shape), dtype or default_float())


@public
def uniform(
    shape: Ints,
    dtype: DTypeLike | None = None,
    min: float | Tensor = 0,
    max: float | Tensor = 1.0,
    seed: int = 0,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """Numbers spread evenly from `min` up to `max`. A `seed` other than 0 always gives the same."""
    return create(lambda: _uniform(shape, dtype, min, max, seed), device, requires_grad)


@public
def rand(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Numbers spread evenly from 0 up to but not including 1."""
    return create(lambda: _uniform(shape, dtype, 0.0, 1.0), device, requires_grad, pin_memory)


@public
def randn(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Normally distributed numbers, with mean 0 and standard deviation 1."""
    return create(lambda: _normal(shape, dtype), device, requires_grad, pin_memory)


standard_normal = randn


@public
def normal(
    mean: float | Tensor = 0.0,
    std: float | Tensor = 1.0,
    shape: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """Normally distributed numbers. Tensors as `mean` or `std` decide the shape and the dtype."""
    specs = [x._spec for x in (mean, std) if isinstance(x, Operand)]
    if specs:
        return _normal(broadcast_shapes(*(x.shape for x in specs)), common_dtype(specs), mean, std)
    return _normal(() if shape is None else shape, None, mean, std)


def _randint(low: Any, high: Any, shape: Any, dtype: DTypeLike) -> Tensor:
    low, high = (0, single(low)) if high is None else (single(low), single(high))
    if type(low) is not int or type(high) is not int or not 0 < high - low < 2**63:
        raise invalid_argument(
            f"got low {low} and high {high}, expected integers with 0 < high - low < 2**63"
        )
    dtype = as_dtype(dtype)
    if dtype in dtypes.INTEGER and not (info := iinfo(dtype)).min <= low < high <= info.max + 1:
        raise invalid_argument(f"got low {low} and high {high}, expected a range of {dtype.label}")
    return ops.randint(ops.next_key(), low, high, ints(shape), dtype)


@public
def randint(
    low: int = 0,
    high: int | None = None,
    shape: Ints = [1],  # noqa: B006
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Integers from `low` up to but not including `high`. One number alone is `high`."""
    return _randint(low, high, shape, dtype or dtypes.int64)


@public
def randperm(
    n: int,
    dtype: DTypeLike = "int64",
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """The numbers from 0 to `n` - 1 in a random order."""
    shape = (single(n),)
    return create(
        lambda: ops.randperm(ops.next_key(), shape, dtype), device, requires_grad, pin_memory
    )


@public
def bernoulli(x: Tensor, p: float | None = None, name: str | None = None) -> Tensor:
    """Ones with the probabilities in `x`, or with the probability `p`, and otherwise zeros."""
    return ops.bernoulli(ops.next_key(), x if p is None else ops.full_like(x, p))


@public
def rand_like(
    input: Tensor,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """`rand` with the shape of a tensor, and its dtype and place unless given."""
    shape, device = input.dims, device or input._spec.place
    return rand(shape, dtype or input.dtype, device=device, requires_grad=requires_grad)


@public
def randn_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """`randn` with the shape of a tensor, and its dtype and place unless given."""
    shape, device = x.dims, device or x._spec.place
    return randn(shape, dtype or x.dtype, device=device, requires_grad=requires_grad)


@public
def randint_like(
    x: Tensor,
    low: int = 0,
    high: int | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """`randint` with the shape and place of a tensor, and its dtype unless given."""
    return create(lambda: _randint(low, high, x.dims, dtype or x.dtype), x._spec.place)


@public
def uniform_(
    x: Tensor, min: float = 0, max: float = 1.0, seed: int = 0, name: str | None = None
) -> Tensor:
    """Fill `x` with numbers spread evenly from `min` up to `max`, and return it."""
    return write_in_place(x, uniform(x.dims, x.dtype, min, max, seed, device=x._spec.place))


@public
def normal_(x: Tensor, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    """Fill `x` with normally distributed numbers, and return it."""
    return write_in_place(x, create(lambda: _normal(x.dims, x.dtype, mean, std), x._spec.place))
