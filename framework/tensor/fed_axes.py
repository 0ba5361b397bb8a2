"""Calls whose axis is in a tensor that only a run can read. Each possible axis gets a branch."""

from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, control, current_mode, mode, pytree
from paddle.ops.core.signature import freeze
from paddle.ops.core.sizes import is_known

MOST_BRANCHES = 1024

_AXES = "axis", "axes", "dim", "axis1", "axis2", "start_axis", "stop_axis"
#: These count a new axis among those that they may be given.
_INSERTING = "stack", "unsqueeze", "unsqueeze_"


def over_axes(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    """Record a call once for each value of its unknown axes. It gives None if all are known."""
    given = {name: freeze(name, arguments[name]) for name in _AXES if name in arguments}
    unknown = [
        (name, n, axis)
        for name, axes in given.items()
        for n, axis in enumerate(pytree.leaves(axes))
        if not is_known(axis)
    ]
    data = [x for name, x in arguments.items() if name not in given]
    ndim = next((x.ndim for x in pytree.leaves(data) if isinstance(x, Operand)), None)
    if not unknown or ndim is None or ndim ** len(unknown) > MOST_BRANCHES:
        return None
    errors: list[Exception] = []
    # Every branch has to give as many axes. Compiled eager code can follow one path instead.
    must_drop = function.__name__ == "squeeze" and not mode.is_compiling()

    def recorded(chosen: dict[str, Any], rest: list[Any]) -> Any:
        if not rest:
            return call(chosen)
        name, n, axis = rest[0]
        rank = max(ndim + (n + 1 if function.__name__ in _INSERTING else 0), 1)
        number = ops.cast(axis, dtypes.int64)
        index = ops.checked(ops.where(number < 0, number + rank, number), rank, "axis")

        def branch(value: int) -> Callable[[], Any]:
            axes = list(pytree.leaves(chosen[name]))
            axes[n] = value
            settled = axes if axes[1:] or isinstance(arguments[name], list | tuple) else value
            return lambda: recorded(chosen | {name: settled}, rest[1:])

        return control.select(index, list(map(branch, range(rank))))

    def call(chosen: dict[str, Any]) -> Any:
        try:
            result = function(**arguments | chosen)
            if must_drop and result.ndim != ndim - len(list(pytree.leaves(chosen))):
                raise invalid_argument("squeeze: got an axis whose size is not 1 from a tensor")
            return result
        except (ValueError, IndexError) as error:  # which only a run that takes this branch raises
            errors.append(error)
            ops.raise_if(current_mode().number(True), "ValueError", str(error))
            return control.UNSET

    if (result := recorded(given, unknown)) is control.UNSET:
        raise errors[0]
    return result
