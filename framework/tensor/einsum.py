"""Sums of products over labelled axes."""

from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_type
from paddle.engine.eager.tensor import Tensor

from .arguments import tensors
from .conventions import public

__all__ = ["einsum"]
NOT_METHODS = __all__


@public
def einsum(equation: str, *args: Any) -> Tensor:
    """The product that an equation such as "bij,bjk->bik" describes, in a cheap order."""
    if not isinstance(equation, str):
        raise invalid_type(f"got a {type(equation).__name__} as the equation, expected a string")
    is_list = len(args) == 1 and isinstance(args[0], list | tuple)
    return ops.einsum(*tensors(args[0] if is_list else args), equation=equation)
