"""Checks of shapes, and checks of values that work in a Program too."""

from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument
from ...devices.portable import refuse
from ..core.samples import Input, Sample
from ..core.sizes import Shape, may_broadcast_to, may_match
from ..core.table import Operand, primitive
from ..math.logic import where
from ..math.reduction import any as any_of


@primitive(
    dtypes=dtypes.ALL,
    operand_dtypes={"valid": dtypes.BOOL, "values": dtypes.REAL},
    widens=False,
    gradient=lambda g, out, x, valid, values, *, op, message: (g, None, None),
    samples=[
        Sample(shape, Input(shape, 1, 1, "bool"), Input(shape, dtype="int64"), op="op", message="")
        for shape in ((3,), (), (0,))
    ],
    reference=lambda x, valid, values, op, message: x,
)
def validated(xp: Any, x: Array, valid: Array, values: Array, *, op: str, message: str) -> Array:
    """A copy of `x`, which should be small, once it is sure that all of `valid` holds.

    Otherwise the first of the `values` for which it does not goes in the `{}` of the message.
    """
    if xp is not np and values.dtype.kind not in "iu":  # a late report carries only an integer
        message, values = message.replace("{}", "?"), valid.astype(xp.int64)
    refuse(xp, op, ~valid, values, invalid_argument, message)
    return x.copy()


@primitive(
    dtypes=dtypes.ALL,
    operand_dtypes={"bad": dtypes.BOOL},
    gradient=lambda g, out, x, bad, *, message: (g, None),
    samples=[Sample((2, 3), Input((3,), 0, 0, "bool"), message="")],
    reference=lambda x, bad, message: x,
)
def unless(xp: Any, x: Array, bad: Array, *, message: str) -> Array:
    """The same values, once it is sure that none of `bad` holds."""
    refuse(xp, "unless", bad, bad.view(xp.uint8), invalid_argument, message)
    return x.copy()


@primitive(
    dtypes=[dtypes.bool_],
    samples=[Sample(Input((), 0, 0), message="")],
    reference=lambda bad, message: False,
)
def refusal(xp: Any, bad: Array, *, message: str) -> Array:
    """False, once it is sure that `bad` is."""
    flags = bad.reshape(-1)
    refuse(xp, "refusal", flags, flags.astype(xp.int64), invalid_argument, message)
    return bad.copy()


def guarded(x: Operand, bad: Operand, message: str) -> Operand:
    """`x`, once it is sure that none of `bad` holds."""
    return where(refusal(any_of(bad), message), 0, x)


def require_axes(x: Operand, *counts: int) -> None:
    if x.ndim not in counts:
        expected = " or ".join(map(str, counts))
        raise invalid_argument(f"got shape {list(x.dims)}, expected {expected} axes")


def require_shape(x: Operand, shape: Shape, what: str) -> None:
    if not may_match(x.dims, shape):
        raise invalid_argument(f"got {what} of shape {list(x.dims)}, expected {list(shape)}")


def require_weights(weight: Operand, shape: Shape, what: str = "weights") -> None:
    if weight is not None and not may_broadcast_to(weight.dims, shape):
        raise invalid_argument(
            f"got {what} of shape {list(weight.dims)} for an input of shape {list(shape)}"
        )
