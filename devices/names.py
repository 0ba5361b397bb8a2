"""Devices by their names, as `paddle.device` and a tensor's `device` give them."""

from __future__ import annotations

from contextvars import ContextVar, Token
from typing import Any

from . import registry
from .errors import invalid_argument, invalid_type
from .places import SCOPED_PLACE, Place, PlaceLike, as_place, current_place, is_custom_kind

_entered: ContextVar[tuple[Token[Place | None], ...]] = ContextVar("entered_devices", default=())


def kind_named(name: str) -> str:
    """The registry's kind for a name such as "cuda:1", whether or not that device is present."""
    kind = name.partition(":")[0]
    return kind if is_custom_kind(lower := kind.lower().replace("cuda", "gpu")) else lower


def accelerator_kind() -> str:
    """The kind that a bare device number refers to."""
    kind = registry.preferred_kind() if current_place().is_cpu_place() else current_place().kind
    return "gpu" if kind == "cpu" else kind


class Device(str):
    """The name of a device, which need not be present. In a `with` block, it is the default."""

    type: str
    index: int | None  # type: ignore[assignment]

    def __new__(cls, type: PlaceLike | int, index: int | None = None) -> Device:
        if not isinstance(type, Place | str | int):
            raise invalid_type(f"Device: got {type!r}, expected a name, a Place or a number")
        name = f"{accelerator_kind()}:{type}" if isinstance(type, int) else type
        kind, colon, number = (name.label if isinstance(name, Place) else name).partition(":")
        if not is_custom_kind(kind_named(kind)):
            kind = kind.lower()
        elif not registry.device_count(kind):
            raise invalid_argument(
                f"Device: got {type!r}, expected cpu, gpu, cuda, xpu, ipu or a registered kind"
            )
        if colon and index is not None:
            raise invalid_argument(f"Device: got {type!r} and index {index}, expected one number")
        number = number if colon else str(0 if index is None else index)
        if not number.isdecimal():
            raise invalid_argument(f"Device: got the number {number!r}, expected 0 or more")
        device = super().__new__(cls, kind if kind == "cpu" else f"{kind}:{int(number)}")
        device.type, device.index = kind, None if kind == "cpu" else int(number)
        return device

    def __enter__(self) -> Device:
        _entered.set((*_entered.get(), SCOPED_PLACE.set(as_place(self))))
        return self

    def __exit__(self, *_: Any) -> None:
        *outer, token = _entered.get()
        _entered.set(tuple(outer))
        SCOPED_PLACE.reset(token)
