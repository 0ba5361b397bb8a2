"""Records Python functions that share variables as the blocks of a branch or a loop."""

import operator
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import CellType
from typing import Any, NamedTuple

from paddle import ops
from paddle.devices.errors import invalid_argument

from ...graph.contents import formula
from ...tensor.modes import current_mode
from ...tensor.pytree import children, leaves, rebuilt
from ...tensor.settings import setting
from .. import control
from ..control.joining import UNSET, join
from ..control.tensor_array import TensorArray
from ..refusal import NeedsPath, Raise, Unrecordable, is_raised_by_user
from ..stores import content
from ..watcher import unwatched
from .ownership import owned
from .snapshot import Snapshot

#: Whether the user's code would see an exception that is raised now.
HANDLING = ContextVar("handling", default=False)
#: The first iterations of a loop that may be recorded apart from the others.
MOST_PEELS = 2


class Perhaps:
    """In a variable: its value, and what only a run knows about whether it has that value."""

    def __init__(self, value: Any, is_bound: Any, is_none: Any, is_skipped: Any) -> None:
        """With `is_skipped`, it is unbound and still None, as a loop has had no iterations."""
        self.value, self.is_bound = value, is_bound
        self.is_none, self.is_skipped = is_none, is_skipped

    def certain(self, what: str) -> Any:
        """Return the value, for a run that has bound it."""
        if type(self.is_none) is not bool:
            raise invalid_argument(
                f"{what} is None on only some paths through a branch or a loop on a tensor, and "
                "can be used only where an `is None` test has settled that"
            )
        return None if self.is_none else self.value

    def __bool__(self, *_: Any) -> Any:
        raise invalid_argument("a variable is bound on only some paths through a branch or a loop")

    __eq__ = __bool__


UNBOUND = Perhaps(UNSET, False, UNSET, False)


class Variables(NamedTuple):
    """Those that blocks bind, by whether anything reads them afterwards."""

    kept: Sequence[CellType] = ()
    dead: Sequence[CellType] = ()
    #: Gives those of the kept that a block has just made useless.
    spent: Callable[[], Sequence[CellType]] = tuple
    #: The ids of those that closures read.
    lasting: Container[int] = ()


class _Shared:
    """A container that others hold too, so that no copy can stand for it."""

    def __init__(self, container: Any) -> None:
        self.container = container

    def __repr__(self) -> str:
        return f"a {type(self.container).__name__} that is also held elsewhere"


def raise_later(error: BaseException) -> None:
    """Let a run that comes here raise."""
    if HANDLING.get():
        raise Unrecordable("may raise, depending on a tensor, where it handles exceptions")
    ops.host_effect(action=Raise(error))


def fail_if(holds: Any, error: Exception) -> None:
    if type(holds) is not bool and (size := formula(holds)) is not None:
        holds = bool(size)
    if holds is not False:
        holds = current_mode().number(True) if holds is True else holds
        control.select(holds, [lambda: None, lambda: raise_later(error)])


def _copied(x: Any) -> Any:
    """Return a part of a state with lists and dicts of its own, and the shared ones unboxed."""
    if type(x) is _Shared:
        return x.container
    if type(x) is TensorArray:
        return x.copy()
    parts = list((children(x) or {}).values())
    items = list(map(_copied, parts))
    is_same = type(x) not in (list, dict) and all(map(operator.is_, items, parts))
    return x if is_same else rebuilt(x, items)


