"""The decorators and switches with which libraries say how their code has to be run."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from paddle.engine import mode


def dygraph_only(func: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function refuse static mode. `to_static` may still record it."""

    @functools.wraps(func)
    def checked(*args: Any, **kwargs: Any) -> Any:
        if not (mode.is_eager() or mode.is_tracing()):
            raise AssertionError(f"{func.__name__}: got static mode, expected eager mode")
        return func(*args, **kwargs)

    return checked


def unified(fn: Any = None, *, for_sot: bool = True, for_ast: bool = True) -> Any:
    """Mark a function that is right in both modes as it is written. `to_static` needs no mark."""
    return unified if fn is None else fn


def _no_check_dy2st_diff() -> nullcontext[None]:
    """Change nothing: views and writes mean the same in both modes, so nothing checks them."""
    return nullcontext()


def set_prim_enabled(enabled: bool = True) -> None:
    """Change nothing: every op has gradients of any order, which is what Paddle's switch is for."""


def use_pinned_memory(enabled: bool = True) -> None:
    """Change nothing: a loader puts its batches on their device itself."""
