"""Choosing the Program that ops are recorded in, and declaring its inputs."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from paddle.device.cuda import device_count
from paddle.devices import DTypeLike
from paddle.devices.errors import invalid_argument, invalid_type, precondition_not_met
from paddle.devices.places import CUDAPlace
from paddle.devices.registry import selected_indices
from paddle.engine import Program, current_mode, mode
from paddle.ops.core.promotion import default_float


def default_main_program() -> Program:
    """The Program that ops are recorded in."""
    return mode.programs().main


def default_startup_program() -> Program:
    """The Program that gives new parameters their first values."""
    return mode.programs().startup


@contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    """Record in these Programs, in this thread or task, until the block ends."""
    programs = main_program, startup_program or default_startup_program()
    for program in programs:
        if not isinstance(program, Program):
            raise invalid_type(f"program_guard: got a {type(program).__name__}, expected a Program")
    with mode.building(*programs):
        yield


def recording_program(name: str) -> Program:
    program = current_mode()
    if not isinstance(program, Program):
        raise precondition_not_met(f"{name} needs static mode; call paddle.enable_static() first")
    return program


def data(
    name: str, shape: Sequence[int | None], dtype: DTypeLike | None = None, lod_level: int = 0
) -> Any:
    """Declare an input to be fed by name. A size of None or -1 may differ from run to run."""
    if not isinstance(name, str) or not isinstance(shape, list | tuple):
        raise invalid_type(
            f"data: got name {name!r} and shape {shape!r}, expected a str and a list"
        )
    sizes = [-1 if size is None else operator.index(size) for size in shape]
    if lod_level or min(sizes, default=0) < -1:
        raise invalid_argument(
            f"data: got shape {sizes} and lod_level {lod_level}, expected sizes from -1 and level 0"
        )
    unknown = [None if size == -1 else size for size in sizes]
    return recording_program("static.data").add_feed(name, unknown, dtype or default_float())


def cuda_places(device_ids: int | Sequence[int] | None = None) -> list[CUDAPlace]:
    """The places of some GPUs. The default is the variable FLAGS_selected_gpus, or all."""
    if device_ids is None:
        device_ids = selected_indices("gpu") or range(device_count() or 1)
    return list(map(CUDAPlace, [device_ids] if isinstance(device_ids, int) else device_ids))
