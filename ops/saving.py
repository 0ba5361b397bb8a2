"""What stands in a saved model for something that a file cannot hold."""

from typing import Any

from ..devices import dtypes
from .conversion import convert, copy
from .creation import full
from .matrix_norms import unless
from .reduction import sum
from .samples import Input, Sample
from .shape import expand
from .table import Operand, composite

_MESSAGE = (
    "the gradient of a PyLayer or of a user's op is Python code, which a saved model does not "
    "hold; set stop_gradient on the parameters and inputs that come before it"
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
