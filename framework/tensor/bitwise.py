"""Functions of the bits and the factors of integers."""

from paddle import ops
from paddle.engine import Tensor

from .conventions import public
from .twins import in_place

__all__ = [
    "bitwise_and",
    "bitwise_and_",
    "bitwise_invert",
    "bitwise_invert_",
    "bitwise_left_shift",
    "bitwise_left_shift_",
    "bitwise_not",
    "bitwise_not_",
    "bitwise_or",
    "bitwise_or_",
    "bitwise_right_shift",
    "bitwise_right_shift_",
    "bitwise_xor",
    "bitwise_xor_",
    "gcd",
    "gcd_",
    "lcm",
    "lcm_",
]
METHODS = ["__lshift__", "__rlshift__", "__rrshift__", "__rshift__"]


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
def bitwise_left_shift(
    x: Tensor,
    y: Tensor | int,
    is_arithmetic: bool = True,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The bits of `x` moved `y` places up. Arithmetic and logical shifts agree on this."""
    return ops.bitwise_left_shift(x, y)


@public
def bitwise_right_shift(
    x: Tensor,
    y: Tensor | int,
    is_arithmetic: bool = True,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The bits of `x` moved `y` places down. An arithmetic shift keeps the sign."""
    return (ops.bitwise_right_shift if is_arithmetic else ops.logical_right_shift)(x, y)


@public
def gcd(x: Tensor, y: Tensor | int, name: str | None = None) -> Tensor:
    """The greatest common divisor of each pair of elements."""
    return ops.gcd(x, y)


@public
def lcm(x: Tensor, y: Tensor | int, name: str | None = None) -> Tensor:
    """The least common multiple of each pair of elements."""
    return ops.lcm(x, y)


def __lshift__(x: Tensor, y: Tensor | int) -> Tensor:
    return ops.bitwise_left_shift(x, y)


def __rlshift__(x: Tensor, y: Tensor | int) -> Tensor:
    return ops.bitwise_left_shift(y, x)


def __rshift__(x: Tensor, y: Tensor | int) -> Tensor:
    return ops.bitwise_right_shift(x, y)


def __rrshift__(x: Tensor, y: Tensor | int) -> Tensor:
    return ops.bitwise_right_shift(y, x)


bitwise_and_ = in_place(bitwise_and)
bitwise_or_ = in_place(bitwise_or)
bitwise_xor_ = in_place(bitwise_xor)
bitwise_not_ = in_place(bitwise_not)
bitwise_left_shift_ = in_place(bitwise_left_shift)
bitwise_right_shift_ = in_place(bitwise_right_shift)
gcd_ = in_place(gcd)
lcm_ = in_place(lcm)
bitwise_invert = bitwise_not
bitwise_invert_ = bitwise_not_
# Unlike the other twins, these two list `out` in Paddle.
bitwise_left_shift_.__wrapped__ = bitwise_left_shift  # type: ignore[attr-defined]
bitwise_right_shift_.__wrapped__ = bitwise_right_shift  # type: ignore[attr-defined]
