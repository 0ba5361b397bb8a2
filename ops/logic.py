"""Comparisons, logic, bit operations and selection."""

import cmath
import operator
from collections.abc import Callable
from typing import Any

from ..devices import dtypes
from .promotion import Promotion
from .samples import Input, Sample, at_each, binary, unary
from .table import Op, elementwise

_ORDERED = dtypes.BOOL + dtypes.REAL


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


equal = _predicate("equal", "equal", operator.eq, dtypes.ALL)
not_equal = _predicate("not_equal", "not_equal", operator.ne, dtypes.ALL)
less_than = _predicate("less_than", "less", operator.lt, _ORDERED)
less_equal = _predicate("less_equal", "less_equal", operator.le, _ORDERED)
greater_than = _predicate("greater_than", "greater", operator.gt, _ORDERED)
greater_equal = _predicate("greater_equal", "greater_equal", operator.ge, _ORDERED)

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

where = elementwise(
    "where",
    lambda xp, condition, x, y: xp.where(condition, x, y),
    dtypes=dtypes.ALL,
    operand_dtypes={"condition": dtypes.BOOL},
    gradient=lambda g, out, condition, x, y: (None, where(condition, g, 0), where(condition, 0, g)),
    samples=[
        Sample(Input((3, 19), 0, 1, "bool"), (19,), (3, 1)),
        Sample(Input((), 0, 1, "bool"), (), ()),
        Sample(Input((0,), 0, 1, "bool"), (2, 1), (0,)),
        Sample(Input((9,), 0, 1, "bool"), 1, (9,)),
    ],
    reference=at_each(lambda condition, x, y: x if condition else y),
)
