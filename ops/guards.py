"""A check on values, which works in a Program too."""

from typing import Any

import numpy as np

from ..devices import Array, dtypes
from ..devices.errors import invalid_argument
from ..devices.portable import refuse
from .samples import Input, Sample
from .table import primitive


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
