"""Plain values that people keep beside their weights: arguments, paths, times and slices."""

import datetime
import functools
import pathlib
from argparse import Namespace
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from .objects import NotData

ARRAY_KINDS = "biufcSU"
GENERATOR_STATE = "paddle.base.libpaddle.GeneratorState"
#: Their attributes are all that they hold.
NAMESPACES = {"argparse.Namespace": Namespace, "types.SimpleNamespace": SimpleNamespace}
_PATHS = {
    "PosixPath": pathlib.Path,
    "WindowsPath": pathlib.Path,
    "PurePosixPath": pathlib.PurePosixPath,
    "PureWindowsPath": pathlib.PureWindowsPath,
}


def is_record(item: Any) -> bool:
    """Whether the item's own pickle is one that `load` reads."""
    kind = type(item)
    if kind is slice:
        return all(type(x) in (int, type(None)) for x in (item.start, item.stop, item.step))
    if kind is datetime.datetime:
        return isinstance(item.tzinfo, datetime.timezone | None)
    if isinstance(item, np.dtype):
        return item.kind in ARRAY_KINDS and item.itemsize > 0
    is_path = kind in [getattr(pathlib, name) for name in _PATHS]
    return is_path or kind in (datetime.date, datetime.timedelta, datetime.timezone)


def _slice(*bounds: Any) -> slice:
    if not is_record(result := slice(*bounds)):
        raise NotData
    return result


def _path(kind: type, *parts: Any) -> Any:
    if not all(isinstance(part, str) for part in parts):  # paths of paths could double each time
        raise ValueError("a path has a part that is no string")
    return kind(*parts)


def _datetime(*parts: Any) -> datetime.datetime:
    if len(parts) == 2 and not isinstance(parts[1], datetime.timezone):
        raise NotData
    return datetime.datetime(*parts).replace()


# Dates are pickled as bytes, which only `replace` checks in full.
BUILDERS: dict[str, Callable[..., Any]] = {
    "builtins.slice": _slice,
    "datetime.date": lambda *parts: datetime.date(*parts).replace(),
    "datetime.datetime": _datetime,
    "datetime.timedelta": datetime.timedelta,
    "datetime.timezone": datetime.timezone,
    **{
        f"{home}.{name}": functools.partial(_path, kind)
        for name, kind in _PATHS.items()
        for home in ("pathlib", "pathlib._local")
    },
}
