"""Checks of the arguments of the functions that save and load."""

from __future__ import annotations

from typing import Any

from paddle.devices.errors import invalid_argument, invalid_type


def require(value: Any, kind: Any, name: str) -> None:
    if not isinstance(value, kind):
        raise invalid_type(f"got a {type(value).__name__} as {name}, expected {kind.__name__}")


def require_known(given: dict[str, Any], *known: str) -> None:
    if unknown := sorted(given.keys() - set(known)):
        raise invalid_argument(f"got the option {unknown[0]!r}, expected one of {known}")


def options(given: dict[str, Any], *names: str) -> list[Any]:
    """The values of some options. The others choose among PaddlePaddle's encodings of a program."""
    encodings = "clip_extra", "legacy_format", "skip_prune_program", "separate_parameters"
    require_known(given, *names, *encodings)
    return [given.get(name) for name in names]
