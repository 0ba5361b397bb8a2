"""Decorators for tests."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from paddle import static
from paddle.utils import unique_name


@contextmanager
def prog_scope() -> Iterator[None]:
    """Give each call new Programs, a new scope and a new count of names."""
    programs = static.program_guard(static.Program(), static.Program())
    with static.scope_guard(static.Scope()), programs, unique_name.guard():
        yield


def many_times(times: int) -> Callable[[Callable[..., Any]], Callable[..., None]]:
    """Repeat a test, whose inputs are random."""

    def decorate(test: Callable[..., Any]) -> Callable[..., None]:
        @functools.wraps(test)
        def repeated(*args: Any, **kwargs: Any) -> None:
            for _ in range(times):
                test(*args, **kwargs)

        return repeated

    return decorate
