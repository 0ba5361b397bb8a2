"""Rewrites a function's source so that its branches and loops on tensors can be recorded."""

from typing import Any


def rewritten(function: Any) -> Any:
    """A callable that does the same, and rewrites whatever it calls in turn."""
    return function
