"""Records Python functions that share variables as the blocks of a branch or a loop."""

import copy
import dis
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import CellType
from typing import Any, NamedTuple

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import control
from paddle.engine.capture.refusal import Raise, Unrecordable
from paddle.engine.capture.state import content, is_library
from paddle.engine.capture.watcher import unwatched
from paddle.engine.graph.state import setting
from paddle.engine.graph.structure import children, leaves, mapped, rebuilt
from paddle.engine.joining import UNSET
from paddle.engine.tensor_array import TensorArray

from .snapshot import Snapshot

#: Whether the user's code would see an exception that is raised now.
HANDLING = ContextVar("handling", default=False)


class Perhaps:
    """In a variable: its value, and whether the run has bound it."""

    def __init__(self, value: Any, is_bound: Any) -> None:
        self.value, self.is_bound = value, is_bound

    def __bool__(self, *_: Any) -> Any:
        raise invalid_argument("a variable is bound on only some ways through a branch or a loop")

    __eq__ = __bool__


class Variables(NamedTuple):
    """Those that blocks bind, by whether anything reads them afterwards."""

    kept: Sequence[CellType] = ()
    dead: Sequence[CellType] = ()
    #: Gives those of the kept that a block has just made useless.
    spent: Callable[[], Sequence[CellType]] = tuple


class _Shared:
    """A container that others hold too, so that no copy can stand for it."""

    def __init__(self, container: Any) -> None:
        self.container = container

    def __repr__(self) -> str:
        return f"a {type(self.container).__name__} that is also held elsewhere"


def _is_alone(cell: CellType) -> bool:
    """Whether a variable has the only reference to a list or a dict."""
    is_container = [type(x) in (list, dict) for x in content(cell)] == [True]
    return is_container and sys.getrefcount(cell.cell_contents) == 2


