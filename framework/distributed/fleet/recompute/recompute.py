"""Trading time for memory: activations are computed again in backward instead of being kept."""

import functools
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import paddle
from paddle.devices.errors import invalid_argument
from paddle.engine import GRAD_ENABLED, Operand, current_mode, pytree

from ..layers.mpu.random import get_rng_state_tracker


def check_recompute_necessary(inputs: Any) -> None:
    """Warn if no tensor among the inputs wants a gradient."""
    if all(x.stop_gradient for x in pytree.leaves(inputs, Operand)):
        warnings.warn("recompute: none of the inputs wants a gradient", stacklevel=2)


@contextmanager
def switch_rng_state_tracker(rng_state: Any, tracker: Mapping[str, Any]) -> Iterator[None]:
    """Put the generator and the tracker's streams back at earlier states for a while."""
    now = paddle.get_rng_state()
    paddle.set_rng_state(rng_state)
    try:
        with get_rng_state_tracker().replaying(tracker):
            yield
    finally:
        paddle.set_rng_state(now)


def _repeating_streams(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make later calls draw from the tracker's streams what the first call draws."""
    tracker, has_run = get_rng_state_tracker(), False
    start = tracker.get_states_tracker()

    def call(*args: Any, **kwargs: Any) -> Any:
        nonlocal has_run
        with tracker.replaying(start) if has_run else nullcontext():
            has_run = True
            return function(*args, **kwargs)

    return call


def recompute(
    function: Callable[..., Any],
    /,
    *args: Any,
    preserve_rng_state: bool = True,
    use_reentrant: bool = True,
    **kwargs: Any,
) -> Any:
    """`function(*args, **kwargs)`, of which only the arguments are kept for backward.

    Results and gradients are those of the plain call, whatever `use_reentrant` says. Without
    `preserve_rng_state`, backward in eager mode draws other random numbers than forward did.
    """
    if not GRAD_ENABLED.get():
        return function(*args, **kwargs)
    if preserve_rng_state and get_rng_state_tracker().states_:
        function = _repeating_streams(function)
    return current_mode().recompute(function, args, kwargs, bool(preserve_rng_state))


def _in_turn(functions: list[Callable[..., Any]], /, *args: Any, **kwargs: Any) -> Any:
    result = functions[0](*args, **kwargs)
    for function in functions[1:]:
        result = function(result)
    return result


def recompute_sequential(
    ctx: Mapping[str, Any], functions: Iterable[Callable[..., Any]], *args: Any, **kwargs: Any
) -> Any:
    """Call functions in turn, as `Sequential` does, in `ctx["segments"]` runs of equal length.

    Each run is recomputed, except the last, whose activations backward needs at once.
    """
    functions, count = list(functions), ctx.get("segments", 1)
    if not 1 <= count <= len(functions):
        raise invalid_argument(
            f"recompute_sequential: got {count} segments, expected 1 to {len(functions)}"
        )
    length, keeps_random = len(functions) // count, ctx.get("preserve_rng_state", True)
    kwargs.pop("use_reentrant", None)
    for start in range(0, length * (count - 1), length):
        run = functools.partial(_in_turn, functions[start : start + length])
        args, kwargs = (recompute(run, *args, preserve_rng_state=keeps_random, **kwargs),), {}
    return _in_turn(functions[length * (count - 1) :], *args, **kwargs)
