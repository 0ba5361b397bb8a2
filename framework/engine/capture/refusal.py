"""How a trace or a run ends early."""

import dis
import signal
import sys
import traceback
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType
from typing import Any

from ..graph.nodes import Origin, user_line
from .trust import Author, author_at


def _users_line(frame: FrameType) -> Origin:
    """Return the innermost line of a stack that is neither ours nor a library's."""
    inner: FrameType | None = frame
    while inner and author_at(inner) is not Author.USER:
        inner = inner.f_back
    return user_line(inner or frame)


def is_raised_by_user(error: BaseException) -> bool:
    """Return whether a `raise` or an `assert` in the user's code is where an exception began."""
    last: Any = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    is_raise = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return is_raise and author_at(last.tb_frame) is Author.USER


def signal_handlers() -> set[CodeType]:
    """Return the code that Python may run at any moment, as no part of what it interrupts."""
    handlers = map(signal.getsignal, signal.valid_signals())
    functions = (getattr(x, "__func__", x) for x in handlers)
    return {x.__code__ for x in functions if isinstance(x, FunctionType)}


def is_interruption(error: BaseException) -> bool:
    """Return whether a signal has raised an exception."""
    if isinstance(error, KeyboardInterrupt):
        return not is_raised_by_user(error)
    codes = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
    return not isinstance(error, Diverged) and not signal_handlers().isdisjoint(codes)


class Unrecordable(BaseException):
    """The function does something that a program cannot. Its own handlers must not catch this."""

    #: Does outside a trace what this one could not, so that the next need not. Gives its undoing.
    remedy: Callable[[], Callable[[], None]] | None = None

    def __init__(self, what: str, frame: FrameType | None = None, is_passing: bool = False) -> None:
        """`is_passing` says that it is set-up, which a later call should not do."""
        super().__init__(what)
        self.what, self.is_passing = what, is_passing
        self.origin = _users_line(frame or sys._getframe(1))


class NeedsPath(Unrecordable):
    """The function cannot be recorded with all its branches, but one path through them can."""


class Diverged(Exception):
    """A run has taken a path that its program is not exact for. It has changed nothing."""


class Revocable:
    """The action of a `host_effect` that leaves no mark if the run fails; see `journal.py`."""

    def __init__(self, action: Callable[..., object]) -> None:
        self.action = action

    def __call__(self, *arrays: object) -> None:
        self.action(*arrays)


def _twin(error: BaseException) -> BaseException:
    """Return a copy, made without its class's constructor."""
    built_in: Any = next(x for x in type(error).__mro__ if x.__module__ == "builtins")
    twin = built_in.__new__(type(error), *error.args)
    built_in.__init__(twin, *error.args)
    vars(twin).update(vars(error))
    return twin


class Raise(Revocable):
    """The action of a `host_effect` that stands for a `raise` statement."""

    def __init__(self, error: BaseException) -> None:
        self.error = _twin(error)  # without the frames of the trace

    def __call__(self, *arrays: object) -> None:
        raise _twin(self.error)