def _is_users_raise(error: Exception) -> bool:
    last: Any = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    frame = last.tb_frame
    is_raise = dis.opname[frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return is_raise and not is_library(frame.f_globals.get("__name__", "paddle"))


def raise_later(error: Exception) -> None:
    """Let a run that comes here raise."""
    if HANDLING.get():
        raise Unrecordable("may raise, depending on a tensor, where it handles exceptions")
    ops.host_effect(action=Raise(error))


def fail_if(holds: Any, error: Exception) -> None:
    control.select(holds, [lambda: None, lambda: raise_later(error)])


class _Blocks:
    """Carries variables into and out of blocks. A list or dict that only one holds counts too."""

    def __init__(self, functions: Sequence[Any], variables: Variables) -> None:
        self.variables = variables
        used = {id(cell): cell for f in functions for cell in f.__closure__ or ()}
        dead = set(map(id, variables.dead))
        self._alone = {key for key, cell in used.items() if _is_alone(cell)} - dead
        cells = {id(cell): cell for cell in variables.kept}
        cells |= {key: cell for key, cell in used.items() if key in self._alone}
        self.cells, self._functions = list(cells.values()), functions
        self._shared: dict[int, _Shared] = {}
        self._snapshot = self._look()

    def _look(self) -> Snapshot:
        cells = [*self.cells, *self.variables.dead]
        held = [x for cell in cells for x in content(cell)]
        alone = [x for cell in cells if id(cell) in self._alone for x in content(cell)]
        held += [part for x in alone if (parts := children(x)) for part in parts.values()]
        with unwatched():
            return Snapshot([*self._functions, *held], [*cells, *alone])

    def _boxed(self, x: Any, seen: set[int]) -> Any:
        if (parts := {} if type(x) is TensorArray else children(x)) is None:
            return x
        if not isinstance(x, tuple):
            if id(x) in self._snapshot.things:
                return self._shared.setdefault(id(x), _Shared(x))
            if id(x) in seen:
                raise invalid_argument("a branch or a loop on a tensor makes a shared container")
            seen.add(id(x))
        items = [self._boxed(part, seen) for part in parts.values()]
        return (
            x
            if all(a is b for a, b in zip(items, parts.values(), strict=True))
            else rebuilt(x, items)
        )

    def _unboxed(self, x: Any) -> Any:
        if not any(type(leaf) is _Shared for leaf in leaves(x)):
            return x
        return mapped(lambda box: box.container, x, _Shared)

    def get(self, result: Any = None) -> Any:
        """A result, and each variable's value with whether it has one."""
        spent, pairs = set(map(id, self.variables.spent())), []
        for cell in self.cells:
            (x,) = content(cell) or [Perhaps(UNSET, False)]
            pair = (x.value, x.is_bound) if type(x) is Perhaps else (x, True)
            pairs.append((UNSET, UNSET) if id(cell) in spent else pair)
        return self._boxed((result, tuple(pairs)), set())

    def put(self, state: Any) -> Any:
        result, pairs = state
        for cell, (value, is_bound) in zip(self.cells, pairs, strict=True):
            if value is UNSET:
                del cell.cell_contents
                continue
            is_own = id(cell) in self._alone and type(value) in (list, dict)
            value = self._unboxed(copy.copy(value) if is_own else value)
            cell.cell_contents = value if is_bound is True else Perhaps(value, is_bound)
        return self._unboxed(result)

    def finish(self, state: Any) -> Any:
        for cell in self.variables.dead:
            del cell.cell_contents
        return self.put(state)

    def run(self, function: Callable[[], Any], state: Any) -> Any:
        """The state that a function leaves. If it raises, so will a run that takes this way."""
        before = [(cell, content(cell)) for cell in (*self.cells, *self.variables.dead)]
        self.put(state)
        try:
            return self.get(function())
        except Exception as error:
            if not _is_users_raise(error):
                raise
            raise_later(error)
            return UNSET
        finally:
            for cell, held in before:
                del cell.cell_contents
                for cell.cell_contents in held:
                    pass
            with unwatched():
                kind = self._snapshot.changed()
            if kind:
                raise invalid_argument(
                    f"a branch or a loop on a tensor changes a Python object (a {kind.__name__}), "
                    "but can change only tensors, variables, and lists or dicts that one holds"
                )


@contextmanager
def _unhandled() -> Iterator[None]:
    """A failure to record is no exception of the program's, so its handlers must not see it."""
    try:
        yield
    except Exception as error:
        if HANDLING.get():
            raise Unrecordable(f"has a branch or a loop that fails with: {error}") from error
        raise


def select(holds: Any, yes: Any, no: Any, variables: Variables, users: Sequence[Any] = ()) -> Any:
    """Record `yes() if holds else no()`. `users` are the user's functions that those call."""
    with _unhandled():
        blocks = _Blocks([yes, no, *users], variables)
        state = blocks.get()
        joined = control.select(
            holds, [lambda: blocks.run(no, state), lambda: blocks.run(yes, state)]
        )
        if joined is UNSET:
            raise invalid_argument("every way through a branch on a tensor raises")
        return blocks.finish(joined)


def loop(goes_on: Any, turn: Any, count: Any, variables: Variables, users: Sequence[Any]) -> None:
    """Record `while goes_on: goes_on, count = turn(count)`."""

    def body(state: Any) -> tuple[Any, Any]:
        left = blocks.run(lambda: turn(state[0]), state)
        return (False, state) if left is UNSET else (left[0][0], (left[0][1], left[1]))

    with _unhandled():
        blocks = _Blocks(users, variables)
        blocks.finish(control.loop(goes_on, body, blocks.get(count)))


def handling() -> Any:
    return setting(HANDLING, True)


def managed(manager: Any) -> Any:
    """A context manager. Any but ours may act on an exception."""
    frame = getattr(getattr(manager, "gen", None), "gi_frame", None)
    module = frame.f_globals.get("__name__", "") if frame else type(manager).__module__

    @contextmanager
    def watched() -> Iterator[Any]:
        with manager as entered, handling():
            yield entered

    return manager if module.startswith("paddle.") else watched()
