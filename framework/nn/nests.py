"""Tensors nested in lists, tuples and dicts, as the states of recurrent cells are."""

from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine.eager.tensor import Tensor


def leaves(nest: Any) -> list[Any]:
    if isinstance(nest, dict):
        nest = list(nest.values())
    return [x for item in nest for x in leaves(item)] if isinstance(nest, list | tuple) else [nest]


def map_nested(function: Callable[..., Any], *nests: Any) -> Any:
    """Call a function on the corresponding leaves of nests, and nest the results as the first."""
    first = nests[0]
    if not isinstance(first, dict | list | tuple):
        return function(*nests)
    if any(not isinstance(nest, dict | list | tuple) or len(nest) != len(first) for nest in nests):
        raise invalid_argument("got states or outputs that are not all nested alike")
    if isinstance(first, dict):
        return {key: map_nested(function, *(nest[key] for nest in nests)) for key in first}
    items = [map_nested(function, *each) for each in zip(*nests, strict=True)]
    return getattr(first, "_make", type(first))(items)


def where_rows(chosen: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """`where`, for a condition on the first axes."""
    return ops.where(ops.reshape(chosen, chosen.dims + (1,) * (x.ndim - chosen.ndim)), x, y)
