"""Python's `multiprocessing`. A tensor that goes to another process is a copy."""

import multiprocessing
from typing import Any

__all__ = list(multiprocessing.__all__)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(multiprocessing, name)
