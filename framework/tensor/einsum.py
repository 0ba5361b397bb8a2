"""Sums of products over labelled axes."""

import warnings
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_type
from paddle.engine import Tensor

from .arguments import tensors
from .conventions import public

__all__ = ["einsum"]
NOT_METHODS = __all__


def _uncased(equation: str) -> str:
    """As in Paddle, "i" and "I" are one label, unless the result has an axis for each."""
    lower, result = equation.lower(), equation.partition("->")[2]
    if any(label.isupper() and label.lower() in result for label in result):
        return equation
    if len(set(lower)) < len(set(equation)):
        warnings.warn(
            f"einsum: labels have no case, so {equation!r} means {lower!r}; use other letters for "
            "axes that differ",
            stacklevel=4,
        )
    return lower


@public
def einsum(equation: str, *args: Any) -> Tensor:
    """The product that an equation such as "bij,bjk->bik" describes, in a cheap order."""
    if not isinstance(equation, str):
        raise invalid_type(f"got a {type(equation).__name__} as the equation, expected a string")
    is_list = len(args) == 1 and isinstance(args[0], list | tuple)
    return ops.einsum(*tensors(args[0] if is_list else args), equation=_uncased(equation))
