"""Settings that belong to the thread or task that made them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

GRAD_ENABLED: ContextVar[bool] = ContextVar("grad_enabled", default=True)


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    before = variable.get()
    try:  # Ctrl-C may strike right after the change
        variable.set(value)
        yield
    finally:
        variable.set(before)
