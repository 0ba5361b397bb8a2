"""Parameters as one flat vector."""

from collections.abc import Iterable

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import GRAD_ENABLED, Tensor, setting, write_in_place
from paddle.ops.core.sizes import may_match
from paddle.tensor.conventions import public


@public
def parameters_to_vector(parameters: Iterable[Tensor], name: str | None = None) -> Tensor:
    """The elements of all parameters, one after another."""
    return ops.concat(*(ops.reshape(p, (-1,)) for p in parameters))


@public
def vector_to_parameters(
    vec: Tensor, parameters: Iterable[Tensor], name: str | None = None
) -> None:
    """Copy a vector like that of `parameters_to_vector` into the parameters."""
    parameters, start = list(parameters), 0
    if not may_match(vec.dims, (total := sum(p.size for p in parameters),)):
        raise invalid_argument(f"got a vector of shape {vec.shape}, expected [{total}]")
    with setting(GRAD_ENABLED, False):
        for p in parameters:
            write_in_place(p, ops.reshape(vec[start : start + p.size], p.dims))
            start += p.size
