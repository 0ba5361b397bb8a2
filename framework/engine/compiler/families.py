"""Plans once for a family of sizes, and binds that plan to each of its members."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from paddle.devices.symbolic import FAMILY, Family, pinned

from ..tensor.settings import setting

LOG = logging.getLogger("paddle.compiler")
MOST_FAMILIES = 32
#: So many may be planned in vain, and one more for each binding, before sizes go one by one.
CREDIT = 8


class Plans:
    """Calling it with sizes gives what `make(*sizes)` would, which must not be None.

    The first sizes get a plan of their own, which is the best if no others ever come. A plan
    for a family is `make` run on `SymInt`s, for all the sizes but those that are 0 or 1.
    """

    def __init__(self, make: Callable[..., Any], is_exact: bool, varies: bool = False) -> None:
        """With `is_exact`, results have the very bits of a plan for their own sizes, and only
        the sizes that have been seen to change are taken to vary. If the caller knows that one
        `varies`, even the first sizes get a plan for a family."""
        self._make, self._is_exact = make, is_exact
        self._first: tuple[Any, Any] | None = (None, None) if varies else None
        #: The sizes that plans were made from. Those that always agreed there share a symbol.
        self._planned: list[Sequence[int]] = []
        self._binders: list[Callable[..., Any]] = []
        self._credit = CREDIT
        #: How many times `make` has run.
        self.count = 0

    def __call__(self, *sizes: int) -> Any:
        if not (first := self._first):
            self._first = sizes, self._alone(sizes)
            self._planned.append(sizes)
            return self._first[1]
        if sizes == first[0]:
            return first[1]
        for n, bind in enumerate(binders := self._binders):
            if (bound := _attempt(bind, sizes)) is not None:
                self._credit += self._credit < MOST_FAMILIES
                if n:
                    self._binders = [bind, *binders[:n], *binders[n + 1 :]]
                return bound
        if self._credit > 0:
            bind = _attempt(self._binder, [sizes])
            if bind and (bound := _attempt(bind, sizes)) is not None:
                self._binders = [bind, *binders][:MOST_FAMILIES]
                return bound
            self._credit -= CREDIT // 2
        return self._alone(sizes)

    def _alone(self, sizes: Sequence[int]) -> Any:
        self.count += 1
        with setting(FAMILY, None):
            return self._make(*sizes)

    def _binder(self, sizes: Sequence[int]) -> Callable[..., Any]:
        self.count, self._credit = self.count + 1, self._credit - 1
        family = Family(self._is_exact)
        self._planned = [*self._planned[-MOST_FAMILIES:], sizes]
        symbols, alike = list(map(family.input, sizes)), dict[Any, Any]()
        for n, history in enumerate(zip(*self._planned, strict=True)):
            if (len(set(history)) == 1 and self._is_exact) or sizes[n] in (0, 1):
                symbols[n] = pinned(symbols[n])
            elif history[1:] and symbols[n] == alike.setdefault(history, symbols[n]):
                symbols[n] = alike[history]
        with setting(FAMILY, family):
            return family.binder(self._make(*symbols))


def _attempt(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """None if it fails. A plan for the sizes alone then either works, or raises the right error."""
    try:
        return function(*arguments)
    except Exception:
        LOG.debug("sizes get a plan of their own", exc_info=True)
        return None
