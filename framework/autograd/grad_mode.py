"""Turning gradient recording off and on, for the current thread or task."""

import functools
import inspect
from collections.abc import Callable, Generator
from contextvars import ContextVar
from typing import Any

from paddle.engine import GRAD_ENABLED, setting

_OUTER: ContextVar[tuple[bool, ...]] = ContextVar("outer_grad_modes", default=())


def is_grad_enabled() -> bool:
    """Whether ops are recorded for gradients."""
    return GRAD_ENABLED.get()


def _decorate(function: Callable[..., Any], enabled: bool) -> Any:
    def plain(*args: Any, **kwargs: Any) -> Any:
        with setting(GRAD_ENABLED, enabled):
            return function(*args, **kwargs)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with setting(GRAD_ENABLED, enabled):
            return await function(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        """The caller has its own mode back at each yield."""
        steps = function(*args, **kwargs)
        resume, value = steps.send, None
        while True:
            try:
                with setting(GRAD_ENABLED, enabled):
                    item = resume(value)
            except StopIteration as stop:
                return stop.value
            try:
                resume, value = steps.send, (yield item)
            except BaseException as error:
                resume, value = steps.throw, error

    if inspect.isgeneratorfunction(function):
        return functools.wraps(function)(generator)
    return functools.wraps(function)(coroutine if inspect.iscoroutinefunction(function) else plain)


class _GradMode:
    """A context manager and a decorator. It holds no state, so threads can share one."""

    enabled: bool

    def __new__(cls, func: Any = None) -> Any:
        return _decorate(func, cls.enabled) if callable(func) else super().__new__(cls)

    def __call__(self, func: Callable[..., Any]) -> Any:
        return _decorate(func, self.enabled)

    def __enter__(self) -> None:
        _OUTER.set((*_OUTER.get(), GRAD_ENABLED.get()))
        GRAD_ENABLED.set(self.enabled)

    def __exit__(self, *_: object) -> None:
        *rest, outer = _OUTER.get()
        _OUTER.set(tuple(rest))
        GRAD_ENABLED.set(outer)


class no_grad(_GradMode):
    """Record no gradients inside a `with` block or a decorated function."""

    enabled = False


class enable_grad(_GradMode):
    """Record gradients inside a `with` block or a decorated function."""

    enabled = True


class set_grad_enabled(_GradMode):
    """Turn recording on or off at once; as a `with` block or a decorator, only inside that."""

    def __new__(cls, mode: bool) -> Any:
        return object.__new__(cls)

    def __init__(self, mode: bool) -> None:
        self.enabled, self._outer = bool(mode), GRAD_ENABLED.get()
        GRAD_ENABLED.set(self.enabled)

    def __call__(self, func: Callable[..., Any]) -> Any:
        GRAD_ENABLED.set(self._outer)
        return super().__call__(func)

    def __enter__(self) -> None:
        GRAD_ENABLED.set(self._outer)
        super().__enter__()
