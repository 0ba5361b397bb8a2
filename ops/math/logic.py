"""Comparisons, logic, bit operations and selection."""

import cmath
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ..core.promotion import Promotion
from ..core.samples import Input, Sample, at_each, binary, unary
from ..core.table import Op, Operand, composite, elementwise
from .conversion import convert


def _predicate(
    name: str, kernel: str, reference: Callable[..., Any], accepts: Any, arity: int = 2
) -> Op:
    return elementwise(
        name,
        kernel,
        promotion=Promotion.COMPARE,
        widens=False,  # a number is rounded to the tensor's precision, so that x == 0.1 can hold
        dtypes=accepts,
        samples=binary() if arity == 2 else unary(),
        reference=at_each(reference),
    )


def _order(name: str, kernel: str, compare: Callable[[Any, Any], bool]) -> Op:
    """Complex numbers are ordered by their real parts, and then by their imaginary ones."""
    return _predicate(
        name, kernel, lambda x, y: compare((x.real, x.imag), (y.real, y.imag)), dtypes.ALL
    )


equal = _predicate("equal", "equal", operator.eq, dtypes.ALL)
not_equal = _predicate("not_equal", "not_equal", operator.ne, dtypes.ALL)
less_than = _order("less_than", "less", operator.lt)
less_equal = _order("less_equal", "less_equal", operator.le)
greater_than = _order("greater_than", "greater", operator.gt)
greater_equal = _order("greater_equal", "greater_equal", operator.ge)

logical_and = _predicate("logical_and", "logical_and", lambda x, y: bool(x and y), dtypes.ALL)
logical_or = _predicate("logical_or", "logical_or", lambda x, y: bool(x or y), dtypes.ALL)
logical_xor = _predicate("logical_xor", "logical_xor", lambda x, y: bool(x) != bool(y), dtypes.ALL)
logical_not = _predicate("logical_not", "logical_not", operator.not_, dtypes.ALL, arity=1)

isnan = _predicate("isnan", "isnan", cmath.isnan, dtypes.ALL, arity=1)
isinf = _predicate("isinf", "isinf", cmath.isinf, dtypes.ALL, arity=1)
isfinite = _predicate("isfinite", "isfinite", cmath.isfinite, dtypes.ALL, arity=1)


def _bitwise(name: str, kernel: str, reference: Callable[..., Any], samples: list[Sample]) -> Op:
    accepts = dtypes.BOOL + dtypes.INTEGER
    return elementwise(name, kernel, dtypes=accepts, samples=samples, reference=at_each(reference))


bitwise_and = _bitwise("bitwise_and", "bitwise_and", operator.and_, binary(-9, 9))
bitwise_or = _bitwise("bitwise_or", "bitwise_or", operator.or_, binary(-9, 9))
bitwise_xor = _bitwise("bitwise_xor", "bitwise_xor", operator.xor, binary(-9, 9))
bitwise_not = _bitwise(
    "bitwise_not", "invert", lambda x: not x if isinstance(x, bool) else -x - 1, unary(-9, 9)
)


def _of_integers(name: str, kernel: Any, reference: Callable[..., int], **ranges: Any) -> Op:
    samples = binary(-9, 9, **ranges)
    return elementwise(
        name, kernel, dtypes=dtypes.INTEGER, samples=samples, reference=at_each(reference)
    )


def _shift(xp: Any, shift: Callable[..., Array], x: Array, count: Array) -> Array:
    """A count that is negative or too large shifts every bit out, which C leaves undefined."""
    last = 8 * x.dtype.itemsize - 1
    fits = (count >= 0) & (count <= last)
    return xp.where(fits, shift(x, count & last), shift(shift(x, last), 1))


bitwise_left_shift = _of_integers(
    "bitwise_left_shift",
    lambda xp, x, y: _shift(xp, operator.lshift, x, y),
    operator.lshift,
    right=(0, 7),
)
bitwise_right_shift = _of_integers(
    "bitwise_right_shift",
    lambda xp, x, y: _shift(xp, operator.rshift, x, y),
    operator.rshift,
    right=(0, 7),
)
gcd = _of_integers("gcd", "gcd", math.gcd)
lcm = _of_integers("lcm", "lcm", math.lcm)


@composite(
    dtypes=dtypes.INTEGER,
    samples=binary(0, 99, right=(0, 7))[1:5],
    reference=np.right_shift,
)
def logical_right_shift(x: Operand, y: Operand) -> Operand:
    """Zeros come in at the left, whatever the sign."""
    shifted = bitwise_right_shift(x, y)
    if shifted.dtype.kind == "u":
        return shifted
    bits = 8 * shifted.dtype.itemsize
    kept = ~bitwise_left_shift(convert(-1, shifted.dtype), bits - convert(y, shifted.dtype))
    return where((y >= 0) & (y < bits), shifted & kept, 0)


where = elementwise(
    "where",
    lambda xp, condition, x, y: xp.where(condition, x, y),
    dtypes=dtypes.ALL,
    operand_dtypes={"condition": dtypes.BOOL},
    gradient=lambda g, out, condition, x, y: (None, where(condition, g, 0), where(condition, 0, g)),
    amp="neutral",
    samples=[
        Sample(Input((3, 19), 0, 1, "bool"), (19,), (3, 1)),
        Sample(Input((), 0, 1, "bool"), (), ()),
        Sample(Input((0,), 0, 1, "bool"), (2, 1), (0,)),
        Sample(Input((9,), 0, 1, "bool"), 1, (9,)),
        Sample(False, (3,), (2, 1)),
    ],
    reference=at_each(lambda condition, x, y: x if condition else y),
)
