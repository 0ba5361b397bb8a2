"""What stands in a saved model for something that a file cannot hold."""

from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ..core.samples import Input, Sample
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.conversion import convert, copy
from ..math.reduction import sum
from ..shape.creation import full
from ..shape.movement import expand
from .guards import unless

#: What a saved model can raise, by name. The last stands for any other class.
ERRORS = {
    kind.__name__: kind
    for kind in (
        AssertionError,
        ValueError,
        TypeError,
        IndexError,
        KeyError,
        OverflowError,
        ZeroDivisionError,
        UnboundLocalError,
        NotImplementedError,
        RuntimeError,
    )
}

_MESSAGE = (
    "the gradient of a PyLayer or of a user's op is Python code, which a saved model or a "
    "transformed function does not hold; set stop_gradient on the tensors that come before it"
)


def _refusal(g: Operand, out: Operand, x: Operand, *sources: Operand) -> tuple[Any, ...]:
    """It fails when it runs, so that the rest of the model can be compiled and trained."""
    never = unless(sum(g), full(True, (), dtypes.bool_), message=_MESSAGE)
    return None, *(expand(convert(never, y.dtype), y.dims) for y in sources)


@composite(
    dtypes=dtypes.ALL,
    gradient=_refusal,
    samples=[Sample(Input((3,), 0, 9, "int64"), Input((), 0, 9, "int64"))],
    reference=lambda x, source: x,
)
def unsaved_gradient(x: Operand, *sources: Operand) -> Operand:
    """The values of `x`, which was made from the sources by a function whose gradient is lost."""
    return copy(x)


@primitive(
    creates=True,
    stateful=True,
    widens=False,
    gradient=False,
    operand_dtypes={"bad": dtypes.BOOL},
    rule=lambda bad, *, kind, message: Spec((0,), dtypes.bool_),
    samples=[Sample(Input((), 0, 0, "bool"), kind="ValueError", message="")],
    reference=lambda bad, **_: np.zeros(0, bool),
)
def raise_if(xp: Any, bad: Array, *, kind: str, message: str) -> Array:
    """An `assert` or a `raise` of the model's own."""
    if bad:
        raise ERRORS.get(kind, RuntimeError)(message)
    return xp.zeros(0, bool)
