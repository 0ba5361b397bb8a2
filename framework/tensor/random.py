"""Random tensors. `paddle.seed` fixes them, in both modes and on every device."""

from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices import DType, DTypeLike, PlaceLike, as_dtype, dtypes
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand, Tensor, current_mode, write_in_place
from paddle.ops.core.promotion import common_dtype, complex_of, default_float, promote_types
from paddle.ops.core.sizes import Size, broadcast_shapes
from paddle.ops.random.generator import Generator

from .arguments import Ints, create, ints, scalar, single, surely
from .attribute import iinfo
from .conventions import public, public_with

__all__ = [
    "bernoulli",
    "bernoulli_",
    "binomial",
    "cauchy_",
    "exponential_",
    "geometric_",
    "log_normal",
    "log_normal_",
    "multinomial",
    "normal",
    "normal_",
    "poisson",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "random_",
    "randperm",
    "standard_gamma",
    "standard_normal",
    "uniform",
    "uniform_",
]
NOT_METHODS = {name for name in __all__ if not name.endswith("_")} - {"multinomial"}


def _require_positive(value: Any, name: str) -> None:
    if surely(lambda x: (x <= 0) | (x != x), value):
        raise invalid_argument(f"got {name} {value}, expected a positive number")


def _key(seed: int) -> Any:
    return Generator(seed).next_key() if seed else ops.next_key()


def _uniform(shape: Any, dtype: DTypeLike | None, low: Any, high: Any, seed: int = 0) -> Tensor:
    if surely(lambda a, b: a > b, low, high):
        raise invalid_argument(f"got min {low} and max {high}, expected min <= max")
    return ops.uniform(_key(seed), scalar(low), scalar(high), ints(shape), dtype or default_float())


def _normal(
    shape: Any, dtype: DTypeLike | None, mean: Any = 0.0, std: Any = 1.0, seed: int = 0
) -> Tensor:
    if surely(lambda x: x < 0, std):
        raise invalid_argument(f"got std {std}, expected 0 or more")
    return ops.normal(_key(seed), mean, std, ints(shape), dtype or default_float())


def _filled(x: Tensor, make: Callable[[], Tensor]) -> Tensor:
    return write_in_place(x, create(make, x._spec.place))


