"""Comparisons, logic and bit operations."""

from paddle import ops
from paddle.engine.eager.tensor import Tensor
from paddle.engine.graph.operand import Operand

from .arguments import Number
from .writing import stored

__all__ = [
    "allclose",
    "bitwise_and",
    "bitwise_not",
    "bitwise_or",
    "bitwise_xor",
    "equal",
    "equal_all",
    "greater_equal",
    "greater_than",
    "is_tensor",
    "isclose",
    "less_equal",
    "less_than",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "not_equal",
]


def equal(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """Whether each element of `x` equals that of `y`."""
    return ops.equal(x, y)


def not_equal(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """Whether each element of `x` differs from that of `y`."""
    return ops.not_equal(x, y)


def less_than(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """Whether each element of `x` is below that of `y`."""
    return ops.less_than(x, y)


def less_equal(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """Whether each element of `x` is at most that of `y`."""
    return ops.less_equal(x, y)


def greater_than(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """Whether each element of `x` is above that of `y`."""
    return ops.greater_than(x, y)


def greater_equal(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """Whether each element of `x` is at least that of `y`."""
    return ops.greater_equal(x, y)


def logical_and(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """For each pair of elements, whether both are nonzero."""
    return ops.logical_and(x, y)


def logical_or(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """For each pair of elements, whether either is nonzero."""
    return ops.logical_or(x, y)


def logical_xor(x: Tensor, y: Tensor | Number, name: str | None = None) -> Tensor:
    """For each pair of elements, whether exactly one is nonzero."""
    return ops.logical_xor(x, y)


def logical_not(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is zero."""
    return ops.logical_not(x)


def bitwise_and(
    x: Tensor, y: Tensor | int, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """The bits that are set in both of each pair of elements."""
    return stored(ops.bitwise_and(x, y), out)


def bitwise_or(
    x: Tensor, y: Tensor | int, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """The bits that are set in either of each pair of elements."""
    return stored(ops.bitwise_or(x, y), out)


def bitwise_xor(
    x: Tensor, y: Tensor | int, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """The bits that are set in exactly one of each pair of elements."""
    return stored(ops.bitwise_xor(x, y), out)


def bitwise_not(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """Each element with its bits inverted."""
    return stored(ops.bitwise_not(x), out)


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


def equal_all(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Whether two tensors have the same shape and elements, as a 0-D tensor."""
    return ops.equal_all(x, y)


def is_tensor(x: object) -> bool:
    """Whether `x` is a tensor, of either mode."""
    return isinstance(x, Operand)
