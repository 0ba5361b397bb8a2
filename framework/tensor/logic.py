"""Comparisons, logic and bit operations."""

from paddle import ops
from paddle.engine.eager.tensor import Tensor
from paddle.engine.graph.operand import Operand

from .arguments import Number
from .conventions import public
from .twins import in_place

__all__ = [
    "allclose",
    "bitwise_and",
    "bitwise_and_",
    "bitwise_not",
    "bitwise_not_",
    "bitwise_or",
    "bitwise_or_",
    "bitwise_xor",
    "bitwise_xor_",
    "equal",
    "equal_",
    "equal_all",
    "greater_equal",
    "greater_equal_",
    "greater_than",
    "greater_than_",
    "is_tensor",
    "isclose",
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
    "not_equal",
    "not_equal_",
]


@public
def equal(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """Whether each element of `x` equals that of `y`."""
    return ops.equal(x, y)


@public
def not_equal(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """Whether each element of `x` differs from that of `y`."""
    return ops.not_equal(x, y)


@public
def less_than(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """Whether each element of `x` is below that of `y`."""
    return ops.less_than(x, y)


@public
def less_equal(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """Whether each element of `x` is at most that of `y`."""
    return ops.less_equal(x, y)


@public
def greater_than(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """Whether each element of `x` is above that of `y`."""
    return ops.greater_than(x, y)


@public
def greater_equal(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """Whether each element of `x` is at least that of `y`."""
    return ops.greater_equal(x, y)


@public
def logical_and(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """For each pair of elements, whether both are nonzero."""
    return ops.logical_and(x, y)


@public
def logical_or(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """For each pair of elements, whether either is nonzero."""
    return ops.logical_or(x, y)


@public
def logical_xor(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """For each pair of elements, whether exactly one is nonzero."""
    return ops.logical_xor(x, y)


@public
def logical_not(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is zero."""
    return ops.logical_not(x)


@public
def bitwise_and(
    x: Tensor, y: Tensor | int, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """The bits that are set in both of each pair of elements."""
    return ops.bitwise_and(x, y)


@public
def bitwise_or(
    x: Tensor, y: Tensor | int, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """The bits that are set in either of each pair of elements."""
    return ops.bitwise_or(x, y)


@public
def bitwise_xor(
    x: Tensor, y: Tensor | int, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """The bits that are set in exactly one of each pair of elements."""
    return ops.bitwise_xor(x, y)


@public
def bitwise_not(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """Each element with its bits inverted."""
    return ops.bitwise_not(x)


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
    return isinstance(x, Operand)


equal_ = in_place(equal)
not_equal_ = in_place(not_equal)
less_than_ = in_place(less_than)
less_equal_ = in_place(less_equal)
greater_than_ = in_place(greater_than)
greater_equal_ = in_place(greater_equal)
logical_and_ = in_place(logical_and)
logical_or_ = in_place(logical_or)
logical_xor_ = in_place(logical_xor)
logical_not_ = in_place(logical_not)
bitwise_and_ = in_place(bitwise_and)
bitwise_or_ = in_place(bitwise_or)
bitwise_xor_ = in_place(bitwise_xor)
bitwise_not_ = in_place(bitwise_not)
