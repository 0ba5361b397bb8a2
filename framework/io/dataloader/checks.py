"""Argument checks. They raise AssertionError, as Paddle's loaders do."""

import numbers
from typing import Any


def require(condition: Any, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def count(owner: str, name: str, value: Any, least: int = 1) -> int:
    is_valid = isinstance(value, numbers.Integral) and int(value) >= least
    require(is_valid, f"{owner}: got {name} {value!r}, expected an integer from {least}")
    return int(value)
