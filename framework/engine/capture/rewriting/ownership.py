"""Finds the lists and dicts that one variable alone leads to, so that a block may work on copies.

The variables let go of what they hold for a moment. Whatever the running functions can then still
reach, through their variables, arguments and globals, has another holder.
"""

import sys
from collections.abc import Iterator, Sequence
from types import CellType, FrameType
from typing import Any

from ...tensor.pytree import children
from ..control.tensor_array import TensorArray
from ..stores import content
from ..watcher import unwatched
from .snapshot import named_by, reachable

_CONTAINERS = list, dict, tuple, TensorArray
_PACKAGE = __name__.rpartition(".")[0]
_RECORDING = __name__, f"{_PACKAGE}.blocks", f"{_PACKAGE}.collecting"


def _module(frame: FrameType) -> str:
    return frame.f_globals.get("__name__") or ""


def _is_bystander(module: str) -> bool:
    """Return whether what a module's frames hold is never seen by the user's code again."""
    if module.startswith(_PACKAGE):
        return module in _RECORDING
    return module.startswith("paddle.engine.")


def _running_frames() -> list[FrameType]:
    """Return the frames from here up to the outermost call of a rewritten function."""
    frames: list[FrameType] = [sys._getframe()]
    while outer := frames[-1].f_back:
        frames.append(outer)
    while frames and not _module(frames[-1]).startswith(_PACKAGE):
        frames.pop()
    return [x for x in frames if not _is_bystander(_module(x))]


def _held_by_frames() -> Iterator[Any]:
    for frame in _running_frames():
        yield from frame.f_locals.values()
        yield from named_by(frame.f_code, frame.f_globals)


def owned(cells: Sequence[CellType]) -> dict[int, Any]:
    """By their ids, the lists and dicts in these variables, at any depth, that have one holder."""
    found: dict[int, Any] = {}
    held = [(cell, x) for cell in cells for x in content(cell) if type(x) in _CONTAINERS]
    pending, others = [x for _, x in held], []
    while pending:
        x = pending.pop()
        if type(x) not in _CONTAINERS or id(x) in found:
            others.append(x)
            continue
        pending += (children(x) or {}).values()
        if type(x) is not tuple:
            found[id(x)] = x
    if not found:
        return found
    with unwatched():
        for cell, _ in held:
            cell.cell_contents = None
        try:
            shared = reachable([*others, *_held_by_frames()])
        finally:
            for cell, x in held:
                cell.cell_contents = x
    return {key: x for key, x in found.items() if key not in shared}
