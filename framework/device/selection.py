"""Naming a device, and choosing the one that new tensors go to."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from paddle.devices import Place, PlaceLike, as_place, current_place, set_current_place
from paddle.devices.errors import invalid_type
from paddle.devices.names import Device
from paddle.devices.places import SCOPED_PLACE, CPUPlace
from paddle.engine import Tensor, setting


def place_of(device: PlaceLike | int | None) -> Place:
    if device is None:
        return current_place()
    return as_place(Device(device) if isinstance(device, int) else device)


def set_device(device: PlaceLike | int) -> Place:
    """Choose where new tensors go, for the whole process."""
    return set_current_place(Device(device) if isinstance(device, int) else device)


def set_default_device(device: PlaceLike | int) -> None:
    """`set_device`, by PyTorch's name."""
    set_device(device)


def get_default_device() -> Device:
    """The device where new tensors go."""
    return Device(current_place())


def current_device() -> int:
    """The number of the device where new tensors go, which is 0 for the CPU."""
    return current_place().index or 0


def get_device(input: Tensor | None = None) -> str | int:
    """The name of the place where new tensors go. For a tensor: its device's number, or -1."""
    if input is None:
        return current_place().label
    if not isinstance(input, Tensor):
        raise invalid_type(f"get_device: got a {type(input).__name__}, expected a Tensor")
    return input.get_device()


@contextmanager
def device_guard(device: PlaceLike | int | None) -> Iterator[None]:
    """Choose where new tensors go, in this thread or task, until the block ends."""
    with setting(SCOPED_PLACE, place_of(device)):
        yield


def device(device: PlaceLike | int | None = None) -> AbstractContextManager[None]:
    """`device_guard`, for which None or a negative number changes nothing."""
    return device_guard(None if isinstance(device, int) and device < 0 else device)


def synchronize(device: PlaceLike | int | None = None) -> None:
    """Wait for the work queued on a device, by default the current one."""
    place_of(device).device.synchronize()


def empty_cache() -> None:
    """Give back the memory that the current device keeps for reuse."""
    current_place().device.empty_cache()


def cpu_places(device_count: int | None = None) -> list[CPUPlace]:
    """The CPU's place, `device_count` times. The default is the variable CPU_NUM, or 1."""
    count = int(os.environ.get("CPU_NUM", "1")) if device_count is None else device_count
    return [CPUPlace() for _ in range(count)]