class _Blocks:
    """Carries variables into and out of blocks. A list or dict that only one holds counts too."""

    def __init__(self, functions: Sequence[Any], variables: Variables) -> None:
        self.variables = variables
        used = {id(cell): cell for f in functions for cell in f.__closure__ or ()}
        dead = set(map(id, variables.dead))
        used = {key: cell for key, cell in used.items() if key not in dead}
        alone = owned(list(used.values()))

        def leads_to_one(x: Any) -> bool:
            return id(x) in alone or (type(x) is tuple and any(map(leads_to_one, x)))

        cells = {id(cell): cell for cell in variables.kept}
        cells |= {key: x for key, x in used.items() if any(map(leads_to_one, content(x)))}
        self.cells = list(cells.values())
        self._shared: dict[int, _Shared] = {}
        exempt = [*self.cells, *variables.dead, *alone.values()]
        held = [x for cell in (*self.cells, *variables.dead) for x in content(cell)]
        held += [part for x in alone.values() for part in (children(x) or {}).values()]
        with unwatched():
            self._snapshot = Snapshot([*functions, *held], exempt)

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

    def _facts(self, cell: CellType) -> tuple[Any, ...]:
        """Return the arguments of a `Perhaps`.

        Closures that are not rewritten have to see a true None.
        """
        (x,) = content(cell) or [UNBOUND]
        if type(x) is Perhaps:
            return x.value, x.is_bound, x.is_none, x.is_skipped
        is_none = x is None and id(cell) not in self.variables.lasting
        return UNSET if is_none else x, True, is_none, False

    def get(self, result: Any = None) -> Any:
        """Return a result, and each variable's value with whether it has one."""
        spent = set(map(id, self.variables.spent()))
        facts = [(UNSET,) * 4 if id(x) in spent else self._facts(x) for x in self.cells]
        return self._boxed((result, tuple(facts)), set())

    def put(self, state: Any) -> Any:
        result, facts = _copied(state)
        for cell, (value, is_bound, is_none, is_skipped) in zip(self.cells, facts, strict=True):
            x = Perhaps(value, is_bound, is_none, is_skipped)
            if value is UNSET and is_none is not True:
                del cell.cell_contents
            elif is_bound is True and type(is_none) is bool:
                cell.cell_contents = x.certain("")
            else:
                cell.cell_contents = x
        return result

    def finish(self, state: Any) -> Any:
        for cell in self.variables.dead:
            del cell.cell_contents
        return self.put(state)

    def run(self, function: Callable[[], Any], state: Any) -> Any:
        """Return the state that a function leaves.

        If it raises, so will a run that takes this path.
        """
        before = [(cell, content(cell)) for cell in (*self.cells, *self.variables.dead)]
        self.put(state)
        try:
            return self.get(function())
        except (Exception, SystemExit) as error:
            if not is_raised_by_user(error):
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
    """Keep a failure to record from the program's handlers, since it is no exception of its own."""
    try:
        yield
    except Exception as error:
        if HANDLING.get():
            raise Unrecordable(f"has a branch or a loop that fails with: {error}") from error
        raise


def select(holds: Any, yes: Any, no: Any, variables: Variables, users: Sequence[Any] = ()) -> Any:
    """Record `yes() if holds else no()`. `users` are the user's functions that those call."""
    if current_mode().path:
        return yes() if control.outcome(holds) else no()
    with _unhandled():
        blocks = _Blocks([yes, no, *users], variables)
        state = blocks.get()
        joined = control.select(
            holds, [lambda: blocks.run(no, state), lambda: blocks.run(yes, state)]
        )
        if joined is UNSET:
            raise invalid_argument("every path through a branch on a tensor raises")
        return blocks.finish(joined)


def _can_join(*ways: Any) -> bool:
    try:
        join(ways, [])
    except ValueError:
        return False
    return True


def _without_iterations(before: Any, after: Any) -> Any:
    """Return the state if a loop has no iterations.

    Variables that were waiting for one are not bound.
    """

    def facts(old: tuple[Any, ...], new: tuple[Any, ...]) -> tuple[Any, ...]:
        value, _, is_none, _ = old
        if is_none is True and new[2] is False:
            return UNSET, False, UNSET, True
        is_waiting = any(x is None for x in leaves(value)) and not _can_join(value, new[0])
        return (UNSET, False, UNSET, value is None) if is_waiting else old

    return before[0], tuple(map(facts, before[1], after[1]))


def _repeated(goes_on: Any, body: Callable[[Any], Any], state: Any, peels: int) -> Any:
    """Return the state after a loop, with its first iterations peeled if they differ in kind.

    That is so where a variable starts as None, or is bound in the iteration whose number is 0.
    """
    if not peels:
        return control.loop(goes_on, body, state)
    if not any(is_none is True for _, _, is_none, _ in state[1]):
        with suppress(ValueError, TypeError, NameError, LookupError, AttributeError, NeedsPath):
            return control.loop(goes_on, body, state)
    final = state

    def enter() -> Any:
        nonlocal final
        again, final = body(state)
        final = final if again is False else _repeated(again, body, final, peels - 1)
        return final

    if goes_on is True:
        return enter()
    return control.select(
        ops.equal(goes_on, False), [enter, lambda: _without_iterations(state, final)]
    )


def loop(
    goes_on: Any, iteration: Any, count: Any, variables: Variables, users: Sequence[Any]
) -> None:
    """Record `while goes_on: goes_on, count = iteration(count)`."""

    def body(state: Any) -> tuple[Any, Any]:
        left = blocks.run(lambda: iteration(state[0]), state)
        return (False, state) if left is UNSET else (left[0][0], (left[0][1], left[1]))

    if current_mode().path:
        while control.outcome(goes_on):
            goes_on, count = iteration(count)
        return
    with _unhandled():
        blocks = _Blocks(users, variables)
        blocks.finish(_repeated(goes_on, body, blocks.get(count), MOST_PEELS))


def handling() -> Any:
    return setting(HANDLING, True)


def managed(manager: Any) -> Any:
    """Wrap a context manager. Any but ours may act on an exception."""
    frame = getattr(getattr(manager, "gen", None), "gi_frame", None)
    module = frame.f_globals.get("__name__", "") if frame else type(manager).__module__

    @contextmanager
    def watched() -> Iterator[Any]:
        with manager as entered, handling():
            yield entered

    return manager if module.startswith("paddle.") else watched()
