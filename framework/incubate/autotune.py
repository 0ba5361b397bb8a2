"""Paddle's switches for tuning."""

from typing import Any


def set_config(config: dict[str, Any] | str | None = None) -> None:
    """Change nothing: the compiler always chooses kernels and layouts by itself."""
