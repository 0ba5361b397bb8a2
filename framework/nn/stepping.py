"""What the loops over recurrent cells and decoders have in common."""

from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.engine import Tensor, control, pytree
from paddle.tensor.array import create_array


def where_rows(chosen: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """`where`, for a condition on the first axes."""
    return ops.where(ops.reshape(chosen, chosen.dims + (1,) * (x.ndim - chosen.ndim)), x, y)


def swap_batch_and_time(x: Tensor) -> Tensor:
    return ops.transpose(x, (1, 0, *range(2, x.ndim)))


def collect(step: Callable[[Any, Any], tuple[Any, Any, Any]], state: Any) -> tuple[Any, Any]:
    """Run `goes_on, output, state = step(n, state)` for n from 0, until `goes_on` is false.

    It gives the stacked outputs and the last state.
    """
    goes_on, first, state = step(0, state)
    arrays = [create_array(x.dtype, [x]) for x in pytree.leaves(first)]

    def iteration(carried: tuple[Any, Any]) -> tuple[Any, Any]:
        goes_on, output, state = step(*carried)
        for array, x in zip(arrays, pytree.leaves(output), strict=True):
            array.append(x)
        return goes_on, (carried[0] + 1, state)

    _, state = control.loop(goes_on, iteration, (1, state))
    stacked = (ops.stack(*array) if isinstance(array, list) else array.stack(0) for array in arrays)
    return pytree.mapped(lambda _: next(stacked), first), state
