"""Comparisons and logic. As in Paddle, the bit operations are here too."""

import functools
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Tensor, mode
from paddle.ops.core.sizes import may_match

from .arguments import Number
from .bitwise import *  # noqa: F403
from .conventions import F, public
from .creation import to_tensor
from .twins import in_place, rebinding

__all__ = [
    "allclose",
    "eq",
    "equal",
    "equal_",
    "equal_all",
    "ge",
    "greater",
    "greater_equal",
    "greater_equal_",
    "greater_than",
    "greater_than_",
    "gt",
    "is_empty",
    "is_tensor",
    "isclose",
    "le",
    "less",
    "less_",
    "less_equal",
    "less_equal_",
    "less_than",
    "less_than_",
    "logical_and",
    "logical_and_",
    "logical_not",
    "logical_not_",
    "logical_or",
    "logical_or_",
    "logical_xor",
    "logical_xor_",
    "lt",
    "ne",
    "not_equal",
    "not_equal_",
]


@public
def equal(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Whether each element of `x` equals that of `y`."""
    return ops.equal(x, y)


@public
def not_equal(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Whether each element of `x` differs from that of `y`."""
    return ops.not_equal(x, y)


@public
def less_than(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Whether each element of `x` is below that of `y`."""
    return ops.less_than(x, y)


@public
def less_equal(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Whether each element of `x` is at most that of `y`."""
    return ops.less_equal(x, y)


@public
def greater_than(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Whether each element of `x` is above that of `y`."""
    return ops.greater_than(x, y)


@public
def greater_equal(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Whether each element of `x` is at least that of `y`."""
    return ops.greater_equal(x, y)


@public
def logical_and(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """For each pair of elements, whether both are nonzero."""
    return ops.logical_and(x, y)


@public
def logical_or(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """For each pair of elements, whether either is nonzero."""
    return ops.logical_or(x, y)


@public
def logical_xor(
    x: Tensor, y: Tensor | Number, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """For each pair of elements, whether exactly one is nonzero."""
    return ops.logical_xor(x, y)


@public
def logical_not(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Whether each element is zero."""
    return ops.logical_not(x)


@public
def isclose(
    x: Tensor,
    y: Tensor,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
    name: str | None = None,
) -> Tensor:
    """Whether each element of `x` is within `atol + rtol * abs(y)` of that of `y`."""
    return ops.isclose(x, y, rtol, atol, equal_nan)


@public
def allclose(
    x: Tensor,
    y: Tensor,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
    name: str | None = None,
) -> Tensor:
    """Whether `isclose` holds everywhere, as a 0-D tensor."""
    return ops.all(ops.isclose(x, y, rtol, atol, equal_nan))


@public
def equal_all(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Whether two tensors have the same shape and elements, as a 0-D tensor."""
    return ops.equal_all(x, y)


@public
def is_tensor(x: object) -> bool:
    """Whether `x` is a tensor, of either mode."""
    return isinstance(x, Operand) and not (x._spec.weak and mode.is_tracing())


@public
def is_empty(x: Tensor, name: str | None = None) -> Tensor:
    """Whether `x` has no elements, as a 0-D tensor."""
    return to_tensor(x.size, dtypes.int64, x._spec.place) == 0


def _answering(function: F) -> F:
    """The twin of a predicate. Its first argument keeps its shape, and becomes a bool tensor."""

    @functools.wraps(function)
    def fitting(x: Any, *args: Any, **kwargs: Any) -> Any:
        result = function(x, *args, **kwargs)
        if not may_match(result.dims, x.dims):
            raise invalid_argument(
                f"{twin.__name__}: got values of shape {result.shape}, expected the shape "
                f"{x.shape} of the tensor that they are written to"
            )
        return result

    write, rebind = in_place(function), rebinding(fitting)

    @functools.wraps(write)
    def twin(*args: Any, **kwargs: Any) -> Any:
        x = args[0] if args else kwargs.get("x", kwargs.get("input"))
        return (write if getattr(x, "dtype", None) is dtypes.bool_ else rebind)(*args, **kwargs)

    return twin  # type: ignore[return-value]


equal_ = _answering(equal)
not_equal_ = _answering(not_equal)
less_than_ = _answering(less_than)
less_equal_ = _answering(less_equal)
greater_than_ = _answering(greater_than)
greater_equal_ = _answering(greater_equal)
logical_and_ = _answering(logical_and)
logical_or_ = _answering(logical_or)
logical_xor_ = _answering(logical_xor)
logical_not_ = _answering(logical_not)

eq = equal
ne = not_equal
lt = less = less_than
le = less_equal
gt = greater = greater_than
ge = greater_equal
less_ = less_than_
