"""Layers, by family."""

import sys
from typing import Any

from .layers import Layer as Layer


def __getattr__(name: str) -> Any:
    """Paddle has the layer classes here too."""
    if not isinstance(found := getattr(sys.modules["paddle.nn"], name, None), type):
        raise AttributeError(f"module 'paddle.nn.layer' has no attribute {name!r}")
    return found