@public
def uniform(
    shape: Ints,
    dtype: DTypeLike | None = None,
    min: float | Tensor = 0,
    max: float | Tensor = 1.0,
    seed: int = 0,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """Numbers spread evenly from `min` up to `max`. A `seed` other than 0 always gives the same."""
    return create(lambda: _uniform(shape, dtype, min, max, seed), device, requires_grad)


@public_with(spreads="shape")
def rand(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Numbers spread evenly from 0 up to but not including 1."""
    if device is None and not (requires_grad or pin_memory):
        return ops.uniform.__call__(ops.next_key(), 0.0, 1.0, ints(shape), dtype or default_float())
    return create(lambda: _uniform(shape, dtype, 0.0, 1.0), device, requires_grad, pin_memory)


@public_with(spreads="shape")
def randn(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Normally distributed numbers, with mean 0 and standard deviation 1."""
    if device is None and not (requires_grad or pin_memory):
        return ops.normal.__call__(ops.next_key(), 0.0, 1.0, ints(shape), dtype or default_float())
    return create(lambda: _normal(shape, dtype), device, requires_grad, pin_memory)


@public
def standard_normal(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """Normally distributed numbers, with mean 0 and standard deviation 1."""
    return randn(shape, dtype, device=device, requires_grad=requires_grad)


@public
def gaussian(
    shape: Ints,
    mean: complex = 0.0,
    std: float = 1.0,
    seed: int = 0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """Normally distributed numbers. A `seed` other than 0 always gives the same."""
    return create(lambda: _normal(shape, dtype, mean, std, seed), device, requires_grad)


@public
def normal(
    mean: complex | Tensor = 0.0,
    std: float | Tensor = 1.0,
    shape: Ints | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Normally distributed numbers. Tensors as `mean` or `std` decide the shape and the dtype."""
    specs = [x._spec for x in (mean, std) if isinstance(x, Operand) and not x._spec.weak]
    dtype = common_dtype(specs) if specs else default_float()
    dtype = dtype if dtype.is_inexact else default_float()
    if specs:
        shape = broadcast_shapes(*(x.shape for x in specs))
    dtype = complex_of(dtype) if isinstance(mean, complex) else dtype
    return _normal(() if shape is None else shape, dtype, mean, std)


@public
def log_normal(
    mean: float | Tensor = 1.0,
    std: float | Tensor = 2.0,
    shape: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """Numbers whose logarithms are normally distributed, with this `mean` and `std`."""
    return ops.exp(normal(mean, std, shape))


def _randint(low: Any, high: Any, shape: Any, dtype: DTypeLike) -> Tensor:
    low, high = (0, single(low)) if high is None else (single(low), single(high))
    if Size in (type(low), type(high)):
        low, high = map(current_mode().number, (low, high))
        message = "(InvalidArgument) randint: got an empty range, expected low < high"
        ops.raise_if(low >= high, "ValueError", message)
        return ops.randint(ops.next_key(), low, high, ints(shape), dtype)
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
    out: Tensor | None = None,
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
def binomial(count: Tensor, prob: Tensor, name: str | None = None) -> Tensor:
    """How many of `count` trials succeed, each with the probability `prob`, as int64."""
    return ops.binomial(ops.next_key(), count, prob)


@public
def poisson(x: Tensor, name: str | None = None) -> Tensor:
    """Poisson counts with the rates in `x`, in its dtype."""
    return ops.poisson(ops.next_key(), x)


@public
def standard_gamma(x: Tensor, name: str | None = None) -> Tensor:
    """Gamma samples with the shape parameters in `x` and scale 1. A gradient flows back to `x`."""
    return ops.standard_gamma(ops.next_key(), x)


@public
def multinomial(
    x: Tensor,
    num_samples: int | Tensor = 1,
    replacement: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Positions in a vector of weights, or in each row, drawn in proportion to the weights."""
    return ops.multinomial(ops.next_key(), x, single(num_samples), replacement)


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
    return _filled(x, lambda: _uniform(x.dims, x.dtype, min, max, seed))


@public
def normal_(x: Tensor, mean: complex = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    """Fill `x` with normally distributed numbers, and return it."""
    return _filled(x, lambda: _normal(x.dims, x.dtype, mean, std))


@public
def log_normal_(x: Tensor, mean: float = 1.0, std: float = 2.0, name: str | None = None) -> Tensor:
    """Fill `x` with numbers whose logarithms are normally distributed, and return it."""
    return _filled(x, lambda: ops.exp(_normal(x.dims, x.dtype.widened, mean, std)))


@public
def bernoulli_(x: Tensor, p: float | Tensor = 0.5, name: str | None = None) -> Tensor:
    """Fill `x` with ones, each with the probability `p`, and otherwise zeros, and return it.

    As in Paddle, a `p` outside 0 to 1 counts as the nearer end.
    """
    return _filled(
        x, lambda: _uniform(x.dims, promote_types(x.dtype, dtypes.float32), 0.0, 1.0) < p
    )


@public_with(lambd="lam")
def exponential_(x: Tensor, lam: float = 1.0, name: str | None = None) -> Tensor:
    """Fill `x` with exponentially distributed numbers of mean 1 / `lam`, and return it."""
    _require_positive(lam, "lam")
    return _filled(x, lambda: ops.exponential(ops.next_key(), lam, x.dims, x.dtype))


@public
def cauchy_(
    x: Tensor, loc: float | Tensor = 0, scale: float | Tensor = 1, name: str | None = None
) -> Tensor:
    """Fill `x` with Cauchy distributed numbers that have the median `loc`, and return it."""
    _require_positive(scale, "scale")
    return _filled(x, lambda: ops.cauchy(ops.next_key(), loc, scale, x.dims, x.dtype))


@public
def geometric_(x: Tensor, probs: float | Tensor, name: str | None = None) -> Tensor:
    """Fill `x` with the numbers of trials, from 1, that a first success takes, and return it."""
    return _filled(x, lambda: ops.geometric(ops.next_key(), probs, x.dims, x.dtype))


def _integers_held(dtype: DType) -> int:
    """How many integers from 0 a dtype holds without a gap, as far as `randint` reaches."""
    if dtype in dtypes.INTEGER:
        return min(iinfo(dtype).max + 1, 2**63 - 1)
    return 2 ** (dtype.finfo.nmant + 1) if dtype in dtypes.FLOAT else 2


@public_with(**{"from": "from_"})
def random_(x: Tensor, from_: int = 0, to: int | None = None, *, generator: None = None) -> Tensor:
    """Fill `x` with integers from `from_` up to but not including `to`, and return it.

    One number alone is `to`. With none, the range is from 0 to what the dtype holds exactly.
    """
    if generator is not None:
        raise invalid_type("got a generator, expected None: paddle.seed fixes the numbers")
    if to is None:
        from_, to = 0, from_ or _integers_held(x.dtype)
    return _filled(x, lambda: _randint(from_, to, x.dims, x.dtype))
