"""Runs the branches, loops and jumps of one call of a rewritten function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import CellType
from typing import Any

from ..refusal import Unrecordable
from ..stores import content
from . import blocks
from .names import BREAK, CONTINUE, ONWARD, RETURN
from .operators import both, settled, truth
from .sequences import Fresh, Indexed, can_look_ahead, indexed
from .snapshot import Unwatched

#: After a jump that depends on a tensor, so many iterations of a Python loop are recorded one by
#: one. A longer `range` becomes a recorded loop.
MOST_ITERATIONS, MOST_OF_RANGE = 1024, 32

#: Set for the next call alone, if its caller can take a result that is None on only some runs.
MAY_GIVE_NONE = ContextVar("may_give_none", default=False)

Block = Callable[..., Any]


class Flow(Unwatched):
    """Methods take variables as the closures of two functions: those read later, and the others."""

    def __init__(self, lasting: Any) -> None:
        """`lasting` has the variables that may be read after the function has returned."""
        self._lasting = set(map(id, lasting.__closure__ or ()))
        self._jump, self._value = CellType(ONWARD), CellType()
        self._may_give_none = MAY_GIVE_NONE.get()
        MAY_GIVE_NONE.set(False)

    @property
    def jump(self) -> Any:
        return self._jump.cell_contents

    @jump.setter
    def jump(self, kind: Any) -> None:
        self._jump.cell_contents = kind

    def leave(self, kind: int, value: Any) -> None:
        self.jump = kind
        if kind == RETURN:
            self._value.cell_contents = value

    def result(self) -> Any:
        (value,) = content(self._value) or [None]
        if type(value) is not blocks.Perhaps:
            return value
        if self._may_give_none and type(value.is_none) is not bool:
            return blocks.Perhaps(value.value, True, value.is_none, False)
        return value.certain("what a function returns")

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        jump, self.jump = self.jump, ONWARD
        yield
        self.jump = jump

    def _variables(self, kept: Any, dead: Any) -> blocks.Variables:
        cells = kept.__closure__ or ()

        def spent() -> list[CellType]:
            has_returned = (self.jump == RETURN) is True
            return [x for x in cells if has_returned and id(x) not in self._lasting]

        carried = [self._jump, self._value, *cells]
        return blocks.Variables(carried, dead.__closure__ or (), spent, self._lasting)

    def branch(self, holds: Any, yes: Block, no: Block, kept: Any, dead: Any) -> None:
        if type(holds := settled(holds)) is bool:
            yes() if holds else no()
        else:
            blocks.select(holds, yes, no, self._variables(kept, dead))

    def cases(self, asked: Any, block: Block, kept: Any, dead: Any) -> None:
        """Run a block that asks whether variables are None, once for each possible answer."""
        for cell in asked.__closure__ or ():
            (x,) = content(cell) or [None]
            if type(x) is blocks.Perhaps and not type(x.is_none) is type(x.is_skipped) is bool:
                break
        else:
            return block()

        def branch(value: Any) -> None:
            cell.cell_contents = value
            self.cases(asked, block, kept, dead)

        is_none = x.is_skipped | (x.is_none & x.is_bound)
        other = x.value if x.is_bound is True else blocks.Perhaps(x.value, x.is_bound, False, False)
        blocks.select(
            is_none,
            lambda: branch(None),
            lambda: branch(other),
            self._variables(kept, dead),
            [block],
        )

    def proceed(
        self, rest: Block, kept: Any, dead: Any, *given: Any, other: Block = lambda: None
    ) -> None:
        """Run a block unless there has been a jump."""

        def onward() -> None:
            self.jump = ONWARD
            rest(*given)

        if type(self.jump) is int:
            other() if self.jump else rest(*given)
        else:
            blocks.select(self.jump == ONWARD, onward, other, self._variables(kept, dead), [rest])

    def _end(self, kind: int) -> None:
        self.jump = self.jump * (self.jump != kind)

    def repeat(self, test: Block, body: Block, kept: Any, dead: Any) -> None:
        def iteration(_: None = None) -> tuple[Any, None]:
            self.jump = ONWARD
            body()
            self._end(CONTINUE)
            return both(self.jump == ONWARD, test), None

        goes_on = test()
        while goes_on is True:
            goes_on, _ = iteration()
        if goes_on is not False:
            blocks.loop(goes_on, iteration, None, self._variables(kept, dead), [test, body])

    def each(self, items: Any, body: Block, kept: Any, dead: Any) -> None:
        may_skip = can_look_ahead(items)
        items = items.iterator if type(items) is Fresh else items
        if (sequence := indexed(items)) is not None and type(sequence.count) is not int:
            return self._count(sequence.walked(), 0, body, kept, dead)
        unsure = 0
        for n, item in enumerate(items):
            self.proceed(body, kept, dead, item)
            self._end(CONTINUE)
            if type(self.jump) is int:
                if self.jump:
                    break
            elif type(items) is range and len(items) - n > MOST_OF_RANGE:
                return self._count(sequence, n + 1, body, kept, dead)
            elif (unsure := unsure + 1) > MOST_ITERATIONS or not may_skip:
                raise Unrecordable("leaves a loop over an iterator, depending on a tensor")

    def _count(self, items: Indexed, start: int, body: Block, kept: Any, dead: Any) -> None:
        def goes_on(n: Any) -> Any:
            holds, is_onward = items.has(n), self.jump == ONWARD
            return holds if is_onward is True else truth(is_onward & holds)

        def iteration(n: Any) -> tuple[Any, Any]:
            self.jump = ONWARD
            body(items.item(n))
            self._end(CONTINUE)
            return goes_on(n + 1), n + 1

        blocks.loop(goes_on(start), iteration, start, self._variables(kept, dead), [body])

    def end_loop(self, may_return: bool, otherwise: Block | None = None, *variables: Any) -> None:
        def end_break() -> None:
            self._end(BREAK) if may_return else self.leave(ONWARD, None)

        self.proceed(otherwise, *variables, other=end_break) if otherwise else end_break()
