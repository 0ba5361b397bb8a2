"""A loop over a sequence, and a function that is computed again for its gradient."""

import functools
from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import (
    GRAD_ENABLED,
    Operand,
    closure,
    current_mode,
    pytree,
    scanned,
    tensors_in,
    with_tensors,
)


def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Run `carry, y = f(carry, x)` for each `x` along the first axis of `xs`, starting from `init`.

    Return the last carry and the stacked `y`. `f` is compiled once, however long the sequence is.
    `length` is the number of steps where there is no `xs`.
    """
    states, sequences = tensors_in(init), tensors_in(xs)
    if len(states) != len(list(filter(lambda x: x is not None, pytree.leaves(init)))):
        raise invalid_argument("scan: got a Python value in init, expected tensors")
    if not all(x.ndim for x in sequences) or not (sequences or length is not None):
        raise invalid_argument("scan: expected tensors with an axis to walk along, or a length")
    sequences += [] if length is None else [ops.iota((length,))]

    def step(*values: Operand) -> Any:
        carry, y = f(with_tensors(init, values), with_tensors(xs, values[len(states) :]))
        return pytree.map_together(lambda _, new: new, init, carry), y

    specs = [*(x._spec for x in states), *(x._spec.like(x.dims[1:]) for x in sequences)]
    stopped = [False] * len(states) + [x.stop_gradient for x in sequences]
    recorded = closure("scan", step, [*states, *sequences], specs, stopped)
    if any(node.call.is_stateful or node.call.is_dynamic for node in recorded.graph.nodes):
        raise invalid_argument(
            "scan: the step draws random numbers, has an effect or makes a shape from data; "
            "expected a pure step, with any noise given in xs"
        )
    operands = [*states, *sequences, *recorded.captured]
    results = scanned(recorded.graph, operands, len(states), len(sequences), reverse)
    return recorded.packed([*results[: len(states)], *results[2 * len(states) :]])


def checkpoint(func: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function whose gradient computes its values again, instead of keeping them."""

    @functools.wraps(func, updated=())
    def recomputed(*args: Any, **kwargs: Any) -> Any:
        if not GRAD_ENABLED.get():
            return func(*args, **kwargs)
        return current_mode().recompute(func, args, kwargs, True)

    return recomputed
