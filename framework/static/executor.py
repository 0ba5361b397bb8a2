"""Running Programs."""

import functools
import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from paddle.amp.debugging import DebugMode, _Inspection
from paddle.devices import PlaceLike, as_place, current_place
from paddle.devices.errors import invalid_type
from paddle.engine import (
    SCOPE,
    Inspector,
    Operand,
    Program,
    Scope,
    Value,
    mode,
    run_program,
    setting,
    wrap,
)
from paddle.framework.flags import FLAGS
from paddle.ops import Op, Spec

from .compiler import CompiledProgram


def global_scope() -> Scope:
    """Where an Executor keeps parameters, unless it is given another scope."""
    return SCOPE.get()


def scope_guard(scope: Scope) -> AbstractContextManager[None]:
    """Make `scope` the global scope of this thread or task until the block ends."""
    return setting(SCOPE, scope)


def _flatten(fetches: Any, program: Program, found: list[Any]) -> list[Any]:
    if type(fetches) is Value:
        found.append(fetches)
    elif isinstance(fetches, (list, tuple)):
        for item in fetches:
            _flatten(item, program, found)
    elif isinstance(fetches, (Operand, str, Op)) or hasattr(fetches, "minimize"):
        found.append(program.var(fetches) if isinstance(fetches, str) else fetches)
    else:
        raise invalid_type(f"Executor.run: got {fetches!r} to fetch, expected a Value or a name")
    return found


@functools.cache
def _inspector(level: int) -> Inspector:
    return lambda op, n: _Inspection(op, f"out_{n}", DebugMode(level))


class Executor:
    """Compiles and runs Programs on one place."""

    def __init__(self, place: PlaceLike | None = None) -> None:
        self.place = current_place() if place is None else as_place(place)

    def run(
        self,
        program: Program | CompiledProgram | None = None,
        feed: Mapping[str, Any] | list[Mapping[str, Any]] | None = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        use_prune: bool = False,
    ) -> list[Any]:
        """Run what the fetches and the Program's updates need, and give the fetched values.

        A Program is compiled on its first run with each set of shapes, and always cached. With
        `use_prune`, an optimizer runs only if it, or the ops that `minimize` gave, is fetched.
        """
        program, feed = program or mode.programs().main, {} if feed is None else feed
        if isinstance(program, CompiledProgram):
            program = program._program
        if isinstance(feed, list) and len(feed) == 1:  # as a DataLoader gives it
            (feed,) = feed
        if not isinstance(program, Program) or not isinstance(feed, (dict, Mapping)):
            raise invalid_type(
                f"Executor.run: got a {type(program).__name__} and a {type(feed).__name__}, "
                "expected a Program and a dict to feed"
            )
        if not feed.keys() <= program.feeds.keys():
            unused = feed.keys() - program.feeds.keys()
            warnings.warn(
                f"Executor.run: the Program has no feeds named {sorted(unused)}", stacklevel=2
            )
        fetches = [] if fetch_list is None else _flatten(fetch_list, program, [])
        values = [x for x in fetches if isinstance(x, Operand)]
        trains = not use_prune or len(values) < len(fetches)
        is_checked = FLAGS["FLAGS_check_nan_inf"]
        inspector = _inspector(FLAGS["FLAGS_check_nan_inf_level"]) if is_checked else None
        scope = scope or SCOPE.get()
        arrays = run_program(program, feed, values, scope, self.place, trains, inspector)
        if return_numpy:
            return list(map(self.place.device.to_host, arrays))
        return [wrap(array, Spec(array.shape, array.dtype, self.place)) for array in arrays]

    def close(self) -> None:
        """An Executor holds nothing: compiled code goes with its Program."""
