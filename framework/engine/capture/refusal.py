"""How a trace ends early."""

import copy
import sys
from collections.abc import Callable
from types import FrameType

from ..graph.nodes import Origin, user_line


class Unrecordable(BaseException):
    """The function does something that a program cannot. Its own handlers must not catch this."""

    #: Does outside a trace what this one could not, so that the next need not.
    remedy: Callable[[], None] | None = None

    def __init__(self, what: str, frame: FrameType | None = None, is_passing: bool = False) -> None:
        """`is_passing` says that a later call may not do it."""
        super().__init__(what)
        self.what, self.is_passing = what, is_passing
        self.origin: Origin = user_line(frame or sys._getframe(1))


class Awaiting(Unrecordable):
    """Eager calls will bring about a state that can be recorded, so this is never an error."""


class Raise:
    """The action of a `host_effect` that stands for a `raise` statement."""

    def __init__(self, error: Exception) -> None:
        self.error = copy.copy(error)  # without the frames of the trace

    def __call__(self) -> None:
        raise copy.copy(self.error)
